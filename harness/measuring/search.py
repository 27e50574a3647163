"""The yardstick of a search: what each technique judges, reaches and finds in the same processor time."""

import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from cubesmith.compilers.core.names import TargetName
from cubesmith.guidance.guide import SHARES, Guidance
from cubesmith.guidance.recipes import FRESH
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.run import Campaign
from cubesmith.language.errors import UsageError
from cubesmith.triage.corpus_entry import Entry
from cubesmith.triage.screening import Screened
from cubesmith.triage.second_look import SecondLook

BLIND, GUIDED = "blind", "guided"
# A technique by itself shares the programs with fresh ones alone.
TECHNIQUES = {BLIND: None, GUIDED: SHARES, **{name: {FRESH: 1, name: 1} for name in SHARES if name != FRESH}}


@dataclass(frozen=True, slots=True)
class Search:
    technique: str
    seed: int
    jobs: int
    seconds: float
    programs: int
    statements: int  # in the cases that passed or failed, over all targets
    branches: int | None  # unless no compiler has counters
    bugs: dict[str, float]  # those of the corpus, each with the second at which it first showed
    unnamed: int  # programs with a failure that only a reduction could name
    stages: dict[str, float]  # in seconds

    def seconds_for(self, count: int) -> float | None:
        """Until it had found so many of the bugs."""
        return sorted(self.bugs.values())[count - 1] if 0 < count <= len(self.bugs) else None


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """So time on the clock stands for processor time, whatever threads and processes a toolchain starts."""
    if not hasattr(process := psutil.Process(), "cpu_affinity"):
        raise UsageError("--search must keep to its cores, which this system cannot do")
    if count > len(cores := sorted(process.cpu_affinity())):
        raise UsageError(f"--search needs a core for each of its {count} jobs, and has only {len(cores)}")
    process.cpu_affinity(cores[-count:])
    try:
        yield
    finally:
        process.cpu_affinity(cores)


class _Naming(Campaign):
    """It only names failures by the corpus's rules. One reduction could outweigh all else in a short run."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.bugs: dict[str, float] = {}
        self.unnamed = 0

    def take_failures(self, program: int, screened: Screened, look: SecondLook) -> None:
        entries = {bug.name: bug.entry for bug in self.plan.known}
        for entry in (entries[claim.cause] for claim in screened.claims):
            if not entry.not_a_bug:
                self.bugs.setdefault(entry.bug, round(self.wall_seconds(), 1))
        self.unnamed += bool(screened.unexplained.symptoms)


def strangers_to(
    versions: Mapping[TargetName, Mapping[str, str]], entries: Sequence[Entry]
) -> tuple[Entry, ...]:
    """The entries of other bugs. A bug's form on another target would give the bug away."""
    own = {entry.bug for entry in entries if any(entry.affects(*target) for target in versions.items())}
    return tuple(entry for entry in entries if entry.bug not in own)


def search(base: Plan, technique: str, entries: Sequence[Entry]) -> Search:
    """The corpus only names the failures. No bug of these targets is avoided, and none has neighbours."""
    for target in base.targets.values():
        target.release()  # every technique pays for the start of its workers
    strangers = strangers_to({name: target.versions for name, target in base.targets.items()}, entries)
    jobs = base.jobs or 1
    with tempfile.TemporaryDirectory(prefix="cubesmith-") as folder, _on_cores(jobs):
        shares = TECHNIQUES[technique]
        guidance = Guidance(Path(folder, "kept"), strangers, shares) if shares else None
        plan = replace(base, out=Path(folder, "results"), jobs=jobs, steers=False, guidance=guidance)
        (campaign := _Naming(plan)).run()
    summary = campaign.state.summary
    if summary.errors:  # the technique would only look slower
        raise RuntimeError(
            f"program {summary.errors[0].program} of {technique}:\n{summary.errors[0].message}"
        )
    return Search(
        technique,
        base.seed,
        jobs,
        summary.wall_seconds,
        summary.programs,
        sum(target.statements for target in summary.targets.values()),
        summary.coverage.reached if summary.coverage and summary.coverage.files else None,
        campaign.bugs,
        campaign.unnamed,
        summary.seconds,
    )


def median_of(figures: Sequence[float | None]) -> float | None:
    """None stands for more than any number."""
    middle = statistics.median(float("inf") if figure is None else figure for figure in figures)
    return None if middle == float("inf") else middle

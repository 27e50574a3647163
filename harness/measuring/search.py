"""The yardstick of a search: what each technique judges, reaches and finds in the same processor time."""

import os
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from cubesmith.guidance.guide import SHARES, Guidance
from cubesmith.guidance.recipes import FRESH
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.run import Campaign
from cubesmith.harness.records.summary import Summary
from cubesmith.triage.corpus_entry import Entry

BLIND, GUIDED = "blind", "guided"
# A technique by itself makes half of the programs.
TECHNIQUES = {BLIND: None, GUIDED: SHARES, **{name: {FRESH: 1, name: 1} for name in SHARES if name != FRESH}}


@dataclass(frozen=True, slots=True)
class Search:
    technique: str
    seed: int
    seconds: float
    programs: int
    statements: int  # in the cases that passed or failed, over all targets
    branches: int | None  # unless no compiler has counters
    bugs: dict[str, float]  # those of the corpus, each with the second at which it first showed
    unlisted: int  # findings that no entry explains. They are not reduced, so several may be one bug

    def seconds_for(self, count: int) -> float | None:
        """Until it had found so many of the bugs."""
        return None if count > len(self.bugs) else [0.0, *sorted(self.bugs.values())][count]


@contextmanager
def _on_one_core() -> Iterator[None]:
    """So time on the clock is processor time, whatever threads and processes a toolchain starts."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _search_in(summary: Summary, technique: str, seed: int, entries: Sequence[Entry]) -> Search:
    causes = {entry.name: entry.counted_under or entry.name for entry in entries}
    latest_first = sorted(summary.known, key=lambda finding: -finding.seconds_to_find)
    bugs = {causes[str(own.known)]: own.seconds_to_find for own in latest_first if not own.not_a_bug}
    branches = summary.coverage.reached if summary.coverage and summary.coverage.files else None
    statements = sum(target.statements for target in summary.targets.values())
    return Search(
        technique, seed, summary.wall_seconds, summary.programs, statements, branches, bugs, len(summary.new)
    )


def search(base: Plan, technique: str, entries: Sequence[Entry]) -> Search:
    """The corpus only names the failures. No bug of these targets is avoided, and none has neighbours."""
    for target in base.targets.values():
        target.release()  # every technique pays for the start of its workers
    strangers = tuple(
        e for e in entries if not any(e.affects(n, t.versions) for n, t in base.targets.items())
    )
    with tempfile.TemporaryDirectory(prefix="cubesmith-") as folder, _on_one_core():
        shares = TECHNIQUES[technique]
        guidance = Guidance(Path(folder, "kept"), strangers, shares) if shares else None
        plan = replace(
            base, out=Path(folder, "results"), jobs=1, steers=False, reduce_budget=0, guidance=guidance
        )
        (campaign := Campaign(plan)).run()
    return _search_in(campaign.state.summary, technique, base.seed, entries)


def median_of(figures: Sequence[float | None]) -> float | None:
    """None stands for more than any number."""
    middle = statistics.median(float("inf") if figure is None else figure for figure in figures)
    return None if middle == float("inf") else middle

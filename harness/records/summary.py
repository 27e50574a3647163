"""`summary.json`, as data. Users keep these files, so a field may be added but never changed or dropped."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from cubesmith.harness.statuses import FINDING, NO_VERDICT, OWN_FAULT
from cubesmith.harness.text import counted
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.artifact import Difference
from cubesmith.runtimes.core.stopwatch import STAGES
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.storage import FORMAT
from cubesmith.triage.symptoms import Symptom

SUMMARY_FILE = "summary.json"
FIXED, STILL_FAILS, NOT_CHECKED = "fixed", "still-fails", "not-checked"
_MOST_UNSUPPORTED = 50  # programs for each one that a target judges
_MOST_WITH_NONE_JUDGED = 5


@dataclass(slots=True, kw_only=True)
class TargetRecord:
    toolchain: str
    versions: dict[str, str]
    executes: bool
    plane_size: int
    passed: int = 0
    failed: int = 0
    unsupported: int = 0
    unsupported_because: dict[str, int] = field(default_factory=dict)
    features: dict[str, int] = field(default_factory=dict)  # of the cases that passed or failed
    statements: int = 0  # likewise


@dataclass(slots=True)
class FileCoverage:
    reached: int
    total: int


@dataclass(slots=True, kw_only=True)
class Coverage:
    """Of branches, or of pairs of features if no compiler has counters."""

    files: dict[str, dict[str, FileCoverage]] = field(default_factory=dict)  # by compiler
    timeline: list[tuple[float, int]] = field(default_factory=list)  # seconds, and how many by then
    # Of a guided campaign, by technique.
    programs: dict[str, int] = field(default_factory=dict)
    first_to_reach: dict[str, int] = field(default_factory=dict)
    kept: int | None = None
    not_run: int = 0  # of the cases that were in the folder at the start

    @property
    def reached(self) -> int:
        return self.timeline[-1][1] if self.timeline else 0


@dataclass(slots=True, kw_only=True)
class FindingRecord:
    id: str
    kind: str
    target: str
    count: int
    first_program: int
    last_program: int | None
    statements: int
    case: str
    known: str | None
    seed: int
    programs: list[int]
    stage: str
    message: str
    differences: list[Difference]
    targets: list[str]
    fails_on: dict[str, str]  # the targets that `case` is known to fail on, each with its device
    trigger: list[str]
    cured_by: list[str]
    flaky: bool
    reduced: bool
    candidates: int
    seconds_to_find: float
    seconds_to_reduce: float
    command: str
    symptoms: list[Symptom]
    merges: int
    rule: Rule | None = None
    not_a_bug: str = ""
    grounds: dict[str, int] = field(default_factory=dict)  # for how many programs each kind of evidence spoke
    checked: dict[str, int] = field(default_factory=dict)  # how many of those were reduced
    audit_candidates: int = 0
    audit_seconds: float = 0.0
    audited_on: list[str] = field(default_factory=list)
    options: str | None = None  # with which a command in its campaign's folder finds its targets, anywhere
    in_base: bool = False  # the base of the change fails in the same way


@dataclass(slots=True, kw_only=True)
class EarlierFinding:
    """A finding of an earlier run, and what its case does now."""

    status: str
    reason: str  # why it was not checked
    kind: str
    known: str | None
    stage: str
    message: str
    fails_on: dict[str, str]
    unchecked: list[str]  # those of these targets on which it has not been seen to pass
    case_text: str
    id: str = ""  # in the run that found it

    @property
    def file(self) -> str:
        """Of its case in `fixed/`."""
        return f"{hashlib.sha256(self.case_text.encode()).hexdigest()[:12]}.case"


@dataclass(slots=True, kw_only=True)
class Part:
    """One campaign's programs. A merged summary has several."""

    version: str
    seed: int
    profile: str
    faults: list[str]
    features_left_out: list[str]
    targets: list[str]
    shard: int
    shards: int
    next_program: int
    finished: bool = False
    guided: str = ""  # a random name if it is, since its seed does not say which programs it has
    neighbourhood: str = ""  # a digest of the cases that it had as its focus
    unstudied: int | None = None  # a program that failed, by no known bug, and is not yet among the findings

    @property
    def done(self) -> range:
        return range(self.shard - 1, self.next_program, self.shards)


@dataclass(slots=True, kw_only=True)
class InternalError:
    program: int
    message: str


@dataclass(slots=True, kw_only=True)
class Summary:
    format: int = FORMAT
    version: str
    seed: int | None  # None if merged campaigns differ in it
    profile: str | None
    faults: list[str]
    programs: int = 0
    discarded: int = 0
    steered: int = 0
    avoided: dict[str, int] = field(default_factory=dict)  # how many were steered around each known bug
    wall_seconds: float = 0.0
    resumed_from: int = 0
    seconds_to_first_verdict: float | None = None
    seconds: dict[str, float] = field(default_factory=lambda: dict.fromkeys(STAGES, 0.0))
    merged: bool = False
    parts: list[Part]
    findings: list[FindingRecord] = field(default_factory=list)
    earlier: list[EarlierFinding] | None = None
    targets: dict[str, TargetRecord]
    features: dict[str, int] = field(default_factory=dict)
    coverage: Coverage | None = None
    lost_workers: int = 0
    errors: list[InternalError] = field(default_factory=list)

    @property
    def new(self) -> list[FindingRecord]:
        return [finding for finding in self.findings if finding.known is None and not finding.in_base]

    @property
    def inherited(self) -> list[FindingRecord]:
        return [finding for finding in self.findings if finding.known is None and finding.in_base]

    @property
    def known(self) -> list[FindingRecord]:
        return [finding for finding in self.findings if finding.known is not None]

    @property
    def fixed(self) -> list[EarlierFinding]:
        return [finding for finding in self.earlier or () if finding.status == FIXED]

    @property
    def incomplete(self) -> list[str]:
        """For each merged campaign that lacks shards, a sentence that says so."""
        present: defaultdict[tuple[int, str, int], set[int]] = defaultdict(set)
        for part in self.parts if self.merged else ():
            present[part.seed, part.profile, part.shards].add(part.shard)
        return [
            f"Only {len(numbers)} of the {shards} shards of seed {seed} are here."
            for (seed, _, shards), numbers in present.items()
            if len(numbers) < shards
        ]

    @property
    def idle(self) -> list[str]:
        """The targets that judged next to nothing, of enough programs that it is no chance."""
        return [
            name
            for name, target in self.targets.items()
            if target.unsupported
            >= max(_MOST_UNSUPPORTED * (target.passed + target.failed), _MOST_WITH_NONE_JUDGED)
        ]

    @property
    def verdict(self) -> tuple[int, str]:
        """The exit status, with its reason."""
        has_judged = any(target.passed or target.failed for target in self.targets.values())
        reasons = [
            (self.new, FINDING, counted(len(self.new), "new finding")),
            (
                any(part.unstudied is not None for part in self.parts),
                FINDING,
                "A failure has yet to be studied",
            ),
            (self.errors, OWN_FAULT, "cubesmith itself failed"),
            (not has_judged, NO_VERDICT, "Nothing was judged"),
            (self.incomplete, NO_VERDICT, "A shard is missing"),
            (not all(part.finished for part in self.parts), NO_VERDICT, "It was cut short"),
            (self.idle, NO_VERDICT, f"Next to nothing was judged on {', '.join(self.idle)}"),
        ]
        return next(((status, words) for holds, status, words in reasons if holds), (0, "No new findings"))

    @property
    def exit_status(self) -> int:
        return self.verdict[0]


def file_of(folder: Path, finding: FindingRecord) -> Path:
    """Its case. A summary may come from anywhere, and must not lead out of its folder."""
    path = folder / finding.case
    if not path.resolve().parent.parent.is_relative_to(folder.resolve()):
        raise UsageError(f"{folder / SUMMARY_FILE} names a case outside its findings: {finding.case}")
    if not path.is_file():
        raise UsageError(f"{path} is missing, and {folder / SUMMARY_FILE} needs it")
    return path

"""What a campaign is asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.reduction.reducer import DEFAULT_BUDGET
from harness.runtimes.catalog import Installation
from harness.selection import absent_in
from harness.targets import Target
from harness.triage.screening import KnownBug
from kernel_language.features import Features


@dataclass(frozen=True, slots=True)
class Plan:
    """It ends at whichever of `programs` and `seconds` comes first. At least one is set."""

    seed: int
    profile: str
    installations: Mapping[Target, Installation]
    out: Path
    programs: int | None
    seconds: float | None
    jobs: int
    timeout: float
    faults: tuple[str, ...] = ()
    known: tuple[KnownBug, ...] = ()
    max_findings: int | None = None
    reduce_budget: int = DEFAULT_BUDGET

    @property
    def absent(self) -> Features:
        return absent_in(self.installations)

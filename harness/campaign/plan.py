"""What a campaign is asked to do."""

import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import Targets, absent_in
from cubesmith.guidance.guide import Guidance
from cubesmith.guidance.recipes import NEIGHBOUR, Recipe
from cubesmith.harness.history.base import Base
from cubesmith.harness.records.summary import EarlierFinding
from cubesmith.language.errors import UsageError
from cubesmith.language.features import Features
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET


@dataclass(frozen=True, slots=True)
class Shard:
    """Every `count`th program of a seed."""

    number: int = 1
    count: int = 1

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 1 to N, such as 1/4, not {text!r}")
    return Shard(int(match[1]), int(match[2]))


@dataclass(frozen=True, slots=True)
class Plan:
    """It ends at whichever of `programs` and `seconds` comes first. At least one is set."""

    seed: int
    profile: str
    targets: Targets
    out: Path
    programs: int | None  # over all shards
    seconds: float | None
    jobs: int | None  # None for as many as there are cores, here or on the cluster
    timeout: float
    faults: tuple[str, ...] = ()
    known: tuple[KnownBug, ...] = ()
    ignores_known: bool = False
    max_findings: int | None = None
    reduce_budget: int = DEFAULT_BUDGET
    shard: Shard = Shard()
    scheduler: str | None = None
    may_fetch: bool = True
    earlier: tuple[EarlierFinding, ...] | None = None
    guidance: Guidance | None = None
    steers: bool = True  # around known bugs
    neighbours: tuple[str, ...] = ()  # cases, of whose mutants most programs are made
    base: Base | None = None

    @property
    def neighbourhood(self) -> str:
        """A short name for them."""
        return hashlib.sha256("".join(self.neighbours).encode()).hexdigest()[:8] if self.neighbours else ""

    def neighbour(self, program: int) -> Recipe | None:
        """Every fourth program is fresh."""
        if not self.neighbours or program % 4 == 3:
            return None
        return Recipe(NEIGHBOUR, self.neighbours[program // 4 % len(self.neighbours)])

    @property
    def has_counters(self) -> bool:
        return any(target.compiler.counters for target in self.targets.values())

    @property
    def absent(self) -> Features:
        return absent_in(self.targets)

    def judge(self, *, on_one_core: bool = False) -> Judge:
        return Judge(self.targets, self.timeout, on_one_core=on_one_core).with_faults(self.faults)

    def programs_from(self, first: int) -> range:
        return range(first, min(self.programs or sys.maxsize, sys.maxsize), self.shard.count)

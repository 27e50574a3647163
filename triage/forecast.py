"""Guesses which reductions the programs that wait for triage will need."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field

from cubesmith.compilers.core.names import TargetName
from cubesmith.language.problem import AnyCase
from cubesmith.triage.audit import USUAL_CANDIDATES, Tally
from cubesmith.triage.explaining import Claim
from cubesmith.triage.screening import Screened
from cubesmith.triage.symptoms import Symptom


@dataclass(frozen=True, slots=True)
class Errand:
    program: int
    target: TargetName
    case: AnyCase


@dataclass(frozen=True, slots=True)
class Forecast:
    """It holds a copy of what triage knew at one program, so other threads may use it."""

    is_due: Callable[[int, Claim, Mapping[str, Tally]], bool] = lambda *_: False
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    studied: frozenset[Symptom] = frozenset()  # a finding will most likely explain another such failure

    def errands(self, programs: Iterable[tuple[int, Screened]]) -> Iterator[Errand]:
        tallies, studied = defaultdict(Tally, deepcopy(self.tallies)), set(self.studied)
        for program, screened in programs:
            for claim in screened.claims + [c for left in screened.left.values() for c in left.claims]:
                is_due = self.is_due(program, claim, tallies)
                tallies[claim.cause].add(program, claim.grounds, is_checked=is_due)
                if is_due:
                    tallies[claim.cause].add_audit(claim, USUAL_CANDIDATES, 0.0)
                    yield Errand(program, claim.target, claim.case)
            for target, left in screened.left.items():
                symptom = left.rest and left.rest.symptoms.get(target)
                if left.rest and symptom and (left.alike or symptom not in studied):
                    studied |= set() if left.alike else {symptom}
                    yield Errand(program, target, left.rest.case)

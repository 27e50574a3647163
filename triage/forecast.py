"""Guesses which reductions the programs that wait for triage will need."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from cubesmith.compilers.core.names import TargetName
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.triage.audit import USUAL_CANDIDATES, Tally
from cubesmith.triage.explaining import REDUCTION, Claim, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.presuming import presumed
from cubesmith.triage.screening import Screened
from cubesmith.triage.second_look import SecondLook
from cubesmith.triage.symptoms import Symptom

Waiting = tuple[int, Screened, SecondLook | None]  # a program, with its second look if it has had one


@dataclass(frozen=True, slots=True)
class Reduction:
    program: int
    target: TargetName
    case: AnyCase


@dataclass(frozen=True, slots=True)
class Forecast:
    """It holds a copy of what triage knew at one program, so other threads may use it."""

    is_due: Callable[[int, Claim, Mapping[str, Tally]], bool] = lambda *_: False
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()  # those that have been studied
    known: tuple[KnownBug, ...] = ()
    is_near_the_end: bool = False  # one more finding would end the campaign

    @property
    def rules(self) -> list[object]:
        """All that a second look takes from the findings."""
        return [(finding.name, finding.rule, finding.symptoms) for finding in self.findings]

    def reductions(self, programs: Iterable[Waiting]) -> Iterator[Reduction]:
        tallies = defaultdict(Tally, {name: tally.copy() for name, tally in self.tallies.items()})
        studied = {symptom for finding in self.findings for symptom in finding.symptoms}
        begun = set[Symptom]()  # a finding will most likely explain another such failure
        for program, screened, look in programs:
            for target, explanation in _explanations(screened, look):
                guess = presumed(explanation, target, self.findings, tallies, self.known)
                yield from self._audits(program, [*explanation.claims, *filter(None, [guess])], tallies)
                if guess or not (rest := explanation.rest):
                    continue
                symptom = rest.symptoms[target]
                if explanation.alike:
                    tallies[explanation.alike[0]].add(program, REDUCTION, is_checked=True)
                elif symptom in begun or (symptom in studied and not look):
                    continue
                else:
                    begun.add(symptom)
                yield Reduction(program, target, rest.case)

    def _audits(self, program: int, claims: list[Claim], tallies: Mapping[str, Tally]) -> Iterator[Reduction]:
        for claim in claims:
            is_due = self.is_due(program, claim, tallies)
            tallies[claim.cause].add(program, claim.grounds, is_checked=is_due)
            if is_due:
                tallies[claim.cause].add_audit(claim, USUAL_CANDIDATES, 0.0)
            if is_due and not isinstance(claim.case, Problem):  # whose audit is more than a plain reduction
                yield Reduction(program, claim.target, claim.case)


def _explanations(screened: Screened, look: SecondLook | None) -> Iterator[tuple[TargetName, Explanation]]:
    for at, claim in enumerate(screened.claims):
        yield claim.target, (look and look.claims.get(at)) or Explanation(None, [claim])
    failures = look.failures if look else screened.left
    yield from ((target, failures[target]) for target in screened.unexplained.symptoms if target in failures)

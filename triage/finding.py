"""A finding: one cause, with its smallest case and a count of the programs that showed it."""

from dataclasses import dataclass, field

from cubesmith.compilers.core.names import TargetName
from cubesmith.language.errors import CaseError
from cubesmith.language.operations import ATOMICS, SIGNATURES
from cubesmith.language.problem import AnyCase
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.audit import Tally
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.rules.triggers import kinds_at
from cubesmith.triage.symptoms import MISCOMPILED, Symptom

PROGRAMS_LISTED = 20


@dataclass(slots=True)
class Programs:
    """Those that showed a finding. They come in order, so the last is enough to count each only once."""

    count: int = 0
    listed: list[int] = field(default_factory=list)
    last: int | None = None

    def add(self, program: int) -> None:
        if program != self.last:
            self.count, self.last = self.count + 1, program
            self.listed += [program][: PROGRAMS_LISTED - len(self.listed)]


@dataclass(slots=True, eq=False)
class Finding:
    id: str
    target: TargetName
    failure: Failure
    case: AnyCase
    first_program: int
    seconds_to_find: float = 0.0
    stage: str = ""
    programs: Programs = field(default_factory=Programs)
    targets: list[TargetName] = field(default_factory=list)  # every target that it has shown on
    fails_on: list[TargetName] = field(default_factory=list)  # those on which `case` itself shows it
    symptoms: set[Symptom] = field(default_factory=set)
    rule: Rule = field(default_factory=Rule)
    needs: list[str] = field(default_factory=list)  # what its case cannot do without, for a reader
    cured_by: list[str] = field(default_factory=list)
    known: str | None = None
    not_a_bug: str = ""  # as its corpus entry says
    flaky: bool = False
    reduced: bool = False
    candidates: int = 0
    seconds_to_reduce: float = 0.0
    merges: int = 0  # reductions that turned out to be this finding again
    tally: Tally = field(default_factory=Tally)

    @property
    def name(self) -> str:
        """No corpus entry can have such a name."""
        return self.known or f"/{self.id}"

    def as_cause(self) -> "Finding":
        """A copy with only what it takes to explain a failure, which later triage leaves alone."""
        copy = Finding(self.id, self.target, self.failure, self.case, self.first_program)
        copy.rule, copy.symptoms = self.rule, set(self.symptoms)
        return copy

    @property
    def may_predict(self) -> bool:
        return any(site.gives for site in self.rule.sites)

    @property
    def hangs(self) -> bool:
        return any(symptom.kind == "timeout" for symptom in self.symptoms)

    def shows_as(self, target: TargetName, symptom: Symptom, rule: Rule) -> bool:
        if symptom in self.symptoms or not symptom.may_follow_a_wrong_value or not (rule.sites or rule.shape):
            return symptom in self.symptoms
        alike = (own for own in self.symptoms if own.stage == symptom.stage and own.may_follow_a_wrong_value)
        return any(own.target is None or own.target.shares_runtime(target) for own in alike)

    def is_named_by(self, target: TargetName, symptom: Symptom) -> bool:
        return symptom.names_its_cause

    def rule_on(self, examiner: Examiner, target: TargetName) -> Rule:
        return self.rule

    @property
    def _kinds(self) -> frozenset[str]:
        return frozenset().union(*map(kinds_at, self.rule.sites))

    @property
    def is_on_an_operation(self) -> bool:
        return not self._kinds.isdisjoint([*SIGNATURES, *ATOMICS])

    def is_plainly(self, other: "Finding") -> bool:
        """Whether two reduced findings have one cause, as far as that needs no experiment."""
        common = self.symptoms & other.symptoms
        if any(symptom.names_its_cause for symptom in common) or (common and self.case == other.case):
            return True
        if self.rule == other.rule and any(
            self.shows_as(other.target, each, self.rule) for each in other.symptoms
        ):
            return True
        # With no operation to tell them apart, one stage is one cause. A toolchain is too large for that.
        in_one_stage = any(symptom.kind == MISCOMPILED for symptom in common)
        return in_one_stage and not (self.is_on_an_operation or other.is_on_an_operation)

    def seems_to_be(self, other: "Finding") -> bool:
        """For findings of two campaigns, whose targets may not be here to ask."""
        if self.is_plainly(other):
            return True
        ours, theirs = ({site.gives for site in each.rule.sites} - {""} for each in (self, other))
        if (ours or theirs) and ours.isdisjoint(theirs):  # to list one bug twice is better than to lose one
            return False
        return self._covers(other) or other._covers(self)

    def _covers(self, other: "Finding") -> bool:
        if not any(self.shows_as(other.target, symptom, self.rule) for symptom in other.symptoms):
            return False
        if (self._kinds or other._kinds) and self._kinds.isdisjoint(other._kinds):
            return False
        try:
            survey = Survey(other.case, ValidCase(other.case).plane_size)
        except CaseError:
            return False
        return survey.has_shape(self.rule) and (survey.meets(self.rule) or not self.rule.sites)

"""Chooses the claims that a campaign checks, by reducing the failure and testing the rule on the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from cubesmith.compilers.core.names import TargetName
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import statements
from cubesmith.triage.examiner import Evidence, Examiner, Reduced, last_that_fails
from cubesmith.triage.explaining import RESPELLING, SHAPE, Cause, Claim, Explainer
from cubesmith.triage.respelling.predicting import executions_of

# Work is counted in compiled candidates, so that a campaign of so many programs can be repeated exactly.
_CANDIDATES_FOR_EACH_VERDICT = 0.1
_CANDIDATES_IN_ADVANCE = 600  # only for weak claims
USUAL_CANDIDATES = 100
_VERDICTS_FOR_A_COSTLY_AUDIT = 5000
_MOST_FOR_A_SHAPE = 20  # statements
_RUNS_IN_A_ROW = 5
SHARE_OF_TIME = 0.25  # of one process, in a campaign that has a time limit

# What `reduced_steadily` gives with no hooks, if another process has worked that out.
Ahead = Callable[[Evidence, TargetName], Reduced | None]


def nothing_ahead(evidence: Evidence, target: TargetName) -> None:
    return None


@dataclass(slots=True)
class Tally:
    """Of the programs that were put down to one cause, by the grounds."""

    claimed: dict[str, int] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)
    candidates: int = 0
    seconds: float = 0.0
    targets: set[str] = field(default_factory=set)  # on which a respelling has been audited
    last: dict[str, int] = field(default_factory=dict)  # the program that was last counted

    def copy(self) -> "Tally":
        claimed, checked = dict(self.claimed), dict(self.checked)
        return Tally(claimed, checked, self.candidates, self.seconds, set(self.targets), dict(self.last))

    def add(self, program: int, grounds: str, *, is_checked: bool) -> None:
        """A program counts once for each kind of grounds, on however many targets it fails."""
        if self.last.get(grounds) != program:
            self.claimed[grounds], self.last[grounds] = self.claimed.get(grounds, 0) + 1, program
        if is_checked:
            self.checked[grounds] = min(self.checked.get(grounds, 0) + 1, self.claimed[grounds])

    def add_audit(self, claim: Claim, candidates: int, seconds: float) -> None:
        self.targets |= {str(claim.target)} if claim.grounds == RESPELLING else set()
        self.candidates += candidates
        self.seconds += seconds


@dataclass(frozen=True, slots=True)
class Auditor:
    verdicts: Callable[[int], int] = lambda _: 0  # how many the campaign has given, up to a program
    seconds: float = float("inf")  # that audits may take
    is_late: Callable[[], bool] = lambda: False  # whether the campaign's time is up

    def can_afford_a_costly_one(self, program: int, every: Sequence[Tally], checked: int) -> bool:
        """Such an audit takes minutes, so a short campaign has none."""
        has_time = sum(tally.seconds for tally in every) <= self.seconds / 2
        return has_time and self.verdicts(program) >= _VERDICTS_FOR_A_COSTLY_AUDIT * 4**checked

    def is_due(self, program: int, claim: Claim, own: Tally, every: Sequence[Tally]) -> bool:
        """For the next claim. The gaps grow, so a rare bug is checked often and a frequent one seldom."""
        grounds, checked = claim.grounds, own.checked.get(claim.grounds, 0)
        count = 0 if own.last.get(grounds) == program else own.claimed.get(grounds, 0) + 1
        spent, seconds = sum(tally.candidates for tally in every), sum(tally.seconds for tally in every)
        earned = _CANDIDATES_FOR_EACH_VERDICT * self.verdicts(program)
        if grounds == SHAPE:  # nothing but the audit stands between such a claim and a hidden bug
            return count >= 1.5**checked + checked
        if self.is_late():
            return False
        if grounds == RESPELLING:
            has_room = spent <= earned + _CANDIDATES_IN_ADVANCE and seconds <= self.seconds
            return not checked or (has_room and (count >= 2**checked or str(claim.target) not in own.targets))
        return count >= 8**checked and spent + USUAL_CANDIDATES <= earned / 2 and seconds <= self.seconds / 2


def reduced_steadily(
    examiner: Examiner,
    evidence: Evidence,
    target: TargetName,
    budget: int,
    on_better: Callable[[AnyCase], None] = lambda _: None,
    is_other_bug: Callable[[Evidence], bool] = lambda _: False,
) -> Reduced:
    """Whether a stray index crashes depends on what lies nearby in memory, so its crash may not reduce.

    The wrong result that the reducer met on the way is then reduced in its place.
    """
    # As read from its text, so that the result is the same in whichever process it is worked out.
    evidence = replace(evidence, case=read_case(write_case(evidence.case)))
    symptom = evidence.symptoms[target]
    if symptom.kind == "wrong-result":
        return _reduced_to_what_repeats(examiner, evidence, target, budget, on_better, is_other_bug)
    if symptom.kind != "crash" or not symptom.may_follow_a_wrong_value:
        return examiner.reduce(evidence, target, budget, on_better, is_other_bug)
    first = examiner.reduce(evidence, target, budget // 4, on_better, is_other_bug)
    if first.is_complete and not _is_large(first.case):
        return first
    milder = [met for met in first.others if met.failure(target).kind == "wrong-result"]
    start = milder[0] if milder and _is_large(first.case) else replace(evidence, case=first.case, outputs={})
    return first.then(
        examiner.reduce(start, target, budget - first.candidates, on_better, is_other_bug), start
    )


def _reduced_to_what_repeats(
    examiner: Examiner,
    evidence: Evidence,
    target: TargetName,
    budget: int,
    on_better: Callable[[AnyCase], None],
    is_other_bug: Callable[[Evidence], bool],
) -> Reduced:
    """A miscompiled kernel may read a register that it never wrote, and a smaller one may then be lucky."""
    steps = [evidence.case]

    def keep(better: AnyCase) -> None:
        steps.append(better)
        on_better(better)

    def repeats(case: AnyCase) -> bool:
        runs = (examiner.examine(examiner.valid(case), [target]) for _ in range(_RUNS_IN_A_ROW))
        return all(run.symptoms.get(target) == evidence.symptoms[target] for run in runs)

    first = examiner.reduce(evidence, target, budget, keep, is_other_bug)
    if repeats(first.case) or not repeats(evidence.case):
        return first
    if not (start := examiner.examine(examiner.valid(last_that_fails(steps, repeats)), [target])).symptoms:
        return first
    on_better(start.case)
    left = max(budget - first.candidates, 0)
    later = examiner.reduce(start, target, left, on_better, lambda c: is_other_bug(c) or not repeats(c.case))
    return first.then(later, start)


def _is_large(case: AnyCase) -> bool:
    return len(statements(case)) > _MOST_FOR_A_SHAPE


def _reduced_within_its_shapes(
    examiner: Examiner, evidence: Evidence, target: TargetName, causes: Sequence[Cause], budget: int
) -> Reduced:
    """A shape is all that tells the bugs of reduce problems apart, so one must not gain another bug's."""
    survey = examiner.survey(evidence.case, target)
    unlike = [cause for cause in causes if not survey.has_shape(cause.rule)]
    others = Explainer(examiner, target, unlike, is_reduced=True)
    return reduced_steadily(
        examiner, evidence, target, budget, is_other_bug=lambda found: others.explain(found).rest is None
    )


def reduced_for_audit(
    examiner: Examiner,
    evidence: Evidence,
    target: TargetName,
    causes: Sequence[Cause],
    budget: int,
    ahead: Ahead = nothing_ahead,
) -> Reduced:
    """A mispredicted failure is kept so, since simpler values could turn it into the predicted bug."""
    if isinstance(evidence.case, Problem):
        return _reduced_within_its_shapes(examiner, evidence, target, causes, budget)
    explainer = Explainer(examiner, target, causes)
    if not explainer.is_mispredicted(evidence):
        return ahead(evidence, target) or reduced_steadily(examiner, evidence, target, budget)
    first = examiner.reduce(
        evidence, target, budget, lambda _: None, lambda found: bool(explainer.predicted(found))
    )
    survey = examiner.survey(first.case, target)
    met = {found for cause in causes for site in cause.rule.sites if site.gives for found in survey.met(site)}
    if executions_of(survey, met) is not None:
        return first
    # There are too many executions to predict every mix of right and wrong, and that may be all that is left.
    if not (witness := examiner.examine(examiner.valid(first.case), [target])).symptoms:
        return first
    return first.then(examiner.reduce(witness, target, max(budget - first.candidates, 0)), witness)


def identified(
    examiner: Examiner, case: AnyCase, target: TargetName, causes: Sequence[Cause], is_complete: bool = True
) -> list[Claim] | None:
    """The claims that wholly explain a reduced case, or None if it does not fail."""
    if not (witness := examiner.examine(examiner.valid(case), [target])).symptoms:
        return None
    explanation = Explainer(examiner, target, causes, is_reduced=True).explain(witness)
    is_large = not is_complete and _is_large(case)  # and so has nearly any shape
    rests_on_shape = any(claim.grounds == SHAPE for claim in explanation.claims)
    return [] if explanation.rest or (is_large and rests_on_shape) else explanation.claims


def reduced_claims(
    examiner: Examiner, case: AnyCase, target: TargetName, causes: Sequence[Cause], budget: int
) -> list[Claim]:
    """Those that wholly explain the case once it is reduced."""
    if not (evidence := examiner.examine(examiner.valid(case), [target])).symptoms:
        return []
    reduced = reduced_for_audit(examiner, evidence, target, causes, budget)
    return identified(examiner, reduced.case, target, causes, reduced.is_complete) or []

"""Tests a program's failures against the campaign's findings, of which its screening knew nothing.

The result depends only on the program and on the findings' rules, so any process can work it out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cubesmith.compilers.core.names import TargetName
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.explaining import Cause, Claim, Explainer, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.screening import Screened, causes_for


@dataclass(slots=True)
class SecondLook:
    failures: dict[TargetName, Explanation] = field(default_factory=dict)  # that known bugs did not explain
    claims: dict[int, Explanation] = field(default_factory=dict)  # those in doubt, by their position


def distinct_targets(evidence: Evidence) -> list[TargetName]:
    """Targets that share a symptom share the stage that has the bug."""
    firsts = {symptom: target for target, symptom in reversed(evidence.symptoms.items())}
    return [target for target in evidence.symptoms if target in firsts.values()]


def is_gone(examiner: Examiner, claim: Claim, known: Sequence[KnownBug]) -> bool:
    """Screening does not check that a known bug is still there."""
    bug = next((bug for bug in known if bug.name == claim.cause), None)
    return bug is None or bug.rule_on(examiner, claim.target) is None


def explained(
    examiner: Examiner, evidence: Evidence, target: TargetName, causes: Sequence[Cause]
) -> Explanation:
    explanation = Explainer(examiner, target, causes).explain(evidence)
    rest = explanation.rest
    if rest and rest.case is not evidence.case and rest.failure(target).kind in ("crash", "timeout"):
        again = examiner.examine(examiner.valid(rest.case), [target])  # the experiment had tried it only once
        explanation.rest = again if again.symptoms else None
    return explanation


def second_look(
    examiner: Examiner,
    screened: Screened,
    findings: Sequence[Finding],
    known: Sequence[KnownBug],
    *,
    doubts_claims: bool = True,
) -> SecondLook:
    """A claim that no longer fails is left out."""
    look, hurried = SecondLook(), examiner.hurried()
    for target in distinct_targets(screened.unexplained):
        causes = causes_for(target, findings, known)
        look.failures[target] = explained(hurried, screened.unexplained, target, causes)
    for at, claim in enumerate(screened.claims):
        if is_gone(hurried, claim, known) or (doubts_claims and claim.may_hide_a_finding):
            causes = causes_for(claim.target, findings, known)
            if (evidence := hurried.in_full(claim.case, claim.target)).symptoms:
                look.claims[at] = explained(hurried, evidence, claim.target, causes)
    return look

"""The part of triage that needs no other program's result, and so runs in the job that found the failure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Verdicts, failures
from cubesmith.language.problem import Problem
from cubesmith.runtimes.core.artifact import Unsupported
from cubesmith.triage.audit import reduced_claims
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.explaining import SHAPE, Cause, Claim, Explainer, Explanation
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.reduction.reducer import DEFAULT_BUDGET


@dataclass(slots=True)
class Screened:
    unexplained: Evidence  # the program, with those targets on which known bugs leave some failure
    claims: list[Claim] = field(default_factory=list)  # for the other targets
    flaky: Evidence | None = None  # failures that did not repeat
    left: dict[TargetName, Explanation] = field(default_factory=dict)  # how far each unexplained one got


def causes_for(target: TargetName, findings: Sequence[Cause], known: Sequence[KnownBug]) -> list[Cause]:
    # Of two bugs with one site, the likelier is the one that this compiler's source is known to meet.
    return [*findings, *sorted(known, key=lambda bug: target.compiler not in bug.entry.compilers)]


def explainer_for(examiner: Examiner, target: TargetName, known: Sequence[KnownBug]) -> Explainer:
    return Explainer(examiner, target, causes_for(target, (), known))


def known_hang(explanation: Explanation, target: TargetName, known: Sequence[KnownBug]) -> list[Claim]:
    """A hang with the shape of a bug that is known to hang. To reduce each would take most of a campaign."""
    if (rest := explanation.rest) is None or rest.failure(target).kind != "timeout":
        return []
    alike = (bug for bug in known if bug.name in explanation.alike)
    hanging = [bug for bug in alike if bug.entry.failure(target).kind == "timeout"]
    return [Claim(bug.name, target, SHAPE, rest.case, is_hang=True) for bug in hanging[:1]]


def known_races(examiner: Examiner, flaky: Evidence, known: Sequence[KnownBug]) -> list[Claim]:
    """For failures that did not repeat, and meet the rule of a bug that is known to come and go."""
    racy = [bug for bug in known if bug.rule.flaky]
    return [
        Claim(cause.name, target, SHAPE, flaky.case)
        for target in flaky.symptoms
        for cause, _ in islice(Explainer(examiner, target, racy).suspects(flaky, racy), 1)
    ]


def _repeated(
    examiner: Examiner, trial: Trial, first: Evidence, known: Sequence[KnownBug]
) -> tuple[Evidence, list[TargetName]]:
    """With the targets on which the failure did not come again."""
    # A crash or a timeout has been repeated already, and a known bug's own words need no second look.
    doubtful = [
        target
        for target, symptom in first.symptoms.items()
        if first.failure(target).kind in ("wrong-result", "rejected")
        if not any(
            bug.shows_as(target, symptom, bug.rule) and bug.is_named_by(target, symptom) for bug in known
        )
    ]
    (again,) = examiner.judge.judge([trial], doubtful)
    vanished = [target for target, verdict in again.items() if verdict is None]
    if vanished and (repeatable := examiner.made_repeatable(first)):
        return repeatable, []
    return first, vanished


def screen(examiner: Examiner, trial: Trial, verdicts: Verdicts, known: Sequence[KnownBug]) -> Screened:
    first = examiner.evidence_from(trial, verdicts)
    explainers = {target: explainer_for(examiner, target, known) for target in first.symptoms}
    claims = [claim for explainer in explainers.values() for claim in explainer.predicted(first)]
    first, vanished = _repeated(examiner, trial, first.excusing(claim.target for claim in claims), known)
    lasting = first.excusing(vanished)
    # A reduce problem has no operations of its own, so a known bug's site can only be in its kernel.
    lasting = examiner.as_plain_kernel(lasting) if isinstance(trial.case, Problem) else lasting
    left = {}
    for target in list(lasting.symptoms):
        explanation = explainers[target].explain(lasting)
        if (hang := known_hang(explanation, target, known)) or explanation.rest is None:
            claims += explanation.claims + hang
            lasting = lasting.excusing([target])
        else:
            left[target] = explanation
    flaky = (
        first.excusing(target for target in first.symptoms if target not in vanished) if vanished else None
    )
    return Screened(lasting, claims, flaky, left)


def excused(verdicts: Verdicts, claims: Sequence[Claim], known: Sequence[KnownBug]) -> Verdicts:
    """What a toolchain's own rules allow, or say that it lacks, is no failure."""
    reasons = {
        bug.name: f"{bug.name}, which is {bug.entry.not_a_bug}" for bug in known if bug.entry.not_a_bug
    }
    changed = dict(verdicts)
    for target in {claim.target for claim in claims}:
        names = [claim.cause for claim in claims if claim.target == target]
        if all(name in reasons for name in names):
            changed[target] = Unsupported(f"it meets {reasons[names[0]]}")
    return changed


def known_causes(
    examiner: Examiner,
    trial: Trial,
    verdicts: Verdicts,
    known: Sequence[KnownBug],
    notify: Callable[[str], None] = lambda _: None,
) -> tuple[Verdicts, dict[TargetName, tuple[str, ...]]]:
    """For one case with no campaign around it, where every weak claim is audited.

    Gives the final verdicts, and for each target on which known bugs explain everything, their names.
    """
    if not failures(verdicts):
        return verdicts, {}
    screened = screen(examiner, trial, verdicts, known)
    found = {claim.target: Explanation(None) for claim in screened.claims}
    for claim in screened.claims:
        found[claim.target].claims.append(claim)
    for target in screened.unexplained.symptoms:
        found[target] = explainer_for(examiner, target, known).explain(screened.unexplained)
    claims = []
    for target, explanation in found.items():
        doubted = [claim for claim in explanation.claims if claim.may_hide_a_finding]
        cases = [claim.case for claim in doubted] + ([explanation.rest.case] if explanation.rest else [])
        if explanation.rest and not explanation.alike:
            continue
        if cases:
            notify(f"It fails on {target}. Reducing it, to check whether that is a known bug")
        confirmed = [reduced_claims(examiner, case, target, known, DEFAULT_BUDGET) for case in cases]
        if all(confirmed):
            claims += [claim for claim in explanation.claims if claim not in doubted]
            claims += [claim for each in confirmed for claim in each]
    causes = {c.target: tuple(dict.fromkeys(o.cause for o in claims if o.target == c.target)) for c in claims}
    return excused(verdicts, claims, known), causes

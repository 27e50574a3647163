"""Tests whether bugs that have a rule explain a failure.

That a failure goes when an operation is taken out shows only that the operation takes part. So each claim
says how strong its grounds are, and a campaign audits the weaker ones most.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

from cubesmith.compilers.core.compiler import Executed
from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.judge import compared
from cubesmith.language.features import EDGES
from cubesmith.language.problem import AnyCase
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.respelling.predicting import predictions, would_not_end
from cubesmith.triage.respelling.variants import removed, respelled
from cubesmith.triage.rules.rule import Rule, Site
from cubesmith.triage.symptoms import Symptom

# The grounds of a claim, strongest first. The last is for a failure that had to be reduced.
PREDICTION, MESSAGE, RESPELLING, SHAPE, REDUCTION = (
    "prediction",
    "message",
    "respelling",
    "shape",
    "reduction",
)

_MOST_EXPERIMENTS, _MOST_TRIES = 40, 2


class Cause(Protocol):
    """A known bug, or a finding."""

    @property
    def name(self) -> str: ...

    @property
    def rule(self) -> Rule: ...

    @property
    def may_predict(self) -> bool: ...

    def shows_as(self, target: TargetName, symptom: Symptom, rule: Rule) -> bool: ...

    def is_named_by(self, target: TargetName, symptom: Symptom) -> bool:
        """Whether the symptom has this bug's message, and that says what is wrong."""

    def rule_on(self, examiner: Examiner, target: TargetName) -> Rule | None:
        """`rule` or a narrower one, or None if the target turns out not to have the bug."""


@dataclass(frozen=True, slots=True)
class Claim:
    cause: str
    target: TargetName
    grounds: str
    case: AnyCase  # the form of the program that it was made on
    is_hang: bool = False  # it is never audited: each candidate that hangs would cost the whole time limit
    kills_a_worker: bool = False  # each candidate that does would cost a new one

    @property
    def may_hide_a_finding(self) -> bool:
        return self.grounds == RESPELLING and not self.is_hang


@dataclass(slots=True)
class Explanation:
    rest: Evidence | None  # a form of the program that still fails, with the claimed bugs taken out
    claims: list[Claim] = field(default_factory=list)
    alike: list[str] = field(default_factory=list)  # causes that only a reduction can confirm or rule out


def _complaint_beside(outputs: Executed) -> Failure | None:
    anomaly = outputs.anomaly
    return anomaly if isinstance(anomaly, Failure) and anomaly.kind == "rejected" else None


class Explainer:
    """For one target. With `is_reduced`, a rule must hold in its strongest form, and a shape is enough."""

    def __init__(
        self, examiner: Examiner, target: TargetName, causes: Sequence[Cause], *, is_reduced: bool = False
    ) -> None:
        self.examiner, self.name, self.causes, self.is_reduced = examiner, target, causes, is_reduced
        self.target = examiner.judge.target(target)

    def explain(self, evidence: Evidence) -> Explanation:
        """A toolchain stops at its first complaint, so taking one bug out may bring another to light."""
        found, tried = Explanation(evidence), Counter[tuple[str, Symptom]]()
        for _ in range(_MOST_EXPERIMENTS):
            if found.rest is None or self.name not in found.rest.symptoms:
                return Explanation(None, found.claims)
            if claims := self.predicted(found.rest):
                return Explanation(None, found.claims + claims)
            symptom = found.rest.symptoms[self.name]
            untried = [cause for cause in self.causes if tried[cause.name, symptom] < _MOST_TRIES]
            if (suspect := next(self.suspects(found.rest, untried), None)) is None:
                break
            (cause, rule), before = suspect, found.rest
            self._test(found, before, cause, rule)
            # Once its sites are gone, another bug's respelling may bring some back.
            is_gone = found.rest and found.rest is not before and not self._meets(found.rest, rule)
            tried[cause.name, symptom] += 1 if is_gone and rule.only_at_sites else _MOST_TRIES
        return found

    def _meets(self, evidence: Evidence, rule: Rule) -> bool:
        return self.examiner.survey(evidence.case, self.name).meets(rule)

    def suspects(self, evidence: Evidence, causes: Sequence[Cause]) -> Iterator[tuple[Cause, Rule]]:
        symptom, survey = evidence.symptoms[self.name], self.examiner.survey(evidence.case, self.name)

        def is_near(cause: Cause, rule: Rule) -> bool:
            if not (cause.shows_as(self.name, symptom, rule) and survey.has_shape(rule)):
                return False
            is_enough = not rule.only_at_sites and cause.is_named_by(self.name, symptom)
            return is_enough or not rule.sites or survey.meets(rule)

        for cause in causes:
            if is_near(cause, cause.rule):
                rule = cause.rule_on(self.examiner, self.name)
                if rule is not None and is_near(cause, rule):
                    yield cause, rule

    def predicted(self, evidence: Evidence) -> list[Claim]:
        """Those whose wrong values, put into the oracle, give the target's very outputs, or its hang."""
        if evidence.failure(self.name).kind == "timeout":
            return self._predicted_hang(evidence)
        return self._predicted(evidence) or []

    def _predicted_hang(self, evidence: Evidence) -> list[Claim]:
        """A wrong value often makes a loop endless, and each experiment on that would cost the time limit."""
        if not evidence.symptoms[self.name].may_follow_a_wrong_value:
            return []
        survey = self.examiner.survey(evidence.case, self.name)
        for cause, rule in self.suspects(evidence, [cause for cause in self.causes if cause.may_predict]):
            steps = self.examiner.valid(evidence.case).expectation.steps
            if would_not_end(survey, [site for site in rule.sites if site.gives], steps):
                return [Claim(cause.name, self.name, PREDICTION, evidence.case, is_hang=True)]
        return []

    def is_mispredicted(self, evidence: Evidence) -> bool:
        return self._predicted(evidence) == []

    def _predicted(self, evidence: Evidence) -> list[Claim] | None:
        """None if no prediction could be made."""
        if evidence.failure(self.name).kind != "wrong-result":
            return None
        may_give = [cause for cause in self.causes if cause.may_predict]
        owners = {
            site: c.name for c, rule in self.suspects(evidence, may_give) for site in rule.sites if site.gives
        }
        if not owners or (outputs := self.examiner.outputs(evidence, self.name)) is None:
            return None
        survey, claims = self.examiner.survey(evidence.case, self.name), None
        undefined = self.target.compiler.absent.intersection(EDGES)
        # Two bugs may give different values for one node, so each is first tried by itself.
        alone = (tuple(site for site in owners if owners[site] == name) for name in owners.values())
        made = (predictions(survey, group, self.target) for group in dict.fromkeys([*alone, tuple(owners)]))
        for predicted, sites in chain.from_iterable(made):
            verdict = compared(outputs, self.target.expectation(predicted))
            # A validator's complaint about a module that ran all the same says nothing of its values.
            if verdict is None or verdict == _complaint_beside(outputs):
                names = dict.fromkeys(owners[site] for site in sites)
                return [Claim(name, self.name, PREDICTION, evidence.case) for name in names]
            # A wrong value may lead to what this compiler leaves undefined, and then anything may follow.
            if not (undefined and predicted.missing_feature(undefined, self.target.plane_size)):
                claims = list[Claim]()
        return claims

    def _without(self, evidence: Evidence, sites: Sequence[Site]) -> Evidence | None:
        """What the target makes of the case with these sites respelled, if that says anything."""
        survey = self.examiner.survey(evidence.case, self.name)
        if (variant := respelled(survey, sites, self.target, self.examiner.valid(evidence.case))) is None:
            return None
        outputs = evidence.outputs.get(self.name)
        if outputs and not outputs.anomaly and compared(outputs, self.target.expectation(variant)) is None:
            return None  # its floats have so much looser bounds that it would pass even with the bug
        return self._run(variant, evidence)

    def _run(self, variant: ValidCase | None, before: Evidence) -> Evidence | None:
        after = self.examiner.try_once(variant, self.name, before.failure(self.name)) if variant else None
        if after is None or isinstance(after.verdicts[self.name], Unsupported):
            return None
        old, new = before.symptoms[self.name], after.symptoms.get(self.name)
        is_stopped_sooner = new and new.names_its_cause and not old.names_its_cause
        return None if is_stopped_sooner and self.name not in after.outputs else after

    def _is_another_bug(self, evidence: Evidence, rule: Rule) -> bool:
        """Of a reduced case, in which nothing else can blur a prediction or a respelling."""
        survey = self.examiner.survey(evidence.case, self.name)
        met = [site for site in rule.sites if survey.met(site)]
        if met and all(site.gives for site in met) and self.is_mispredicted(evidence):
            return True
        if rule.needs_context and self.examiner.has_operation_that_fails_alone(evidence, self.name):
            return True
        if evidence.failure(self.name).kind != "wrong-result":
            return False  # whatever turns the wrong value into a crash or a hang is needed too
        for selector in filter(survey.select, rule.unless):
            after = self._without(evidence, [Site(selector)])
            if (after is None and selector == "operation") or (after and not after.symptoms):
                return True
        return False

    def _predictable_without(self, evidence: Evidence, rule: Rule) -> Evidence | None:
        """One bug may change the wrong value of another, and a reduction then keeps both."""
        if any(site.gives for site in rule.sites) or not self.is_mispredicted(evidence):
            return None
        after = self._without(evidence, rule.sites)
        return after if after and after.symptoms and self.predicted(after) else None

    def _test(self, found: Explanation, evidence: Evidence, cause: Cause, rule: Rule) -> None:
        symptom, survey = evidence.symptoms[self.name], self.examiner.survey(evidence.case, self.name)
        is_named = cause.is_named_by(self.name, symptom)

        def claim(grounds: str, rest: Evidence | None) -> None:
            grounds, is_hang = MESSAGE if is_named else grounds, evidence.failure(self.name).kind == "timeout"
            found.claims.append(
                Claim(cause.name, self.name, grounds, evidence.case, is_hang, symptom.kills_a_worker)
            )
            found.rest = rest

        if not is_named and rule == Rule():
            return
        if not is_named and self.is_reduced and self._is_another_bug(evidence, rule):
            if predictable := self._predictable_without(evidence, rule):
                claim(RESPELLING, predictable)
            return
        after = self._without(evidence, rule.sites) if survey.meets(rule) else None
        is_exact = after is not None
        if not is_exact and not self.is_reduced and survey.meets(rule):
            after = self._run(removed(survey, rule.sites, self.target), evidence)
        is_gone = after is not None and after.symptoms.get(self.name) != symptom
        if after is None or (is_gone and not is_exact):
            if is_named or self.is_reduced:
                claim(SHAPE, after)
            else:
                found.alike.append(cause.name)
        elif is_gone:
            claim(RESPELLING, after)
        elif is_named and (not rule.only_at_sites or self._meets(after, rule)):
            claim(MESSAGE, None)
        elif not self.is_reduced:
            found.rest = after
        elif self._has_brought_in_a_bug(evidence, after):
            claim(RESPELLING, None)

    def _has_brought_in_a_bug(self, before: Evidence, after: Evidence) -> bool:
        """Whether the respelled case fails only by bugs whose sites the respelling itself added."""
        added = [cause for cause in self.causes if cause.rule.sites and not self._meets(before, cause.rule)]
        return Explainer(self.examiner, self.name, added).explain(after).rest is None

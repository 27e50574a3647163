"""The experiments that triage runs on a failing case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.artifact import Failure
from harness.judge import Judge, Verdicts, failures
from harness.reduction.order import size_of
from harness.reduction.reducer import reduce
from harness.subjects import Subject, vetted
from harness.targets import Target
from harness.triage.symptoms import MISCOMPILED, Symptom, symptom_of, symptoms_of
from harness.triage.traits import Trigger, traits_of, untyped, variants_without
from harness.trial import Trial
from kernel_compiler.stack import SWITCHES, CompilerError, Stack
from kernel_language.case import Case


@dataclass(frozen=True, slots=True)
class Evidence:
    """A case with what the targets that were asked made of it."""

    case: Case
    verdicts: Verdicts
    symptoms: dict[Target, Symptom]

    def failure(self, target: Target) -> Failure:
        return failures(self.verdicts)[target]

    def excusing(self, targets: Iterable[Target]) -> "Evidence":
        excused = set(targets)
        return Evidence(
            self.case, self.verdicts, {t: s for t, s in self.symptoms.items() if t not in excused}
        )


@dataclass(frozen=True, slots=True)
class Reduced:
    case: Case
    candidates: int
    others: list[Evidence]  # the smallest case of each different failure met on the way


class Examiner:
    def __init__(self, judge: Judge, stack: Stack) -> None:
        self.judge = judge
        self.stack = stack

    def examine(self, subject: Subject, targets: Iterable[Target] | None = None) -> Evidence:
        return self._evidence(Trial(subject, self.stack), targets)

    def _evidence(self, trial: Trial, targets: Iterable[Target] | None) -> Evidence:
        (verdicts,) = self.judge.judge([trial], targets)
        return Evidence(trial.case, verdicts, symptoms_of(trial, verdicts))

    def without(self, evidence: Evidence, trigger: Trigger, targets: Iterable[Target]) -> Evidence | None:
        """What `targets` make of the case once the trigger is taken out, or None if it cannot be."""
        variant = next(variants_without(evidence.case, frozenset().union(*trigger)), None)
        return self.examine(variant, targets) if variant else None

    def reduce(
        self, evidence: Evidence, target: Target, budget: int, on_better: Callable[[Case], None]
    ) -> Reduced:
        wanted, others = evidence.symptoms[target], dict[Symptom, Evidence]()

        def test(subject: Subject) -> Failure | None:
            trial = Trial(subject, self.stack)
            if wanted.kind == MISCOMPILED and not _worth_running(trial, evidence.failure(target)):
                return None
            found = self._evidence(trial, [target])
            if (symptom := found.symptoms.get(target)) == wanted:
                return found.failure(target)
            if symptom and (symptom not in others or size_of(found.case) < size_of(others[symptom].case)):
                others[symptom] = found
            return None

        reduction = reduce(evidence.case, evidence.failure(target), test, budget, on_better)
        return Reduced(reduction.case, reduction.tested, list(others.values()))

    def essential_traits(self, case: Case, target: Target, symptom: Symptom) -> list[str]:
        """The traits of a reduced case for which every stand-in makes the symptom go away."""
        essential = []
        for trait in traits_of(case):
            trials = [Trial(variant, self.stack) for variant in variants_without(case, {untyped(trait)})]
            remains = (
                symptom_of(trial, target, failure) == symptom
                for trial, verdicts in zip(trials, self.judge.judge(trials, [target]), strict=True)
                for failure in failures(verdicts).values()
            )
            if trials and not any(remains):
                essential.append(trait)
        return essential

    def cures(self, case: Case, target: Target) -> list[str]:
        """The passes, and slot reuse, that make the case pass when that one alone is switched off."""
        trials = [Trial(vetted(case), self.stack.without([switch])) for switch in SWITCHES]
        outcomes = zip(SWITCHES, self.judge.judge(trials, [target]), strict=True)
        return [switch for switch, verdicts in outcomes if not failures(verdicts)]


def _worth_running(trial: Trial, original: Failure) -> bool:
    """Right IR cannot show a fault before the emitter, and a wrong result should not turn into a hang."""
    try:
        return trial.wrong_stage is not None and (original.kind == "timeout" or not trial.never_ends)
    except CompilerError:
        return True

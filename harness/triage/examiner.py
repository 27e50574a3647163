"""The experiments that triage runs on a failing case."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from harness.artifact import Failure
from harness.builtin import REDUCE_ROUTINE, Compilation
from harness.judge import Judge, Verdicts, failures
from harness.reduction.order import size_of
from harness.reduction.problems import reduce_problem
from harness.reduction.reducer import reduce
from harness.subjects import Subject, vetted
from harness.targets import Target
from harness.triage.symptoms import MISCOMPILED, Symptom, symptom_of
from harness.triage.traits import Trigger, traits_of, untyped, variants_without
from harness.trial import Trial
from kernel_compiler.stack import SWITCHES, CompilerError, Stack
from kernel_language.case import Case
from kernel_language.errors import CaseError
from kernel_language.problem import AnyCase, Problem
from kernel_language.text.reader import read_case
from kernel_language.text.writer import write_case
from oracles.invalid import InvalidCase


@dataclass(frozen=True, slots=True)
class Evidence:
    """A case with what the targets that were asked made of it."""

    case: AnyCase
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
    case: AnyCase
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
        return self.evidence_from(trial, verdicts)

    def evidence_from(self, trial: Trial, verdicts: Verdicts) -> Evidence:
        symptoms = {
            target: symptom_of(self.judge.audit(trial, target), target, failure)
            for target, failure in failures(verdicts).items()
        }
        return Evidence(trial.case, verdicts, symptoms)

    def without_routine(self, evidence: Evidence) -> Evidence:
        """A reduce problem that fails after its routine is better studied as the kernel made for it."""
        if not isinstance(evidence.case, Problem) or not evidence.symptoms:
            return evidence
        target, symptom = next(iter(evidence.symptoms.items()))
        if symptom.stage == REDUCE_ROUTINE:
            return evidence
        program = Compilation(evidence.case, self.stack, self.judge.installations[target].plane_size).program
        with suppress(CaseError):  # it may be past a limit
            if isinstance(program, Case):
                found = self.examine(vetted(read_case(write_case(program))), evidence.symptoms)
                if found.symptoms.get(target) == symptom:
                    return found
        return evidence

    def without(self, evidence: Evidence, trigger: Trigger, targets: Iterable[Target]) -> Evidence | None:
        """What `targets` make of the case once the trigger is taken out, or None if it cannot be."""
        variant = next(variants_without(evidence.case, frozenset().union(*trigger)), None)
        return self.examine(variant, targets) if variant else None

    def reduce(
        self, evidence: Evidence, target: Target, budget: int, on_better: Callable[[AnyCase], None]
    ) -> Reduced:
        wanted, others = evidence.symptoms[target], dict[Symptom, Evidence]()

        def test(subject: Subject) -> Failure | None:
            trial = Trial(subject, self.stack)
            if wanted.kind == MISCOMPILED and not self._worth_running(
                trial, target, evidence.failure(target)
            ):
                return None
            found = self._evidence(trial, [target])
            if (symptom := found.symptoms.get(target)) == wanted:
                return found.failure(target)
            if symptom and (symptom not in others or size_of(found.case) < size_of(others[symptom].case)):
                others[symptom] = found
            return None

        case, failure, tested = evidence.case, evidence.failure(target), 0
        if isinstance(case, Problem):
            case, failure, tested = reduce_problem(case, failure, test, budget, on_better)
            evidence = self.without_routine(Evidence(case, {target: failure}, {target: wanted}))
            case, failure = evidence.case, evidence.failure(target)
        if isinstance(case, Case):
            plane_size = self.judge.installations[target].plane_size
            reduction = reduce(case, failure, test, budget - tested, on_better, plane_size)
            case, tested = reduction.case, tested + reduction.tested
        return Reduced(case, tested, list(others.values()))

    def _worth_running(self, trial: Trial, target: Target, original: Failure) -> bool:
        """Right IR cannot show a fault before the emitter, and a wrong result should not turn into a hang."""
        try:
            audit = self.judge.audit(trial, target)
            if audit.misjudged_launch:
                return True
            return audit.wrong_stage is not None and (original.kind == "timeout" or not audit.never_ends)
        except InvalidCase:
            return False
        except CompilerError:
            return True

    def essential_traits(self, case: AnyCase, target: Target, symptom: Symptom) -> list[str]:
        """The traits of a reduced case for which every stand-in makes the symptom go away."""
        essential = []
        for trait in traits_of(case):
            trials = [Trial(variant, self.stack) for variant in variants_without(case, {untyped(trait)})]
            remains = (
                self.evidence_from(trial, verdicts).symptoms.get(target) == symptom
                for trial, verdicts in zip(trials, self.judge.judge(trials, [target]), strict=True)
            )
            if trials and not any(remains):
                essential.append(trait)
        return essential

    def cures(self, case: AnyCase, target: Target) -> list[str]:
        """The passes, and slot reuse, that make the case pass when that one alone is switched off."""
        trials = [Trial(vetted(case), self.stack.without([switch])) for switch in SWITCHES]
        outcomes = zip(SWITCHES, self.judge.judge(trials, [target]), strict=True)
        return [switch for switch, verdicts in outcomes if not failures(verdicts)]

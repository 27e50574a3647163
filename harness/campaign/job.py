"""One of a campaign's processes. It generates programs and judges them, with runtime workers of its own."""

import gc
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdicts, failures
from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.kernels import Drawn
from cubesmith.generators.programs import generated
from cubesmith.harness.campaign.plan import Plan
from cubesmith.language.errors import UsageError
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.client import Haste
from cubesmith.triage.audit import reduced_steadily
from cubesmith.triage.examiner import Evidence, Examiner, Reduced
from cubesmith.triage.forecast import Errand
from cubesmith.triage.screening import Screened, excused, screen
from cubesmith.triage.steering import Steering, is_steered
from cubesmith.triage.symptoms import BACK_END, Symptom

_MOST_DRAWS = 10  # of a program that cannot be rewritten around a known bug


@dataclass(frozen=True, slots=True)
class Origin:
    """How a program came about."""

    discarded: int = 0  # invalid cases
    avoided: tuple[str, ...] = ()  # known bugs


@dataclass(frozen=True, slots=True)
class Judged:
    program: int
    origin: Origin
    features: frozenset[str]
    verdicts: Verdicts
    screened: Screened | None  # for a program that failed


@dataclass(slots=True)
class Batch:
    judged: list[Judged] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # cubesmith's own, by program
    seconds: dict[str, float] = field(default_factory=dict)
    lost_workers: int = 0

    def absorb(self, other: "Batch") -> None:
        self.judged += other.judged
        self.errors |= other.errors
        self.lost_workers += other.lost_workers
        for stage, seconds in other.seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


@dataclass(frozen=True, slots=True)
class Tried:
    """A program with its verdicts, before any triage."""

    program: int
    origin: Origin
    trial: Trial
    verdicts: Verdicts


class Job:
    def __init__(self, plan: Plan, judge: Judge | None = None) -> None:
        self.plan = plan
        self.judge = judge or plan.judge(on_one_core=True).with_haste(Haste(may_hurry=True))
        self.judge.workers.start()
        self.stopwatch = self.judge.workers.stopwatch
        self.examiner = Examiner(self.judge)
        self.known = [bug.trusted() for bug in plan.known]  # the main process checks each, and only once
        self.steering = Steering(self.examiner, plan.known, plan.absent)

    def run(self, programs: Sequence[int]) -> Batch | UsageError:
        # A batch's trees all live to its end, so collecting any sooner would only walk them.
        gc.set_threshold(500_000)
        try:
            return self.screened(*self.tried(programs))
        except UsageError as error:
            return error
        finally:
            gc.collect()

    def reduce(self, errand: Errand) -> tuple[Symptom, Reduced] | None:
        try:
            evidence, target = self.examiner.in_full(errand.case, errand.target), errand.target
            if (symptom := evidence.symptoms.get(target)) is None:
                return None
            return symptom, reduced_steadily(self.examiner, evidence, target, self.plan.reduce_budget)
        finally:  # none of this belongs to the next batch
            self.stopwatch.take()
            self.judge.workers.take_lost()

    def tried(self, programs: Sequence[int]) -> tuple[list[Tried], dict[int, str]]:
        """Also gives the errors of those that could not be generated."""
        drawn, errors = dict[int, tuple[ValidCase, Origin]](), {}
        for program in programs:
            try:
                drawn[program] = self._drawn(program)
            except UsageError:
                raise
            except Exception:  # a bug of ours must not end a night's campaign
                errors[program] = traceback.format_exc()
        trials = [Trial(valid) for valid, _ in drawn.values()]
        rows = zip(drawn, trials, self.judge.judge(trials), strict=True)
        return [Tried(at, drawn[at][1], trial, verdicts) for at, trial, verdicts in rows], errors

    def _drawn(self, program: int) -> tuple[ValidCase, Origin]:
        plan, in_the_way = self.plan, dict[int, list[str]]()  # known bugs, by attempt

        def steer(drawn: Drawn, attempt: int) -> Drawn:
            if attempt >= _MOST_DRAWS or not is_steered(plan.seed, program):
                return drawn
            steered, names = self.steering.steered(drawn)
            if names:
                in_the_way[attempt] = names
            if steered is None:
                raise DeadEnd
            return steered

        valid, last = generated(
            plan.seed, plan.profile, program, self.stopwatch.timing, plan.absent, trusting=True, steer=steer
        )
        avoided = set[str]().union(*in_the_way.values()) if last < _MOST_DRAWS else set()
        return valid, Origin(len(set(range(last)) - in_the_way.keys()), tuple(sorted(avoided)))

    def screened(self, tried: Sequence[Tried], errors: dict[int, str]) -> Batch:
        batch = Batch(errors=errors)
        for program in tried:
            final, screened = program, None
            if failures(program.verdicts):
                with self.stopwatch.timing_only("reduce"):
                    final, screened = self._screen(program, batch)
            if crashes := self.judge.flaky_crashes(program.trial):
                flaky = self.examiner.evidence_from(program.trial, crashes)
                screened = screened or Screened(flaky.excusing(crashes))
                screened.flaky = screened.flaky or flaky
                final = replace(final, verdicts=final.verdicts | crashes)
            features = final.trial.valid.expectation.features
            batch.judged.append(Judged(final.program, final.origin, features, final.verdicts, screened))
        batch.seconds = self.stopwatch.take()
        batch.lost_workers += self.judge.workers.take_lost()
        return batch

    def _with_fresh_expectation(self, tried: Tried, batch: Batch) -> Tried:
        """No finding rests on the run that the generator made, with all that it tried and took back."""
        was_run = any(failure.kind != "rejected" for failure in failures(tried.verdicts).values())
        if not was_run or tried.trial.valid.matches_a_fresh_run():
            return tried
        batch.errors[tried.program] = "the generator's run of the case differs from the oracle's"
        trial = Trial(ValidCase(tried.trial.case))
        return replace(tried, trial=trial, verdicts=self.judge.judge([trial])[0])

    def _retry_timeouts(self, verdicts: Verdicts, screened: Screened, batch: Batch) -> None:
        """On a busy GPU, a right kernel can miss the short time limit twice."""
        rest = screened.unexplained
        for target in rest.symptoms:
            if self.examiner.confirmed(rest, target).verdicts[target] is None:
                batch.lost_workers += 1
                screened.unexplained = screened.unexplained.excusing([target])
                verdicts[target] = None

    def _screen(self, tried: Tried, batch: Batch) -> tuple[Tried, Screened]:
        try:
            tried = self._with_fresh_expectation(tried, batch)
            screened = screen(self.examiner, tried.trial, tried.verdicts, self.known)
            self._retry_timeouts(tried.verdicts, screened, batch)
            tried = replace(tried, verdicts=excused(tried.verdicts, screened.claims, self.known))
        except UsageError:
            raise
        except Exception:  # whatever goes wrong in triage, the failure itself must not be lost
            batch.errors[tried.program] = traceback.format_exc()
            symptoms = {
                t: Symptom(failure.kind, BACK_END, target=t)
                for t, failure in failures(tried.verdicts).items()
            }
            screened = Screened(Evidence(tried.trial.case, tried.verdicts, symptoms))
        return tried, screened

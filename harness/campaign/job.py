"""One of a campaign's processes. It generates programs and judges them, with runtime workers of its own."""

import gc
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from cubesmith.compilers.core.branches import Branch
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdicts, failures
from cubesmith.generators.core.choices import SeededChoices
from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.kernels import Drawn, invalid_if_due, seeded_draw
from cubesmith.generators.programs import generated
from cubesmith.guidance.flows import flows_in
from cubesmith.guidance.recipes import FRESH, KEPT, NO_RECIPES, Recipe, Recipes, complaint_about, made
from cubesmith.harness.campaign.plan import Plan
from cubesmith.language.case import Case
from cubesmith.language.errors import UsageError
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import statements
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.client import Haste
from cubesmith.triage.audit import reduced_steadily
from cubesmith.triage.examiner import Evidence, Examiner, Reduced
from cubesmith.triage.finding import Finding
from cubesmith.triage.forecast import Reduction
from cubesmith.triage.screening import Screened, excused, screen
from cubesmith.triage.second_look import SecondLook, second_look
from cubesmith.triage.steering import Steering, is_steered
from cubesmith.triage.symptoms import BACK_END, Symptom

_MOST_DRAWS = 10  # of a program that cannot be rewritten around a known bug
_MOST_TRIES = 4  # of a recipe, after which the program is drawn afresh


@dataclass(frozen=True, slots=True)
class Origin:
    """How a program came about."""

    discarded: int = 0  # invalid cases
    avoided: tuple[str, ...] = ()  # known bugs
    technique: str = FRESH
    complaint: str = ""  # why a kept case could not be used


@dataclass(frozen=True, slots=True)
class Judged:
    program: int
    origin: Origin
    features: frozenset[str]
    verdicts: Verdicts
    screened: Screened | None  # for a program that failed
    statements: int = 0
    reached: set[Branch] = field(default_factory=set)  # for the first time in its job
    text: str = ""  # of its case, if guidance may want to keep it


@dataclass(slots=True)
class Batch:
    judged: list[Judged] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)  # cubesmith's own, by program
    seconds: dict[str, float] = field(default_factory=dict)
    lost_workers: int = 0
    reached: set[Branch] = field(default_factory=set)  # by no program as it was drawn, but in triage

    def absorb(self, other: "Batch") -> None:
        self.judged += other.judged
        self.errors |= other.errors
        self.lost_workers += other.lost_workers
        self.reached |= other.reached
        for stage, seconds in other.seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0.0) + seconds


@dataclass(frozen=True, slots=True)
class Tried:
    """A program with its verdicts, before any triage."""

    program: int
    origin: Origin
    trial: Trial
    verdicts: Verdicts


@dataclass(frozen=True, slots=True)
class Look:
    """Asks for a second look at a program's failures."""

    program: int
    screened: Screened
    findings: tuple[Finding, ...]


class Job:
    def __init__(self, plan: Plan, judge: Judge | None = None) -> None:
        self.plan = plan
        self.judge = judge or plan.judge(on_one_core=True).with_haste(Haste(may_hurry=True))
        self.judge.workers.start()
        self.stopwatch = self.judge.workers.stopwatch
        self.examiner = Examiner(self.judge)
        self.known = [bug.trusted() for bug in plan.known]  # the main process checks each, and only once
        avoided = [bug for bug in plan.known if plan.steers or bug.entry.not_a_bug]
        self.steering = Steering(self.examiner, avoided, plan.absent)
        self._reached: set[Branch] = set()
        if judge is None:  # in a process of its own, whose modules and known bugs live to its end
            gc.freeze()

    def run(self, programs: Sequence[int], recipes: Recipes = NO_RECIPES) -> Batch | UsageError:
        # A batch's trees all live to its end, so collecting any sooner would only walk them.
        gc.set_threshold(500_000)
        try:
            return self.screened(*self.tried(programs, recipes))
        except UsageError as error:
            return error
        finally:
            gc.collect()

    def run_errand(self, errand: Reduction | Look) -> tuple[Symptom, Reduced] | SecondLook | None:
        try:
            if isinstance(errand, Look):
                return second_look(self.examiner, errand.screened, errand.findings, self.plan.known)
            evidence, target = self.examiner.in_full(errand.case, errand.target), errand.target
            if (symptom := evidence.symptoms.get(target)) is None:
                return None
            return symptom, reduced_steadily(self.examiner, evidence, target, self.plan.reduce_budget)
        finally:  # none of this belongs to the next batch
            self.stopwatch.take()
            self.judge.workers.take_lost()

    def tried(
        self, programs: Sequence[int], recipes: Recipes = NO_RECIPES
    ) -> tuple[list[Tried], dict[int, str]]:
        """Also gives the errors of those that could not be generated."""
        drawn, errors = dict[int, tuple[ValidCase, Origin]](), {}
        for program in programs:
            try:
                drawn[program] = self._drawn(program, recipes.get(program) or self.plan.neighbour(program))
            except UsageError:
                raise
            except Exception:  # a bug of ours must not end a night's campaign
                errors[program] = traceback.format_exc()
        trials = [Trial(valid) for valid, _ in drawn.values()]
        rows = zip(drawn, trials, self.judge.judge(trials), strict=True)
        return [Tried(at, drawn[at][1], trial, verdicts) for at, trial, verdicts in rows], errors

    def _drawn(self, program: int, recipe: Recipe | None) -> tuple[ValidCase, Origin]:
        plan, in_the_way = self.plan, dict[int, list[str]]()  # known bugs, by attempt
        is_kept = recipe is not None and recipe.technique == KEPT
        tries = 0 if recipe is None else 1 if is_kept else _MOST_TRIES

        def draw(attempt: int) -> Drawn | None:
            if recipe is None or attempt >= tries:
                return None
            fresh = partial(seeded_draw, plan.seed, plan.profile, program, attempt, plan.absent)
            own = made(recipe, SeededChoices(f"{plan.seed}/{program}/{attempt}/guided"), plan.absent, fresh)
            return own if is_kept else invalid_if_due(own, plan.seed, program, plan.absent)

        def steer(drawn: Drawn, attempt: int) -> Drawn:
            if attempt >= _MOST_DRAWS or not is_steered(plan.seed, program) or (is_kept and not attempt):
                return drawn
            steered, names = self.steering.steered(drawn)
            if names:
                in_the_way[attempt] = names
            if steered is None:
                raise DeadEnd
            return steered

        valid, last = generated(
            plan.seed,
            plan.profile,
            program,
            self.stopwatch.timing,
            plan.absent,
            trusting=True,
            steer=steer,
            draw=draw,
        )
        avoided = set[str]().union(*in_the_way.values()) if last < _MOST_DRAWS else set()
        discarded = len(set(range(tries, last)) - in_the_way.keys())
        technique = recipe.technique if recipe and last < tries else FRESH
        complaint = complaint_about(recipe.parent, plan.absent) if recipe and is_kept and last else ""
        return valid, Origin(discarded, tuple(sorted(avoided)), technique, complaint)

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
            batch.judged.append(self._judged(final, screened, program.trial.reached))
        batch.reached = self.judge.workers.take_reached() - self._reached
        batch.seconds = self.stopwatch.take()
        batch.lost_workers += self.judge.workers.take_lost()
        return batch

    def _judged(self, tried: Tried, screened: Screened | None, reached: set[Branch]) -> Judged:
        case, is_guided = tried.trial.case, self.plan.guidance is not None
        # The mutants of a case that fails, or that no target takes, would mostly fare no better.
        is_fit = is_guided and not screened and None in tried.verdicts.values()
        new = (flows_in(case) if is_fit and not self.plan.has_counters else reached) - self._reached
        self._reached |= new
        text = write_case(case) if is_fit and new else ""
        features, size = (
            tried.trial.valid.expectation.features,
            len(statements(case)) * isinstance(case, Case),
        )
        return Judged(tried.program, tried.origin, features, tried.verdicts, screened, size, new, text)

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

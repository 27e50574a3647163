"""Runs a campaign from its first program, or from where it stopped, to its reports."""

import math
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from typing import TypeVar

from cubesmith.guidance.guide import Guide, Result
from cubesmith.harness.campaign import tally
from cubesmith.harness.campaign.archive import FolderArchive
from cubesmith.harness.campaign.comparison import Comparison
from cubesmith.harness.campaign.coverage import Reached
from cubesmith.harness.campaign.earlier import rechecked
from cubesmith.harness.campaign.errands import Errands
from cubesmith.harness.campaign.job import Batch, Job, Judged
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.pool import Pool
from cubesmith.harness.campaign.state import (
    Pending,
    State,
    StoredClaim,
    StoredEvidence,
    identity_of,
    locked,
    state_for,
)
from cubesmith.harness.records.folder import STATE_FILE
from cubesmith.harness.records.summary import SUMMARY_FILE
from cubesmith.language.errors import UsageError
from cubesmith.triage.audit import SHARE_OF_TIME, Auditor
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.grouping import Grouping
from cubesmith.triage.screening import Screened
from cubesmith.triage.second_look import SecondLook
from cubesmith.triage.storage import store

Outcome = TypeVar("Outcome")


class Campaign:
    """`started` is when the user began to wait, by the monotonic clock."""

    def __init__(
        self, plan: Plan, notify: Callable[[str], None] = lambda _: None, started: float | None = None
    ) -> None:
        self.plan = plan
        self.notify = notify
        self.state = State(identity=identity_of(plan), summary=tally.empty_summary(plan))
        self.judge = plan.judge()
        self.archive = FolderArchive(plan, self.judge, self._store_summary)
        self.examiner = Examiner(self.judge)
        self.errands = Errands()
        seconds = plan.seconds or math.inf
        auditor = Auditor(
            lambda program: (program // plan.shard.count + 1) * len(plan.targets),
            SHARE_OF_TIME * seconds,
            lambda: self.wall_seconds() > seconds,
        )
        self.grouping = Grouping(
            self.examiner,
            plan.known,
            self.archive,
            plan.reduce_budget,
            None if plan.base else plan.max_findings,  # only the base can tell which ones count
            self.wall_seconds,
            auditor,
            self.errands.reduced,
        )
        self._origin = time.monotonic()
        self._started = started or self._origin
        self.guide = plan.guidance and Guide(plan.guidance, plan.targets, plan.seed, notify)
        self._reached = Reached(plan.targets)
        self._comparison = plan.base and Comparison(plan.base, self.grouping, self.archive, notify)

    def _is_full(self) -> bool:
        if self._comparison and self.plan.max_findings:
            return self._comparison.has_new(self.plan.max_findings)
        return self.grouping.is_full

    def wall_seconds(self) -> float:
        """Over all its runs."""
        return time.monotonic() - self._origin

    def run(self) -> None:
        """The summary and the reports are written however this ends, if they can be."""
        with locked(self.plan.out), closing(self.judge):
            if earlier := state_for(self.plan):
                self._resume(earlier)
            if self.plan.earlier is not None and self.state.summary.earlier is None:
                # A run that is stopped must still pass them on.
                self.state.summary.earlier = list(self.plan.earlier)
            self._checkpoint()
            try:
                self._run_programs()
                self._finish()
            except BaseException:
                with suppress(OSError):  # the first error is the one to tell
                    self._write_results()
                raise
            self._write_results()

    def _resume(self, state: State) -> None:
        self.state, summary = state, state.summary
        for name in sorted(
            {str(found.known) for found in summary.known} - {bug.name for bug in self.plan.known}
        ):
            raise UsageError(
                f"{self.plan.out} has failures that were put down to {name}, which is no longer a known bug. "
                "Give --out another folder"
            )
        self.grouping.ledger.findings = self.archive.restore(summary.findings)
        self.grouping.reconsider()
        self._reached.record = summary.coverage or self._reached.record
        self._origin = time.monotonic() - summary.wall_seconds
        summary.resumed_from, summary.parts[0].finished = summary.programs, False
        summary.seconds_to_first_verdict = None
        self.notify(f"Going on from {summary.programs:,} programs in {self.plan.out}")

    def _run_programs(self) -> None:
        self._triage_pending()
        plan, part = self.plan, self.state.summary.parts[0]
        seconds_left = plan.seconds - self.wall_seconds() if plan.seconds else float("inf")
        if self._is_full() or (seconds_left <= 0 and part.done):
            return
        with closing(self._batches(plan.programs_from(part.next_program), seconds_left)) as batches:
            for programs, batch in batches:
                self._take_batch(batch)
                if self._is_full():
                    return
                part.next_program = programs[-1] + programs.step
                self._checkpoint()

    def _batches(self, programs: range, seconds: float) -> Generator[tuple[range, Batch], None, None]:
        deadline = time.monotonic() + seconds
        finish_first = None if self.plan.scheduler else self._judge_in_main_process(programs[:1])
        rest = programs if finish_first is None else programs[1 : None if time.monotonic() < deadline else 1]
        recipes = self.guide.recipes if self.guide else lambda _: {}
        with closing(Pool(self.plan, rest, deadline, self.notify, self.errands, recipes)) as pool:
            if finish_first:
                yield programs[:1], finish_first()
            yield from pool.batches()

    def _judge_in_main_process(self, programs: range) -> Callable[[], Batch] | None:
        """Judges on the workers that answered the probes, since a job's take seconds to start.

        Gives what screens the failures, or None if a job must deal with a bug of ours.
        """
        self.judge.workers.stopwatch.take()  # triage is counted already
        job = Job(self.plan, self.judge)
        try:
            tried, errors = job.tried(programs)
        except (OSError, UsageError):
            raise
        except Exception:
            return None
        if tried:
            self._note_first_verdict()
        return partial(job.screened, tried, errors) if programs else None

    def _note_first_verdict(self) -> None:
        summary = self.state.summary
        if summary.seconds_to_first_verdict is None:
            summary.seconds_to_first_verdict = round(time.monotonic() - self._started, 3)
            self.notify(f"First verdict after {summary.seconds_to_first_verdict:.1f} s")

    def _take_batch(self, batch: Batch) -> None:
        summary = self.state.summary
        if batch.judged:
            self._note_first_verdict()
        tally.add_costs(summary, batch)
        for judged in batch.judged:
            if not self._is_full():
                self._take(judged)
        self._reached.add(batch.reached, self.wall_seconds())

    def _take_coverage(self, judged: Judged) -> None:
        record, new = self._reached.record, self._reached.add(judged.reached, self.wall_seconds())
        if self.guide:
            technique = judged.origin.technique
            fails = bool(judged.screened and judged.screened.unexplained.symptoms)
            result = Result(technique, judged.text if new else "", judged.origin.complaint, fails)
            self.guide.take(judged.program, result)
            record.kept, record.not_run = len(self.guide.kept.cases), self.guide.not_run
            record.programs[technique] = record.programs.get(technique, 0) + 1
            record.first_to_reach[technique] = record.first_to_reach.get(technique, 0) + new
        if self.guide or record.timeline:
            self.state.summary.coverage = record

    def _take(self, judged: Judged) -> None:
        if not (screened := judged.screened):
            self._count(judged)
            return
        with self.errands.during(judged.program, screened, self.grouping.forecast()):
            # A run that is stopped in the second look has not counted the program, and will draw it again.
            look = self._triage(
                judged.program, lambda: self.errands.second_look() or self.grouping.second_look(screened)
            )
            self._count(judged)
            self.take_failures(judged.program, screened, look or SecondLook())

    def _count(self, judged: Judged) -> None:
        tally.add_program(self.state.summary, judged)
        self._take_coverage(judged)
        self.state.summary.parts[0].next_program = judged.program + self.plan.shard.count

    def take_failures(self, program: int, screened: Screened, look: SecondLook) -> None:
        left = self._triage(program, lambda: self.grouping.count(program, screened, look)) or screened
        if left.unexplained.symptoms or left.flaky or left.claims:
            flaky = StoredEvidence.of(left.flaky) if left.flaky else None
            claims = tuple(map(StoredClaim.of, left.claims))
            self.state.pending = Pending(program, StoredEvidence.of(left.unexplained), flaky, claims)
            self._checkpoint()
            self._triage_pending()
        elif self._comparison:
            self._comparison.keep(program, screened.unexplained.case)

    def _triage_pending(self) -> None:
        """Always from its stored form, so that a run that was stopped here reduces the very same tree."""
        if (pending := self.state.pending) is None:
            return

        def group() -> None:
            flaky = pending.flaky.restored() if pending.flaky else None
            claims = [claim.restored() for claim in pending.claims]
            self.grouping.add(pending.program, Screened(pending.unexplained.restored(), claims, flaky))
            if self._comparison:
                self._comparison.keep(pending.program, pending.unexplained.restored().case)

        self._triage(pending.program, group)
        self.state.pending = None
        self._checkpoint()

    def _triage(self, program: int, step: Callable[[], Outcome]) -> Outcome | None:
        started, outcome = time.perf_counter(), None
        try:
            outcome = step()
        except (OSError, UsageError):
            raise
        except Exception:  # the campaign then ends with a status that says so
            tally.add_error(self.state.summary, program, traceback.format_exc())
        seconds = time.perf_counter() - started + self.errands.take_seconds()
        tally.add_seconds(self.state.summary, {"reduce": seconds})
        return outcome

    def _finish(self) -> None:
        summary = self.state.summary
        if self.plan.earlier is not None:
            summary.earlier = rechecked(self.plan.earlier, self.examiner)
        if self._comparison:
            self._comparison.finish()
        summary.parts[0].finished = True
        self._checkpoint()

    def _update_summary(self) -> None:
        self.state.summary.wall_seconds = round(self.wall_seconds(), 3)
        pending = self.state.pending
        self.state.summary.parts[0].unstudied = pending.program if pending and pending.has_failures else None
        self.state.summary.findings = list(map(self.archive.record, self.grouping.ledger.findings))

    def _store_summary(self) -> None:
        self._update_summary()
        store(self.plan.out / SUMMARY_FILE, self.state.summary)

    def _checkpoint(self) -> None:
        """Only between programs, or before a triage: an interrupted one is done again from its start."""
        self._update_summary()
        store(self.plan.out / STATE_FILE, self.state)
        store(self.plan.out / SUMMARY_FILE, self.state.summary)

    def _write_results(self) -> None:
        from cubesmith.harness.report.files import (
            write_results,  # slow to load, and not needed for a first verdict
        )

        self._update_summary()
        write_results(self.plan.out, self.state.summary)

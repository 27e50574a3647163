"""Hands batches of programs to the jobs, and yields their results in program order."""

import itertools
import queue
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from harness.campaign.job import Batch
from harness.campaign.plan import Plan
from harness.plugins.plugin import ProtocolError
from harness.worker import Worker, WorkerLost, WorkerRaised

_BATCH = 8
_LEAST_JOB_TIMEOUT = 20.0


def job_worker(plan: Plan) -> Worker:
    return Worker("harness.campaign.job:Job", plan)


def job_timeout(plan: Plan) -> float:
    """A job that waits on a toolchain says so, which leaves only its own quick stages to time."""
    return max(plan.timeout, _LEAST_JOB_TIMEOUT)


class Pool:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.deadline = time.monotonic() + (plan.seconds or float("inf"))
        self.workers = [job_worker(plan) for _ in range(plan.jobs)]
        self.idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self.workers:
            self.idle.put(worker)
        self.threads = ThreadPoolExecutor(plan.jobs)
        self.closing = False

    def batches(self) -> Iterator[Batch]:
        last = self.plan.programs
        starts = itertools.count(0, _BATCH) if last is None else iter(range(0, last, _BATCH))
        pending: deque[Future[Batch | None]] = deque()
        for done in itertools.count():
            # Enough ahead that one slow batch idles no job, but not at first: the campaign may stop early.
            ahead = min(self.plan.jobs + done, 4 * self.plan.jobs)
            for start in itertools.islice(starts, ahead - len(pending)):
                pending.append(
                    self.threads.submit(self._run, range(start, min(start + _BATCH, last or start + _BATCH)))
                )
            if not pending or (batch := pending.popleft().result()) is None:
                return
            yield batch

    def _run(self, programs: range) -> Batch | None:
        if programs.start and time.monotonic() >= self.deadline:
            return None
        worker = self.idle.get()
        try:
            return self._run_on(worker, programs)
        finally:
            self.idle.put(worker)

    def _run_on(self, worker: Worker, programs: range, *, retrying: bool = False) -> Batch:
        if self.closing:
            return Batch()
        try:
            batch: Batch | ProtocolError = worker.call("run", programs, timeout=job_timeout(self.plan))
        except (WorkerLost, WorkerRaised) as error:
            worker.stop()
            if retrying:
                return Batch(errors={programs.start: str(error)})
            batch = Batch(lost_workers=1)
            for program in programs:
                batch.absorb(self._run_on(worker, range(program, program + 1), retrying=True))
        if isinstance(batch, ProtocolError):
            raise batch
        return batch

    def close(self) -> None:
        self.closing = True
        self.threads.shutdown(wait=False, cancel_futures=True)
        for worker in self.workers:
            worker.interrupt()
        self.threads.shutdown()
        for worker in self.workers:
            worker.stop()

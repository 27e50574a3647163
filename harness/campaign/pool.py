"""Hands batches of programs to the slots, and yields their results in program order."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing

from cubesmith.guidance.recipes import Recipes
from cubesmith.harness.campaign.cores import available_cores
from cubesmith.harness.campaign.errands import Begun, Errands
from cubesmith.harness.campaign.job import Batch, Judged
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.slots import LocalSlot, Slot

_LARGEST_BATCH = 32
# Past 8 programs, a batch grows only while it stays short: a stopped campaign does it again.
_USUAL_BATCH, _BATCH_SECONDS = 8, 20.0
_AHEAD = 8  # batches for each slot, so that one slow batch or one reduction idles none

_Claimed = tuple[range, Future[Batch]]


def batch_size(last: int, seconds_each: float, programs_left: int, seconds_left: float, slots: int) -> int:
    """Large batches save compiler starts. Small ones give an early first verdict and an even finish."""
    by_time = min(max(_USUAL_BATCH, _BATCH_SECONDS / seconds_each), seconds_left / seconds_each)
    share = programs_left if slots == 1 else programs_left / (1.5 * slots) + 1
    return max(1, int(min(_LARGEST_BATCH, 3 * last, by_time, share)))


class Pool:
    def __init__(
        self,
        plan: Plan,
        programs: range,
        deadline: float,
        notify: Callable[[str], None],
        errands: Errands,
        recipes: Callable[[range], Recipes] = lambda _: {},
    ) -> None:
        """The work starts at once. The deadline is by the monotonic clock."""
        self._left = self._all = programs
        self._deadline, self._recipes = deadline, recipes
        self._claimed: deque[_Claimed] = deque()
        self._in_triage: Future[Batch] = Future()
        self._errands, self._changed, self._is_closed = errands, errands.changed, False
        self._resources = ExitStack()
        self._slots: list[Slot]
        if plan.scheduler:
            from cubesmith.harness.campaign.cluster import Cluster

            self._slots = self._resources.enter_context(closing(Cluster(plan, notify))).slots()
        else:
            self._slots = [LocalSlot(plan, number) for number in range(plan.jobs or available_cores())]
        self._threads = [
            threading.Thread(target=self._feed, args=[slot], daemon=True) for slot in self._slots
        ]
        for thread in self._threads:
            thread.start()

    def batches(self) -> Iterator[tuple[range, Batch]]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._claimed or not self._left)
                if not self._claimed:
                    return
                programs, self._in_triage = self._claimed.popleft()
                self._changed.notify_all()
            yield programs, self._in_triage.result()

    def _claim(self, last: int, seconds_each: float) -> _Claimed | None:
        seconds_left = self._deadline - time.monotonic()
        if self._left and seconds_left <= 0 and self._left != self._all:
            self._left = range(0)
            self._changed.notify_all()
        if not self._left or len(self._claimed) >= _AHEAD * len(self._slots):
            return None
        size = batch_size(last, seconds_each, len(self._left), seconds_left, len(self._slots))
        self._claimed.append((self._left[:size], Future()))
        self._left = self._left[size:]
        self._changed.notify_all()
        return self._claimed[-1]

    def _waiting_for_triage(self) -> Iterator[Judged]:
        for result in (self._in_triage, *(result for _, result in self._claimed)):
            if result.done() and not result.exception():
                yield from result.result().judged

    def _work_for(self, slot: Slot, last: int, seconds_each: float) -> _Claimed | Begun | None:
        """Programs come first. Triage keeps a core of its own, so one job takes no errand."""
        with self._changed:
            self._changed.notify_all()  # its last batch may hold an errand for another job
            while not self._is_closed:
                work: _Claimed | Begun | None = self._claim(last, seconds_each)
                if work is None and isinstance(slot, LocalSlot):
                    work = self._errands.begin(self._waiting_for_triage(), slot, len(self._slots) - 1)
                if work:
                    return work
                self._changed.wait()
            return None

    def _feed(self, slot: Slot) -> None:
        last, seconds_each = 0, 1.0
        while work := self._work_for(slot, last, seconds_each):
            if isinstance(work, Begun):
                self._errands.run(work)
                continue
            (programs, result), started = work, time.perf_counter()
            try:
                result.set_result(slot.run(programs, self._recipes(programs)))
            except BaseException as error:
                result.set_exception(error)
                return
            last, seconds_each = len(programs), (time.perf_counter() - started) / len(programs)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        for thread, slot in zip(self._threads, self._slots, strict=True):
            slot.interrupt()
            while thread.is_alive():
                thread.join(0.1)
                slot.interrupt()  # it may have been starting a worker
            slot.close()
        self._resources.close()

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
from cubesmith.harness.campaign.job import Batch
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.slots import LocalSlot, Slot

_LARGEST_BATCH = 32
# Past 8 programs, a batch grows only while it stays short: a stopped campaign does it again.
_USUAL_BATCH, _BATCH_SECONDS = 8, 20.0
# How far each slot may get ahead of triage, in batches. It goes far only while the failures are in hand,
# since all that waits must still be triaged when the time is up.
_AHEAD, _FAR_AHEAD = 8, 128
_MOST_FAILURES_WAITING = _AHEAD * _LARGEST_BATCH
_SECONDS_TO_LOOK_AGAIN = 0.5  # for errands, which may come due with no event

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
                programs, result = self._claimed.popleft()
                self._changed.notify_all()
            yield programs, result.result()

    def _has_room(self) -> bool:
        ahead, failures = (n / len(self._slots) for n in (len(self._claimed), self._errands.failures_waiting))
        if ahead < _AHEAD:
            return True
        return ahead < _FAR_AHEAD and failures < _MOST_FAILURES_WAITING and self._errands.are_in_hand

    def _claim(self, last: int, seconds_each: float) -> _Claimed | None:
        seconds_left = self._deadline - time.monotonic()
        if self._left and seconds_left <= 0 and self._left != self._all:
            self._left = range(0)
            self._changed.notify_all()
        if not self._left or not self._has_room():
            return None
        size = batch_size(last, seconds_each, len(self._left), seconds_left, len(self._slots))
        self._claimed.append((self._left[:size], Future()))
        self._left = self._left[size:]
        self._changed.notify_all()
        return self._claimed[-1]

    def _work_for(self, slot: Slot, last: int, seconds_each: float) -> _Claimed | Begun | None:
        """Errands come first, or triage would fall ever further behind."""
        with self._changed:
            while not self._is_closed:
                errand = self._errands.begin(slot, len(self._slots)) if isinstance(slot, LocalSlot) else None
                if work := errand or self._claim(last, seconds_each):
                    return work
                self._changed.wait(_SECONDS_TO_LOOK_AGAIN)
            return None

    def _feed(self, slot: Slot) -> None:
        last, seconds_each = 0, 1.0
        while work := self._work_for(slot, last, seconds_each):
            if isinstance(work, Begun):
                self._errands.run(work)
                continue
            (programs, result), started = work, time.perf_counter()
            try:
                batch = slot.run(programs, self._recipes(programs))
            except BaseException as error:
                result.set_exception(error)
                return
            self._errands.add(batch.judged)
            result.set_result(batch)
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

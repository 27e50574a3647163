"""The work that jobs do ahead of triage: second looks at failures, and reductions.

Each depends only on what its job is given. So triage gets the same result whether a job has done it or not,
and a wrong forecast costs only time.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import Any

from cubesmith.compilers.core.names import TargetName
from cubesmith.harness.campaign.job import Judged, Look
from cubesmith.harness.campaign.slots import LocalSlot
from cubesmith.language.text.writer import write_case
from cubesmith.triage.examiner import Evidence, Reduced
from cubesmith.triage.forecast import Forecast, Reduction
from cubesmith.triage.screening import Screened
from cubesmith.triage.second_look import SecondLook

_LOOKS_AHEAD = 8  # for each job. Each new finding makes them all void
_SHARE_FOR_FORECASTS = 0.05  # of the time, since one walks all the failures that wait


@dataclass(slots=True)
class Begun:
    errand: Reduction | Look
    slot: LocalSlot
    result: Future[Any] = field(default_factory=Future)  # None if the job failed


class Errands:
    """The jobs' threads call `add`, `begin` and `run`, and triage calls the rest."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._program, self._forecast = -1, Forecast()
        self._waiting: dict[int, Screened] = {}  # with the one in triage
        self._looks: dict[int, Begun] = {}
        self._reductions: list[Begun] = []
        self._foreseen: list[Reduction] = []
        self._next_forecast = 0.0
        self._seconds = 0.0

    @property
    def failures_waiting(self) -> int:
        return len(self._waiting)

    @property
    def are_in_hand(self) -> bool:
        """Whether further programs would be triaged soon after those that wait."""
        return not self._forecast.is_near_the_end and self._next_reduction() is None

    def add(self, judged: Iterable[Judged]) -> None:
        with self.changed:
            self._waiting |= {own.program: own.screened for own in judged if own.screened}
            self.changed.notify_all()

    @contextmanager
    def during(self, program: int, screened: Screened, forecast: Forecast) -> Iterator[None]:
        """For the triage of a program. After it, nothing will ask for an errand up to that one."""
        with self.changed:
            if forecast.rules != self._forecast.rules:
                self._looks.clear()
                self.changed.notify_all()
            self._program, self._forecast, self._waiting[program] = program, forecast, screened
        try:
            yield
        finally:
            with self.changed:
                del self._waiting[program]
                self._looks.pop(program, None)
                for begun in self._reductions:
                    if begun.errand.program <= program and begun.result.cancel():
                        begun.slot.give_up()
                self._reductions = [begun for begun in self._reductions if begun.errand.program > program]

    def begin(self, slot: LocalSlot, jobs: int) -> Begun | None:
        """Triage is left to do those of the program that it is at, and has a core of its own for that."""
        with self.changed:
            is_room = sum(not begun.result.done() for begun in self._reductions) < jobs - 1
            if is_room and (reduction := self._next_reduction()):
                self._reductions.append(Begun(reduction, slot))
                return self._reductions[-1]
            if jobs > 1 and (look := self._next_look(_LOOKS_AHEAD * jobs)):
                self._looks[look.program] = Begun(look, slot)
                return self._looks[look.program]
            return None

    def _next_look(self, most: int) -> Look | None:
        for program in nsmallest(most, self._waiting) if self._forecast.findings else ():
            screened = self._waiting[program]
            is_in_doubt = screened.unexplained.symptoms or any(c.may_hide_a_finding for c in screened.claims)
            if is_in_doubt and program > self._program and program not in self._looks:
                return Look(program, screened, self._forecast.findings)
        return None

    def _next_reduction(self) -> Reduction | None:
        if (started := time.monotonic()) >= self._next_forecast:
            looks = {at: begun.result.result() for at, begun in self._looks.items() if begun.result.done()}
            waiting = ((at, self._waiting[at], looks.get(at)) for at in sorted(self._waiting))
            self._foreseen = list(self._forecast.reductions(waiting))
            self._next_forecast = started + (time.monotonic() - started) / _SHARE_FOR_FORECASTS
        ahead = (reduction for reduction in self._foreseen if reduction.program > self._program)
        return next((own for own in ahead if all(own != begun.errand for begun in self._reductions)), None)

    def run(self, begun: Begun) -> None:
        started, result = time.perf_counter(), None
        try:
            result = begun.slot.run_errand(begun.errand)
        finally:
            with self.changed:
                self._seconds += time.perf_counter() - started
                if not begun.result.cancelled():
                    begun.result.set_result(result)
                self.changed.notify_all()
        if begun.result.cancelled():
            begun.slot.close()  # its job may have been stopped just after it answered

    def second_look(self) -> SecondLook | None:
        """At the program in triage, if a job has begun it."""
        with self.changed:
            begun = self._looks.get(self._program)
        look: SecondLook | None = self._wait_for(begun) if begun else None
        return look

    def reduced(self, evidence: Evidence, target: TargetName) -> Reduced | None:
        """Waits for the job that has begun this very reduction, if there is one."""
        with self.changed:
            own = [begun for begun in self._reductions if begun.errand.program == self._program]
        for begun in own:
            errand = begun.errand
            assert isinstance(errand, Reduction)
            if errand.target == target and write_case(errand.case) == write_case(evidence.case):
                symptom, reduced = self._wait_for(begun) or (None, None)
                if symptom == evidence.symptoms[target]:
                    return reduced
        return None

    def _wait_for(self, begun: Begun) -> Any:
        started, result = time.perf_counter(), begun.result.result()
        with self.changed:
            self._seconds -= time.perf_counter() - started
        return result

    def take_seconds(self) -> float:
        """What the jobs have spent since the last call, less what triage has spent waiting for them."""
        with self.changed:
            seconds, self._seconds = self._seconds, 0.0
        return seconds

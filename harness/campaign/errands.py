"""Reductions that idle jobs do ahead of triage.

A reduction depends only on its case and its target. So triage gets the same result whether a job has done it
or not, and a wrong forecast costs only the time of a job that had nothing else to do.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

from cubesmith.compilers.core.names import TargetName
from cubesmith.harness.campaign.job import Judged
from cubesmith.harness.campaign.slots import LocalSlot
from cubesmith.language.text.writer import write_case
from cubesmith.triage.examiner import Evidence, Reduced
from cubesmith.triage.forecast import Errand, Forecast
from cubesmith.triage.screening import Screened
from cubesmith.triage.symptoms import Symptom


@dataclass(slots=True)
class Begun:
    errand: Errand
    slot: LocalSlot
    result: Future[tuple[Symptom, Reduced] | None] = field(default_factory=Future)


class Errands:
    """The jobs' threads call `begin` and `run`, and triage calls the rest."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self._program, self._forecast = -1, Forecast()
        self._is_triage_reducing = False  # or else it will be at the next program in no time
        self._in_triage: list[tuple[int, Screened]] = []
        self._begun: list[Begun] = []
        self._seconds = 0.0

    @contextmanager
    def during(self, program: int, screened: Screened, forecast: Forecast) -> Iterator[None]:
        """For the triage of a program. After it, nothing will ask for an errand up to that one."""
        self._program, self._forecast, self._in_triage = program, forecast, [(program, screened)]
        try:
            yield
        finally:
            with self.changed:
                self._is_triage_reducing = False
                for begun in self._begun:
                    if begun.errand.program <= program and begun.result.cancel():
                        begun.slot.give_up()
                self._begun = [begun for begun in self._begun if begun.errand.program > program]

    def begin(self, waiting: Iterable[Judged], slot: LocalSlot, most: int) -> Begun | None:
        """The first that no job has yet. Triage is left to do those of the program that it is at."""
        with self.changed:
            if not self._is_triage_reducing or sum(not begun.result.done() for begun in self._begun) >= most:
                return None
            failed = ((j.program, j.screened) for j in waiting if j.screened and j.program > self._program)
            for errand in self._forecast.errands(chain(self._in_triage, failed)):
                if errand.program > self._program and not any(errand == b.errand for b in self._begun):
                    self._begun.append(Begun(errand, slot))
                    return self._begun[-1]
            return None

    def run(self, begun: Begun) -> None:
        started, result = time.perf_counter(), None
        try:
            result = begun.slot.reduce(begun.errand)
        finally:
            with self.changed:
                self._seconds += time.perf_counter() - started
                if not begun.result.cancelled():
                    begun.result.set_result(result)
                self.changed.notify_all()
        if begun.result.cancelled():
            begun.slot.close()  # its job may have been stopped just after it answered

    def reduced(self, evidence: Evidence, target: TargetName) -> Reduced | None:
        """Waits for the job that has begun this very reduction, if there is one."""
        with self.changed:
            self._is_triage_reducing = True
            self.changed.notify_all()
            own = [b for b in self._begun if (b.errand.program, b.errand.target) == (self._program, target)]
        for begun in (b for b in own if write_case(b.errand.case) == write_case(evidence.case)):
            started, result = time.perf_counter(), begun.result.result()
            with self.changed:
                self._seconds -= time.perf_counter() - started
            if result and result[0] == evidence.symptoms[target]:
                return result[1]
        return None

    def take_seconds(self) -> float:
        """What the jobs have spent since the last call, less what triage has spent waiting for them."""
        with self.changed:
            seconds, self._seconds = self._seconds, 0.0
        return seconds

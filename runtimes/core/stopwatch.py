"""Adds up the time spent in each stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STAGES = ("generate", "oracle", "compile", "toolchain", "compare", "reduce")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self._started = 0.0

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Leaves out what is charged to a stage inside."""
        charged = sum(self.seconds.values())
        started = self._started = time.perf_counter()
        try:
            yield
        finally:
            inside = sum(self.seconds.values()) - charged
            self.seconds[stage] += time.perf_counter() - started - inside

    @contextmanager
    def timing_only(self, stage: str) -> Iterator[None]:
        """Charges everything inside to one stage, the compiles and runs included."""
        before = dict(self.seconds)
        with self.timing(stage):
            try:
                yield
            finally:
                self.seconds = before

    def move(self, seconds: float, source: str, destination: str) -> None:
        """While `source` is being timed: charges that much of it to another stage."""
        moved = min(seconds, time.perf_counter() - self._started)
        self.seconds[source] -= moved
        self.seconds[destination] += moved

    def take(self) -> dict[str, float]:
        """The totals since the last call."""
        seconds, self.seconds = self.seconds, dict.fromkeys(STAGES, 0.0)
        return seconds

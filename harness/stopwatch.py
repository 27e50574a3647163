"""Adds up the time spent in each stage."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

STAGES = ("generate", "oracle", "compile", "toolchain", "compare", "reduce")


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = dict.fromkeys(STAGES, 0.0)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] += time.perf_counter() - started

    def take(self) -> dict[str, float]:
        """The totals since the last call."""
        seconds, self.seconds = self.seconds, dict.fromkeys(STAGES, 0.0)
        return seconds

"""Live progress on standard error: one updating line on a terminal, a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from harness.cli.output import note

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def live_status(status: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """Yields the function to call whenever the status may have changed."""
    if sys.stderr.isatty():
        with Live(
            console=Console(stderr=True), get_renderable=lambda: Text(status()), transient=True
        ) as live:
            yield live.refresh
        return
    due = time.monotonic()

    def log() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            note(status())

    yield log

"""Live progress on standard error: one updating line on a terminal, a line now and then in a log."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from cubesmith.harness.cli.core.output import note

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def live_status(status: Callable[[], str]) -> Iterator[None]:
    """`status` is called from another thread."""
    if sys.stderr.isatty():
        with Live(console=Console(stderr=True), get_renderable=lambda: Text(status()), transient=True):
            yield
        return
    done = threading.Event()

    def log() -> None:
        while not done.wait(_SECONDS_BETWEEN_LINES):
            note(status())

    threading.Thread(target=log, daemon=True).start()
    try:
        yield
    finally:
        done.set()

"""Lets a worker tell its parent that a long call is still making progress."""

import time

from cubesmith.runtimes.workers.system import Channel

SECONDS = 0.5

_parent: Channel | None = None
_last = 0.0


def report_to(parent: Channel) -> None:
    global _parent
    _parent = parent


def beat() -> None:
    """Restarts the parent's time limit. Outside a worker it does nothing."""
    global _last
    if _parent is not None and time.monotonic() - _last >= SECONDS:
        _last = time.monotonic()
        _parent.send(None)

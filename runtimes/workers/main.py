"""The far end of a Worker: builds the object, then answers calls until its parent goes away."""

import gc
import os
import pickle
import shutil
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

import psutil

from cubesmith.runtimes.workers import heartbeat, system

START_FILE = "start"


def _end_with(parent: int) -> None:
    system.wait_for_end_of(parent)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    system.kill_with_children(os.getpid())


def _peak_bytes() -> int:
    """Of this process or a child that stays, such as a plug-in's program, whichever is larger.

    Only Linux tells the peak and the children so cheaply. Elsewhere it is what this process has now.
    """
    peaks, children = [], []
    with suppress(OSError):
        children = Path("/proc/thread-self/children").read_text().split()
    for process in ("self", *children):
        with suppress(OSError, IndexError):
            peaks.append(int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) << 10)
    return max(peaks) if peaks else int(psutil.Process().memory_info().rss)


def _answer(connection: system.Channel, call: Callable[..., object], *arguments: object) -> None:
    started = time.perf_counter()
    try:
        succeeded, result = True, call(*arguments)
    except Exception as error:
        succeeded, result = False, (str(error) or type(error).__name__, traceback.format_exc())
    connection.send((succeeded, result, time.perf_counter() - started, _peak_bytes()))


def serve(connection: system.Channel) -> None:
    heartbeat.report_to(connection)
    served = []

    def build() -> None:
        factory, arguments = pickle.loads(Path(os.environ["TMPDIR"], START_FILE).read_bytes())
        served.append(resolve_name(factory)(*arguments))
        gc.freeze()  # what is loaded by now stays, so no collection need look at it again
        gc.set_threshold(20_000)  # trees and IR are many small objects, with few cycles

    _answer(connection, build)
    while True:
        name, arguments = connection.recv()
        _answer(connection, getattr(served[0], name), *arguments)


if __name__ == "__main__":
    system.crash_quietly()  # crashes are routine here
    watchdog = threading.Thread(target=_end_with, args=[int(sys.argv[2])], daemon=True)
    watchdog.start()
    try:
        serve(system.Channel(int(sys.argv[1])))
    except (EOFError, OSError):
        watchdog.join()

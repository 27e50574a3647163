"""The far end of a Worker: builds the object, then answers calls until its parent goes away."""

import os
import resource
import shutil
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from harness import heartbeat


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def serve(connection: Connection) -> None:
    heartbeat.report_to(connection)
    served = None
    while True:
        name, arguments = connection.recv()
        started = time.perf_counter()
        try:
            if served is None:
                served, result = resolve_name(name)(*arguments), None
            else:
                result = getattr(served, name)(*arguments)
        except Exception as error:
            summary = str(error) or type(error).__name__
            connection.send((False, (summary, traceback.format_exc()), 0.0))
        else:
            connection.send((True, result, time.perf_counter() - started))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    watchdog = threading.Thread(target=_end_with_parent, daemon=True)
    watchdog.start()
    try:
        serve(Connection(int(sys.argv[1])))
    except (EOFError, OSError):
        watchdog.join()

"""An object in a process of its own, whose calls have time limits and may kill it."""

import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from cubesmith.runtimes.workers import heartbeat, system
from cubesmith.runtimes.workers.main import START_FILE

USERS_PATH = "CUBESMITH_USERS_PYTHONPATH"  # as it was before the first worker was given ours
_MAIN = "cubesmith.runtimes.workers.main"
_START_SECONDS = 120
_MOST_BYTES = 700 << 20
_LAST_WORDS = 2000  # characters
# A call that is expected to hang gets this share of its limit, or so many times the slowest so far.
_LEAST_SHARE, _TIMES_THE_SLOWEST = 1 / 6, 5
# By a user, a batch scheduler, or the kernel when memory or a limit runs out.
_SENT_FROM_OUTSIDE = {
    int(number)
    for number in signal.Signals
    if number.name[3:] in ("KILL", "TERM", "INT", "HUP", "QUIT", "USR1", "USR2", "XCPU", "XFSZ")
}
_RUST_PANIC = re.compile(
    r"^thread '.*?(panicked at .*?)(?=^note: run with|^stack backtrace:|^thread |\Z)",
    re.DOTALL | re.MULTILINE,
)


class WorkerLost(Exception):
    """The process died or was stopped. The next call starts another."""

    status: int | None = None  # as `Popen.returncode`, if it ended before it was stopped

    @property
    def is_own_fault(self) -> bool:
        """Whether it exited or crashed by itself. A shell reports its child's signal as 128 more."""
        status = self.status
        return status is not None and not _SENT_FROM_OUTSIDE & {-status, status - 128}


class WorkerTimedOut(WorkerLost):
    pass


class WorkerRaised(Exception):
    """The object raised an exception, of which `summary` is the last line."""

    def __init__(self, summary: str, traceback: str) -> None:
        super().__init__(traceback)
        self.summary = summary


class Worker:
    """Calls `factory`, given as "module:name", in a fresh interpreter.

    The process is spawned, since GPU libraries do not survive a fork, and without multiprocessing, which
    would import the user's main script again.
    """

    def __init__(
        self, factory: str, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> None:
        self._factory = factory
        self._arguments = arguments
        self._environment = environment or {}
        self._process: subprocess.Popen[bytes] | None = None
        self._is_starting = self._owes_answer = False
        self._log_start = 0
        self.has_served = False  # until then, all of its log may explain a death
        self._bytes_at_start = 0
        self.busy_seconds = 0.0  # spent inside calls, as the worker measured it
        self.peak_bytes = 0  # of resident memory
        self.expects_hang = False
        self.limit: float | None = None  # in place of each call's own
        self._is_first_call = False
        self._slowest = 0.0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def call(self, method: str, *arguments: object, timeout: float) -> Any:
        self.send(method, *arguments, timeout=timeout)
        return self.answer(timeout)

    def send(self, method: str, *arguments: object, timeout: float) -> None:
        """The first half of a call. The caller may do other work before it asks for the answer."""
        if self._owes_answer:
            self.stop()
        self.start()
        if self._is_starting:
            self._await_start()
        self._log_start = (self._scratch / "log").stat().st_size if self.has_served else 0
        self._is_first_call = not self.has_served
        self.has_served = self._owes_answer = True
        with self._watching(timeout):
            system.limit_sending(self._connection, timeout)  # a stopped worker reads nothing
            self._connection.send((method, arguments))

    def answer(self, timeout: float) -> Any:
        if self.limit is not None:
            timeout = max(timeout, self.limit) if self._is_first_call else self.limit  # it may open a device
        if self.expects_hang:
            timeout = min(timeout, max(_LEAST_SHARE * timeout, _TIMES_THE_SLOWEST * self._slowest))
        result, seconds = self._receive(timeout)
        self.busy_seconds += seconds
        self._slowest = max(self._slowest, seconds)
        return result

    @property
    def has_leaked(self) -> bool:
        """Whether it has leaked so much that it should be replaced. Some toolchains start large."""
        return self._process is not None and self.peak_bytes > max(_MOST_BYTES, 1.5 * self._bytes_at_start)

    def start(self) -> None:
        """Does not wait for the object to be built."""
        if self._process is not None:
            return
        self._scratch = Path(tempfile.mkdtemp(prefix="cubesmith-"))
        # Through the pipe, large arguments would have to wait for the new interpreter to read them.
        (self._scratch / START_FILE).write_bytes(pickle.dumps((self._factory, self._arguments)))
        ours, theirs = Pipe()
        path = [*sys.path, *filter(None, [self._environment.get("PYTHONPATH")])]
        environment = {
            USERS_PATH: os.environ.get("PYTHONPATH", ""),
            **os.environ,
            "TMPDIR": str(self._scratch),
            "OPENBLAS_NUM_THREADS": "1",
            **self._environment,
            "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in path),
        }
        # lavapipe crashes if it cannot write there, or if two processes make the default one at once.
        if not os.access(environment.get("XDG_RUNTIME_DIR", ""), os.W_OK | os.X_OK):
            environment["XDG_RUNTIME_DIR"] = str(self._scratch)
        with theirs, (self._scratch / "log").open("ab") as log:
            command = [sys.executable, "-P", "-m", _MAIN, str(theirs.fileno()), str(os.getpid())]
            self._process = system.spawn(command, theirs, log, environment)
        self._connection = ours
        self._is_starting = True

    def _await_start(self) -> None:
        self._is_starting, self._owes_answer = False, True
        try:
            self._receive(_START_SECONDS)  # the first answer says that the object is built
        except WorkerRaised:
            self.stop()
            raise
        self._bytes_at_start = self.peak_bytes

    def _receive(self, timeout: float) -> tuple[Any, float]:
        with self._watching(timeout):
            succeeded, result, seconds, self.peak_bytes = self._await_answer(timeout)
        self._owes_answer = False
        if not succeeded:
            raise WorkerRaised(*result)
        return result, seconds

    @contextmanager
    def _watching(self, timeout: float) -> Iterator[None]:
        try:
            yield
        except BlockingIOError:
            self.stop()
            raise WorkerTimedOut(f"no answer within {timeout:g} seconds") from None
        except (EOFError, OSError):
            raise self._post_mortem() from None

    def _await_answer(self, timeout: float) -> Any:
        # Counting polls, not reading a clock, so that a suspended machine times nothing out.
        waited = 0.0
        while waited < timeout:
            heartbeat.beat()
            if not self._connection.poll(heartbeat.SECONDS):
                waited += heartbeat.SECONDS
            elif (answer := self._connection.recv()) is not None:
                return answer
            else:
                waited = 0.0
        raise BlockingIOError

    def _post_mortem(self) -> WorkerLost:
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        status = self._process.returncode
        log = ""
        with suppress(OSError):
            log = (self._scratch / "log").read_bytes()[self._log_start :].decode(errors="replace")
        self.stop()
        # A long backtrace would push the text of a panic out of the tail.
        words = panic[1][:_LAST_WORDS] if (panic := _RUST_PANIC.search(log)) else log[-_LAST_WORDS:]
        lost = WorkerLost(f"the worker process {how_it_ended(status or 0)}\n{words}".strip())
        lost.status = status
        return lost

    def interrupt(self) -> None:
        """Kills the process and its children. Safe from another thread: a pending call raises WorkerLost."""
        if (process := self._process) is not None:
            system.kill_with_children(process.pid)

    def stop(self) -> None:
        if self._process is None:
            return
        self.interrupt()
        process, self._process = self._process, None
        self.peak_bytes = self._log_start = 0
        self.has_served = self._owes_answer = False
        process.communicate()
        self._connection.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


def how_it_ended(returncode: int) -> str:
    status = system.portable_status(returncode)
    names = {-number: number.name for number in signal.Signals}  # real-time signals have none
    return (
        f"was killed by {names.get(status, f'SIG{-status}')}"
        if status < 0
        else f"exited with status {status}"
    )

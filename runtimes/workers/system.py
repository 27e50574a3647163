"""What starting, watching and ending a worker looks like on POSIX systems and on Windows."""

import ctypes
import os
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing import connection
from typing import IO, NoReturn

import psutil

# Windows ends a crashed process with one of these. As signals, they read the same on every system.
_SIGNALS = {
    0xC0000005: signal.SIGSEGV,  # an access violation
    0xC00000FD: signal.SIGSEGV,  # a stack overflow
    0xC000001D: signal.SIGILL,
    0xC0000094: signal.SIGFPE,
    0xC0000409: signal.SIGABRT,
}


def portable_status(returncode: int) -> int:
    """A crash is the negative number of its signal."""
    return -_SIGNALS[returncode] if returncode in _SIGNALS else returncode


if sys.platform == "win32":
    Channel = connection.PipeConnection
    _NO_ERROR_DIALOGS = 0x8003

    def spawn(
        command: Sequence[str], channel: Channel, log: IO[bytes], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        os.set_handle_inheritable(channel.fileno(), True)
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": [channel.fileno()]}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )

    def kill_with_children(pid: int) -> None:
        with suppress(psutil.Error):
            root = psutil.Process(pid)
            for process in [*root.children(recursive=True), root]:
                with suppress(psutil.Error):
                    process.kill()

    def wait_for_end_of(parent: int) -> None:
        with suppress(psutil.Error):
            psutil.Process(parent).wait()

    def crash_quietly() -> None:
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)

    def limit_sending(channel: Channel, timeout: float) -> None:
        """A named pipe has no such limit."""

    def end_with(returncode: int) -> NoReturn:
        os._exit(ctypes.c_int32(returncode).value)

else:
    import resource

    Channel = connection.Connection

    def spawn(
        command: Sequence[str], channel: Channel, log: IO[bytes], environment: Mapping[str, str]
    ) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,  # never written: it closes however this process ends
            stdout=log,
            stderr=log,
            env=environment,
            pass_fds=[channel.fileno()],
            process_group=0,  # so that its children die with it, and Ctrl-C reaches only us
        )

    def kill_with_children(pid: int) -> None:
        """A group also holds the children of a process that has died."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)

    def wait_for_end_of(parent: int) -> None:
        os.read(sys.stdin.fileno(), 1)

    def crash_quietly() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def limit_sending(channel: Channel, timeout: float) -> None:
        borrowed = socket.socket(fileno=channel.fileno())
        borrowed.setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", int(min(timeout, 2**30)) + 1, 0)
        )
        borrowed.detach()

    def end_with(returncode: int) -> NoReturn:
        if returncode < 0:
            with suppress(OSError):
                signal.signal(-returncode, signal.SIG_DFL)
            signal.raise_signal(-returncode)
        sys.exit(returncode)

"""What runs in a plug-in's worker: the Python class itself, or the two pipes of a program."""

import base64
import json
import os
import runpy
import shlex
import subprocess
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cubesmith.compilers.plugins.source import PROTOCOL
from cubesmith.runtimes.workers.system import end_with
from cubesmith.runtimes.workers.worker import USERS_PATH

_EXIT_SECONDS = 5


class ClassHost:
    """Each answer is given as the line that a program would write, so both kinds are checked alike."""

    def __init__(self, name: str) -> None:
        home, _, class_name = name.rpartition(":")
        if home.endswith(".py"):
            sys.path.insert(0, str(Path(home).parent))
            if class_name not in (names := runpy.run_path(home)):
                raise RuntimeError(f"{home} has no class {class_name}")
            self._compiler = names[class_name]()
        else:
            sys.path.insert(0, "")
            self._compiler = resolve_name(name)()

    def ask(self, request: dict[str, Any]) -> bytes:
        compiler = self._compiler
        if request["request"] == "describe":
            fields = ("name", "version", "languages", "own_runtimes", "features", "float_rules", "counters")
            answer = {name: getattr(compiler, name) for name in fields if hasattr(compiler, name)}
            if answer.get("own_runtimes") and not hasattr(compiler, "run"):
                raise RuntimeError("its class has `own_runtimes`, but no method `run`")
            answer["protocol"] = getattr(compiler, "protocol", PROTOCOL)
        else:
            try:
                if request["request"] == "run":
                    answer = compiler.run(request["case"], request["runtime"])
                else:
                    answer = compiler.compile(request["case"], request["language"])
            except Exception as error:
                trace = "".join(traceback.format_tb(error.__traceback__)[1:])
                # A bare `assert` has no words, and only its line tells it from another.
                words = str(error) or traceback.extract_tb(error.__traceback__)[-1].line
                answer = {"status": "crashed", "message": f"{type(error).__name__}: {words}\n{trace}".strip()}
            answer = {"id": request["id"], **answer} if isinstance(answer, dict) else answer
        return json.dumps(answer, default=_plain).encode()


def _plain(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"its answer holds a {type(value).__name__}, which JSON does not have")


class ProgramHost:
    """The program writes its errors to the worker's log, and is killed with the worker."""

    def __init__(self, command: tuple[str, ...], settings: Mapping[str, str] = {}) -> None:
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | dict(
            settings
        )
        if users_path := environment.pop(USERS_PATH, ""):
            environment["PYTHONPATH"] = users_path
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        except OSError as error:
            raise RuntimeError(f"{shlex.join(command)}: {error.strerror}") from None

    def ask(self, request: dict[str, Any]) -> bytes:
        process = self._process
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        if (line := process.stdout.readline()).endswith(b"\n"):
            return line
        # Ending as the program did lets the worker's owner report the signal and the last words.
        try:
            status = process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            sys.exit("the program closed its standard output")
        return end_with(status)

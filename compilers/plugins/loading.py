"""From the text that names a plug-in to a compiler that has described itself."""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from cubesmith.compilers.core.compiler import OwnRuntime
from cubesmith.compilers.plugins.answers import description_in
from cubesmith.compilers.plugins.client import description_from, reading_answers
from cubesmith.compilers.plugins.compiler import Plugin
from cubesmith.compilers.plugins.source import Source
from cubesmith.language.errors import UsageError
from cubesmith.language.features import undeclared
from cubesmith.runtimes.core.commands import words_of
from cubesmith.runtimes.workers.worker import WorkerLost, WorkerRaised, WorkerTimedOut

_CLASS = re.compile(r"(.+\.py|[\w.]+):[A-Za-z_]\w*")


def given_plugin(name: str, what: str, environment: tuple[tuple[str, str], ...] = ()) -> Plugin:
    """For `--plugin NAME=WHAT`."""
    source = replace(_source_of(name, what), environment=environment)
    return started(name, source, f"{name}={source.python_class or shlex.join(source.command)}")


def module_of(what: str) -> str:
    """Of `MODULE:CLASS`. Any other form has none."""
    return match[1] if (match := _CLASS.fullmatch(what)) and not match[1].endswith(".py") else ""


def with_files(what: str, change: Callable[[Path], Path], folder: Path) -> str:
    """Changes each word that names a file. A program that is named by its path may have yet to be built."""

    def changed(word: str, *, is_program: bool = False) -> str:
        path = Path(word).expanduser()
        has_folder = path.name != word
        if is_program and not has_folder and shutil.which(word):
            return word
        if not (os.path.isfile(folder / path) or (is_program and has_folder)):  # noqa: PTH113 (a word may be long)
            return word
        text = change(path).as_posix()
        return f"./{text}" if is_program and "/" not in text else text

    if match := _CLASS.fullmatch(what):
        return what if module_of(what) else f"{changed(match[1])}:{what.rpartition(':')[2]}"
    try:
        program, *arguments = words_of(what)
    except ValueError:  # starting it tells of that
        return what
    return shlex.join([changed(program, is_program=True), *map(changed, arguments)])


def _source_of(name: str, what: str) -> Source:
    """Paths become absolute, so that a finding's command works from any folder."""
    what = with_files(what, Path.absolute, Path())
    if _CLASS.fullmatch(what):
        return Source(what)
    try:
        return Source(command=tuple(words_of(what)))
    except ValueError as error:
        raise UsageError(f"the command of the plug-in {name} cannot be read: {error}") from None


def started(name: str, source: Source, option: str = "") -> Plugin:
    """Starts the plug-in once, to ask what it is."""
    worker = source.worker()
    try:
        line = description_from(worker)
    except WorkerRaised as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("RuntimeError: ")
        raise UsageError(f"the plug-in {name} does not start: {cause}") from None
    except WorkerLost as error:
        cause = str(error).replace("the worker process", "it")
        cause += ". Does it flush its output?" * isinstance(error, WorkerTimedOut)
        raise UsageError(f"the plug-in {name} does not describe itself: {cause}") from None
    finally:
        worker.stop()
    with reading_answers(name):
        said = description_in(line)
        return Plugin(
            name=name,
            source=source,
            versions={said["name"]: said["version"]},
            languages=tuple(said.get("languages", ())),
            own_runtimes=msgspec.convert(said.get("own_runtimes", {}), dict[str, OwnRuntime]),
            absent=undeclared(said["features"], said.get("excludes", ())),
            option=option,
            counters={file: int(total) for file, total in said.get("counters", {}).items()},
            float_rules=said.get("float_rules", {}),
        )

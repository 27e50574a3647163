"""From the text that names a plug-in to a compiler that has described itself."""

import re
import shlex
import shutil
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


def _source_of(name: str, what: str) -> Source:
    """Paths become absolute, so that a finding's command works from any folder."""

    def absolute(word: str) -> str:
        path = Path(word).expanduser()
        return str(path.absolute()) if path.is_file() else word

    if match := _CLASS.fullmatch(what):
        home = absolute(match[1]) if match[1].endswith(".py") else match[1]
        return Source(f"{home}:{what.rpartition(':')[2]}")
    try:
        program, *arguments = words_of(what)
    except ValueError as error:
        raise UsageError(f"the command of the plug-in {name} cannot be read: {error}") from None
    is_on_path = Path(program).name == program and not program.startswith(".") and shutil.which(program)
    return Source(command=(program if is_on_path else absolute(program), *map(absolute, arguments)))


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

"""Writes a failure's reproducer, and a report on it that can be pasted into a toolchain's tracker."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from cubesmith.compilers.core.target import Reproducer, Target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.language.errors import UsageError
from cubesmith.language.text.writer import write_case
from cubesmith.language.violations import PREFIX
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.reproducers.literals import Launch
from cubesmith.runtimes.reproducers.quoting import markdown_block, markdown_line
from cubesmith.runtimes.reproducers.scripts import SCRIPT_FILES, Script
from cubesmith.triage.storage import write_atomically

REPORT_FILE = "report.md"

_SIGNATURE = "Found with the fuzzer cubesmith"
_TITLES = {
    "wrong-result": "computes a wrong result",
    "rejected": "rejects the source below",
    "accepted-invalid": "accepts the invalid source below",
    "crash": "crashes",
    "timeout": "does not finish",
}
_STOPS = {
    "crash": "crashes",
    "timeout": "does not finish",
    "rejected": "rejects a valid kernel",
    "race": "makes a data race",
}
_LONGEST_LIST = 400  # in characters; the script has the whole of each


def write_report(
    folder: Path,
    trial: Trial,
    target: Target,
    failure: Failure,
    workers: Workers,
    version: str,
    title: str = "",
) -> list[Path]:
    """The files written, the report first. There are none if one of cubesmith's own stages failed."""
    if (reproducer := target.reproducer(trial, failure, workers)) is None:
        return []
    is_own = failure.stage and not failure.message.startswith(PREFIX)
    what = _STOPS.get(failure.kind, "misjudges a launch") if is_own else _TITLES[failure.kind]
    paragraphs = [
        f"# {markdown_line(title or f'{reproducer.culprit} {what}')}",
        "## Versions",
        "\n".join(f"- {markdown_line(f'{name}: {value}')}" for name, value in target.versions.items()),
        f"{_SIGNATURE} {version}, on its target `{target.name}`.",
    ]
    for name, text in reproducer.attachments.items():
        paragraphs += [f"## {markdown_line(name)}", markdown_block(text, Path(name).suffix.removeprefix("."))]
    if script := reproducer.script:
        attached = "".join(reproducer.attachments.values())
        if sources := [source for source in script.sources if source not in attached]:
            paragraphs += ["## Source", *(markdown_block(source, target.name.language) for source in sources)]
        paragraphs += _how_to_run(script)
        if target.compiler.versions and target.name.language:
            paragraphs.append(
                f"The script holds what {target.name.compiler} printed, and does not run it again."
            )
    else:
        paragraphs += ["## Kernel", markdown_block(write_case(trial.case), "python")]
    paragraphs += [*_expectation(reproducer, failure, target), "## Actual", markdown_block(failure.message)]
    files = {REPORT_FILE: "", **reproducer.attachments, **(script.files if script else {})}
    earlier = files_of_report(folder)
    for path in (
        folder / name for name in files if (folder / name).exists() and folder / name not in earlier
    ):
        raise UsageError(f"the report would replace {path}, which cubesmith did not write")
    for name, text in (files | {REPORT_FILE: "\n\n".join(paragraphs) + "\n"}).items():
        write_atomically(folder / name, text)
    return [folder / name for name in files]


@contextmanager
def earlier_report_kept(folder: Path, notify: Callable[[str], None]) -> Iterator[None]:
    """A report may have been edited, or be of another campaign's finding with the same number."""
    if not (earlier := {file.relative_to(folder): file.read_bytes() for file in files_of_report(folder)}):
        yield
        return
    kept = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    for name, data in earlier.items():
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        (kept / name).write_bytes(data)
    try:
        yield
    finally:
        if all((folder / name).read_bytes() == data for name, data in earlier.items()):
            shutil.rmtree(kept)
        else:
            notify(f"The report that was there is now in {kept}")


def files_of_report(folder: Path) -> list[Path]:
    """Those that `write_report` wrote there. The report has a heading for each attachment."""
    report = folder / REPORT_FILE
    text = report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""
    if _SIGNATURE not in text:
        return []
    attachments = (heading.replace("\\", "") for heading in re.findall(r"^## ([\w\\.-]+)\n\n```", text, re.M))
    files = [report, *(folder / name for name in attachments)]
    files += [file for pattern in SCRIPT_FILES for file in folder.glob(pattern)]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _how_to_run(script: Script) -> Iterator[str]:
    yield "## How to run"
    yield markdown_block("\n".join(map(shlex.join, filter(None, [script.install, script.run]))), "sh")
    yield "The script exits with 1 if the bug shows, 0 if it does not, and 2 if it cannot tell."
    yield from filter(None, [script.remark])
    if settings := script.environment:
        yield "On the machine where this was found, these settings make the script use the same toolchain:"
        yield markdown_block("\n".join(_export(*setting) for setting in settings.items()), "sh")


def _export(name: str, value: str) -> str:
    """A report may be made public, so it does not spell out the user's own search paths."""
    added = value.removesuffix(os.pathsep + os.environ.get(name, ""))
    return f"export {name}={shlex.quote(added)}" + f'{os.pathsep}"${name}"' * (added != value)


def _expectation(reproducer: Reproducer, failure: Failure, target: Target) -> Iterator[str]:
    if failure.message.startswith(PREFIX):
        yield "## Expected"
        yield "The source breaks a rule of WGSL, and so is refused with an error."
    elif reproducer.launches and failure.kind != "rejected":
        yield "## Inputs"
        yield from (markdown_block("\n".join(_inputs(launch))) for launch in reproducer.launches)
        yield "## Expected"
        yield from (markdown_block("\n".join(_expected(launch))) for launch in reproducer.launches)
    elif failure.differences:
        yield "## Expected"
        yield markdown_block("\n".join(f"{wrong.place}: {wrong.expected}" for wrong in failure.differences))
    else:
        yield "## Expected"
        runs = target.executes and failure.kind != "rejected"
        outcome = "The kernel compiles and runs to its end." if runs else "The source compiles."
        yield "The launch is refused." if failure.kind == "accepted-invalid" else outcome


def _inputs(launch: Launch) -> Iterator[str]:
    dispatch = launch.dispatch
    yield f"launch {dispatch.launch + 1}: {dispatch.cube_count} groups of {dispatch.cube_dim} threads"
    yield from (f"override {key} = {value}" for key, value in launch.module.constants)
    yield from (f"{buffer.name} = {_shortened(', '.join(buffer.pieces))}" for buffer in launch.buffers)


def _expected(launch: Launch) -> Iterator[str]:
    for output in launch.outputs:
        name = launch.buffers[output.binding].name
        also = "" if name == output.name else f" (`{output.name}` below)"
        yield f"{name}{also} = {output.scalar}([{_shortened(', '.join(output.values))}])"


def _shortened(items: str) -> str:
    return items if len(items) <= _LONGEST_LIST else f"{items[:_LONGEST_LIST].rpartition(', ')[0]}, ..."

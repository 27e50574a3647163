"""Options that several commands share."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cubesmith.harness.cli.core.output import note
from cubesmith.harness.text import seconds_in
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.defaults import TIMEOUT_SECONDS

if TYPE_CHECKING:
    from cubesmith.compilers.judge import Judge
    from cubesmith.harness.records.subject import Subject

CaseFile = Annotated[Path, typer.Argument(metavar="CASE", help="A case file.", show_default=False)]
Finding = Annotated[
    Path,
    typer.Argument(
        metavar="FINDING",
        help="A finding's folder or its number in the last red campaign, a corpus entry, or a case file.",
        show_default=False,
    ),
]
OneTarget = Annotated[
    str | None,
    typer.Option("--targets", metavar="TARGET", help="Default: the first that the case failed on."),
]
Build = Annotated[
    str | None,
    typer.Option(
        metavar="COMMAND", help="Builds your compiler in a checkout. `fuzz --base` runs it in yours too."
    ),
]
Targets = Annotated[
    str | None,
    typer.Option(
        metavar="A,B", help="Targets, such as wgpu,direct:cuda-host,cubecl. Default: all that work here."
    ),
]
Plugins = Annotated[
    list[str] | None,
    typer.Option(
        "--plugin",
        metavar="NAME=WHAT",
        help="Your own compiler, as MODULE:CLASS, FILE.py:CLASS or a command. "
        "For cubecl, cubek or naga, a checkout. May repeat.",
    ),
]
Profile = Annotated[
    str,
    typer.Option(metavar="NAME", help="What the generator leans on, such as lines, types or gradient."),
]
Focus = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Lean on these operations, types and constructs, or on the neighbours of a case."
    ),
]
Seed = Annotated[int | None, typer.Option(metavar="N", help="Default: a fresh one, which is printed.")]
Timeout = Annotated[str, typer.Option(metavar="TIME", help="How long a toolchain may take over one case.")]
SystemToolchains = Annotated[
    bool,
    typer.Option(
        "--system-toolchains",
        envvar="CUBESMITH_SYSTEM_TOOLCHAINS",
        help="Fetch nothing: use the system's Vulkan driver and C++ compiler.",
    ),
]

Inject = Annotated[
    list[str] | None,
    typer.Option(metavar="FAULT", help="Break the built-in compiler with a seeded fault. May repeat."),
]
Corpus = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", envvar="CUBESMITH_CORPUS", help="Your own corpus. Default: ./cubesmith-corpus."
    ),
]
Budget = Annotated[
    int | None,
    typer.Option(min=0, metavar="N", help="The most candidates that one reduction tries. Default: 1000."),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: the cores available.")]

Since = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        help="Any earlier campaign or report. Its findings are run again, to see which are fixed.",
    ),
]

DEFAULT_TIMEOUT = f"{TIMEOUT_SECONDS:g}s"


def target_names(text: str | None) -> list[str] | None:
    return None if text is None else text.split(",")


def one_target(text: str | None, subject: "Subject", plugins: list[str]) -> str:
    """Of those that the case failed on, one of the user's own compiler comes first."""
    from cubesmith.compilers.core.names import parse_target

    given = [option.partition("=")[0] for option in plugins]
    failing = sorted(subject.failing, key=lambda name: name.partition(":")[0] not in given)
    named = [name.strip() for name in target_names(text) or failing[:1]]
    if len(named) != 1:
        raise UsageError("give --targets the one target that the case fails on, such as mine:wgpu")
    of_compiler = (name for name in failing if name.partition(":")[0] == named[0])
    return str(parse_target(next(of_compiler, named[0])))


def judge_for(
    targets: str | None,
    timeout: str,
    system_toolchains: bool,
    plugins: list[str] | None,
    faults: Iterable[str] | None = None,
) -> "closing[Judge]":
    from cubesmith.compilers.faults.catalog import stack_with
    from cubesmith.compilers.judge import Judge
    from cubesmith.compilers.selection import choose_targets

    seconds = seconds_in(timeout, "--timeout")
    stack_with(faults or ())  # an unknown one is reported before any toolchain starts
    return closing(
        Judge(
            choose_targets(target_names(targets), not system_toolchains, note, plugins or ()), seconds
        ).with_faults(faults or ())
    )

"""`cubesmith doctor`."""

import platform

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say, say_table
from cubesmith.harness.version import VERSION


def doctor(system_toolchains: options.SystemToolchains = False) -> None:
    """Say which compilers and runtimes work here, with their versions, and how to get the others."""
    from cubesmith.compilers.catalog import compiler_statuses
    from cubesmith.runtimes.catalog import RUNTIMES, survey
    from cubesmith.runtimes.core.installation import Installation, described
    from cubesmith.runtimes.discovery.fetch import cache_folder

    say(
        f"cubesmith {VERSION} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    )
    say(f"Fetched toolchains are kept in {cache_folder()}")
    say("A target is COMPILER:RUNTIME. The compilers:")
    say_table(list(compiler_statuses().items()))
    say("The runtimes:")
    # Looking must not fetch a runtime that nobody asked for.
    found = survey(
        [name for name, kind in RUNTIMES.items() if kind.is_default()], not system_toolchains, note
    )
    width = max(map(len, RUNTIMES))
    for name, kind in RUNTIMES.items():
        if isinstance(result := found.get(name), Installation):
            remark = f"planes of {result.plane_size}" if kind.executes else "compile only"
            status = f"works    {described(result.versions)} ({remark})"
        else:
            status = f"missing  {result or f'it is optional, and is not installed. {kind.advice}'}"
        say(f"{name:{width}}  {status}")
        if kind.levels:
            say(f"{'':{width}}  levels   {' '.join(f'@{level}' for level in kind.levels)}")
    raise typer.Exit(0 if any(isinstance(result, Installation) for result in found.values()) else 2)

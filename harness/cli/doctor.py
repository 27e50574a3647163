"""`cubesmith doctor`."""

import platform

import typer

from harness.cli import options
from harness.cli.output import note, say
from harness.version import VERSION


def doctor(system_toolchains: options.SystemToolchains = False) -> None:
    """Say which targets work here, with their versions, and how to get the others."""
    from harness.runtimes.catalog import Installation
    from harness.runtimes.fetch import cache_folder
    from harness.targets import DEFAULT_TARGETS, explain, survey

    say(
        f"cubesmith {VERSION} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    )
    say(f"Fetched toolchains are kept in {cache_folder()}")
    found = survey(DEFAULT_TARGETS, not system_toolchains, note)
    width = max(len(str(target)) for target in found)
    for target, result in found.items():
        if isinstance(result, Installation):
            remark = f"planes of {result.plane_size}" if target.executes else "compile only"
            status = f"works    {result.describe()} ({remark})"
        else:
            status = f"missing  {explain(target, result)}"
        say(f"{target!s:{width}}  {status}")
    raise typer.Exit(0 if any(isinstance(result, Installation) for result in found.values()) else 2)

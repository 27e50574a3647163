"""`cubesmith doctor`."""

import platform

import typer

from harness.cli import options
from harness.cli.output import note, say
from harness.version import VERSION


def doctor(system_toolchains: options.SystemToolchains = False) -> None:
    """Say which runtimes work here, with their versions, and how to get the others."""
    from harness.runtimes.catalog import RUNTIMES, Installation, Unavailable
    from harness.runtimes.fetch import cache_folder
    from harness.targets import COMPILERS, Target, explain, survey

    say(
        f"cubesmith {VERSION} on Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    )
    say(f"Fetched toolchains are kept in {cache_folder()}")
    say(f"A target is COMPILER:RUNTIME. The compilers are {', '.join(COMPILERS)}, and the runtimes:")
    targets = [Target(COMPILERS[0], name) for name in RUNTIMES]
    # Looking must not fetch a runtime that nobody asked for.
    found = survey([t for t in targets if RUNTIMES[t.family].is_default()], not system_toolchains, note)
    width = max(map(len, RUNTIMES))
    for target in targets:
        result = found.get(target, Unavailable("it is optional, and is not installed"))
        if isinstance(result, Installation):
            remark = f"planes of {result.plane_size}" if target.executes else "compile only"
            status = f"works    {result.describe()} ({remark})"
        else:
            status = f"missing  {explain(target, result)}"
        say(f"{target.runtime:{width}}  {status}")
        if levels := RUNTIMES[target.family].levels:
            say(f"{'':{width}}  levels   {' '.join(f'@{level}' for level in levels)}")
    raise typer.Exit(0 if any(isinstance(result, Installation) for result in found.values()) else 2)

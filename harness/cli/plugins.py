"""`cubesmith check-plugin` and `cubesmith schema`."""

import json
import textwrap
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import say
from cubesmith.language.errors import UsageError


def check_plugin(
    plugins: options.Plugins = None,
    targets: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Such as mine or mine:wgpu. Default: --plugin on every runtime."),
    ] = None,
    programs: Annotated[int, typer.Option(min=1, metavar="N", help="How many random cases to try.")] = 24,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Check that your compiler keeps to the plug-in protocol."""
    from cubesmith.compilers.conformance import FAILED, ONE_PLUGIN, Conformance
    from cubesmith.harness.records.commands import for_this_shell

    if not (plugins or targets):
        raise UsageError(ONE_PLUGIN)
    failed = 0
    with options.judge_for(targets, timeout, system_toolchains, plugins) as judge:
        for check in Conformance(judge, lambda words: for_this_shell(*words)).checks(programs):
            failed += check.status == FAILED
            say(f"{check.status:6}  {check.title}")
            for detail in check.details:
                say(textwrap.indent(detail, " " * 10))
    raise typer.Exit(1 if failed else 0)


def schema() -> None:
    """Print the JSON Schema of the plug-in protocol."""
    from cubesmith.compilers.plugins.answers import schema as protocol_schema

    say(json.dumps(protocol_schema(), indent=2))

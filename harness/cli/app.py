"""The `cubesmith` command."""

import io
import signal
import sys
import traceback
from typing import Annotated

import typer

from cubesmith.harness.cli import (
    bench,
    bisect,
    cases,
    corpus,
    doctor,
    faults,
    fuzz,
    init,
    plugins,
    reduce,
    report,
    reproducer,
)
from cubesmith.harness.cli.core.configured import Configured
from cubesmith.harness.cli.core.output import note, say
from cubesmith.harness.statuses import NO_VERDICT, OWN_FAULT
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import CaseError, UsageError

app = typer.Typer(
    help="A differential fuzzer for GPU kernel compilers.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    fuzz.fuzz,
    bisect.bisect,
    cases.generate,
    cases.run,
    cases.emit,
    reduce.reduce,
    reproducer.reproducer,
    corpus.replay,
    report.report,
    bench.bench,
    plugins.check_plugin,
    reproducer.export,
    doctor.doctor,
):
    app.command(cls=Configured)(command)
app.command()(init.init)
app.command()(plugins.schema)
app.add_typer(corpus.app, name="corpus")
app.add_typer(faults.app, name="faults")


def _print_version(asked: bool) -> None:
    if asked:
        say(f"cubesmith {VERSION}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # CI ends a job with SIGTERM, and the summary should still be written.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # its encoding may lack what a toolchain says
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="cubesmith")
    except CaseError as error:
        note(str(error))
        sys.exit(NO_VERDICT)
    except UsageError as error:
        note(f"cubesmith: {error}")
        sys.exit(NO_VERDICT)
    except OSError as error:
        note(f"cubesmith: {error.filename}: {error.strerror}" if error.filename else f"cubesmith: {error}")
        sys.exit(NO_VERDICT)
    except Exception:  # Python's own status for this is 1
        note(f"{traceback.format_exc()}cubesmith itself failed. This is its own bug, and no finding.")
        sys.exit(OWN_FAULT)

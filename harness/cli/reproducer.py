"""`cubesmith reproducer`."""

from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli import options
from cubesmith.harness.cli.output import note, say
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError

_DEFAULT_OUT = Path("cubesmith-reproducers")


def reproducer(
    case: Annotated[
        Path,
        typer.Argument(
            metavar="CASE_OR_FOLDER", help="A case file, or the folder of a finding or a corpus entry."
        ),
    ],
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help=f"Gets a folder for each failing target. Default: {_DEFAULT_OUT}/NAME."
        ),
    ] = None,
    inject: options.Inject = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Write a bug report and a standalone script for each target that a case fails on."""
    from cubesmith.compilers.catalog import DRIVERS
    from cubesmith.compilers.core.trial import Trial
    from cubesmith.harness.records.finding_file import stored_finding
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.runtimes.core.artifact import Failure
    from cubesmith.triage.bug_report import write_report
    from cubesmith.triage.corpus_entry import CASE_FILE, ENTRY_FILE, load_entry

    path = (case / CASE_FILE if case.is_dir() else case).absolute()
    entry = load_entry(case) if (case / ENTRY_FILE).is_file() else None
    faults = inject or (entry.faults if entry else stored_finding(case).faults if case.is_dir() else ())
    trial = Trial(load_valid_case(path))
    out = out or _DEFAULT_OUT / (path.parent.resolve().name if path.name == CASE_FILE else path.stem)
    if entry and not (targets or plugins) and entry.compilers <= DRIVERS.keys():
        targets = ",".join(sorted(entry.compilers)) or None
    written = 0
    with options.judge_for(targets, timeout, system_toolchains, plugins, faults) as judge:
        for name, verdict in judge.judge([trial])[0].items():
            if not isinstance(verdict, Failure):
                note(f"{name}: {f'unsupported ({verdict})' if verdict else 'passed'}")
                continue
            target, title = judge.target(name), entry.cause if entry else ""
            if target.compiler.is_sabotaged:
                title = f"Not a toolchain's bug: the seeded fault {', '.join(faults)} is in this source"
            folder = out / f"{name.compiler}-{name.runtime}"
            if paths := write_report(folder, trial, target, verdict, judge.workers, VERSION, title):
                say(f"{name}: {verdict.kind}: {paths[0]}")
                written += 1
            else:
                note(f"{name}: {verdict.kind} in the stage `{verdict.stage}`, before any toolchain")
    if not written:
        raise UsageError(f"{case} fails in no toolchain here, so there is nothing to reproduce")

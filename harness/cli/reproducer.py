"""`cubesmith reproducer` and `cubesmith export`: a failure, for those who maintain the compiler."""

from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError

_DEFAULT_OUT = Path("cubesmith-reproducers")


def reproducer(
    finding: options.Finding,
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help=f"Gets a folder for each failing target. Default: {_DEFAULT_OUT}/NAME."
        ),
    ] = None,
    inject: options.Inject = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Write a bug report and a standalone script for each target that a case fails on."""
    from cubesmith.compilers.catalog import DRIVERS
    from cubesmith.compilers.core.trial import Trial
    from cubesmith.harness.project.settings import project_at
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.runtimes.core.artifact import Failure
    from cubesmith.triage.bug_report import earlier_report_kept, write_report
    from cubesmith.triage.corpus_entry import CASE_FILE

    subject = subject_named(finding, corpus)
    path, entry = subject.case.absolute(), subject.entry
    faults = inject or (() if finding.is_file() else subject.faults)
    trial = Trial(load_valid_case(path))
    out = out or _DEFAULT_OUT / (path.parent.resolve().name if path.name == CASE_FILE else path.stem)
    compilers = {name.partition(":")[0] for name in subject.failing}
    if not (targets or plugins) and compilers <= DRIVERS.keys():
        targets = ",".join(sorted(compilers)) or None
    elif not (targets or entry) and subject.failing and project_at(Path.cwd()):
        targets = ",".join(subject.failing)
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
            with earlier_report_kept(folder, note):
                paths = write_report(folder, trial, target, verdict, judge.workers, VERSION, title)
            if paths:
                say(f"{name}: {verdict.kind}: {paths[0]}")
                written += 1
            else:
                note(f"{name}: {verdict.kind} in the stage `{verdict.stage}`, before any toolchain")
    if not written:
        raise UsageError(f"{finding} fails in no toolchain here, so there is nothing to reproduce")


def export(
    finding: options.Finding,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORM", help="gpu-test, cargo-test, unittest or pytest. Default: the toolchain's."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The test's name. Default: one from the finding.")] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the file goes.")] = Path(),
    targets: options.OneTarget = None,
    plugins: options.Plugins = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Write a case as a regression test, in the form that its toolchain's repository uses."""
    from cubesmith.compilers.core.trial import Trial
    from cubesmith.compilers.exporting.forms import FORMS, usual_form
    from cubesmith.compilers.exporting.request import Request
    from cubesmith.compilers.selection import plugin_options
    from cubesmith.harness.records.plugin_paths import ProjectPaths, relative
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.runtimes.core.artifact import Failure, Unsupported
    from cubesmith.triage.storage import write_atomically

    if to is not None and to not in FORMS:
        raise UsageError(f"--to takes one of {', '.join(FORMS)}, not {to!r}")
    subject = subject_named(finding, corpus)
    trial, chosen = Trial(load_valid_case(subject.case)), options.one_target(targets, subject, plugins or [])
    with options.judge_for(chosen, timeout, system_toolchains, plugins) as judge:
        ((target, verdict),) = judge.judge([trial])[0].items()
        if isinstance(verdict, Unsupported):
            raise UsageError(f"{target} does not take the case: {verdict}")
        found, top = judge.target(target), ProjectPaths.here().top
        failure = verdict or Failure(subject.failing.get(chosen, "wrong-result"), "")
        used = tuple(relative(option, top) for option in plugin_options([found]))
        cause = subject.cause or failure.message.partition("\n")[0]
        request = Request(name or subject.name, cause, trial, found, failure, judge.workers, used)
        test = FORMS[to or usual_form(target, not found.compiler.versions)](request)
    if (path := out / test.file).exists() and path.read_bytes() != test.text.encode():
        raise UsageError(f"{path} exists already; give another --name or --out")
    write_atomically(path, test.text)
    say(f"Wrote {path}. The case {'fails' if verdict else 'passes'} on {target} now.")
    say(test.advice)

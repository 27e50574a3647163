"""`cubesmith corpus add|close|list` and `cubesmith replay`."""

import textwrap
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.configured import Configured
from cubesmith.harness.cli.core.output import note, say, say_table, shown
from cubesmith.harness.statuses import FINDING
from cubesmith.harness.text import printable
from cubesmith.language.errors import UsageError

app = typer.Typer(help="Keep findings, and list what is kept.", no_args_is_help=True, rich_markup_mode=None)


class Origin(StrEnum):
    OWN = "own-bug"
    TOOLCHAIN = "toolchain"


@app.command(cls=Configured)
def add(
    finding: options.Finding,
    name: Annotated[str | None, typer.Option(help="The entry's name. Default: that of the fault.")] = None,
    cause: Annotated[
        str | None, typer.Option(help="One sentence on what goes wrong. Default: the fault's.")
    ] = None,
    bug_class: Annotated[
        str, typer.Option("--class", help="Such as `mutability`. Default: the kind of failure.")
    ] = "",
    origin: Annotated[
        Origin | None, typer.Option(help="Whose bug it is. Default: by the blamed stage.")
    ] = None,
    upstream: Annotated[str, typer.Option(metavar="URL", help="The report in the toolchain's tracker.")] = "",
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    inject: options.Inject = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Run a case and keep it, with its outcome on each target. A toolchain's bug then counts as known."""
    from cubesmith.compilers.faults.catalog import FAULTS, stack_with
    from cubesmith.compilers.selection import with_related
    from cubesmith.harness.corpus.adding import Description, entry_for, new_entry_folder, rule_in_words
    from cubesmith.harness.corpus.replay import UNEXPLAINED, Replayer
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.language.text.writer import write_case
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.triage.corpus import DEFAULT_FOLDER
    from cubesmith.triage.corpus_entry import TOOLCHAIN

    subject = subject_named(finding, corpus)
    valid, faults = load_valid_case(subject.case), inject or subject.faults
    if targets is None and subject.failing:
        targets = ",".join(with_related(subject.failing))
    stack_with(faults)
    if len(faults) == 1:
        name, cause = name or faults[0], cause or FAULTS[faults[0]].description
    if not name or not cause:
        raise UsageError("an entry needs --name, and --cause with a sentence on what goes wrong")
    folder = new_entry_folder(corpus or DEFAULT_FOLDER, name)
    with options.judge_for(targets, timeout, system_toolchains, plugins) as judge:
        description = Description(*map(printable, (cause, bug_class, origin or "", upstream)))
        entry = entry_for(folder, valid, faults, description, judge)
        entry.save(write_case(valid.case))
        doubts = (
            [text for _, text in Replayer(judge).entry(entry).remarks if UNEXPLAINED in text]
            if entry.rule
            else []
        )
    say(f"Added {shown(folder)} ({entry.origin})")
    for target, outcome in entry.expected.items():
        say(f"  {target}: expects {outcome}")
    for line in rule_in_words(entry) if entry.origin == TOOLCHAIN else ():
        say(line)
    for doubt in doubts:
        note(f"{doubt}. If the case has two bugs, reduce it first.")


@app.command(cls=Configured)
def close(
    finding: options.Finding,
    name: Annotated[
        str | None, typer.Option(help="A new entry's name. Default: one from the finding.")
    ] = None,
    cause: Annotated[
        str | None, typer.Option(help="For a new entry, a sentence on what went wrong. Default: the failure.")
    ] = None,
    targets: Annotated[
        str | None, typer.Option(metavar="A,B", help="Where it must pass. Default: where it failed.")
    ] = None,
    plugins: options.Plugins = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Keep a fixed bug as a regression test. If it comes back, `replay` fails and a campaign calls it new."""
    from cubesmith.compilers.judge import failures
    from cubesmith.harness.corpus.adding import new_entry_folder, unused_name
    from cubesmith.harness.corpus.closing import (
        close_entry,
        entry_with,
        new_closed_entry,
        verdicts_before_closing,
    )
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.triage.corpus import DEFAULT_FOLDER, SHIPPED
    from cubesmith.triage.corpus_entry import TOOLCHAIN

    subject, home = subject_named(finding, corpus), corpus or DEFAULT_FOLDER
    subject = subject_named(subject.known, corpus) if subject.known else subject
    if not (subject.entry or name or cause) and (twin := entry_with(load_valid_case(subject.case), home)):
        subject = subject_named(twin, corpus)
    entry, valid = subject.entry, load_valid_case(subject.case)
    if subject.faults or (entry and entry.origin != TOOLCHAIN):
        raise UsageError(f"{finding} is no known bug: its case must pass already, or needs a seeded fault")
    if entry and (name or cause):
        raise UsageError(f"{entry.name} is an entry already, and keeps its name and its cause")
    if entry and not entry.folder.resolve().is_relative_to(SHIPPED.resolve()):
        folder = entry.folder
    else:
        folder = new_entry_folder(home, entry.name if entry else name or unused_name(home, subject.name))
    with options.judge_for(
        targets or ",".join(subject.failing) or None, timeout, system_toolchains, plugins
    ) as judge:
        verdicts = verdicts_before_closing(subject, valid, judge)
    for target, failure in failures(verdicts).items():
        say(f"{target}: {failure.kind}: {failure.message}")
    if failures(verdicts):
        note("It is not fixed, so nothing was closed.")
        raise typer.Exit(FINDING)
    passing = [str(target) for target, verdict in verdicts.items() if verdict is None]
    if entry:
        close_entry(entry, folder, passing)
    else:
        new_closed_entry(folder, subject, valid, printable(cause or subject.cause or "A fixed bug."), passing)
    say(f"Closed {shown(folder)}. Its case must now pass on {', '.join(passing)}.")


@app.command("list", cls=Configured)
def list_entries(corpus: options.Corpus = None) -> None:
    """List the entries that ship with cubesmith, and your own."""
    from cubesmith.triage.corpus import all_entries, cases_without_entry
    from cubesmith.triage.corpus_entry import ENTRY_FILE, TOOLCHAIN

    rows = []
    for entry in all_entries(corpus):
        status = f" ({'open' if entry.is_open else 'fixed'})" if entry.origin == TOOLCHAIN else ""
        rows.append((entry.name, entry.origin + status, entry.bug_class, entry.cause))
    say_table(rows)
    for case in cases_without_entry(corpus):
        note(f"{case.parent} is no entry, since it has no {ENTRY_FILE}. `replay` expects its case to pass.")


def replay(
    path: Annotated[
        Path | None, typer.Argument(help="A corpus, or a folder of cases. Default: the whole corpus.")
    ] = None,
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    inject: options.Inject = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Run corpus entries again and check their outcomes. A plain case must pass."""
    from itertools import chain

    from cubesmith.harness.corpus.replay import FAILED, SKIPPED, Replayer, plain_cases_in
    from cubesmith.harness.project.settings import project_at
    from cubesmith.oracles.valid_case import load_valid_case
    from cubesmith.triage.corpus import all_entries, cases_without_entry, entries_in, known_bugs

    files = plain_cases_in(path) if path else cases_without_entry(corpus)
    entries = entries_in(path) if path else all_entries(corpus)
    if not entries and not files:
        raise UsageError(f"{path} holds no corpus entry and no .case file")
    for file in files:
        load_valid_case(file)  # a bad file is reported before any toolchain starts
    counts: Counter[str] = Counter()
    with options.judge_for(targets, timeout, system_toolchains, plugins, inject) as judge:
        replayer = Replayer(judge, known_bugs(corpus, judge.targets), project_at(Path.cwd()))
        for result in chain(map(replayer.entry, entries), map(replayer.plain, files)):
            counts[result.status] += 1
            say(f"{result.status:7}  {result.name}")
            for remark in (remark for _, remark in result.remarks if remark):
                say(textwrap.indent(remark, " " * 11))
    say(", ".join(f"{count} {status.lower()}" for status, count in counts.items()))
    if counts.keys() == {SKIPPED}:
        raise UsageError("none of these is for the targets that ran; check --targets and --plugin")
    raise typer.Exit(1 if counts[FAILED] else 0)

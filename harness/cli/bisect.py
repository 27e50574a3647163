"""`cubesmith bisect`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say
from cubesmith.harness.statuses import NO_VERDICT
from cubesmith.harness.text import seconds_in
from cubesmith.language.errors import UsageError

if TYPE_CHECKING:
    from cubesmith.harness.history.bisection import Bisection
    from cubesmith.harness.history.search import Change


def bisect(
    finding: options.Finding,
    old: Annotated[
        str | None,
        typer.Option(
            metavar="REV", help="The oldest commit or release to try. Default: as far back as needed."
        ),
    ] = None,
    new: Annotated[
        str | None, typer.Option(metavar="REV", help="The newest one. Default: HEAD, or the newest release.")
    ] = None,
    package: Annotated[
        str | None, typer.Option(metavar="NAME", help="Search the releases of this Python package.")
    ] = None,
    build: options.Build = None,
    carry: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Take this from your working tree at every commit. May repeat."),
    ] = None,
    targets: options.OneTarget = None,
    plugins: options.Plugins = None,
    corpus: options.Corpus = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Find the commit or the release that made a case fail. If it passes now, find the one that fixed it."""
    from cubesmith.compilers.catalog import package_behind
    from cubesmith.harness.history.bisection import Bisection
    from cubesmith.harness.history.commits import Repository
    from cubesmith.harness.history.probe import Probe, Seen, Setting
    from cubesmith.harness.history.releases import releases_of, setting_with
    from cubesmith.harness.history.scratch import scratch_of
    from cubesmith.harness.records.subject import subject_named
    from cubesmith.language.text.writer import write_case
    from cubesmith.oracles.valid_case import load_valid_case

    subject, plugins = subject_named(finding, corpus), plugins or []
    text, target = (
        write_case(load_valid_case(subject.case).case),
        options.one_target(targets, subject, plugins),
    )
    probe = Probe(seconds_in(timeout, "--timeout"), not system_toolchains)
    if subject.faults:
        raise UsageError(f"{finding} comes from the seeded fault {subject.faults[0]}, which has no history")

    def run(setting: Setting) -> Seen:
        return probe.seen(setting, target, text, subject.is_flaky)

    own = [option for option in plugins if option.partition("=")[0] == target.partition(":")[0]]
    repository = Repository.holding(own[0], build, carry or ()) if own and not package else None
    package = None if repository else package or package_behind(target, bool(own))
    kind = subject.failing.get(target, "")
    with ExitStack() as stack:
        if repository:
            row = repository.line(repository.commit(new or "HEAD"), old and repository.commit(old))
            scratch = stack.enter_context(scratch_of(repository))
            doubt = partial(scratch.why_it_tells_nothing, run=run)
            search = Bisection(scratch.at, repository.title, run, note, kind, doubt)
        elif package:
            row = releases_of(package, old, new)
            at = partial(setting_with, package, plugins=plugins)
            search = Bisection(at, lambda release: f"{package} {release}", run, note, kind)
        else:
            raise UsageError(
                f"{target} has no history to search. Give --plugin something that lies in a git "
                "repository, or --package the Python package that is to blame"
            )
        if old and len(row) < 2:
            raise UsageError(f"--old {old} is no older than {new or 'the newest'}")
        note(f"Running {subject.case} on {target}")
        if repository and not new and not search.at_end(row[-1]) and run(Setting(own)).symptom:
            cause = "in what you have not committed" + ", or in an outdated build" * bool(build)
            say(f"HEAD passes and your working tree fails, so the cause is {cause}.")
            return
        change = search.change(row, has_first=bool(old))
        if change and repository:
            change = search.within_merges(change, repository)
    if change is None:
        hint = repository.shallowness() if repository and not old else ""
        raise UsageError(_why_nothing(search, row[-1], package) + hint)
    raise typer.Exit(_conclude(search, change, "commit" if repository else "release"))


def _why_nothing(search: "Bisection", newest: str, package: str | None) -> str:
    versions = [seen.versions for seen in search.seen.values()]
    if package and len(versions) > 1 and all(own == versions[0] for own in versions):
        return f"the target has the same versions with every release of {package}, so it seems not to use it"
    tested = [search.title(revision) for revision in search.seen if revision not in search.why_not]
    outcome = "fails" if search.fails_at(newest) else "passes"
    return f"the case {outcome} wherever it was tested, back to {tested[-1]}"


def _conclude(search: "Bisection", change: "Change", unit: str) -> int:
    what = f"first bad {unit}" if search.fails_at(change.after) else f"{unit} that fixed it"
    if not change.between:
        say(f"The {what} is {search.title(change.after)}")
        say(f"  The last one before it is {search.title(change.before)}")
        for end in (end for end in (change.before, change.after) if not search.fails_at(end)):
            if refusal := search.seen[end].verdict:
                say(f"  {search.title(end)} does not take the case, so it is not seen to pass: {refusal}")
        return 0
    say(f"The {what} is one of these, of which only the last could be tested:")
    for revision in (*change.between, change.after):
        say(f"  {search.title(revision)}")
    note(f"{search.title(change.between[0])} was skipped, since {search.why_not[change.between[0]]}")
    return NO_VERDICT

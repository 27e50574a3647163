"""`cubesmith report`."""

import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cubesmith.harness.cli.core import options
from cubesmith.harness.cli.core.output import note, say
from cubesmith.harness.text import seconds_in
from cubesmith.language.errors import UsageError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cubesmith.compilers.core.names import TargetName
    from cubesmith.compilers.core.target import Target
    from cubesmith.harness.records.summary import EarlierFinding

_MARKER = ".merged"  # only a folder that has it is ever overwritten
_PAGE_SIGNATURE = b" cubesmith</title>"


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Campaigns, or folders with campaigns below them.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where the results go; or FILE.html for the page alone.")
    ] = Path("cubesmith-report"),
    since: options.Since = None,
    plugins: options.Plugins = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    system_toolchains: options.SystemToolchains = False,
) -> None:
    """Merge campaigns, with one finding for each cause, and write the report."""
    from cubesmith.harness.campaign.earlier import combined, findings_before
    from cubesmith.harness.campaign.merging import merged, sources_in
    from cubesmith.harness.campaign.state import locked
    from cubesmith.harness.records.folder import PAGE_FILE, replace_report
    from cubesmith.harness.records.summary import SUMMARY_FILE
    from cubesmith.harness.report import wording
    from cubesmith.harness.report.files import write_results
    from cubesmith.triage.storage import write_atomically

    sources, limit = sources_in(folders, out, note), seconds_in(timeout, "--timeout")
    is_page = out.suffix == ".html"
    if any(source.folder.resolve().is_relative_to(out.resolve()) for source in sources):
        raise UsageError(f"--out {out} holds a campaign that is being merged; give another folder")
    if (
        not is_page
        and out.exists()
        and not (out / _MARKER).exists()
        and (out.is_file() or any(out.iterdir()))
    ):
        raise UsageError(f"{out} is neither empty nor an earlier report; give --out another folder")
    if is_page and out.is_file() and out.stat().st_size and _PAGE_SIGNATURE not in out.read_bytes():
        raise UsageError(f"{out} is not an earlier report; give --out another file")
    is_of_results = out.name == PAGE_FILE and out.with_name(SUMMARY_FILE).exists()
    if is_of_results and [source.folder.resolve() for source in sources] != [out.parent.resolve()]:
        raise UsageError(f"{out} is the page of other results; give --out another file")
    earlier = None
    if since and (before := findings_before(since, note)) is not None:
        faults = [fault for source in sources for fault in source.summary.faults]
        earlier = _rechecked(before, faults, plugins or [], limit, not system_toolchains)
    with ExitStack() as stack:
        if not is_page:
            stack.enter_context(locked(out))
            (out / _MARKER).touch()
        # The earlier report stays whole until the new one is.
        staged = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=None if is_page else out))
        )
        summary = merged(sources, staged)
        if earlier is not None:
            summary.earlier = combined([*earlier, *(summary.earlier or ())])
        write_results(staged, summary)
        if is_page:
            write_atomically(out, (staged / PAGE_FILE).read_text(encoding="utf-8"))
        else:
            replace_report(out, staged)
    say(wording.extent(summary))
    for finding in summary.new:
        say(f"Finding {finding.id}: {wording.title(finding)}; blamed: {finding.stage}")
    for fixed in summary.fixed:
        say(wording.fixed(fixed, None if is_page else out))
    for caution in wording.cautions(summary):
        note(caution)
    page = out if is_page else out / PAGE_FILE
    say(f"{summary.verdict[1]}, {len(summary.known)} known. The report is {page}")
    raise typer.Exit(summary.exit_status)


def _rechecked(
    findings: "Sequence[EarlierFinding]",
    faults: list[str],
    plugins: list[str],
    timeout: float,
    may_fetch: bool,
) -> "list[EarlierFinding]":
    """On those of their targets that work here."""
    from cubesmith.compilers.catalog import given_plugins
    from cubesmith.compilers.judge import Judge
    from cubesmith.compilers.selection import choose_targets
    from cubesmith.harness.campaign.earlier import rechecked
    from cubesmith.triage.examiner import Examiner

    given_plugins(plugins)
    targets: dict[TargetName, Target] = {}
    for name in dict.fromkeys(name for finding in findings for name in finding.fails_on):
        try:
            targets |= choose_targets([name], may_fetch, note, plugins)
        except UsageError as error:
            note(f"Not checking what failed on {name}: {error}")
    with closing(Judge(targets, timeout)) as judge:
        return rechecked(findings, Examiner(judge.with_faults(faults)))

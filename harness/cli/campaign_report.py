"""What `cubesmith fuzz` says while it runs and when it ends."""

import textwrap
from collections import Counter
from pathlib import Path

from cubesmith.harness.campaign.run import Campaign
from cubesmith.harness.cli.core.output import note, say, shown
from cubesmith.harness.records.commands import for_this_shell
from cubesmith.harness.records.folder import PAGE_FILE
from cubesmith.harness.report import wording
from cubesmith.harness.text import counted
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import statements
from cubesmith.triage.finding import Finding

_MOST_MESSAGE_LINES = 8
_MOST_CASE_LINES = 40


def size_in_words(case: AnyCase) -> str:
    return (
        counted(len(case.values), "element")
        if isinstance(case, Problem)
        else counted(len(statements(case)), "statement")
    )


def status_line(campaign: Campaign) -> str:
    summary, findings = campaign.state.summary, list(campaign.grouping.ledger.findings)
    rate = summary.programs / max(campaign.wall_seconds(), 1e-3)
    known = sum(finding.known is not None for finding in findings)
    parts = [
        f"{campaign.wall_seconds():5.0f} s",
        f"{counted(summary.programs, 'program')} ({rate:.1f} a second)",
        counted(len(findings) - known, "new finding") + (f", {known} known" if known else ""),
    ]
    for finding in findings:
        if not (finding.reduced or finding.flaky):
            parts.append(f"reducing {finding.id}: {size_in_words(finding.case)}")
    return "  ".join(parts)


def conclude(campaign: Campaign) -> int:
    """Prints the results and returns the exit status."""
    summary, out = campaign.state.summary, campaign.plan.out
    for finding in campaign.grouping.ledger.new:
        if finding.id in campaign.archive.in_base:
            say(f"Finding {finding.id}: {finding.failure.kind}, which the base has too")
        else:
            _show(campaign, finding)
    say(
        f"{counted(summary.programs, 'program')} in {summary.wall_seconds:.0f} s, "
        f"{summary.discarded} discarded"
    )
    for name, target in summary.targets.items():
        say(f"  {name}: {target.passed} passed, {target.failed} failed, {target.unsupported} unsupported")
        for reason, count in Counter(target.unsupported_because).most_common():
            say(f"    {count} unsupported: {reason}")
    if steering := wording.steering(summary):
        say(steering)
    for line in wording.coverage(summary):
        say(line)
    for known in summary.known:
        label = f"Known bug {known.known}" if not known.not_a_bug else f"No bug: {wording.title(known)}"
        say(f"{label}: {wording.programs(known)}")
    for fixed in summary.fixed:
        say(wording.fixed(fixed, out))
    if summary.lost_workers:
        note(f"{counted(summary.lost_workers, 'worker')} died or hung; the work was done again, and passed.")
    if summary.errors:
        note(f"cubesmith itself failed on {counted(len(summary.errors), 'program')}: see summary.json.")
    say(f"{counted(len(summary.new), 'new finding')}. Results are in {out}; open {PAGE_FILE} there.")
    status, reason = summary.verdict
    if status and not summary.new:
        note(f"This is no pass. {reason}.")
    return status


def _show(campaign: Campaign, finding: Finding) -> None:
    targets = ", ".join(map(str, finding.targets))
    say(f"Finding {finding.id}: {finding.failure.kind}{' (flaky)' * finding.flaky} on {targets}")
    lines = write_case(finding.case).splitlines()[2:]
    if len(lines) <= _MOST_CASE_LINES:
        say("\n" + textwrap.indent("\n".join(lines), "    ") + "\n")
    say(textwrap.indent("\n".join(finding.failure.message.splitlines()[:_MOST_MESSAGE_LINES]), "  "))
    say(f"  blamed: {finding.stage}; seen in {wording.programs(campaign.archive.record(finding))}")
    case, options = campaign.archive.case_path(finding), campaign.archive.options(finding, Path.cwd())
    say(f"  {for_this_shell('run', shown(case).as_posix(), *options)}")
    if any(campaign.judge.target(name).compiler.option for name in finding.targets):
        plugins = options[2 + 2 * len(campaign.plan.faults) :]
        say(f"  {for_this_shell('bisect', shown(case.parent).as_posix(), *plugins)}")
    say()

"""What `cubesmith fuzz` says while it runs and when it ends."""

import textwrap

from harness.campaign.run import Campaign
from harness.cli.output import counted, note, say
from harness.triage.finding import Finding
from kernel_language.problem import AnyCase, Problem
from kernel_language.text.writer import write_case
from kernel_language.traversal import statements

_MOST_MESSAGE_LINES = 8
_MOST_CASE_LINES = 40


def size_in_words(case: AnyCase) -> str:
    return (
        counted(len(case.values), "element")
        if isinstance(case, Problem)
        else counted(len(statements(case)), "statement")
    )


def status_line(campaign: Campaign) -> str:
    summary, findings = campaign.summary, list(campaign.grouping.findings)
    rate = summary.programs / max(summary.wall_seconds, 1e-3)
    known = sum(finding.known is not None for finding in findings)
    parts = [
        f"{summary.wall_seconds:5.0f} s",
        f"{counted(summary.programs, 'program')} ({rate:.1f} a second)",
        counted(len(findings) - known, "new finding") + (f", {known} known" if known else ""),
    ]
    for finding in findings:
        if not (finding.reduced or finding.flaky):
            parts.append(f"reducing {finding.id}: {size_in_words(finding.case)}")
    return "  ".join(parts)


def conclude(campaign: Campaign) -> int:
    """Prints the results and returns the exit status."""
    summary, grouping = campaign.summary, campaign.grouping
    for finding in grouping.new:
        _show(campaign, finding)
    say(
        f"{counted(summary.programs, 'program')} in {summary.wall_seconds:.0f} s, "
        f"{summary.discarded} discarded"
    )
    for target, counts in summary.verdicts.items():
        say(f"  {target}: " + ", ".join(f"{count} {status}" for status, count in counts.items()))
        for reason, count in summary.unsupported[target].most_common():
            say(f"    {count} unsupported: {reason}")
    for finding in grouping.findings:
        if finding.known:
            say(f"Known bug {finding.known}: {counted(len(finding.programs), 'program')}")
    if summary.lost_workers:
        note(f"{counted(summary.lost_workers, 'worker')} died or hung; the work was done again, and passed.")
    if summary.errors:
        note(f"cubesmith itself failed on {counted(len(summary.errors), 'program')}: see summary.json.")
    say(f"{counted(len(grouping.new), 'new finding')}. Results are in {campaign.plan.out}")
    return 1 if grouping.new else 0 if summary.programs else 2  # judging nothing is no pass


def _show(campaign: Campaign, finding: Finding) -> None:
    targets = ", ".join(map(str, finding.targets))
    say(f"Finding {finding.id}: {finding.failure.kind}{' (flaky)' * finding.flaky} on {targets}")
    say(f"  blamed: {finding.stage}; seen in {counted(len(finding.programs), 'program')}")
    say(textwrap.indent("\n".join(finding.failure.message.splitlines()[:_MOST_MESSAGE_LINES]), "  "))
    lines = write_case(finding.case).splitlines()[2:]
    if len(lines) <= _MOST_CASE_LINES:
        say("\n" + textwrap.indent("\n".join(lines), "    ") + "\n")
    say(f"  {campaign.archive.command(finding)}\n")

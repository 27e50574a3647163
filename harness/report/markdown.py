"""A short report in Markdown, for a CI job's step summary."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from cubesmith.harness.records.folder import FIXED_CASES
from cubesmith.harness.records.summary import Summary
from cubesmith.harness.report import wording
from cubesmith.runtimes.reproducers.quoting import markdown_block, markdown_line

_MOST_SHOWN = 15  # GitHub drops a summary of more than 1 MiB
_WIDTH = 400


def _table(head: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [
        head,
        ["---"] * len(head),
        *([markdown_line(str(cell)[:_WIDTH]) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _paragraphs(summary: Summary, folder: Path) -> Iterator[str]:
    headline = wording.headline(summary)
    yield f"## cubesmith: {markdown_line(headline[0].lower() + headline[1:])}"
    counts = [f"**{len(summary.new)} new**", f"{len(summary.known)} known"]
    counts += [f"{len(summary.fixed)} fixed since the earlier run"] * (summary.earlier is not None)
    yield f"{', '.join(counts)}. {markdown_line(wording.extent(summary))}."
    yield from (f"> {markdown_line(caution)}" for caution in wording.cautions(summary))
    yield from (f"{markdown_line(line)}." for line in wording.coverage(summary))
    for finding in summary.new[:_MOST_SHOWN]:
        yield f"### {markdown_line(f'{finding.id}: {wording.title(finding)}')}"
        yield markdown_block(wording.shortened(wording.kernel_of(finding, folder), 60, _WIDTH), "python")
        yield markdown_block(wording.shortened(finding.message, 12, _WIDTH))
        yield "Run it again, from the folder of these results:"
        yield markdown_block(wording.next_steps(finding)[0][1], "sh")
        yield f"Blamed: {markdown_line(finding.stage)}. Seen in {wording.programs(finding)}."
    if (hidden := len(summary.new) - _MOST_SHOWN) > 0:
        yield f"report.html has {hidden} more."
    for fixed in summary.fixed[:_MOST_SHOWN]:
        yield f"### Fixed: {markdown_line(wording.earlier_title(fixed))}"
        yield markdown_block(wording.shortened(wording.without_header(fixed.case_text), 60, _WIDTH), "python")
        yield f"It is kept as `{FIXED_CASES}/{fixed.file}`. It was: {markdown_line(fixed.message[:_WIDTH])}"
    if summary.inherited:
        yield _table(["Also in the base", "Case"], ((wording.title(f), f.case) for f in summary.inherited))
    if summary.known:
        yield _table(
            ["Known bug", "Seen in"], ((wording.title(f), wording.programs(f)) for f in summary.known)
        )
    yield _table(
        ["Target", "Passed", "Failed", "Unsupported"],
        (
            (
                f"{name}{'' if target.executes else ' (compile only)'}",
                target.passed,
                target.failed,
                target.unsupported,
            )
            for name, target in summary.targets.items()
        ),
    )


def step_summary(summary: Summary, folder: Path) -> str:
    return "\n\n".join(_paragraphs(summary, folder)) + "\n"

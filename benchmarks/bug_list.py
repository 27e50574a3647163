"""Writes docs/bugs-found.md from the shipped corpus, so that the list and its counts cannot drift from it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.listed_bugs import TOOLCHAINS, Bug, Standing, distinct, listed_bugs, standing_as
from cubesmith.triage.corpus_entry import CASE_FILE

PAGE = Path(__file__).parents[1] / "docs" / "bugs-found.md"

_EXAMPLE = "naga-mixed-sign-widening"  # it shows with no GPU and no Rust
_KINDS = {
    "wrong-result": "wrong result",
    "crash": "crash",
    "rejected": "refusal",
    "accepted-invalid": "no error",
    "timeout": "hang",
    "race": "race",
}
_DRIVERS = {"nvidia-driver": "NVIDIA's driver", "mesa": "lavapipe"}
_HEADS = (
    "Entry",
    "Versions",
    "Target",
    "Kind",
    "What goes wrong",
    "Counted under",
    "Verdict",
    "Upstream",
    "Fixed in",
)
# The title and the opening of each part of the list, in the page's order.
_PARTS = {
    Standing.NEW: (
        "Current and unreported",
        """Each of these bugs is in the release that the table above takes as current, and we found no report
        of it. The search covered stored copies of the trackers of CubeCL, Clad, Slang, Warp and wgpu, which
        may lack recent reports. It did not cover those of Dawn, Mesa or NVIDIA.""",
    ),
    Standing.OTHER: (
        "Other bugs",
        """Each of these bugs has an upstream report, has a fix in a newer release or pre-release, or is not
        known to be in a current release.""",
    ),
    Standing.REPEAT: (
        "Repeats",
        "These entries are not counted, because each shows another entry's bug in a different way.",
    ),
    Standing.NO_BUG: (
        "Not bugs",
        """These entries are not counted, because the toolchain's rules allow the behaviour, or because the
        toolchain refuses a feature that its makers say it lacks.""",
    ),
}


def _paragraph(text: str) -> str:
    """On one line, since a wrapped line that began with `1.` or `-` would start a list."""
    return " ".join(text.split())


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A column that is empty in every row is left out."""
    used = [at for at in range(len(heads)) if any(row[at] for row in rows)]
    head, *body = (f"| {' | '.join(row[at] for at in used)} |" for row in (heads, *rows))
    return "\n".join([head, "|" + "---|" * len(used), *body])


def _names(bugs: Iterable[Bug]) -> str:
    return ", ".join(f"`{bug.entry.name}`" for bug in bugs)


def _counts(bugs: Sequence[Bug]) -> list[str]:
    groups = (standing_as(bugs, Standing.NEW), distinct(bugs))
    return [f"{len(own)} ({sum(bug.is_wrong_result for bug in own)})" for own in groups]


def _count_rows(bugs: Sequence[Bug]) -> Iterator[list[str]]:
    for folder, toolchain in TOOLCHAINS.items():
        anchor = toolchain.title.lower().replace("'", "").replace(" ", "-")
        yield [
            f"[{toolchain.title}](#{anchor})",
            toolchain.current.label if toolchain.current else "none",
            *_counts([bug for bug in bugs if bug.toolchain == folder]),
        ]
    yield ["All", "", *_counts(bugs)]


def _versions_in_words(bug: Bug) -> str:
    component = TOOLCHAINS[bug.toolchain].versioned_as
    if not component:
        return ""
    wording = {">=": "from", "<": "before"}
    bounds = sorted(bug.versions, key=lambda bound: bound.operator == "<")
    words = (f"{wording[bound.operator]} {bound.version.removesuffix('.0.dev0')}" for bound in bounds)
    return f"{component} {', '.join(words)}" if bounds else "all"


def _link(url: str) -> str:
    report = re.fullmatch(r"https://github\.com/[^/]+/([^/]+)/(?:issues|pull)/(\d+)", url)
    return f"[{report[1]} {report[2]}]({url})" if report else url


def _row(bug: Bug) -> list[str]:
    entry, remarks = bug.entry, bug.remarks
    drivers = [f" on {name}" for component, name in _DRIVERS.items() if component in entry.versions]
    cause = re.sub(r"[|*_<~\\]", r"\\\g<0>", entry.cause)  # plain text, which Markdown must not interpret
    return [
        f"`{entry.name}`",
        _versions_in_words(bug),
        f"`{bug.target}`{''.join(drivers)}",
        " or ".join(dict.fromkeys(_KINDS[outcome] for outcome in bug.failures.values())),
        cause,
        entry.counted_under and f"`{entry.counted_under}`",
        remarks.not_a_bug,
        _link(entry.upstream),
        remarks.fixed_in,
    ]


def _notes(bugs: Sequence[Bug]) -> Iterator[str]:
    holders: dict[str, list[Bug]] = defaultdict(list)
    for bug in bugs:
        for note in bug.remarks.notes:
            holders[note].append(bug)
    return (f"- {_names(own)}: {note}" for note, own in holders.items())


def _part(title: str, opening: str, bugs: Sequence[Bug]) -> Iterator[str]:
    yield f"## {title}"
    yield _paragraph(opening)
    yield _table(_HEADS, [*map(_row, bugs)])
    yield "\n".join(_notes(bugs))


def _methods() -> Iterator[str]:
    yield "## How each toolchain was run"
    for folder, toolchain in TOOLCHAINS.items():
        yield f"### {toolchain.title}"
        yield _paragraph(f"{toolchain.method} The entries are in `corpus/{folder}/`.")


def _introduction(bugs: Sequence[Bug]) -> Iterator[str]:
    example = next(bug for bug in bugs if bug.entry.name == _EXAMPLE)
    folder = f"corpus/{example.toolchain}/{example.entry.name}"
    yield "# Bugs found"
    yield "<!-- Written by `python -m benchmarks.bug_list`. Change the corpus entries, and run it again. -->"
    yield _paragraph(
        f"""cubesmith has found {len(distinct(bugs))} bugs in other people's compilers and drivers, and
        {len(standing_as(bugs, Standing.NEW))} of them are [current and unreported](#current-and-unreported).
        A bug is counted once for each cause, and only where the toolchain's own rules call it one. Each is
        kept as an entry in the [corpus](reference/corpus.md), with a small test case that shows it. The
        numbers in parentheses count the wrong results."""
    )
    yield _table(
        ("Toolchain", "Taken as current", "Current and unreported", "All bugs"), [*_count_rows(bugs)]
    )
    yield _paragraph(
        """Random programs found them all, unless a note says otherwise. Some reduced cases were edited, so
        that each shows only its own bug. The causes, the notes and the decisions on what
        counts are model-labelled. This project has reported none of the bugs upstream: the links are other
        people's reports and fixes."""
    )
    yield _paragraph(
        """To see a bug, run its case on the [target](reference/targets.md) in its row, with a version that
        the row names. The second command writes a [bug report and a script](how-to/report-a-bug.md) that
        need only the toolchain."""
    )
    yield "\n".join(
        [
            "```sh",
            f"cubesmith run {folder}/{CASE_FILE} --targets {example.target}",
            f"cubesmith reproducer {folder} --targets {example.target}",
            "```",
        ]
    )


def page() -> str:
    folders = list(TOOLCHAINS)
    bugs = sorted(listed_bugs(), key=lambda bug: folders.index(bug.toolchain))
    blocks = [*_introduction(bugs)]
    for standing, (title, opening) in _PARTS.items():
        blocks += _part(title, opening, standing_as(bugs, standing))
    return "\n\n".join(filter(None, [*blocks, *_methods()])) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

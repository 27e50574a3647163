"""What every form of the report says, as plain text. Each form does its own quoting."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

from cubesmith.harness.records.commands import for_any_machine
from cubesmith.harness.records.folder import FIXED_CASES
from cubesmith.harness.records.summary import EarlierFinding, FileCoverage, FindingRecord, Summary, file_of
from cubesmith.harness.text import counted
from cubesmith.language.errors import UsageError
from cubesmith.triage.explaining import PREDICTION

_MOST_NAMED, _MOST_LINES = 4, 20


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def headline(summary: Summary) -> str:
    """The verdict, and what it is about."""
    names = list(summary.targets)
    if len(names) > _MOST_NAMED:
        compilers = dict.fromkeys(name.partition(":")[0] for name in names)
        names = [f"{len(names)} targets of {', '.join(compilers)}"]
    return f"{summary.verdict[1]}: {', '.join(names)}"


def next_steps(finding: FindingRecord) -> list[tuple[str, str]]:
    """What each command is for, and that command. They work in the folder of results, on any machine."""
    folder = finding.case.rpartition("/")[0]
    steps = [("Run it again", for_any_machine("run", finding.case, finding))]
    if finding.known:
        steps.append(("Write a reproducer", for_any_machine("reproducer", folder, finding)))
    return steps


def fixed(finding: EarlierFinding, folder: Path | None) -> str:
    case = f"Its case is {folder / FIXED_CASES / finding.file}:\n" if folder else "Its case is:\n"
    kernel = textwrap.indent(shortened(without_header(finding.case_text), _MOST_LINES), "    ")
    return f"Fixed: {earlier_title(finding)}. {case}{kernel}"


def extent(summary: Summary) -> str:
    seeds = list(dict.fromkeys(str(part.seed) for part in summary.parts))
    profiles = dict.fromkeys(part.profile for part in summary.parts)
    parts = [
        f"{counted(summary.programs, 'program')} on {counted(len(summary.targets), 'target')}"
        f" in {duration(summary.wall_seconds)}",
        f"seed {', '.join(seeds)}" if len(seeds) < 4 else counted(len(seeds), "seed"),
        f"profile {', '.join(profiles)}",
    ]
    parts += ["guided"] * any(part.guided for part in summary.parts)
    parts += filter(None, [steering(summary)])
    if len(summary.parts) > 1:
        parts.append(f"{len(summary.parts)} campaigns merged")
    elif summary.parts and (part := summary.parts[0]).shards > 1:
        parts.append(f"shard {part.shard}/{part.shards}")
    return "; ".join(parts)


def cautions(summary: Summary) -> Iterator[str]:
    """What makes the verdict less than it seems."""
    if summary.faults:
        yield f"Seeded faults were injected: {', '.join(summary.faults)}."
    if unfinished := sum(not part.finished for part in summary.parts):
        which = "The campaign" if len(summary.parts) == 1 else f"{unfinished} of the campaigns"
        yield f"{which} stopped early. The same command goes on from there."
    yield from summary.incomplete
    if idle := [name for name, target in summary.targets.items() if not target.passed + target.failed]:
        yield f"Nothing was judged on {', '.join(idle)}."
    if summary.inherited:
        yield f"The base has {counted(len(summary.inherited), 'finding')} too, which the verdict leaves out."
    if summary.errors:
        yield f"cubesmith itself failed on {counted(len(summary.errors), 'program')}: see summary.json."


def steering(summary: Summary) -> str:
    """A known bug that is avoided shows in fewer programs than it would."""
    if not summary.steered:
        return ""
    return (
        f"{counted(summary.steered, 'program')} steered around {counted(len(summary.avoided), 'known bug')}"
    )


def coverage(summary: Summary) -> Iterator[str]:
    if not (record := summary.coverage):
        return
    for compiler, files in record.files.items():
        reached, total = (sum(getattr(own, name) for own in files.values()) for name in ("reached", "total"))
        yield (
            f"Reached {reached:,} of {total:,} branches of {compiler}, "
            f"and none in {len(unreached(files)):,} of its {counted(len(files), 'file')}"
        )
    if not record.files:
        yield f"Reached {counted(record.reached, 'pair')} of features, since no compiler has counters"
    if record.kept is not None:
        late = f", of which {record.not_run:,} did not run in time" * bool(record.not_run)
        yield f"The folder of --guided has {counted(record.kept, 'case')}{late}"


def unreached(files: Mapping[str, FileCoverage]) -> list[str]:
    """The largest first."""
    return sorted(
        (name for name, own in files.items() if not own.reached), key=lambda name: -files[name].total
    )


def programs(finding: FindingRecord) -> str:
    """How many showed it, and how sure that count is."""
    checked, predicted = sum(finding.checked.values()), finding.grounds.get(PREDICTION, 0)
    parts = [f"{predicted} predicted exactly"] * bool(predicted) + [f"{checked} checked by reduction"]
    return counted(finding.count, "program") + f" ({', '.join(parts)})" * bool(finding.grounds)


def title(finding: FindingRecord) -> str:
    if finding.not_a_bug:
        return f"{finding.known}, which is {finding.not_a_bug}"
    return finding.known or f"{finding.kind}{' (flaky)' * finding.flaky} on {', '.join(finding.targets)}"


def earlier_title(finding: EarlierFinding) -> str:
    name = f"finding {finding.id}, " * bool(finding.id)
    return finding.known or f"{name}{finding.kind} on {', '.join(finding.fails_on)}"


def without_header(case_text: str) -> str:
    first, _, rest = case_text.partition("\n")
    return (rest if first.startswith("format") else case_text).strip("\n")


def kernel_of(finding: FindingRecord, folder: Path) -> str:
    try:
        return without_header(file_of(folder, finding).read_text(encoding="utf-8-sig", errors="replace"))
    except UsageError:
        return f"# {finding.case} is missing"


def shortened(text: str, lines: int, width: int = 2000) -> str:
    kept = [line if len(line) <= width else f"{line[:width]} ..." for line in text.splitlines()]
    more = [f"... and {counted(len(kept) - lines, 'more line')}"] if len(kept) > lines else []
    return "\n".join([*kept[:lines], *more])

"""Merges campaigns into one summary, with one finding for each cause."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from cubesmith.harness.campaign import tally
from cubesmith.harness.campaign.archive import restored
from cubesmith.harness.campaign.earlier import combined
from cubesmith.harness.records.commands import for_any_machine, script_for
from cubesmith.harness.records.finding_file import FINDING_FILE, StoredFinding, stored_finding, write_finding
from cubesmith.harness.records.folder import FINDINGS, STATE_FILE, files_of_finding
from cubesmith.harness.records.summary import (
    SUMMARY_FILE,
    Coverage,
    FileCoverage,
    FindingRecord,
    Part,
    Summary,
    TargetRecord,
    file_of,
)
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError
from cubesmith.triage.corpus_entry import CASE_FILE
from cubesmith.triage.finding import PROGRAMS_LISTED, Finding
from cubesmith.triage.storage import load

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class Source:
    folder: Path
    summary: Summary


def _was_campaign(path: Path) -> bool:
    """Another program may have a `state.json` too."""
    has_state = (path / STATE_FILE).is_file() and b'"cubesmith"' in (path / STATE_FILE).read_bytes()
    return has_state or any(path.glob(f"{FINDINGS}/*/{FINDING_FILE}"))


def _folders_under(path: Path, out: Path) -> Iterator[Path]:
    if (path / SUMMARY_FILE).is_file():
        yield path
    elif _was_campaign(path):
        raise UsageError(f"{path} is a campaign that has lost its {SUMMARY_FILE}; resume it, or leave it out")
    else:
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.is_symlink() and child.resolve() != out.resolve():
                yield from _folders_under(child, out)


def sources_in(paths: Iterable[Path], out: Path, notify: Callable[[str], None]) -> list[Source]:
    """Each path is a campaign, or has some below it. One whose programs another has too is left out."""
    found = []
    for path in paths:
        if not path.is_dir():
            raise UsageError(f"there is no folder {path}")
        if not (folders := list(_folders_under(path, out))):
            raise UsageError(f"{path} holds no campaign: there is no {SUMMARY_FILE} in it or below it")
        found += [Source(folder, load(folder / SUMMARY_FILE, Summary)) for folder in folders]
    kept: list[Source] = []
    campaigns = [source.summary for source in found if not source.summary.merged]
    for source in sorted(found, key=lambda source: -source.summary.programs):
        if source.summary.merged and _is_report_of(source.summary, campaigns):
            notify(f"Counting {source.folder} as part of the campaigns that it is a report of")
            kept.append(Source(source.folder, _only_findings(source.summary)))
        elif larger := next((other for other in kept if _repeats(source.summary, other.summary)), None):
            notify(f"Counting {source.folder} as part of {larger.folder}, which has the same programs")
            kept.append(Source(source.folder, _only_findings(source.summary)))
        else:
            kept.append(source)
    for first, second in combinations(kept, 2):
        if any(_overlap(one, other) for one in first.summary.parts for other in second.summary.parts):
            notify(f"{first.folder} and {second.folder} share some programs, which are counted twice")
    return kept


def _only_findings(summary: Summary) -> Summary:
    """A second run of the same programs adds nothing to the counts, but may have met a flaky bug."""
    findings = [replace(finding, count=0) for finding in summary.findings]
    kept = Summary(version="", seed=None, profile=None, faults=[], parts=[], targets={})
    return replace(kept, findings=findings, earlier=summary.earlier)


def _is_same_run(one: Part, other: Part) -> bool:
    run = attrgetter(
        "version", "seed", "profile", "faults", "features_left_out", "targets", "guided", "neighbourhood"
    )
    return bool(run(one) == run(other))


def _overlap(one: Part, other: Part) -> bool:
    return _is_same_run(one, other) and any(program in other.done for program in one.done[: other.shards])


def _is_within(part: Part, other: Part) -> bool:
    ends = [*part.done[:2], *part.done[-1:]]
    return _is_same_run(part, other) and all(program in other.done for program in ends)


def _repeats(summary: Summary, larger: Summary) -> bool:
    versions = [
        {name: target.versions for name, target in side.targets.items()} for side in (summary, larger)
    ]
    return versions[0] == versions[1] and all(
        any(_is_within(p, q) for q in larger.parts) for p in summary.parts
    )


def _is_report_of(report: Summary, campaigns: Sequence[Summary]) -> bool:
    """They may have gone on since it was written."""

    def has_its_toolchains(campaign: Summary) -> bool:
        return all(
            name in report.targets and report.targets[name].versions.items() <= target.versions.items()
            for name, target in campaign.targets.items()
        )

    parts = [part for campaign in filter(has_its_toolchains, campaigns) for part in campaign.parts]
    return all(any(_is_within(part, other) for other in parts) for part in report.parts)


def _shared(values: Iterable[Value]) -> Value | None:
    first, *others = set(values)
    return None if others else first


def _added(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, counts), Counter[str]()))


def _merged_target(records: Sequence[TargetRecord]) -> TargetRecord:
    return replace(
        records[0],
        toolchain="; ".join(dict.fromkeys(record.toolchain for record in records)),
        versions={
            n: v for n, v in records[0].versions.items() if all(r.versions.get(n) == v for r in records)
        },
        passed=sum(record.passed for record in records),
        failed=sum(record.failed for record in records),
        unsupported=sum(record.unsupported for record in records),
        unsupported_because=_added(record.unsupported_because for record in records),
        features=_added(record.features for record in records),
        statements=sum(record.statements for record in records),
    )


def _merged_coverage(records: Sequence[Coverage]) -> Coverage | None:
    """Only counts are stored, so each file has the most that any one campaign reached."""
    files: dict[str, dict[str, FileCoverage]] = {}
    for compiler, theirs in (pair for record in records for pair in record.files.items()):
        ours = files.setdefault(compiler, {})
        ours |= {
            name: own for name, own in theirs.items() if name not in ours or own.reached > ours[name].reached
        }
    if not records:
        return None
    return Coverage(
        files=files,
        timeline=max(records, key=lambda record: (bool(record.files), record.reached)).timeline,
        programs=_added(record.programs for record in records),
        first_to_reach=_added(record.first_to_reach for record in records),
    )


def merged(sources: Sequence[Source], out: Path) -> Summary:
    """Copies each finding's files into the empty folder `out`. The wall time is the longest campaign's."""
    summaries = [source.summary for source in sources]
    parts = [part for summary in summaries for part in summary.parts]
    names = dict.fromkeys(name for summary in summaries for name in summary.targets)
    checked = [summary.earlier for summary in summaries if summary.earlier is not None]
    total = Summary(
        merged=True,
        version=_shared(summary.version for summary in summaries if summary.parts) or VERSION,
        seed=_shared(part.seed for part in parts),
        profile=_shared(part.profile for part in parts),
        faults=list(dict.fromkeys(fault for part in parts for fault in part.faults)),
        programs=sum(summary.programs for summary in summaries),
        discarded=sum(summary.discarded for summary in summaries),
        steered=sum(summary.steered for summary in summaries),
        avoided=_added(summary.avoided for summary in summaries),
        wall_seconds=max(summary.wall_seconds for summary in summaries),
        parts=sorted(parts, key=lambda part: (part.seed, part.shards, part.shard)),
        earlier=combined(finding for findings in checked for finding in findings) if checked else None,
        targets={
            n: _merged_target([summary.targets[n] for summary in summaries if n in summary.targets])
            for n in names
        },
        features=_added(summary.features for summary in summaries),
        coverage=_merged_coverage([summary.coverage for summary in summaries if summary.coverage]),
        lost_workers=sum(summary.lost_workers for summary in summaries),
        errors=[error for summary in summaries for error in summary.errors],
    )
    for summary in summaries:
        tally.add_seconds(total, summary.seconds)
    total.findings = [
        group.copied(out, f"{number:03}", names) for number, group in enumerate(_grouped(sources), start=1)
    ]
    return total


@dataclass(slots=True)
class _Group:
    """Findings with one cause. The first has the smallest case, and stands for them all."""

    finding: Finding
    stored: StoredFinding
    members: list[tuple[Path, FindingRecord]] = field(default_factory=list)  # each with its case

    def takes(self, other: Finding) -> bool:
        first = self.finding
        if first.known or other.known:
            return first.known == other.known
        if first.flaky or other.flaky:
            return first.flaky == other.flaky and bool(first.symptoms & other.symptoms)
        return first.case == other.case or (first.reduced and other.reduced and first.seems_to_be(other))

    def copied(self, out: Path, number: str, targets: Iterable[str]) -> FindingRecord:
        (path, first), records = self.members[0], [record for _, record in self.members]
        case = f"{FINDINGS}/{number}/{CASE_FILE}"
        for file in [path, *files_of_finding(path.parent, targets)]:
            copy = out / case if file == path else (out / case).parent / file.relative_to(path.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        cases = (
            file for other, _ in self.members for file in [other, *sorted(other.parent.glob("merged-*.case"))]
        )
        texts = dict.fromkeys(file.read_bytes() for file in cases if not file.is_symlink())
        for position, text in enumerate(list(texts)[1:], start=1):
            (out / case).with_stem(f"merged-{position}").write_bytes(text)
        same_case = [record for other, record in self.members if other.read_bytes() == path.read_bytes()]
        same_seed = [record for record in records if record.seed == first.seed]
        record = replace(
            first,
            id=number,
            case=case,
            count=sum(record.count for record in records) or len(first.programs),
            first_program=min(record.first_program for record in same_seed),
            last_program=max(record.last_program or 0 for record in same_seed),
            programs=sorted({program for record in same_seed for program in record.programs})[
                :PROGRAMS_LISTED
            ],
            targets=list(dict.fromkeys(target for record in records for target in record.targets)),
            fails_on={name: device for record in same_case[::-1] for name, device in record.fails_on.items()},
            seconds_to_find=min(record.seconds_to_find for record in records),
            symptoms=list(dict.fromkeys(symptom for record in records for symptom in record.symptoms)),
            grounds=_added(record.grounds for record in records if record.count) or first.grounds,
            checked=_added(record.checked for record in records if record.count) or first.checked,
            command=for_any_machine("run", case, first),
            in_base=all(record.in_base for record in records),
        )
        write_finding((out / case).parent, record, self.stored, script_for(record))
        return record


def _grouped(sources: Sequence[Source]) -> list[_Group]:
    members = [
        (file_of(source.folder, record), record) for source in sources for record in source.summary.findings
    ]
    groups: list[_Group] = []
    for path, record in sorted(
        members, key=lambda m: (not m[1].reduced, m[1].statements, m[1].first_program)
    ):
        finding = restored(record, path)
        if (group := next((group for group in groups if group.takes(finding)), None)) is None:
            groups.append(group := _Group(finding, stored_finding(path.parent)))
        group.finding.symptoms |= finding.symptoms
        group.members.append((path, record))
    return sorted(groups, key=lambda g: (bool(g.finding.known), min(r.first_program for _, r in g.members)))

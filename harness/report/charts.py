"""The numbers behind the page's plots and its table of features."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubesmith.harness.records.summary import Coverage, FindingRecord, Summary
from cubesmith.oracles.coverage import EXERCISABLE


@dataclass(frozen=True, slots=True)
class Timeline:
    """Step lines in a square of 100, with y downwards."""

    top: int
    seconds: float
    new: str
    known: str


def timeline(summary: Summary) -> Timeline:
    top = max(len(summary.new), len(summary.known), 1)
    seconds = max([summary.wall_seconds, 0.001, *(finding.seconds_to_find for finding in summary.findings)])

    def path(findings: Sequence[FindingRecord]) -> str:
        times = enumerate(sorted(finding.seconds_to_find for finding in findings), start=1)
        steps = (f"H{100 * time / seconds:.2f}V{100 - 100 * count / top:.2f}" for count, time in times)
        return f"M0 100{''.join(steps)}H100"

    return Timeline(top, seconds, path(summary.new), path(summary.known))


def coverage_path(coverage: Coverage, seconds: float) -> str:
    """A step line in a square of 100, with y downwards."""
    top, end = max(coverage.reached, 1), max([seconds, 0.001, *(time for time, _ in coverage.timeline)])
    steps = (f"H{100 * time / end:.2f}V{100 - 100 * count / top:.2f}" for time, count in coverage.timeline)
    return f"M0 100{''.join(steps)}H100"


def stage_shares(summary: Summary) -> list[tuple[str, float, float]]:
    """Each stage with its seconds and its percentage."""
    total = sum(summary.seconds.values()) or 1
    return [(stage, seconds, 100 * seconds / total) for stage, seconds in summary.seconds.items()]


@dataclass(frozen=True, slots=True)
class Family:
    name: str
    rows: list[tuple[str, list[int]]]  # a feature, and on each target the judged cases that executed it

    @property
    def never(self) -> list[str]:
        return [name for name, counts in self.rows if not any(counts)]

    @property
    def partly(self) -> list[str]:
        return [name for name, counts in self.rows if any(counts) and not all(counts)]


def families(summary: Summary) -> list[Family]:
    found: dict[str, Family] = {}
    for feature in dict.fromkeys([*EXERCISABLE, *summary.features]):
        family, _, name = feature.partition(":")
        counts = [target.features.get(feature, 0) for target in summary.targets.values()]
        found.setdefault(family, Family(family, [])).rows.append((name, counts))
    return list(found.values())

"""Which findings the base of a change has too."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from cubesmith.harness.history.commits import Repository
from cubesmith.harness.history.probe import Probe, Setting
from cubesmith.harness.records.summary import FindingRecord
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import Notify

FLAKY_TRIES = 10


@dataclass(frozen=True, slots=True)
class Base:
    repository: Repository
    commit: str
    probe: Probe

    def having(self, findings: Iterable[FindingRecord], out: Path, notify: Notify) -> set[str]:
        """Their numbers. A base that cannot be tested has none."""
        if not (findings := list(findings)):
            return set()
        notify(f"Running the findings on the base, {self.repository.title(self.commit)}")
        with self.repository.scratch() as scratch:
            try:
                setting = scratch.at(self.commit)
                return {finding.id for finding in findings if self._has(finding, out, setting)}
            except UsageError as error:
                notify(f"The base cannot be tested, so every finding counts as new: {error}")
                return set()

    def _has(self, finding: FindingRecord, out: Path, base: Setting) -> bool:
        """A reduction may slip from a new bug into an old one, so the program itself must fail there too."""
        files = sorted((out / finding.case).parent.glob("*.case"))
        cases, tries = (
            [file.read_text(encoding="utf-8") for file in files],
            FLAKY_TRIES if finding.flaky else 1,
        )
        has_failed = False
        for target in finding.fails_on or [finding.target]:
            now = self.probe.seen(Setting(self.repository.plugins), target, cases, tries)
            then = self.probe.seen(base, target, cases, tries)
            pairs = [(ours, theirs) for ours, theirs in zip(now, then, strict=True) if ours.symptom]
            if not all(ours.is_like(theirs) for ours, theirs in pairs):
                return False
            has_failed |= bool(pairs)
        return has_failed


def base_named(name: str, plugins: Sequence[str], build: str | None, probe: Probe) -> Base:
    """With no plug-in from a repository, the base would be the same compiler, and excuse everything."""
    if not (repository := Repository.holding(plugins, build)):
        raise UsageError("--base needs a plug-in or a checkout that lies in a git repository")
    return Base(repository, repository.commit(name), probe)

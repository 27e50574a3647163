"""Which findings the base of a change has too."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cubesmith.compilers.catalog import DRIVERS, OUR_COMPILERS
from cubesmith.harness.history.commits import Repository
from cubesmith.harness.history.probe import Probe, Seen, Setting
from cubesmith.harness.history.scratch import Scratch, scratch_of
from cubesmith.harness.records.summary import FindingRecord
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import Notify

FLAKY_TRIES = 10


@dataclass(frozen=True, slots=True)
class Base:
    revision: str
    repositories: Mapping[str, Repository | None]  # by the name of each plug-in that was given
    probe: Probe

    def having(self, findings: Iterable[FindingRecord], out: Path, notify: Notify) -> set[str]:
        """Their numbers. A base that cannot be tested has none."""
        old = {finding.id: finding for finding in findings}
        for name in sorted({_compiler(target) for finding in old.values() for target in _targets(finding)}):
            if name not in self.repositories and (name in OUR_COMPILERS or name in DRIVERS):
                continue  # no commit of the user's changes it
            own = [finding for finding in old.values() if name in map(_compiler, _targets(finding))]
            try:
                new = self._new_in(name, own, out, notify) if own else []
            except UsageError as error:
                notify(f"The base of {name} cannot be tested, so its findings count as new: {error}")
                new = own
            for finding in new:
                del old[finding.id]
        return set(old)

    def _new_in(
        self, name: str, findings: list[FindingRecord], out: Path, notify: Notify
    ) -> list[FindingRecord]:
        if not (repository := self.repositories.get(name)):
            raise UsageError("no --plugin names it in a git repository")
        commit = repository.commit(self.revision)
        notify(f"Running the findings on the base of {name}, {repository.title(commit)}")
        with scratch_of(repository) as scratch:
            then = _Then(scratch, scratch.at(commit), repository.code_changed_since(commit), self.probe)
            return [
                finding
                for finding in findings
                if not all(then.has(finding, out, t) for t in _targets(finding) if _compiler(t) == name)
            ]


@dataclass(frozen=True, slots=True)
class _Then:
    scratch: Scratch
    setting: Setting
    changed: Sequence[Path]
    probe: Probe

    def has(self, finding: FindingRecord, out: Path, target: str) -> bool:
        """A reduction may slip from a new bug into an old one, so the program itself must fail there too."""
        files = sorted((out / finding.case).parent.glob("*.case"))
        cases = [file.read_text(encoding="utf-8") for file in files]

        def seen(setting: Setting, cases: Sequence[str]) -> list[Seen]:
            return self.probe.seen(setting, target, cases, FLAKY_TRIES if finding.flaky else 1)

        today = zip(cases, seen(Setting([self.scratch.repository.plugin]), cases), strict=True)
        failing = {case: now for case, now in today if now.symptom}
        if not failing or not all(map(Seen.is_like, failing.values(), seen(self.setting, list(failing)))):
            return False
        case, now = failing.popitem()
        if doubt := self.scratch.why_it_tells_nothing(now, lambda bare: seen(bare, [case])[0], self.changed):
            raise UsageError(doubt)
        return True


def _targets(finding: FindingRecord) -> Sequence[str]:
    return list(finding.fails_on or [finding.target])


def _compiler(target: str) -> str:
    return target.partition(":")[0]


def base_named(revision: str, plugins: Sequence[str], build: str | None, probe: Probe) -> Base:
    """With no plug-in from a repository, the base would be the same compiler, and excuse everything."""
    repositories = {option.partition("=")[0]: Repository.holding(option, build) for option in plugins}
    if not (found := list(filter(None, repositories.values()))):
        raise UsageError("--base needs a plug-in or a checkout that lies in a git repository")
    if not any(repository.found(revision) for repository in found):
        found[0].commit(revision)  # which raises
    return Base(revision, repositories, probe)

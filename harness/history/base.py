"""Which findings the base of a change has too."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cubesmith.compilers.catalog import DRIVERS, OUR_COMPILERS
from cubesmith.harness.history.commits import Repository
from cubesmith.harness.history.probe import Probe, Seen, Setting
from cubesmith.harness.history.scratch import Scratch, run_build, scratch_of
from cubesmith.harness.records.folder import programs_of_finding
from cubesmith.harness.records.summary import FindingRecord
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.discovery.fetch import Notify

# Told of a case that the base passes, of a finding whose reduced case it fails. It gets the finding's number,
# the target, that case, and what tells whether the base passes another.
OnWidened = Callable[[str, str, str, Callable[[str], bool]], None]


@dataclass(frozen=True, slots=True)
class Base:
    revision: str
    repositories: Mapping[str, Repository | None]  # by the name of each plug-in that was given
    probe: Probe

    def having(
        self, findings: Iterable[FindingRecord], out: Path, notify: Notify, on_widened: OnWidened
    ) -> set[str]:
        """Their numbers. A base that cannot be tested has none."""
        old = {finding.id: finding for finding in findings}
        for name in sorted({_compiler(target) for finding in old.values() for target in _targets(finding)}):
            if name not in self.repositories and (name in OUR_COMPILERS or name in DRIVERS):
                continue  # no commit of the user's changes it
            own = [finding for finding in old.values() if name in map(_compiler, _targets(finding))]
            try:
                new = self._new_in(name, own, out, notify, on_widened) if own else []
            except UsageError as error:
                notify(f"The base of {name} cannot be tested, so its findings count as new: {error}")
                new = own
            for finding in new:
                del old[finding.id]
        return set(old)

    def _new_in(
        self, name: str, findings: list[FindingRecord], out: Path, notify: Notify, on_widened: OnWidened
    ) -> list[FindingRecord]:
        if not (repository := self.repositories.get(name)):
            raise UsageError("no --plugin names it in a git repository")
        commit = repository.commit(self.revision)
        notify(f"Running the findings on the base of {name}, {repository.title(commit)}")
        with scratch_of(repository) as scratch:
            changed = repository.code_changed_since(commit)
            then = _Then(scratch, scratch.at(commit), changed, self.probe, on_widened)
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
    on_widened: OnWidened

    def has(self, finding: FindingRecord, out: Path, target: str) -> bool:
        """A reduction may slip from a new bug into an old one, and a change may widen an old one."""
        reduced, is_flaky = out / finding.case, finding.flaky
        beside = sorted(set(reduced.parent.glob("*.case")) - {reduced})
        with (
            self.probe.opened(Setting([self.scratch.repository.plugin]), target, is_flaky) as today,
            self.probe.opened(self.setting, target, is_flaky) as then,
        ):

            def passes(case: str) -> bool:
                return then(case).verdict is None

            shared: tuple[str, Seen] | None = None
            for case in map(_text_of, [reduced, *beside]):
                if not (now := today(case)).symptom:
                    continue
                if not now.is_like(then(case)):
                    if shared and passes(case):
                        self.on_widened(finding.id, target, case, passes)
                    return False
                shared = shared or (case, now)
            if not shared:
                return False
            # Where the base refuses a program, or meets another bug first, the change has broken nothing.
            for case in map(_text_of, programs_of_finding(reduced.parent)):
                if passes(case) and today(case).is_like(shared[1]):
                    self.on_widened(finding.id, target, case, passes)
                    return False
        self._check_that_it_ran(*shared, target, is_flaky)
        return True

    def _check_that_it_ran(self, case: str, now: Seen, target: str, is_flaky: bool) -> None:
        run = partial(self.probe.seen, target=target, case=case, is_flaky=is_flaky)
        if doubt := self.scratch.why_it_tells_nothing(now, run, self.changed):
            raise UsageError(doubt)


def _text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def _targets(finding: FindingRecord) -> Sequence[str]:
    return list(finding.fails_on or [finding.target])


def _compiler(target: str) -> str:
    return target.partition(":")[0]


def base_named(
    revision: str, plugins: Sequence[str], build: str | None, probe: Probe, notify: Notify
) -> Base:
    """With no plug-in from a repository, the base would be the same compiler, and excuse everything."""
    repositories = {option.partition("=")[0]: Repository.holding(option, build) for option in plugins}
    if not (found := list(filter(None, repositories.values()))):
        raise UsageError("--base needs a plug-in or a checkout that lies in a git repository")
    if not any(repository.found(revision) for repository in found):
        found[0].commit(revision)  # which raises
    for home in dict.fromkeys(repository.home for repository in found if build):
        notify(f"Building in {home}: {build}")
        run_build(str(build), home)  # or an outdated build would pass for the change
    return Base(revision, repositories, probe)

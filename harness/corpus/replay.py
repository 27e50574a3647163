"""Runs corpus entries and plain cases again, and compares what happens with what is expected."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cubesmith.compilers.catalog import compiler_names
from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, Verdict, Verdicts
from cubesmith.compilers.selection import choose_targets
from cubesmith.harness.project.settings import Project
from cubesmith.harness.records.plugin_paths import plugins_of
from cubesmith.harness.text import seconds_in
from cubesmith.language.errors import UsageError
from cubesmith.oracles.valid_case import load_valid_case
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.runtimes.core.defaults import TIMEOUT_SECONDS
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.corpus_entry import CASE_FILE, ENTRY_FILE, PASS, SEEDED, TOOLCHAIN, Entry
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.explaining import Explainer
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.screening import known_causes

SKIPPED, OK, KNOWN, FIXED, FAILED = "skipped", "ok", "known", "fixed", "FAILED"
_BY_WEIGHT = (SKIPPED, OK, KNOWN, FIXED, FAILED)
_AS_EXPECTED = (OK, "")
UNEXPLAINED = "the entry's rule does not explain all of this failure, so a campaign may call it new"


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    remarks: list[tuple[str, str]]  # for each check, a status and any sentence

    @property
    def status(self) -> str:
        return max((status for status, _ in self.remarks), key=_BY_WEIGHT.index, default=SKIPPED)


def outcome_of(verdict: Verdict) -> str:
    return verdict.kind if isinstance(verdict, Failure) else PASS


def plain_cases_in(path: Path) -> list[Path]:
    """Case files that belong to no corpus entry."""
    if not path.exists():
        raise UsageError(f"there is no file or folder {path}")
    files = sorted(path.rglob("*.case")) if path.is_dir() else [path]
    return [file for file in files if file == path or not file.with_name(ENTRY_FILE).exists()]


def _verdicts(judge: Judge, trial: Trial) -> Verdicts:
    return _supported(judge.judge([trial])[0])


def _supported(verdicts: Verdicts) -> Verdicts:
    return {target: verdict for target, verdict in verdicts.items() if not isinstance(verdict, Unsupported)}


def _is_open_on(entry: Entry, target: TargetName) -> bool:
    return entry.origin == TOOLCHAIN and entry.is_open and entry.expected[str(target)] != PASS


class Replayer:
    def __init__(self, judge: Judge, known: Sequence[KnownBug] = (), project: Project | None = None) -> None:
        self.judge, self.known, self.project = judge, known, project

    def plain(self, path: Path) -> Replayed:
        verdicts = _verdicts(self.judge, Trial(load_valid_case(path))).items()
        return Replayed(
            str(path),
            [(FAILED, _describe(t, v)) if isinstance(v, Failure) else _AS_EXPECTED for t, v in verdicts],
        )

    def _lost_compilers(self, entry: Entry) -> list[str]:
        """Once a plug-in is renamed, its regression tests would be skipped for good."""
        project = self.project
        if not (project and entry.origin == TOOLCHAIN and not entry.is_open):
            return []
        there = compiler_names([*project.settings.plugins, *(name.compiler for name in self.judge.targets)])
        wanted = {target.partition(":")[0] for target in entry.expected}
        is_ours = entry.folder.resolve().is_relative_to(project.corpus.resolve())
        return sorted(wanted) if is_ours and wanted.isdisjoint(there) else []

    def entry(self, entry: Entry) -> Replayed:
        if lost := self._lost_compilers(entry):
            words = f"the settings have no plug-in {lost[0]}; if it was renamed, do so in {ENTRY_FILE} too"
            return Replayed(entry.name, [(FAILED, words)])
        trial = Trial(load_valid_case(entry.folder / CASE_FILE))
        # Elsewhere, a toolchain's case may show another toolchain's bug, which has an entry of its own.
        asked = [t for t in self.judge.targets if entry.origin != TOOLCHAIN or str(t) in entry.expected]
        every = self.judge.until_failure(trial, asked, is_flaky=entry.is_flaky)
        verdicts = _supported(every)
        if not verdicts and entry.origin == TOOLCHAIN and not entry.is_open:
            return Replayed(entry.name, [(SKIPPED, f"{t}: unsupported: {why}") for t, why in every.items()])
        listed = [t for t in verdicts if str(t) in entry.expected and not self._is_elsewhere(entry, t)]
        # Compiling alone says nothing of a wrong result.
        telling = [
            t for t in listed if self.judge.target(t).executes or entry.expected[str(t)] != "wrong-result"
        ]
        remarks = [self._remark(entry, t, verdicts[t]) for t in telling]
        if entry.rule is not None:
            still = [t for t, (status, _) in zip(telling, remarks, strict=True) if status == KNOWN]
            remarks += self._rule_remarks(entry, trial, {t: verdicts[t] for t in still})
        if unlisted := {t: verdict for t, verdict in verdicts.items() if t not in listed}:
            remarks += self._unlisted_remarks(trial, unlisted)
        if entry.origin == SEEDED:
            for target, verdict in _verdicts(self.judge.with_faults(entry.faults), trial).items():
                if (expected := entry.expected.get(str(target))) and outcome_of(verdict) != expected:
                    found = outcome_of(verdict)
                    remarks.append((FAILED, f"{target}: with the fault, expected {expected} but got {found}"))
        return Replayed(entry.name, remarks)

    def _is_elsewhere(self, entry: Entry, target: TargetName) -> bool:
        """Whether the case fails on that target only with other versions, or on another device."""
        return _is_open_on(entry, target) and not entry.affects(target, self.judge.target(target).versions)

    def _rule_remarks(self, entry: Entry, trial: Trial, verdicts: Verdicts) -> Iterator[tuple[str, str]]:
        examiner, bug = Examiner(self.judge), KnownBug(entry, frozenset(verdicts))
        evidence = examiner.evidence_from(trial, verdicts)
        for target in verdicts:
            if not Explainer(examiner, target, [bug], is_reduced=True).explain(evidence).claims:
                yield FAILED, f"{target}: {UNEXPLAINED}"

    def _unlisted_remarks(self, trial: Trial, verdicts: Verdicts) -> Iterator[tuple[str, str]]:
        """A target that the entry says nothing of must pass, but for its own known bugs."""
        verdicts, causes = known_causes(Examiner(self.judge), trial, verdicts, self.known)
        for target, verdict in verdicts.items():
            if not isinstance(verdict, Failure):
                yield _AS_EXPECTED
            elif target in causes:
                yield KNOWN, f"{target}: {verdict.kind} (known: {', '.join(causes[target])})"
            else:
                yield FAILED, _describe(target, verdict)

    def _remark(self, entry: Entry, target: TargetName, verdict: Verdict) -> tuple[str, str]:
        """For a target that the entry lists, and that is not elsewhere."""
        found, expected_here = self.judge.target(target), _is_open_on(entry, target)
        if not isinstance(verdict, Failure):
            if expected_here:
                return (
                    FIXED,
                    f"{target} now passes with {found.describe()}; narrow the entry's versions, "
                    f"or run `cubesmith corpus close {entry.name}`",
                )
            return _AS_EXPECTED
        if expected_here and verdict.kind == entry.expected[str(target)]:
            return KNOWN, _describe(target, verdict)
        return FAILED, _describe(target, verdict)


def _describe(target: TargetName, failure: Failure) -> str:
    return f"{target}: {failure.kind}: {failure.message}"


def replayer_for(project: Project) -> Replayer:
    """On the targets of its settings. The caller closes its judge."""
    settings, plugins = project.settings, plugins_of(project).values()
    may_fetch = not (
        settings.system_toolchains or os.environ.get("CUBESMITH_SYSTEM_TOOLCHAINS") in ("1", "true")
    )
    targets = choose_targets(settings.target_names, may_fetch, print, plugins)
    timeout = seconds_in(str(settings.timeout or TIMEOUT_SECONDS), f"{project.file}: timeout")
    return Replayer(Judge(targets, timeout), known_bugs(project.corpus, targets), project)

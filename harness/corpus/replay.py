"""Runs corpus entries and plain cases again, and compares what happens with what is expected."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.artifact import Failure, Unsupported
from harness.corpus.entry import CASE_FILE, ENTRY_FILE, PASS, SEEDED, TOOLCHAIN, Entry
from harness.errors import UsageError
from harness.faults.catalog import stack_with
from harness.judge import Judge, Verdict
from harness.subjects import load_subject
from harness.targets import Target
from harness.trial import Trial
from kernel_compiler.stack import Stack

OK, KNOWN, FIXED, FAILED = "ok", "known", "fixed", "FAILED"
_BY_WEIGHT = (OK, KNOWN, FIXED, FAILED)


@dataclass(frozen=True, slots=True)
class Replayed:
    name: str
    remarks: list[tuple[str, str]]  # a status and a sentence

    @property
    def status(self) -> str:
        return max((status for status, _ in self.remarks), key=_BY_WEIGHT.index, default=OK)


def outcome_of(verdict: Verdict) -> str:
    return verdict.kind if isinstance(verdict, Failure) else PASS


def plain_cases_in(path: Path) -> list[Path]:
    """Case files that belong to no corpus entry."""
    if not path.exists():
        raise UsageError(f"there is no file or folder {path}")
    files = sorted(path.rglob("*.case")) if path.is_dir() else [path]
    return [file for file in files if file == path or not file.with_name(ENTRY_FILE).exists()]


class Replayer:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge

    def _verdicts(self, path: Path, stack: Stack) -> Iterator[tuple[Target, Verdict]]:
        (verdicts,) = self.judge.judge([Trial(load_subject(path), stack)])
        return (
            (target, verdict) for target, verdict in verdicts.items() if not isinstance(verdict, Unsupported)
        )

    def plain(self, path: Path, stack: Stack) -> Replayed:
        failed = [(t, v) for t, v in self._verdicts(path, stack) if isinstance(v, Failure)]
        return Replayed(str(path), [(FAILED, _describe(target, failure)) for target, failure in failed])

    def entry(self, entry: Entry, stack: Stack) -> Replayed:
        path = entry.folder / CASE_FILE
        remarks = [remark for t, v in self._verdicts(path, stack) if (remark := self._remark(entry, t, v))]
        if entry.origin == SEEDED:
            for target, verdict in self._verdicts(path, stack_with(entry.faults)):
                if (expected := entry.expected.get(str(target))) and outcome_of(verdict) != expected:
                    found = outcome_of(verdict)
                    remarks.append((FAILED, f"{target}: with the fault, expected {expected} but got {found}"))
        return Replayed(entry.name, remarks)

    def _remark(self, entry: Entry, target: Target, verdict: Verdict) -> tuple[str, str] | None:
        if entry.origin == TOOLCHAIN and str(target) not in entry.expected:
            return None  # the case may show another toolchain's bug there, which has an entry of its own
        installation = self.judge.installations[target]
        fails_here = entry.expected.get(str(target), PASS) != PASS
        expected_here = fails_here and entry.is_open and entry.affects(target, installation.toolchain)
        if not isinstance(verdict, Failure):
            if expected_here:
                return (
                    FIXED,
                    f"{target} now passes with {installation.describe()}; narrow the entry's versions",
                )
            return None
        if expected_here and verdict.kind == entry.expected[str(target)]:
            return KNOWN, _describe(target, verdict)
        return FAILED, _describe(target, verdict)


def _describe(target: Target, failure: Failure) -> str:
    return f"{target}: {failure.kind}: {failure.message}"

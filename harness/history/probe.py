"""Runs cases on another revision of a compiler, in a process that has seen no other."""

import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets
from cubesmith.language.errors import UsageError
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.runtimes.workers.worker import USERS_PATH, Worker
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.symptoms import Symptom


@dataclass(frozen=True, slots=True)
class Setting:
    """Where a revision is to be found."""

    plugins: Sequence[str]
    folder: Path = field(default_factory=Path.cwd)
    python_path: Sequence[Path] = ()  # ahead of whatever is installed
    path: Sequence[Path] = ()  # in place of PATH


@dataclass(frozen=True, slots=True)
class Seen:
    verdict: Failure | Unsupported | None
    symptom: Symptom | None
    versions: Mapping[str, str]

    def is_like(self, other: "Seen") -> bool:
        """Whether both fail, and in the same way."""
        if not (self.symptom and other.symptom):
            return False
        if self.symptom.names_its_cause or other.symptom.names_its_cause:
            return (self.symptom.kind, self.symptom.detail) == (other.symptom.kind, other.symptom.detail)
        return self.symptom.kind == other.symptom.kind


@dataclass(frozen=True, slots=True)
class Probe:
    timeout: float
    may_fetch: bool

    @contextmanager
    def opened(
        self, setting: Setting, target: str, is_flaky: bool = False
    ) -> Iterator[Callable[[str], Seen]]:
        """Gives what runs a case until it fails. That raises UsageError if the target does not work there."""
        worker = Worker(f"{__name__}:_Inside", setting, self, target)

        def seen(case: str) -> Seen:
            result: Seen | UsageError = worker.call("seen", case, is_flaky, timeout=math.inf)
            if isinstance(result, UsageError):
                raise result
            return result

        try:
            yield seen
            if worker.has_served:
                worker.call("close", timeout=math.inf)
        finally:
            worker.stop()

    def seen(self, setting: Setting, target: str, case: str, is_flaky: bool = False) -> Seen:
        with self.opened(setting, target, is_flaky) as seen:
            return seen(case)


class _Inside:
    def __init__(self, setting: Setting, probe: Probe, target: str) -> None:
        self._setting, self._probe, self._target = setting, probe, target
        paths = list(map(str, setting.python_path))
        os.chdir(setting.folder)
        sys.path[:0] = paths
        os.environ[USERS_PATH] = os.pathsep.join(filter(None, [*paths, os.environ[USERS_PATH]]))
        os.environ["PATH"] = os.pathsep.join(map(str, setting.path or os.get_exec_path()))
        # Python would take a cached module for a file of the same size that is checked out within a second.
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    @cached_property
    def _judge(self) -> Judge:
        probe, plugins = self._probe, self._setting.plugins
        return Judge(choose_targets([self._target], probe.may_fetch, lambda _: None, plugins), probe.timeout)

    def seen(self, case: str, is_flaky: bool) -> Seen | UsageError:
        try:
            (name, found), *_ = self._judge.targets.items()
            trial = Trial(validated(read_case(case)))
            verdicts = self._judge.until_failure(trial, [name], is_flaky=is_flaky)
            evidence = Examiner(self._judge).evidence_from(trial, verdicts)
        except UsageError as error:
            self.close()
            return UsageError(str(error))
        return Seen(evidence.verdicts[name], evidence.symptoms.get(name), found.versions)

    def close(self) -> None:
        if judge := vars(self).pop("_judge", None):
            judge.close()

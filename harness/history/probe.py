"""Runs cases on another revision of a compiler, in a process that has seen no other."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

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

    def seen(self, setting: Setting, target: str, cases: Sequence[str], tries: int = 1) -> list[Seen]:
        """Each case is run until it fails. Raises UsageError if the target does not work there."""
        worker = Worker(f"{__name__}:_Inside", setting, self)
        try:
            result: list[Seen] | UsageError = worker.call("seen", target, cases, tries, timeout=math.inf)
        finally:
            worker.stop()
        if isinstance(result, UsageError):
            raise result
        return result


class _Inside:
    def __init__(self, setting: Setting, probe: Probe) -> None:
        self._setting, self._probe = setting, probe
        paths = list(map(str, setting.python_path))
        os.chdir(setting.folder)
        sys.path[:0] = paths
        os.environ[USERS_PATH] = os.pathsep.join(filter(None, [*paths, os.environ[USERS_PATH]]))
        os.environ["PATH"] = os.pathsep.join(map(str, setting.path or os.get_exec_path()))
        # Python would take a cached module for a file of the same size that is checked out within a second.
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    def seen(self, target: str, cases: Sequence[str], tries: int) -> list[Seen] | UsageError:
        try:
            targets = choose_targets([target], self._probe.may_fetch, lambda _: None, self._setting.plugins)
            (name, found), *_ = targets.items()
            with closing(Judge(targets, self._probe.timeout)) as judge:
                results = []
                for text in cases:
                    for _ in range(tries):
                        if (evidence := Examiner(judge).examine(validated(read_case(text)), [name])).symptoms:
                            break
                    results.append(Seen(evidence.verdicts[name], evidence.symptoms.get(name), found.versions))
                return results
        except UsageError as error:
            return UsageError(str(error))

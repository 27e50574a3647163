"""Judges a campaign's programs with the compiler as it is here. Only what it compiles differently is run."""

import hashlib
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from cubesmith.compilers.builtin.compilation import Compilation
from cubesmith.compilers.builtin.stack import Stack
from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge, failures
from cubesmith.compilers.selection import absent_in, choose_targets
from cubesmith.generators.programs import generated
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.screening import screen

UNCHANGED, SURVIVED, KILLED = "unchanged", "SURVIVED", "killed"
_TARGETS = ("cuda-host", "wgpu")
_TIMEOUT, _LARGEST_BATCH = 6, 16

Outputs = dict[str, bytes]  # a digest for each language


def _outputs(valid: ValidCase) -> Outputs:
    compilation, found = Compilation(valid.case, Stack(), valid.plane_size), {}
    for language in ("cuda", "wgsl"):
        try:
            artifact = compilation.artifact(language)
            text = repr(([module.source for module in artifact.modules], artifact.dispatches))
        except Exception as error:  # the judge will tell whether it is a failure
            text = repr(error)
        found[language] = hashlib.sha256(text.encode()).digest()
    return found


def record(path: Path, seed: int, programs: int) -> None:
    absent = absent_in(choose_targets(_TARGETS, True, print))
    with path.open("wb") as file:
        for program in range(programs):
            valid, _ = generated(seed, "default", program, absent=absent)
            pickle.dump((valid, _outputs(valid)), file)


def _changed(path: Path) -> Iterator[tuple[int, ValidCase, set[str]]]:
    with path.open("rb") as file:
        number = 0
        while file.peek():
            valid, before = pickle.load(file)
            number += 1
            if languages := {name for name, now in _outputs(valid).items() if now != before[name]}:
                yield number, valid, languages


def _first_failure(judge: Judge, batch: Sequence[tuple[int, ValidCase, set[str]]]) -> str | None:
    """That no known bug explains."""
    trials = [Trial(valid) for _, valid, _ in batch]
    names: list[TargetName] = [n for n in judge.targets if any(n.language in own for *_, own in batch)]
    for (number, *_), trial, verdicts in zip(batch, trials, judge.judge(trials, names), strict=True):
        if failures(verdicts):
            screened = screen(Examiner(judge), trial, verdicts, known_bugs(None, judge.targets))
            for target in screened.unexplained.symptoms:
                return f"{KILLED} by program {number} ({screened.unexplained.failure(target).kind})"
    return None


def fate(path: Path) -> str:
    changed, count = _changed(path), 0
    with ExitStack() as stack:
        judge = None
        while batch := [
            found for _, found in zip(range(min(count + 1, _LARGEST_BATCH)), changed, strict=False)
        ]:
            judge = judge or stack.enter_context(
                closing(Judge(choose_targets(_TARGETS, True, print), _TIMEOUT))
            )
            count += len(batch)
            if death := _first_failure(judge, batch):
                return death
    return f"{SURVIVED} {count} changed programs" if count else UNCHANGED


if __name__ == "__main__":
    print(fate(Path(sys.argv[1])))

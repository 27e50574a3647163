"""What `cubesmith run` says of a case beside its verdicts, so that a pass is not overrated."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cubesmith.compilers.core.target import Target
from cubesmith.compilers.core.trial import Trial
from cubesmith.harness.text import counted
from cubesmith.language.case import TAPE_STATUS, Case
from cubesmith.language.violations import PREFIX
from cubesmith.oracles.comparison import mismatches
from cubesmith.oracles.expectation import Expectation
from cubesmith.oracles.interpreter.outputs import Refusal
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.triage.corpus_entry import ENTRY_FILE, PASS, load_entry


def remarks_on(valid: ValidCase, judged_by: Iterable[Target]) -> Iterator[str]:
    for number, launch in enumerate(valid.expectation.launches, start=1):
        if isinstance(launch, Refusal):
            yield f"Launch {number} is one that a compiler must refuse: {launch.reason}"
        elif TAPE_STATUS in launch and launch[TAPE_STATUS].values[0]:
            yield f"Launch {number} is one that must report an exhausted pool: it needs more tape_slabs"
    rules = valid.case.spellings if isinstance(valid.case, Case) else ()
    for rule in (name for name in rules if name.startswith(PREFIX)):
        yield f"Where `direct` prints {rule}, a pass means that the source was refused."
    by_count: dict[str, list[str]] = {}
    for target in (target for target in judged_by if target.executes):
        by_count.setdefault(_values_checked(target.expectation(valid)), []).append(str(target.name))
    for words, names in by_count.items():
        yield f"{'A run' if len(by_count) == 1 else 'A run on ' + ', '.join(names)} checks {words}"


def _values_checked(expectation: Expectation) -> str:
    """It depends on the target's float rules."""
    launches = (launch for launch in expectation.launches if not isinstance(launch, Refusal))
    outputs = [output for launch in launches for output in launch.values()]
    values = sum(output.values.size for output in outputs)
    unknown = sum(int((np.isnan(output.radius) & output.written).sum()) for output in outputs)
    return f"{counted(values - unknown, 'value')}." + f" {unknown} more may be anything." * bool(unknown)


def value_tables(trial: Trial, judged_by: Iterable[Target]) -> Iterator[tuple[str, list[list[str]]]]:
    """For each target that ran the case, a title and a row for every value."""
    for target in (target for target in judged_by if target.name in trial.outputs):
        rows = [["", "expected", "actual", ""]]
        for position, actual in trial.outputs[target.name].outputs.items():
            outputs = target.expectation(trial.valid).launches[position]
            assert not isinstance(outputs, Refusal)
            for name in (name for name in outputs if name in actual):
                compared = partial(mismatches, position + 1, name, outputs[name], actual[name])
                wrong = {(value.element, value.lane) for value in compared()}
                for value in compared(with_right_ones=True):
                    place, expected, found = value.in_words
                    expected = (
                        "anything" if math.isnan(value.bound) and value.expected is not None else expected
                    )
                    rows.append([place, expected, found, "wrong" * ((value.element, value.lane) in wrong)])
        yield f"Values on {target.name}:", rows


def where_it_fails(case: Path) -> Iterator[str]:
    if (case.parent / ENTRY_FILE).is_file():
        entry = load_entry(case.parent)
        if failing := [name for name, outcome in entry.expected.items() if outcome != PASS]:
            faults = "".join(f" --inject {fault}" for fault in entry.faults)
            yield f"Its corpus entry expects a failure with --targets {','.join(failing)}{faults}"

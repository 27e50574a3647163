"""What the oracle expects of a case: every output of every launch."""

from dataclasses import dataclass

import numpy as np

from kernel_language.case import Case, Launch
from kernel_language.types import F32, Line, Scalar, scalar_of
from oracles import float_bounds
from oracles.interpreter import Interpreter
from oracles.invalid import InvalidCase
from oracles.storage import Memory
from oracles.values import Mask, Values, numbers_of


@dataclass(frozen=True, slots=True, eq=False)
class ExpectedOutput:
    """Arrays shaped (elements,) or (elements, lanes). A radius of NaN accepts any value."""

    element: Scalar | Line
    values: Values
    radius: Values
    written: Mask
    writer: Values  # the unit that wrote each element, or -1

    def contradicts(self, other: "ExpectedOutput") -> bool:
        """Whether no contents of the buffer could satisfy both."""
        with np.errstate(invalid="ignore"):
            apart = np.abs(self.values.astype(np.float64) - other.values) > self.radius + other.radius
        return bool(((self.written != other.written) | (self.written & apart)).any())


@dataclass(frozen=True, slots=True, eq=False)
class Expectation:
    launches: tuple[dict[str, ExpectedOutput], ...]
    features: frozenset[str]  # what at least one unit executed
    steps: int


def expect(case: Case) -> Expectation:
    """Runs a well-formed case, or raises InvalidCase."""
    launches, features, steps = [], set(), 0
    with np.errstate(all="ignore"):
        for number, launch in enumerate(case.launches, start=1):
            features.add("launch:checked" if launch.checked else "launch:unchecked")
            if launch.units == 0:
                launches.append(_untouched(case, launch))
                continue
            interpreter = Interpreter(case.helpers, case.kernel.parameters, launch)
            interpreter.steps = steps
            try:
                interpreter.run_block(case.kernel.body)
            except InvalidCase as invalid:
                if len(case.launches) > 1:
                    invalid.cause = f"launch {number}: {invalid.cause}"
                raise
            steps = interpreter.steps
            features |= interpreter.features
            launches.append(outputs_in(interpreter.memories))
    return Expectation(tuple(launches), frozenset(features), steps)


def _untouched(case: Case, launch: Launch) -> dict[str, ExpectedOutput]:
    one_cube = Launch(launch.cube_dim, (1, 1, 1), launch.checked, launch.arguments)
    return outputs_in(Interpreter((), case.kernel.parameters, one_cube).memories)


def outputs_in(memories: dict[str, Memory]) -> dict[str, ExpectedOutput]:
    outputs = {}
    for name, memory in memories.items():
        if memory.type.writable:
            data, written = memory.data[: memory.length], memory.written[: memory.length]
            radius = float_bounds.radius(data) if scalar_of(memory.type) is F32 else np.zeros(data.shape)
            outputs[name] = ExpectedOutput(
                memory.type.element, numbers_of(data), radius, written, memory.writer
            )
    return outputs

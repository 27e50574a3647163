"""What the oracle expects of a case, on a target with a given plane size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernel_language import limits
from kernel_language.case import Case, Launch, buffers_of
from kernel_language.problem import AnyCase, Problem
from kernel_language.types import Buffer
from oracles import reductions
from oracles.interpreter import Interpreter
from oracles.invalid import InvalidCase
from oracles.outputs import Outputs, Refusal, outputs_in
from oracles.settings import reasons_to_refuse

# NVIDIA's and lavapipe's. A case must be valid for one of these, and a generated one is valid for both.
PLANE_SIZES = (32, 8)


@dataclass(frozen=True, slots=True, eq=False)
class Expectation:
    launches: tuple[Outputs | Refusal, ...]
    features: frozenset[str]  # what at least one unit executed
    steps: int


def expect(case: AnyCase, plane_size: int = PLANE_SIZES[0], step_limit: int = limits.STEPS) -> Expectation:
    """Runs a well-formed case, or raises InvalidCase."""
    with np.errstate(all="ignore"):
        if isinstance(case, Problem):
            outcome, features = reductions.expect_of(case, plane_size)
            return Expectation((outcome,), frozenset(features), 0)
        return _run(case, plane_size, step_limit)


def _run(case: Case, plane_size: int, step_limit: int) -> Expectation:
    parameters = case.kernel.parameters
    launches: list[Outputs | Refusal] = []
    features, steps = set(), 0
    for number, launch in enumerate(case.launches, start=1):
        if reason := next(reasons_to_refuse(parameters, launch), None):
            launches.append(Refusal(reason))
            features.add("launch:refused")
            continue
        # With no cube at all, the outputs are as they were before one ran.
        geometry = launch if launch.units else replace(launch, cube_count=(1, 1, 1))
        interpreter = Interpreter(case.helpers, parameters, geometry, plane_size)
        interpreter.steps, interpreter.step_limit = steps, step_limit
        try:
            interpreter.run_block(case.kernel.body if launch.units else ())
        except InvalidCase as invalid:
            if len(case.launches) > 1:
                invalid.cause = f"launch {number}: {invalid.cause}"
            raise
        steps = interpreter.steps
        features.update(interpreter.features, _launch_features(case, launch))
        launches.append(outputs_in(interpreter.memories, buffers_of(parameters, writable=True)))
    return Expectation(tuple(launches), frozenset(features), steps)


def _launch_features(case: Case, launch: Launch) -> Iterator[str]:
    yield "launch:checked" if launch.checked else "launch:unchecked"
    settings = {"in-place": launch.in_place, "line-sizes": launch.line_sizes, "read-as": launch.read_as}
    yield from (f"launch:{name}" for name, setting in settings.items() if setting)
    shapes = [
        launch.contents(p.name).shape
        for p in case.kernel.parameters
        if isinstance(p.type, Buffer) and p.type.tensor
    ]
    if len(set(map(len, shapes))) > 1:
        yield "tensor:mixed-ranks"
    if not all(map(all, shapes)):
        yield "tensor:empty"

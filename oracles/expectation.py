"""What the oracle expects of a case, on a target with a given plane size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from kernel_language import limits
from kernel_language.case import TAPE_STATUS, Case, Launch, buffers_of
from kernel_language.features import EDGES, Features
from kernel_language.problem import AnyCase, Problem
from kernel_language.traversal import tapes_of
from kernel_language.types import U32, Buffer
from oracles import reductions
from oracles.differentiable import reasons_for_no_gradient
from oracles.duals import DualInterpreter
from oracles.interpreter import Interpreter
from oracles.invalid import InvalidCase
from oracles.outputs import ExpectedOutput, Outputs, Refusal, outputs_in
from oracles.settings import reasons_to_refuse

# NVIDIA's and lavapipe's. A case must be valid for one of these, and a generated one is valid for both.
PLANE_SIZES = (32, 8)


@dataclass(frozen=True, slots=True, eq=False)
class Expectation:
    launches: tuple[Outputs | Refusal, ...]
    features: frozenset[str]  # what at least one unit executed
    steps: int
    deepest_tape: int = 0


def expect(
    case: AnyCase,
    plane_size: int = PLANE_SIZES[0],
    step_limit: int = limits.STEPS,
    absent: Features = frozenset(),
) -> Expectation:
    """Runs a well-formed case, or raises InvalidCase; also if the run needs a feature that is absent."""
    with np.errstate(all="ignore"):
        if isinstance(case, Problem):
            outcome, features = reductions.expect_of(case, plane_size)
            return Expectation((outcome,), frozenset(features), 0)
        return _run(case, plane_size, step_limit, absent)


def _run(case: Case, plane_size: int, step_limit: int, absent: Features) -> Expectation:
    parameters = case.kernel.parameters
    launches: list[Outputs | Refusal] = []
    features, steps = {"subject:gradient"} if case.is_gradient else set(), 0
    deepest = 0
    no_gradient = list(reasons_for_no_gradient(case)) if case.is_gradient else []
    for number, launch in enumerate(case.launches, start=1):
        if reason := next(chain(reasons_to_refuse(parameters, launch), no_gradient), None):
            if "refusals" in absent:
                raise InvalidCase(f"launch {number} needs the feature refusals", "refusals")
            launches.append(Refusal(reason))
            features.add("launch:refused")
            continue
        # With no cube at all, the outputs are as they were before one ran.
        geometry = launch if launch.units else replace(launch, cube_count=(1, 1, 1))
        interpreter = (DualInterpreter if case.is_gradient else Interpreter)(
            case.helpers, parameters, geometry, plane_size
        )
        interpreter.steps, interpreter.step_limit = steps, step_limit
        interpreter.open_edges = absent.intersection(EDGES)
        try:
            interpreter.run_block(case.kernel.body if launch.units else ())
        except InvalidCase as invalid:
            if len(case.launches) > 1:
                invalid.cause = f"launch {number}: {invalid.cause}"
            raise
        steps = interpreter.steps
        features.update(interpreter.features, interpreter.type_features(), _launch_features(case, launch))
        launches.append(_outputs(case, interpreter))
        features.update(_tape_features(interpreter))
        deepest = max([deepest, *(tape.deepest for tape in interpreter.tapes.values())])
    return Expectation(tuple(launches), frozenset(features), steps, deepest)


def _outputs(case: Case, interpreter: Interpreter) -> Outputs:
    if isinstance(interpreter, DualInterpreter):
        return interpreter.gradient()
    outputs = outputs_in(interpreter.memories, buffers_of(case.kernel.parameters, writable=True))
    if not tapes_of(case.kernel):
        return outputs
    is_exhausted = "tape:exhausted" in _tape_features(interpreter)
    status = ExpectedOutput(
        U32, np.array([is_exhausted], np.uint32), np.zeros(1), np.ones(1, bool), np.full(1, -1)
    )
    return {TAPE_STATUS: status} | ({} if is_exhausted else outputs)


def _tape_features(interpreter: Interpreter) -> Iterator[str]:
    launch = interpreter.launch
    for tape in interpreter.tapes.values():
        if tape.deepest > launch.slab_size:
            yield "tape:several-slabs"
        if tape.deepest > launch.slab_size * launch.tape_slabs:
            yield "tape:exhausted"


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

"""Gives a reduce problem what a real library also takes: strides, options, a `k`, and infinities."""

import math
from dataclasses import replace

from cubesmith.generators.core.choices import Choices
from cubesmith.language.features import Features
from cubesmith.language.problem import ARITHMETIC, OPTIONS, Problem
from cubesmith.language.types import INTEGER_RANGE, Number, convert_literal

_KS = (1, 2, 2, 3, 4, 5, 8, 9, 17, 33)


def widened(choices: Choices, problem: Problem, absent: Features) -> Problem:
    options = [option for option in OPTIONS if option != "with_planes" or "planes" not in absent]
    length = problem.shape[problem.axis]
    if problem.takes_k and not length:  # no `k` fits an empty axis
        problem = replace(problem, instruction=problem.instruction.replace("topk", "max"))
    problem = replace(
        problem,
        values=_with_extremes(choices.bulk(), problem),
        input_line=1,
        output_line=1,
        k=min(choices.pick(_KS), length) if problem.takes_k else 1,
        options=tuple(option for option in options if choices.chance(0.45)),
    )
    if choices.chance(0.35):
        return problem
    problem = replace(problem, strides=_draw_strides(choices, problem.shape))
    shared = dict(zip(problem.offsets, problem.values, strict=True))
    return replace(problem, values=tuple(map(shared.__getitem__, problem.offsets)))


def _with_extremes(bulk: Choices, problem: Problem) -> tuple[Number, ...]:
    """A routine starts from a neutral value, and puts it where a unit has no element. These tie with that."""
    scalar, instruction = problem.scalar, problem.instruction
    if instruction in ("any", "all"):
        false, true = convert_literal(scalar, 0), convert_literal(scalar, 1)
        odds, is_mostly_true = 2 * problem.shape[problem.axis] + 1, instruction == "all"
        return tuple(
            (value or true) if bool(bulk.below(odds)) == is_mostly_true else false for value in problem.values
        )
    if instruction in ARITHMETIC or bulk.chance(0.6):
        return problem.values
    ends = (
        (-math.inf, math.inf)
        if scalar.is_float
        else (INTEGER_RANGE[scalar][instruction == "max_abs"], INTEGER_RANGE[scalar][-1])
    )
    extremes, share = bulk.pick((ends[:1], ends[1:], ends)), bulk.pick((0.02, 0.3, 0.9, 1.0))
    return tuple(bulk.pick(extremes) if bulk.chance(share) else value for value in problem.values)


def _draw_strides(choices: Choices, shape: tuple[int, ...]) -> tuple[int, ...]:
    """As a view has them that is transposed, sliced, padded or broadcast."""
    inwards = list(range(len(shape)))
    strides, extent = [0] * len(shape), choices.pick((1, 1, 1, 1, 2))
    for axis in reversed(choices.shuffled(inwards) if choices.chance(0.6) else inwards):
        if choices.chance(0.9):
            strides[axis], extent = extent, extent * max(shape[axis], 1)
            extent += choices.pick((0, 0, 0, 1, 4, -extent % 4, -extent % 16))
    return tuple(strides)

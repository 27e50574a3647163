"""Draws a reduce problem, with sizes and limits at which a routine's plan has something to get wrong."""

from cubesmith.generators.core.choices import Choices
from cubesmith.generators.core.numbers import draw_data
from cubesmith.generators.launches.signature import factored
from cubesmith.generators.wide_problems import widened
from cubesmith.language.case import Extent
from cubesmith.language.features import Features
from cubesmith.language.problem import (
    ADDRESS_TYPES,
    IDLE_MODES,
    INSTRUCTIONS,
    MAX_CUBES,
    ROUTINES,
    WIDE_INSTRUCTIONS,
    Device,
    Forced,
    Problem,
)
from cubesmith.language.types import INTEGER_RANGE, LINE_SIZES, Number, Scalar
from cubesmith.oracles.arithmetic.float_formats import FORMATS

# One, primes, and the sizes of planes and cubes with their neighbours.
_SIZES: tuple[int, ...] = (1, 1, 1, 2, 3, 4, 5, 7, 13, 17, 24, 47, 97, 521)
_SIZES += tuple(size + step for size in (8, 32, 64, 128, 256) for step in (-1, 0, 1))
_CUBES = (1, 2, 3, 4, 7, 8, 9, 12, 16, 31, 32, 33, 48, 64, 96, 128, 256)
_MAX_ELEMENTS = 3000
_MAX_VECTORS = {"unit": 521, "plane": 65, "cube": 33}  # so that a launch stays small


def draw_problem(choices: Choices, absent: Features) -> Problem:
    # Our own compilers lack wide problems, and are the only ones that have no features absent.
    if absent and "wide-reduce-problems" not in absent and choices.chance(0.85):
        return widened(choices, _draw_problem(choices, absent, list(WIDE_INSTRUCTIONS)), absent)
    return _draw_problem(choices, absent, list(INSTRUCTIONS))


def _draw_problem(choices: Choices, absent: Features, instructions: list[str]) -> Problem:
    routines = [routine for routine in ROUTINES if routine != "plane" or "planes" not in absent]
    has_empty_axis = choices.chance(0.14)
    if has_empty_axis and choices.chance(0.85):  # the others are only refused
        instructions = ["sum", "prod"]
    instruction, routine = choices.pick(instructions), choices.pick(routines)
    is_optional = choices.chance(0.3)
    present = [scalar for scalar in WIDE_INSTRUCTIONS[instruction] if str(scalar) not in absent]
    scalar = choices.pick([scalar for scalar in present if scalar.is_optional == is_optional] or present)
    vectors = 0 if choices.chance(0.05) else choices.pick([n for n in _SIZES if n <= _MAX_VECTORS[routine]])
    length = 0 if has_empty_axis else choices.pick([n for n in _SIZES if n * vectors <= _MAX_ELEMENTS])
    if vectors:
        kept = [size for size in factored(choices, vectors) if size > 1 or choices.chance(0.2)]
    else:
        kept = [0, 3][: choices.between(1, 2)]
    kept = choices.shuffled(kept)
    axis = len(kept) if choices.chance(0.35) else choices.below(len(kept) + 1)
    input_line, values = (
        choices.pick(LINE_SIZES),
        _draw_values(choices.bulk(), instruction, scalar, vectors * length),
    )
    if instruction == "max_abs" and "signed-overflow" in absent and not scalar.is_float:
        values = tuple(max(value, INTEGER_RANGE[scalar].start + 1) for value in values)
    return Problem(
        instruction,
        scalar,
        shape=(*kept[:axis], length, *kept[axis:]),
        axis=axis,
        values=values,
        routine=routine,
        input_line=input_line,
        output_line=choices.pick([size for size in LINE_SIZES if axis == len(kept) or size <= input_line]),
        address=ADDRESS_TYPES[choices.chance(0.3)],
        device=_draw_device(choices),
        forced=_draw_forced(choices) if choices.chance(0.55) else None,
    )


def _draw_values(bulk: Choices, instruction: str, scalar: Scalar, count: int) -> tuple[Number, ...]:
    values = draw_data(bulk, scalar, count)
    if instruction == "prod":  # most others would end at zero, or past the range of a float
        factors = (1.0, 1.0, -1.0, 1.0, -1.0, 1.0, 2.0, 0.5) if bulk.chance(0.5) else (1.0, -1.0)
        return tuple(bulk.pick(factors) if scalar.is_float else int(value) | 1 for value in values)
    if scalar.is_float:  # a subnormal leaves an index undecided
        values = tuple(value if abs(value) >= FORMATS[scalar].tiny else 0.0 for value in values)
    if values and bulk.chance(0.3):  # ties
        return tuple(bulk.pick(values[:3]) for _ in values)
    return values


def _draw_device(choices: Choices) -> Device:
    grid: Extent = MAX_CUBES
    if choices.chance(0.7):
        grid = (
            choices.pick((1, 2, 3, 4, 7)),
            choices.pick((1, 2, 3, 8, MAX_CUBES[1])),
            choices.pick((MAX_CUBES[2], 64, 16, 3)),
        )
    return Device(grid, choices.pick((256, 256, 256, 128, 96, 64, 32)), choices.pick((0, 0, 0, 1, 2, 6, 16)))


def _draw_forced(choices: Choices) -> Forced:
    idle = choices.pick(IDLE_MODES)
    # Small cubes are likelier to fit the work exactly, as idle mode `none` needs.
    units = choices.pick(_CUBES[:6] if idle == "none" and choices.chance(0.6) else _CUBES)
    return Forced(idle, factored(choices, units))

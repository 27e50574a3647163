"""Random numbers for literals and for buffers, with the values at which implementations differ."""

import math

from generators.choices import Choices
from kernel_language.types import BOOL, F32, I32, INTEGER_RANGE, U32, Number, Scalar, nearest_f32

_EDGES: dict[Scalar, tuple[Number, ...]] = {
    I32: (
        0,
        1,
        -1,
        2,
        -2,
        31,
        32,
        33,
        255,
        -128,
        65535,
        2**24 + 1,
        2**31 - 1,
        2**31 - 2,
        -(2**31),
        1 - 2**31,
    ),
    U32: (0, 1, 2, 31, 32, 33, 255, 256, 65535, 65536, 2**24 + 1, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 2),
    F32: (0.0, 1.0, -1.0, 2.0, 0.5, -0.5, 1.5, 2.5, -2.5, -0.0, 0.49999997019767761, 255.0, 8388607.5),
}
# The ends of each range. Those of f32 make most arithmetic on them unknown, so they are kept rare.
_EXTREMES: dict[Scalar, tuple[Number, ...]] = {
    I32: (-(2**31), 2**31 - 1),
    U32: (2**32 - 1, 2**31),
    F32: (2.0**24, 2.0**31, -(2.0**31), 2.0**32, 4294967040.0, 2.0**70, -(2.0**40), 2.0**-126, 2.0**-140),
}


def _small(choices: Choices, scalar: Scalar) -> Number:
    if scalar is F32:
        # Few significant bits keep sums and products exact.
        return choices.pick((1, -1)) * choices.between(1, 40) / choices.pick((1, 2, 4, 8))
    magnitude = choices.between(1, choices.pick((4, 12, 100)))
    return -magnitude if scalar is I32 and choices.chance(0.4) else magnitude


def _wide(choices: Choices, scalar: Scalar) -> Number:
    if scalar is F32:
        return nearest_f32(math.ldexp(choices.below(2**24) / 2**23 - 1, choices.between(-2, 6)))
    if choices.chance(0.25):
        bits = ((1 << choices.below(32)) + choices.pick((0, -1, 1))) % 2**32
    else:
        bits = choices.below(2**32)
    return bits if bits in INTEGER_RANGE[scalar] else bits - 2**32


def draw_number(choices: Choices, scalar: Scalar, edge_rate: float, wide_rate: float = 0.2) -> Number:
    if scalar is BOOL:
        return choices.chance(0.5)
    if choices.chance(edge_rate):
        return choices.pick(
            _EXTREMES[scalar] if choices.chance(wide_rate / 4 if scalar is F32 else 0.2) else _EDGES[scalar]
        )
    return _wide(choices, scalar) if choices.chance(wide_rate) else _small(choices, scalar)


def draw_data(choices: Choices, scalar: Scalar, count: int) -> tuple[Number, ...]:
    """The contents of one buffer, all in one style."""
    bulk = choices.bulk()
    edge_rate = bulk.pick((0.0, 0.1, 0.3))
    wide_rate = bulk.pick((0.0, 0.0, 0.0, 0.5) if scalar is F32 else (0.0, 0.3, 0.9))
    return tuple(draw_number(bulk, scalar, edge_rate, wide_rate) for _ in range(count))

"""The partial derivatives of each operation on f32, with the bound of a target's own evaluation."""

from collections.abc import Callable

import numpy as np

from kernel_language.types import F32
from oracles import float_bounds as floats
from oracles.float_bounds import VALUE, Floats

_BOUNDS = floats.BOUNDS[F32]


def _constant(value: float, like: Floats) -> Floats:
    return floats.exact(np.full(like.shape[:-1], value))


def _step(low: Floats, high: Floats) -> Floats:
    """1 where `low < high` and 0 where not. At a tie, which is a kink, any value between is right."""
    gap, decided = _BOUNDS.order(low, high)
    error = np.where(decided, np.where(gap == 0, 0.5, 0.0), np.nan)
    return floats.exact((1 - np.sign(np.nan_to_num(gap))) / 2, error)


def _slope_of_abs(x: Floats) -> Floats:
    rising = _step(_constant(0, x), x)
    return floats.exact(2 * rising[..., VALUE] - 1, 2 * rising[..., floats.ERROR])


def _clamp(x: Floats, low: Floats, high: Floats) -> tuple[Floats, ...]:
    raised = _BOUNDS.maximum(x, low)
    is_free = _step(raised, high)
    return (
        floats.multiply(is_free, _step(low, x)),
        floats.multiply(is_free, _step(x, low)),
        _step(high, raised),
    )


def _tanh(x: Floats) -> tuple[Floats]:
    return (floats.subtract(_constant(1, x), floats.multiply(_BOUNDS.tanh(x), _BOUNDS.tanh(x))),)


# One partial for each operand, all of the result's shape. Any other operation is flat, or moves values.
PARTIALS: dict[str, Callable[..., tuple[Floats, ...]]] = {
    "add": lambda a, b: (_constant(1, a), _constant(1, b)),
    "subtract": lambda a, b: (_constant(1, a), _constant(-1, b)),
    "negate": lambda a: (_constant(-1, a),),
    "multiply": lambda a, b: (b, a),
    "dot": lambda a, b: (b, a),
    "fma": lambda a, b, c: (b, a, _constant(1, c)),
    "divide": lambda a, b: (
        _BOUNDS.divide(_constant(1, b), b),
        floats.negate(_BOUNDS.divide(_BOUNDS.divide(a, b), b)),
    ),
    "abs": lambda x: (_slope_of_abs(x),),
    "min": lambda a, b: (_step(a, b), _step(b, a)),
    "max": lambda a, b: (_step(b, a), _step(a, b)),
    "clamp": _clamp,
    "sqrt": lambda x: (_BOUNDS.divide(_constant(0.5, x), _BOUNDS.sqrt(x)),),
    "exp": lambda x: (_BOUNDS.exp(x),),
    "log": lambda x: (_BOUNDS.divide(_constant(1, x), x),),
    "sin": lambda x: (_BOUNDS.wave(np.cos, x),),
    "cos": lambda x: (floats.negate(_BOUNDS.wave(np.sin, x)),),
    "tanh": _tanh,
}

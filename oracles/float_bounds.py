"""Floats with an error bound that holds under WGSL's accuracy rules, fusion and any regrouping.

A run of sums and products is a polynomial in its leaves. However a compiler orders, fuses or factors it,
the result is within `gamma(roundings) * mass` of the real value, where the mass is the same polynomial on
absolute values. So each float carries these fields on its last axis, through variables and memory alike:

VALUE      the result in real arithmetic, held in float64
ERROR      what the leaves' own errors can add; NaN when the value is unknown
MASS       the polynomial on absolute values
ROUNDINGS  how many roundings one term can meet in the worst order
QUANTUM    a power of two that divides every term; with a small mass, it proves every order exact
REACH      a bound on any partial result of any order, to rule out overflow and to price underflow

Every other function closes the run and starts a new leaf.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

VALUE, ERROR, MASS, ROUNDINGS, QUANTUM, REACH = range(6)

ULP = 2.0**-23  # relative size of one rounding in either direction
TINY = 2.0**-126  # anything smaller may be flushed to zero
HUGE = 2.0**126  # WGSL bounds no division past this, and sums of such values overflow
_EXACT_SPAN = 2.0**24
_NEGATION: Floats = np.array([-1.0, 1, 1, 1, 1, 1])


def _leaf(value: Floats, error: Floats | float, quantum: Floats | float) -> Floats:
    leaf = np.zeros((*value.shape, 6))
    mass = np.abs(value) + error
    leaf[..., VALUE] = value
    leaf[..., ERROR] = error
    leaf[..., MASS] = mass
    leaf[..., QUANTUM] = quantum
    leaf[..., REACH] = np.maximum(mass, 1.0)
    return leaf


def exact(value: Floats, error: Floats | float = 0.0) -> Floats:
    """A leaf that is exact wherever `error` is zero. There, `value` must be a finite f32."""
    fraction, exponent = np.frexp(value)
    digits = (fraction * _EXACT_SPAN).astype(np.int64)
    lowest_bit = np.ldexp((digits & -digits).astype(np.float64), exponent - 24)
    return _leaf(value, error, np.where(digits == 0, np.inf, lowest_bit))


def stored(value: Floats) -> Floats:
    """f32 values as they stand in memory: a subnormal may be flushed, and infinities and NaNs are unknown."""
    size = np.abs(value)
    finite = size < np.inf
    return exact(np.where(finite, value, 0.0), np.where(finite, np.where(size < TINY, size, 0.0), np.nan))


def approximate(value: Floats, error: Floats, known: Mask) -> Floats:
    known = known & (np.abs(value) + error <= HUGE)
    return _leaf(np.where(known, value, 0.0), np.where(known, error + TINY, np.nan), 1.0)


def _rounding_error(x: Floats, roundings: Floats) -> Floats:
    # expm1(k u) bounds (1 + u)^k - 1. The extra 0.1% covers the float64 arithmetic done here.
    error: Floats = np.expm1(roundings * (ULP * 1.001)) * x[..., MASS] + roundings * TINY * x[..., REACH]
    return error


def radius(x: Floats) -> Floats:
    """How far a correct result can be from VALUE: zero if exact, NaN if unknown."""
    error, roundings = x[..., ERROR], x[..., ROUNDINGS]
    if not np.count_nonzero(roundings):
        return error
    quantum, reach = x[..., QUANTUM], x[..., REACH]
    is_exact = (error == 0) & (x[..., MASS] <= _EXACT_SPAN * quantum) & (quantum >= TINY * reach)
    bound = np.where(is_exact, 0.0, error + _rounding_error(x, roundings))
    return np.where((reach <= HUGE) | (roundings == 0), bound, np.nan)


def add(a: Floats, b: Floats) -> Floats:
    total = a + b
    total[..., ROUNDINGS] += 1
    total[..., QUANTUM] = np.minimum(a[..., QUANTUM], b[..., QUANTUM])
    return total


def negate(x: Floats) -> Floats:
    return x * _NEGATION


def subtract(a: Floats, b: Floats) -> Floats:
    return add(a, negate(b))


def multiply(a: Floats, b: Floats) -> Floats:
    product = a * b
    product[..., ERROR] = a[..., MASS] * b[..., ERROR] + b[..., MASS] * a[..., ERROR]
    product[..., ROUNDINGS] = a[..., ROUNDINGS] + b[..., ROUNDINGS] + 1
    return product


def divide(a: Floats, b: Floats) -> Floats:
    """A product with the reciprocal, since that is how compilers regroup it. Never exact."""
    spread = radius(b)
    size = np.abs(b[..., VALUE])
    nearest = size - spread
    # 2.5 ULP for each division, and `a / (b * c)` may become two of them.
    own = 3 * ULP * (1 + b[..., ROUNDINGS]) / nearest
    inverse = approximate(1 / b[..., VALUE], spread / (size * nearest) + own, nearest >= TINY)
    # `a / b / c` may become `a / (b * c)`, so the divisor's size counts towards overflow too.
    inverse[..., REACH] *= b[..., REACH]
    quotient = multiply(a, inverse)
    quotient[..., ERROR] += TINY
    return quotient


def absolute(x: Floats) -> Floats:
    return np.abs(x)  # every other field is positive already


def dot(a: Floats, b: Floats) -> Floats:
    products = multiply(a, b)
    total = products[:, 0]
    for lane in range(1, products.shape[1]):
        total = add(total, products[:, lane])
    return total


def order(a: Floats, b: Floats) -> tuple[Floats, Mask]:
    """A number with the sign of `a - b`, and where every correct target agrees on that sign.

    The bound is that of the difference, because compilers move terms across a comparison.
    """
    difference = subtract(a, b)
    gap, spread = difference[..., VALUE], radius(difference)
    both_leaves = difference[..., ROUNDINGS] == 1
    spread = np.where(both_leaves, difference[..., ERROR], spread)
    return gap, (spread == 0) | (np.abs(gap) > spread)


def _extreme(a: Floats, b: Floats, *, lowest: bool) -> Floats:
    gap, decided = order(a, b)
    chosen = np.where(((gap < 0) == lowest)[..., None], a, b)
    if decided.all():
        return chosen
    either = np.maximum(a, b)
    either[..., VALUE] = chosen[..., VALUE]
    either[..., QUANTUM] = np.minimum(a[..., QUANTUM], b[..., QUANTUM])
    return np.where(decided[..., None], chosen, either)


def minimum(a: Floats, b: Floats) -> Floats:
    return _extreme(a, b, lowest=True)


def maximum(a: Floats, b: Floats) -> Floats:
    return _extreme(a, b, lowest=False)


def ends(x: Floats) -> tuple[Floats, Floats]:
    value, spread = x[..., VALUE], radius(x)
    return value - spread, value + spread


def stepwise(step: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    """A rounding function or `sign`: exact where the whole interval lands on one step."""

    def bounded(x: Floats) -> Floats:
        low, high = map(step, ends(x))
        return exact((low + high) / 2, (high - low) / 2)

    return bounded


def _scaled_radius(x: Floats) -> Floats:
    """The radius of an argument that the target scales first, perhaps term by term: no run stays exact."""
    roundings = x[..., ROUNDINGS]
    bound = x[..., ERROR] + _rounding_error(x, np.where(roundings > 0, roundings + 2, 0))
    return np.where(x[..., REACH] <= HUGE, bound, np.nan)


def sqrt(x: Floats) -> Floats:
    # WGSL allows 1 / inverseSqrt(x): 2.5 ULP after 2, and no bound at zero.
    low, high = ends(x)
    value = np.sqrt(x[..., VALUE])
    return approximate(value, value - np.sqrt(low) + 5 * ULP * np.sqrt(high), low >= TINY)


def exp(x: Floats) -> Floats:
    argument, spread = x[..., VALUE], _scaled_radius(x)
    value, highest = np.exp(argument), np.exp(argument + spread)
    own = (3 + 2 * (np.abs(argument) + spread)) * ULP * highest
    return approximate(value, highest - value + own, spread >= 0)


def log(x: Floats) -> Floats:
    low, high = ends(x)
    value = np.log(x[..., VALUE])
    spread = value - np.log(low)
    own = np.maximum(3 * ULP * (np.abs(value) + spread), np.where((low <= 2) & (high >= 0.5), 2.0**-21, 0))
    return approximate(value, spread + own, low >= TINY)


def _wave(function: Callable[[Floats], Floats], x: Floats) -> Floats:
    argument, spread = x[..., VALUE], _scaled_radius(x)
    return approximate(function(argument), spread + 2.0**-11, np.abs(argument) + spread <= np.pi)


def sin(x: Floats) -> Floats:
    return _wave(np.sin, x)


def cos(x: Floats) -> Floats:
    return _wave(np.cos, x)


def tanh(x: Floats) -> Floats:
    # The looser of 1e-5 and sinh / cosh: two exponentials, two sums and a division, which needs cosh <= HUGE.
    argument, spread = x[..., VALUE], _scaled_radius(x)
    size = np.abs(argument) + spread
    own = np.maximum(1e-5, (2 * (3 + 2 * size) + 7) * ULP)
    return approximate(np.tanh(argument), spread + own, size <= 87)

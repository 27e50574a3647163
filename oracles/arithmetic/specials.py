"""Infinities, NaNs and signed zeros, for a launch with `special_floats`.

An infinity or a NaN is a leaf with that value and no error. The ordinary rules never see one: to them it is
unknown, and what IEEE 754 leaves in no doubt then replaces their result. A zero whose sign is in doubt gets
the least error there is, and to them it is a plain zero.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import product

import numpy as np

from cubesmith.language.types import BOOL, F32, F64, LARGEST_FLOAT, Scalar
from cubesmith.oracles.arithmetic.accuracy import Accuracy
from cubesmith.oracles.arithmetic.float_bounds import ERROR, ROUNDINGS, VALUE, Bounds, Floats, exact
from cubesmith.oracles.arithmetic.masks import Mask, some
from cubesmith.oracles.arithmetic.memo import Computation
from cubesmith.oracles.arithmetic.values import Values, choose, from_numbers

# These are monotonic, so an inexact operand will do if both its ends give the same.
_BASIC: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "abs")},
    "negate": np.negative,
    "cast": np.positive,
}
_ROUNDING: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc")},
    "round": np.rint,
}
# As C has them, for f32 and f64.
FUNCTIONS: dict[str, Callable[..., Floats]] = {
    **{name: getattr(np, name) for name in ("sqrt", "exp", "exp2", "log", "log2", "fmod", "atan2")},
    **{
        name + h: getattr(np, name + h)
        for name in ("sin", "cos", "tan", "asin", "acos", "atan")
        for h in ("", "h")
    },
    "inverse_sqrt": lambda x: 1 / np.sqrt(x),
    "pow": np.float_power,
    **_ROUNDING,
}
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
TESTS: dict[str, Callable[[Floats], Mask]] = {"is_nan": np.isnan, "is_inf": np.isinf}
_EITHER_SIGN = float(np.finfo(np.float64).smallest_subnormal)  # as the error of a zero
_SURELY_PAST = 1.01  # times the largest float


def is_special(x: Floats) -> Mask:
    special: Mask = (x[..., ERROR] == 0) & (x[..., ROUNDINGS] == 0) & ~np.isfinite(x[..., VALUE])
    return special


def _leaf(value: Floats) -> Floats:
    leaf = exact(np.where(np.isfinite(value), value, 1.0))
    leaf[..., VALUE] = value
    return leaf


def _replaced(where: Mask, x: Floats, value: Floats | float, error: float = 0.0) -> Floats:
    return choose(where, exact(np.where(where, value, 0.0), error), x) if some(where) else x


def _is_unsigned(x: Floats) -> Mask:
    """The smallest f64 has the same error, since it may be flushed."""
    unsigned: Mask = (x[..., VALUE] == 0) & (x[..., ERROR] == _EITHER_SIGN) & (x[..., ROUNDINGS] == 0)
    return unsigned


def hidden(x: Floats) -> Floats:
    return _replaced(is_special(x), _replaced(_is_unsigned(x), x, 0.0), 0.0, np.nan)


def with_unsigned_zeros(bounds: Bounds, x: Floats, has_sign: Mask | np.bool_ = np.False_) -> Floats:
    return _replaced((x[..., VALUE] == 0) & (bounds.radius(x) == 0) & ~has_sign, x, 0.0, _EITHER_SIGN)


class Special:
    """One operation that takes or gives floats. If it goes lane by lane, its operands have one shape."""

    def __init__(
        self, accuracy: Accuracy, name: str, operands: Sequence[Scalar], result: Scalar, ordinary: Computation
    ) -> None:
        self.accuracy, self.name, self.ordinary = accuracy, name, ordinary
        self.operands, self.source, self.result = operands, operands[0], result

    def __call__(self, values: Sequence[Values], active: Mask) -> Values:
        name, source, result = self.name, self.source, self.result
        if name == "bitcast":
            return self._bitcast(values[0], active)
        if name == "cast" and not (source.is_float and result.is_float):
            return self.ordinary([self._finite_like(values[0]) if source.is_float else values[0]], active)
        if name in COMPARISONS:
            return self._compared(values[0], values[1], active)
        if name in TESTS:
            self.ordinary([_replaced(is_special(values[0]), values[0], 1.0)], active)  # it may be unknown
            return TESTS[name](values[0][..., VALUE])
        pairs = zip(values, self.operands, strict=True)
        found = self.ordinary([hidden(x) if scalar.is_float else x for x, scalar in pairs], active)
        if not result.is_float:
            return found
        if name in ("min", "max"):
            return self._extreme(found, *values)
        if name in _BASIC or (name in FUNCTIONS and source in (F32, F64)):
            return self._by_ieee(found, values)
        return with_unsigned_zeros(self.accuracy.bounds[result], found)

    def _ends(self, x: Floats) -> tuple[Floats, Floats]:
        return self.accuracy.bounds[self.source].ends(x)

    def _radius(self, x: Floats) -> Floats:
        return self.accuracy.bounds[self.source].radius(x)

    def _by_ieee(self, found: Floats, values: Sequence[Floats]) -> Floats:
        name, bounds = self.name, self.accuracy.bounds[self.result]
        function = _BASIC.get(name) or FUNCTIONS[name]
        first, *others = (function(*corner) for corner in product(*map(self._ends, values)))
        has_special = reduce(np.logical_or, map(is_special, values))
        widest = reduce(np.maximum, map(self._radius, values))
        is_certain = widest >= 0 if name in _BASIC else widest == 0
        if name == "multiply":  # one that overflows may be fused with a sum that does not
            is_certain &= has_special
        elif name == "divide":  # and this may become a product
            is_certain &= has_special | (values[1][..., VALUE] == 0)
        else:
            limit = _SURELY_PAST * LARGEST_FLOAT[self.result]
            first, *others = (np.where(np.abs(x) >= limit, x * np.inf, x) for x in (first, *others))
        for other in others:
            is_same = (first == other) & (np.signbit(first) == np.signbit(other))
            is_certain &= is_same | (np.isnan(first) & np.isnan(other))
        is_certain &= ~np.isfinite(first) | (has_special & ((first == 0) | (np.abs(first) == 1)))
        has_sign = (widest == 0) & (name in _BASIC or name in _ROUNDING or name == "sqrt")
        is_signed_zero = has_sign & (found[..., VALUE] == 0) & (bounds.radius(found) == 0)
        is_certain, found = is_certain | is_signed_zero, with_unsigned_zeros(bounds, found)
        return choose(is_certain, _leaf(first), found) if some(is_certain) else found

    def _extreme(self, found: Floats, a: Floats, b: Floats) -> Floats:
        """Languages differ on a NaN, and on two zeros."""
        left, right = a[..., VALUE], b[..., VALUE]
        is_ordered = ~np.isnan(left + self._radius(a)) & ~np.isnan(right + self._radius(b))
        has_sign = (np.abs(left) > self._radius(a)) | (np.abs(right) > self._radius(b))
        has_sign &= ~(_is_unsigned(a) | _is_unsigned(b))
        found = with_unsigned_zeros(self.accuracy.bounds[self.result], found, has_sign)
        chosen = choose((left < right) == (self.name == "min"), a, b)
        return choose(is_ordered & (is_special(a) | is_special(b)), chosen, found)

    def _compared(self, a: Floats, b: Floats, active: Mask) -> Values:
        is_certain = (is_special(a) | is_special(b)) & (self._radius(a) + self._radius(b) >= 0)
        found = self.ordinary([hidden(_replaced(is_certain, x, 0.0)) for x in (a, b)], active)
        return np.where(is_certain, getattr(np, self.name)(a[..., VALUE], b[..., VALUE]), found)

    def _finite_like(self, x: Floats) -> Floats:
        """A number that is cast to the same bool or integer, if one is."""
        if self.result is BOOL:
            return hidden(_replaced(is_special(x), x, 1.0))
        saturates = is_special(x) & np.isinf(x[..., VALUE]) & (self.source in (F32, F64))
        return hidden(_replaced(saturates, x, np.copysign(2.0**100, x[..., VALUE])))

    def _bitcast(self, x: Values, active: Mask) -> Values:
        """The bits of a NaN are not known, and a signalling one may act in other ways than a quiet one."""
        source, result = self.source, self.result
        if source is result:
            return x
        if result.is_float:
            number = x.view(result.dtype)
            is_quiet = (x >> result.digits - 2) & 1 == 1
            special = np.isinf(number) | (np.isnan(number) & is_quiet)
            ordinary = from_numbers(result, number, self.accuracy)
            return choose(special, _leaf(number.astype(np.float64)), ordinary)
        number = x[..., VALUE]
        has_bits = (self._radius(x) == 0) & (np.isinf(number) | (number == 0))
        found = self.ordinary([hidden(_replaced(has_bits, x, 1.0))], active)
        return np.where(has_bits, number.astype(source.dtype).view(found.dtype), found)

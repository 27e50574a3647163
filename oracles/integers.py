"""The integer operations whose meaning is not NumPy's. Arrays of integers wrap silently."""

import numpy as np

from oracles.values import Values


def _width(value: Values) -> int:
    return 8 * value.itemsize


def _unsigned(value: Values) -> Values:
    return value.astype(f"u{value.itemsize}")


def _harmless(dividend: Values, divisor: Values) -> Values:
    """A zero divisor acts as 1, and so does the -1 that would overflow the lowest value."""
    overflows = (dividend == np.iinfo(dividend.dtype).min) & (divisor == -1)
    return np.where((divisor == 0) | overflows, 1, divisor)


def divide(dividend: Values, divisor: Values) -> Values:
    quotient: Values = (dividend - remainder(dividend, divisor)) // _harmless(dividend, divisor)
    return quotient


def remainder(dividend: Values, divisor: Values) -> Values:
    rest: Values = np.fmod(dividend, _harmless(dividend, divisor))
    return rest


def floor_mod(dividend: Values, divisor: Values) -> Values:
    rest: Values = np.mod(dividend, _harmless(dividend, divisor))
    return rest


def shift_left(value: Values, count: Values) -> Values:
    shifted: Values = _unsigned(value) << (count % _width(value))
    return shifted.astype(value.dtype)


def shift_right(value: Values, count: Values) -> Values:
    shifted: Values = value >> (count % _width(value)).astype(value.dtype)
    return shifted


def count_ones(value: Values) -> Values:
    count: Values = np.bitwise_count(_unsigned(value))
    return count.astype(value.dtype)


def leading_zeros(value: Values) -> Values:
    return trailing_zeros(reverse_bits(value))


def trailing_zeros(value: Values) -> Values:
    return count_ones(~value & (value - 1))


def reverse_bits(value: Values) -> Values:
    bits: Values = _unsigned(value).byteswap()
    for width, pattern in ((4, b"\x0f"), (2, b"\x33"), (1, b"\x55")):
        low_halves = int.from_bytes(pattern * value.itemsize)
        bits = ((bits & low_halves) << width) | ((bits >> width) & low_halves)
    return bits.astype(value.dtype)


def dot(a: Values, b: Values) -> Values:
    total: Values = (a * b).sum(axis=1, dtype=a.dtype)
    return total

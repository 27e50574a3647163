"""The integer operations whose meaning is not NumPy's. Arrays of int32 and uint32 wrap silently."""

import numpy as np

from oracles.values import Values


def _widened(dividend: Values, divisor: Values) -> tuple[Values, Values]:
    """In 64 bits nothing overflows, and a zero divisor acts as 1."""
    return dividend.astype(np.int64), np.where(divisor == 0, 1, divisor.astype(np.int64))


def divide(dividend: Values, divisor: Values) -> Values:
    top, bottom = _widened(dividend, divisor)
    quotient: Values = (top - np.fmod(top, bottom)) // bottom
    return quotient.astype(dividend.dtype)


def remainder(dividend: Values, divisor: Values) -> Values:
    rest: Values = np.fmod(*_widened(dividend, divisor))
    return rest.astype(dividend.dtype)


def floor_mod(dividend: Values, divisor: Values) -> Values:
    rest: Values = np.mod(*_widened(dividend, divisor))
    return rest.astype(dividend.dtype)


def shift_left(value: Values, count: Values) -> Values:
    return (value.astype(np.uint32) << (count & 31)).astype(value.dtype)


def shift_right(value: Values, count: Values) -> Values:
    shifted: Values = value >> (count & 31).astype(value.dtype)
    return shifted


def count_ones(value: Values) -> Values:
    count: Values = np.bitwise_count(value.astype(np.uint32))
    return count.astype(value.dtype)


def leading_zeros(value: Values) -> Values:
    bit_length: Values = np.frexp(value.astype(np.uint32).astype(np.float64))[1]
    return (32 - bit_length).astype(value.dtype)


def trailing_zeros(value: Values) -> Values:
    return count_ones(~value & (value - 1))


def reverse_bits(value: Values) -> Values:
    bits: Values = value.astype(np.uint32).byteswap()
    for width, low_halves in ((4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        bits = ((bits & low_halves) << width) | ((bits >> width) & low_halves)
    return bits.astype(value.dtype)


def dot(a: Values, b: Values) -> Values:
    total: Values = (a * b).sum(axis=1, dtype=a.dtype)
    return total

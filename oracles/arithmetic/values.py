"""How the interpreter holds values: one array for all units, with the unit on the first axis.

A value of type T has the shape (units, *shape_of(T)). Floats add a last axis for their bound (see
`float_bounds`). A struct is one item of a structured dtype. Arrays are never changed in place, so they can be
shared freely.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cubesmith.language.types import (
    BOOL,
    Number,
    Scalar,
    Struct,
    Type,
    holds_struct,
    is_minus_zero,
    parts_of,
    scalar_of,
)
from cubesmith.oracles.arithmetic import float_bounds
from cubesmith.oracles.arithmetic.accuracy import PORTABLE, Accuracy
from cubesmith.oracles.arithmetic.masks import Mask

Values = NDArray[Any]

DTYPES: dict[Scalar, np.dtype[Any]] = {
    scalar: np.dtype(bool if scalar is BOOL else float if scalar.is_float else scalar.dtype)
    for scalar in Scalar
}


def from_numbers(scalar: Scalar, numbers: Sequence[Number] | Values, accuracy: Accuracy = PORTABLE) -> Values:
    plain: Values = np.asarray(numbers, DTYPES[scalar])
    return accuracy.bounds[scalar].stored(plain) if scalar.is_float else plain


@lru_cache(maxsize=4096)
def one_number(scalar: Scalar, number: Number, accuracy: Accuracy) -> Values:
    """Both zeros share a cache key and become +0. Where the sign counts, no literal has one."""
    return from_numbers(scalar, [number or 0], accuracy)


def literal_value(scalar: Scalar, number: Number) -> Values:
    """For one unit, and with the sign of a zero."""
    return from_numbers(scalar, [number]) if is_minus_zero(number) else one_number(scalar, number, PORTABLE)


def field_key(position: int) -> str:
    return f"f{position}"


def from_fields(fields: Sequence[Values], axes: int = 1) -> Values:
    """The first `axes` are the unit's, and those of any arrays around the struct."""
    layout = [(field_key(at), field.dtype, field.shape[axes:]) for at, field in enumerate(fields)]
    struct = np.zeros(fields[0].shape[:axes], np.dtype(layout, align=True))
    for at, field in enumerate(fields):
        struct[field_key(at)] = field
    return struct


def plain_parts(type_: Type, values: Values) -> Iterator[tuple[Scalar, Values]]:
    """The parts that hold no struct, in the order of the value's scalars."""
    if not holds_struct(type_):
        yield scalar_of(type_), values
        return
    for at, part in enumerate(parts_of(type_)):
        yield from plain_parts(part, values[field_key(at)] if isinstance(type_, Struct) else values[:, at])


def broadcast(values: Values, size: int) -> Values:
    """A line or an array with each unit's value in every position."""
    return values[:, None].repeat(size, axis=1)


def numbers_of(values: Values) -> Values:
    """The values without their bounds."""
    return values[..., float_bounds.VALUE] if values.dtype.kind == "f" else values


def radius_of(scalar: Scalar, values: Values, accuracy: Accuracy = PORTABLE) -> Values:
    return accuracy.bounds[scalar].radius(values) if scalar.is_float else np.zeros(values.shape)


def choose(mask: Mask, chosen: Values, other: Values) -> Values:
    """`np.where`, with the mask lined up on the leading axes."""
    if chosen.ndim > mask.ndim:
        mask = mask.reshape(mask.shape + (1,) * (chosen.ndim - mask.ndim))
    return np.where(mask, chosen, other)

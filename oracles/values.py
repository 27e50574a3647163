"""How the interpreter holds values: one array for all units, with the unit on the first axis.

A value of type T has the shape (units, *shape_of(T)). Floats add a last axis for their bound (see
`float_bounds`). Arrays are never changed in place, so they can be shared freely.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernel_language.types import BOOL, F32, I32, U32, Number, Scalar
from oracles import float_bounds

Values = NDArray[Any]
Mask = NDArray[np.bool_]

DTYPES: dict[Scalar, type] = {BOOL: np.bool_, I32: np.int32, U32: np.uint32, F32: np.float64}


def from_numbers(scalar: Scalar, numbers: Sequence[Number] | Values) -> Values:
    plain: Values = np.asarray(numbers, DTYPES[scalar])
    return float_bounds.stored(plain) if scalar is F32 else plain


def numbers_of(values: Values) -> Values:
    """The values without their bounds."""
    return values[..., float_bounds.VALUE] if values.dtype == np.float64 else values


def choose(mask: Mask, chosen: Values, other: Values) -> Values:
    """`np.where`, with the mask lined up on the leading axes."""
    return np.where(mask.reshape(mask.shape + (1,) * (chosen.ndim - mask.ndim)), chosen, other)


def some(mask: Mask) -> bool:
    return bool(np.count_nonzero(mask))  # several times quicker than `mask.any()` on small arrays

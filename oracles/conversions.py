"""Casts and bitcasts. Each returns its result and, for a float source, where that result is certain."""

import numpy as np

from kernel_language.types import BOOL, F32, I32, U32, Scalar
from oracles import float_bounds
from oracles.values import DTYPES, Mask, Values, from_numbers

# WGSL saturates to the last integers that an f32 can hold.
_SATURATION = {I32: (-2147483648.0, 2147483520.0), U32: (0.0, 4294967040.0)}


def cast(value: Values, source: Scalar, target: Scalar) -> tuple[Values, Mask | None]:
    if source is target:
        return value, None
    if target is F32:
        whole = value.astype(np.float64)
        representable = whole.astype(np.float32) == whole
        return float_bounds.exact(whole, np.where(representable, 0.0, np.abs(whole) * float_bounds.ULP)), None
    if source is not F32:
        return value.astype(DTYPES[target]), None
    low, high = float_bounds.ends(value)
    if target is BOOL:
        nonzero = (low > 0) | (high < 0)
        return nonzero, nonzero | (low == high)
    least, most = _SATURATION[target]
    low, high = (np.trunc(np.minimum(np.maximum(end, least), most)) for end in (low, high))
    certain = low == high
    return np.where(certain, low, 0).astype(DTYPES[target]), certain


def bitcast(value: Values, source: Scalar, target: Scalar) -> tuple[Values, Mask | None]:
    if source is target:
        return value, None
    if target is F32:
        return from_numbers(F32, value.view(np.float32)), None
    if source is not F32:
        return value.view(DTYPES[target]), None
    number = value[..., float_bounds.VALUE]
    # A target may give a zero either sign, and the bits would show which.
    certain = (float_bounds.radius(value) == 0) & (number != 0)
    return number.astype(np.float32).view(DTYPES[target]), certain

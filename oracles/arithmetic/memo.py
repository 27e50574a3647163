"""Keeps the latest results of costly operations.

The generator runs a statement several times as it writes it. A respelled or reduced case also computes much
of what the one before it did.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from cubesmith.oracles.arithmetic.masks import Mask
from cubesmith.oracles.arithmetic.values import Values

Computation = Callable[[Sequence[Values], Mask], Values]

_RESULTS = 1024
_MOST_BYTES = 1 << 14  # of an operand; a longer key takes about as long to hash as to compute


def remembering(computation: Computation, values: Sequence[Values], active: Mask) -> Values:
    if values[-1].nbytes > _MOST_BYTES:
        return computation(values, active)
    return _result(computation, active.tobytes(), *[(x.tobytes(), x.dtype, x.shape) for x in values])


@lru_cache(_RESULTS)
def _result(
    computation: Computation, active: bytes, *operands: tuple[bytes, np.dtype[Any], tuple[int, ...]]
) -> Values:
    values = [np.ndarray(shape, dtype, data) for data, dtype, shape in operands]
    result = computation(values, np.frombuffer(active, bool))
    result.flags.writeable = False
    return result

"""A remembered result must be the one that the operation would give again."""

import numpy as np
import pytest

from cubesmith.language import syntax as s
from cubesmith.language.invalid import Undecided
from cubesmith.language.types import F32, F64, I32
from cubesmith.oracles.arithmetic.float_bounds import VALUE, exact
from cubesmith.oracles.arithmetic.operations import apply

BOTH = np.array([True, True])


def test_a_result_is_kept_and_cannot_be_changed():
    product = s.operation("multiply", s.Place(F32, "a"), s.Place(F32, "b"))
    first, second = (apply(product, [exact(np.array([2.0, 3.0]))] * 2, BOTH) for _ in range(2))
    assert first is second
    with pytest.raises(ValueError, match="read-only"):
        first[0] = 0


def test_an_operand_that_is_changed_later_leaves_no_trace():
    operand, widened = exact(np.array([2.0, 3.0])), s.operation("cast", s.Place(F32, "a"), to=F64)
    first = apply(widened, [operand], BOTH)
    operand[:] = exact(np.array([4.0, 5.0]))
    assert (first[:, VALUE].tolist(), apply(widened, [operand], BOTH)[:, VALUE].tolist()) == ([2, 3], [4, 5])


def test_what_is_decided_for_some_units_is_not_taken_to_be_for_others():
    near_two, cast = exact(np.array([1.5, 2.0]), 0.25), s.operation("cast", s.Place(F32, "a"), to=I32)
    assert apply(cast, [near_two], np.array([True, False]))[0] == 1
    with pytest.raises(Undecided):
        apply(cast, [near_two], BOTH)

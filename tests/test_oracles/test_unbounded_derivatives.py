import pytest

from cubesmith.language.invalid import Undecided
from cubesmith.oracles.valid_case import validated
from support import gradient_of


@pytest.mark.parametrize("inputs", [[], [1.0]])
def test_a_partial_with_no_bound_is_refused_however_few_the_inputs(inputs):
    with pytest.raises(Undecided, match="the derivative of `sqrt`"):
        validated(gradient_of("out[0] = sqrt(f32(ABSOLUTE_POS))", inputs))

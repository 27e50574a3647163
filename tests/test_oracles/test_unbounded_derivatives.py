import pytest

from cubesmith.language.exclusions import EXTREME_DIVISORS
from cubesmith.language.invalid import Undecided
from cubesmith.oracles.valid_case import validated
from support import gradient_of


@pytest.mark.parametrize("inputs", [[], [1.0]])
def test_a_partial_with_no_bound_is_refused_however_few_the_inputs(inputs):
    with pytest.raises(Undecided, match="the derivative of `sqrt`"):
        validated(gradient_of("out[0] = sqrt(f32(ABSOLUTE_POS))", inputs))


@pytest.mark.parametrize(
    ("value", "fine", "extreme"),
    [("log(a[0])", 2.0, -2.0), ("log2(a[0])", 2.0, -2.0), ("1.0 / a[0]", -2.0, 2.0**-40)],
)
def test_a_compiler_may_exclude_what_the_usual_formulas_get_wrong(value, fine, extreme):
    excluded = frozenset([EXTREME_DIVISORS])
    cases = [validated(gradient_of(f"out[0] = {value}", [number])) for number in (fine, extreme)]
    assert [case.missing_feature(excluded, 32) for case in cases] == ["", EXTREME_DIVISORS]

"""The rule that is derived from a reduce problem."""

import pytest

from cubesmith.generators.programs import generated
from cubesmith.triage.derivation.bench import Bench, Run
from cubesmith.triage.derivation.problems import shape_of
from cubesmith.triage.rules.rule import Rule
from cubesmith.triage.rules.survey import Survey
from support import ANY_TARGET


@pytest.mark.parametrize("number", range(12))
def test_the_rule_of_a_race_fits_its_own_problem_though_every_further_run_passes(number):
    valid, _ = generated(1, "reduce", number)
    lucky = Bench(ANY_TARGET, lambda cases: [Run(fails=False, is_cured=True)] * len(cases))
    shape = shape_of(valid.case, lucky)
    assert Survey(valid.case, valid.plane_size).has_shape(Rule(shape=shape))
    assert any(f"reduce:{valid.case.instruction}" in selector.split("|") for selector in shape)

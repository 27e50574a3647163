"""Faults that show only on a type's hardest values, or in the order of lanes, are soon found."""

from contextlib import closing
from dataclasses import replace

import pytest

from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.builtin.stack import Stack
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.faults.catalog import FAULTS
from cubesmith.compilers.faults.fault import wrong_row
from cubesmith.compilers.judge import Judge, failures
from cubesmith.compilers.selection import choose_targets
from cubesmith.generators.core.choices import SeededChoices
from cubesmith.generators.core.profiles import PROFILES
from cubesmith.generators.kernels import draw_kernel
from cubesmith.language.types import F16, F32, I32, I64
from cubesmith.oracles.valid_case import validated

pytestmark = pytest.mark.slow

QUOTIENT = "{0} / safe_divisor({0}, {1})"
LOWEST_BY_MINUS_ONE = wrong_row(
    "divide",
    cuda={
        scalar: f"({{0}} == (-1ll << {scalar.bits - 1}) && {{1}} == -1 ? 0 : {QUOTIENT})"
        for scalar in (I32, I64)
    },
)
LAST_BIT_OF_F16 = wrong_row(
    "cast", cuda={(F16, F32): "__uint_as_float(__float_as_uint(__half2float({0})) & ~0x2000u)"}
)


@pytest.mark.parametrize(
    ("profile", "statement", "change"),
    [
        ("types", "boundaries", LOWEST_BY_MINUS_ONE),
        ("types", "boundary-casts", LAST_BIT_OF_F16),
        ("narrow-types", "reinterpret", FAULTS["packed-lanes-reversed"].change),
    ],
)
def test_several_of_a_few_short_programs_show_the_fault(profile, statement, change):
    leaning = replace(PROFILES[profile], focus={"statement": frozenset([statement])}, boosts={})
    cases = [draw_kernel(SeededChoices(str(seed)), leaning, 20).case for seed in range(40)]
    with closing(Judge(choose_targets(["builtin:cuda-host"], True, print))) as judge:
        trials = [Trial(validated(case)) for case in cases]
        wrong = judge.with_compiler(Builtin(change(Stack()))).judge(trials)
        failing = [
            Trial(trial.valid) for trial, verdicts in zip(trials, wrong, strict=True) if failures(verdicts)
        ]
        assert len(failing) >= 3
        assert not any(map(failures, judge.judge(failing)))

import base64
import math

import numpy as np
import pytest

from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.plugins.requests import case_json
from cubesmith.generators.kernels import seeded_draw
from cubesmith.generators.programs import generated
from cubesmith.language.errors import CaseError
from cubesmith.language.features import undeclared
from cubesmith.language.problem import OPTIONS, WIDE_INSTRUCTIONS, check_problem
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.interpreter.outputs import Refusal
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.artifact import Unsupported
from support import ANY_TARGET, first_mismatch


def problem(head, values, more=""):
    return validated(read_case(f"format = 1\nreduce({head}, values={values}, routine=unit, {more})"))


def results(*parts):
    return problem(*parts).expectation.launches[0]["output"]


@pytest.mark.parametrize(
    ("head", "values", "expected"),
    [
        ("topk, i32, shape=(2, 3), axis=1, k=2", "[1, 5, 3, -2147483648, -1, -1]", [5, 3, -1, -1]),
        ("argtopk, u32, shape=(3, 2), axis=0, k=2", "[0, 7, 9, 7, 9, 4294967295]", [1, 2, 2, 0]),
        ("argtopk, f32, shape=(3,), axis=0, k=3", "[-inf, 0.0, -0.0]", [1, 2, 0]),
        ("max_abs, f16, shape=(2,), axis=0", "[-inf, 3]", [math.inf]),
        ("argmin, f64, shape=(3,), axis=0", "[inf] * 3", [0]),
        ("any, f32, shape=(2, 2), axis=1", "[0, -0.0, 0, 0.5]", [0, 1]),
        ("all, i32, shape=(2, 2), axis=1", "[-1, 2, 0, 1]", [1, 0]),
    ],
)
def test_the_results_are_exact(head, values, expected):
    found = results(head, values)
    assert (found.values.ravel().tolist(), found.radius.any()) == (expected, False)


def test_only_an_infinity_matches_one():
    expected = results("max, f32, shape=(1,), axis=0", "[-inf]")
    actual = [-math.inf, math.inf, -3.4028235e38, math.nan]
    assert [first_mismatch(expected, np.float32(value).tobytes()) is None for value in actual] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("head", "values", "words"),
    [
        ("sum, f32, shape=(1,), axis=0", "[inf]", "cannot take an infinity"),
        ("max, i32, shape=(1,), axis=0", "[inf]", "cannot take an infinity"),
        ("topk, i32, shape=(1,), axis=0, k=2", "[1]", "`k` is for"),
        ("sum, i32, shape=(2,), axis=0, k=2", "[1, 2]", "`k` is for"),
        ("sum, i32, shape=(2,), axis=0, strides=(0,)", "[1, 2]", "two different values in one place"),
        ("sum, i32, shape=(2,), axis=0, strides=(1, 1)", "[1, 2]", "as long as the shape"),
        ("sum, i32, shape=(2,), axis=0, strides=(999999999,)", "[1, 2]", "size limit"),
        ("sum, i32, shape=(2,), axis=0, strides=(1,), input_line=2", "[1, 2]", "both sizes must be 1"),
        ("sum, i32, shape=(2,), axis=0, options=[fast]", "[1, 2]", "is not one of atomic_sum"),
    ],
)
def test_a_bad_one_is_refused_with_its_cause(head, values, words):
    with pytest.raises(CaseError, match=words):
        problem(head, values)


def test_a_plugin_gets_the_values_where_the_strides_say():
    given = case_json(problem("max, u32, shape=(2, 2), axis=0, strides=(1, 3)", "[1, 2, 3, 4]").case, 32)[
        "problem"
    ]
    data = np.frombuffer(base64.b64decode(given["input"]["data"]), "<u4")
    assert (given["input"]["strides"], data[:6].tolist()) == ([1, 3], [1, 3, 2**32 - 1, 2, 4, 2**32 - 1])


def test_the_built_in_compiler_does_not_take_one():
    trial = Trial(problem("any, u32, shape=(1,), axis=0", "[1]"))
    assert isinstance(ANY_TARGET._attempt(lambda: ANY_TARGET.build(trial, Workers())), Unsupported)


@pytest.mark.slow
def test_they_are_drawn_only_for_a_compiler_that_declares_them():
    def drawn(features, excluded=()):
        absent = undeclared(["reduce-problems", *features], ["kernels", *excluded])
        return [generated(1, "default", program, absent=absent)[0] for program in range(120)]

    assert not any(valid.case.is_wide for valid in drawn([]))
    wide = drawn(["wide-reduce-problems", "planes"], ["refused-problems"])
    seen = {name.removeprefix("reduce:") for valid in wide for name in valid.expectation.features}
    assert seen >= {*WIDE_INSTRUCTIONS, *OPTIONS, "strides", "infinity"}
    assert not any(isinstance(valid.expectation.launches[0], Refusal) for valid in wide)
    without_planes = [valid.case for valid in drawn(["wide-reduce-problems"])]
    assert not any(case.routine == "plane" or "with_planes" in case.options for case in without_planes)
    assert all(read_case(write_case(valid.case)) == valid.case for valid in wide)


def test_every_draw_is_well_formed():
    absent = undeclared(["reduce-problems", "wide-reduce-problems", "planes"], ["kernels"])
    problems = [seeded_draw(1, "default", program, absent=absent).case for program in range(300)]
    for each in problems:
        check_problem(each)
    assert {"any", "all"} <= {each.instruction for each in problems if not each.scalar.is_float}

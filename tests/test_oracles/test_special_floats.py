"""Infinities, NaNs and signed zeros. The expected values are IEEE 754's and C's."""

import itertools
import math

import numpy as np
import pytest

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.language.errors import CaseError
from cubesmith.language.invalid import Undecided
from cubesmith.language.operations import SIGNATURES
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.arithmetic.specials import COMPARISONS, FUNCTIONS, TESTS
from support import case_of, first_mismatch, output_of, valid_case_of

NAMED = "inf: f32 = 1.0 / zero\nnan: f32 = zero / zero\nminus: f32 = -zero\n"
SPECIAL = "special_floats=True"


def result_of(expression, type_="f32"):
    signature = f"out: Output[{type_}], zero: f32", "out=unwritten(1), zero=0.0"
    return output_of(f"{NAMED}out[0] = {expression}", *signature, SPECIAL)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("inf - inf", math.nan),
        ("inf * 0.0", math.nan),
        ("1.0 / minus", -math.inf),
        ("sin(zero + 1.0) * -inf", -math.inf),
        ("minus + 0.0", 0.0),
        ("minus - 0.0", -0.0),
        ("-3.0 * zero", -0.0),
        ("-3.0 / inf", -0.0),
        ("abs(minus)", 0.0),
        ("ceil(zero - 0.5)", -0.0),
        ("fma(inf, zero, 1.0)", math.nan),
        ("min(inf, minus)", -0.0),
        ("clamp(-inf, -2.0, 3.0)", -2.0),
        ("log(minus)", -math.inf),
        ("sqrt(zero - 1.0)", math.nan),
        ("exp(-inf)", 0.0),
        ("exp(zero + 200.0)", math.inf),
        ("pow(nan, zero)", 1.0),
        ("f32(f16(zero + 1e6))", math.inf),
        ("bitcast(f32, u32(4286578688))", -math.inf),
        ("(zero + 1e-40) * 2.0", 2 * float(np.float32(1e-40))),
    ],
)
def test_what_ieee_defines_is_exact(expression, value):
    expected = result_of(expression)
    assert (repr(expected.values.item()), expected.radius.item()) == (repr(value), 0)
    right, *wrong = (
        np.float32(number).tobytes() for number in (value, 7, *[-value] * (not math.isnan(value)))
    )
    assert first_mismatch(expected, right) is None
    assert all(first_mismatch(expected, data) for data in wrong)


@pytest.mark.parametrize(
    "expression",
    [
        "min(nan, 1.0)",
        "(zero + 3e38) * 4.0",  # it may be fused with a sum
        "1.0 / min(zero, minus)",
        "1.0 / min(sign(minus), 5.0)",
        "(sin(zero + 1.0) - sin(zero + 1.0)) * inf",
        "bitcast(f32, u32(2139095041))",
        "plane_max(nan)",
        "fract(inf)",
    ],
)
def test_what_targets_differ_on_is_unknown(expression):
    assert math.isnan(result_of(expression).radius.item())


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("u32(nan != nan)", 1),
        ("u32(not (nan < 1.0) and not (nan >= 1.0))", 1),
        ("u32(zero == minus)", 1),
        ("u32(max(minus, 0.0) == 0.0 and sign(zero) + 1.0 == 1.0)", 1),
        ("u32(sin(zero + 1.0) < inf)", 1),
        ("u32(is_nan(inf)) + 2 * u32(is_inf(-inf)) + 4 * u32(is_nan(nan))", 6),
        ("u32(bool(nan))", 1),
        ("u32(-inf)", 0),
        ("bitcast(u32, minus)", 2**31),
    ],
)
def test_comparisons_and_casts(expression, value):
    assert result_of(expression, "u32").values.item() == value


@pytest.mark.parametrize("expression", ["u32(nan)", "bitcast(u32, nan)", "u32(is_nan(fract(inf)))"])
def test_what_would_show_an_unknown_is_invalid(expression):
    with pytest.raises(Undecided):
        result_of(expression, "u32")


def test_an_inexact_lane_leaves_the_sign_of_another_lanes_zero():
    assert result_of("1.0 / (f32x2(minus, 0.1) * 3.0)", "f32x2").values[0, 0] == -math.inf


def test_only_the_setting_gives_a_zero_argument_a_sign():
    signature = "out[0] = a", "out: Output[f32], a: f32", "out=unwritten(1), a=-0.0"
    assert first_mismatch(output_of(*signature), bytes(4)) is None
    assert "expected -0, actual 0" in str(first_mismatch(output_of(*signature, SPECIAL), bytes(4)))
    assert read_case(write_case(case_of(*signature, SPECIAL))).launches[0].special_floats


@pytest.mark.parametrize(
    ("body", "output", "cause"),
    [("out[0] = -0.0", "f32", "no literal can be -0.0"), ("pass", "Atomic[f32]", "atomic floats")],
)
def test_what_cannot_go_with_the_setting_is_named(body, output, cause):
    with pytest.raises(CaseError, match=cause):
        case_of(body, f"out: Output[{output}]", "out=[0]", SPECIAL)


@pytest.mark.parametrize("scalar", ["f16", "f32", "f64"])
@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("a + b", np.add),
        ("a - b", np.subtract),
        ("a * b", np.multiply),
        ("a / b", np.divide),
        ("min(a, b) + b", lambda a, b: np.minimum(a, b) + b),
        ("max(a, b) + b", lambda a, b: np.maximum(a, b) + b),
        ("abs(a) + -b", lambda a, b: abs(a) - b),
        ("sqrt(a) + ceil(b)", lambda a, b: np.sqrt(a) + np.ceil(b)),
        ("sign(a) + floor(b)", lambda a, b: np.sign(a) + np.floor(b)),
    ],
)
def test_the_bounds_hold_ieees_result_at_the_ends_of_the_range(scalar, expression, function):
    limits = np.finfo(f"float{scalar[1:]}")
    sizes = [0, limits.smallest_subnormal, 2 * limits.smallest_subnormal, limits.tiny, 1, limits.max]
    numbers = np.array(sizes, limits.dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(*[np.concatenate([numbers, -numbers])] * 2))
    expected = output_of(
        f"a: {scalar} = left[UNIT_POS]\nb: {scalar} = right[UNIT_POS]\nout[UNIT_POS] = {expression}",
        f"left: Input[{scalar}], right: Input[{scalar}], out: Output[{scalar}]",
        f"left={a.tolist()}, right={b.tolist()}, out=unwritten({a.size})",
        f"cube_dim=({a.size}, 1, 1), {SPECIAL}",
    )
    with np.errstate(all="ignore"):
        assert first_mismatch(expected, function(a, b).tobytes()) is None
    assert first_mismatch(expected, np.full_like(a, 7).tobytes())


@pytest.mark.parametrize("scalar", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("compiler", ["builtin", "direct"])
def test_cuda_agrees_on_every_pair_of_special_values(runtime, compiler, scalar):
    judge, target = runtime
    tops, bottoms = [1, -1, 0, 0, -0.0, 1, -2, 0.5], [0, 0, 0, 1, 1, 1, 1, 1]
    functions = [*FUNCTIONS, *TESTS, "abs", "min", "max"]
    values = [f"{name}({', '.join('ab'[: SIGNATURES[name].arity])})" for name in functions]
    values += [
        f"a {SIGNATURES[name].symbol} b" for name in (*COMPARISONS, "add", "subtract", "multiply", "divide")
    ]
    values += ["-a", "a + 0.0", "a * 0.0", "0.0 - a", "a - a", "fma(a, b, a)", "f16(a)", "f64(a)", "bool(a)"]
    body = [
        f"{name}: {scalar} = top[{at}] if bottom[{at}] == 1.0 else top[{at}] / bottom[{at}]"
        for name, at in (("a", "UNIT_POS"), ("b", "CUBE_POS"))
    ]
    body += itertools.starmap(f"out[ABSOLUTE_POS + {{}} * 64] = {scalar}({{}})".format, enumerate(values))
    valid = valid_case_of(
        "\n".join(body),
        f"top: Input[{scalar}], bottom: Input[{scalar}], out: Output[{scalar}]",
        f"top={tops}, bottom={bottoms}, out=unwritten({64 * len(values)})",
        f"cube_dim=(8, 1, 1), cube_count=(8, 1, 1), {SPECIAL}",
    )
    name = TargetName(compiler, target.runtime)
    verdict = judge.judge([Trial(valid)], [name])[0][name]
    assert verdict is None if name.language == "cuda" else "lacks the feature" in verdict.reason

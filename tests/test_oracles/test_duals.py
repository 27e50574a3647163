from dataclasses import replace

import numpy as np
import pytest

from cubesmith.generators.kernels import seeded_draw
from cubesmith.language.case import adjoint_name
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.types import F32, Buffer, scalar_of
from cubesmith.oracles.expectation import expect
from cubesmith.oracles.interpreter.outputs import Refusal
from support import gradient_of

STEP = 2.0**-20


def weighted_outputs(case, launch):
    """The plain interpreter holds every value in float64, so these are far more exact than any target's."""
    outputs = expect(replace(case, launches=(launch,), is_gradient=False)).launches[0].values()
    floats = [
        np.where(out.written, out.values, 0).ravel() for out in outputs if scalar_of(out.element) is F32
    ]
    return np.concatenate([values * np.resize(launch.seeds, len(values)) for values in floats])


def one_sided_differences(case, name, at):
    launch = case.launches[0]
    contents = launch.contents(name)

    def moved_by(step):
        scalars = (*contents.scalars[:at], contents.scalars[at] + step, *contents.scalars[at + 1 :])
        return weighted_outputs(
            case, replace(launch, arguments={**launch.arguments, name: replace(contents, scalars=scalars)})
        )

    middle = moved_by(0)
    return (middle - moved_by(-STEP)).sum() / STEP, (moved_by(STEP) - middle).sum() / STEP


@pytest.mark.parametrize(
    "expression",
    [
        *("a[0] + a[1]", "a[0] - a[1]", "-a[0]", "a[0] * a[1]", "a[0] / a[1]", "fma(a[0], a[1], a[2])"),
        *("abs(a[1])", "min(a[0], a[1])", "max(a[0], a[1])", "select(a[0] > 0.0, a[1], a[2])"),
        *("clamp(a[0], a[1], a[2])", "clamp(a[1], a[0], a[2])", "clamp(a[2], a[1], a[0])"),
        *("sqrt(a[0])", "exp(a[1])", "log(a[2])", "sin(a[0])", "cos(a[1])", "tanh(a[0])"),
        *("dot(f32x2(a[0], a[1]) * a[2], f32x2(a[1]))", "ceil(a[0]) * a[2]"),
        *("fract(a[1])", "saturate(a[0])", "mix(a[0], a[1], a[2])", "step(a[0], a[2]) * a[1]"),
        *("inverse_sqrt(a[2])", "exp2(a[1])", "log2(a[0])", "pow(a[2], a[1])"),
        *(
            "tan(a[0]) * 0.125",
            "asin(a[0])",
            "acos(a[0])",
            "atan(a[1])",
            "atan2(a[0], a[1])",
            "fmod(a[2], a[0])",
        ),
        *("sinh(a[1])", "cosh(a[1])", "asinh(a[1])", "acosh(a[2])", "atanh(a[0])", "radians(a[2])"),
        *("ldexp(a[1], 2)", "frexp_fraction(a[2])", "smoothstep(a[1], a[2], a[0])"),
        *("distance(f32x2(a[0], a[1]), f32x2(a[2]))", "lane(normalize(f32x2(a[0], a[1])), 1)"),
        "length(swizzle(f32x2(a[0], a[1]), 1, 0, 1))",
        "lane(cross(f32x3(a[0], a[1], a[2]), f32x3(a[2], 3.0, a[1])), 1)",
    ],
)
def test_each_rule_agrees_with_finite_differences(expression):
    case = gradient_of(f"out[0] = {expression}", "[0.75, -1.25, 2.5]")
    gradient = expect(case).launches[0]["d_a"]
    for at, slope in enumerate(gradient.values):
        assert np.mean(one_sided_differences(case, "a", at)) == pytest.approx(slope, abs=1e-7)
    assert gradient.values.any()
    assert gradient.radius.max() < 1e-3


def test_generated_kernels_agree_with_finite_differences():
    compared = 0
    for case in (seeded_draw(5, "gradient", program).case for program in range(24)):
        if np.abs(weighted_outputs(case, case.launches[0])).max() > 1e5:
            continue  # float64 would lose the step
        gradients = expect(case).launches[0]
        for parameter in case.kernel.parameters:
            if isinstance(parameter.type, Buffer) and (
                gradient := gradients.get(adjoint_name(parameter.name))
            ):
                for at in np.flatnonzero(gradient.values)[:3]:
                    try:
                        left, right = one_sided_differences(case, parameter.name, at)
                    except InvalidCase:  # the move has left some comparison undecided
                        continue
                    if left == pytest.approx(right, rel=1e-3, abs=1e-4):  # no kink or jump is in between
                        assert (left + right) / 2 == pytest.approx(
                            gradient.values[at], rel=1e-3, abs=1e-4 + gradient.radius[at]
                        )
                        compared += 1
    assert compared >= 15


@pytest.mark.parametrize(
    ("expression", "slopes"), [("abs(a[0])", (-1, 0, 1)), ("max(a[0], 0.0)", (0, 0.5, 1))]
)
def test_any_slope_is_right_at_a_kink(expression, slopes):
    gradient = expect(gradient_of(f"out[0] = {expression}", "[0]")).launches[0]["d_a"]
    assert [gradient.admits(np.array([slope])).item() for slope in (*slopes, 1.01)] == [
        True,
        True,
        True,
        False,
    ]


def test_the_bound_holds_for_any_order_of_atomic_additions():
    seeds = np.float32([1e6, 0.1, -1e6, 0.3] * 4)
    settings = f"cube_dim=(16, 1, 1), seeds={seeds.tolist()}"
    gradient = expect(gradient_of("out[UNIT_POS] = a[0]", "[1]", 16, settings)).launches[0]["d_a"]
    random = np.random.default_rng(1)
    totals = np.array([np.cumsum(random.permutation(seeds), dtype=np.float32)[-1] for _ in range(200)])
    assert len(set(totals)) > 1
    assert gradient.admits(totals).all()


@pytest.mark.parametrize(
    "body", ["out[0] = sqrt(a[0])", "x: f32 = log(a[0])", "out[0] = min(a[1] / 3.0, 1.0)"]
)
def test_a_derivative_without_one_bounded_value_makes_the_case_invalid(body):
    with pytest.raises(InvalidCase, match="the derivative of"):
        expect(gradient_of(body, "[0, 3]"))


@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_the_oracle_expects_a_refusal_of_what_has_no_gradient(half):
    assert isinstance(expect(gradient_of(f"out[0] = f32({half}(a[0]) * 2.0)", "[1]")).launches[0], Refusal)

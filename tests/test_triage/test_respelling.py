"""Each respelling keeps the meaning, and takes away what it is for."""

from contextlib import suppress
from dataclasses import replace
from itertools import product

import pytest

from cubesmith.generators.core.choices import SeededChoices
from cubesmith.generators.programs import generated
from cubesmith.language.errors import CaseError
from cubesmith.language.operations import LANEWISE_FORMS, SIGNATURES, Form
from cubesmith.language.text.writer import write_case
from cubesmith.language.types import SCALARS, U32, scalar_of
from cubesmith.oracles.arithmetic.values import numbers_of, radius_of
from cubesmith.triage.derivation.points import converted, points_along, points_near
from cubesmith.triage.derivation.probes import Probe
from cubesmith.triage.respelling.catalog import RESPELLINGS, respelling_of
from cubesmith.triage.respelling.forms import forms_of
from cubesmith.triage.respelling.variants import means_the_same, respelled
from cubesmith.triage.rules.rule import Site
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.rules.templates import evaluated, read_template
from support import ANY_TARGET, program, valid_case_of


def variant_of(valid, site):
    return respelled(Survey(valid.case, ANY_TARGET.plane_size), [site], ANY_TARGET, valid)


def probes_of(name):
    row = SIGNATURES[name]
    for scalar, result in product(row.scalars, SCALARS if row.form is Form.CONVERT else [U32]):
        operands = tuple(row.fixed_scalar(at) or scalar for at in range(row.arity))
        with suppress(CaseError):
            probe = Probe(name, operands, result, (False,) * row.arity)
            yield replace(probe, result=scalar_of(probe.template.type))


FORMS = (*LANEWISE_FORMS, Form.BITS, Form.CONVERT)
WITH_FORMS = [
    name
    for name, row in SIGNATURES.items()
    if (row.form in FORMS or name.startswith("dot4")) and any(forms_of(p.template) for p in probes_of(name))
]


@pytest.mark.parametrize("value", ["dot(a[0], a[0])", "sum(a[0])", "length(a[0])", "normalize(a[0])[1]"])
def test_a_fold_of_lanes_is_not_respelled_as_another(value):
    folds = "dot|sum|length|normalize"
    valid = valid_case_of(f"out[0] = {value}", "out: Output[f32], a: Input[f32x2]", "out=[0], a=[(3, 4)]")
    variant = respelled(Survey(valid.case, valid.plane_size), [Site(folds)], ANY_TARGET, valid)
    assert not Survey(variant.case, variant.plane_size).select(folds)


@pytest.mark.slow
@pytest.mark.parametrize("name", WITH_FORMS)
def test_every_form_of_an_operation_computes_the_same(name):
    compared = 0
    for probe in probes_of(name):
        anchors = [tuple(converted(t, number) for t in probe.operands) for number in (0, 1, 31)]
        points = [point for anchor in anchors for point in points_along(probe, anchor)]
        points = probe.usable([*points, *points_near(probe, points, 300, SeededChoices(name))], frozenset())
        for text in forms_of(probe.template):
            try:
                form = read_template(text, probe.result, probe.operands)
            except CaseError:
                continue
            for point in points if form.type is probe.result else ():
                with suppress(CaseError):  # undecided, and then the oracle refuses the variant
                    values = [evaluated(form, probe.rows([point])), probe.right_values([point])]
                    ours, theirs = (numbers_of(value).item() for value in values)
                    slack = sum(radius_of(probe.result, value).item() for value in values)
                    assert not abs(ours - theirs) > slack, (probe.operands, text, point)
                    compared += 1
            if form.type is probe.result:
                break  # only the first that fits is ever used
    assert compared >= 2


HELPERS = """
def bump(r: Ref[i32]) -> i32:
    r += 1
    return 5
def twice(r: Ref[i32]) -> i32:
    old: i32 = r
    r = 9
    return old * 2
"""
LINE = "v: Mut[i32x4] = i32x4(2, 3, 5, 7)\nk: Mut[i32] = 1\n"
LOOP = "out[0] = 0\nfor k in range(7, 0, -2):\n    if k == 5:\n        continue\n    out[0] += i32(k)\n"
CASES = [
    (Site("dot"), f"{LINE}out[0] = dot(v, v + bump(k))", "dot"),
    (Site("swizzle"), f"{LINE}out[0] = lane(swizzle(v, 3, 0), k)", "swizzle"),
    (Site("lane"), f"{LINE}out[0] = lane(v + v, k)", "lane b:mutable"),
    (Site("subtract"), f"{LINE}v[bump(k) - 4] -= bump(k)\nout[0] = dot(v, v) + k", "subtract"),
    (
        Site("atomic_sub"),
        "m: Shared[Atomic[i32], 1]\nm[0] = 3\nout[0] = atomic_sub(m[0], 9) + m[0]",
        "atomic_sub",
    ),
    (Site("divide line", respell="lane-by-lane"), f"{LINE}out[0] = dot(70 / v, v)", "divide line"),
    (
        Site("subtract", respell="hide-result"),
        f"{LINE}v -= bump(k)\nout[0] = dot(v, v) - k",
        "compound subtract or store a:subtract or store b:subtract",
    ),
    (
        Site("min b:effects", respell="in-a-helper"),
        f"{LINE}out[0] = min(k * 2, bump(k)) + k",
        "min b:effects",
    ),
    (Site("read output", respell="in-a-helper"), "out[0] = 1\nv: i32 = out[0]", "declare a:output"),
    (Site("UNIT_POS", respell="in-a-helper"), "out[0] = i32(UNIT_POS)", "position in-kernel"),
    (Site("call unary", respell="spare-argument"), f"{LINE}out[0] = twice(k) + bump(k)", "call unary"),
    (Site("multiply", respell="hide-operands"), "out[0] = 3\nout[0] *= i32(2) * 0", "multiply b:foldable"),
    (Site("compound"), f"{LINE}k *= bump(k)\nout[0] = k", "compound in-kernel"),
    (Site("divide b:constant"), "out[0] = i32(UNIT_POS + 7) / 2", "divide b:constant"),
    (
        Site("read array"),
        "a: Mut[Array[i32, 2]] = [1, 2]\nb: Array[i32, 2] = a\na[1] = 7\nout[0] = b[1]",
        "read array",
    ),
    (Site("read reference"), f"{LINE}out[0] = twice(k) + bump(k)", "declare a:reference"),
    (Site("read output after-store"), "out[0] = 1\nout[0] += out[0]", "2 index constant"),
    (Site("literal i32"), "out[0] = 12345", "literal i32 in-kernel"),
    (Site("ABSOLUTE_POS|CUBE_DIM_Y"), "out[0] = i32(ABSOLUTE_POS + CUBE_DIM_Y)", "ABSOLUTE_POS"),
    (Site("continue"), LOOP, "continue a:constant"),
    (Site("for"), LOOP, "for"),
    (Site("while"), f"{LINE}while bump(k) > k:\n    pass\nout[0] = k", "while effects"),
    (
        Site("switch"),
        "match i32(2):\n    case 1 | 2:\n        out[0] = 4\n    case _:\n        pass",
        "switch",
    ),
    (Site("if"), "if UNIT_POS == 1:\n    out[0] = 1\nelse:\n    out[0] = 2", "if else"),
    (Site("short-circuit"), f"{LINE}out[0] = i32(k == 1 or bump(k) > 0) + k", "short-circuit"),
    (Site("conditional"), f"{LINE}out[0] = 3 if k == 1 else 4", "conditional"),
    (Site("return in-loop"), f"{LOOP}    return\nout[0] = 9", "return in-loop"),
    (Site("declare shadows"), "k: i32 = 1\nk: i32 = k + 1\nout[0] = k", "shadows"),
    (Site("declare"), f"{LINE}w: i32 = twice(k)\nout[0] = w", "2 declare local"),
    (Site("read|store run-time-lane"), f"{LINE}v[k] += v[k + 7] + 1\nout[0] = v[k]", "run-time-lane"),
    (
        Site("allocation bool"),
        "m: Shared[bool, 1]\nm[0] = True\nm[0] ^= False\nout[0] = i32(m[0])",
        "shared bool",
    ),
    (
        Site("continue", respell="skip-by-flag"),
        "out[0] = 0\nfor k in range(i32(4)):\n    if k == 1:\n        continue\n    out[0] += k",
        "continue",
    ),
    (
        Site("return", respell="skip-by-flag"),
        "for k in range(i32(4)):\n    out[0] = k\n    if k == 2:\n        return\nout[0] = 9",
        "return in-kernel",
    ),
]


@pytest.mark.parametrize(("site", "body", "gone"), CASES, ids=[site.at for site, *_ in CASES])
def test_a_respelling_takes_away_what_it_is_for(site, body, gone):
    valid = valid_case_of(body, settings="checked=True", helpers=HELPERS)
    variant = variant_of(valid, site)
    assert variant.case != valid.case
    assert variant.expectation.launches[0]["out"].values == valid.expectation.launches[0]["out"].values
    assert not Survey(variant.case, 32).select(gone)


def test_scalar_arguments_can_come_in_buffers():
    variant = variant_of(program("a - b"), Site("read argument"))
    assert not Survey(variant.case, 32).select("argument")
    assert variant.expectation.launches[0]["out"].values == [-23]


def test_every_named_respelling_is_tried_above():
    tried = {respelling_of(site) for site in [Site("read argument"), *(site for site, *_ in CASES)]}
    assert {name for name, way in RESPELLINGS.items() if way not in tried} == {"switch-off"}


def test_only_the_executions_that_meet_the_condition_are_respelled():
    text = write_case(variant_of(program("a % b", "b % 2"), Site("remainder", "a < 0")).case)
    assert "if (a < 0) else (a % b)" in text
    assert "out[1] = b % 2" in text


def test_operands_can_be_hidden_where_the_oracle_cannot_decide_a_condition():
    body = "out[0] = (sin(x) - sin(x)) * x + x * 0.0"
    valid = valid_case_of(body, "out: Output[f32], x: f32", "out=[0.0], x=1.5")
    variant = variant_of(valid, Site("multiply", "(a == 0) | (b == 0)", respell="hide-operands"))
    assert len(Survey(variant.case, 32).select("multiply a:select b:select")) == 2


def test_the_oracle_refuses_a_respelling_that_changes_the_meaning():
    assert variant_of(program("a % b"), Site("remainder", respell="floor_mod(a, b)")) is None
    assert variant_of(program("a % b", a=20), Site("remainder", respell="floor_mod(a, b)"))


@pytest.mark.parametrize(
    "name", ["sum", "prod", "min", "max", "inclusive_sum", "exclusive_sum", "exclusive_prod"]
)
def test_a_fold_over_a_plane_is_respelled_exactly_in_a_partial_one(name):
    body = f"out[UNIT_POS] = plane_{name}(i32(UNIT_POS * 7 % 11) * 2 - 9)"
    valid = valid_case_of(body, arguments="out=unwritten(37)", settings="cube_dim=(37, 1, 1)")
    variant = variant_of(valid, Site(f"plane_{name}"))
    assert not Survey(variant.case, 32).select(f"plane_{name}")
    assert all(variant.on(size).is_like(valid.on(size)) for size in (8, 32))


@pytest.mark.slow
@pytest.mark.parametrize(
    "at", ["read output after-store", "read mutable|local", "declare", "for", "store", "literal"]
)
def test_most_generated_programs_can_be_respelled(at):
    drawn = [generated(1, "mutability", number)[0] for number in range(12)]
    valids = [valid for valid in drawn if Survey(valid.case, 32).select(at)]
    variants = [(valid, variant) for valid in valids if (variant := variant_of(valid, Site(at)))]
    assert len(variants) >= 0.75 * len(valids) > 0
    assert all(means_the_same(valid.expectation, variant.expectation) for valid, variant in variants)

"""What a rule's words select in a case."""

import re

import pytest

from cubesmith.language.operations import ATOMICS, SIGNATURES
from cubesmith.triage.corpus_entry import load_entry
from cubesmith.triage.respelling.catalog import RESPELLINGS
from cubesmith.triage.respelling.checking import check_rule
from cubesmith.triage.rules.rule import Rule, Site
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.rules.triggers import narrowed, rule_of_trigger
from cubesmith.triage.rules.vocabulary import DYNAMIC, KINDS, POSITIONS
from support import ROOT, case_of, program, shipped

BUMP = "def bump(r: Ref[i32]) -> i32:\n    r += 1\n    return 5\n"


@pytest.mark.parametrize(
    ("selector", "body", "count"),
    [
        ("read output after-store", "out[0] = out[1]\nout[1] = out[0]", 1),
        ("read output before-store", "out[0] = out[1]\nout[1] = out[0]", 1),
        ("declare one-lane", "v: i32x1 = i32x1(1)\nw: i32x2 = i32x2(1)\nout[0] = v[0] + w[0]", 1),
        ("read before-effects", "v: Mut[i32] = 1\nout[0] = v * (bump(v) + v)", 1),
        ("loop long", "for k in range(9):\n    for n in range(8):\n        out[0] = 1", 1),
        ("read output after-store", "out[0] = 1\nout[0] += 1\nout[1] += 1", 1),
        ("read mutable before-store", "v: Mut[i32] = 1\nout[0] = v + bump(v) + v", 1),
        ("read atomic after-store", "m: Shared[Atomic[i32], 1]\nm[0] = 1\nout[0] = m[0]", 1),
        (
            "add constant in-kernel",
            "k: i32 = 1\nv: Mut[i32] = 2\nout[0] = k + v\nv = out[1]\nout[0] = k + v",
            1,
        ),
        ("negate a:abs", "k: i32 = abs(out[0])\nout[0] = -k + -out[1] + -abs(out[1])", 2),
        ("less a:u32", "out[0] = i32(UNIT_POS < 1) + i32(out[1] < 1)", 1),
        ("add compound in-kernel or multiply", "out[0] += out[1] + 2 * out[0]", 2),
        ("declare shadows", "k: i32 = 1\nif True:\n    k: i32 = 2\n    j: i32 = 1\nj: i32 = 3", 1),
        ("for stepped", "for k in range(0, 4, 2):\n    for j in range(k):\n        pass", 1),
        (
            "store in-loop in-branch",
            "for k in range(2):\n    out[0] = 1\n    if k == 1:\n        out[1] = 1",
            1,
        ),
        ("2 store output", "out[0] = 1\nout[1] = 1", 2),
        ("3 store output", "out[0] = 1\nout[1] = 1", 0),
        ("borrow mutable", "v: Mut[i32] = 1\nout[0] = v + bump(v)", 1),
        ("remainder in-index", "out[UNIT_POS % 2] = out[0] % 2", 1),
        (
            "remainder varying",
            "v: Mut[i32] = 1\nfor k in range(2):\n    out[k % 2] = (v + 1) % 2 + out[0] % 2",
            2,
        ),
        ("return in-kernel before-dead-code", "if out[0] > 0:\n    return\nout[1] = 1", 0),
        ("return in-kernel before-dead-code", "if out[0] > 0:\n    return\n    out[1] = 1", 1),
        ("return in-kernel before-dead-code", "if True:\n    return\nout[1] = 1", 1),
        ("return before-dead-code", "if True or out[0] > 0:\n    return\nout[1] = 1", 1),
        (
            "if deep",
            "".join(f"{'    ' * depth}if out[0] > 0:\n" for depth in range(6)) + "    " * 6 + "pass",
            2,
        ),
        ("return void", "v: Mut[i32] = 1\nif bump(v) > 0:\n    return", 1),
        ("checked", "pass", 1),
    ],
)
def test_a_selector_counts_nodes(selector, body, count):
    case = case_of(body, arguments="out=[4, 5]", settings="checked=True", helpers=BUMP)
    assert len(Survey(case, 32).select(selector)) == count


FOLDED_HELPERS = """
def two() -> i32:
    return 2

def same(x: i32) -> i32:
    return x

def sign_of(x: i32) -> i32:
    if x < 0:
        return -1
    return 1

def negated(x: i32) -> i32:
    return -x

def take(r: Ref[i32], x: i32) -> None:
    r = x
"""


@pytest.mark.parametrize(
    ("body", "folds"),
    [
        ("out[0] = -two()", True),
        ("out[0] = -same(same(1) + 1)", True),
        ("out[0] = same(1) + -same(out[0])", False),
        ("out[0] = -sign_of(1)", True),
        ("out[0] = -sign_of(out[0])", False),
        ("out[0] = negated(out[0]) + negated(two())", True),
        ("out[0] = negated(out[0])", False),
        ("out[0] = -(1 if True else out[0])", True),
        ("out[0] = -(1 if False else out[0])", False),
        ("out[0] = -select(two() > 1, 1, out[0])", True),
        ("out[0] = -select(out[0] > 1, 1, 2)", False),
        ("out[0] = -select(out[0] > 1, 2, 2)", True),
        ("out[0] = -i32(True or out[0] > 0)", True),
        ("out[0] = -i32(True and out[0] > 0)", False),
        ("for k in range(i32(1)):\n    out[0] = -k", True),
        ("for k in range(i32(2)):\n    out[0] = -k", False),
        ("v: Mut[i32] = out[0]\nv = two()\nv += 1\nout[0] = -v", True),
        ("v: Mut[i32] = two()\ntake(v, out[0])\nout[0] = -v", False),
        ("v: i32 = out[0]\nif v > 0:\n    v: i32 = two()\nout[0] = -v", False),
        ("out[0] = two()\nout[0] = -out[0]", False),
    ],
)
def test_a_value_folds_through_calls_choices_and_single_passes(body, folds):
    survey = Survey(case_of(body, arguments="out=[4]", helpers=FOLDED_HELPERS), 32)
    assert not survey.select("negate constant")
    assert len(survey.select("negate foldable")) == len(survey.select("negate a:foldable")) == folds


@pytest.mark.parametrize(
    ("selector", "body", "count"),
    [
        ("read before-effects", "out[0] = add_to(v, v)", 1),
        ("read before-effects", "p: Pair = Pair(v, v)", 0),
        ("read mutable as-field", "p: Pair = Pair(v, v + 1)\nout[0] = v + p.a", 1),
    ],
)
def test_a_read_is_tagged_by_what_becomes_of_its_value(selector, body, count):
    helpers = "class Pair:\n    a: i32\n    b: i32\n\ndef add_to(x: i32, r: Ref[i32]) -> i32:\n    return x\n"
    assert len(Survey(case_of(f"v: Mut[i32] = 1\n{body}", helpers=helpers), 32).select(selector)) == count


@pytest.mark.parametrize(
    ("site", "count"),
    [
        (Site("remainder"), 3),
        (Site("remainder", "a < 0"), 2),
        (Site("remainder", "a < 0", "floor_mod(a, b)"), 1),  # -20 % 2 is 0 either way
        (Site("remainder", "a == LOWEST"), 0),
        (Site("remainder", "a < 0.5"), 0),
    ],
)
def test_a_site_is_met_only_where_the_bug_would_strike(site, count):
    assert len(Survey(program("a % b", "a % 2", "b % 2").case, 32).met(site)) == count


# The triggers that format 1 has, beside the operations and the spellings.
TRIGGERS = """
    loop switch conditional short-circuit highest-index plane-position subnormal shared-bool run-time-lane
    run-time-element break return return-in-loop array-copy change-after-read read-of-reference atomic-read
    while-with-effects spelling:matrix constant:divide constant:f64 constant:local constant call-after-read
    call-in-argument line-division risky-divisor modulo-one long-shift saturating-cast mixed-sign-widening
    remainder:i32 less:u32 atomic_sub
"""


@pytest.mark.parametrize("trait", TRIGGERS.split())
def test_every_trigger_reads_as_a_sound_rule(trait):
    rule = rule_of_trigger((trait,))
    check_rule(rule)
    assert rule.sites


def test_a_triggers_alternatives_outlive_its_narrowing():
    derived = Rule((Site("remainder i32", "a < 0"),))
    assert narrowed(rule_of_trigger(("remainder",)), derived) == derived
    assert narrowed(rule_of_trigger(("remainder|floor_mod",)), derived).sites == (
        *derived.sites,
        Site("floor_mod"),
    )


def test_the_manual_has_every_kind_and_respelling():
    words = set(re.findall(r"`([^`\n]+)`", (ROOT / "docs/reference/rules.md").read_text()))
    assert {*KINDS, *DYNAMIC, *RESPELLINGS}.difference(SIGNATURES, ATOMICS, POSITIONS, words) == set()


def test_a_tensors_layout_is_constant_since_a_compiler_may_build_it_in():
    body = "out[0] = rank(t) + shape(t, 0) + stride(t, UNIT_POS) + len(t)"
    case = case_of(
        body, "out: Output[u32], t: Input[Tensor[u32]]", "out=[0], t=tensor([1], shape=(1,), strides=(1,))"
    )
    assert len(Survey(case, 32).select("query|len constant")) == 3


@pytest.mark.parametrize(
    "name", ["naga-64-bit-trailing-zeros", "naga-long-64-bit-shift", "naga-bitcast-to-halves-converts"]
)
def test_a_bug_that_the_built_in_compiler_works_around_hides_no_fault_in_how_it_does_so(name):
    entry = load_entry(shipped(name))
    survey = Survey(entry.case, 32)
    assert [survey.meets(entry.rule.through(compiler)) for compiler in ("direct", "builtin")] == [True, False]

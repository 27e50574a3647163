"""Mutants, neighbours and variants are valid, differ from their parents, and keep to the features."""

from contextlib import suppress
from functools import partial

import pytest

from cubesmith.generators.core.choices import SeededChoices
from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.kernels import seeded_draw
from cubesmith.generators.programs import generated
from cubesmith.guidance.flows import flows_in
from cubesmith.guidance.mutation.planting import planted
from cubesmith.guidance.mutation.vetting import vetted
from cubesmith.guidance.recipes import MUTANT, NEIGHBOUR, SPLICE, VARIANT, Recipe, made
from cubesmith.guidance.variants import WAYS, has_variants
from cubesmith.language.errors import CaseError
from cubesmith.language.features import undeclared
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.expectation import expect
from cubesmith.oracles.valid_case import validated, within
from support import case_of

NOTHING = frozenset()
FEW = undeclared(["loops", "break", "lines", "arrays", "negate"])


def children(technique, absent, count):
    parents = [
        write_case(generated(3, "default", at, absent=absent, trusting=True)[0].case) for at in range(count)
    ]
    for at, parent in enumerate(parents):
        recipe = Recipe(technique, parent, parents[at - 1] if technique == SPLICE else "")
        with suppress(CaseError, DeadEnd):
            drawn = made(
                recipe, SeededChoices(str(at)), absent, partial(seeded_draw, 4, "default", at, 0, absent)
            )
            yield parent, within(validated(drawn.case, drawn.expectations, absent), absent)


@pytest.mark.slow
@pytest.mark.parametrize("absent", [NOTHING, FEW], ids=["everything", "few"])
@pytest.mark.parametrize("technique", [MUTANT, SPLICE, NEIGHBOUR, VARIANT])
def test_most_tries_give_another_valid_case(technique, absent):
    found = list(children(technique, absent, 24))
    assert len([child for parent, child in found if write_case(child.case) != parent]) >= 12
    for _, child in found:
        assert child.matches_a_fresh_run()
        assert read_case(write_case(child.case)) == child.case


SOURCE = case_of(
    """
    v: Mut[i32] = k + a[0]
    for i in range(3):
        bump(v, i32(i))
        w: i32 = twice(v - 1)
        out[0] += w * 3
    while v < 40 and k > 0:
        v += 7 + k
    match v:
        case 1:
            out[0] = 0
        case _:
            out[1] = v * 2 + (k ^ 5)
    """,
    "a: Input[i32], out: Output[i32], k: i32",
    "a=[4], out=[0, 0], k=2",
    helpers="""
    def bump(r: Ref[i32], by: i32):
        r += by + 1
    def twice(x: i32) -> i32:
        return x + x
    """,
)


@pytest.mark.parametrize("way", WAYS)
def test_each_kind_of_variant_changes_the_program_and_not_its_outputs(way):
    variants = [WAYS[way](SOURCE, SeededChoices(str(seed)), NOTHING) for seed in range(6)]
    assert all(validated(variant).expectation.is_like(expect(SOURCE)) for variant in variants)
    assert any(len(write_case(variant)) != len(write_case(SOURCE)) for variant in variants)


def test_a_case_whose_tape_a_variant_could_fill_has_none():
    assert has_variants(validated(SOURCE))
    assert not has_variants(validated(case_of("t: Tape[i32]\npush(t, 1)\nout[0] = pop(t)")))


def test_a_planted_piece_runs_beside_its_host():
    piece = case_of("out[0] = a[0] * 6", "a: Input[i32], out: Output[i32]", "a=[7], out=unwritten(1)")
    host = case_of("out[ABSOLUTE_POS] = 1", arguments="out=unwritten(4)", settings="cube_dim=(4, 1, 1)")
    outputs = validated(planted(host, piece, SeededChoices(""), NOTHING)).expectation.launches[0]
    assert sorted(own.values.tolist() for own in outputs.values()) == [[1, 1, 1, 1], [42]]


def test_a_compiler_that_leaves_stray_indices_undefined_gets_no_constant_one():
    case = case_of("v: i32x2 = i32x2(1, 2)\nif UNIT_POS > 5:\n    out[0] = v[7]")
    assert "v[7]" in write_case(vetted(case, NOTHING).case)
    assert "v[1]" in write_case(vetted(case, frozenset(["local-out-of-bounds"])).case)


def test_a_pair_needs_a_value_to_flow():
    def pairs(body):
        return {branch.file for branch in flows_in(case_of(f"k: i32 = i32(UNIT_POS)\n{body}"))}

    assert "negate i32 abs" in pairs("v: i32 = -k\nout[0] = abs(v)")
    assert "negate i32 abs" not in pairs("v: i32 = -k\nout[0] = abs(k) + v")

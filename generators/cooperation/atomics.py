"""Atomic operations whose outcome does not depend on the order of units."""

from cubesmith.generators.cooperation.sharing import permuted_element
from cubesmith.generators.core.draft import Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.weights import COMMUTING_ATOMICS
from cubesmith.generators.expressions.conversions import as_local
from cubesmith.generators.expressions.indices import any_tile_element
from cubesmith.language import syntax as s
from cubesmith.language.operations import ATOMICS
from cubesmith.language.types import F32, U32, Scalar, scalar_of


def operand_for(draft: Draft, name: str, scalar: Scalar) -> Sample:
    if name not in ("atomic_and", "atomic_or") or draft.choices.chance(0.2):
        return draft.expression(scalar)
    # Many whole words together would leave no bit standing.
    bit = draft.apply("shift_left", draft.constant(scalar, 1), draft.expression(U32, 1))
    return draft.apply("bit_not", bit) if name == "atomic_and" else bit


def contended(draft: Draft) -> None:
    """Many units update one element, and the old value is not used."""
    target = draft.pick(lambda v: v.is_atomic and v.tile and v.tile.reach != "unit")
    assert target.tile
    # Only a barrier lets another group follow, and none reaches across cubes.
    may_regroup = target.tile.reach == "cube" and draft.block.uniform
    if not target.tile.atomics or (may_regroup and draft.choices.chance(0.3)):
        target.tile.atomics = draft.choices.pick(COMMUTING_ATOMICS)
    place = any_tile_element(draft, target, 2)
    name = "atomic_add" if place.type is F32 else draft.choices.pick(target.tile.atomics)
    operand = operand_for(draft, name, scalar_of(place.type)).expression
    draft.emit_synchronized(s.Evaluate(s.Atomic(place.type, name, place, (operand,))))


def uncontended(draft: Draft) -> None:
    """Each unit updates a different element, so any operation will do and the old value can be used."""
    target = draft.pick(lambda v: v.is_atomic and v.tile and v.tile.reach != "launch")
    assert target.tile
    choices, name = draft.choices, draft.choices.pick([*ATOMICS, "atomic_compare_exchange"])
    if target.tile.reach == "unit":
        place = s.indexed(target.place, s.Position("ABSOLUTE_POS"))
    else:
        place = permuted_element(draft, target)
    operands = [draft.expression(place.type, 1).expression for _ in range(ATOMICS[name])]
    if name == "atomic_compare_exchange" and choices.chance(0.8):  # or it would never match
        miss = s.operation("bit_and", operands[0], s.integer_literal(scalar_of(place.type), 1))
        operands[0] = s.operation("add", place, miss)
    atomic = s.Atomic(place.type, name, place, tuple(operands))
    draft.synchronize_for(s.Declare("", False, atomic))
    if choices.chance(0.2):
        draft.emit(s.Evaluate(atomic))
    else:
        draft.declare(as_local(draft, draft.sample(atomic)), mutable=choices.chance(0.5))

"""Arrays and structs in buffers and in shared memory. Each unit writes only its own element of those."""

from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.scope import Variable
from cubesmith.generators.core.weights import COMMUTING_ATOMICS
from cubesmith.generators.expressions.helpers import call_on
from cubesmith.generators.expressions.indices import any_step, input_element
from cubesmith.generators.statements.aggregates import draw_aggregate
from cubesmith.generators.statements.assignments import write
from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.checks.memory import most_bytes
from cubesmith.language.types import INDICES, U32, Buffer, Line


def _memory(draft: Draft, *, atomic: bool = False) -> s.Place:
    return draft.pick_buffer(lambda b: is_aggregate(b) and b.writable and not b.shared and b.atomic == atomic)


def _any_part(draft: Draft, place: s.Place, rate: float = 0.7) -> s.Place:
    """The whole, or what some steps lead to."""
    while is_aggregate(place.type) and draft.choices.chance(rate):
        place = any_step(draft, place, 2)
    return any_step(draft, place, 2) if isinstance(place.type, Line) and draft.choices.chance(0.25) else place


def _own_part(draft: Draft) -> s.Place:
    return _any_part(draft, s.indexed(_memory(draft), s.Position("ABSOLUTE_POS")))


def _keep(draft: Draft, place: s.Place) -> None:
    if not (value := draft.sample(place)).is_tight(draft.active):
        raise DeadEnd
    draft.declare(value, mutable=draft.choices.chance(0.5), name=draft.fresh_name("t"))


def load(draft: Draft) -> None:
    source = draft.pick(lambda v: isinstance(v.type, Buffer) and is_aggregate(v.type) and not v.writable)
    _keep(draft, _any_part(draft, input_element(draft, source, 2), 0.55))


def read_back(draft: Draft) -> None:
    _keep(draft, _own_part(draft))


def store(draft: Draft) -> None:
    if is_aggregate((place := _own_part(draft)).type):
        draft.emit(s.Assign(place, draw_aggregate(draft, place.type).expression))
    else:
        write(draft, place)


def borrow(draft: Draft) -> None:
    call_on(draft, _own_part(draft))


def exchange(draft: Draft) -> None:
    """Through a shared array of its own: each unit fills an element, and reads a part of another's."""
    choices, block, units = draft.choices, draft.block, draft.interpreter.timeline.cube_units
    if not draft.swarm.records:
        raise DeadEnd
    element, own = choices.pick(draft.swarm.records), s.Position("UNIT_POS")
    has_one = any(
        isinstance(v.type, Buffer) and v.type.shared and is_aggregate(v.type) for v in block.declared
    )
    if block.depth or not block.uniform or has_one or units * most_bytes(element) > limits.SHARED_BYTES // 4:
        raise DeadEnd
    tile = Variable(draft.fresh_name("tile"), type_ := Buffer(element, True, shared=units), True, hidden=True)
    draft.emit(s.Declare(tile.name, False, s.Allocation(type_)))
    mine = s.indexed(draft.introduce(tile).place, own)
    draft.emit(s.Assign(mine, draw_aggregate(draft, element).expression))
    for _ in range(choices.below(3)):
        draft.attempt(lambda _: write(draft, _any_part(draft, mine, 0.9)))
    draft.emit(s.Barrier())
    ahead = s.operation("add", own, s.Literal(U32, choices.between(1, 5)))
    theirs = s.indexed(tile.place, s.operation("remainder", ahead, s.Literal(U32, units)))
    for _ in range(choices.between(1, 2)):
        draft.attempt(lambda _: _keep(draft, _any_part(draft, theirs, 0.55)))


def _atomic(draft: Draft) -> None:
    """Units contend for a cell, or each has its own element and may then do anything to it."""
    choices, memory = draft.choices, _memory(draft, atomic=True)
    is_own = choices.chance(0.4)
    index = s.Position("ABSOLUTE_POS") if is_own else s.Length(memory.root)
    place = s.indexed(memory, index if is_own else s.operation("subtract", index, s.Literal(U32, 1)))
    while is_aggregate(place.type):
        place = any_step(draft, place, 2)
    if place.type not in INDICES or (is_own and choices.chance(0.3)):
        if not is_own:
            raise DeadEnd
        write(draft, place)
        return
    name = choices.pick(choices.pick((*COMMUTING_ATOMICS, *[("atomic_exchange",)] * is_own)))
    operation = s.Atomic(place.type, name, place, (draft.expression(place.type, 1).expression,))
    if is_own:
        draft.declare(draft.sample(operation), mutable=False)
    else:
        draft.emit(s.Evaluate(operation))


def atomic(draft: Draft) -> None:
    """Few programs have such a buffer, so those that do use it more than once."""
    _atomic(draft)
    for _ in range(draft.choices.between(1, 4)):
        draft.attempt(_atomic)

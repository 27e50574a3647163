"""Statements on memory: scatters within what a unit owns, loads around a store, and gathers in loops."""

from cubesmith.generators.core.draft import Draft
from cubesmith.generators.expressions.conversions import convert
from cubesmith.generators.expressions.indices import descend, readable_element
from cubesmith.generators.expressions.observation import mix_into
from cubesmith.generators.statements.assignments import array_element, update, write
from cubesmith.generators.statements.control_flow import for_loop, guarded_jump
from cubesmith.language import syntax as s
from cubesmith.language.types import BOOL, U32, Buffer, Line, scalar_of


def _output_part(draft: Draft) -> s.Place:
    place = readable_element(draft, draft.pick(lambda v: v.plan and v.plan.readable, unread=2), 2)
    if isinstance(place.type, Line) and draft.choices.chance(0.4):
        return descend(draft, place, place.type.element, 2)
    return place


def scatter(draft: Draft) -> None:
    update(draft, _output_part(draft))


def reload(draft: Draft) -> None:
    """Reads a place, writes it or one that may be the same, and reads it again."""
    place = (array_element if draft.choices.chance(0.4) else _output_part)(draft)
    draft.declare(draft.sample(place), mutable=False)
    root = draft.block.variables[place.root]
    written = place
    if draft.choices.chance(0.4):
        start = readable_element(draft, root, 2) if root.plan else root.place
        written = descend(draft, start, place.type, 2)
    write(draft, written)
    draft.declare(draft.sample(place), mutable=False)


def counted_gather(draft: Draft) -> None:
    """A loop whose counter chooses what is read, or weighs it. A jump often cuts a pass short."""
    total = draft.pick_mutable(lambda v: v.type in draft.swarm.types, unread=8).place

    def body(inner: Draft) -> None:
        counter = inner.sample(inner.block.declared[0].place)
        at = inner.apply("add", inner.sample(s.Position("ABSOLUTE_POS")), convert(inner, counter, U32))
        if jumps_first := inner.choices.chance(0.4):
            inner.attempt(guarded_jump)
        buffer = inner.pick(
            lambda v: isinstance(v.type, Buffer) and not v.writable and v.type.element == total.type
        )
        index = s.operation("remainder", at.expression, s.Length(buffer.name))
        item = inner.sample(s.indexed(buffer.place, index))
        if scalar_of(total.type) is not BOOL and inner.choices.chance(0.5):
            item = inner.apply("multiply", item, convert(inner, counter, total.type))
        mix_into(inner, total, item)
        if not jumps_first and inner.choices.chance(0.7):
            inner.attempt(guarded_jump)

    for_loop(draft, body)

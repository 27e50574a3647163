"""Statements on memory: scatters within what a unit owns, and loads on both sides of a store."""

from generators.assignments import array_element, update, write
from generators.draft import Draft
from generators.indices import descend, readable_element
from kernel_language import syntax as s
from kernel_language.types import Line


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

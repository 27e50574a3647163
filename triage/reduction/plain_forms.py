"""Passes that put the plainest construct in the place of one that the failure does not depend on.

The only operation that they bring in is the addition of u32. Any other could have a bug of its own, and the
reduction would slip from the failure at hand to that one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cubesmith.language import syntax as s
from cubesmith.language.case import Case, Contents
from cubesmith.language.traversal import (
    children,
    expression_nodes,
    names_in,
    statements,
    substitute,
    walk,
)
from cubesmith.language.types import BOOL, U32, Buffer, Line, Scalar, convert_literal, scalar_count, scalar_of
from cubesmith.triage.reduction.edits import (
    blocks_in,
    blocks_of,
    declarations,
    names_used,
    nodes_of,
    one_pass_of,
    sum_of,
    with_parameter,
    without_statements,
    without_unused_locals,
)
from cubesmith.triage.reduction.retyping import with_only_sums_of_u32
from cubesmith.triage.reduction.state import at_each


def _as_addition(node: s.Node) -> s.Node:
    match node:
        case s.Assign(place, _, operator) if operator and place.type is U32:
            return replace(node, operator="add")
        case s.Operation(Scalar.U32) | s.Conditional(Scalar.U32):
            terms = [part for part in children(node) if isinstance(part, s.Expression) and part.type is U32]
            return sum_of(terms) if len(terms) > 1 else node
    return node


@at_each(lambda case: [node for node in walk(case) if _as_addition(node) != node])
def use_additions(case: Case, node: s.Node) -> Iterator[Case]:
    """A sum hides no change in any of its terms."""
    yield substitute(case, node, _as_addition(node))


def _compound_statements(root: s.Node) -> list[s.Statement]:
    return [statement for statement in statements(root) if blocks_of(statement)]


def _straight_bodies(statement: s.Statement) -> list[s.Block]:
    if not isinstance(statement, s.For | s.While):
        return [block for block in blocks_of(statement) if block]
    has_idle_counter = isinstance(statement, s.For) and statement.counter not in names_used(statement)
    return [one_pass_of(statement)[has_idle_counter:]]


@at_each(_compound_statements)
def use_plain_branches(case: Case, statement: s.Statement) -> Iterator[Case]:
    """For a failure that needs a block, but not this kind of block."""
    for body in _straight_bodies(statement):
        for is_taken in (False, True):
            yield substitute(case, statement, s.If(s.Literal(BOOL, is_taken), body))
        extended, condition = with_parameter(case, BOOL, True)
        yield substitute(extended, statement, s.If(condition, body))


def _reads(block: s.Block) -> list[s.Place]:
    """The scalars and lines that the statements read, of those that exist before them."""
    root = s.Arm((), block)
    inner, targets = (
        names_in(root),
        {id(write.place) for write in nodes_of(s.Assign, root) if not write.operator},
    )
    places = (place for place in nodes_of(s.Place, root) if id(place) not in targets)
    return list(
        dict.fromkeys(p for p in places if isinstance(p.type, Scalar | Line) and not names_used(p) & inner)
    )


@at_each(lambda case: nodes_of(s.Assign, case))
def use_plain_assignments(case: Case, write: s.Assign) -> Iterator[Case]:
    match write:
        case s.Assign(place, s.Operation(_, name, (first, second)), None) if place in (first, second):
            yield substitute(case, write, s.Assign(place, second if place == first else first, name))
    # A compound assignment is the shortest way to read a place and have the value seen.
    for place in dict.fromkeys([write.place, *_reads((write,))]):
        for operator in (None, "add") if place.type is U32 else (None,):
            yield substitute(case, write, s.Assign(place, s.filled(place.type, 1), operator))


def _tails(case: Case) -> list[s.Block]:
    """The statements from each one to the end of its block."""
    return [block[at:] for block in blocks_in(case.kernel) for at in range(len(block))]


def _storing(case: Case, value: s.Expression, operator: str | None = None) -> tuple[Case, s.Assign]:
    """A store to a new output, in which each unit has an element."""
    assert isinstance(value.type, Scalar | Line)
    units = max(launch.units for launch in case.launches)
    zeros = (convert_literal(scalar_of(value.type), 0),) * (units * scalar_count(value.type))
    contents = Contents(units, zeros if operator else None)
    case, output = with_parameter(case, Buffer(value.type, writable=True), contents)
    index = s.Position("ABSOLUTE_POS") if units > 1 else s.Literal(U32, 0)
    return case, s.Assign(s.indexed(output, index), value, operator)


def _total(terms: Sequence[s.Place]) -> s.Expression:
    """Of the scalars, or else the last line. The caller must get rid of the casts."""
    scalars = [term for term in terms if isinstance(term.type, Scalar)]
    return sum_of(map(s.as_u32, scalars)) if scalars else terms[-1]


@at_each(_tails)
def store_sum_of_reads(case: Case, tail: s.Block) -> Iterator[Case]:
    """Keeps values alive, and shows them all, with one store in the place of the code that used them."""
    order = [name for name, _ in declarations(case)] + [loop.counter for loop in nodes_of(s.For, case)]
    for replaced in dict.fromkeys((tail, tail[:1])):
        if reads := sorted(_reads(replaced), key=lambda place: order.index(place.root)):
            extended, store = _storing(case, _total(reads))
            stored = without_statements(substitute(extended, replaced[0], store), replaced[1:])
            if nodes_of(s.Operation, store) and any(place.type is not U32 for place in reads):
                stored = with_only_sums_of_u32(stored)
            yield from (without_unused_locals(stored, case), stored)


@at_each(lambda case: _compound_statements(case.kernel))
def store_conditions(case: Case, statement: s.Statement) -> Iterator[Case]:
    """Where a wrong value shows only by what a loop or a branch does, this adds it to an output instead."""
    places = (node for node in expression_nodes(statement) if isinstance(node, s.Place))
    if reads := [place for place in dict.fromkeys(places) if place.type is U32]:
        extended, store = _storing(case, sum_of(reads), "add")
        for body in _straight_bodies(statement):
            yield substitute(extended, statement, (*body, store))

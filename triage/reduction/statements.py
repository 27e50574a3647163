"""Passes on statements: delete, unwrap, hoist, move, fuse and simplify."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.traversal import expression_nodes, names_in, rewrite, statements, substitute, walk
from cubesmith.language.types import U32, is_value
from cubesmith.triage.reduction.edits import (
    blocks_in,
    blocks_of,
    fresh_names,
    names_used,
    nodes_of,
    one_pass_of,
    without_statements,
    without_unused_locals,
)
from cubesmith.triage.reduction.state import Reduction, at_each

_MOST_TO_PAIR = 20  # statements
_MOST_TO_COPY = 12  # nodes
_LONG_LOOP = 16  # passes


def _effects(case: Case) -> list[s.Statement]:
    kinds = s.Assign | s.Evaluate | s.Barrier | s.Break | s.Continue
    return [found for found in statements(case) if isinstance(found, kinds) or found == s.Return()]


def delete_unused_locals(reduction: Reduction) -> None:
    reduction.attempt(without_unused_locals(reduction.case))


def delete_effects(reduction: Reduction) -> None:
    """Deletes writes and jumps, and with them the declarations and blocks that only they needed.

    It takes chunks of halving size, and starts from the end, since uses follow declarations.
    """
    found = _effects(reduction.case)
    chunk = max(len(found) // 2, 1)
    while chunk:
        end = len(found)
        while end > 0:
            start = max(end - chunk, 0)
            smaller = without_statements(reduction.case, found[start:end])
            if reduction.attempt(without_unused_locals(smaller, reduction.case)):
                found = _effects(reduction.case)
            end = min(start, len(found))
        chunk = min(chunk // 2, (len(found) + 1) // 2)


def delete_statements(reduction: Reduction) -> None:
    def options(case: Case, statement: s.Statement) -> Iterator[Case]:
        yield without_unused_locals(smaller := substitute(case, statement, ()), case)
        if reduction.is_thorough:
            yield smaller

    reduction.sweep(statements, options)


def _related_pairs(case: Case) -> list[tuple[s.Statement, s.Statement]]:
    """Those that share a name or are equal, and so may undo each other."""
    found = [each for each in statements(case) if not blocks_of(each)]
    pairs = combinations(found if len(found) <= _MOST_TO_PAIR else [], 2)
    return [(a, b) for a, b in pairs if a == b or (names_used(a) | names_in(a)) & names_used(b)]


@at_each(_related_pairs)
def delete_pairs(case: Case, pair: tuple[s.Statement, s.Statement]) -> Iterator[Case]:
    yield without_unused_locals(without_statements(case, pair), case)


def _neighbours(case: Case) -> list[tuple[s.Statement, s.Statement]]:
    return [pair for block in blocks_in(case) for pair in pairwise(block)]


@at_each(_neighbours)
def fuse_or_swap(case: Case, pair: tuple[s.Statement, s.Statement]) -> Iterator[Case]:
    first, second = pair
    rest = substitute(case, second, ())
    if isinstance(first, s.Assign | s.Declare) and isinstance(second, s.Assign):
        yield substitute(rest, first, replace(first, value=second.value))
        yield substitute(rest, first, replace(second, value=first.value))
        if second.place.type is U32:
            yield substitute(rest, first, replace(second, operator="add"))
    yield substitute(rest, first, (second, first))


@at_each(statements)
def move_out_of_blocks(case: Case, statement: s.Statement) -> Iterator[Case]:
    for block in (block for block in blocks_of(statement) if len(block) > 1):
        yield substitute(case, statement, (block[0], substitute(statement, block[0], ())))
        yield substitute(case, statement, (substitute(statement, block[-1], ()), block[-1]))


@at_each(statements)
def unwrap_blocks(case: Case, statement: s.Statement) -> Iterator[Case]:
    if isinstance(statement, s.For | s.While):
        yield substitute(case, statement, one_pass_of(statement))
        # A loop that has to repeat seldom needs its own way of counting.
        counter = statement.counter if isinstance(statement, s.For) else next(fresh_names(case))
        for trips in (2, 3):
            start, stop, step = (s.Literal(U32, number) for number in (0, trips, 1))
            yield substitute(case, statement, s.For(counter, start, stop, step, statement.body))
        return
    yield from (substitute(case, statement, block) for block in blocks_of(statement) if block)
    if isinstance(statement, s.Switch):
        for arm in statement.arms:
            yield substitute(case, arm, ())
            yield from (substitute(case, arm, replace(arm, labels=(label,))) for label in arm.labels)


def _large_bounds(case: Case) -> list[s.Literal]:
    loops = (found for found in statements(case) if isinstance(found, s.For | s.While))
    literals = (node for loop in loops for node in expression_nodes(loop) if isinstance(node, s.Literal))
    return [literal for literal in literals if not literal.type.is_float and literal.value > _LONG_LOOP]


@at_each(_large_bounds)
def shorten_loops(case: Case, bound: s.Literal) -> Iterator[Case]:
    """The oracle runs every pass of every candidate."""
    return (substitute(case, bound, replace(bound, value=value)) for value in (3, 11, bound.value // 2))


@at_each(statements)
def hoist_statements(case: Case, statement: s.Statement) -> Iterator[Case]:
    """Takes a call out of the statement that holds it, and a lone statement out of its block."""
    for node in expression_nodes(statement):
        if isinstance(node, s.Call | s.Atomic | s.TapeOperation):
            yield substitute(case, statement, s.Evaluate(node))
    yield from (substitute(case, statement, inner) for inner in statements(statement)[1:])


def inline_locals(reduction: Reduction) -> None:
    """To copy a long value into several uses would leave every later pass more to do, so that waits."""

    def sites(case: Case) -> list[s.Declare]:
        uses = Counter(place.root for place in nodes_of(s.Place, case))
        return [
            local
            for local in nodes_of(s.Declare, case)
            if is_value(local.value.type)
            if reduction.is_thorough or (uses[local.name] - 1) * len(list(walk(local.value))) <= _MOST_TO_COPY
        ]

    reduction.sweep(sites, _without_local)


def _without_local(case: Case, declare: s.Declare) -> Iterator[Case]:
    """Puts a local's value in the place of its uses, or a later write in the place of its first value."""
    rest, use = substitute(case, declare, ()), s.Place(declare.value.type, declare.name)
    writes = [write for write in nodes_of(s.Assign, rest) if write.place.root == declare.name]
    if not writes:
        yield rewrite(rest, partial(_inlined, declare))
    elif (first := writes[0]).place == use:
        value = s.operation(first.operator, use, first.value) if first.operator else first.value
        yield substitute(rest, first, replace(declare, value=rewrite(value, partial(_inlined, declare))))


def _inlined(declare: s.Declare, node: s.Node) -> s.Node:
    if not isinstance(node, s.Place) or node.root != declare.name:
        return node
    value, path = declare.value, node.path
    while path and isinstance(path[0], s.Field) and isinstance(value, s.Operation):
        value, path = value.operands[int(path[0].index.value)], path[1:]
    if isinstance(value, s.Place):
        return s.Place(node.type, value.root, (*value.path, *path))
    if len(path) == 1 and isinstance(path[0], s.Lane):
        return s.Operation(node.type, "lane", (value, path[0].index))
    return node if path else value


@at_each(statements)
def simplify_statements(case: Case, statement: s.Statement) -> Iterator[Case]:
    if isinstance(statement, s.Declare):
        yield substitute(case, statement, replace(statement, mutable=False))
    elif isinstance(statement, s.Assign):
        yield substitute(case, statement, replace(statement, operator=None))

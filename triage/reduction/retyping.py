"""Passes that swap a type for a plainer one, wherever it occurs."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import cycle

from cubesmith.language import syntax as s
from cubesmith.language.aggregates import scalar_types
from cubesmith.language.case import Argument, Case, Contents
from cubesmith.language.errors import CaseError
from cubesmith.language.traversal import rewrite, walk
from cubesmith.language.types import (
    BOOL,
    INTEGER_RANGE,
    U32,
    Buffer,
    Line,
    Number,
    Scalar,
    Type,
    map_parts,
    nearest_float,
    scalars_in,
)
from cubesmith.triage.reduction.edits import nodes_of, retyped_node, sum_of, with_arguments_changed
from cubesmith.triage.reduction.state import at_each

_REQUIRED = {scalar.kind: scalar for scalar in Scalar if not scalar.is_optional}
_MOVES = ("fill", "compose", "lane", "swizzle")


def _retyped(
    case: Case, change: Callable[[Type], Type], convert: Callable[[Type, Argument], Argument]
) -> Case:
    """`convert` gets each literal and argument, with its old type."""

    def node_with_new_types(node: s.Node) -> s.Node:
        if isinstance(node, s.Literal):
            node = replace(node, value=convert(node.type, node.value))  # type: ignore[arg-type]
        return retyped_node(node, change)

    types = {parameter.name: parameter.type for parameter in case.kernel.parameters}
    retyped = rewrite(case, node_with_new_types)
    return with_arguments_changed(retyped, lambda name, old: convert(types[name], old))


def _converted(scalar: Scalar, value: Number) -> Number:
    if scalar.is_float:
        return nearest_float(scalar, min(max(float(value), -1e30), 1e30))
    whole = INTEGER_RANGE[scalar]
    return (int(value) - whole.start) % (whole.stop - whole.start) + whole.start


def with_scalars_as(case: Case, olds: Collection[Scalar], new: Scalar) -> Case:
    def change(type_: Type) -> Type:
        return new if type_ in olds else map_parts(type_, change)

    def convert(type_: Type, argument: Argument) -> Argument:
        if scalars_in(type_).isdisjoint(olds):
            return argument
        if not isinstance(argument, Contents):
            return _converted(new, argument)
        typed = zip(cycle(scalar_types(type_)), argument.scalars or ())
        scalars = tuple(_converted(new, value) if scalar in olds else value for scalar, value in typed)
        return replace(argument, scalars=argument.scalars and scalars)

    return _retyped(case, change, convert)


def scalars_of(nodes: Iterable[s.Node]) -> set[Scalar]:
    return set().union(*(scalars_in(node.type) for node in nodes if isinstance(node, s.Expression)))


@at_each(
    lambda case: [scalar for scalar in Scalar if scalar.is_optional and scalar in scalars_of(walk(case))]
)
def narrow_scalars(case: Case, old: Scalar) -> Iterator[Case]:
    """Turns an optional type into the one that every target has."""
    yield with_scalars_as(case, [old], _REQUIRED[old.kind])


def _only_moved(case: Case) -> list[Scalar]:
    """The types on which nothing is computed. The same operation on another type may have another bug."""
    computed: list[s.Node] = []
    for node in walk(case):
        if isinstance(node, s.Atomic) or (isinstance(node, s.Operation) and node.name not in _MOVES):
            computed += [node, *node.operands]
        elif isinstance(node, s.Assign) and node.operator:
            computed.append(node.place)
    idle = scalars_of(walk(case)) - scalars_of(computed) - {U32}
    return [scalar for scalar in Scalar if scalar in idle]


@at_each(_only_moved)
def use_u32(case: Case, old: Scalar) -> Iterator[Case]:
    yield with_scalars_as(case, [old], U32)


def _as_condition(value: s.Expression) -> s.Expression:
    if isinstance(value, s.Literal):
        return s.Literal(BOOL, bool(value.value))
    return s.operation("not_equal", value, s.Literal(U32, 0))


def _as_sum(node: s.Node) -> s.Node:
    match node:
        case s.Operation(type_, name, operands) if name not in _MOVES:
            terms = [operand for operand in operands if operand.type == type_]
            return sum_of(terms) if terms else s.filled(type_, 1)
        case s.ShortCircuit(_, left, right):
            return sum_of([left, right])
        case s.Conditional(type_, _, then, otherwise) if isinstance(type_, Scalar | Line):
            return sum_of([then, otherwise])
        case s.Assign() if node.operator:
            return replace(node, operator="add")
        case s.If() | s.While() | s.Conditional():
            return replace(node, condition=_as_condition(node.condition))
    return node


def with_only_sums_of_u32(case: Case) -> Case:
    """Makes every type u32 and every operation an addition. Raises CaseError where that cannot be done."""
    if scalars_of(nodes_of(s.Atomic, case)) - {U32}:
        raise CaseError("an atomic operation would change its type")
    return rewrite(with_scalars_as(case, list(Scalar), U32), _as_sum)


def _buffer_types(case: Case) -> list[Buffer]:
    types = [parameter.type for parameter in case.kernel.parameters if isinstance(parameter.type, Buffer)]
    return list(dict.fromkeys(types + [allocation.type for allocation in nodes_of(s.Allocation, case)]))


@at_each(_buffer_types)
def simplify_buffer_types(case: Case, old: Buffer) -> Iterator[Case]:
    def swapped(new: Buffer) -> Case:
        def convert(type_: Type, argument: Argument) -> Argument:
            if type_ == old and isinstance(argument, Contents) and not new.tensor:
                return Contents(argument.length, argument.scalars)
            return argument

        return _retyped(case, lambda type_: new if type_ == old else type_, convert)

    simpler = [replace(old, atomic=False), replace(old, tensor=False), replace(old, result=False)]
    simpler += [replace(old, shared=size) for size in (1, 2, (old.shared + 1) // 2) if size < old.shared]
    return (swapped(new) for new in simpler if new != old)

"""What stands in for counters: the pairs of features in a case where one's value flows into the other."""

from collections import defaultdict
from collections.abc import Iterable

from cubesmith.compilers.core.branches import Branch
from cubesmith.language import syntax as s
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.language.traversal import children, walk
from cubesmith.language.types import Buffer, Line, Scalar
from cubesmith.triage.rules.tagging import tags_of_whole

FLOWS = ""  # in the place of a compiler's name


def _label(node: s.Node) -> str:
    if isinstance(node, s.Operation | s.Atomic | s.TapeOperation | s.TensorQuery | s.Position):
        return node.name
    return node.operator or "store" if isinstance(node, s.Assign) else type(node).__name__


def _kind(value: s.Expression) -> str:
    type_ = value.type
    return (
        f"{type_.element}x"
        if isinstance(type_, Line)
        else str(type_)
        if isinstance(type_, Scalar)
        else "whole"
    )


def _pairs(function: s.Function) -> Iterable[str]:
    """A variable stands for all that has been put into it further up."""
    held = defaultdict[str, set[str]](set)
    for parameter in function.parameters:
        held[parameter.name].add("memory" if isinstance(parameter.type, Buffer) else "argument")

    def sources(value: s.Expression) -> set[str]:
        if not isinstance(value, s.Place):
            return {_label(value)}
        return held[value.root] if not value.path else {f"part by {_label(value.path[-1].index)}"}

    for node in walk(function):
        if isinstance(node, s.Declare):
            held[node.name] = set(sources(node.value))
            continue
        for value in (part for part in children(node) if isinstance(part, s.Expression)):
            yield from (f"{source} {_kind(value)} {_label(node)}" for source in sources(value))
        if isinstance(node, s.Assign):
            held[node.place.root] |= {node.operator} if node.operator else sources(node.value)
        elif isinstance(node, s.For):
            held[node.counter] = {"counter"}


def flows_in(case: AnyCase) -> set[Branch]:
    """A reduce problem has the pairs of its traits."""
    if isinstance(case, Problem):
        traits = sorted(tags_of_whole(case))
        return {Branch(FLOWS, f"{one} {other}", 0) for one in traits for other in traits if one < other}
    return {Branch(FLOWS, pair, 0) for function in (*case.helpers, case.kernel) for pair in _pairs(function)}

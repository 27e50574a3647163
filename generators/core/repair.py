"""Repairs the one node that made a statement invalid, and leaves the rest unguarded."""

from dataclasses import replace

from cubesmith.language import syntax as s
from cubesmith.language.invalid import InvalidCase, OutOfBounds, TooLong
from cubesmith.language.traversal import AnyNode, substitute, walk
from cubesmith.language.types import U32, is_value


def repaired(statement: AnyNode, invalid: InvalidCase) -> AnyNode | None:
    """`statement` may also be a whole case."""
    if isinstance(invalid, TooLong):
        return None
    inside = {id(node) for node in walk(statement)}
    # Nodes inside a helper are skipped: earlier calls rely on it as it is.
    for node in (node for node in invalid.trail if id(node) in inside and node is not statement):
        if isinstance(node, s.Element | s.Lane):
            if node is invalid.trail[0] and isinstance(invalid, OutOfBounds) and invalid.length:
                wrapped = s.operation("remainder", s.as_u32(node.index), s.Literal(U32, invalid.length))
                return substitute(statement, node, replace(node, index=wrapped))
        elif isinstance(node, s.Expression):
            if is_value(node.type) and not s.is_handle(node) and not _is_written_through(statement, node):
                return substitute(statement, node, s.filled(node.type, 1))
        elif not isinstance(node, s.Declare):
            return substitute(statement, node, ())
    return None


def _is_written_through(statement: s.Node, expression: s.Expression) -> bool:
    """Whether the same node also stands where only a place, or only a call, will do."""
    return any(
        (isinstance(node, s.Assign | s.Atomic) and node.place is expression)
        or (isinstance(node, s.Evaluate) and node.call is expression)
        or (isinstance(node, s.Call) and isinstance(expression, s.Place) and expression in node.arguments)
        for node in walk(statement)
    )

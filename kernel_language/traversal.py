"""Walking and rebuilding trees. Both read a node's fields, so a new kind of node needs no code here."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, TypeVar

from kernel_language.syntax import Call, Function, Node, Statement

AnyNode = TypeVar("AnyNode", bound=Node)


@cache
def field_names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind) if field.name not in ("type", "line"))


def children(node: Node) -> list[Node]:
    found: list[Node] = []
    for name in field_names(node.__class__):
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            found.extend(value)
    return found


def walk(root: Node) -> Iterator[Node]:
    """Every node under `root`, itself included, in source order."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def statements(root: Node) -> list[Statement]:
    """Every statement under `root`. A compound statement counts once, and so does each one inside it."""
    return [node for node in walk(root) if isinstance(node, Statement)]


def used_helpers(kernel: Function, helpers: Iterable[Function]) -> tuple[Function, ...]:
    """The helpers that the kernel calls, directly or not, in their order."""
    kept = [kernel]
    called = {node.function for node in walk(kernel) if isinstance(node, Call)}
    for helper in reversed(list(helpers)):
        if helper.name in called:
            kept.append(helper)
            called.update(node.function for node in walk(helper) if isinstance(node, Call))
    return tuple(reversed(kept[1:]))


def rewrite(node: AnyNode, change: Callable[[Any], Any]) -> AnyNode:
    """Rebuilds a tree from its leaves up, passing each node through `change`.

    Untouched subtrees keep their identity. For a node in a sequence, `change` may return a tuple to
    splice in its place.
    """
    changed: dict[str, Any] = {}
    for name in field_names(node.__class__):
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := rewrite(value, change)) is not value:
                changed[name] = new
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            results = [rewrite(item, change) for item in value]
            if any(result is not item for result, item in zip(results, value, strict=True)):
                changed[name] = tuple(
                    item
                    for result in results
                    for item in (result if isinstance(result, tuple) else (result,))
                )
    rebuilt: AnyNode = change(dataclasses.replace(node, **changed) if changed else node)
    return rebuilt


def substitute(root: AnyNode, old: Node, new: Node | tuple[Node, ...]) -> AnyNode:
    """Replaces the very object `old` wherever it occurs."""
    return rewrite(root, lambda node: new if node is old else node)

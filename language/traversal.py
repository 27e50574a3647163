"""Walking and rebuilding trees. Both read a node's fields, so a new kind of node needs no code here."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar, get_args

from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.syntax import (
    PLANE_POSITIONS,
    Allocation,
    Assign,
    Barrier,
    Block,
    Call,
    Declare,
    Element,
    Expression,
    For,
    Function,
    Lane,
    Literal,
    Node,
    Operation,
    Place,
    Position,
    Statement,
)
from cubesmith.language.types import Struct, Type, types_in

AnyNode = TypeVar("AnyNode", bound=Node)


_HOLD_NO_STATEMENT = {*get_args(Expression), Declare, Assign}
_FIELD_NAMES: dict[type, tuple[str, ...]] = {}


def field_names(node: Node) -> tuple[str, ...]:
    """The fields that may hold other nodes."""
    if node.__class__ not in _FIELD_NAMES:
        names = tuple(field.name for field in dataclasses.fields(node) if field.name not in ("type", "line"))
        _FIELD_NAMES[node.__class__] = names
    return _FIELD_NAMES[node.__class__]


def children(node: Node) -> list[Node]:
    if type(node) is Operation:
        return list(node.operands)
    if type(node) is Place:
        return list(node.path)
    found: list[Node] = []
    for name in field_names(node):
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
        # The commonest kinds need no look at their fields.
        if type(node) is Operation:
            pending += node.operands[::-1]
        elif type(node) is Place:
            pending += node.path[::-1]
        elif type(node) is Element or type(node) is Lane:
            pending.append(node.index)
        elif type(node) is Assign:
            pending += node.value, node.place
        elif type(node) is Declare:
            pending.append(node.value)
        elif type(node) is not Literal and type(node) is not Position:
            pending += children(node)[::-1]


def expression_nodes(statement: Statement) -> Iterator[Node]:
    """Every node of the statement's expressions, in source order. Its nested blocks are left out."""
    return (node for part in children(statement) if isinstance(part, Expression) for node in walk(part))


def statements(root: Node) -> list[Statement]:
    """Every statement under `root`. A compound statement counts once, and so does each one inside it."""
    found, pending = [], [root]
    while pending:
        if isinstance(node := pending.pop(), Statement):
            found.append(node)
        if type(node) not in _HOLD_NO_STATEMENT:
            pending += children(node)[::-1]
    return found


def uses_planes(root: Node) -> bool:
    names = (node.name for node in walk(root) if isinstance(node, (Operation, Position)))
    return any(name in PLANE_OPERATIONS or name in PLANE_POSITIONS for name in names)


def has_plane_operation(root: Node) -> bool:
    return any(isinstance(node, Operation) and node.name in PLANE_OPERATIONS for node in walk(root))


def is_collective(root: Node) -> bool:
    """Whether it has something that all units of a cube must reach together."""
    return any(
        isinstance(node, Barrier) or (isinstance(node, Operation) and node.name in PLANE_OPERATIONS)
        for node in walk(root)
    )


def tapes_of(kernel: Function) -> list[Declare]:
    declarations = (statement for statement in kernel.body if isinstance(statement, Declare))
    return [each for each in declarations if isinstance(each.value, Allocation) and each.value.type.tape]


def structs_in(root: Node) -> list[Struct]:
    """Lists the structs that are used under `root`, each after those that it holds."""
    types: list[Type] = []
    for node in walk(root):
        if isinstance(node, Function):
            types += [*(parameter.type for parameter in node.parameters), node.returns]
        elif isinstance(node, Allocation) or (isinstance(node, Operation) and node.name == "compose"):
            types.append(node.type)
    held = (part for type_ in dict.fromkeys(types) for part in types_in(type_))
    return list(dict.fromkeys(part for part in held if isinstance(part, Struct)))


def names_in(root: Node) -> set[str]:
    """The name of every function, parameter and local that is declared under `root`."""
    names = set()
    for node in walk(root):
        if isinstance(node, Function):
            names.update([node.name, *(parameter.name for parameter in node.parameters)])
        elif isinstance(node, Declare | For):
            names.add(node.name if isinstance(node, Declare) else node.counter)
    return names


def used_helpers(kernel: Function, helpers: Iterable[Function]) -> tuple[Function, ...]:
    """The helpers that the kernel calls, directly or not, in their order."""
    kept = [kernel]
    called = {node.function for node in walk(kernel) if isinstance(node, Call)}
    for helper in reversed(list(helpers)):
        if helper.name in called:
            kept.append(helper)
            called.update(node.function for node in walk(helper) if isinstance(node, Call))
    return tuple(reversed(kept[1:]))


def rewrite(node: AnyNode, change: Callable[[Any], Any], *, top_down: bool = False) -> AnyNode:
    """Rebuilds a tree, passing each node through `change`. Untouched subtrees keep their identity.

    By default `change` sees a node after its children. Top down it sees the original node first, and
    whatever it returns in that node's place is final. In a sequence, it may return a tuple to splice in.
    """
    rebuilt: AnyNode
    if top_down and (rebuilt := change(node)) is not node:
        return rebuilt
    changed: dict[str, Any] = {}
    for name in field_names(node):
        value = getattr(node, name)
        if isinstance(value, Node):
            if (new := rewrite(value, change, top_down=top_down)) is not value:
                changed[name] = new
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            results = [rewrite(item, change, top_down=top_down) for item in value]
            if any(result is not item for result, item in zip(results, value, strict=True)):
                spliced = (result if isinstance(result, tuple) else (result,) for result in results)
                changed[name] = tuple(chain.from_iterable(spliced))
    rebuilt = dataclasses.replace(node, **changed) if changed else node
    return rebuilt if top_down else change(rebuilt)


def unshared(node: AnyNode) -> AnyNode:
    """A copy in which no object stands in two places, so that its nodes can be told apart by identity."""
    copy: Any
    if isinstance(node, Operation):
        copy = Operation(node.type, node.name, tuple(map(unshared, node.operands)))
    elif isinstance(node, Place):
        copy = Place(node.type, node.root, tuple(map(unshared, node.path)))
    elif isinstance(node, Literal):
        copy = Literal(node.type, node.value)
    else:
        parts: dict[str, Any] = {}
        for name in field_names(node):
            if isinstance(value := getattr(node, name), Node):
                parts[name] = unshared(value)
            elif isinstance(value, tuple) and value and isinstance(value[0], Node):
                parts[name] = tuple(map(unshared, value))
        copy = dataclasses.replace(node, **parts)
    result: AnyNode = copy
    return result


def map_statement(
    statement: Statement, change: Callable[[Any], Any], change_block: Callable[[Block], Block]
) -> Statement:
    """Rewrites its expressions with `change` and hands over each block whole, for walks that track scopes."""
    changed: dict[str, Any] = {}
    for name in field_names(statement):
        value = getattr(statement, name)
        if isinstance(value, Node):
            changed[name] = rewrite(value, change)
        elif name == "arms":
            changed[name] = tuple(dataclasses.replace(arm, body=change_block(arm.body)) for arm in value)
        elif isinstance(value, tuple):
            changed[name] = change_block(value)
    return dataclasses.replace(statement, **changed)


def substitute(root: AnyNode, old: Node, new: Node | tuple[Node, ...]) -> AnyNode:
    """Replaces the very object `old` wherever it occurs."""
    return rewrite(root, lambda node: new if node is old else node, top_down=True)

"""Small changes to a case that several passes make."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from functools import reduce
from itertools import count
from typing import Any

from cubesmith.language import syntax as s
from cubesmith.language.case import Argument, Case, Launch
from cubesmith.language.traversal import AnyNode, names_in, rewrite, statements, tapes_of, used_helpers, walk
from cubesmith.language.types import U32, Type


def nodes_of(kind: type[AnyNode], root: s.Node) -> list[AnyNode]:
    return [node for node in walk(root) if isinstance(node, kind)]


def names_used(node: s.Node) -> set[str]:
    users = (found for found in walk(node) if isinstance(found, s.Place | s.Length))
    return {user.root if isinstance(user, s.Place) else user.buffer for user in users}


def declarations(case: Case) -> list[tuple[str, Type]]:
    """The name and type of every parameter and local. Canonical names are unique, so they need no scopes."""
    found: list[tuple[str, Type]] = []
    for function in (*case.helpers, case.kernel):
        found += [(parameter.name, parameter.type) for parameter in function.parameters]
        found += [(local.name, local.value.type) for local in nodes_of(s.Declare, function)]
    return found


def retyped_node(node: s.Node, change: Callable[[Type], Type]) -> s.Node:
    """Applies `change` to the types that the node itself states."""
    if isinstance(node, s.Function):
        parameters = tuple(replace(parameter, type=change(parameter.type)) for parameter in node.parameters)
        return replace(node, parameters=parameters, returns=change(node.returns))
    if isinstance(node, s.Expression) and fields(node)[0].name == "type":
        return replace(node, type=change(node.type))  # type: ignore[arg-type]
    return node


def fresh_names(case: Case) -> Iterator[str]:
    taken = names_used(case) | names_in(case)
    return (name for number in count() if (name := f"x{number}") not in taken)


def with_kernel(case: Case, **changes: Any) -> Case:
    return replace(case, kernel=replace(case.kernel, **changes))


def with_parameter(case: Case, type_: Type, argument: Argument) -> tuple[Case, s.Place]:
    name = next(fresh_names(case))
    extended = with_kernel(case, parameters=(*case.kernel.parameters, s.Parameter(name, type_)))
    return with_argument(extended, name, argument), s.Place(type_, name)


def with_launches_changed(case: Case, change: Callable[[Launch], Launch]) -> Case:
    return replace(case, launches=tuple(map(change, case.launches)))


def with_arguments_changed(case: Case, change: Callable[[str, Argument], Argument]) -> Case:
    def changed(launch: Launch) -> Launch:
        return replace(launch, arguments={name: change(name, old) for name, old in launch.arguments.items()})

    return with_launches_changed(case, changed)


def with_argument(case: Case, name: str, argument: Argument) -> Case:
    return with_launches_changed(case, lambda old: replace(old, arguments={**old.arguments, name: argument}))


def without_parameters(case: Case, names: Iterable[str]) -> Case:
    if not (dropped := set(names)):
        return case
    kept = tuple(parameter for parameter in case.kernel.parameters if parameter.name not in dropped)
    launches = tuple(launch.renamed({p.name: p.name for p in kept}) for launch in case.launches)
    return replace(with_kernel(case, parameters=kept), launches=launches)


def unused_parameters(case: Case) -> set[str]:
    """A buffer that a setting names counts as used, until that setting is dropped."""
    pairs = (pair for launch in case.launches for pair in (*launch.in_place, *launch.read_as.items()))
    used = names_used(case.kernel).union(*pairs)
    return {parameter.name for parameter in case.kernel.parameters} - used


def without_leftovers(candidate: Case, original: Case) -> Case:
    """Drops the helpers that nothing calls, and the parameters that this change has left unused."""
    candidate = replace(candidate, helpers=used_helpers(candidate.kernel, candidate.helpers))
    return without_parameters(candidate, unused_parameters(candidate) - unused_parameters(original))


def without_statements(case: Case, removed: Iterable[s.Statement]) -> Case:
    identities = set(map(id, removed))
    return rewrite(case, lambda node: () if id(node) in identities else node, top_down=True)


def _idle_statements(case: Case) -> Iterator[tuple[str | type, s.Statement]]:
    """Unused locals, each by its name, and empty loops and branches, each by its kind."""
    used = names_used(case)
    for node in statements(case):
        if isinstance(node, s.Declare) and node.name not in used:
            yield node.name, node
        elif isinstance(node, s.If | s.For | s.While | s.Switch) and not any(blocks_of(node)):
            yield type(node), node


def without_unused_locals(case: Case, original: Case | None = None) -> Case:
    """Also drops the loops and branches that end up empty.

    What was idle in `original` already stays. If the failure needs it, no candidate would fail otherwise.
    """
    kept = dict(_idle_statements(original)) if original else {}
    while unused := [node for key, node in _idle_statements(case) if key not in kept]:
        case = without_statements(case, unused)
    return case


def blocks_of(statement: s.Statement) -> list[s.Block]:
    match statement:
        case s.If(_, then, otherwise):
            return [then, otherwise]
        case s.For() | s.While():
            return [statement.body]
        case s.Switch(_, arms, default):
            return [*(arm.body for arm in arms), default]
    return []


def blocks_in(root: s.Node) -> list[s.Block]:
    """The bodies of the functions, and every block inside them."""
    nested = (block for statement in statements(root) for block in blocks_of(statement))
    return [*(function.body for function in nodes_of(s.Function, root)), *nested]


def sum_of(terms: Iterable[s.Expression]) -> s.Expression:
    return reduce(lambda total, term: s.operation("add", total, term), terms)


def without_outer_jumps(block: s.Block) -> s.Block:
    """Drops each `break` and `continue` that belongs to a loop around the block."""

    def strip(node: s.Node) -> s.Node | tuple[s.Node, ...]:
        if isinstance(node, s.Break | s.Continue):
            return ()
        return (node,) if isinstance(node, s.For | s.While) else node

    return rewrite(s.Arm((), block), strip, top_down=True).body


def one_pass_of(loop: s.For | s.While) -> s.Block:
    """The body as straight code, without the jumps that belonged to the loop."""
    body = without_outer_jumps(loop.body)
    return (s.Declare(loop.counter, False, loop.start), *body) if isinstance(loop, s.For) else body


def with_loops_cut_short(case: Case, passes: int) -> Case:
    """Each `while` becomes a counted loop of at most so many passes. With none, every loop goes."""
    names, (start, stop, step) = fresh_names(case), (s.Literal(U32, number) for number in (0, passes, 1))

    def change(node: s.Node) -> s.Node | s.Block:
        if isinstance(node, s.While) and passes:
            return s.For(next(names), start, stop, step, (s.If(node.condition, node.body),))
        return () if isinstance(node, s.For | s.While) and not passes else node

    return rewrite(case, change)


def may_use_tapes(case: Case) -> bool:
    has_loops = any(isinstance(node, s.For | s.While) for node in walk(case))
    return bool(tapes_of(case.kernel)) or (case.is_gradient and has_loops)

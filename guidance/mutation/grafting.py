"""Takes an expression or a statement out of one case, and binds its names to those of a place in another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from cubesmith.guidance.mutation.scopes import Scope
from cubesmith.guidance.mutation.values import Values
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.traversal import rewrite, statements, walk
from cubesmith.language.types import U32, VOID, Buffer, Line, Scalar, Type, is_value
from cubesmith.triage.reduction.edits import declarations, without_outer_jumps
from cubesmith.triage.reduction.names import unshadowed

_MOST_NODES = 120


class Donor:
    def __init__(self, case: Case) -> None:
        self.case = unshadowed(case)
        counters = {
            loop.counter: loop.start.type for loop in statements(self.case) if isinstance(loop, s.For)
        }
        self.types = dict(declarations(self.case)) | counters

    @cached_property
    def expressions(self) -> list[s.Expression]:
        nodes = (node for node in walk(self.case) if isinstance(node, s.Operation | s.Conditional))
        return [node for node in nodes if isinstance(node.type, Scalar | Line)]

    @cached_property
    def statements(self) -> list[s.Statement]:
        found = (
            n for n in statements(self.case) if isinstance(n, s.If | s.For | s.While | s.Switch | s.Assign)
        )
        return [node for node in found if sum(1 for _ in walk(node)) <= _MOST_NODES]


class Graft:
    """What needs the donor's memory, helpers or launch gives way to a value from the scope, or goes."""

    def __init__(self, donor: Donor, scope: Scope, values: Values, names: Iterator[str]) -> None:
        self._donor, self._scope, self._values, self._names = donor, scope, values, names
        self._bound: dict[str, str] = {}
        self._before: list[s.Statement] = []
        self._written: set[str] = set()

    def expression(self, expression: s.Expression) -> s.Expression:
        def change(node: s.Node) -> s.Node:
            is_variable = isinstance(node, s.Place) and not node.path and is_value(node.type)
            if isinstance(node, s.Place) and (is_variable or node.path):
                return self._values.leaf(node.type, self._scope)
            return self._portable(node)

        return rewrite(expression, change, top_down=True)

    def statement(self, statement: s.Statement) -> s.Block:
        """With the declarations that it needs, and a statement that keeps what it computes."""
        for node in statements(statement):
            if isinstance(node, s.Declare | s.For):
                self._bound[node.name if isinstance(node, s.Declare) else node.counter] = next(self._names)
            elif isinstance(node, s.Assign):
                self._written.add(node.place.root)
        body = rewrite(s.Arm((), (statement,)), self._changed).body
        if not self._scope.in_loop:
            body = without_outer_jumps(body)
        results = [
            s.Place(own.value.type, own.name)
            for own in self._before
            if isinstance(own, s.Declare) and own.mutable and isinstance(own.value.type, Scalar | Line)
        ]
        kept = [line for result in results[-2:] for line in self._kept(result)]
        return (*self._before, *body, *kept)

    def _kept(self, value: s.Expression) -> s.Block:
        if not (places := self._scope.variables(writable=True)):
            return ()
        place = self._values.variable(places)
        return (s.Assign(place, self._values.converted(value, place.type)),)

    def _portable(self, node: s.Node) -> s.Node:
        if isinstance(node, s.Length):
            return s.Literal(U32, 3)
        is_collective = isinstance(node, s.Operation) and node.name in PLANE_OPERATIONS
        if is_collective or isinstance(node, s.Call | s.Atomic | s.TapeOperation | s.TensorQuery):
            assert isinstance(node, s.Expression)
            return self._values.leaf(node.type, self._scope) if is_value(node.type) else node
        return node

    def _changed(self, node: s.Node) -> s.Node | s.Block:
        match node:
            case s.Place(type_, root, path) if isinstance(self._donor.types[root], Buffer):
                return s.Place(type_, self._name_for(f"{root} {type_}", type_, True)) if path else node
            case s.Place(_, root):
                return replace(
                    node, root=self._name_for(root, self._donor.types[root], root in self._written)
                )
            case s.Declare():
                return replace(node, name=self._bound[node.name])
            case s.For():
                return replace(node, counter=self._bound[node.counter])
            case s.Return():
                returns = self._scope.function.returns
                return s.Return(None if returns == VOID else self._values.leaf(returns, self._scope))
            case s.Evaluate() | s.Barrier():
                return ()
        return self._portable(node)

    def _name_for(self, old: str, type_: Type, is_written: bool) -> str:
        if old not in self._bound:
            scope, choices = self._scope, self._values.choices
            alike = [
                n
                for n, own in scope.types.items()
                if own == type_ and (n in scope.writable or not is_written)
            ]
            if alike and choices.chance(0.7):
                self._bound[old] = choices.pick(alike)
            else:
                self._bound[old] = next(self._names)
                self._before.append(s.Declare(self._bound[old], is_written, self._values.leaf(type_, scope)))
        return self._bound[old]

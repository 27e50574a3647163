"""Rebuilds a case node by node, and knows at each what may be named there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.operations import TAKE_LITERAL_LANES
from cubesmith.language.types import Line, Scalar, Type


@dataclass(frozen=True, slots=True)
class Scope:
    function: s.Function
    is_kernel: bool
    types: Mapping[str, Type]
    writable: frozenset[str]
    in_loop: bool = False

    def declaring(self, name: str, type_: Type, *, writable: bool) -> "Scope":
        names = self.writable | {name} if writable else self.writable - {name}
        return Scope(self.function, self.is_kernel, {**self.types, name: type_}, names, self.in_loop)

    def after(self, statement: s.Statement) -> "Scope":
        if not isinstance(statement, s.Declare):
            return self
        is_writable = statement.mutable or isinstance(statement.value, s.Allocation)
        return self.declaring(statement.name, statement.value.type, writable=is_writable)

    def variables(self, *, writable: bool = False) -> list[s.Place]:
        """Those that are scalars or lines, the newest last."""
        return [
            s.Place(type_, name)
            for name, type_ in self.types.items()
            if isinstance(type_, Scalar | Line) and (name in self.writable or not writable)
        ]


class Rebuilder:
    """A subclass overrides `value`, `index` or `statement`, which get a node with its parts rebuilt."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.helpers = {helper.name: helper for helper in case.helpers}

    def value(self, expression: s.Expression, scope: Scope) -> s.Expression:
        """It is asked only where any other expression of the type could stand."""
        return expression

    def index(self, index: s.Expression, container: Type, scope: Scope) -> s.Expression:
        return index

    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        return (statement,)

    def leaves_alone(self, node: s.Statement | s.Step) -> bool:
        return False

    def rebuilt(self) -> Case:
        *helpers, kernel = map(self._function, (*self.case.helpers, self.case.kernel))
        return replace(self.case, helpers=tuple(helpers), kernel=kernel)

    def _function(self, function: s.Function) -> s.Function:
        types = {parameter.name: parameter.type for parameter in function.parameters}
        writable = frozenset(parameter.name for parameter in function.parameters if parameter.is_writable)
        scope = Scope(function, function is self.case.kernel, types, writable)
        return replace(function, body=self._block(function.body, scope))

    def _block(self, block: s.Block, scope: Scope) -> s.Block:
        made: list[s.Statement] = []
        for old in block:
            for new in (old,) if self.leaves_alone(old) else self.statement(self._parts(old, scope), scope):
                made.append(new)
                scope = scope.after(new)
        return tuple(made)

    def _parts(self, statement: s.Statement, scope: Scope) -> s.Statement:
        match statement:
            case s.Declare(name, mutable, value):
                return s.Declare(name, mutable, self._expression(value, scope))
            case s.Assign(place, value, operator):
                return s.Assign(self._place(place, scope), self._expression(value, scope), operator)
            case s.If(condition, then, otherwise):
                blocks = self._block(then, scope), self._block(otherwise, scope)
                return s.If(self._expression(condition, scope), *blocks)
            case s.For():
                inner = scope.declaring(statement.counter, statement.start.type, writable=False)
                return replace(statement, body=self._block(statement.body, replace(inner, in_loop=True)))
            case s.While(condition, body):
                return s.While(condition, self._block(body, replace(scope, in_loop=True)))
            case s.Switch(selector, arms, default):
                arms = tuple(s.Arm(arm.labels, self._block(arm.body, scope)) for arm in arms)
                return s.Switch(self._expression(selector, scope), arms, self._block(default, scope))
            case s.Return(value) if value:
                return s.Return(self._expression(value, scope))
            case s.Evaluate(call):
                return s.Evaluate(self._operands(call, scope))  # type: ignore[arg-type]
        return statement

    def _place(self, place: s.Place, scope: Scope) -> s.Place:
        if not place.path:
            return place
        path, container = [], scope.types[place.root]
        for step in place.path:
            if not (isinstance(step, s.Field) or self.leaves_alone(step)):
                step = type(step)(self.index(self._expression(step.index, scope), container, scope))
            path.append(step)
            container = s.type_after(container, step)
        return s.Place(place.type, place.root, tuple(path))

    def _expression(self, expression: s.Expression, scope: Scope) -> s.Expression:
        expression = self._operands(expression, scope)
        is_plain = isinstance(expression.type, Scalar | Line) and not s.is_handle(expression)
        return self.value(expression, scope) if is_plain else expression

    def _operands(self, node: s.Expression, scope: Scope) -> s.Expression:
        def each(*operands: s.Expression) -> tuple[s.Expression, ...]:
            return tuple([self._expression(operand, scope) for operand in operands])

        match node:
            case s.Place():
                return self._place(node, scope)
            case s.Operation(type_, name, operands):
                free = 1 if name in TAKE_LITERAL_LANES else len(operands)
                return s.Operation(type_, name, each(*operands[:free]) + operands[free:])
            case s.ShortCircuit(operator, left, right):
                return s.ShortCircuit(operator, *each(left, right))
            case s.Conditional(type_, condition, then, otherwise):
                return s.Conditional(type_, *each(condition, then, otherwise))
            case s.Call(type_, function, arguments):
                pairs = zip(self.helpers[function].parameters, arguments, strict=True)
                return s.Call(type_, function, tuple([a if p.is_writable else each(a)[0] for p, a in pairs]))
            case s.Atomic() | s.TapeOperation():
                return replace(node, operands=each(*node.operands))
        return node

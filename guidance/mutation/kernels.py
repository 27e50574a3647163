"""Changes many places of a kernel in one pass, so that little of a mutant has been compiled before."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from cubesmith.generators.core.choices import Choices
from cubesmith.guidance.mutation.grafting import Donor, Graft
from cubesmith.guidance.mutation.scopes import Rebuilder, Scope
from cubesmith.guidance.mutation.values import Values, operations_on
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import Features
from cubesmith.language.operations import result_type
from cubesmith.language.traversal import is_collective, rewrite, statements, walk
from cubesmith.language.types import BOOL, I32, U32, VOID, Line, Scalar, is_value
from cubesmith.triage.reduction.edits import blocks_of, fresh_names, names_used
from cubesmith.triage.reduction.retyping import scalars_of

_RATES = (0.03, 0.06, 0.1, 0.15)  # of the nodes that change
_LEAST_CHANGES = 2.0  # on average, however small the case is
_WITH_ANOTHER_SCALAR = 0.3


def values_for(case: Case, choices: Choices, absent: Features) -> Values:
    """Mostly of the case's own types, since one that a target lacks would take the whole case from it."""
    used = {I32, U32} | scalars_of(walk(case))
    if choices.chance(_WITH_ANOTHER_SCALAR) and not case.is_gradient:
        used.add(choices.pick([scalar for scalar in Scalar if str(scalar) not in absent]))
    return Values(choices, [scalar for scalar in Scalar if scalar in used], absent)


def _steering_names(case: Case) -> set[str]:
    """Those that say which element a unit writes, or when a loop ends. A change would seldom be valid."""
    names: set[str] = set()
    every = statements(case)
    for node in every:
        if isinstance(node, s.While):
            names |= names_used(node.condition)
        elif isinstance(node, s.Assign) and node.place.path and isinstance(node.place.path[0], s.Element):
            names |= names_used(node.place.path[0])
    for node in reversed(every):
        if isinstance(node, s.Declare) and node.name in names and not node.mutable:
            names |= names_used(node.value)
    return names


class Mutator(Rebuilder):
    def __init__(self, case: Case, donor: Donor | None, choices: Choices, absent: Features) -> None:
        super().__init__(case)
        self.choices, self.donor, self.names = choices, donor, fresh_names(case)
        self.values = values_for(case, choices, absent)
        self.rate = min(max(choices.pick(_RATES), _LEAST_CHANGES / sum(1 for _ in walk(case))), 0.3)
        self._steering = _steering_names(case)
        self._stores = {
            id(node.place.path[0])
            for node in statements(case)
            if isinstance(node, s.Assign) and node.place.path
        }
        on_values: list[Callable[[s.Expression, Scope], s.Expression]] = [
            *(self._other_operation, self._wrapped, self._through_another_type, self._constant),
            *(self._made_constant, self._leaf, self._chosen),
            *[self._grafted_value] * 2 * bool(donor and donor.expressions),
        ]
        on_statements: list[Callable[[s.Statement, Scope], s.Block]] = [
            *(self._dropped, self._nested, self._after_a_jump, self._after_an_update),
            *[self._after_a_graft] * 3 * bool(donor and donor.statements),
        ]
        # Each mutant leans on a few kinds of change, as each generated case does on a few features.
        self._on_values = [choices.pick(on_values) for _ in range(4)]
        self._on_statements = [choices.pick(on_statements) for _ in range(2)]

    def leaves_alone(self, node: s.Statement | s.Step) -> bool:
        if isinstance(node, s.Declare):
            return node.name in self._steering
        if isinstance(node, s.Assign):
            return node.place.root in self._steering
        return isinstance(node, s.Element) and id(node) in self._stores

    def value(self, expression: s.Expression, scope: Scope) -> s.Expression:
        if self.choices.chance(self.rate):
            with suppress(CaseError):
                if self.values.allows(new := self.choices.pick(self._on_values)(expression, scope)):
                    return new
        return expression

    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        if self.choices.chance(self.rate):
            with suppress(CaseError):
                if all(
                    map(self.values.allows, new := self.choices.pick(self._on_statements)(statement, scope))
                ):
                    return new
        return (statement,)

    def _other_operation(self, old: s.Expression, scope: Scope) -> s.Expression:
        if not (isinstance(old, s.Operation) and isinstance(last := old.operands[-1].type, Scalar | Line)):
            return self._wrapped(old, scope)
        types = tuple(operand.type for operand in old.operands)
        first = types[0] if isinstance(types[0], Scalar | Line) else last
        if not (names := [name for name, own in operations_on(first) if own == types and name != old.name]):
            return self._wrapped(old, scope)
        name = self.choices.pick(names)
        return self.values.converted(s.Operation(result_type(name, types), name, old.operands), old.type)

    def _wrapped(self, old: s.Expression, scope: Scope) -> s.Expression:
        return self.values.converted(self.values.operation_on(old, scope), old.type)

    def _through_another_type(self, old: s.Expression, scope: Scope) -> s.Expression:
        moved = self.values.converted(old, self.values.any_type())
        return self.values.converted(self.values.operation_on(moved, scope), old.type)

    def _constant(self, old: s.Expression, scope: Scope) -> s.Expression:
        constant = self.values.literal(self.values.any_type())
        for _ in range(self.choices.between(1, 2)):
            constant = self.values.operation_on(constant, scope, is_constant=True)
        return self.values.converted(constant, old.type)

    def _made_constant(self, old: s.Expression, scope: Scope) -> s.Expression:
        def change(node: s.Node) -> s.Node:
            is_read = isinstance(
                node, s.Place | s.Position | s.Call | s.Atomic | s.TapeOperation | s.TensorQuery
            )
            return self.values.literal(node.type) if is_read and isinstance(node, s.Expression) else node

        return (
            self.values.literal(old.type)
            if isinstance(old, s.Literal)
            else rewrite(old, change, top_down=True)
        )

    def _leaf(self, old: s.Expression, scope: Scope) -> s.Expression:
        return self.values.leaf(old.type, scope)

    def _chosen(self, old: s.Expression, scope: Scope) -> s.Expression:
        if is_collective(old):
            return old
        if old.type is BOOL:
            return s.ShortCircuit(self.choices.pick(("and", "or")), self.values.condition(scope), old)
        return s.Conditional(old.type, self.values.condition(scope), old, self.values.leaf(old.type, scope))

    def _grafted_value(self, old: s.Expression, scope: Scope) -> s.Expression:
        assert self.donor
        graft = Graft(self.donor, scope, self.values, self.names)
        return self.values.converted(graft.expression(self.choices.pick(self.donor.expressions)), old.type)

    def _dropped(self, old: s.Statement, scope: Scope) -> s.Block:
        has_result = any(isinstance(node, s.Return) and node.value for node in statements(old))
        return (old,) if isinstance(old, s.Declare) or has_result or is_collective(old) else ()

    def _nested(self, old: s.Statement, scope: Scope) -> s.Block:
        if self._dropped(old, scope):
            return (old,)
        condition, passes = self.values.condition(scope), self.choices.between(1, 3)
        start, stop, step = (s.Literal(U32, number) for number in (0, passes, 1))
        selector = s.operation("remainder", self.values.leaf(U32, scope), s.Literal(U32, 3))
        forms: list[s.Statement] = [
            s.If(condition, (old,)),
            s.If(condition, (), (old,)),
            s.For(next(self.names), start, stop, step, (old,)),
            s.While(s.Literal(BOOL, True), (old, s.Break())),
            s.Switch(selector, (s.Arm((passes,), ()),), (old,)),
        ]
        may_loop = not any(isinstance(node, s.Continue) for node in statements(old))
        return (self.choices.pick([form for form in forms if may_loop or not isinstance(form, s.While)]),)

    def _after_a_jump(self, old: s.Statement, scope: Scope) -> s.Block:
        returns = scope.function.returns
        leave = s.Return(None if returns == VOID else self.values.leaf(returns, scope))
        if scope.in_loop:
            return s.If(
                self.values.condition(scope), (s.Break() if self.choices.chance(0.5) else leave,)
            ), old
        # In the kernel's own block, it would end too many units before they have stored anything.
        return (
            (old,)
            if scope.is_kernel or blocks_of(old)
            else (s.If(self.values.condition(scope), (leave,)), old)
        )

    def _after_an_update(self, old: s.Statement, scope: Scope) -> s.Block:
        places = [place for place in scope.variables(writable=True) if place.root not in self._steering]
        if not places:
            return (old,)
        place = self.values.variable(places)
        return s.Assign(place, self._wrapped(place, scope)), old

    def _after_a_graft(self, old: s.Statement, scope: Scope) -> s.Block:
        assert self.donor
        types = {name: type_ for name, type_ in scope.types.items() if is_value(type_)}
        free = replace(scope, types=types, writable=scope.writable - self._steering)
        graft = Graft(self.donor, free, self.values, self.names)
        return *graft.statement(self.choices.pick(self.donor.statements)), old

"""Makes expressions of a wanted type out of what is in scope. It does not ask what they come to."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from cubesmith.generators.core.choices import Choices
from cubesmith.generators.core.numbers import draw_number
from cubesmith.guidance.mutation.scopes import Scope
from cubesmith.language import syntax as s
from cubesmith.language.errors import CaseError
from cubesmith.language.features import Features, features_in, features_of_type
from cubesmith.language.operations import PLANE_OPERATIONS, SIGNATURES, result_type
from cubesmith.language.types import (
    BOOL,
    I32,
    LANE_COUNTS,
    U32,
    Line,
    Scalar,
    Type,
    is_minus_zero,
    scalar_of,
    with_scalar,
)

_EDGE_RATE = 0.25
_RECENT = 6  # variables, among which half of the picks are made
# These need more than operands of the right types.
_NOT_DRAWN = {*PLANE_OPERATIONS, "swizzle", "lane"}


@cache
def operations_on(type_: Scalar | Line) -> list[tuple[str, tuple[Type, ...]]]:
    """Each operation that takes a value of this type, with the types of its operands."""
    scalar = scalar_of(type_)
    others = (), (scalar,), (U32,), (with_scalar(type_, U32),), (with_scalar(type_, I32),), (U32, U32)
    rows: list[tuple[Type, ...]] = [(type_,) * count + rest for count in (1, 2, 3) for rest in others]
    rows += [(with_scalar(type_, BOOL), type_, type_), (scalar, type_)]

    def fitting() -> Iterator[tuple[str, tuple[Type, ...]]]:
        for name, signature in SIGNATURES.items():
            for row in dict.fromkeys(row for row in rows if len(row) == signature.arity):
                with suppress(CaseError):
                    if name not in _NOT_DRAWN and not signature.states_result:
                        result_type(name, row)
                        yield name, row

    return list(fitting())


class Values:
    def __init__(self, choices: Choices, scalars: list[Scalar], absent: Features) -> None:
        self.choices, self.scalars, self.absent = choices, scalars, absent

    def allows(self, node: s.Node) -> bool:
        return not self.absent or self.absent.isdisjoint(features_in(node))

    def any_type(self) -> Scalar | Line:
        scalar = self.choices.pick(self.scalars)
        line = Line(scalar, self.choices.pick(LANE_COUNTS))
        return line if self.choices.chance(0.5) and self.absent.isdisjoint(features_of_type(line)) else scalar

    def literal(self, type_: Type) -> s.Expression:
        if isinstance(type_, Scalar):
            number = draw_number(self.choices, type_, _EDGE_RATE)
            return s.Literal(type_, abs(number) if is_minus_zero(number) else number)
        if not isinstance(type_, Line):
            return s.filled(type_, 1)
        if type_.size == 1 or self.choices.chance(0.4):
            return s.Operation(type_, "fill", (self.literal(type_.element),))
        return s.Operation(type_, "compose", tuple(self.literal(type_.element) for _ in range(type_.size)))

    def leaf(self, type_: Type, scope: Scope) -> s.Expression:
        alike = [s.Place(type_, name) for name, own in scope.types.items() if own == type_]
        if alike and self.choices.chance(0.6):
            return self.variable(alike)
        if isinstance(type_, Scalar | Line) and self.choices.chance(0.5) and (others := scope.variables()):
            return self.converted(self.variable(others), type_)
        return self.literal(type_)

    def variable(self, places: list[s.Place]) -> s.Place:
        return self.choices.pick(places[-_RECENT:] if self.choices.chance(0.5) else places)

    def converted(self, value: s.Expression, wanted: Type) -> s.Expression:
        """Between any scalars and lines."""
        scalar, old = scalar_of(wanted), value.type
        if isinstance(old, Line) and not (isinstance(wanted, Line) and wanted.size == old.size):
            value = s.operation("lane", value, s.Literal(U32, self.choices.below(old.size)))
        if scalar_of(old) is not scalar:
            value = s.operation("cast", value, to=with_scalar(value.type, scalar))
        return value if value.type == wanted else s.operation("fill", value, to=wanted)

    def operation_on(self, value: s.Expression, scope: Scope, *, is_constant: bool = False) -> s.Expression:
        """Of any type that is a scalar or a line."""
        assert isinstance(value.type, Scalar | Line)
        name, types = self.choices.pick(operations_on(value.type))
        operands = [self.literal(type_) if is_constant else self.leaf(type_, scope) for type_ in types]
        operands[self.choices.pick([at for at, type_ in enumerate(types) if type_ == value.type])] = value
        return s.operation(name, *operands)

    def condition(self, scope: Scope) -> s.Expression:
        type_ = self.choices.pick([scalar for scalar in self.scalars if scalar.is_integer])
        name = self.choices.pick(("less", "not_equal", "greater_equal", "equal"))
        return s.operation(name, self.leaf(type_, scope), self.leaf(type_, scope))

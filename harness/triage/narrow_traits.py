"""Triggers for known bugs that need only some uses of an operation. A wide trigger could hide a new bug."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.triage.respellings import lane_by_lane, widened_first
from kernel_language import syntax as s
from kernel_language.types import I32, I64, INTEGERS, U32, U64, Line, Type, scalar_of


@dataclass(frozen=True, slots=True)
class NarrowTrait:
    applies: Callable[[s.Operation], bool]
    respelling: Callable[[str, tuple[Type, ...], Type], s.Function | None]  # the same, without the trait


def _divides_by_line(operation: s.Operation) -> bool:
    return (
        operation.name in ("divide", "remainder", "floor_mod")
        and isinstance(divisor := operation.operands[1].type, Line)
        and divisor.element in INTEGERS
    )


def _widens_and_changes_sign(operation: s.Operation) -> bool:
    pair = scalar_of(operation.operands[0].type), scalar_of(operation.type)
    return operation.name == "cast" and pair in ((I32, U64), (U32, I64))


NARROW_TRAITS = {
    "line-division": NarrowTrait(_divides_by_line, lane_by_lane),
    "mixed-sign-widening": NarrowTrait(_widens_and_changes_sign, widened_first),
}

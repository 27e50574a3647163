"""The order of evaluation: temporaries, operands from left to right, and sides that may be skipped."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from cubesmith.compilers.printing import control
from cubesmith.compilers.printing.code import LOWEST, Access, Code, derived
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.types import Type

Operand = TypeVar("Operand", Code, Access, Code | Access)

_LONGEST_REPEATED = 40  # characters of a constant expression


def temporary(p: Printer, code: Code) -> Code:
    name = p.fresh("t")
    p.emit_statement(f"{p.declaration(name, code.type, mutable=False)} = {code.text}")
    return Code(name, code.type, is_stable=True)


def repeatable(p: Printer, code: Code) -> Code:
    """Something with this value that may be printed several times."""
    is_short_constant = code.value is not None and len(code.text) <= _LONGEST_REPEATED
    return code if code.is_stable or code.text.isidentifier() or is_short_constant else temporary(p, code)


def evaluated(p: Printer, operand: Operand) -> Operand:
    """Evaluates it now, so that later statements cannot change it. Of a place, that is its indices."""
    if isinstance(operand, Access):
        steps = tuple(replace(step, index=evaluated(p, step.index)) for step in operand.steps)
        return replace(operand, steps=steps)
    return operand if operand.is_stable or operand.value is not None else temporary(p, operand)


def in_order(
    p: Printer, expressions: Sequence[s.Expression], printers: Sequence[Callable[[s.Expression], Operand]]
) -> list[Operand]:
    """Prints operands so that they are evaluated from left to right, wherever that can be told."""
    matters = len(expressions) > 1 and any(map(p.has_effects, expressions))
    operands: list[Operand] = []
    for expression, print_operand in zip(expressions, printers, strict=True):
        before, operand = p.capture(print_operand, expression)
        if matters and (before or not p.rows.is_left_to_right):
            operands = [evaluated(p, earlier) for earlier in operands]
        p.emit(*before)
        operands.append(operand)
    return operands


def values_of(p: Printer, expressions: Sequence[s.Expression]) -> list[Code]:
    if len(expressions) < 2 or not any(map(p.has_effects, expressions)):
        return list(map(p.expression, expressions))
    return in_order(p, expressions, [p.expression] * len(expressions))


def choice(p: Printer, condition: Code, type_: Type, *sides: Callable[[], Code]) -> Code:
    """The first side where the condition holds, and else the second. Only that side is evaluated."""
    (before_then, then), (before_otherwise, otherwise) = map(p.capture, sides)
    if p.rows.conditional and not before_then and not before_otherwise:
        parts = [condition, then, otherwise]
        return derived(p.rows.conditional.format(*(part.primary for part in parts)), type_, parts, LOWEST)
    name, end = p.fresh("t"), p.rows.terminator
    start = f" = {p.hooks.zero(p, type_).text}" if p.rows.declares_by_assigning else ""
    p.emit_statement(p.declaration(name, type_, mutable=True) + start)
    first, second = f"{name} = {then.text}{end}", f"{name} = {otherwise.text}{end}"
    p.emit(*control.if_else(p, condition, [*before_then, first], [*before_otherwise, second]))
    return Code(name, type_, is_stable=True)

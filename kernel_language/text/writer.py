"""Writes a Case as text that reads back as an equal Case."""

import textwrap
from collections.abc import Iterator

from kernel_language import syntax as s
from kernel_language.case import Argument, Case, Contents, Launch
from kernel_language.operations import SIGNATURES
from kernel_language.text.expression_writer import (
    write_alike,
    write_expression,
    write_in_context,
    write_number,
)
from kernel_language.text.spelling import FORMAT
from kernel_language.types import U32, VOID, Line, Type, element_of, scalar_of

_INDENT = "    "
_DATA_WIDTH = 100


def write_case(case: Case) -> str:
    parts = [
        f"format = {FORMAT}",
        *map(write_function, case.helpers),
        "@kernel\n" + write_function(case.kernel),
        *(_write_launch(launch, case.kernel) for launch in case.launches),
    ]
    return "\n\n".join(parts) + "\n"


def write_function(function: s.Function) -> str:
    parameters = ", ".join(
        f"{parameter.name}: {f'Ref[{parameter.type}]' if parameter.by_reference else parameter.type}"
        for parameter in function.parameters
    )
    returns = "" if function.returns == VOID else f" -> {function.returns}"
    return "\n".join(_suite(f"def {function.name}({parameters}){returns}", function.body))


def _suite(header: str, block: s.Block) -> Iterator[str]:
    yield header + ":"
    for line in [line for statement in block for line in statement_lines(statement)] or ["pass"]:
        yield _INDENT + line


def statement_lines(statement: s.Statement) -> Iterator[str]:
    match statement:
        case s.Declare(name, mutable, value):
            yield f"{name}: {f'Mut[{value.type}]' if mutable else value.type} = {write_in_context(value)}"
        case s.Assign(place, value, operator):
            symbol = SIGNATURES[operator].symbol if operator else ""
            yield f"{write_expression(place)} {symbol}= {write_in_context(value)}"
        case s.If(condition, then, otherwise):
            yield from _suite(f"if {write_expression(condition)}", then)
            if len(otherwise) == 1 and isinstance(otherwise[0], s.If):
                first, *rest = statement_lines(otherwise[0])
                yield from ("el" + first, *rest)
            elif otherwise:
                yield from _suite("else", otherwise)
        case s.For(counter, start, stop, step, body):
            scalar = scalar_of(start.type)
            bounds = [start, stop, step]
            if step == s.Literal(scalar, 1):
                bounds = [stop] if start == s.Literal(scalar, 0) else [start, stop]
            yield from _suite(f"for {counter} in range({', '.join(write_alike(bounds, U32))})", body)
        case s.While(condition, body):
            yield from _suite(f"while {write_expression(condition)}", body)
        case s.Switch(selector, arms, default):
            yield f"match {write_expression(selector)}:"
            suites = [(" | ".join(map(str, arm.labels)), arm.body) for arm in arms]
            if default or not arms:
                suites.append(("_", default))
            for labels, body in suites:
                yield from (_INDENT + line for line in _suite(f"case {labels}", body))
        case s.Break():
            yield "break"
        case s.Continue():
            yield "continue"
        case s.Return(value):
            yield "return" if value is None else f"return {write_in_context(value)}"
        case s.Evaluate(call):
            yield write_expression(call)


def _write_launch(launch: Launch, kernel: s.Function) -> str:
    settings = f"cube_dim={launch.cube_dim}, cube_count={launch.cube_count}, checked={launch.checked}"
    arguments = [
        f"{parameter.name}={_write_argument(launch.arguments[parameter.name], parameter.type)}"
        for parameter in kernel.parameters
    ]
    call = f"{kernel.name}({', '.join(arguments)})"
    if len(call) > _DATA_WIDTH:
        wrapper = textwrap.TextWrapper(
            _DATA_WIDTH, _INDENT * 2, _INDENT * 3, break_long_words=False, break_on_hyphens=False
        )
        call = "\n".join(
            [f"{kernel.name}(", *(wrapper.fill(text + ",") for text in arguments), _INDENT + ")"]
        )
    return f"launch(\n{_INDENT}{call},\n{_INDENT}{settings},\n)"


def _write_argument(argument: Argument, type_: Type) -> str:
    if not isinstance(argument, Contents):
        return write_number(argument)
    if argument.scalars is None:
        return f"unwritten({argument.length})"
    items = list(map(write_number, argument.scalars))
    if isinstance(element := element_of(type_), Line):
        close = ",)" if element.size == 1 else ")"
        items = [
            "(" + ", ".join(items[at : at + element.size]) + close
            for at in range(0, len(items), element.size)
        ]
    if len(items) > 2 and len(set(items)) == 1:
        return f"[{items[0]}] * {len(items)}"
    return f"[{', '.join(items)}]"

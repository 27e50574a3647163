"""Types and literals, by their rows."""

from decimal import Decimal

from cubesmith.compilers.printing.code import UNARY, Code
from cubesmith.compilers.printing.printer import Printer
from cubesmith.compilers.printing.templates import hex_float
from cubesmith.language import types as t
from cubesmith.oracles.arithmetic.values import field_key, literal_value

_MOST_DIGITS = 20  # WGSL may ignore any further ones


def type_text(p: Printer, type_: t.Type) -> str:
    """Runs once for each type, so it may add a definition."""
    if isinstance(type_, t.Scalar):
        need(p, type_)
        return p.rows.scalars[type_]
    if isinstance(type_, t.Line | t.Array):
        return p.rows.array.format(element=p.type_name(type_.element), size=type_.size)
    members = [
        p.style.template(p.rows.member, at, part).format(name=field_key(at), type=p.type_name(part))
        for at, part in enumerate(t.parts_of(type_))
    ]
    return p.define("Struct", lambda name: struct_definition(p, name, members))


def struct_definition(p: Printer, name: str, members: list[str]) -> str:
    return "\n".join(p.enclosed(p.rows.struct, name, members))


def need(p: Printer, scalar: t.Scalar) -> None:
    if scalar in t.OPTIONAL_SCALARS:
        p.needs.add(str(scalar))


def digits(p: Printer, value: t.Number) -> str:
    """A float is hexadecimal where its exact decimal is too long, as an inexact one may round either way."""
    is_hex = p.style.chooses("hex_literal", value)
    if not isinstance(value, float):
        return hex(value) if is_hex else str(value)
    if not p.rows.hex_float:
        return repr(value)
    exact = Decimal(value)
    if is_hex or len(exact.as_tuple().digits) > _MOST_DIGITS:
        return p.rows.hex_float.format(hex_float(value))
    if p.style.chooses("exponent_literal", value):
        return f"{exact:e}"
    return f"{exact:f}" + ".0" * value.is_integer()


def is_lowest(scalar: t.Scalar, value: t.Number) -> bool:
    """Whether the number would not fit its type without its sign."""
    return scalar in t.INTEGERS and value < 0 and value == t.INTEGER_RANGE[scalar].start


def numeral(p: Printer, scalar: t.Scalar, value: t.Number) -> Code:
    """A literal that stays one, whatever the spellings are."""
    p.type_name(scalar)
    if scalar is t.BOOL:
        text = p.rows.booleans[bool(value)]
    elif is_lowest(scalar, value) and scalar not in t.NARROW:  # those are written as a cast
        text = f"({p.rows.literals[scalar].format(value + 1)} - 1)"
    else:
        text = p.rows.literals[scalar].format(digits(p, value))
    known = literal_value(scalar, value)
    return Code(text, scalar, UNARY * text.startswith("-"), is_stable=True, value=known)


def zero(p: Printer, type_: t.Type) -> Code:
    if isinstance(type_, t.Scalar):
        return p.number(type_, 0)
    return Code(p.rows.zero.format(p.type_name(type_)), type_, is_stable=True)

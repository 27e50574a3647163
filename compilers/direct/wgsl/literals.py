"""Literals, and the moves between WGSL's abstract, constant, override and run-time expressions."""

from dataclasses import replace
from functools import partial

from cubesmith.compilers.direct.wgsl.constants import zero_of
from cubesmith.compilers.direct.wgsl.rows import STANDARD
from cubesmith.compilers.direct.wgsl.types import is_split
from cubesmith.compilers.printing import calls, order, values
from cubesmith.compilers.printing.code import UNARY, Code
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language import types as t
from cubesmith.language.types import BOOL, F32, I32, I64, Array, Number, Scalar, Type, scalar_of
from cubesmith.oracles.arithmetic.values import literal_value


def abstract_like(code: Code, operands: list[Code]) -> Code:
    """The result of an operation that keeps abstract operands abstract."""
    if not (code.is_constant and all(operand.is_abstract for operand in operands)):
        return code
    return replace(code, is_abstract=True, looks_whole=all(operand.looks_whole for operand in operands))


def has_default_type(*codes: Code) -> bool:
    """Whether WGSL, left to itself, makes the right type of these abstract values."""
    scalar = scalar_of(codes[0].type)
    return scalar is I32 or (scalar is F32 and not all(code.looks_whole for code in codes))


def numeral(p: Printer, scalar: Scalar, value: Number, *, is_abstract: bool = False) -> Code:
    values.need(p, scalar)
    known = literal_value(scalar, value)
    if scalar is BOOL:
        return Code(p.rows.booleans[bool(value)], BOOL, is_stable=True, value=known)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**24
    looks_whole = is_whole and p.style.chooses("whole_float", value)
    text = str(int(value)) if looks_whole else values.digits(p, value)
    is_abstract &= isinstance(value, float) or value in t.INTEGER_RANGE[I64]
    if values.is_lowest(scalar, value):
        text = f"({value + 1} - 1)" if scalar is I64 else text
        text = text if is_abstract else f"{p.type_name(scalar)}({text})"
    elif not is_abstract:
        text = p.rows.literals[scalar].format(text)
    code = Code(text, scalar, UNARY * text.startswith("-"), is_stable=True, value=known)
    return replace(code, is_abstract=True, looks_whole=looks_whole) if is_abstract else code


def literal(p: Printer, node: s.Literal) -> Code:
    code = numeral(p, node.type, node.value, is_abstract=p.style.chooses("abstract_literal", node))
    if not node.value and p.style.chooses("zero_value", node):
        code = zero(p, node.type)
    if p.style.chooses("run_time_literal", node):
        return at_run_time(p, code)
    if node.type in STANDARD and p.style.chooses("override_literal", node):
        name = p.memoized(("override", node), lambda: _module_value(p, "override", code))
        return Code(name, node.type, is_stable=True, value=code.value, is_override=True)
    return perhaps_hoisted(p, code, node)


def label(p: Printer, node: s.Literal) -> Code:
    is_abstract = p.style.chooses("abstract_literal", node)
    return perhaps_hoisted(p, numeral(p, node.type, node.value, is_abstract=is_abstract), node)


def zero(p: Printer, type_: Type) -> Code:
    return Code(f"{p.type_name(type_)}()", type_, is_stable=True, value=zero_of(type_))


def perhaps_hoisted(p: Printer, code: Code, source: s.Expression) -> Code:
    if not code.is_constant or code.is_local or not p.style.chooses("module_constant", source):
        return code
    name = p.memoized(("const", code.text, code.type), lambda: _module_value(p, "const", code))
    return named_constant(p, name, code)


def _module_value(p: Printer, keyword: str, code: Code) -> str:
    keeps_type = keyword == "const" or not code.is_abstract or has_default_type(code)
    is_inferred = keeps_type and p.style.chooses("inferred_type", code.type)
    typed = "" if is_inferred else f": {p.type_name(code.type)}"
    return p.define(keyword[0].upper(), lambda name: f"{keyword} {name}{typed} = {code.text};")


def named_constant(p: Printer, name: str, code: Code) -> Code:
    """A constant that is declared without a type stays abstract."""
    named = Code(name, code.type, is_stable=True, value=code.value)
    return abstract_like(named, [code]) if p.style.chooses("inferred_type", code.type) else named


def concrete(p: Printer, code: Code) -> Code:
    if not code.is_abstract:
        return code
    if isinstance(code.type, Array) or is_split(code.type):  # no constructor converts an array
        name = p.fresh("c")
        p.emit(f"const {name}: {p.type_name(code.type)} = {code.text};")
        return Code(name, code.type, is_stable=True, value=code.value, is_local=True)
    return calls.called(p, p.type_name(code.type), [code], code.type, code.value)


def at_run_time(p: Printer, code: Code) -> Code:
    """Neither a `let` nor a call is a constant expression."""
    if p.style.chooses("let_for_run_time", code.type):
        return order.temporary(p, code)
    signature = calls.Signature()
    write = partial(p.emit, f"return {calls.pass_value(p, code, signature).text};")
    return calls.function_call(p, "same", "same", signature, code.type, write)

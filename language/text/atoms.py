"""Reads the smallest parts of a case file: numbers, types and keywords."""

import ast
from collections.abc import Collection, Mapping

from cubesmith.language import limits
from cubesmith.language.checks.memory import check_buffer_type
from cubesmith.language.errors import CaseError
from cubesmith.language.text.spelling import NAMED_TYPES
from cubesmith.language.types import (
    Array,
    Buffer,
    Number,
    Scalar,
    Struct,
    Type,
    Value,
    holds,
    nearest_float,
    nesting_of,
    scalar_count,
)

Structs = Mapping[str, Struct]  # those declared so far, by name


def error_at(node: ast.AST, cause: str) -> CaseError:
    return CaseError(cause, getattr(node, "lineno", 0))


def quoted(node: ast.AST) -> str:
    """The start of a node's text, for a message. Unparsing escapes any control characters."""
    try:
        text = ast.unparse(node).splitlines()[0]
    except (RecursionError, ValueError):
        return "this"
    return f"`{text if len(text) <= 40 else text[:37] + '...'}`"


def bare_number(node: ast.AST) -> Number | None:
    """The value of `5`, `-1.5` or `True`; None for anything else."""
    match node:
        case ast.Constant(int() | float() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)) if not isinstance(value, bool):
            return -value
    return None


def read_number(node: ast.AST, scalar: Scalar) -> Number:
    value = bare_number(node)
    if value is None:
        raise error_at(node, f"expected a literal of type {scalar}, not {quoted(node)}")
    if scalar.is_float and not isinstance(value, bool):
        value = nearest_float(scalar, value)
    if not holds(scalar, value):
        raise error_at(node, f"{quoted(node)} does not fit {scalar}")
    return value


def read_count(node: ast.AST, role: str) -> int:
    value = bare_number(node)
    if type(value) is not int or not 0 <= value < 2**63:
        raise error_at(node, f"{role} must be a whole number of at most 63 bits, not {quoted(node)}")
    return value


def array_of(element: Type, size: int, node: ast.AST) -> Array:
    if not 1 <= size * scalar_count(element) <= limits.ARRAY_SCALARS:
        raise error_at(node, f"a local array holds from 1 to the limit of {limits.ARRAY_SCALARS} scalars")
    if nesting_of(element) >= limits.TYPE_NESTING:
        raise error_at(node, f"this type is past the nesting limit of {limits.TYPE_NESTING}")
    return Array(element, size)


def read_value_type(node: ast.AST, structs: Structs) -> Value:
    match node:
        case ast.Name(name) if name in NAMED_TYPES:
            return NAMED_TYPES[name]
        case ast.Name(name) if name in structs:
            return structs[name]
        case ast.Subscript(ast.Name("Array"), ast.Tuple([element, size])):
            return array_of(read_value_type(element, structs), read_count(size, "an array's size"), node)
    raise error_at(
        node, f"{quoted(node)} is not a value type such as i32, f32x4, Array[u32, 8] or an earlier struct"
    )


def read_buffer_type(node: ast.AST, structs: Structs) -> Buffer | None:
    """Returns None if the annotation is not a buffer type."""
    shared = 0
    match node:
        case ast.Subscript(ast.Name("Shared" as kind), ast.Tuple([inner, size])):
            if not (shared := read_count(size, "a shared array's size")):
                raise error_at(node, "a shared array holds at least one element")
        case ast.Subscript(ast.Name("Shared")):
            raise error_at(node, "a shared array is written as in `Shared[f32, 16]`")
        case ast.Subscript(ast.Name("Input" | "Output" | "Result" | "Tape" as kind), inner):
            pass
        case _:
            return None
    bare, atomic = unwrap(inner, "Atomic")
    bare, tensor = (bare, False) if atomic or kind in ("Shared", "Tape") else unwrap(bare, "Tensor")
    if unwrap(bare, "Atomic")[1] or unwrap(bare, "Tensor")[1]:
        raise error_at(node, "a tensor is an Input, an Output or a Result, and is never Atomic")
    element = read_value_type(bare, structs)
    buffer = Buffer(
        element, kind != "Input", atomic, tensor, result=kind == "Result", shared=shared, tape=kind == "Tape"
    )
    try:
        check_buffer_type(buffer)
    except CaseError as error:
        raise error_at(node, error.cause) from None
    return buffer


def read_counts(node: ast.AST, role: str) -> tuple[int, ...]:
    if not isinstance(node, ast.Tuple):
        raise error_at(node, f"{role} is a tuple such as (2, 3) or (4,), not {quoted(node)}")
    return tuple(read_count(item, f"each item of {role}") for item in node.elts)


def read_keywords(call: ast.Call, allowed: Collection[str], role: str = "") -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg not in allowed:
            role = role or f"one of {', '.join(allowed)}"
            raise error_at(keyword, f"`{keyword.arg or '**'}` is not {role}")
        if keyword.arg in found:
            raise error_at(keyword, f"`{keyword.arg}` is given twice")
        found[keyword.arg] = keyword.value
    return found


def unwrap(node: ast.AST, wrapper: str) -> tuple[ast.AST, bool]:
    """Strips `wrapper[...]` from an annotation, and says whether it was there."""
    match node:
        case ast.Subscript(ast.Name(name), inner) if name == wrapper:
            return inner, True
    return node, False

"""Reads the smallest parts of a case file: numbers and types."""

import ast

from kernel_language import limits
from kernel_language.errors import CaseError
from kernel_language.text.spelling import NAMED_TYPES
from kernel_language.types import F32, Array, Number, Scalar, Type, holds, nearest_f32, scalar_count, shape_of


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
    if scalar is F32 and not isinstance(value, bool) and abs(value) < 2.0**128:
        value = nearest_f32(float(value))
    if not holds(scalar, value):
        raise error_at(node, f"{quoted(node)} does not fit {scalar}")
    return value


def read_count(node: ast.AST, role: str) -> int:
    value = bare_number(node)
    if type(value) is not int or value < 0:
        raise error_at(node, f"{role} must be a whole number, not {quoted(node)}")
    return value


def array_of(element: Type, size: int, node: ast.AST) -> Array:
    if not 1 <= size * scalar_count(element) <= limits.ARRAY_SCALARS:
        raise error_at(node, f"a local array holds from 1 to the limit of {limits.ARRAY_SCALARS} scalars")
    if len(shape_of(element)) >= limits.TYPE_NESTING:
        raise error_at(node, f"this type is past the nesting limit of {limits.TYPE_NESTING}")
    return Array(element, size)


def read_value_type(node: ast.AST) -> Type:
    match node:
        case ast.Name(name) if name in NAMED_TYPES:
            return NAMED_TYPES[name]
        case ast.Subscript(ast.Name("Array"), ast.Tuple([element, size])):
            return array_of(read_value_type(element), read_count(size, "an array's size"), node)
    raise error_at(node, f"{quoted(node)} is not a value type such as i32, f32x4 or Array[u32, 8]")


def unwrap(node: ast.AST, wrapper: str) -> tuple[ast.AST, bool]:
    """Strips `wrapper[...]` from an annotation, and says whether it was there."""
    match node:
        case ast.Subscript(ast.Name(name), inner) if name == wrapper:
            return inner, True
    return node, False

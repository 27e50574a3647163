"""Reads a `launch(...)`: the kernel's arguments and the settings."""

import ast

from kernel_language import limits
from kernel_language.case import Argument, Contents, Extent, Launch
from kernel_language.syntax import Function, Parameter
from kernel_language.text.atoms import error_at, quoted, read_count, read_number
from kernel_language.types import BOOL, Buffer, Line, Number, Scalar, scalar_count, scalar_of


def read_launch(node: ast.Call, kernel: Function) -> Launch:
    match node.args:
        case [ast.Call(ast.Name(kernel.name), []) as call]:
            parameters = {parameter.name: parameter for parameter in kernel.parameters}
            given = _keywords(call, list(parameters), f"a parameter of `{kernel.name}`")
        case _:
            raise error_at(node, f"a launch starts with `{kernel.name}(name=value, ...)`")
    settings = _keywords(node, ["cube_dim", "cube_count", "checked"], "cube_dim, cube_count or checked")
    return Launch(
        cube_dim=_read_extent(settings.get("cube_dim")),
        cube_count=_read_extent(settings.get("cube_count")),
        checked="checked" not in settings or bool(read_number(settings["checked"], BOOL)),
        arguments={name: _read_argument(value, parameters[name]) for name, value in given.items()},
        line=node.lineno,
    )


def _keywords(call: ast.Call, allowed: list[str], role: str) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg not in allowed:
            raise error_at(keyword, f"`{keyword.arg or '**'}` is not {role}")
        if keyword.arg in found:
            raise error_at(keyword, f"`{keyword.arg}` is given twice")
        found[keyword.arg] = keyword.value
    return found


def _read_extent(node: ast.expr | None) -> Extent:
    match node:
        case None:
            return (1, 1, 1)
        case ast.Tuple([x, y, z]):
            return (read_count(x, "x"), read_count(y, "y"), read_count(z, "z"))
    raise error_at(node, f"expected three sizes such as (8, 1, 1), not {quoted(node)}")


def _read_argument(node: ast.expr, parameter: Parameter) -> Argument:
    if not isinstance(parameter.type, Buffer):
        return read_number(node, scalar_of(parameter.type))
    element = parameter.type.element
    match node:
        case ast.Call(ast.Name("unwritten"), [length], []):
            return Contents(read_count(length, "a length"))
        case ast.List(items):
            repeats = 1
        case ast.BinOp(ast.List([_, *_] as items), ast.Mult(), count):
            repeats = read_count(count, "a repeat count")
        case _:
            raise error_at(node, f"`{parameter.name}` takes `[a, b, ...]`, `[a] * n` or `unwritten(n)`")
    if len(items) * repeats * scalar_count(element) > limits.BUFFER_SCALARS:
        raise error_at(node, f"`{parameter.name}` is past the size limit of {limits.BUFFER_SCALARS} scalars")
    scalars = tuple(value for item in items for value in _read_element(item, element))
    return Contents(len(items) * repeats, scalars * repeats)


def _read_element(node: ast.expr, element: Scalar | Line) -> list[Number]:
    if isinstance(element, Scalar):
        return [read_number(node, element)]
    if not isinstance(node, ast.Tuple | ast.List) or len(node.elts) != element.size:
        raise error_at(node, f"an element of type {element} is a tuple of {element.size}, not {quoted(node)}")
    return [read_number(lane, element.element) for lane in node.elts]

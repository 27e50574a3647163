"""Slang's places, locals, calls and loops."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cubesmith.compilers.printing import calls, control, expressions, order, places, positions
from cubesmith.compilers.printing.code import FUNCTION, STORAGE, WORKGROUP, Access, Code, Memory, derived
from cubesmith.compilers.printing.printer import Printer
from cubesmith.compilers.slang.operations import differentiable
from cubesmith.language import syntax as s
from cubesmith.language.case import Contents
from cubesmith.language.exclusions import literal_range
from cubesmith.language.types import U32, Buffer, Scalar, Type, scalar_of
from cubesmith.oracles.loop_passes import most_passes

_POSITIONS = {"UNIT_POS": "unit_index"} | {
    f"{name.upper()}_{axis.upper()}": f"{name}.{axis}"
    for name in ("unit_pos", "cube_pos", "absolute_pos")
    for axis in "xyz"
}
_MOST_UNROLLED = 8


def expression(p: Printer, node: s.Expression) -> Code:
    if isinstance(node, s.Position):
        return _position(p, node.name)
    if isinstance(node, s.Call) and any(each.by_reference for each in p.helpers[node.function].parameters):
        return _call_with_copies(p, node)
    return expressions.expression(p, node)


def _position(p: Printer, name: str) -> Code:
    """None may fold, since rules and respellings take them for run-time values. It must stay uniform."""
    given = positions.ONLY_UNIT if p.case.is_gradient else _POSITIONS
    code = positions.position(p, name, given)
    if code.value is None:
        return code
    small = positions.position(p, "ABSOLUTE_POS" if p.case.is_gradient else "CUBE_POS_X", given)
    return p.apply("add", code, p.apply("shift_right", small, p.number(U32, 31)))


def _call_with_copies(p: Printer, call: s.Call) -> Code:
    """It is undefined to pass one variable both as `inout` and as a value, so each value is a copy."""
    helper = p.helpers[call.function]
    printers: list[Callable[[s.Expression], Code | Access]] = [
        partial(places.locate, p)
        if each.by_reference or isinstance(each.type, Buffer)
        else lambda argument: order.evaluated(p, p.expression(argument))
        for each in helper.parameters
    ]
    return replace(calls.call_with(p, helper, order.in_order(p, call.arguments, printers)), has_effects=True)


def stored_type(p: Printer, type_: Buffer) -> str:
    return f"Atomic<{p.type_name(type_.element)}>" if type_.atomic else p.type_name(type_.element)


def declare_shared(p: Printer, type_: Buffer) -> Access:
    element = stored_type(p, type_)
    name = p.define("tile", lambda name: f"groupshared {element} {name}[{type_.shared}];")
    return Access(Code(name, type_), WORKGROUP, Memory(type_, Contents(type_.shared), ""))


def pass_reference(p: Printer, target: Code, access: Access, signature: calls.Signature) -> Code:
    """An `inout` may be a copy, and WGSL cannot hold a buffer in a variable. So a helper names both."""
    return target if access.memory else calls.pass_reference(p, target, access, signature)


def declare(p: Printer, node: s.Declare, value: Code) -> Access:
    name, type_, style = p.fresh("m" if node.mutable else "v"), value.type, p.style
    if node.mutable and isinstance(type_, Scalar) and style.chooses("property", node):
        holder = p.memoized(("property", type_), partial(_holder, p, type_))
        p.emit_statement(f"{holder} {name} = {holder}({value.text})")
        name += ".value"
    elif node.mutable and style.chooses("late_initialization", node):
        p.emit_statement(p.declaration(name, type_, mutable=True), f"{name} = {value.text}")
    elif style.chooses("inferred_type", node):
        p.emit_statement(f"{'var' if node.mutable else 'let'} {name} = {value.text}")
    else:
        p.emit_statement(f"{p.declaration(name, type_, mutable=node.mutable)} = {value.text}")
    return Access(Code(name, type_), FUNCTION) if node.mutable else Access(Code(name, type_, is_stable=True))


def _holder(p: Printer, type_: Type) -> str:
    name, mark = p.type_name(type_), differentiable(p)
    accessors = [f"{mark}get {{ return held; }}", f"{mark}set {{ held = newValue; }}"]
    members = [f"{name} held;", *p.block(f"property {name} value", accessors)]
    return p.define("Holder", lambda holder: "\n".join(p.enclosed(p.rows.struct, holder, members)))


def _is_active(p: Printer, access: Access) -> bool:
    """Slang differentiates no access to a buffer. So a gradient's are calls, with custom derivatives."""
    return p.case.is_gradient and access.space == STORAGE and scalar_of(access.root.type).is_float


def load(p: Printer, access: Access) -> Code:
    # The time that Slang takes over a reverse derivative doubles with each branch in a row.
    if access.needs_guard and p.case.is_gradient and access.memory and access.memory.contents.length:
        return places.load_by_select(p, access)
    if access.needs_guard or not access.memory:
        return places.load(p, access)
    if access.memory.type.atomic:
        cell = places.reference(p, access)
        return derived(f"{cell.text}.load()", cell.type, [cell])
    if not _is_active(p, access):
        return places.load(p, access)
    first, *rest = access.steps
    element = calls.called(p, f"load_{access.root.text}", [places.converted(p, first.index, U32)], first.type)
    return places.load(p, Access(element, steps=tuple(rest)))


def store(p: Printer, access: Access, value: Code) -> None:
    if access.memory and access.memory.type.atomic:
        p.emit_statement(f"{places.reference(p, access).text}.store({value.text})")
    elif _is_active(p, access):
        first, *rest = access.steps
        index = order.repeatable(p, places.converted(p, first.index, U32))
        if rest:
            element = Code(p.fresh("t"), first.type)
            p.emit_statement(f"var {element.text} = load_{access.root.text}({index.text})")
            places.store(p, Access(element, FUNCTION, steps=tuple(rest)), value)
            value = element
        p.emit_statement(f"store_{access.root.text}({index.text}, {value.text})")
    # A derivative may repeat a side effect, and nothing reads a gradient's integer outputs.
    elif not (p.case.is_gradient and access.memory):
        places.store(p, access, value)


def compounds(p: Printer, access: Access, operator: str) -> bool:
    return not (p.case.is_gradient and access.memory)


def loop(p: Printer, loop: control.Loop) -> list[str]:
    first, *rest = control.loop(p, loop)
    passes = literal_range(loop.source) if isinstance(loop.source, s.For) else None
    is_plain = loop.test.text in first
    # Slang must count the passes before it inlines anything, and these spellings put calls into the header.
    can_count = is_plain and not any(map(p.style.has, ("method", "interface", "generic_function")))
    is_short = passes is not None and len(passes) <= _MOST_UNROLLED
    if can_count and is_short and p.style.chooses("unroll", loop.source):
        return [f"[ForceUnroll] {first}", *rest]
    if not p.case.is_gradient:
        return [first, *rest]
    # Where the test is inside the body, the last pass only leaves.
    most = p.memoized("passes", partial(most_passes, p.case))[id(loop.source)] + (not is_plain)
    return [f"[MaxIters({max(most, 1)})] {first}", *rest]

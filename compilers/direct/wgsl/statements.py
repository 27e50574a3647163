"""WGSL's forms of locals, functions and barriers."""

from dataclasses import replace

from cubesmith.compilers.direct.wgsl import limits, literals, types, values
from cubesmith.compilers.printing import calls
from cubesmith.compilers.printing.code import FUNCTION, PRIVATE, STORAGE, UNIFORM, WORKGROUP, Access, Code
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.checks.memory import shared_bytes
from cubesmith.language.features import features_in
from cubesmith.language.limits import SHARED_BYTES
from cubesmith.language.operations import SIGNATURES
from cubesmith.language.types import BOOL, INDICES, VOID, Line, Scalar, Type, byte_count, scalar_of
from cubesmith.runtimes.core.artifact import PART_POINTERS

# A program may use these, though WGSL or a language that it is translated to gives them a meaning.
ODD_NAMES = """
    atan2 main normalize _x sampler é position gl_Position texture_2d rgba8unorm float4 kernel Δt local_1
    dpdx flat _e1 uint device workgroupBarrier_ 変数 half vertex_index tint_symbol naga_div
""".split()  # noqa: SIM905


def _new_name(p: Printer, node: s.Declare) -> str:
    if p.style.chooses("odd_names", node) and (number := int(p.fresh(""))) < len(ODD_NAMES):
        name = ODD_NAMES[(p.style.pick("odd_names", range(99)) + number) % len(ODD_NAMES)]
        if name not in SIGNATURES or name not in features_in(p.case):  # or it would hide the function
            return name
    return p.fresh("m" if node.mutable else "v")


def _name_for(p: Printer, node: s.Declare) -> str:
    """Where the case shadows a local of an outer block, so may the shader."""
    outer = p.scope.names.get(node.name)
    if outer and not (outer.memory or outer.steps) and p.style.chooses("shadowing", node):
        name = outer.root.text
        if name.isidentifier() and name not in p.scope.declared:
            return name
    return _new_name(p, node)


def declare(p: Printer, node: s.Declare, value: Code) -> Access:
    style, type_ = p.style, value.type
    if not node.mutable and value.is_constant and style.chooses("const_declaration", node):
        return Access(_constant(p, _name_for(p, node), value))
    is_variable = node.mutable or style.chooses("var_for_let", node)
    p.variable_bytes += byte_count(type_) * is_variable
    limits.require(p.variable_bytes <= limits.MOST_VARIABLE_BYTES, "variables")
    # The uniformity analysis trusts nothing at module scope that can be written.
    if is_variable and style.chooses("private_variable", node) and not p.is_collective:
        return _variable(p, node, _private(p, _new_name(p, node), value), PRIVATE)
    if is_variable and style.chooses("late_initialization", node):
        name = _new_name(p, node)
        # A variable starts at zero each time that its declaration is reached.
        adds = isinstance(type_, Scalar | Line) and not types.is_split(type_) and scalar_of(type_) in INDICES
        p.emit_statement(p.declaration(name, type_, mutable=True), f"{name} {'+' * adds}= {value.text}")
    elif style.chooses("inferred_type", node):
        name = _name_for(p, node)
        if value.is_abstract and not literals.has_default_type(value):
            value = literals.concrete(p, value)
        keyword = "var" + "<function>" * style.chooses("explicit_space", type_) if is_variable else "let"
        p.emit(f"{keyword} {name} = {value.text};")
    else:
        name = _name_for(p, node)
        p.emit(f"{p.declaration(name, type_, mutable=is_variable)} = {value.text};")
    p.scope.declared.add(name)
    return _variable(p, node, name, FUNCTION) if is_variable else Access(Code(name, type_, is_stable=True))


def _constant(p: Printer, name: str, value: Code) -> Code:
    typed = f": {p.type_name(value.type)}" * (not p.style.chooses("inferred_type", value.type))
    p.emit(f"const {name}{typed} = {value.text};")
    p.scope.declared.add(name)
    if value.type in (BOOL, *INDICES) and value.value is not None and p.style.has("const_assert"):
        expected = literals.numeral(p, scalar_of(value.type), value.value[0].item())
        p.emit(f"const_assert {name} == {expected.text};")
    return replace(literals.named_constant(p, name, value), is_local=True)


def _private(p: Printer, name: str, value: Code) -> str:
    declared = f"var<private> {name}: {p.type_name(value.type)}"
    if value.value is not None and not value.is_local and not p.scope.may_repeat:
        p.definitions.append(f"{declared} = {value.text};")
    else:
        p.definitions.append(f"{declared};")
        p.emit(f"{name} = {value.text};")
    return name


def _variable(p: Printer, node: s.Declare, text: str, space: str) -> Access:
    if p.style.chooses("pointer_alias", node):
        p.emit(f"let {(pointer := p.fresh('q'))} = &{text};")
        text = f"(*{pointer})"
    elif p.style.chooses("address_round_trip", node):
        text = f"(*&{text})"
    return Access(Code(text, node.value.type), space)


def function_header(p: Printer, name: str, parameters: list[str], returns: Type) -> str:
    limits.require(len(parameters) <= limits.MOST_PARAMETERS, "parameters")
    if parameters and p.style.chooses("trailing_commas", "fn"):
        parameters = [*parameters[:-1], parameters[-1] + ","]
    return function_attributes(p, returns) + calls.function_header(p, name, parameters, returns)


def function_attributes(p: Printer, returns: Type) -> str:
    diagnostic = "@diagnostic(info, derivative_uniformity) " * p.style.chooses("function_diagnostic", returns)
    return diagnostic + "@must_use " * _must_use(p, returns)


def _must_use(p: Printer, returns: Type) -> bool:
    return returns != VOID and p.style.chooses("attributes", returns)


def can_point_at(p: Printer, access: Access) -> bool:
    """No pointer can point at a lane."""
    if any(isinstance(step.container, Line) for step in access.steps):
        return False
    if access.space in (STORAGE, WORKGROUP, UNIFORM) and not p.style.has("buffer_pointer"):
        return False
    if is_chosen := p.style.chooses("part_pointer", access.type):
        p.needs.add("unrestricted_pointer_parameters" if access.memory else PART_POINTERS)
    return is_chosen


def pass_reference(p: Printer, target: Code, access: Access, signature: calls.Signature) -> Code:
    if memory := access.memory:
        if target.text.isidentifier() and not p.style.chooses("buffer_pointer", memory.type):
            return target  # the function names the buffer itself
        p.needs.add("unrestricted_pointer_parameters")
    pointee = memory.declared if memory else p.type_name(target.type)
    mode = ["read" if memory and not memory.type.writable else "read_write"] * (access.space == STORAGE)
    address = values.pointer_in(target) or f"&{target.text}"
    name = signature.add(p, address, types.templated(p, "ptr", access.space, pointee, *mode))
    return Code(f"(*{name})", target.type)


def assigns_in_order(node: s.Assign) -> bool:
    if node.operator is None:
        return True
    is_one_value = isinstance(node.place.type, Scalar) or types.is_vector(node.place.type)
    return is_one_value and not (node.operator == "bit_xor" and scalar_of(node.place.type) is BOOL)


def discard(p: Printer, result: Code) -> None:
    if not result.is_stable:  # or else its statements have been printed already
        is_phony = result.type != VOID and p.style.chooses("phony_assignment", result.type)
        p.emit(f"{'_ = ' * (is_phony or _must_use(p, result.type))}{result.text};")


def barrier(p: Printer) -> None:
    if p.style.has("uniform_load") and max(p.shared_bytes, shared_bytes(p.case)) < SHARED_BYTES:
        p.include("var<workgroup> gate: u32;")
        p.emit("storageBarrier();", "_ = workgroupUniformLoad(&gate);")
    else:
        p.emit("storageBarrier();", "workgroupBarrier();")

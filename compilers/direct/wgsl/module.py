"""A WGSL module: its bindings, its built-in inputs and its entry point."""

import math
from dataclasses import replace

from cubesmith.compilers.builtin.emitters.printer import ENTRY_POINT
from cubesmith.compilers.direct.wgsl import (
    control,
    expressions,
    extras,
    limits,
    literals,
    memory,
    operations,
    statements,
    text,
    values,
    violations,
)
from cubesmith.compilers.direct.wgsl.layout import (
    UNIFORM_ALIGNMENT,
    Layout,
    atomic_text,
    define_struct,
    fits_a_uniform_buffer,
    placement_of,
)
from cubesmith.compilers.direct.wgsl.rows import BUILTINS, ENABLES, ROWS, STANDARD
from cubesmith.compilers.direct.wgsl.types import size_text, templated, type_text
from cubesmith.compilers.printing import calls, launches
from cubesmith.compilers.printing.code import STORAGE, UNIFORM, WORKGROUP, Access, Code, Memory
from cubesmith.compilers.printing.hooks import Hooks
from cubesmith.compilers.printing.placement import Placement, packed, round_up, spacings_of
from cubesmith.compilers.printing.printer import Printer
from cubesmith.compilers.printing.values import struct_definition
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import POISON_BYTE, Case, Contents
from cubesmith.language.encoding import to_bytes
from cubesmith.language.limits import SHARED_BYTES
from cubesmith.language.spellings import EXTENSION_SPELLINGS
from cubesmith.language.types import F32, U32, VOID, Buffer, scalar_of
from cubesmith.oracles.arithmetic.values import from_numbers, radius_of
from cubesmith.runtimes.core.artifact import WGSL_EXTENSIONS, Artifact, Binding, Module

# wgpu offers a unit's lane only in a cube of one dimension, so with planes these are worked out.
_WITH_PLANES = {
    "unit_pos": "vec3<u32>(unit_index % {x}u, unit_index / {x}u % {y}u, unit_index / ({x}u * {y}u))",
    "absolute_pos": "cube_pos * vec3<u32>({x}u, {y}u, {z}u) + unit_pos",
    "plane_width": "min(plane_dim, {x}u * {y}u * {z}u - (unit_index - plane_lane))",
}
# These members only move the others.
_WORD = Layout("u32", Placement(4, 4))
_FILLERS = (
    _WORD,
    Layout("vec3<f32>", Placement(12, 16)),
    Layout("vec2<i32>", Placement(8, 8)),
    Layout("mat2x3<f32>", Placement(32, 16)),
)
_LANGUAGE_EXTENSIONS = [name for name in WGSL_EXTENSIONS if name.isidentifier()]
_UNIFORM_BYTES = 4096  # padding may make that four times as much, which any device binds


def print_wgsl(case: Case) -> Artifact:
    """The case must have one launch."""
    p = Printer(case, ROWS, _HOOKS)
    artifact = launches.print_launch(p, writer := _ModuleWriter(p))
    return artifact.breaking(writer.violation)


def _element(p: Printer, type_: Buffer) -> Layout:
    element = U32 if type_.atomic and type_.element is F32 else type_.element
    return Layout(atomic_text(p, element) if type_.atomic else p.type_name(element), placement_of(p, element))


def _padded_for_a_uniform_buffer(p: Printer, value: Layout) -> Layout:
    size = round_up(value.placed.size, UNIFORM_ALIGNMENT)
    name = p.define(
        "Element", lambda name: struct_definition(p, name, [f"@size({size}) value: {value.text},"])
    )
    return Layout(name, replace(value.placed, size=size))


def _declare_shared(p: Printer, type_: Buffer) -> Access:
    p.shared_bytes += round_up(type_.shared * placement_of(p, type_.element).stride, 16)
    limits.require(p.shared_bytes <= SHARED_BYTES, "shared memory")
    size = literals.literal(p, s.Literal(U32, type_.shared))
    # Only an array that is never passed may have a size that the pipeline sets.
    if size.value is None or (size.is_override and p.style.has("buffer_pointer")):
        size = p.number(U32, type_.shared)
    declared = templated(p, "array", _element(p, type_).text, size.text)
    name = p.define("tile", lambda name: f"var<workgroup> {name}: {declared};")
    return Access(Code(name, type_), WORKGROUP, Memory(type_, Contents(type_.shared), declared))


_HOOKS = Hooks(
    type_text=type_text,
    numeral=literals.numeral,
    zero=literals.zero,
    label=literals.label,
    expression=expressions.expression,
    apply=operations.apply,
    keeps_order=operations.keeps_order,
    part=values.part,
    before_selector=values.before_selector,
    load=memory.load,
    store=memory.store,
    atomic=memory.atomic,
    before_statement=violations.before_statement,
    declare=statements.declare,
    declare_shared=_declare_shared,
    function_header=statements.function_header,
    pass_reference=statements.pass_reference,
    can_point_at=statements.can_point_at,
    assigns_in_order=statements.assigns_in_order,
    discard=statements.discard,
    barrier=statements.barrier,
    loop=control.loop,
    switch=control.switch,
)


class _ModuleWriter:
    def __init__(self, p: Printer) -> None:
        self.p = p
        self.bindings: list[Binding] = []
        self.constants: list[tuple[str, float]] = []
        self.violation = ""

    def _bind(self, space: str, name: str, type_: Layout, binding: Binding) -> None:
        attributes = f"@group(0) @binding({len(self.bindings)})"
        self.p.definitions.append(f"{attributes} var<{space}> {name}: {type_.text};")
        self.bindings.append(binding)

    def bind_buffer(self, name: str, type_: Buffer, contents: Contents) -> Memory:
        p, style, count = self.p, self.p.style, max(contents.length, 1)
        value = _element(p, type_)
        may_be_uniform = not type_.writable and count * value.placed.size <= _UNIFORM_BYTES
        if is_tight := may_be_uniform and style.chooses("tight_uniform", type_):
            p.needs.add(EXTENSION_SPELLINGS["tight_uniform"])
        is_uniform = is_tight or (
            may_be_uniform
            and style.chooses("uniform_buffer", type_)
            and fits_a_uniform_buffer(p, type_.element)
        )
        may_pad = name != launches.PLANE_SIZE and not is_uniform  # the harness reads that one as one word
        element, start, element_member = value, 0, ""
        if may_pad and style.chooses("element_struct", type_):
            members = [("before", style.pick("element_struct", _FILLERS, type_)), ("value", value)]
            element, (_, start, _) = define_struct(p, "Element", [*members, ("after", _WORD)])
            element_member = "value"
        elif is_uniform and not is_tight and value.placed.stride % UNIFORM_ALIGNMENT:
            element, element_member = _padded_for_a_uniform_buffer(p, value), "value"
        stride, array_start, array_member = element.placed.stride, 0, ""
        is_sized = is_uniform or style.chooses("fixed_size_buffer", type_)
        array = templated(p, "array", element.text, *[size_text(p, count)] * is_sized)
        whole = Layout(array, Placement(stride * (count if is_sized else 1), element.placed.alignment))
        if may_pad and style.chooses("buffer_struct", type_):
            members = [("header", style.pick("buffer_struct", _FILLERS, type_)), ("data", whole)]
            whole, (_, array_start) = define_struct(p, "Buffer", members)
            array_member = "data"
        size = round_up(max(whole.placed.size, array_start + count * stride), 4)
        placed = Placement(stride, 1, value.placed.offsets)
        spacings = spacings_of(type_.element, placed, contents.length, array_start + start)
        data = packed(type_.element, contents, spacings, size)
        mode = ", read_write" if type_.writable else ", read" * style.chooses("explicit_space", type_)
        self._bind(
            UNIFORM if is_uniform else STORAGE + mode, name, whole, Binding(data, type_.writable, is_uniform)
        )
        knows_length = not is_sized and (size - array_start) // stride == contents.length
        # A constant index past the end of a sized array is an error, as it is for a shared one.
        held = replace(type_, shared=count) if is_sized else type_
        is_packed = not (is_aggregate(type_) or array_start or stride > value.placed.size)
        return Memory(
            *(held, contents, whole.text, array_member, element_member, knows_length),
            spacings={} if is_packed else spacings,
            space=UNIFORM if is_uniform else STORAGE,
        )

    def bind_scalars(self, parameters: list[s.Parameter]) -> dict[str, Access]:
        names = {each.name: Access(code) for each in parameters if (code := self._override(each))}
        if rest := [parameter for parameter in parameters if parameter.name not in names]:
            names |= self._argument_struct(rest)
        return names

    def _override(self, parameter: s.Parameter) -> Code | None:
        p, scalar, given = self.p, scalar_of(parameter.type), self.p.launch.scalar(parameter.name)
        if scalar not in STANDARD or not p.style.chooses("override_scalar", scalar):
            return None
        if radius_of(scalar, value := from_numbers(scalar, [given])).any():
            return None
        id_ = str(len(self.constants)) if p.style.chooses("attributes", scalar) else ""
        attribute = f"@id({id_}) " if id_ else ""
        name = p.define("argument", lambda name: f"{attribute}override {name}: {p.type_name(scalar)};")
        self.constants.append((id_ or name, float(given)))
        return Code(name, scalar, is_stable=True, value=value, is_override=True)

    def _argument_struct(self, parameters: list[s.Parameter]) -> dict[str, Access]:
        p, stored = self.p, [launches.as_stored(scalar_of(parameter.type)) for parameter in parameters]
        members = [
            (f"x{at}", Layout(p.type_name(type_), placement_of(p, type_))) for at, type_ in enumerate(stored)
        ]
        whole, offsets = define_struct(p, "Arguments", members)
        data, names = bytearray([POISON_BYTE] * round_up(whole.placed.size, 16)), {}
        for at, (parameter, offset) in enumerate(zip(parameters, offsets, strict=True)):
            value = to_bytes(scalar_of(stored[at]), p.launch.scalar(parameter.name))
            data[offset : offset + len(value)] = value
            names[parameter.name] = launches.scalar_argument(p, parameter, f"arguments.x{at}")
        space = "storage" if p.style.has("storage_scalars") else "uniform"
        self._bind(space, "arguments", whole, Binding(bytes(data), False, space == "uniform"))
        return names

    def finish(self, body: list[str]) -> Module:
        p = self.p
        entry_point = _entry_point(p, [*extras.clearing_check(p, body, math.prod(p.launch.cube_dim)), *body])
        parts = [*p.definitions, entry_point]
        if p.style.has("out_of_order"):
            parts.reverse()
        plain = "\n".join(parts)
        limits.check_nesting(plain.splitlines())
        self.violation = p.violation_in(plain)
        parts += extras.unused_declarations(p)  # last, since some tools take the first entry point
        # A new name could undo a rule about names.
        parts = parts if self.violation else text.respelled(p.style, parts)
        source = "\n\n".join([*_directives(p), *parts]) + "\n" * (not p.style.has("comments"))
        return Module(source, ENTRY_POINT, tuple(self.constants))


def _directives(p: Printer) -> list[str]:
    directives = sorted({line for feature, line in ENABLES.items() if feature in p.needs})
    if p.style.has("requires"):
        named = sorted(
            {"pointer_composite_access", *(need for need in p.needs if need in _LANGUAGE_EXTENSIONS)}
        )
        directives.append(
            f"requires {', '.join(named)}{',' * p.style.chooses('trailing_commas', 'requires')};"
        )
    if p.style.chooses("attributes", "diagnostic"):
        directives.append("diagnostic(off, derivative_uniformity);")
    spelled = ("requires", "function_diagnostic", "statement_diagnostic")
    p.needs.update(EXTENSION_SPELLINGS[name] for name in spelled if p.style.has(name))
    return directives


def _entry_point(p: Printer, body: list[str]) -> str:
    (x, y, z), worked_out = p.launch.cube_dim, _WITH_PLANES if "planes" in p.needs else {}
    for name, formula in reversed(worked_out.items()):
        if name in p.ids_in(body):
            body = [f"let {name} = {formula.format(x=x, y=y, z=z)};", *body]
    inputs = [name for name in p.ids_in(body) if name not in worked_out]
    parameters = [f"@builtin({BUILTINS[name][0]}) {p.rows.ids[name]}" for name in inputs]
    # The analysis calls a whole struct non-uniform if one member is.
    if inputs and p.style.has("builtin_struct") and not p.is_collective:
        p.definitions.append("\n".join(p.block("struct Ids", [f"{member}," for member in parameters])))
        body, parameters = [*(f"let {name} = ids.{name};" for name in inputs), *body], ["ids: Ids"]
    sizes = [math.prod(p.launch.cube_dim)] if worked_out else [x, y, z]
    while sizes[-1] == 1 and len(sizes) > 1:
        sizes.pop()
    extent = calls.listed(p, [_workgroup_size(p, size) for size in sizes])
    header = f"@compute @workgroup_size({extent})\nfn {ENTRY_POINT}({', '.join(parameters)})"
    return "\n".join(p.block(statements.function_attributes(p, VOID) + header, body))


def _workgroup_size(p: Printer, size: int) -> Code:
    """A spelling may leave a literal to run time, which an attribute cannot wait for."""
    _, code = p.capture(literals.literal, p, s.Literal(U32, size))
    return p.number(U32, size) if code.value is None else code

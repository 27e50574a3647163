"""WGSL. A line of 1 is a scalar, of 2 or 4 a vector, and of 8 an array of two vectors.

WGSL evaluates constant expressions early and rejects some that are fine at run time, such as `1u / 0u`;
naga even looks through `let`. So where literals alone would decide a value, one of them goes through an
`opaque_*` function.
"""

from kernel_compiler import ir
from kernel_compiler.emitters.printer import ENTRY_POINT, Printer, Row, hex_float
from kernel_language.operations import SIGNATURES, Form
from kernel_language.types import (
    BOOL,
    F32,
    I32,
    SCALARS,
    U32,
    Array,
    Buffer,
    Line,
    Scalar,
    Type,
    element_of,
    scalar_of,
    shape_of,
    with_scalar,
)

# {T} is the type of the result, {S} that of the operand, and {U} a u32 of the same shape.
_OPERATIONS: dict[str, Row] = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "remainder": "{0} % {1}",
    "floor_mod": {
        I32: "({0} % {1}) + select({T}(0), {1}, (({0} % {1}) != {T}(0)) & (({0} ^ {1}) < {T}(0)))",
        U32: "{0} % {1}",
    },
    "negate": "-{0}",
    "abs": "abs({0})",
    "sign": "sign({0})",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "clamp": "min(max({0}, {1}), {2})",  # the builtin may give the median when low > high
    "bit_and": "{0} & {1}",
    "bit_or": "{0} | {1}",
    "bit_xor": {I32: "{0} ^ {1}", U32: "{0} ^ {1}", BOOL: "{0} != {1}"},
    "bit_not": "~{0}",
    "not": "!{0}",
    "shift_left": "{0} << ({1} & {U}(31))",
    "shift_right": "{0} >> ({1} & {U}(31))",
    "count_ones": "countOneBits({0})",
    "leading_zeros": "countLeadingZeros({0})",
    "trailing_zeros": "countTrailingZeros({0})",
    "reverse_bits": "reverseBits({0})",
    **{
        name: name + "({0})"
        for name in ("floor", "ceil", "trunc", "round", "sqrt", "exp", "log", "sin", "cos", "tanh")
    },
    "fma": "fma({0}, {1}, {2})",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    # Without parentheses, `a < b, c > d` reads as a template list.
    "less": "({0} < {1})",
    "less_equal": "({0} <= {1})",
    "greater": "({0} > {1})",
    "greater_equal": "({0} >= {1})",
    "select": "select({2}, {1}, {0})",
    "dot": "dot({0}, {1})",
    "any": "any({0})",
    "all": "all({0})",
    "cast": {
        **{(source, result): "{T}({0})" for source in SCALARS for result in SCALARS},
        (F32, I32): "{T}(min(max({0}, {S}(-2147483648.0)), {S}(2147483520.0)))",
        (F32, U32): "{T}(min(max({0}, {S}(0.0)), {S}(4294967040.0)))",
    },
    "bitcast": "bitcast<{T}>({0})",
}

# For each fold: what it is on a line of 1, and what joins the halves of a line of 8.
_FOLDS = {"dot": ("{0} * {1}", " + "), "any": ("{0}", " | "), "all": ("{0}", " & ")}
_DIVISIONS = ("divide", "remainder", "floor_mod")

_POSITIONS = {
    **{f"UNIT_POS_{axis.upper()}": f"unit_pos.{axis}" for axis in "xyz"},
    **{f"CUBE_POS_{axis.upper()}": f"cube_pos.{axis}" for axis in "xyz"},
    **{f"CUBE_COUNT_{axis.upper()}": f"cube_count.{axis}" for axis in "xyz"},
    **{f"ABSOLUTE_POS_{axis.upper()}": f"absolute_pos.{axis}" for axis in "xyz"},
    "UNIT_POS": "unit_index",
    "CUBE_POS": "((cube_pos.z * cube_count.y + cube_pos.y) * cube_count.x + cube_pos.x)",
    "CUBE_COUNT": "(cube_count.x * cube_count.y * cube_count.z)",
    "ABSOLUTE_POS": "((absolute_pos.z * cube_count.y * {y}u + absolute_pos.y)"
    " * cube_count.x * {x}u + absolute_pos.x)",
}

_ENTRY_PARAMETERS = """
    @builtin(local_invocation_id) unit_pos: vec3<u32>,
    @builtin(local_invocation_index) unit_index: u32,
    @builtin(workgroup_id) cube_pos: vec3<u32>,
    @builtin(num_workgroups) cube_count: vec3<u32>,
    @builtin(global_invocation_id) absolute_pos: vec3<u32>,
"""

_SUPPORT = {f"opaque_{t}(": f"fn opaque_{t}(value: {t}) -> {t} {{ return value; }}" for t in SCALARS}

_WIDEST_VECTOR = 4


def type_name(type_: Type) -> str:
    match type_:
        case Line(element, 1):
            return str(element)
        case Line(element, size) if size <= _WIDEST_VECTOR:
            return f"vec{size}<{element}>"
        case Line(element, size):
            return f"array<vec4<{element}>, {size // _WIDEST_VECTOR}>"
        case Array(element, size):
            return f"array<{type_name(element)}, {size}>"
        case Buffer(element):
            return f"array<{type_name(element)}>"
    return str(type_)


def _is_split(type_: Type) -> bool:
    return isinstance(type_, Line) and type_.size > _WIDEST_VECTOR


def _half(type_: Type) -> Type:
    return Line(scalar_of(type_), _WIDEST_VECTOR) if _is_split(type_) else type_


class WgslEmitter(Printer):
    operations = _OPERATIONS
    positions = _POSITIONS
    support = _SUPPORT

    def header(self) -> str:
        bindings = "".join(
            f"@group(0) @binding({number}) var<storage, {'read_write' if binding.type.writable else 'read'}> "
            f"{binding.name}: {type_name(binding.type)};\n"
            for number, binding in enumerate(self.definition.bindings)
        )
        attributes = f"@compute @workgroup_size{self.definition.cube_dim}"
        return f"{bindings}\n{attributes}\nfn {ENTRY_POINT}({_ENTRY_PARAMETERS})"

    def constant(self, constant: ir.Constant) -> str:
        value = constant.value
        if constant.type is BOOL:
            return str(value).lower()
        if constant.type is I32 and value < 0:
            return f"i32({value})"  # `-2147483648i` would negate a literal that does not fit
        text = hex_float(value) if isinstance(value, float) else f"{value}{constant.type.value[0]}"
        return f"({text})" if text.startswith("-") else text

    def opaque(self, operand: ir.Operand) -> str:
        return f"opaque_{operand.type}({self.operand(operand)})"

    def declaration(self, local: ir.Local) -> str:
        return f"{'let' if local.kind is ir.Kind.IMMUTABLE else 'var'} {local.name}: {type_name(local.type)}"

    def access(self, root: ir.Root, path: ir.Path) -> str:
        text = root.name
        container: Type = root.type
        for index in path:
            # naga also refuses the highest u32 as a constant index into a buffer.
            beyond = isinstance(index, ir.Constant) and index.value >= (*shape_of(container), 2**32 - 1)[0]
            position = self.opaque(index) if beyond else self.operand(index)
            if _is_split(container):
                text += f"[{position} / 4u][{position} % 4u]"
            elif not (isinstance(container, Line) and container.size == 1):
                text += f"[{position}]"
            container = element_of(container)
        return text

    def arm(self, labels: list[str], body: list[str]) -> list[str]:
        return [f"case {', '.join(labels)}: {{" if labels else "default: {", *body, "}"]

    def operands(self, compute: ir.Compute) -> list[str]:
        operands = compute.operands
        texts = [self.operand(operand) for operand in operands]
        only_assigned = compute.operation == "copy" and compute.out.kind is not ir.Kind.IMMUTABLE
        if not only_assigned and all(isinstance(operand, ir.Constant) for operand in operands):
            texts[0] = self.opaque(operands[0])
        if (
            compute.operation in _DIVISIONS
            and isinstance(operands[1], ir.Constant)
            and operands[1].value == 0
        ):
            texts[1] = self.opaque(operands[1])
        return texts

    def expression(self, compute: ir.Compute) -> str:
        name, result, texts = compute.operation, compute.out.type, self.operands(compute)
        if name == "copy":
            return texts[0]
        form = SIGNATURES[name].form
        if form in (Form.FILL, Form.COMPOSE):
            return self.construct(result, texts)
        source = compute.operands[-1 if form is Form.SELECT else 0].type
        if form is Form.FOLD and shape_of(source) == (1,):
            return _FOLDS[name][0].format(*texts)
        template = self.template(name, source, result)
        types = {"T": _half(result), "S": _half(source), "U": with_scalar(_half(source), U32)}
        names = {key: type_name(type_) for key, type_ in types.items() if key in template}
        if not _is_split(source):
            return template.format(*texts, **names)
        halves = [template.format(*(f"{text}[{half}]" for text in texts), **names) for half in (0, 1)]
        if isinstance(result, Scalar):
            return _FOLDS[name][1].join(halves)
        return f"{type_name(result)}({', '.join(halves)})"

    def construct(self, type_: Type, items: list[str]) -> str:
        """`items` holds every element, or one that fills them all."""
        if _is_split(type_):
            items = [self.construct(_half(type_), part) for part in (items[:4], items[-4:])]
        elif isinstance(type_, Array) and len(items) == 1:
            items = items * type_.size
        return f"{type_name(type_)}({', '.join(items)})"

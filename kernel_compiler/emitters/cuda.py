"""CUDA. Lines and arrays are structs, and an operation on lines is written out lane by lane."""

from collections.abc import Mapping

from kernel_compiler import ir
from kernel_compiler.emitters.printer import ENTRY_POINT, Printer, Row, hex_float
from kernel_language.operations import SIGNATURES, Form
from kernel_language.types import BOOL, F32, I32, SCALARS, U32, Array, Line, Scalar, Type, scalar_of, shape_of

_SCALAR_NAMES = {BOOL: "bool", I32: "int", U32: "unsigned", F32: "float"}


def _wrapping(symbol: str) -> Mapping[Scalar, str]:
    """Signed overflow is undefined in C++, so i32 goes through unsigned."""
    plain = f"{{0}} {symbol} {{1}}"
    return {I32: f"(int)((unsigned){{0}} {symbol} (unsigned){{1}})", U32: plain, F32: plain}


def _on_bits(template: str) -> Mapping[Scalar, str]:
    return {I32: f"(int)({template.replace('{0}', '(unsigned){0}')})", U32: f"(unsigned)({template})"}


_OPERATIONS: dict[str, Row] = {
    "add": _wrapping("+"),
    "subtract": _wrapping("-"),
    "multiply": _wrapping("*"),
    "divide": {I32: "{0} / safe_divisor({0}, {1})", U32: "{0} / max({1}, 1u)", F32: "{0} / {1}"},
    "remainder": {I32: "{0} % safe_divisor({0}, {1})", U32: "{0} % max({1}, 1u)"},
    "floor_mod": {I32: "floored({0} % safe_divisor({0}, {1}), {1})", U32: "{0} % max({1}, 1u)"},
    "negate": {I32: "(int)(0u - (unsigned){0})", F32: "-{0}"},
    "abs": {I32: "({0} < 0 ? (int)(0u - (unsigned){0}) : {0})", F32: "fabsf({0})"},
    "sign": {I32: "({0} > 0) - ({0} < 0)", F32: "(float)(({0} > 0.0f) - ({0} < 0.0f))"},
    "min": {I32: "min({0}, {1})", U32: "min({0}, {1})", F32: "fminf({0}, {1})"},
    "max": {I32: "max({0}, {1})", U32: "max({0}, {1})", F32: "fmaxf({0}, {1})"},
    "clamp": {
        I32: "min(max({0}, {1}), {2})",
        U32: "min(max({0}, {1}), {2})",
        F32: "fminf(fmaxf({0}, {1}), {2})",
    },
    "bit_and": {I32: "{0} & {1}", U32: "{0} & {1}", BOOL: "{0} && {1}"},
    "bit_or": {I32: "{0} | {1}", U32: "{0} | {1}", BOOL: "{0} || {1}"},
    "bit_xor": {I32: "{0} ^ {1}", U32: "{0} ^ {1}", BOOL: "{0} != {1}"},
    "bit_not": "~{0}",
    "not": "!{0}",
    "shift_left": _on_bits("{0} << ({1} & 31u)"),
    "shift_right": "{0} >> ({1} & 31u)",
    "count_ones": _on_bits("__popc({0})"),
    "leading_zeros": _on_bits("__clz((int){0})"),
    "trailing_zeros": _on_bits("{0} == 0u ? 32 : __ffs((int){0}) - 1"),
    "reverse_bits": _on_bits("__brev({0})"),
    "floor": "floorf({0})",
    "ceil": "ceilf({0})",
    "trunc": "truncf({0})",
    "round": "rintf({0})",  # roundf sends ties away from zero
    "sqrt": "sqrtf({0})",
    "exp": "expf({0})",
    "log": "logf({0})",
    "sin": "sinf({0})",
    "cos": "cosf({0})",
    "tanh": "tanhf({0})",
    "fma": "fmaf({0}, {1}, {2})",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "select": "{0} ? {1} : {2}",
    "cast": {
        **{(source, result): f"({_SCALAR_NAMES[result]}){{0}}" for source in SCALARS for result in SCALARS},
        **{(source, BOOL): "{0} != 0" for source in SCALARS},
        (F32, I32): "(int)fminf(fmaxf({0}, -2147483648.0f), 2147483520.0f)",
        (F32, U32): "(unsigned)fminf(fmaxf({0}, 0.0f), 4294967040.0f)",
    },
    "bitcast": {
        **{(scalar, scalar): "{0}" for scalar in SCALARS},
        (I32, U32): "(unsigned){0}",
        (U32, I32): "(int){0}",
        (I32, F32): "__int_as_float({0})",
        (U32, F32): "__uint_as_float({0})",
        (F32, I32): "__float_as_int({0})",
        (F32, U32): "__float_as_uint({0})",
    },
}

# Each fold is a term for every lane, and the operation that joins the terms.
_FOLDS = {"dot": ("multiply", "add"), "any": (None, "bit_or"), "all": (None, "bit_and")}

_POSITIONS = {
    **{f"UNIT_POS_{axis.upper()}": f"threadIdx.{axis}" for axis in "xyz"},
    **{f"CUBE_POS_{axis.upper()}": f"blockIdx.{axis}" for axis in "xyz"},
    **{f"CUBE_COUNT_{axis.upper()}": f"gridDim.{axis}" for axis in "xyz"},
    **{f"ABSOLUTE_POS_{a.upper()}": f"(blockIdx.{a} * blockDim.{a} + threadIdx.{a})" for a in "xyz"},
    "UNIT_POS": "((threadIdx.z * {y}u + threadIdx.y) * {x}u + threadIdx.x)",
    "CUBE_POS": "((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)",
    "CUBE_COUNT": "(gridDim.x * gridDim.y * gridDim.z)",
    "ABSOLUTE_POS": "absolute_pos()",
}

_SUPPORT = {
    "Line<": "template <typename T, int N>\n"
    "struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Line { T at[N]; };",
    "Array<": "template <typename T, int N>\nstruct Array { T at[N]; };",
    "safe_divisor(": """\
__device__ inline int safe_divisor(int a, int b) {
    return b == 0 || (a == (-2147483647 - 1) && b == -1) ? 1 : b;
}""",
    "floored(": """\
__device__ inline int floored(int rest, int divisor) {
    return rest != 0 && (rest ^ divisor) < 0 ? rest + divisor : rest;
}""",
    "absolute_pos(": """\
__device__ inline unsigned absolute_pos() {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    return (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
}""",
}


def type_name(type_: Type) -> str:
    if isinstance(type_, Line | Array):
        return f"{type(type_).__name__}<{type_name(type_.element)}, {type_.size}>"
    return _SCALAR_NAMES[scalar_of(type_)]


class CudaEmitter(Printer):
    operations = _OPERATIONS
    positions = _POSITIONS
    support = _SUPPORT

    def header(self) -> str:
        parameters = ",".join(
            f"\n    {'const ' * (not binding.type.writable)}{type_name(binding.type.element)}* {binding.name}"
            for binding in self.definition.bindings
        )
        return f'extern "C" __global__ void {ENTRY_POINT}({parameters}\n)'

    def constant(self, constant: ir.Constant) -> str:
        value = constant.value
        if constant.type is BOOL:
            return str(value).lower()
        if constant.type is I32 and value == -(2**31):
            return "(-2147483647 - 1)"  # 2147483648 alone would be 64 bits wide
        text = hex_float(value) if isinstance(value, float) else f"{value}{'u' * (constant.type is U32)}"
        return f"({text})" if text.startswith("-") else text

    def declaration(self, local: ir.Local) -> str:
        return f"{'const ' * (local.kind is ir.Kind.IMMUTABLE)}{type_name(local.type)} {local.name}"

    def access(self, root: ir.Root, path: ir.Path) -> str:
        steps = [f".at[{self.operand(index)}]" for index in path]
        if isinstance(root, ir.Binding):
            steps[0] = steps[0].removeprefix(".at")
        return root.name + "".join(steps)

    def arm(self, labels: list[str], body: list[str]) -> list[str]:
        return [
            (" ".join(f"case {label}:" for label in labels) or "default:") + " {",
            *body,
            "    break;",
            "}",
        ]

    def expression(self, compute: ir.Compute) -> str:
        name, result = compute.operation, compute.out.type
        texts = [self.operand(operand) for operand in compute.operands]
        if name == "copy":
            return texts[0]
        form = SIGNATURES[name].form
        source = compute.operands[-1 if form is Form.SELECT else 0].type
        if form is Form.FOLD:
            return self.fold(name, texts, source)
        if isinstance(result, Scalar):
            return self.template(name, source, result).format(*texts)
        size = shape_of(result)[0]
        if form is Form.FILL:
            texts *= size
        elif form is not Form.COMPOSE:
            template = self.template(name, source, result)
            texts = [template.format(*lane) for lane in _lanes(texts, size)]
        return f"{type_name(result)}{{{{{', '.join(texts)}}}}}"

    def fold(self, name: str, lines: list[str], line_type: Type) -> str:
        term, join = (step and self.template(step, line_type, line_type) for step in _FOLDS[name])
        assert join is not None
        total, *rest = [
            f"({(term or '{0}').format(*lane)})" for lane in _lanes(lines, shape_of(line_type)[0])
        ]
        for text in rest:
            total = f"({join.format(total, text)})"
        return total


def _lanes(lines: list[str], size: int) -> list[list[str]]:
    return [[f"{line}.at[{lane}]" for line in lines] for lane in range(size)]

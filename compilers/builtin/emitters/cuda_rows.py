"""How CUDA spells each type, operation on one lane and position, and the few functions that it lacks."""

import math
import re
from collections.abc import Mapping

from cubesmith.compilers.builtin.ir.saturation import saturation
from cubesmith.compilers.printing.templates import OperationRow, TypeRow
from cubesmith.language.operations import QUAD_SWAPS
from cubesmith.language.types import BF16, BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64, Scalar

TYPES = {
    BOOL: TypeRow("bool"),
    I32: TypeRow("int"),
    U32: TypeRow("unsigned", "{}u"),
    F32: TypeRow("float", "{}f"),
    F16: TypeRow("__half", "__float2half({}f)", "#include <cuda_fp16.h>"),
    I64: TypeRow("long long", "{}ll"),
    U64: TypeRow("unsigned long long", "{}ull"),
    F64: TypeRow("double"),
    I8: TypeRow("signed char", "((signed char){})"),
    U8: TypeRow("unsigned char", "((unsigned char){})"),
    I16: TypeRow("short", "((short){})"),
    U16: TypeRow("unsigned short", "((unsigned short){})"),
    BF16: TypeRow("__nv_bfloat16", "__float2bfloat16({}f)", "#include <cuda_bf16.h>"),
}
# The 16-bit floats are classes. They share their intrinsics, but for those to and from a float.
HALVES = {F16: ("__half2float", "__float2half"), BF16: ("__bfloat162float", "__float2bfloat16")}
SCALAR_NAMES = {scalar: row.name for scalar, row in TYPES.items()}

ByType = Mapping[Scalar, str]
_OPERAND = re.compile(r"\{\d\}")


def narrowed(scalar: Scalar, expression: str) -> str:
    """C++ computes on a narrow integer as on an int, so the result must be cast back."""
    return f"({SCALAR_NAMES[scalar]})({expression})" if scalar.is_integer and scalar.bits < 32 else expression


def _integer(scalar: Scalar, template: str) -> str:
    """T stands for the type that computes, U for the unsigned one of its width, MASK for the highest shift
    count, and LL for the suffix of the 64-bit intrinsics. A narrow type computes in 32 bits.
    """
    signed, unsigned = (I64, U64) if scalar.bits == 64 else (I32, U32)
    if scalar.bits < 32:
        template = narrowed(scalar, _OPERAND.sub(r"(T)\g<0>", template))
    return (
        template.replace("(T)", f"({SCALAR_NAMES[signed if scalar.is_signed_integer else unsigned]})")
        .replace("(U)", f"({SCALAR_NAMES[unsigned]})")
        .replace("MASK", f"{scalar.bits - 1}u")
        .replace("LL", "ll" * (scalar.bits == 64))
    )


def _integers(signed: str, unsigned: str | None = None) -> dict[Scalar, str]:
    return {
        t: _integer(t, signed if t.is_signed_integer else unsigned or signed) for t in TYPES if t.is_integer
    }


def _on_bits(template: str, narrow: str) -> ByType:
    """In `narrow`, HIGH stands for the operand moved to the top of 32 bits."""
    return _integers(template) | {
        t: _integer(t, narrow.replace("HIGH", f"((U){{0}} << {32 - t.bits})"))
        for t in TYPES
        if t.is_integer and t.bits < 32
    }


def _call(function: str, operands: int) -> str:
    return f"{function}({', '.join(f'{{{at}}}' for at in range(operands))})"


def _through_float(half: Scalar, template: str) -> str:
    to_float, from_float = HALVES[half]
    return f"{from_float}({_OPERAND.sub(lambda operand: f'{to_float}({operand[0]})', template)})"


def _by_width(single: str, double: str = "", half: str = "") -> dict[Scalar, str]:
    """For the floats. With no template of their own, doubles take `single` and halves go through a float."""
    return {F32: single, F64: double or single} | {t: half or _through_float(t, single) for t in HALVES}


def _floats(function: str, half: str = "", operands: int = 1) -> dict[Scalar, str]:
    return _by_width(
        _call(function + "f", operands), _call(function, operands), half and _call(half, operands)
    )


def _scaling(factor: float) -> dict[Scalar, str]:
    return _by_width(f"{{0}} * {factor!r}f", f"{{0}} * {factor!r}")


def _infix(symbol: str, half: str) -> dict[Scalar, str]:
    return dict.fromkeys(TYPES, f"{{0}} {symbol} {{1}}") | dict.fromkeys(HALVES, _call(half, 2))


def _wrapping(symbol: str, half: str) -> ByType:
    """Signed overflow is undefined in C++, so it goes through the unsigned type."""
    return _infix(symbol, half) | _integers(f"(T)((U){{0}} {symbol} (U){{1}})", f"{{0}} {symbol} {{1}}")


def _cast(source: Scalar, result: Scalar) -> str:
    if source is result:
        return "{0}"
    if source in HALVES and not result.is_integer:
        return _cast(F32, result).replace("{0}", _call(HALVES[source][0], 1))
    if result in HALVES:
        return f"{HALVES[result][1]}((float){{0}})"
    if result is BOOL:
        return "{0} != 0"
    if source.is_float and result.is_integer:
        (least, most), f = saturation(source, result), "f" * (source is not F64)
        value = _call(HALVES[source][0], 1) if source in HALVES else "{0}"
        return f"({SCALAR_NAMES[result]})fmin{f}(fmax{f}({value}, {least}.0{f}), {most}.0{f})"
    return f"({SCALAR_NAMES[result]}){{0}}"


def _shuffle(function: str, source_exists: str, source: str = "{1} & 31u") -> ByType:
    """Every unit must take part in the shuffle, so the choice is a call and not a `?:`."""
    call = f"{function}(plane_mask, {{0}}, {source})"
    return {scalar: f"either({source_exists}, {narrowed(scalar, call)}, {{0}})" for scalar in TYPES}


_MINIMUM = _integers("min({0}, {1})") | _floats("fmin", "__hmin", 2)
_MAXIMUM = _integers("max({0}, {1})") | _floats("fmax", "__hmax", 2)
_SIGN = "(({0} > 0) - ({0} < 0))"
_UNSIGNED_REMAINDER = "{0} % max({1}, (T)1)"

OPERATIONS: dict[str, OperationRow] = {
    "add": _wrapping("+", "__hadd"),
    "subtract": _wrapping("-", "__hsub"),
    "multiply": _wrapping("*", "__hmul"),
    "divide": _infix("/", "__hdiv") | _integers("{0} / safe_divisor({0}, {1})", "{0} / max({1}, (T)1)"),
    "remainder": _integers("{0} % safe_divisor({0}, {1})", _UNSIGNED_REMAINDER),
    "floor_mod": _integers("floored({0} % safe_divisor({0}, {1}), {1})", _UNSIGNED_REMAINDER),
    "negate": _integers("(T)(0u - (U){0})") | _by_width("-{0}", half="__hneg({0})"),
    "abs": _integers("({0} < 0 ? (T)(0u - (U){0}) : {0})") | _floats("fabs", "__habs"),
    "sign": _integers(f"(T){_SIGN}") | _by_width(f"(float){_SIGN}", f"(double){_SIGN}"),
    "min": _MINIMUM,
    "max": _MAXIMUM,
    "clamp": {scalar: minimum.format(_MAXIMUM[scalar], "{2}") for scalar, minimum in _MINIMUM.items()},
    "bit_and": _integers("{0} & {1}") | {BOOL: "{0} && {1}"},
    "bit_or": _integers("{0} | {1}") | {BOOL: "{0} || {1}"},
    "bit_xor": _integers("{0} ^ {1}") | {BOOL: "{0} != {1}"},
    "bit_not": _integers("~{0}"),
    "not": "!{0}",
    "shift_left": _integers("(T)((U){0} << ({1} & MASK))"),
    "shift_right": _integers("{0} >> ({1} & MASK)"),
    "count_ones": _on_bits("(T)__popcLL((U){0})", "__popc(HIGH)"),
    "leading_zeros": _on_bits("(T)__clzLL({0})", "min((U)__clz((int)HIGH), MASK + 1u)"),
    "trailing_zeros": _integers("(T)({0} == 0 ? MASK + 1u : __ffsLL({0}) - 1)"),
    "reverse_bits": _on_bits("(T)__brevLL((U){0})", "__brev(HIGH)"),
    "first_leading_bit": {I32: "31 - __clz({0} < 0 ? ~{0} : {0})", U32: "(unsigned)(31 - __clz((int){0}))"},
    "first_trailing_bit": {I32: "__ffs({0}) - 1", U32: "(unsigned)(__ffs((int){0}) - 1)"},
    "extract_bits": "extract_bits({0}, {1}, {2})",
    "insert_bits": "insert_bits({0}, {1}, {2}, {3})",
    **{
        name: _floats(name, "h" + name)
        for name in ("floor", "ceil", "trunc", "sqrt", "exp", "log", "sin", "cos")
    },
    "round": _floats("rint", "hrint"),  # roundf sends ties away from zero
    **{name: _floats(name) for name in ("tan", "asin", "acos", "atan")},
    **{name: _floats(name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    **{name: _floats(name, operands=2) for name in ("atan2", "fmod")},
    "degrees": _scaling(180 / math.pi),
    "radians": _scaling(math.pi / 180),
    "ldexp": _floats("ldexp", operands=2)
    | {t: f"{from_float}(ldexpf({to_float}({{0}}), {{1}}))" for t, (to_float, from_float) in HALVES.items()},
    "frexp_fraction": _by_width("fraction_of({0})"),
    "frexp_exponent": _by_width("exponent_of({0})")
    | {t: f"exponent_of({to_float}({{0}}))" for t, (to_float, _) in HALVES.items()},
    "fma": _floats("fma", "__hfma", 3),
    "fract": _by_width("{0} - floorf({0})", "{0} - floor({0})", "__hsub({0}, hfloor({0}))"),
    "step": _by_width("(float)({0} <= {1})", "(double)({0} <= {1})")
    | {half: f"{from_float}((float)__hle({{0}}, {{1}}))" for half, (_, from_float) in HALVES.items()},
    "saturate": _by_width("__saturatef({0})", "fmin(fmax({0}, 0.0), 1.0)"),
    "mix": _by_width("{0} + {2} * ({1} - {0})", half="__hfma({2}, __hsub({1}, {0}), {0})"),
    "inverse_sqrt": _floats("rsqrt", "hrsqrt"),
    "exp2": _floats("exp2", "hexp2"),
    "log2": _floats("log2", "hlog2"),
    "pow": _floats("pow", operands=2),
    "equal": _infix("==", "__heq"),
    "not_equal": _infix("!=", "__hneu"),
    "less": _infix("<", "__hlt"),
    "less_equal": _infix("<=", "__hle"),
    "greater": _infix(">", "__hgt"),
    "greater_equal": _infix(">=", "__hge"),
    "select": "{0} ? {1} : {2}",
    "cast": {(source, result): _cast(source, result) for source in TYPES for result in TYPES},
    "bitcast": {
        **{(a, b): _cast(a, b) for a in TYPES for b in TYPES if a is b or (a.is_integer and b.is_integer)},
        (I32, F32): "__int_as_float({0})",
        (U32, F32): "__uint_as_float({0})",
        (F32, I32): "__float_as_int({0})",
        (F32, U32): "__float_as_uint({0})",
        (I64, F64): "__longlong_as_double({0})",
        (U64, F64): "__longlong_as_double((long long){0})",
        (F64, I64): "__double_as_longlong({0})",
        (F64, U64): "(unsigned long long)__double_as_longlong({0})",
    },
    "plane_all": "__all_sync(plane_mask, {0}) != 0",
    "plane_any": "__any_sync(plane_mask, {0}) != 0",
    "plane_ballot": "Line<unsigned, 4>{{{{__ballot_sync(plane_mask, {0}), 0u, 0u, 0u}}}}",
    "plane_broadcast": _shuffle("__shfl_sync", "{1} < plane_width"),
    "plane_shuffle": _shuffle("__shfl_sync", "{1} < plane_width"),
    "plane_shuffle_xor": _shuffle("__shfl_xor_sync", "(plane_lane ^ {1}) < plane_width"),
    "plane_shuffle_up": _shuffle("__shfl_up_sync", "{1} <= plane_lane"),
    "plane_shuffle_down": _shuffle("__shfl_down_sync", "{1} < plane_width - plane_lane"),
    "plane_first": {scalar: narrowed(scalar, "__shfl_sync(plane_mask, {0}, 0)") for scalar in TYPES},
    "plane_elect": "({0} && plane_lane == 0u)",
    "plane_quad_broadcast": _shuffle("__shfl_sync", "((plane_lane & ~3u) | {1}) < plane_width", "{1}, 4"),
    **{
        name: _shuffle("__shfl_xor_sync", f"(plane_lane ^ {bits}u) < plane_width", str(bits))
        for name, bits in QUAD_SWAPS.items()
    },
}


def _masked_shuffle(source: str) -> ByType:
    lane = f"({source})"
    return _shuffle("__shfl_sync", f"({lane} < 32u && (plane_mask >> {lane} & 1u))", f"{lane} & 31u")


# In their place where `plane_mask` may have gaps. The other shuffles stand only where it has none.
SPLIT_OPERATIONS: dict[str, OperationRow] = {
    **dict.fromkeys(("plane_broadcast", "plane_shuffle"), _masked_shuffle("{1}")),
    "plane_first": {t: narrowed(t, "__shfl_sync(plane_mask, {0}, __ffs(plane_mask) - 1)") for t in TYPES},
    "plane_elect": "({0} && plane_lane + 1u == (unsigned)__ffs(plane_mask))",
    "plane_quad_broadcast": _masked_shuffle("(plane_lane & ~3u) | {1}"),
    **{name: _masked_shuffle(f"plane_lane ^ {bits}u") for name, bits in QUAD_SWAPS.items()},
}
# A fold then visits each lane of the mask in turn.
EACH_LANE = "for (unsigned rest = plane_mask; rest != 0u; rest &= rest - 1u)"
NEXT_LANE = "(unsigned)__ffs(rest) - 1u"

# What works on two f16 lanes at once.
PAIR_OPERATIONS = {
    "add": "__hadd2({0}, {1})",
    "subtract": "__hsub2({0}, {1})",
    "multiply": "__hmul2({0}, {1})",
    "divide": "__h2div({0}, {1})",
    "negate": "__hneg2({0})",
    "abs": "__habs2({0})",
    "min": "__hmin2({0}, {1})",
    "max": "__hmax2({0}, {1})",
    "clamp": "__hmin2(__hmax2({0}, {1}), {2})",
    "round": "h2rint({0})",
    "inverse_sqrt": "h2rsqrt({0})",
    "exp2": "h2exp2({0})",
    "log2": "h2log2({0})",
    "fma": "__hfma2({0}, {1}, {2})",
    **{name: f"h2{name}({{0}})" for name in ("floor", "ceil", "trunc", "sqrt", "exp", "log", "sin", "cos")},
}

# By the last word of a fold across a plane. CUDA has no instruction for most of them.
PLANE_JOINS = {"sum": "add", "prod": "multiply", "min": "min", "max": "max"}
PLANE_JOINS |= {name: f"bit_{name}" for name in ("and", "or", "xor")}

ATOMICS = {
    **{
        f"atomic_{name}": f"atomic{name.title()}" for name in ("add", "sub", "min", "max", "and", "or", "xor")
    },
    "atomic_exchange": "atomicExch",
    "atomic_compare_exchange": "atomicCAS",
}

POSITIONS = {
    **{f"UNIT_POS_{axis.upper()}": f"threadIdx.{axis}" for axis in "xyz"},
    **{f"CUBE_POS_{axis.upper()}": f"blockIdx.{axis}" for axis in "xyz"},
    **{f"CUBE_COUNT_{axis.upper()}": f"gridDim.{axis}" for axis in "xyz"},
    **{f"ABSOLUTE_POS_{a.upper()}": f"(blockIdx.{a} * blockDim.{a} + threadIdx.{a})" for a in "xyz"},
    "UNIT_POS": "((threadIdx.z * {y}u + threadIdx.y) * {x}u + threadIdx.x)",
    "CUBE_POS": "((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)",
    "CUBE_COUNT": "(gridDim.x * gridDim.y * gridDim.z)",
    "ABSOLUTE_POS": "absolute_pos()",
    "UNIT_POS_PLANE": "plane_lane",
    "PLANE_DIM": "(unsigned)warpSize",
}

PLANE_IDS = {
    "plane_lane": "{unit} % 32u",
    "plane_width": "min(32u, {units}u - ({unit} - plane_lane))",
    "plane_mask": "0xffffffffu >> (32u - plane_width)",
}

SUPPORT = {
    "Line<": "template <typename T, int N>\n"
    "struct alignas(N == 3 ? sizeof(T) : sizeof(T) * N < 16 ? sizeof(T) * N : 16) Line { T at[N]; };",
    "Array<": "template <typename T, int N>\nstruct Array { T at[N]; };",
    "safe_divisor(": """\
template <typename T> __device__ inline T safe_divisor(T a, T b) {
    const T lowest = (T)(1ull << (8 * sizeof(T) - 1));
    return b == 0 || (a == lowest && b == -1) ? 1 : b;
}""",
    "floored(": """\
template <typename T> __device__ inline T floored(T rest, T divisor) {
    return rest != 0 && (rest ^ divisor) < 0 ? rest + divisor : rest;
}""",
    "extract_bits(": """\
template <typename T> __device__ inline T extract_bits(T x, unsigned offset, unsigned count) {
    const unsigned start = min(offset, 32u), width = min(count, 32u - start);
    return width == 0u ? (T)0 : (T)((unsigned)x << (32u - start - width)) >> (32u - width);
}""",
    "insert_bits(": """\
template <typename T> __device__ inline T insert_bits(T x, T bits, unsigned offset, unsigned count) {
    const unsigned start = min(offset, 32u), width = min(count, 32u - start);
    if (width == 0u) return x;
    const unsigned mask = 0xffffffffu >> (32u - width) << start;
    return (T)(((unsigned)x & ~mask) | ((unsigned)bits << start & mask));
}""",
    "fraction_of(": "template <typename T> __device__ inline T fraction_of(T x) "
    "{ int exponent; return frexp(x, &exponent); }",
    "exponent_of(": "template <typename T> __device__ inline int exponent_of(T x) "
    "{ int exponent; frexp(x, &exponent); return exponent; }",
    "same_bits<": "template <typename To, typename From> __device__ inline To same_bits(From from) "
    "{ To to; memcpy(&to, &from, sizeof to); return to; }",
    "either(": "template <typename T> __device__ inline T either(bool is_a, T a, T b) "
    "{ return is_a ? a : b; }",
    "from_pairs(": """\
template <int N> __device__ inline __half2 pair(const Line<__half, N>& line, int first) {
    return __halves2half2(line.at[first], line.at[first + 1]);
}

template <typename... Pair> __device__ inline Line<__half, 2 * sizeof...(Pair)> from_pairs(Pair... pairs) {
    Line<__half, 2 * sizeof...(Pair)> line;
    __half* lane = line.at;
    ((*lane++ = __low2half(pairs), *lane++ = __high2half(pairs)), ...);
    return line;
}""",
    "absolute_pos(": """\
__device__ inline unsigned absolute_pos() {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    return (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
}""",
}

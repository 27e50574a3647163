"""The signature of every operation. The oracle, the emitters and the generator each have a row for each."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from cubesmith.language.errors import CaseError
from cubesmith.language.types import (
    BOOL,
    F32,
    FLOATS,
    I32,
    INDICES,
    INTEGERS,
    NUMBERS,
    SCALARS,
    SIGNED,
    U32,
    Array,
    Line,
    Scalar,
    Struct,
    Type,
    element_of,
    parts_of,
    scalar_count,
    scalar_of,
    shape_of,
    with_scalar,
)


class Form(Enum):
    """How operand types give the result type. In the first six, a scalar operand is broadcast."""

    UNIFORM = auto()  # (T, ...) -> T
    COMPARE = auto()  # (T, ...) -> bool, lane by lane
    SHIFT = auto()  # (T, u32) -> T
    SELECT = auto()  # (bool, T, T) -> T
    SCALE = auto()  # (T, i32) -> T
    EXPONENT = auto()  # T -> i32, lane by lane
    FOLD = auto()  # (line of T, ...) -> T
    CROSS = auto()  # (line of 3, line of 3) -> line of 3
    GEOMETRIC = auto()  # (line of T, ...) -> that line; the last operand of `refract` is a T
    MATRIX = auto()  # on arrays of 2 to 4 lines of 2 to 4 floats, which are the columns
    LANE = auto()  # (line of T, index) -> T
    SWIZZLE = auto()  # (line of T, 2 to 4 literal lanes) -> a line of those
    BITS = auto()  # (T, ..., u32 offset, u32 count) -> T
    PACKED = auto()  # several fields in a u32: each operation has the types in PACKED_TYPES
    CONVERT = auto()  # T -> a stated type of the same shape
    REINTERPRET = auto()  # T -> a stated type with as many bits in all
    FILL = auto()  # T -> a stated line or array of T
    COMPOSE = auto()  # (T, ...) -> a stated line or array of T, or a stated struct from its fields
    PLANE = auto()  # T -> T, from the values of all units in the plane
    SHUFFLE = auto()  # (T, u32) -> T, from the value of another unit in the plane
    BALLOT = auto()  # bool -> u32x4, a bit for each unit in the plane

    __hash__ = object.__hash__  # Enum's own is slow


PLANE_FORMS = (Form.PLANE, Form.SHUFFLE, Form.BALLOT)
LANEWISE_FORMS = (Form.UNIFORM, Form.COMPARE, Form.SHIFT, Form.SELECT, Form.SCALE, Form.EXPONENT)


@dataclass(frozen=True, slots=True)
class Signature:
    name: str
    form: Form
    arity: int  # 0 where the number of operands varies
    scalars: tuple[Scalar, ...]
    symbol: str = ""

    @property
    def compounds(self) -> bool:
        """Whether `place op= value` exists."""
        return bool(self.symbol) and self.arity == 2 and self.form is not Form.COMPARE

    @property
    def states_result(self) -> bool:
        return self.form in (Form.CONVERT, Form.REINTERPRET, Form.FILL, Form.COMPOSE)

    @property
    def result_scalar(self) -> Scalar | None:
        """Of a lane-wise operation whose result does not follow its operands."""
        return BOOL if self.form is Form.COMPARE else I32 if self.form is Form.EXPONENT else None

    def fixed_scalar(self, position: int) -> Scalar | None:
        """The scalar type of an operand that does not follow the others: a count, an index or a condition."""
        if position == 1 and self.form in (Form.SHIFT, Form.LANE, Form.SHUFFLE):
            return U32
        if position == 1 and self.form is Form.SCALE:
            return I32
        is_field_bound = self.form is Form.BITS and position >= self.arity - 2
        if is_field_bound or (self.form is Form.SWIZZLE and position > 0):
            return U32
        return BOOL if position == 0 and self.form is Form.SELECT else None


_BITS = (*INTEGERS, BOOL)
# WGSL has no bitcast of a lone f16.
_WITH_BITCAST = tuple(scalar for scalar in NUMBERS if scalar.is_integer or scalar.bits >= 32)
_WORDS = (I32, U32)

# Vulkan has none of these for f64.
ELEMENTARY = {
    **dict.fromkeys(("exp", "exp2", "log", "log2", "sin", "cos", "tan", "asin", "acos", "atan"), 1),
    **dict.fromkeys(("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "degrees", "radians"), 1),
    **dict.fromkeys(("log1p", "expm1"), 1),
    **dict.fromkeys(("pow", "atan2"), 2),
}

_FLOAT_FIELDS = {"4_snorm": 4, "4_unorm": 4, "2_snorm": 2, "2_unorm": 2, "2_float": 2}
# The operands and the result.
PACKED_FLOATS: dict[str, tuple[tuple[Type, ...], Type]] = {
    **{f"pack{name}": ((Line(F32, lanes),), U32) for name, lanes in _FLOAT_FIELDS.items()},
    **{f"unpack{name}": ((U32,), Line(F32, lanes)) for name, lanes in _FLOAT_FIELDS.items()},
}
PACKED_INTEGERS: dict[str, tuple[tuple[Type, ...], Type]] = {
    "dot4_u8": ((U32, U32), U32),
    "dot4_i8": ((U32, U32), I32),
    "pack4_u8": ((Line(U32, 4),), U32),
    "pack4_i8": ((Line(I32, 4),), U32),
    "pack4_u8_clamp": ((Line(U32, 4),), U32),
    "pack4_i8_clamp": ((Line(I32, 4),), U32),
    "unpack4_u8": ((U32,), Line(U32, 4)),
    "unpack4_i8": ((U32,), Line(I32, 4)),
}
PACKED_TYPES = PACKED_INTEGERS | PACKED_FLOATS
SWIZZLE_SIZES = MATRIX_SIZES = (2, 3, 4)
# A quad is four consecutive units of a plane. Each swap flips these bits of a unit's lane.
QUAD_SWAPS = {"plane_quad_swap_x": 1, "plane_quad_swap_y": 2, "plane_quad_swap_diagonal": 3}
QUAD_UNITS = 4

SIGNATURES = {
    row.name: row
    for row in (
        Signature("add", Form.UNIFORM, 2, NUMBERS, "+"),
        Signature("subtract", Form.UNIFORM, 2, NUMBERS, "-"),
        Signature("multiply", Form.UNIFORM, 2, NUMBERS, "*"),
        Signature("divide", Form.UNIFORM, 2, NUMBERS, "/"),
        Signature("remainder", Form.UNIFORM, 2, INTEGERS, "%"),
        Signature("floor_mod", Form.UNIFORM, 2, INTEGERS),
        Signature(
            "multiply_high", Form.UNIFORM, 2, tuple(scalar for scalar in INTEGERS if scalar.bits >= 32)
        ),
        Signature("saturating_add", Form.UNIFORM, 2, INTEGERS),
        Signature("saturating_subtract", Form.UNIFORM, 2, INTEGERS),
        Signature("negate", Form.UNIFORM, 1, SIGNED, "-"),
        Signature("abs", Form.UNIFORM, 1, SIGNED),
        Signature("sign", Form.UNIFORM, 1, SIGNED),
        Signature("min", Form.UNIFORM, 2, NUMBERS),
        Signature("max", Form.UNIFORM, 2, NUMBERS),
        Signature("clamp", Form.UNIFORM, 3, NUMBERS),
        Signature("bit_and", Form.UNIFORM, 2, _BITS, "&"),
        Signature("bit_or", Form.UNIFORM, 2, _BITS, "|"),
        Signature("bit_xor", Form.UNIFORM, 2, _BITS, "^"),
        Signature("bit_not", Form.UNIFORM, 1, INTEGERS, "~"),
        Signature("not", Form.UNIFORM, 1, (BOOL,), "not"),
        Signature("shift_left", Form.SHIFT, 2, INTEGERS, "<<"),
        Signature("shift_right", Form.SHIFT, 2, INTEGERS, ">>"),
        Signature("count_ones", Form.UNIFORM, 1, INTEGERS),
        Signature("leading_zeros", Form.UNIFORM, 1, INTEGERS),
        Signature("trailing_zeros", Form.UNIFORM, 1, INTEGERS),
        Signature("reverse_bits", Form.UNIFORM, 1, INTEGERS),
        Signature("first_leading_bit", Form.UNIFORM, 1, _WORDS),
        Signature("first_trailing_bit", Form.UNIFORM, 1, _WORDS),
        Signature("extract_bits", Form.BITS, 3, _WORDS),
        Signature("insert_bits", Form.BITS, 4, _WORDS),
        *(
            Signature(name, Form.PACKED, len(operands), (scalar_of(operands[0]),))
            for name, (operands, _) in PACKED_TYPES.items()
        ),
        Signature("floor", Form.UNIFORM, 1, FLOATS),
        Signature("ceil", Form.UNIFORM, 1, FLOATS),
        Signature("trunc", Form.UNIFORM, 1, FLOATS),
        Signature("round", Form.UNIFORM, 1, FLOATS),
        Signature("sqrt", Form.UNIFORM, 1, FLOATS),
        Signature("fma", Form.UNIFORM, 3, FLOATS),
        Signature("fract", Form.UNIFORM, 1, FLOATS),
        Signature("step", Form.UNIFORM, 2, FLOATS),
        Signature("saturate", Form.UNIFORM, 1, FLOATS),
        Signature("mix", Form.UNIFORM, 3, FLOATS),
        Signature("inverse_sqrt", Form.UNIFORM, 1, FLOATS),
        *(Signature(name, Form.UNIFORM, arity, FLOATS) for name, arity in ELEMENTARY.items()),
        Signature("fmod", Form.UNIFORM, 2, FLOATS),
        Signature("reciprocal", Form.UNIFORM, 1, FLOATS),
        Signature("hypot", Form.UNIFORM, 2, FLOATS),
        Signature("inverse_hypot", Form.UNIFORM, 2, FLOATS),
        Signature("powi", Form.SCALE, 2, FLOATS),
        Signature("smoothstep", Form.UNIFORM, 3, FLOATS),
        Signature("ldexp", Form.SCALE, 2, FLOATS),
        Signature("frexp_fraction", Form.UNIFORM, 1, FLOATS),
        Signature("frexp_exponent", Form.EXPONENT, 1, FLOATS),
        Signature("distance", Form.FOLD, 2, FLOATS),
        Signature("normalize", Form.GEOMETRIC, 1, FLOATS),
        Signature("reflect", Form.GEOMETRIC, 2, FLOATS),
        Signature("refract", Form.GEOMETRIC, 3, FLOATS),
        Signature("face_forward", Form.GEOMETRIC, 3, FLOATS),
        Signature("transpose", Form.MATRIX, 1, FLOATS),
        *(Signature(f"matrix_{name}", Form.MATRIX, 2, FLOATS) for name in ("add", "subtract", "multiply")),
        Signature("cross", Form.CROSS, 2, FLOATS),
        Signature("length", Form.FOLD, 1, FLOATS),
        Signature("equal", Form.COMPARE, 2, SCALARS, "=="),
        Signature("not_equal", Form.COMPARE, 2, SCALARS, "!="),
        Signature("less", Form.COMPARE, 2, NUMBERS, "<"),
        Signature("less_equal", Form.COMPARE, 2, NUMBERS, "<="),
        Signature("greater", Form.COMPARE, 2, NUMBERS, ">"),
        Signature("greater_equal", Form.COMPARE, 2, NUMBERS, ">="),
        Signature("is_nan", Form.COMPARE, 1, FLOATS),
        Signature("is_inf", Form.COMPARE, 1, FLOATS),
        Signature("select", Form.SELECT, 3, SCALARS),
        Signature("dot", Form.FOLD, 2, NUMBERS),
        Signature("sum", Form.FOLD, 1, NUMBERS),
        Signature("any", Form.FOLD, 1, (BOOL,)),
        Signature("all", Form.FOLD, 1, (BOOL,)),
        Signature("lane", Form.LANE, 2, SCALARS),
        Signature("swizzle", Form.SWIZZLE, 0, SCALARS),
        Signature("cast", Form.CONVERT, 1, SCALARS),
        Signature("bitcast", Form.CONVERT, 1, _WITH_BITCAST),
        Signature("reinterpret", Form.REINTERPRET, 1, NUMBERS),
        Signature("fill", Form.FILL, 1, SCALARS),
        Signature("compose", Form.COMPOSE, 0, SCALARS),
        Signature("plane_sum", Form.PLANE, 1, NUMBERS),
        Signature("plane_prod", Form.PLANE, 1, NUMBERS),
        Signature("plane_min", Form.PLANE, 1, NUMBERS),
        Signature("plane_max", Form.PLANE, 1, NUMBERS),
        Signature("plane_all", Form.PLANE, 1, (BOOL,)),
        Signature("plane_any", Form.PLANE, 1, (BOOL,)),
        Signature("plane_inclusive_sum", Form.PLANE, 1, NUMBERS),
        Signature("plane_exclusive_sum", Form.PLANE, 1, NUMBERS),
        Signature("plane_inclusive_prod", Form.PLANE, 1, NUMBERS),
        Signature("plane_exclusive_prod", Form.PLANE, 1, NUMBERS),
        Signature("plane_broadcast", Form.SHUFFLE, 2, NUMBERS),
        Signature("plane_shuffle", Form.SHUFFLE, 2, NUMBERS),
        Signature("plane_shuffle_xor", Form.SHUFFLE, 2, NUMBERS),
        Signature("plane_shuffle_up", Form.SHUFFLE, 2, NUMBERS),
        Signature("plane_shuffle_down", Form.SHUFFLE, 2, NUMBERS),
        Signature("plane_and", Form.PLANE, 1, INTEGERS),
        Signature("plane_or", Form.PLANE, 1, INTEGERS),
        Signature("plane_xor", Form.PLANE, 1, INTEGERS),
        Signature("plane_first", Form.PLANE, 1, NUMBERS),
        Signature("plane_elect", Form.PLANE, 1, (BOOL,)),
        Signature("plane_quad_broadcast", Form.SHUFFLE, 2, NUMBERS),
        *(Signature(name, Form.PLANE, 1, NUMBERS) for name in QUAD_SWAPS),
        Signature("plane_ballot", Form.BALLOT, 1, (BOOL,)),
    )
}
PLANE_OPERATIONS = frozenset(name for name, row in SIGNATURES.items() if row.form in PLANE_FORMS)
# Every operand after the first must be a literal.
TAKE_LITERAL_LANES = ("swizzle", "plane_broadcast", "plane_quad_broadcast")

# How many values each takes after its place. All give the old value of the element.
ATOMICS = {
    **{f"atomic_{name}": 1 for name in ("add", "sub", "min", "max", "and", "or", "xor", "exchange")},
    "atomic_compare_exchange": 2,
}

# How many u32 values each takes after its tensor.
TENSOR_QUERIES = {"rank": 0, "shape": 1, "stride": 1, "read": 1}


@lru_cache(maxsize=16384)
def result_type(name: str, operands: tuple[Type, ...], stated: Type | None = None) -> Type:
    """The type of an operation. `stated` is read only by the forms that state their result."""
    signature = SIGNATURES[name]
    label = f"`{signature.symbol or name}`"
    if signature.arity and len(operands) != signature.arity:
        raise CaseError(f"{label} takes {signature.arity} operand(s), not {len(operands)}")
    if signature.form is Form.SWIZZLE and len(operands) - 1 not in SWIZZLE_SIZES:
        raise CaseError(f"{label} takes a line and 2 to 4 lanes, as in `swizzle(line, 2, 0)`")
    result = _infer(signature, operands, stated)
    if result is None:
        made = f" to make {stated}" if signature.states_result else ""
        listed = ", ".join(map(str, operands[:8])) + (", ..." if len(operands) > 8 else "")
        raise CaseError(f"{label} cannot take ({listed}){made}")
    return result


def can_reinterpret(source: Type, result: Type) -> bool:
    """Whether they have as many bits, and no `bitcast` between them."""
    if not (isinstance(source, Scalar | Line) and isinstance(result, Scalar | Line)):
        return False
    old, new = scalar_of(source), scalar_of(result)
    has_bitcast = old.bits == new.bits and (old is new or {old, new}.issubset(_WITH_BITCAST))
    is_as_large = scalar_count(source) * old.bits == scalar_count(result) * new.bits
    return is_as_large and not has_bitcast and BOOL not in (old, new)


def is_matrix(type_: Type) -> bool:
    if not (isinstance(type_, Array) and isinstance(column := type_.element, Line)):
        return False
    return column.element.is_float and type_.size in MATRIX_SIZES and column.size in MATRIX_SIZES


def _infer_of_matrices(name: str, left: Type, right: Type) -> Type | None:
    sides = left, right
    fit = all(is_matrix(side) or isinstance(side, Scalar | Line) for side in sides) and any(
        map(is_matrix, sides)
    )
    if not fit or (scalar := scalar_of(left)) is not scalar_of(right):
        return None
    if name == "transpose":
        return Array(Line(scalar, shape_of(left)[0]), shape_of(left)[1])
    if name != "matrix_multiply":
        return left if left == right else None
    if scalar in sides:
        return right if left is scalar else left
    if shape_of(left)[0] != shape_of(right)[-1]:
        return None
    if isinstance(left, Line):
        return Line(scalar, shape_of(right)[0])
    return Array(element_of(left), right.size) if isinstance(right, Array) else element_of(left)


def _infer(signature: Signature, operands: tuple[Type, ...], stated: Type | None) -> Type | None:
    if signature.form is Form.COMPOSE and isinstance(stated, Struct):
        return stated if operands == parts_of(stated) else None
    if signature.form in (Form.FILL, Form.COMPOSE):
        if not isinstance(stated, Line | Array):
            return None
        return stated if operands == (stated.element,) * (signature.arity or stated.size) else None
    if signature.form is Form.MATRIX:
        return _infer_of_matrices(signature.name, operands[0], operands[-1])
    if not operands or not all(isinstance(operand, Scalar | Line) for operand in operands):
        return None
    first = operands[0]
    scalar = scalar_of(operands[-1] if signature.form is Form.SELECT else first)
    if scalar not in signature.scalars:
        return None
    match signature.form:
        case Form.FOLD:
            return scalar if isinstance(first, Line) and len(set(operands)) == 1 else None
        case Form.CROSS:
            return first if operands == (Line(scalar, 3),) * 2 else None
        case Form.GEOMETRIC:
            last = scalar if signature.name == "refract" else first
            is_line = isinstance(first, Line)
            return first if is_line and operands == (first,) * (signature.arity - 1) + (last,) else None
        case Form.LANE:
            return scalar if isinstance(first, Line) and operands[1] in INDICES else None
        case Form.SWIZZLE:
            lanes = operands[1:]
            fits = isinstance(first, Line) and len(lanes) in SWIZZLE_SIZES and set(lanes) == {U32}
            return Line(scalar, len(lanes)) if fits else None
        case Form.BITS:
            return first if operands == (first,) * (signature.arity - 2) + (U32, U32) else None
        case Form.PACKED:
            taken, given = PACKED_TYPES[signature.name]
            return given if operands == taken else None
        case Form.SHUFFLE:
            return first if operands[1] is U32 else None
        case Form.PLANE if signature.name == "plane_elect":
            return BOOL if first is BOOL else None
        case Form.REINTERPRET:
            return stated if stated and can_reinterpret(first, stated) else None
        case Form.BALLOT:
            return Line(U32, 4) if first is BOOL else None
        case Form.CONVERT:
            if not isinstance(stated, Scalar | Line) or scalar_of(stated) not in signature.scalars:
                return None
            if signature.name == "bitcast" and scalar_of(stated).bits != scalar.bits:
                return None
            return stated if with_scalar(stated, scalar) == first else None
    lines = [operand for operand in operands if isinstance(operand, Line)]
    if len({line.size for line in lines}) > 1:
        return None
    for position, operand in enumerate(operands):
        if scalar_of(operand) is not (signature.fixed_scalar(position) or scalar):
            return None
    return with_scalar(lines[0] if lines else first, signature.result_scalar or scalar)


# How many values each takes after its tape.
TAPE_OPERATIONS = {"push": 1, "pop": 0, "handle": 0}

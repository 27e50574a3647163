"""How often each feature is drawn, before a profile and a case's own swarm adjust it."""

from collections.abc import Collection

from cubesmith.generators.core.numbers import NUMBER_ROWS
from cubesmith.language.aggregates import AGGREGATE_MEMORY
from cubesmith.language.features import ORDERED_ATOMICS, SPECIAL_FLOATS, SPLIT_PLANES
from cubesmith.language.operations import PACKED_FLOATS, PACKED_INTEGERS, PACKED_TYPES, QUAD_SWAPS
from cubesmith.language.types import NARROW, OPTIONAL_SCALARS

# fmt: off
STATEMENTS = {
    "declare": 14, "assign": 8, "compound": 12, "lane-write": 6, "store": 6, "declare-array": 3,
    "element-write": 5, "call": 3, "if": 6, "for": 4, "while": 2, "switch": 2, "jump": 4,
    "copy-then-write": 3, "rotate": 1, "short-lives": 2, "branch-assigned": 2, "loop-carried": 2,
    "scatter": 3, "reload": 2, "counted-gather": 2, "call-beside-read": 4, "constants": 6,
    "declare-constant": 7, "boundaries": 4, "boundary-casts": 14,
    "barrier": 2, "publish": 6, "peek": 4, "exchange": 8, "tree": 2, "scan": 2,
    "uniform-if": 3, "uniform-loop": 4, "uniform-jump": 3, "collective-call": 2,
    "atomic": 20, "own-atomic": 10, "plane": 56, "packed": 18,
    "function": 60, "matrix": 30, "long-loop": 40,
    "record-load": 14, "record-store": 20, "record-read-back": 4, "record-borrow": 4, "record-exchange": 40,
    "record-atomic": 40,
    "reinterpret": 8, "plane-if": 24, "plane-loop": 14, "plane-split": 48, "ticket": 18, "special": 70,
    "declare-struct": 8, "field-write": 14, "whole-copy": 7, "whole-call": 3,
    "push": 8, "pop": 8, "push-run": 12, "pop-run": 8, "oscillate": 5, "hold": 12,
}

EXPRESSIONS = {"leaf": 14, "operation": 60, "conditional": 3, "short-circuit": 25, "call": 3, "repeat": 5}

LEAVES = {
    "variable": 30, "literal": 8, "gather": 10, "part": 10, "position": 3, "read-back": 2, "tile": 5,
    "metadata": 6,
}

FUNCTIONS = {
    "tan": 1, "asin": 1, "acos": 1, "atan": 1, "atan2": 1, "sinh": 1, "cosh": 1, "asinh": 1, "acosh": 1,
    "atanh": 1, "degrees": 1, "radians": 1, "fmod": 2, "smoothstep": 1, "ldexp": 1, "frexp_fraction": 1,
    "frexp_exponent": 1, "distance": 1, "normalize": 2, "reflect": 2, "refract": 2, "face_forward": 2,
    "log1p": 1, "expm1": 1, "reciprocal": 1, "hypot": 1, "inverse_hypot": 1, "powi": 1,
    **dict.fromkeys(PACKED_FLOATS, 1), "pack2_float": 2,
}
RARER_OPERATIONS = {"multiply_high": 3, "saturating_add": 3, "saturating_subtract": 3, "sum": 3}

MATRIX_OPERATIONS = {"matrix_multiply": 6, "transpose": 2, "matrix_add": 2, "matrix_subtract": 2}

OPERATIONS = {
    **FUNCTIONS, **MATRIX_OPERATIONS, **RARER_OPERATIONS,
    "is_nan": 0, "is_inf": 0,  # only special floats get these
    "add": 10, "subtract": 8, "multiply": 8, "divide": 4, "remainder": 3, "floor_mod": 3, "negate": 4,
    "abs": 2, "sign": 1, "min": 2, "max": 2, "clamp": 2,
    "bit_and": 3, "bit_or": 3, "bit_xor": 5, "bit_not": 2, "not": 3, "shift_left": 3, "shift_right": 4,
    "count_ones": 1, "leading_zeros": 1, "trailing_zeros": 1, "reverse_bits": 1,
    "first_leading_bit": 2, "first_trailing_bit": 2, "extract_bits": 3, "insert_bits": 3,
    "dot4_u8": 6, "dot4_i8": 10, "pack4_u8": 5, "pack4_i8": 5, "pack4_u8_clamp": 5, "pack4_i8_clamp": 5,
    "unpack4_u8": 16, "unpack4_i8": 16,
    "floor": 2, "ceil": 2, "trunc": 2, "round": 2,
    "sqrt": 2, "exp": 2, "log": 2, "sin": 2, "cos": 2, "tanh": 2, "fma": 4,
    "fract": 2, "step": 2, "saturate": 2, "mix": 3, "inverse_sqrt": 2, "exp2": 2, "log2": 2, "pow": 2,
    "cross": 12, "length": 2,
    "equal": 4, "not_equal": 4, "less": 5, "less_equal": 5, "greater": 5, "greater_equal": 5,
    "select": 4, "dot": 2, "any": 2, "all": 2, "lane": 1, "cast": 6, "bitcast": 2, "fill": 2, "compose": 3,
    "swizzle": 8, "reinterpret": 1,
}

# A compiler has more special cases for these, by the sign, the size or the type of an operand.
WITH_MORE_EDGES = {
    "divide": 4, "remainder": 4, "floor_mod": 4, "cast": 4, "shift_left": 3, "shift_right": 3,
    "multiply_high": 3, "saturating_add": 3, "saturating_subtract": 3,
}

# Where a float function's bound is loose, its last argument is brought within this size, or above zero.
ARGUMENT_LIMITS = {
    "sin": 3.0, "cos": 3.0, "exp": 8.0, "tanh": 8.0, "exp2": 12.0, "pow": 3.0,
    "tan": 0.375, "asin": 0.875, "acos": 0.875, "atanh": 0.875, "sinh": 8.0, "cosh": 8.0, "asinh": 8.0,
    "expm1": 8.0,
}
NEEDS_POSITIVE = (
    "sqrt", "log", "divide", "inverse_sqrt", "log2", "acosh", "log1p", "reciprocal", "hypot", "inverse_hypot",
)
PLANE_OPERATIONS = {
    "plane_sum": 4, "plane_prod": 2, "plane_min": 2, "plane_max": 2, "plane_all": 2, "plane_any": 2,
    "plane_inclusive_sum": 2, "plane_exclusive_sum": 2, "plane_inclusive_prod": 2, "plane_exclusive_prod": 2,
    "plane_broadcast": 2, "plane_shuffle": 2, "plane_shuffle_xor": 3, "plane_shuffle_up": 3,
    "plane_shuffle_down": 3, "plane_ballot": 2, "plane_and": 3, "plane_or": 3, "plane_xor": 2,
    "plane_first": 2, "plane_elect": 4, "plane_quad_broadcast": 4, **dict.fromkeys(QUAD_SWAPS, 3),
}

# The operations of one group commute with each other.
COMMUTING_ATOMICS = (
    *[("atomic_add", "atomic_add", "atomic_sub")] * 3,
    *((f"atomic_{name}",) for name in ("min", "max", "and", "or", "xor")),
)

INDICES = {"literal": 8, "remainder": 5, "mask": 3, "min": 2, "signed": 2, "unguarded": 8, "stray": 4}

# Maps from units to the part of an output that each one owns.
OWNERS = {
    "linear": 4, "interleaved": 2, "axes": 3, "reversed": 1, "affine": 2, "xor": 1, "spaced": 1, "table": 2,
}

SCALARS = {str(scalar): row.weight for scalar, row in NUMBER_ROWS.items()}

SHAPES = {"scalar": 12, "1": 1, "2": 3, "3": 3, "4": 4, "8": 2}
# fmt: on

GROUPS = {
    "statement": STATEMENTS,
    "expression": EXPRESSIONS,
    "leaf": LEAVES,
    "operation": OPERATIONS,
    "plane": PLANE_OPERATIONS,
    "index": INDICES,
    "owner": OWNERS,
    "scalar": SCALARS,
    "shape": SHAPES,
}

# A swarm never switches these off, so that every draw has something to fall back on.
ESSENTIAL = {
    ("statement", "declare"),
    ("expression", "leaf"),
    ("expression", "operation"),
    ("leaf", "variable"),
    ("leaf", "gather"),
    ("statement", "exchange"),
    ("statement", "atomic"),
    ("statement", "plane"),
    ("statement", "push-run"),
    ("statement", "packed"),
    ("statement", "function"),
    *(
        ("statement", name)
        for name in ("ticket", "plane-split", "special", "boundary-casts", "counted-gather")
    ),
    *(("statement", name) for name in ("matrix", "long-loop", "record-load", "record-store")),
    ("statement", "declare-struct"),
    ("plane", "plane_sum"),
    ("index", "remainder"),
    ("owner", "linear"),
    ("scalar", "i32"),
    ("shape", "scalar"),
}

SHARED_MEMORY, ATOMICS, PLANES, TENSORS = "shared-memory", "atomics", "planes", "tensors"
MORE_TYPES, TAPES, PACKED_BYTES, STRUCTS = "more-types", "tapes", "packed-bytes", "structs"
MORE_FUNCTIONS, NARROW_TYPES = "more-functions", "narrow-types"
MATRICES, LONG_LOOPS = "matrices", "long-loops"

_MORE_TYPES = tuple(str(scalar) for scalar in OPTIONAL_SCALARS if scalar not in NARROW)
_UNIFORM_FLOW = ("uniform-if", "uniform-loop", "uniform-jump", "collective-call")

# A case has each family wholly or not at all. A feature listed here needs one of its families.
FAMILIES = {
    SHARED_MEMORY: {"barrier", "publish", "peek", "exchange", "tree", "scan", "tile", *_UNIFORM_FLOW},
    ATOMICS: {"atomic", "own-atomic", "tile"},
    PLANES: {"plane", "plane-if", "plane-loop", *_UNIFORM_FLOW},
    ORDERED_ATOMICS: {"ticket"},
    SPLIT_PLANES: {"plane-split"},
    SPECIAL_FLOATS: {"special"},
    TENSORS: {"metadata"},
    TAPES: {"push", "pop", "push-run", "pop-run", "oscillate", "hold"},
    PACKED_BYTES: {*PACKED_INTEGERS, "packed"},
    MORE_FUNCTIONS: {*FUNCTIONS, *RARER_OPERATIONS, "function"},
    MATRICES: {*MATRIX_OPERATIONS, "matrix"},
    LONG_LOOPS: {"long-loop"},
    AGGREGATE_MEMORY: {name for name in STATEMENTS if name.startswith("record-")},
    STRUCTS: {"declare-struct", "field-write"},
    MORE_TYPES: {*_MORE_TYPES, "reinterpret", "boundary-casts"},
    NARROW_TYPES: {*map(str, NARROW), "reinterpret", "boundary-casts"},
}

# A family needs any one of its features. One that is not listed is itself a feature.
_FEATURES_OF_FAMILIES: dict[str, Collection[str]] = {
    PACKED_BYTES: PACKED_INTEGERS,
    MORE_FUNCTIONS: FUNCTIONS,
    MATRICES: MATRIX_OPERATIONS,
    MORE_TYPES: _MORE_TYPES,
    NARROW_TYPES: tuple(map(str, NARROW)),
    PLANES: PLANE_OPERATIONS,
}

# What is not worth drawing without a feature. An operation or a scalar type is a feature of its own name.
_USELESS_WITHOUT = {
    "lines": (
        *("1", "2", "3", "4", "8", "lane-write", "lane", "dot", "sum", "any", "all", "length", *PACKED_TYPES),
        *("distance", "normalize", "reflect", "refract", "face_forward"),
    ),
    "lines-of-3": ("3",),
    "lines-of-8": ("8",),
    "arrays": ("declare-array",),
    "loops": ("for", "while", "loop-carried", "counted-gather", "uniform-loop", "plane-loop", "long-loop"),
    "planes-apart": ("plane-if", "plane-loop"),
    "switch": ("switch",),
    "helpers": ("call", "call-beside-read", "whole-call", "collective-call", "record-borrow"),
    "references": ("record-borrow",),
}


def lacks_family(absent: frozenset[str], family: str) -> bool:
    return family in absent or absent.issuperset(_FEATURES_OF_FAMILIES.get(family, [family]))


def useless_without(absent: frozenset[str]) -> set[str]:
    return set(absent).union(*(names for feature, names in _USELESS_WITHOUT.items() if feature in absent))

"""The compiler's own scalar arithmetic, on Python numbers. The oracle shares none of it."""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from kernel_compiler import ir
from kernel_language.types import BOOL, F32, I32, U32, Scalar, Type, nearest_f32

_STRUCT_CODES = {I32: "<i", U32: "<I", F32: "<f"}
_SATURATION = {I32: (-(2**31), 2**31 - 128), U32: (0, 2**32 - 256)}


def _quotient(a: int, b: int) -> int:
    if b == 0:
        return a
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _bits(value: int) -> str:
    return format(value % 2**32, "032b")


# Results are wrapped or rounded afterwards. What has no row here is left to run time.
_RULES: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": lambda a, b: _quotient(a, b) if isinstance(a, int) else a / b if b else math.inf,
    "remainder": lambda a, b: a - _quotient(a, b) * b if b else 0,
    "floor_mod": lambda a, b: a % b if b else 0,
    "negate": operator.neg,
    "abs": abs,
    "sign": lambda a: (a > 0) - (a < 0),
    "min": min,
    "max": max,
    "clamp": lambda a, low, high: min(max(a, low), high),
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "bit_not": operator.invert,
    "not": operator.not_,
    "shift_left": lambda a, count: a << count % 32,
    "shift_right": lambda a, count: a >> count % 32,
    "count_ones": lambda a: _bits(a).count("1"),
    "leading_zeros": lambda a: 32 - len(_bits(a).lstrip("0")),
    "trailing_zeros": lambda a: 32 - len(_bits(a).rstrip("0")),
    "reverse_bits": lambda a: int(_bits(a)[::-1], 2),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": round,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
}


def fold(operation: str, operands: Sequence[ir.Constant], result: Type) -> ir.Constant | None:
    if not isinstance(result, Scalar):
        return None
    source, value = operands[0].type, operands[0].value
    if operation == "bitcast":
        (value,) = struct.unpack(_STRUCT_CODES[result], struct.pack(_STRUCT_CODES[source], value))
    elif operation == "cast":
        if source is F32 and result in _SATURATION:
            least, most = _SATURATION[result]
            value = min(max(math.trunc(value), least), most)
    elif operation in _RULES:
        value = _RULES[operation](*(operand.value for operand in operands))
    else:
        return None
    return _constant(result, value)


def _constant(scalar: Scalar, value: Any) -> ir.Constant | None:
    if scalar is BOOL:
        return ir.Constant(BOOL, bool(value))
    if scalar is F32:
        rounded = nearest_f32(float(value))
        return ir.Constant(F32, rounded) if math.isfinite(rounded) else None  # WGSL cannot spell the rest
    bias = 2**31 if scalar is I32 else 0
    return ir.Constant(scalar, (value + bias) % 2**32 - bias)

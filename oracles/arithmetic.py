"""One row for each operation: what it computes on all units at once."""

from collections.abc import Callable, Sequence

import numpy as np

from kernel_language.operations import LANEWISE_FORMS, SIGNATURES, Form
from kernel_language.syntax import Operation
from kernel_language.types import F32, Line, Scalar, scalar_of, shape_of
from oracles import conversions, integers
from oracles import float_bounds as floats
from oracles.invalid import InvalidCase
from oracles.values import Mask, Values, choose, some

Rule = Callable[..., Values]

# Integers and bools.
EXACT_RULES: dict[str, Rule] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": integers.divide,
    "remainder": integers.remainder,
    "floor_mod": integers.floor_mod,
    "negate": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "min": np.minimum,
    "max": np.maximum,
    "clamp": lambda value, low, high: np.minimum(np.maximum(value, low), high),
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "bit_not": np.invert,
    "not": np.logical_not,
    "shift_left": integers.shift_left,
    "shift_right": integers.shift_right,
    "count_ones": integers.count_ones,
    "leading_zeros": integers.leading_zeros,
    "trailing_zeros": integers.trailing_zeros,
    "reverse_bits": integers.reverse_bits,
    "equal": np.equal,
    "not_equal": np.not_equal,
    "less": np.less,
    "less_equal": np.less_equal,
    "greater": np.greater,
    "greater_equal": np.greater_equal,
    "select": choose,
    "dot": integers.dot,
    "any": lambda line: line.any(axis=1),
    "all": lambda line: line.all(axis=1),
}

FLOAT_RULES: dict[str, Rule] = {
    "add": floats.add,
    "subtract": floats.subtract,
    "multiply": floats.multiply,
    "divide": floats.divide,
    "negate": floats.negate,
    "abs": floats.absolute,
    "sign": floats.stepwise(np.sign),
    "min": floats.minimum,
    "max": floats.maximum,
    "clamp": lambda value, low, high: floats.minimum(floats.maximum(value, low), high),
    "floor": floats.stepwise(np.floor),
    "ceil": floats.stepwise(np.ceil),
    "trunc": floats.stepwise(np.trunc),
    "round": floats.stepwise(np.rint),
    "sqrt": floats.sqrt,
    "exp": floats.exp,
    "log": floats.log,
    "sin": floats.sin,
    "cos": floats.cos,
    "tanh": floats.tanh,
    "fma": lambda a, b, c: floats.add(floats.multiply(a, b), c),
    "select": choose,
    "dot": floats.dot,
}

_CONVERSIONS = {"cast": conversions.cast, "bitcast": conversions.bitcast}


def apply(operation: Operation, values: Sequence[Values], active: Mask) -> Values:
    """The result of any operation but `lane`, which is an access. Inactive units hold no meaning."""
    name, result, operands = operation.name, operation.type, operation.operands
    form = SIGNATURES[name].form
    if form is Form.FILL:
        return _spread(values[0], shape_of(result)[0])
    if form is Form.COMPOSE:
        return np.stack(values, axis=1)
    if form is Form.CONVERT:
        converted, certain = _CONVERSIONS[name](values[0], scalar_of(operands[0].type), scalar_of(result))
        if certain is not None:
            _require(certain, active, f"a {name} to {result}")
        return converted
    if form in LANEWISE_FORMS and isinstance(result, Line):
        values = [
            _spread(value, result.size) if isinstance(operand.type, Scalar) else value
            for operand, value in zip(operands, values, strict=True)
        ]
    if scalar_of(operands[-1].type) is not F32:
        return EXACT_RULES[name](*values)
    if form is Form.COMPARE:
        gap, certain = floats.order(*values)
        _require(certain, active, f"the comparison `{SIGNATURES[name].symbol}`")
        return EXACT_RULES[name](gap, 0)
    return FLOAT_RULES[name](*values)


def _spread(value: Values, size: int) -> Values:
    return value[:, None].repeat(size, axis=1)


def _require(certain: Mask, active: Mask, what: str) -> None:
    doubtful = active & ~(certain if certain.ndim == 1 else certain.all(axis=1))
    if some(doubtful):
        raise InvalidCase(
            f"in unit {doubtful.argmax()}, {what} is undecided: its float may differ between correct targets",
        )

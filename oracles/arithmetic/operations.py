"""Applies an operation to the values of all units at once, by its row for the operands' type."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import numpy as np

from cubesmith.language.invalid import Undecided
from cubesmith.language.operations import LANEWISE_FORMS, SIGNATURES, Form
from cubesmith.language.syntax import Operation
from cubesmith.language.types import Line, Scalar, Struct, Type, scalar_of, shape_of
from cubesmith.oracles.arithmetic import conversions
from cubesmith.oracles.arithmetic import float_bounds as floats
from cubesmith.oracles.arithmetic.accuracy import PORTABLE, Accuracy
from cubesmith.oracles.arithmetic.definitions import DEFINITIONS, defined
from cubesmith.oracles.arithmetic.float_bits import DECODINGS, ENCODINGS
from cubesmith.oracles.arithmetic.float_operations import float_rules
from cubesmith.oracles.arithmetic.integers import EXACT_RULES
from cubesmith.oracles.arithmetic.masks import Mask, every, some
from cubesmith.oracles.arithmetic.memo import Computation, remembering
from cubesmith.oracles.arithmetic.specials import TESTS, Special
from cubesmith.oracles.arithmetic.ulp_functions import ulp_functions
from cubesmith.oracles.arithmetic.values import Values, broadcast, from_fields

Rule = Callable[..., Values]

_CONVERSIONS = {"cast": conversions.cast, "bitcast": conversions.bitcast}
_IN_TWO_STEPS = {"fma": ("multiply", "add"), "clamp": ("max", "min")}
# It would take longer to look up the results of these.
_MOVING, _QUICK = (Form.FILL, Form.COMPOSE, Form.SWIZZLE, Form.SELECT), ("add", "subtract", "negate")


@cache
def rules_for(scalar: Scalar, accuracy: Accuracy) -> dict[str, Rule]:
    if not scalar.is_float:
        return EXACT_RULES
    bounds = accuracy.bounds[scalar]
    rules = {name: rule.value for name, rule in float_rules(bounds).items()}
    return rules | ulp_functions(bounds, accuracy.ulps.get(scalar, {}))


def apply(
    operation: Operation, values: Sequence[Values], active: Mask, accuracy: Accuracy = PORTABLE
) -> Values:
    """The result of an operation within one unit, but for `lane`. Inactive units hold no meaning."""
    operand_types = [operand.type for operand in operation.operands]
    return _chosen(accuracy, operation.name, operation.type, *operand_types)(values, active)


@lru_cache(maxsize=8192)
def _chosen(accuracy: Accuracy, name: str, result: Type, *operands: Type) -> Computation:
    """Chooses the code for these operand types, once for each combination."""
    computation = _computation(accuracy, name, result, *operands)
    if SIGNATURES[name].form in _MOVING or (name in _QUICK and not accuracy.knows_specials):
        return computation
    has_floats = any(scalar_of(type_).is_float for type_ in (result, *operands))
    return partial(remembering, computation) if has_floats else computation


def _computation(accuracy: Accuracy, name: str, result: Type, *operands: Type) -> Computation:
    form = SIGNATURES[name].form
    if form is Form.FILL:
        size = shape_of(result)[0]
        return lambda values, _: broadcast(values[0], size)
    if form is Form.COMPOSE and isinstance(result, Struct):
        return lambda values, _: from_fields(values)
    if form is Form.COMPOSE:
        return lambda values, _: np.concatenate([value[:, None] for value in values], axis=1)
    if form is Form.SWIZZLE:
        return lambda values, _: values[0][:, [lane[0] for lane in values[1:]]]
    if accuracy.knows_specials and form is not Form.SELECT:
        return _with_specials(accuracy, name, result, *operands)
    return _ordinary(accuracy, name, result, *operands)


def _with_specials(accuracy: Accuracy, name: str, result: Type, *operands: Type) -> Computation:
    kinds, scalars = list(map(scalar_of, operands)), [isinstance(operand, Scalar) for operand in operands]
    if not any(scalar.is_float for scalar in (*kinds, scalar_of(result))):
        return _ordinary(accuracy, name, result, *operands)
    if SIGNATURES[name].form in LANEWISE_FORMS and isinstance(result, Line) and any(scalars):
        on_lines = _computation(accuracy, name, result, *(Line(kind, result.size) for kind in kinds))
        return partial(_with_broadcast, on_lines, scalars, result.size)
    if name in _IN_TWO_STEPS:
        first, then = (_computation(accuracy, step, result, result, result) for step in _IN_TWO_STEPS[name])
        return lambda values, active: then([first(values[:2], active), values[2]], active)
    return Special(accuracy, name, kinds, scalar_of(result), _ordinary(accuracy, name, result, *operands))


def _ordinary(accuracy: Accuracy, name: str, result: Type, *operands: Type) -> Computation:
    form = SIGNATURES[name].form
    if form in (Form.CONVERT, Form.REINTERPRET):
        return partial(_convert, accuracy, name, scalar_of(operands[0]), result)
    scalar = scalar_of(operands[-1 if form is Form.SELECT else 0])
    if name in DEFINITIONS and scalar.is_float and name not in accuracy.ulps.get(scalar, {}):
        # A target may compute it in any way that is as good as the formula is under the portable rules.
        return lambda values, active: defined(name, operands, values, partial(apply, active=active))
    if name in ENCODINGS:
        return partial(_encode, name, accuracy.bounds[scalar])
    if name in DECODINGS:
        return partial(_by_rule, DECODINGS[name])
    if form is Form.COMPARE and scalar.is_float:
        computation: Computation = partial(_compare, name, accuracy.bounds[scalar])
    else:
        computation = partial(_by_rule, rules_for(scalar, accuracy)[name])
    scalars = [isinstance(operand, Scalar) for operand in operands]
    if (form in LANEWISE_FORMS or form is Form.BITS) and isinstance(result, Line) and any(scalars):
        return partial(_with_broadcast, computation, scalars, result.size)
    return computation


def _by_rule(rule: Rule, values: Sequence[Values], active: Mask) -> Values:
    return rule(*values)


def _convert(
    accuracy: Accuracy, name: str, source: Scalar, result: Type, values: Sequence[Values], active: Mask
) -> Values:
    if name == "reinterpret":
        converted, certain = conversions.reinterpret(values[0], source, result, accuracy)
    else:
        converted, certain = _CONVERSIONS[name](values[0], source, scalar_of(result), accuracy)
    if certain is not None and not every(certain):
        _require_decided(certain, active, f"a {name.replace('reinterpret', 'bitcast')} to {result}")
    return converted


def _encode(name: str, bounds: floats.Bounds, values: Sequence[Values], active: Mask) -> Values:
    encoded, certain = ENCODINGS[name](bounds, values[0])
    hint = " of an unknown value (only `special_floats` has known infinities and NaNs)" * (name in TESTS)
    _require_decided(certain, active, f"`{name}`{hint}")
    return encoded


def _compare(name: str, bounds: floats.Bounds, values: Sequence[Values], active: Mask) -> Values:
    gap, certain = bounds.order(*values)
    if not every(certain):
        _require_decided(certain, active, f"the comparison `{SIGNATURES[name].symbol}`")
    return EXACT_RULES[name](gap, 0)


def _with_broadcast(
    computation: Computation, scalars: list[bool], size: int, values: Sequence[Values], active: Mask
) -> Values:
    pairs = zip(values, scalars, strict=True)
    return computation([broadcast(value, size) if is_scalar else value for value, is_scalar in pairs], active)


def _require_decided(certain: Mask, active: Mask, what: str) -> None:
    unsure = active & ~(certain if certain.ndim == 1 else certain.all(axis=1))
    if some(unsure):
        raise Undecided(
            f"in unit {unsure.argmax()}, {what} is undecided: its float may differ between correct targets",
        )

"""Operations on run-time operands in which the units hold every pair of a few of a type's hardest values."""

from functools import cache, partial

from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.numbers import draw_number
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.weights import WITH_MORE_EDGES
from cubesmith.generators.expressions.conversions import convert, without_loss
from cubesmith.generators.expressions.observation import store
from cubesmith.language import syntax as s
from cubesmith.language.operations import LANEWISE_FORMS, SIGNATURES
from cubesmith.language.types import (
    BOOL,
    F32,
    INTEGER_RANGE,
    U32,
    Line,
    Number,
    Scalar,
    scalar_of,
    with_scalar,
)


def _hard_values(choices: Choices, scalar: Scalar) -> list[Number]:
    """Four of them. Most floats of a case have few digits, so these fill the significand."""
    if scalar.is_float:
        values = [draw_number(choices, scalar, edge_rate=0, wide_rate=1) for _ in range(3)]
    else:
        ends = INTEGER_RANGE[scalar]
        near_zero = -1 if scalar.is_signed_integer else ends.stop // 2
        values = list[Number](choices.shuffled(sorted({ends.start, ends.stop - 1, 0, near_zero, 1}))[:3])
    return choices.shuffled([*values, draw_number(choices, scalar, edge_rate=0.6, wide_rate=0.7)])


def _hard_counts(choices: Choices, scalar: Scalar) -> list[Number]:
    """Four counts of bits, around the type's own width and those of the types that it might be held in."""
    own = (scalar.bits - 1, scalar.bits, scalar.bits + 1)
    return choices.shuffled([*choices.shuffled(own)[:2], *choices.shuffled((0, 1, 31, 32, 33, 63, 64))[:2]])


def _operand(draft: Draft, type_: Scalar | Line, values: list[Number], bit: int) -> Sample:
    """A local that has each value in some units, by two bits of their position."""
    position = draft.sample(s.Position("ABSOLUTE_POS"))
    low, high = (draft.apply("equal", draft.apply("bit_and", position, b), 0) for b in (bit, 2 * bit))
    a, b, c, d = (draft.constant(scalar_of(type_), value) for value in values)
    value = draft.apply("select", high, draft.apply("select", low, a, b), draft.apply("select", low, c, d))
    return draft.sample(draft.declare(convert(draft, value, type_), mutable=False).place)


def _keep(name: str, operands: list[Sample], result: Scalar | None, draft: Draft) -> None:
    value = draft.apply(name, *operands, to=result and with_scalar(operands[0].type, result))
    if not value.is_tight(draft.active):
        raise DeadEnd
    if value.type not in draft.swarm.types:
        value = without_loss(draft, value, draft.local_type())
    if not draft.attempt(lambda _: store(draft, value)):
        draft.declare(value, mutable=False)


@cache
def _operations(scalar: Scalar) -> list[str]:
    return [name for name, row in SIGNATURES.items() if row.form in LANEWISE_FORMS and scalar in row.scalars]


def _draw_type(draft: Draft) -> Scalar | Line:
    """Few cases have the optional types, so those make the most of them."""
    scalars = [scalar for scalar in draft.swarm.scalars if scalar is not BOOL]
    scalar = draft.choices.weighted(Table((scalar, 1 + 3 * scalar.is_optional) for scalar in scalars))
    return with_scalar(draft.local_type(), scalar) if draft.choices.chance(0.4) else scalar


def operations_at_boundaries(draft: Draft) -> None:
    choices, type_, weights = draft.choices, _draw_type(draft), draft.swarm.weights["operation"]
    scalar = scalar_of(type_)
    table = Table((name, WITH_MORE_EDGES.get(name, 1)) for name in _operations(scalar) if weights[name])
    if not table:
        raise DeadEnd
    values = _hard_values(choices, scalar)
    first = _operand(draft, type_, values, 1)
    second = _operand(draft, type_, values if choices.chance(0.6) else _hard_values(choices, scalar), 4)
    counts = cache(lambda: _operand(draft, with_scalar(type_, U32), _hard_counts(choices, scalar), 4))
    for _ in range(choices.between(3, 6)):
        signature = SIGNATURES[choices.weighted(table)]
        operands = [first, second, first][: signature.arity]
        for at in range(signature.arity):
            if (fixed := signature.fixed_scalar(at)) is U32 and choices.chance(0.75):
                operands[at] = counts()
            elif fixed:
                operands[at] = draft.apply("cast", operands[at], to=with_scalar(operands[at].type, fixed))
        draft.attempt(partial(_keep, signature.name, operands, None))


def casts_at_boundaries(draft: Draft) -> None:
    """A compiler has a rule for each pair of types, and most of a float's go by way of f32."""
    choices, type_ = draft.choices, _draw_type(draft)
    source = scalar_of(type_)
    value = _operand(draft, type_, _hard_values(choices, source), 1)
    others = choices.shuffled([scalar for scalar in draft.swarm.scalars if scalar is not source])
    for result in dict.fromkeys([*others[:3], *[F32] * (source.is_float and source is not F32)]):
        draft.attempt(partial(_keep, "cast", [value], result))

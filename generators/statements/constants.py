"""Operations on literals alone, most of them edge values: work for constant folders."""

from functools import cache

from cubesmith.generators.core.choices import Table
from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.numbers import draw_number
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.weights import FUNCTIONS, MORE_FUNCTIONS, WITH_MORE_EDGES
from cubesmith.generators.expressions.bit_fields import draw_field_bound
from cubesmith.generators.expressions.conversions import convert, mixing_operation, without_loss
from cubesmith.generators.expressions.observation import store
from cubesmith.generators.expressions.operations import convertible
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.operations import LANEWISE_FORMS, SIGNATURES, Form
from cubesmith.language.types import I64, Array, Scalar, Type, convert_literal, scalar_of

_FORMS = (*LANEWISE_FORMS, Form.CONVERT, Form.BITS)


@cache
def _applications(scalars: tuple[Scalar, ...], has_functions: bool) -> Table[tuple[str, Scalar]]:
    """Every operation on every type that it takes, since a folder has a rule for each."""
    return Table(
        ((row.name, scalar), (2 if scalar.is_signed_integer else 1) * WITH_MORE_EDGES.get(row.name, 1))
        for row in SIGNATURES.values()
        for scalar in row.scalars
        if row.form in _FORMS and scalar in scalars and (has_functions or row.name not in FUNCTIONS)
    )


def _constant_operation(draft: Draft) -> Sample:
    choices, has_functions = draft.choices, MORE_FUNCTIONS in draft.swarm.families
    name, scalar = choices.weighted(_applications(draft.swarm.scalars, has_functions))
    signature, operands = SIGNATURES[name], list[Sample]()
    for position in range(signature.arity):
        type_ = signature.fixed_scalar(position) or scalar
        if signature.form is Form.BITS and signature.fixed_scalar(position):
            operands.append(draw_field_bound(draft))
        elif name == "cast" and type_.max_exponent >= 64 and choices.chance(0.6):  # near an integer's end
            widths = (32, 32, 64) if I64 in draft.swarm.scalars else (32,)
            power = choices.pick(widths) + choices.between(-2, 3)
            operands.append(draft.constant(type_, choices.pick((1.0, -1.0)) * 2.0**power))
        elif operands and operands[-1].type is type_ and choices.chance(0.15):
            operands.append(operands[-1])
        elif choices.chance(0.15):  # most rules have a special case for zero
            operands.append(draft.constant(type_, convert_literal(type_, 0)))
        else:
            operands.append(draft.constant(type_, draw_number(choices, type_, edge_rate=0.4, wide_rate=0.3)))
    results = [result for result in convertible(signature, scalar) if result in draft.swarm.scalars]
    return draft.apply(name, *operands, to=choices.pick(results) if signature.form is Form.CONVERT else None)


def store_constants(draft: Draft) -> None:
    type_ = draft.local_type()
    total = None
    for _ in range(draft.choices.between(3, 6)):
        try:
            part = without_loss(draft, _constant_operation(draft), scalar_of(type_))
            mixed = draft.apply(mixing_operation(draft, part.type), total, part) if total else part
        except InvalidCase:
            continue
        if mixed.is_tight(draft.active):
            total = mixed
    if total is None:
        raise DeadEnd
    cost = draft.cost
    store(draft, convert(draft, total, type_))
    draft.cost = cost  # it all folds away, so it costs a toolchain nothing


def declare_constant(draft: Draft) -> None:
    """A nested expression of any type, in which one constant may build on others."""
    choices = draft.choices
    type_: Type = draft.local_type()
    if choices.chance(0.25):
        type_ = Array(type_, choices.between(2, 3))
    draft.wants_constants = True
    try:
        value = draft.expression(type_, choices.between(1, 3))
    finally:
        draft.wants_constants = False
    draft.declare(value, mutable=False, name=draft.fresh_name("c")).is_constant = True

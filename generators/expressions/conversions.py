"""Turns a value of any type into one of any other, losing as little of it as is cheap."""

from functools import partial, reduce

from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.language import syntax as s
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.types import (
    BOOL,
    F32,
    F64,
    U32,
    U64,
    Array,
    Line,
    Scalar,
    Struct,
    Type,
    scalar_of,
    with_scalar,
)

_FLOAT_WEIGHTS = (1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 0.25, -0.25)  # a product with one is exact


def _may_not_wrap(draft: Draft, scalar: Scalar) -> bool:
    return scalar.is_signed_integer and "signed-overflow" in draft.swarm.absent


def mixing_operation(draft: Draft, type_: Type) -> str:
    """An operation whose result changes whenever either operand does."""
    scalar = scalar_of(type_)
    if scalar is BOOL or _may_not_wrap(draft, scalar):
        return "bit_xor"
    return draft.choices.pick(("add", "subtract") if scalar.is_float else ("add", "bit_xor", "subtract"))


def checksums(draft: Draft, place: s.Place) -> list[Sample]:
    """Scalars and lines, one of each type, that together depend on all of a place."""
    totals: dict[Type, Sample] = {}
    for piece in map(draft.sample, s.pieces(place)):
        if total := totals.get(piece.type):
            piece = draft.apply(mixing_operation(draft, piece.type), total, piece)
        totals[piece.type] = piece
    return list(totals.values())


def _lane_weights(draft: Draft, line: Line) -> Sample:
    """Mostly all different, so that lanes in the wrong order change the sum."""
    if line.size == 1 or draft.choices.chance(0.2):
        return draft.apply("fill", draft.literal(line.element), to=line)
    weights = draft.choices.shuffled(_FLOAT_WEIGHTS if line.element.is_float else range(1, 16, 2))
    return draft.apply("compose", *(draft.constant(line.element, w) for w in weights[: line.size]), to=line)


def convert(draft: Draft, value: Sample, target: Type) -> Sample:
    """Converts a scalar or a line to any value type."""
    if isinstance(target, Struct):
        return draft.apply("compose", *(convert(draft, value, part) for part in target.parts), to=target)
    if isinstance(target, Array):
        return draft.apply("fill", convert(draft, value, target.element), to=target)
    scalar = scalar_of(target)
    if scalar_of(value.type) is not scalar:
        value = draft.apply("cast", value, to=with_scalar(value.type, scalar))
    if value.type == target:
        return value
    if isinstance(line := value.type, Line):
        folds = {"any", "all"} if scalar is BOOL else {"dot"}
        if draft.swarm.absent & folds or _may_not_wrap(draft, scalar):
            lanes = [draft.apply("lane", value, draft.constant(U32, at)) for at in range(line.size)]
            # Each lane repeats the whole expression, so only a plain place gets them all.
            lanes = lanes if isinstance(value.expression, s.Place) else [draft.choices.pick(lanes)]
            value = reduce(partial(draft.apply, mixing_operation(draft, scalar)), lanes)
        elif scalar is BOOL:
            value = draft.apply(draft.choices.pick(("any", "all")), value)
        else:
            value = draft.apply("dot", value, _lane_weights(draft, line))
    return value if isinstance(target, Scalar) else draft.apply("fill", value, to=target)


def as_local(draft: Draft, value: Sample) -> Sample:
    """Converts a value unless the case's locals have its type."""
    return value if value.type in draft.swarm.types else convert(draft, value, draft.local_type())


def _bits_if_exact(draft: Draft, value: Sample) -> Sample:
    unsigned = U64 if scalar_of(value.type).bits == 64 else U32
    try:
        return draft.apply("bitcast", value, to=with_scalar(value.type, unsigned))
    except (DeadEnd, InvalidCase):
        return value


def without_loss(draft: Draft, value: Sample, target: Type) -> Sample:
    """Converts so that a wrong low bit or fraction still shows."""
    scalar, wanted = scalar_of(value.type), scalar_of(target)
    is_rounded = scalar in (F32, F64) and not (wanted.is_float and wanted.bits >= scalar.bits)
    if is_rounded and not draft.swarm.profile.is_gradient:  # bits have no derivative
        scalar = scalar_of((value := _bits_if_exact(draft, value)).type)
    if scalar.is_float and not wanted.is_float:
        value = draft.apply("multiply", value, 7.0)
    elif scalar.is_integer and (not wanted.is_integer or wanted.bits < scalar.bits):
        unsigned = U64 if scalar.bits == 64 else U32
        checksum = draft.apply("cast", value, to=with_scalar(value.type, unsigned))
        value = draft.apply("remainder", checksum, 2 if wanted is BOOL else 1021)
    return convert(draft, value, target)

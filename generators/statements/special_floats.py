"""Infinities, NaNs, signed zeros and subnormals, in operations that a compiler might simplify."""

from collections.abc import Callable
from functools import partial

from cubesmith.generators.core.draft import Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.expressions.indices import owned_element
from cubesmith.generators.launches.signature import SPECIALS
from cubesmith.language import syntax as s
from cubesmith.language.operations import SIGNATURES
from cubesmith.language.types import (
    F32,
    I32,
    LARGEST_FLOAT,
    U32,
    Line,
    Type,
    element_of,
    scalar_of,
    with_scalar,
)
from cubesmith.oracles.arithmetic import specials

_Draw = Callable[[Draft, list[Sample]], Sample]

_ARITHMETIC = (*("add", "subtract", "multiply") * 3, "divide", "divide", "negate", "abs", "fma", "min", "max")
_NEUTRAL = (0.0, 0.0, 0.0, 1.0, -1.0, 2.0)
# What an optimizer would simplify if floats were real numbers. None stands for the special value.
_IDENTITIES: tuple[tuple[str, tuple[float | None, ...]], ...] = (
    *((name, (None,)) for name in ("negate", "abs")),
    *((name, (None, None)) for name in ("subtract", "divide")),
    *((name, (None, 0.0)) for name in ("add", "subtract", "multiply", "divide")),
    *((name, (0.0, None)) for name in ("add", "subtract", "multiply", "divide")),
    *((name, (None, one)) for name in ("multiply", "divide") for one in (1.0, -1.0)),
)
_F32_BITS = (0x7F800000, 0xFF800000, 0x7FC00000, 0xFFC00001, 0x80000000, 0x00000001, 0x807FFFFF)


def _trit(draft: Draft, type_: Type) -> Sample:
    """Each lane is -1, 0 or 1. Now and then that is known before the launch."""
    choices, lanes = draft.choices, with_scalar(type_, U32)
    if choices.chance(0.15):
        return _spread(draft, draft.constant(scalar_of(type_), float(choices.between(-1, 1))), type_)
    position = draft.apply("divide", draft.sample(s.Position("ABSOLUTE_POS")), choices.pick((1, 1, 2, 3)))
    rest = draft.apply("remainder", draft.apply("add", draft.expression(lanes, 0), position), 3)
    return draft.apply(
        "cast", draft.apply("subtract", draft.apply("cast", rest, to=with_scalar(type_, I32)), 1), to=type_
    )


def _spread(draft: Draft, value: Sample, type_: Type) -> Sample:
    return draft.apply("fill", value, to=type_) if isinstance(type_, Line) else value


def _of_every_kind(draft: Draft, type_: Type) -> Sample:
    """Both infinities, both zeros, a NaN and ordinary numbers, each in some of the units."""
    left, right = _trit(draft, type_), _trit(draft, type_)
    sides = (draft.apply(name, left, right) for name in ("divide", "multiply"))  # a quotient is seldom exact
    return draft.apply("select", draft.apply("equal", right, 0.0), *sides)


def _of_one_kind(draft: Draft, type_: Type) -> Sample:
    choices, scalar = draft.choices, scalar_of(type_)
    left, right = _trit(draft, type_), _trit(draft, type_)
    match choices.pick(("zeros", "extreme", *["bits"] * (scalar is F32))):
        case "extreme":
            size = choices.pick((LARGEST_FLOAT[scalar], 2.0 ** -(scalar.max_exponent + 2)))
            sides = (draft.constant(scalar, side) for side in (size, -size))
            return draft.apply("select", draft.apply("less", left, right), *sides)
        case "bits":
            words = (draft.constant(U32, choices.pick(_F32_BITS)) for _ in range(2))
            return draft.apply(
                "bitcast", draft.apply("select", draft.apply("less", left, right), *words), to=type_
            )
    return draft.apply("multiply", left, right)


def _held(draft: Draft, type_: Type, source: Callable[[Draft, Type], Sample]) -> Sample:
    """A local that has special values."""
    places = [draft.sample(v.place) for v in draft.visible() if v.type == type_]
    if (found := [p for p in places if specials.is_special(p.values).any()]) and draft.choices.chance(0.5):
        return draft.choices.pick(found)
    return draft.sample(draft.declare(source(draft, type_), mutable=draft.choices.chance(0.3)).place)


def _operands(draft: Draft, name: str, first: Sample, held: list[Sample]) -> list[Sample]:
    """Its partners are the same value, another special one, or a literal that an identity might mention."""
    neutral = _spread(draft, draft.constant(scalar_of(first.type), draft.choices.pick(_NEUTRAL)), first.type)
    partners = [draft.choices.pick([*held, neutral, neutral]) for _ in range(SIGNATURES[name].arity - 1)]
    return draft.choices.shuffled([first, *partners])


def _number(draft: Draft, held: list[Sample], depth: int) -> Sample:
    choices = draft.choices
    if not depth:
        return choices.pick(held)
    first = _number(draft, held, choices.below(depth))
    if choices.chance(0.15):
        left, right = _operands(draft, "less", first, held)
        return draft.apply("select", _test(draft, left, right), *choices.shuffled([left, right]))
    name = choices.pick(list(specials.FUNCTIONS) if choices.chance(0.25) else _ARITHMETIC)
    return draft.apply(name, *_operands(draft, name, first, held))


def _test(draft: Draft, left: Sample, right: Sample) -> Sample:
    name = draft.choices.pick((*specials.COMPARISONS, *specials.TESTS))
    test = draft.apply(name, *(left, right)[: SIGNATURES[name].arity])
    return draft.apply("not", test) if draft.choices.chance(0.35) else test


def _result(draft: Draft, held: list[Sample]) -> Sample:
    choices, type_ = draft.choices, held[0].type
    if choices.chance(0.3):
        value = _test(draft, *_operands(draft, "less", _number(draft, held, choices.below(2)), held))
    else:
        value = _number(draft, held, choices.pick((1, 1, 2, 3)))
    if choices.chance(0.15):
        value = draft.apply("cast", value, to=with_scalar(type_, draft.swarm.draw_scalar(choices)))
    return value if value.type == type_ else draft.apply("cast", value, to=type_)


def _identity(name: str, numbers: tuple[float | None, ...], draft: Draft, held: list[Sample]) -> Sample:
    special = held[0]
    constants = (None if n is None else draft.constant(scalar_of(special.type), n) for n in numbers)
    return draft.apply(name, *(_spread(draft, own, special.type) if own else special for own in constants))


def _keep(draw: _Draw, held: list[Sample], draft: Draft) -> None:
    value, output = draw(draft, held), draft.block.variables.get(SPECIALS)
    if output and output.plan and output.plan.next_slot < output.plan.slots and draft.choices.chance(0.9):
        draft.emit(s.Assign(owned_element(output, output.plan.next_slot), value.expression))
        output.plan.next_slot += 1
    else:
        draft.declare(value, mutable=False)


def special_statement(draft: Draft) -> None:
    type_ = element_of(draft.interpreter.memories[SPECIALS].type)
    sources = (_of_every_kind, _of_one_kind if draft.choices.chance(0.7) else _of_every_kind)
    held = [_held(draft, type_, source) for source in sources]
    identities = draft.choices.shuffled(_IDENTITIES)[: draft.choices.between(4, 8)]
    draws: list[_Draw] = [partial(_identity, *own) for own in identities]
    draws += [_result] * draft.choices.between(7, 13)
    for draw in draft.choices.shuffled(draws):
        draft.attempt(partial(_keep, draw, held))

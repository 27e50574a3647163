"""The rarer float functions. Each needs arguments of its own kind, which few expressions happen to give."""

from collections.abc import Callable

from cubesmith.generators.core.choices import Table
from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.weights import FUNCTIONS
from cubesmith.generators.expressions.conversions import without_loss
from cubesmith.generators.expressions.operations import drawn_operands, valid_result
from cubesmith.language.operations import PACKED_TYPES, SIGNATURES, Form, Signature
from cubesmith.language.types import F32, I32, Line, Scalar, Type, scalar_of, with_scalar

_TRIES = 3


def _result_type(draft: Draft, signature: Signature) -> Type:
    choices, swarm = draft.choices, draft.swarm
    if signature.form is Form.PACKED:
        return PACKED_TYPES[signature.name][1]
    floats = [type_ for type_ in swarm.types if scalar_of(type_).is_float]
    like: Scalar | Line = choices.pick(floats) if floats else with_scalar(draft.local_type(), F32)
    shaped: dict[Form, Callable[[], Type]] = {
        Form.FOLD: lambda: scalar_of(like),
        Form.EXPONENT: lambda: with_scalar(like, I32),
        Form.GEOMETRIC: lambda: like if isinstance(like, Line) else Line(like, choices.between(2, 4)),
    }
    return shaped.get(signature.form, lambda: like)()


def _application(draft: Draft, signature: Signature) -> Sample:
    for _ in range(_TRIES):
        type_ = _result_type(draft, signature)
        if not draft.swarm.has(type_):
            break
        if result := valid_result(draft, signature.name, drawn_operands(draft, signature, type_, 1), type_):
            return result
    raise DeadEnd


def declare_function(draft: Draft) -> None:
    weights = draft.swarm.weights["operation"]
    if not (table := Table((name, usual) for name, usual in FUNCTIONS.items() if weights[name])):
        raise DeadEnd
    value = _application(draft, SIGNATURES[draft.choices.weighted(table)])
    if value.type not in draft.swarm.types:
        # A float that is not exact cannot always be cast, so it stays a float if it can.
        alike = [t for t in draft.swarm.types if scalar_of(t).is_float == scalar_of(value.type).is_float]
        value = without_loss(draft, value, draft.choices.pick(alike or draft.swarm.types))
    draft.declare(value, mutable=draft.choices.chance(draft.swarm.mutable_rate))

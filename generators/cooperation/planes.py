"""Operations across a plane. They stand only where it is known which units take part."""

from cubesmith.generators.cooperation.uniform_values import require_uniform, uniform_value
from cubesmith.generators.core.choices import Table
from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.expressions.conditions import draw_condition
from cubesmith.generators.expressions.conversions import convert, without_loss
from cubesmith.generators.expressions.observation import mix_into
from cubesmith.language import syntax as s
from cubesmith.language.operations import QUAD_UNITS, SIGNATURES, Form
from cubesmith.language.traversal import walk
from cubesmith.language.types import BOOL, U32, Type, scalar_of, with_scalar
from cubesmith.language.uniformity import NEEDS_UNIFORM_OPERAND

_ON_ONE_BOOL = ("plane_ballot", "plane_elect")


def _vote_operand(draft: Draft, name: str, type_: Type) -> Sample:
    if name not in _ON_ONE_BOOL and type_ != scalar_of(type_) and draft.choices.chance(0.6):
        return draft.expression(with_scalar(type_, BOOL), 2)
    if name in _ON_ONE_BOOL or draft.choices.chance(0.3):
        return draw_condition(draft)
    # One dissenting unit, so that some planes agree throughout and some do not.
    odd_unit, position = draft.choices.below(len(draft.active)), draft.sample(s.Position("ABSOLUTE_POS"))
    return draft.apply("not_equal" if name == "plane_all" else "equal", position, odd_unit)


def _product_operand(draft: Draft, type_: Type) -> Sample:
    """A product of many arbitrary values is zero, or past the range of a float."""
    scalar, value = scalar_of(type_), draft.expression(type_, 1)
    if not scalar.is_float:
        return draft.apply("bit_or", value, 1)
    is_below = draft.apply("less", value, draft.literal(scalar))
    sides = [draft.choices.pick(options) for options in ((-1.0, 1.25, 1.0), (1.0, 0.75, -1.0))]
    return draft.apply("select", is_below, *(draft.constant(scalar, side) for side in sides))


def _source_lane(draft: Draft, name: str) -> Sample:
    """Draws a lane that is mostly in the plane, and sometimes past its end."""
    choices = draft.choices
    if name == "plane_quad_broadcast":
        return draft.constant(U32, choices.below(QUAD_UNITS))
    limit = choices.pick((4, 8, 8, 32, 40, 128))
    if name == "plane_broadcast" or choices.chance(0.4):
        return draft.constant(U32, choices.below(limit))
    if name != "plane_shuffle":
        return uniform_value(draft, limit)
    bound = draft.sample(s.Position("PLANE_DIM")) if choices.chance(0.5) else draft.constant(U32, limit)
    return draft.apply("remainder", draft.expression(U32, 1), bound)


def _plane_operation(draft: Draft, type_: Type, depth: int) -> Sample:
    signature = SIGNATURES[name := draft.draw("plane")]
    if signature.scalars == (BOOL,):
        result = draft.apply(name, _vote_operand(draft, name, type_))
        if signature.form is Form.BALLOT and draft.choices.chance(0.7):
            result = draft.apply("lane", result, draft.constant(U32, 0))
        return convert(draft, result, type_)
    numeric = type_ if scalar_of(type_) in signature.scalars else with_scalar(type_, U32)
    if name.endswith("prod"):
        value = _product_operand(draft, numeric)
    elif depth and draft.choices.chance(0.2):
        value = _plane_operation(draft, numeric, depth - 1)
    else:
        value = draft.expression(numeric)
    lane = [_source_lane(draft, name)] if signature.form is Form.SHUFFLE else []
    result = draft.apply(name, value, *lane)
    if not result.is_tight(draft.active):
        raise DeadEnd
    if numeric == type_:
        return result
    return (
        draft.apply("greater", result, value)
        if scalar_of(type_) is BOOL
        else without_loss(draft, result, type_)
    )


def value_of_the_plane(draft: Draft, below: int) -> Sample:
    """A u32 under `below`, which all units of a plane share and which often differs from the next plane's."""
    name = draft.choices.pick(("plane_sum", "plane_max", "plane_min", "plane_xor", "plane_first"))
    if draft.choices.chance(0.5):
        own = draft.apply(
            "divide", draft.sample(s.Position("UNIT_POS")), draft.sample(s.Position("PLANE_DIM"))
        )
    else:
        own = draft.expression(U32, 1)
    return draft.apply("remainder", draft.apply(name, own), below)


def plane_statement(draft: Draft) -> None:
    require_uniform(draft)
    add_plane_operation(draft)


def _can_be_split(expression: s.Expression) -> bool:
    return not any(
        isinstance(node, s.Operation) and node.name in NEEDS_UNIFORM_OPERAND for node in walk(expression)
    )


def declare_fold_of_a_local(draft: Draft) -> s.Expression:
    """Returns the fold, which means something else wherever fewer units take part."""
    local = draft.pick(lambda v: v.type in draft.swarm.types and draft.sample(v.place).varies(draft.active))
    folds = Table(
        (name, weight)
        for name, weight in draft.swarm.weights["plane"].items()
        if SIGNATURES[name].form is Form.PLANE and name not in _ON_ONE_BOOL
        if scalar_of(local.type) in SIGNATURES[name].scalars
    )
    if not folds:
        raise DeadEnd
    fold = draft.apply(draft.choices.weighted(folds), draft.sample(local.place))
    if not fold.is_tight(draft.active):
        raise DeadEnd
    draft.declare(fold, mutable=False)
    return fold.expression


def add_plane_operation(draft: Draft, *, is_split: bool = False) -> None:
    sink = draft.pick_mutable(lambda v: v.type in draft.swarm.types) if draft.choices.chance(0.3) else None
    value = _plane_operation(draft, sink.type if sink else draft.local_type(), 1)
    if is_split and not _can_be_split(value.expression):
        raise DeadEnd
    if sink:
        mix_into(draft, sink.place, value)
    else:
        draft.declare(value, mutable=draft.choices.chance(draft.swarm.mutable_rate))

"""Branches, loops and jumps. Each nested block is rehearsed for the units that will reach it."""

from collections.abc import Callable

import numpy as np

from cubesmith.generators.core.draft import DeadEnd, Draft
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.scope import Variable
from cubesmith.generators.expressions.conditions import draw_condition
from cubesmith.generators.expressions.conversions import convert
from cubesmith.generators.expressions.observation import close_block
from cubesmith.generators.expressions.operations import observed_literal
from cubesmith.language import syntax as s
from cubesmith.language.types import BOOL, I32, INDICES, INTEGER_RANGE, U32, VOID, Scalar
from cubesmith.oracles.arithmetic.masks import Mask

Filler = Callable[[Draft], object]

# Once a run is this long, more loops would mostly cost oracle time.
_STEPS_FOR_LOOPS = 1500


def require_nestable(draft: Draft, *, loop: bool = False) -> None:
    if draft.block.depth >= draft.swarm.profile.block_depth:
        raise DeadEnd
    if loop and (draft.block.loops >= 2 or draft.interpreter.steps > _STEPS_FOR_LOOPS):
        raise DeadEnd


def _add_jump(draft: Draft) -> None:
    block = draft.block
    if block.can_break and draft.choices.chance(0.85):
        continues = draft.choices.below(2) and "continue" not in draft.swarm.absent
        draft.emit(s.Continue() if continues else s.Break())
    elif block.can_return:
        draft.emit(s.Return(None if block.returns == VOID else draft.expression(block.returns).expression))


def fill_block(draft: Draft, most: int, first: Filler | None = None) -> None:
    if first:
        draft.attempt(first)
    draft.add_statements(draft.choices.between(0 if first else 1, most))
    close_block(draft)


def _branch(draft: Draft, taken: Mask, first: Filler | None = None, *, jump_rate: float = 0.1) -> s.Block:
    taken = taken & draft.active
    # A jump that most units take would starve the code after it. Leaving the kernel starves the most.
    share = np.count_nonzero(taken) / np.count_nonzero(draft.active)
    may_jump = share <= (0.7 if draft.block.can_break or draft.block.calls else 0.35)
    with draft.nested(taken) as block:
        if jump_rate < 1 or draft.choices.chance(0.4):
            fill_block(draft, 3 if share else 1, first)
        if may_jump and draft.choices.chance(jump_rate):
            draft.attempt(_add_jump)
    return tuple(block.statements)


def branch(draft: Draft, each: Filler | None = None) -> None:
    """An `if`. `each` starts both sides."""
    require_nestable(draft)
    condition = draw_condition(draft)
    then = _branch(draft, condition.values, each)
    otherwise = _branch(draft, ~condition.values, each) if each or draft.choices.chance(0.5) else ()
    if not then and not otherwise:
        raise DeadEnd
    draft.emit(s.If(condition.expression, then, otherwise))


def _condition_of_jump(draft: Draft) -> Sample:
    """Most conditions are the same in each of a unit's passes, so this often makes one that is not."""
    choices, counter = draft.choices, draft.block.counter
    if not (counter and draft.block.variables.get(counter.name) is counter and choices.chance(0.6)):
        return draw_condition(draft)
    passes = convert(draft, draft.sample(counter.place), U32)
    at = draft.apply("add", draft.sample(s.Position("ABSOLUTE_POS")), passes)
    return draft.apply("equal", draft.apply("remainder", at, choices.between(2, 4)), 1)


def guarded_jump(draft: Draft) -> None:
    block = draft.block
    if not (block.can_break or (block.can_return and (block.calls or draft.choices.chance(0.3)))):
        raise DeadEnd
    condition = _condition_of_jump(draft)
    if condition.numbers(draft.active).mean() > 0.5:
        condition = draft.apply("not", condition)
    if not (body := _branch(draft, condition.values, jump_rate=1)):
        raise DeadEnd
    draft.emit(s.If(condition.expression, body))


def _small_value(draft: Draft, scalar: Scalar, count: int) -> Sample:
    """A run-time value from 0 to `count - 1`."""
    value = draft.expression(scalar, 1)
    if count & (count - 1) == 0:
        return draft.apply("bit_and", value, count - 1)
    if scalar is I32 and "floor_mod" in draft.swarm.absent:
        return draft.apply("remainder", draft.apply("bit_and", value, 2**31 - 1), count)
    return draft.apply("floor_mod" if scalar is I32 else "remainder", value, count)


def switch(draft: Draft) -> None:
    require_nestable(draft)
    choices, scalar = draft.choices, draft.choices.pick(INDICES)
    if choices.chance(0.3):
        selector = draft.expression(scalar, 1)
    else:
        selector = _small_value(draft, scalar, choices.between(3, 6))
    arms, used, rest = [], set[int](), draft.active
    for _ in range(choices.between(1, 3)):
        drawn = [
            draft.literal(scalar) if choices.chance(0.15) else observed_literal(draft, selector)
            for _ in range(choices.pick((1, 1, 2, 3)))
        ]
        if labels := tuple(sorted({int(label.values[0]) for label in drawn} - used)):
            used.update(labels)
            taken = np.isin(selector.values, labels)
            arms.append(s.Arm(labels, _branch(draft, taken, jump_rate=0.25)))
            rest = rest & ~taken
    default = _branch(draft, rest, jump_rate=0.25) if choices.chance(0.7) else ()
    draft.emit(s.Switch(selector.expression, tuple(arms), default))


def _range(draft: Draft, scalar: Scalar) -> tuple[Sample, Sample, Sample]:
    choices, limits = draft.choices, INTEGER_RANGE[scalar]
    trips, stride = choices.between(2, 3 if draft.block.loops else 5), choices.pick((1, 1, 1, 2, 3))
    step = draft.constant(scalar, stride)
    match choices.pick(("literal", "literal", "literal", "stop", "stop", "start", "step", "edge", "down")):
        case "stop":
            stop = draft.apply("add", _small_value(draft, scalar, trips), choices.below(3))
            return draft.constant(scalar, 0), stop, draft.constant(scalar, 1)
        case "start":
            return _small_value(draft, scalar, 3), draft.constant(scalar, trips * stride), step
        case "step":
            step = draft.apply("add", _small_value(draft, scalar, 2), step)
            first = 0
        case "edge":
            first = choices.pick((limits.stop - 1 - trips * stride, limits.start, limits.stop // 2 - 2))
        case "down" if scalar is I32 and "descending-ranges" not in draft.swarm.absent:
            first, stride = choices.between(0, 6), -stride
            step = draft.constant(I32, stride)
        case _:
            first = choices.pick((0, 0, 1, -2 if scalar is I32 else 2))
    return draft.constant(scalar, first), draft.constant(scalar, first + trips * stride), step


def for_loop(draft: Draft, first: Filler | None = None) -> None:
    require_nestable(draft, loop=True)
    scalar = draft.choices.pick((U32, I32))
    start, stop, step = _range(draft, scalar)
    trips = -((start.values.astype(np.int64) - stop.values) // step.values)
    counter = draft.fresh_name("i")
    with draft.nested(draft.active & (trips > 0), loop=True) as block:
        # Each unit rehearses a different pass, so the body is written with every counter value in view.
        passes = np.arange(len(trips)) % np.maximum(trips, 1)
        values = (start.values + passes * step.values).astype(start.values.dtype)
        draft.bind_counter(Variable(counter, scalar), values)
        fill_block(draft, 5, first)
    if not block.statements:
        raise DeadEnd
    draft.emit(s.For(counter, start.expression, stop.expression, step.expression, tuple(block.statements)))


def while_loop(draft: Draft, first: Filler | None = None) -> None:
    """Runs on fuel that only the head of the body touches, so `continue` cannot make it endless."""
    require_nestable(draft, loop=True)
    choices, scalar = draft.choices, draft.choices.pick((U32, I32))
    amount = draft.apply("add", _small_value(draft, scalar, 4), 1)
    fuel = draft.declare(amount, mutable=True, name=draft.fresh_name("n"))
    fuel.writable, fuel.pinned = False, True
    test = draft.apply(choices.pick(("greater", "not_equal")), draft.sample(fuel.place), 0).expression
    tests_inside = choices.chance(0.25)
    if not tests_inside and choices.chance(0.3):
        test = s.ShortCircuit("and", test, draw_condition(draft).expression)
    operator = choices.pick(("subtract", "shift_right"))
    with draft.nested(draft.active & draft.sample(test).values, loop=True) as block:
        if tests_inside:
            draft.emit(s.If(s.operation("not", test), (s.Break(),)))
        draft.emit(s.Assign(fuel.place, s.Literal(scalar if operator == "subtract" else U32, 1), operator))
        fill_block(draft, 4, first)
    draft.emit(s.While(s.Literal(BOOL, True) if tests_inside else test, tuple(block.statements)))
    fuel.writable, fuel.pinned, fuel.unread = True, False, False

"""Tensor parameters, their shapes and strides, and the statements that read and write them."""

import math
from dataclasses import replace

from cubesmith.generators.core.choices import Choices
from cubesmith.generators.core.draft import Draft
from cubesmith.generators.core.numbers import draw_data
from cubesmith.generators.core.scope import Variable
from cubesmith.generators.core.swarm import Swarm
from cubesmith.generators.expressions.conversions import convert, mixing_operation
from cubesmith.language import syntax as s
from cubesmith.language.case import Contents, Launch
from cubesmith.language.types import BOOL, Buffer, element_of, scalar_of, shape_of, with_scalar

_POSITION = s.Position("ABSOLUTE_POS")


def draw_tensors(choices: Choices, swarm: Swarm) -> list[Variable]:
    """Inputs and results with one number of lanes, so that a position means the same in each."""
    first = choices.pick(swarm.types)
    elements = [type_ for type_ in swarm.types if shape_of(type_) == shape_of(first)]
    inputs = [choices.pick(elements) for _ in range(choices.between(1, 3))]
    options = [*inputs, *inputs, with_scalar(first, BOOL)]
    results = [choices.pick(options) for _ in range(choices.pick((1, 1, 2, 3)))]
    types = {f"tensor{at}": Buffer(element, False, tensor=True) for at, element in enumerate(inputs)}
    for at, element in enumerate(results):
        types[f"result{at}"] = Buffer(element, True, tensor=True, result=True)
    # They are hidden from other statements, whose reads at other positions would rule out any mapping.
    return [Variable(name, type_, writable=type_.writable, hidden=True) for name, type_ in types.items()]


def _draw_shape(choices: Choices, scalars: int) -> tuple[int, ...]:
    sizes = []
    for _ in range(choices.below(4)):
        sizes.append(choices.pick([n for n in range(1, max(scalars, 3)) if scalars % n == 0]))
        scalars //= sizes[-1]
    return tuple(choices.shuffled([*sizes, scalars]))


def draw_strides(choices: Choices, shape: tuple[int, ...], *, gaps: bool) -> tuple[int, ...]:
    """Contiguous or transposed. With `gaps`, also padded, stepped, or zero to broadcast."""
    order = choices.shuffled(range(len(shape))) if choices.chance(0.4) else list(range(len(shape)))
    strides, span = [0] * len(shape), choices.pick((1, 1, 2)) if gaps else 1
    for axis in reversed(order):
        strides[axis] = 0 if gaps and choices.chance(0.15) else span
        span = span * shape[axis] + (choices.below(3) if gaps else 0) if strides[axis] else span
    return tuple(strides)


def tensor_contents(
    choices: Choices, tensor: Variable, shape: tuple[int, ...], length: int, *, gaps: bool
) -> Contents:
    """Leaves room for at least `length` elements, so that a plain read or a mapping stays in bounds."""
    layout = Contents(length, None, shape, draw_strides(choices, shape, gaps=gaps))
    length = max(length, math.ceil(layout.reach / tensor.lanes))
    data = None if tensor.writable else draw_data(choices, scalar_of(tensor.type), length * tensor.lanes)
    return replace(layout, length=length, scalars=data)


def with_new_tensors(choices: Choices, tensors: list[Variable], launch: Launch, length: int) -> Launch:
    """Results of `length` elements, and inputs that broadcast to their shape."""
    shape, contents = _draw_shape(choices, length * tensors[0].lanes), {}
    for tensor in tensors:
        tensor_shape = shape
        if not tensor.writable and choices.chance(0.5):
            last_axes = shape[choices.below(len(shape)) :]
            tensor_shape = tuple(1 if choices.chance(0.3) else size for size in last_axes)
        gaps = not tensor.writable and choices.chance(0.55)
        contents[tensor.name] = tensor_contents(choices, tensor, tensor_shape, length, gaps=gaps)
    return replace(launch, arguments={**launch.arguments, **contents})


def read_tensors(draft: Draft, tensors: list[Variable]) -> list[Variable]:
    """Sends surplus units away, then loads a local from each input."""
    draft.emit(s.If(s.operation("greater_equal", _POSITION, s.Length(tensors[-1].name)), (s.Return(),)))
    loaded = [
        draft.declare(draft.sample(s.tensor_query("read", tensor.place, _POSITION)), mutable=False)
        for tensor in tensors
        if not tensor.writable
    ]
    for variable in loaded:
        variable.pinned = True
    return loaded


def write_result(result: Variable, loaded: list[Variable], draft: Draft) -> None:
    element = element_of(result.type)
    value = draft.expression(element)
    for variable in [v for v in loaded if v.unread] or [draft.choices.pick(loaded)]:
        part = draft.sample(variable.place)
        if scalar_of(element) is BOOL and scalar_of(part.type) is not BOOL:
            part = draft.apply("greater", part, draft.literal(scalar_of(part.type)))
        mixed = draft.apply(mixing_operation(draft, element), value, convert(draft, part, element))
        value = mixed if mixed.is_tight(draft.active) else value
    draft.emit(s.Assign(s.indexed(result.place, _POSITION), value.expression))

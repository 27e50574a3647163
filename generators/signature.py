"""A kernel's parameters, and launches for them."""

import math
from dataclasses import replace

from generators.choices import Choices, Table
from generators.numbers import draw_data, draw_number
from generators.ownership import TABLE, draw_owner
from generators.scope import OutputPlan, Variable
from generators.swarm import Swarm
from kernel_language import syntax as s
from kernel_language.case import Argument, Contents, Extent, Launch
from kernel_language.types import U32, Buffer, Line, Scalar, element_of, scalar_count, scalar_of

# Mostly small, for a quick oracle, but some cubes span several planes and end in a partial one.
_UNITS_PER_CUBE = Table([(4, 2), (1, 1), (3, 1), (6, 3), (8, 5), (12, 4), (16, 3), (30, 1), (36, 1), (64, 1)])


def _factored(choices: Choices, total: int) -> Extent:
    if choices.chance(0.4):
        return (total, 1, 1)
    z = choices.pick([n for n in range(1, total + 1) if total % n == 0])
    y = choices.pick([n for n in range(1, total + 1) if total // z % n == 0])
    return (total // z // y, y, z)


def draw_signature(choices: Choices, swarm: Swarm, statements: int) -> tuple[list[Variable], Launch]:
    per_cube = choices.weighted(_UNITS_PER_CUBE)
    cubes = choices.pick((1, 2) if per_cube > 16 else (2, 3, 4) if per_cube > 4 else (4, 6, 8, 12))
    units, checked = per_cube * cubes, choices.chance(0.5)
    variables: list[Variable] = []
    arguments: dict[str, Argument] = {}
    for number, type_ in enumerate([*swarm.types, *([U32] if choices.chance(0.4) else [])]):
        length = choices.pick((min(units, 32), choices.between(3, 24)))
        variables.append(Variable(f"in{number}", Buffer(type_, writable=False), length=length))
    for number in range(choices.below(4)):
        variables.append(
            Variable(f"s{number}", choices.pick((swarm.draw_scalar(choices), scalar_of(swarm.types[0]))))
        )
    for number, type_ in enumerate(swarm.types):
        slots = 4 + statements // (3 * len(swarm.types))
        output = _draw_output(choices, swarm, f"out{number}", type_, units, slots, checked)
        variables.append(output)
        arguments[output.name] = _output_contents(choices, output)
    if not all(variable.plan.portable for variable in variables if variable.plan):
        variables.append(Variable(TABLE.root, TABLE.type, length=units))
    launch = Launch(_factored(choices, per_cube), _factored(choices, cubes), checked, arguments)
    return choices.shuffled(variables), with_new_inputs(choices, variables, launch)


def _draw_output(
    choices: Choices, swarm: Swarm, name: str, type_: Scalar | Line, units: int, slots: int, checked: bool
) -> Variable:
    form = choices.weighted(swarm.tables["owner"])
    owner = draw_owner(choices, form, units)
    if choices.chance(0.5):
        plan = OutputPlan(owner.number, form != "table", slots, stride=owner.span)
    else:
        plan = OutputPlan(
            s.operation("multiply", owner.number, s.Literal(U32, slots)), form != "table", slots, stride=1
        )
    # A checked launch may leave the last units short of room, so that their writes must be dropped.
    missing = choices.between(1, slots) if checked and choices.chance(0.3) else 0
    length = owner.span * slots - missing
    return Variable(
        name, Buffer(type_, writable=True), writable=True, length=length, plan=plan, base=plan.base
    )


def _output_contents(choices: Choices, output: Variable) -> Contents:
    assert output.plan
    if not choices.chance(0.5):
        return Contents(output.length)
    output.plan.readable = list(range(output.plan.slots))
    initial = draw_number(choices, scalar_of(output.type), edge_rate=0, wide_rate=0)
    return Contents(output.length, (initial,) * (output.length * scalar_count(element_of(output.type))))


def with_new_inputs(choices: Choices, parameters: list[Variable], launch: Launch) -> Launch:
    arguments = dict(launch.arguments)
    for variable in parameters:
        scalar = scalar_of(variable.type)
        if variable.name == TABLE.root:
            arguments[variable.name] = Contents(
                variable.length, tuple(choices.bulk().shuffled(range(variable.length)))
            )
        elif not isinstance(variable.type, Buffer):
            arguments[variable.name] = draw_number(choices, scalar, edge_rate=0.2)
        elif not variable.writable:
            count = variable.length * scalar_count(variable.type.element)
            arguments[variable.name] = Contents(variable.length, draw_data(choices, scalar, count))
    return replace(launch, arguments=arguments)


def another_launch(choices: Choices, parameters: list[Variable], first: Launch) -> Launch:
    """New inputs, and sometimes a setting changed, which the kernel cache must notice."""
    launch = with_new_inputs(choices, parameters, first)
    match choices.below(8):
        case 5:
            return replace(launch, cube_count=_factored(choices, math.prod(first.cube_count)))
        case 6:
            return replace(launch, cube_dim=_factored(choices, math.prod(first.cube_dim)))
        case 7:
            return replace(launch, checked=not first.checked)
    return launch

"""A kernel's parameters, and launches for them."""

from collections.abc import Iterator
from dataclasses import replace

from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.numbers import draw_data, draw_elements, draw_number
from cubesmith.generators.core.scope import OutputPlan, Tile, Variable
from cubesmith.generators.core.swarm import Swarm
from cubesmith.generators.core.weights import ATOMICS, PLANES, SHARED_MEMORY
from cubesmith.generators.launches.ownership import TABLE, draw_owner
from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import AGGREGATE_ATOMICS
from cubesmith.language.case import Argument, Contents, Extent, Launch
from cubesmith.language.features import ORDERED_ATOMICS, SPECIAL_FLOATS
from cubesmith.language.types import F32, INDICES, U32, Buffer, Line, Scalar, Value, scalar_of
from cubesmith.oracles.expectation import PLANE_SIZES

# Mostly small, for a quick oracle, but some cubes span several planes and end in a partial one.
_UNITS_PER_CUBE = Table([(4, 2), (1, 1), (3, 1), (6, 3), (8, 5), (12, 4), (16, 3), (30, 1), (36, 1), (64, 1)])
# Whole planes of 8 and of 32, one unit more or fewer, and less than one plane.
_UNITS_IN_PLANES = Table({
    8: 2, 1: 1, 5: 1, 7: 1, 9: 1, 12: 2, 16: 2, 31: 1, 32: 4, 33: 2, 40: 2, 48: 1, 64: 4, 65: 1, 96: 1,
    128: 1, 256: 1,
}.items())  # fmt: skip

_WIDEST_PLANE = max(PLANE_SIZES)

# A permutation of the units of a cube.
PARTNERS = s.Place(Buffer(U32, writable=False), "partners")

# Units contend for the elements of the first, and keep the old values in the second.
QUEUE, TICKETS = "queue", "tickets"
_TICKETS_EACH = 5
SPECIALS = "specials"  # a sum with anything else would hide the sign of a zero, and a NaN hides the rest
_SPECIALS_EACH = 32


def factored(choices: Choices, total: int) -> Extent:
    if not total or choices.chance(0.4):
        return (total, 1, 1)
    z = choices.pick([n for n in range(1, min(total, limits.CUBE_DIM[2]) + 1) if total % n == 0])
    y = choices.pick([n for n in range(1, total + 1) if total // z % n == 0])
    return (total // z // y, y, z)


def draw_signature(choices: Choices, swarm: Swarm, statements: int) -> tuple[list[Variable], Launch]:
    per_cube = choices.weighted(_UNITS_IN_PLANES if swarm.is_collective else _UNITS_PER_CUBE)
    cubes = choices.pick(
        (1,) if per_cube > 96 else (1, 2) if per_cube > 16 else (2, 3, 4) if per_cube > 4 else (4, 6, 8, 12)
    )
    if swarm.profile.is_gradient:  # the oracle's work grows with the units times the inputs
        per_cube, cubes = choices.pick((2, 3, 4, 6)), choices.between(1, 2)
    if PLANES in swarm.families and "partial-planes" in swarm.absent:
        per_cube, cubes = -(-per_cube // _WIDEST_PLANE) * _WIDEST_PLANE, min(cubes, 2 - (per_cube > 96))
    units, checked = per_cube * cubes, choices.chance(0.5)
    variables: list[Variable] = []
    arguments: dict[str, Argument] = {}
    for number, type_ in enumerate([*swarm.types, *([U32] if choices.chance(0.4) else [])]):
        length = choices.pick((min(units, 32), choices.between(3, 8 if swarm.profile.is_gradient else 24)))
        variables.append(Variable(f"in{number}", Buffer(type_, writable=False), uniform=True, length=length))
    for number in range(choices.below(4)):
        scalar = choices.pick((swarm.draw_scalar(choices), scalar_of(swarm.types[0])))
        variables.append(Variable(f"s{number}", scalar, uniform=True))
    for number, type_ in enumerate(swarm.types):
        slots = 4 + statements // (3 * len(swarm.types))
        output = _draw_output(choices, swarm, f"out{number}", type_, units, slots, checked)
        variables.append(output)
        arguments[output.name] = _output_contents(choices, output)
    if not all(variable.plan.portable for variable in variables if variable.plan):
        variables.append(Variable(TABLE.root, TABLE.type, length=units))
    for variable, contents in _common_outputs(choices, swarm, per_cube, units):
        variables.append(variable)
        arguments[variable.name] = contents
    if swarm.records:
        source = Buffer(choices.pick(swarm.records), writable=False)
        variables.append(Variable("records", source, length=choices.between(2, 6)))
    for variable, contents in _record_outputs(choices, swarm, units) if swarm.records else ():
        variables.append(variable)
        arguments[variable.name] = contents
    if SHARED_MEMORY in swarm.families:
        variables.append(Variable(PARTNERS.root, PARTNERS.type, length=per_cube))
    is_flat = PLANES in swarm.families and "planes-in-3d-cubes" in swarm.absent
    cube_dim = (per_cube, 1, 1) if is_flat else factored(choices, per_cube)
    has_specials = SPECIAL_FLOATS in swarm.families
    launch = Launch(cube_dim, factored(choices, cubes), checked, arguments, special_floats=has_specials)
    return variables, with_new_inputs(choices, variables, launch)


def _common_outputs(
    choices: Choices, swarm: Swarm, per_cube: int, units: int
) -> Iterator[tuple[Variable, Contents]]:
    """Outputs that are not divided among the units."""

    def output(name: str, type_: Buffer, tile: Tile, length: int) -> tuple[Variable, Contents]:
        variable = Variable(name, type_, writable=True, tile=tile, length=length)
        return variable, Contents(length, draw_data(choices, scalar_of(type_), length * variable.lanes))

    def atomic() -> Buffer:
        return Buffer(choices.pick(INDICES), writable=True, atomic=True)

    if SHARED_MEMORY in swarm.families and choices.chance(0.35):
        is_atomic = ATOMICS in swarm.families and choices.chance(0.5)
        scratch = atomic() if is_atomic else Buffer(choices.pick(swarm.types), writable=True)
        first = s.operation("multiply", s.Position("CUBE_POS"), s.Position("CUBE_DIM"))
        yield output("scratch", scratch, Tile(per_cube, start=first), units)
    if ATOMICS in swarm.families:
        for number in range(choices.between(1, 3)):
            bins = choices.pick((1, 2, 5, 8, 17))
            is_float = choices.chance(0.2) and "float-atomics" not in swarm.absent
            is_float &= SPECIAL_FLOATS not in swarm.families
            type_ = Buffer(F32, writable=True, atomic=True) if is_float else atomic()
            yield output(f"bins{number}", type_, Tile(bins, "launch"), bins)
        if choices.chance(0.7):
            yield output("cells", atomic(), Tile(units, "unit"), units)
    if SPECIAL_FLOATS in swarm.families:
        floats = [type_ for type_ in swarm.types if scalar_of(type_).is_float]
        special = choices.pick(floats)
        special = scalar_of(special) if choices.chance(0.5) else special  # most identities are for scalars
        yield _set_aside(SPECIALS, special, units, _SPECIALS_EACH)
    if ORDERED_ATOMICS in swarm.families:
        type_, cells = atomic(), choices.pick((1, 2, 3, 7))
        queue, contents = output(QUEUE, type_, Tile(cells, "launch"), cells)
        yield replace(queue, hidden=True), contents
        yield _set_aside(TICKETS, type_.element, units, _TICKETS_EACH)


def _set_aside(name: str, element: Value, units: int, slots: int) -> tuple[Variable, Contents]:
    """An output that only one family of statements writes."""
    plan, type_ = OutputPlan(s.Position("ABSOLUTE_POS"), True, slots, units), Buffer(element, writable=True)
    output = Variable(
        name, type_, writable=True, hidden=True, length=units * slots, plan=plan, base=plan.base
    )
    return output, Contents(output.length)


def _record_outputs(choices: Choices, swarm: Swarm, units: int) -> Iterator[tuple[Variable, Contents]]:
    """Each unit owns the element at its position. A last one is for all to contend for."""
    has_atomics = ATOMICS in swarm.families and AGGREGATE_ATOMICS not in swarm.absent
    for name in ("kept", "counters")[: 1 + has_atomics]:
        type_ = Buffer(choices.pick(swarm.records), writable=True, atomic=name == "counters")
        scalars = draw_elements(choices, type_.element, 1) * (units + 1)
        yield (
            Variable(name, type_, writable=True, hidden=True, length=units + 1),
            Contents(units + 1, scalars),
        )


def _draw_output(
    choices: Choices, swarm: Swarm, name: str, type_: Scalar | Line, units: int, slots: int, checked: bool
) -> Variable:
    form = choices.weighted(swarm.tables["owner"])
    owner = draw_owner(choices, form, units)
    if choices.chance(0.5):
        base, stride = owner.number, owner.span
    else:
        base, stride = s.operation("multiply", owner.number, s.Literal(U32, slots)), 1
    plan = OutputPlan(base, form != "table", slots, stride)
    # A checked launch may leave the last units short of room, so that their writes must be dropped.
    may_overrun = checked and "buffer-out-of-bounds" not in swarm.absent
    missing = choices.between(1, slots) if may_overrun and choices.chance(0.3) else 0
    length = max(owner.span * slots - missing, 1)
    return Variable(name, Buffer(type_, writable=True), writable=True, length=length, plan=plan, base=base)


def _output_contents(choices: Choices, output: Variable) -> Contents:
    assert output.plan
    if not choices.chance(0.5):
        return Contents(output.length)
    output.plan.readable = list(range(output.plan.slots))
    initial = draw_number(choices, scalar_of(output.type), edge_rate=0, wide_rate=0)
    return Contents(output.length, (initial,) * (output.length * output.lanes))


def with_new_inputs(choices: Choices, parameters: list[Variable], launch: Launch) -> Launch:
    arguments = dict(launch.arguments)
    for variable in parameters:
        if variable.name in (TABLE.root, PARTNERS.root):
            order = choices.bulk().shuffled(range(variable.length))
            arguments[variable.name] = Contents(variable.length, tuple(order))
        elif not isinstance(variable.type, Buffer):
            arguments[variable.name] = draw_number(choices, scalar_of(variable.type), edge_rate=0.2)
        elif not (variable.writable or variable.type.tensor):
            scalars = draw_elements(choices, variable.type.element, variable.length)
            arguments[variable.name] = Contents(variable.length, scalars)
    return replace(launch, arguments=arguments)

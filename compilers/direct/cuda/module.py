"""A CUDA module: its parameters, the definitions that it needs, and its kernel."""

import math

from cubesmith.compilers.builtin.emitters.printer import ENTRY_POINT
from cubesmith.compilers.direct.cuda import operations, planes, statements, values, violations
from cubesmith.compilers.direct.cuda.rows import INCLUDES, PLANE_IDS, ROWS, SPLIT_ROWS, SUPPORT
from cubesmith.compilers.printing import launches
from cubesmith.compilers.printing.code import Access, Memory
from cubesmith.compilers.printing.hooks import Hooks
from cubesmith.compilers.printing.placement import packed, placement_of, round_up, spacings_of
from cubesmith.compilers.printing.printer import Printer
from cubesmith.compilers.printing.values import struct_definition
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import POISON_BYTE, Case, Contents
from cubesmith.language.encoding import to_bytes
from cubesmith.language.types import Buffer, byte_count, scalar_of
from cubesmith.language.uniformity import splits_planes
from cubesmith.runtimes.core.artifact import Artifact, Binding, Module

_HOOKS = Hooks(
    type_text=values.type_text,
    expression=values.expression,
    part=values.part,
    load=values.load,
    apply=operations.apply,
    declare=statements.declare,
    function_header=statements.function_header,
    pass_reference=statements.pass_reference,
    atomic=statements.atomic,
    barrier=statements.barrier,
    before_statement=violations.before_statement,
    branch=planes.branch,
    loop=statements.loop,
)


def print_cuda(case: Case) -> Artifact:
    """The case must have one launch."""
    p = Printer(case, SPLIT_ROWS if splits_planes(case) else ROWS, _HOOKS)
    artifact = launches.print_launch(p, _ModuleWriter(p))
    return artifact.breaking(p.violation_in(artifact.modules[0].source))


class _ModuleWriter:
    def __init__(self, p: Printer) -> None:
        self.p = p
        self.bindings: list[Binding] = []
        self.parameters: list[str] = []

    def bind_buffer(self, name: str, type_: Buffer, contents: Contents) -> Memory:
        p, placed = self.p, placement_of(type_.element, values.placement)
        pointer = p.rows.buffers[type_.writable].format(p.type_name(type_.element))
        # `__restrict__` would also promise that no other unit writes what this one reads.
        is_private = not (type_.writable and p.is_collective) and not type_.atomic
        restrict = " __restrict__" * (is_private and p.style.chooses("restrict", type_))
        self.parameters.append(f"{pointer}{restrict} {name}")
        spacings = spacings_of(type_.element, placed, contents.length, keeps_padding=False)
        data = packed(type_.element, contents, spacings, round_up(placed.stride * max(contents.length, 1), 4))
        self.bindings.append(Binding(data, type_.writable))
        return Memory(type_, contents, pointer, spacings=spacings if is_aggregate(type_) else {})

    def bind_scalars(self, parameters: list[s.Parameter]) -> dict[str, Access]:
        p, names, members, data = self.p, {}, [], b""
        for number, parameter in enumerate(parameters):
            stored = scalar_of(launches.as_stored(scalar_of(parameter.type)))
            data = _padded(data, byte_count(stored)) + to_bytes(stored, p.launch.scalar(parameter.name))
            members.append(f"{p.type_name(stored)} x{number};")
            names[parameter.name] = launches.scalar_argument(p, parameter, f"arguments->x{number}")
        if parameters:
            p.definitions.append(struct_definition(p, "Arguments", members))
            self.parameters.append("const Arguments* arguments")
            self.bindings.append(Binding(_padded(data, 8), False))
        return names

    def finish(self, body: list[str]) -> Module:
        p, units = self.p, math.prod(self.p.launch.cube_dim)
        if p.ids_in(body):
            unit = p.expression(s.Position("UNIT_POS")).text
            ids = {name: row.format(unit=unit, units=units) for name, row in PLANE_IDS.items()}
            body = [f"const unsigned {name} = {text};" for name, text in ids.items()] + body
        bounds = f"__launch_bounds__({units}) " * p.style.chooses("attributes", "bounds")
        parameters = ",".join(f"\n    {parameter}" for parameter in self.parameters)
        header = f'extern "C" __global__ void {bounds}{ENTRY_POINT}({parameters}\n)'
        source = "\n\n".join([*p.definitions, "\n".join(p.block(header, body))])
        includes = [line for feature, line in INCLUDES.items() if feature in p.needs]
        support = [text for name, text in SUPPORT.items() if name in source]
        return Module("\n\n".join([*includes, *support, source]) + "\n", ENTRY_POINT)


def _padded(data: bytes, alignment: int) -> bytes:
    return data.ljust(round_up(len(data), alignment), bytes([POISON_BYTE]))

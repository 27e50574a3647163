"""Prints the whole kernel of one launch as an artifact, for a language that one of our runtimes runs."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import cycle, islice
from typing import Protocol

from cubesmith.compilers.printing import places, statements
from cubesmith.compilers.printing.code import STORAGE, Access, Code, Memory
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import leaves_of
from cubesmith.language.case import Contents, adjoint_name, buffers_of, referred
from cubesmith.language.features import PLANES_APART
from cubesmith.language.text.function_reader import read_block
from cubesmith.language.types import (
    BOOL,
    U32,
    Array,
    Buffer,
    Struct,
    Value,
    scalar_count,
    scalar_of,
    with_scalar,
)
from cubesmith.language.uniformity import takes_planes_apart
from cubesmith.runtimes.core.artifact import Artifact, Binding, Dispatch, Module

PLANE_SIZE = "plane_size"  # the buffer in which a kernel with planes reports their size
_PLANE_REPORT = "if ABSOLUTE_POS == 0:\n    report[0] = PLANE_DIM"

_Bound = dict[
    str, tuple[int, str, Memory]
]  # by name in the case: a binding's number, printed name and memory


class ModuleWriter(Protocol):
    """What a language puts around the kernel's body. Each `bind` adds to the bindings."""

    bindings: list[Binding]

    def bind_buffer(self, name: str, type_: Buffer, contents: Contents) -> Memory: ...

    def bind_scalars(self, parameters: list[s.Parameter]) -> dict[str, Access]: ...

    def finish(self, body: list[str]) -> Module: ...


def print_launch(p: Printer, writer: ModuleWriter) -> Artifact:
    kernel, launch = p.case.kernel, p.launch
    inputs, outputs = (buffers_of(kernel.parameters, writable=writable) for writable in (False, True))
    in_place = {referred(output, outputs): referred(source, inputs) for output, source in launch.in_place}
    names: dict[str, Access] = {}
    bound: _Bound = {}
    for name, type_ in (inputs | outputs).items():
        if source := in_place.get(name):
            number, text, memory = bound[source]
            memory = replace(memory, contents=launch.contents(name))
        else:
            number, text = len(writer.bindings), p.fresh("output" if type_.writable else "input")
            is_overwritten = name in in_place.values()
            stored = Buffer(as_stored(type_.element), type_.writable or is_overwritten, type_.atomic)
            memory = writer.bind_buffer(text, stored, launch.contents(name))
            if name in launch.read_as and not is_overwritten:
                memory = replace(memory, read_as=launch.contents(launch.read_as[name]))
        bound[name], names[name] = (number, text, memory), Access(Code(text, type_), memory.space, memory)
    names |= writer.bind_scalars([each for each in kernel.parameters if not isinstance(each.type, Buffer)])
    results = (
        _bind_adjoints(p, writer, bound) if p.case.is_gradient else {name: bound[name] for name in outputs}
    )
    report = _report_plane_size(p, writer) if p.uses_planes else None
    statements.function_body(p, kernel, names)
    dispatch = Dispatch(
        0,
        launch.cube_dim,
        launch.cube_count,
        tuple(writer.bindings),
        outputs={
            name + leaf.suffix: at
            for name, (at, _, held) in results.items()
            for leaf in leaves_of(held.type.element)
        },
        plane_report=report,
        spacings={
            name + suffix: own
            for name, (_, _, held) in results.items()
            for suffix, own in held.spacings.items()
        },
    )
    return Artifact((writer.finish(p.lines),), (dispatch,), frozenset(p.needs))


def _bind_adjoints(p: Printer, writer: ModuleWriter, bound: _Bound) -> _Bound:
    """A flat buffer for each one of floats. Those of outputs hold the seeds, and the others are returned."""
    results = {}
    for name, (_, text, memory) in bound.items():
        if (scalar := scalar_of(memory.type)).is_float:
            count = memory.contents.length * scalar_count(memory.type.element)
            start = tuple(islice(cycle(p.launch.seeds if memory.type.writable else (0.0,)), count))
            number, text = len(writer.bindings), adjoint_name(text)
            adjoint = writer.bind_buffer(text, Buffer(scalar, writable=True), Contents(count, start))
            if not memory.type.writable:
                results[adjoint_name(name)] = number, text, adjoint
    return results


def merged(printed: Mapping[int, Artifact]) -> Artifact:
    """One artifact of each launch's own, by its position. Launches with the same source share a module."""
    # One refusal would stand for all, so an invalid module goes alone.
    printed = next(({at: own} for at, own in printed.items() if own.violation), printed)
    modules = list(dict.fromkeys(own.modules[0] for own in printed.values()))
    dispatches = (
        replace(own.dispatches[0], module=modules.index(own.modules[0]), launch=at)
        for at, own in printed.items()
    )
    needs = frozenset().union(*(own.needs for own in printed.values()))
    return Artifact(
        tuple(modules),
        tuple(dispatches),
        needs,
        violation=max((own.violation for own in printed.values()), default=""),
    )


def _report_plane_size(p: Printer, writer: ModuleWriter) -> int:
    p.needs.update(["planes", *[PLANES_APART] * takes_planes_apart(p.case)])
    number, type_ = len(writer.bindings), Buffer(U32, writable=True)
    memory = writer.bind_buffer(PLANE_SIZE, type_, Contents(1))
    with p.scoped(names={"report": Access(Code(PLANE_SIZE, type_), STORAGE, memory)}):
        p.emit(*statements.block(p, read_block(_PLANE_REPORT, {"report": type_})))
    return number


def scalar_argument(p: Printer, parameter: s.Parameter, text: str) -> Access:
    """The parameter, whose stored form `text` reads."""
    code = places.converted(p, Code(text, as_stored(scalar_of(parameter.type))), scalar_of(parameter.type))
    return Access(replace(code, is_stable=True))


def as_stored(type_: Value) -> Value:
    if isinstance(type_, Array | Struct):  # they hold no bools
        return type_
    return with_scalar(type_, U32 if scalar_of(type_) is BOOL else scalar_of(type_))

"""The bindings of a kernel and the bytes that a launch puts in them.

In order: inputs, outputs, `info` (the length of each of those), then one `scalars_<type>` for each type of
scalar argument. Every value takes four bytes, a bool being a u32.
"""

from dataclasses import dataclass

import numpy as np

from kernel_compiler import ir
from kernel_compiler.lowering import Expansion
from kernel_language.case import POISON_BYTE, Contents, Launch
from kernel_language.types import (
    BOOL,
    F32,
    I32,
    SCALARS,
    U32,
    Buffer,
    Line,
    Scalar,
    scalar_count,
    scalar_of,
    with_scalar,
)

_DTYPES = {I32: "<i4", U32: "<u4", F32: "<f4"}


@dataclass(frozen=True, slots=True)
class Layout:
    buffers: dict[str, ir.Binding]  # by parameter
    info: ir.Binding
    scalar_groups: dict[ir.Binding, list[str]]

    @property
    def bindings(self) -> tuple[ir.Binding, ...]:
        return (*self.buffers.values(), self.info, *self.scalar_groups)

    def contents(self, launch: Launch) -> dict[ir.Binding, Contents]:
        lengths = tuple(launch.contents(name).length for name in self.buffers)
        contents = [
            *map(launch.contents, self.buffers),
            Contents(len(lengths), lengths),
            *(
                Contents(len(names), tuple(map(launch.scalar, names)))
                for names in self.scalar_groups.values()
            ),
        ]
        return dict(zip(self.bindings, contents, strict=True))

    def pack(self, launch: Launch) -> list[bytes]:
        """The bytes of each binding, in order."""
        return [_pack(binding.type, held) for binding, held in self.contents(launch).items()]


def stored_type(element: Scalar | Line) -> Scalar | Line:
    return with_scalar(element, U32) if scalar_of(element) is BOOL else element


def lay_out(expansion: Expansion) -> Layout:
    buffers = {}
    for prefix, writable in (("input", False), ("output", True)):
        group = [
            (name, buffer.type)
            for name, buffer in expansion.buffers.items()
            if buffer.type.writable == writable
        ]
        for number, (name, type_) in enumerate(group):
            buffers[name] = ir.Binding(Buffer(stored_type(type_.element), writable), f"{prefix}_{number}")
    scalar_groups = {
        ir.Binding(Buffer(stored_type(scalar), writable=False), f"scalars_{scalar}"): names
        for scalar in SCALARS
        if (names := [name for name, local in expansion.scalars.items() if local.type is scalar])
    }
    return Layout(buffers, ir.Binding(Buffer(U32, writable=False), "info"), scalar_groups)


def _pack(type_: Buffer, contents: Contents) -> bytes:
    if contents.scalars:
        return np.array(contents.scalars, _DTYPES[scalar_of(type_)]).tobytes()
    # WGSL cannot bind an empty buffer, so there is always room for one element.
    return bytes([POISON_BYTE]) * (4 * scalar_count(type_.element) * max(contents.length, 1))

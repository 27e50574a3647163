"""A case: a kernel, its helpers, and the launches that run it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from kernel_language.syntax import Function, Node
from kernel_language.types import Number

# What every byte of an output holds until it is written. As an f32 it is an ordinary number.
POISON_BYTE = 0xCD

Extent = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Contents:
    """What a buffer starts with: the lanes of all elements in a row, or None for unwritten memory."""

    length: int
    scalars: tuple[Number, ...] | None = None


Argument = Contents | Number


@dataclass(frozen=True, slots=True)
class Launch:
    """One run of the kernel, on buffers of its own."""

    cube_dim: Extent
    cube_count: Extent
    checked: bool
    arguments: Mapping[str, Argument]
    line: int = field(default=0, compare=False, repr=False)

    @property
    def units(self) -> int:
        return math.prod(self.cube_dim) * math.prod(self.cube_count)

    def contents(self, name: str) -> Contents:
        argument = self.arguments[name]
        assert isinstance(argument, Contents)
        return argument

    def scalar(self, name: str) -> Number:
        argument = self.arguments[name]
        assert not isinstance(argument, Contents)
        return argument


@dataclass(frozen=True, slots=True)
class Case(Node):
    """A helper calls only helpers before it, so nothing recurses."""

    helpers: tuple[Function, ...]
    kernel: Function
    launches: tuple[Launch, ...]

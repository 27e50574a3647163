"""Settings of launches: a first choice, changes to one field, and settings that must be refused."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.scope import Variable
from cubesmith.generators.launches.signature import factored, with_new_inputs
from cubesmith.generators.launches.tensors import tensor_contents, with_new_tensors
from cubesmith.language import limits
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import DEFAULT_TAPE_SLABS, Launch, Reference
from cubesmith.language.features import Features
from cubesmith.language.types import BOOL, LINE_SIZES, Buffer, element_of, with_scalar


@dataclass(frozen=True, slots=True)
class Variations:
    """Each method gives a launch that differs from the given one in a single respect, if in any."""

    choices: Choices
    parameters: list[Variable]
    absent: Features

    @property
    def buffers(self) -> list[Variable]:
        """Those that can take settings."""
        return [v for v in self.parameters if isinstance(v.type, Buffer) and not is_aggregate(v.type)]

    def tensors(self, *, writable: bool) -> list[Variable]:
        tensors = [v for v in self.parameters if isinstance(v.type, Buffer) and v.type.tensor]
        return [tensor for tensor in tensors if tensor.writable == writable]

    def inputs(self, launch: Launch) -> Launch:
        return with_new_inputs(self.choices, self.parameters, launch)

    def cube_count(self, launch: Launch) -> Launch:
        return replace(launch, cube_count=factored(self.choices, math.prod(launch.cube_count)))

    def cube_shape(self, launch: Launch) -> Launch:
        return replace(launch, cube_dim=factored(self.choices, math.prod(launch.cube_dim)))

    def cube_axis(self, launch: Launch) -> Launch:
        """One axis of the cube changes. The count makes up for it, and is no part of the cache's key."""
        if not launch.units:
            return launch
        axis, dim = self.choices.below(3), list(launch.cube_dim)
        others = math.prod(dim) // dim[axis]
        most = min(limits.CUBE_DIM[axis], limits.CUBE_UNITS // others)
        sizes = [n for n in range(1, most + 1) if launch.units % (n * others) == 0 and n != dim[axis]]
        dim[axis] = self.choices.pick(sizes or [dim[axis]])
        count = factored(self.choices, launch.units // math.prod(dim))
        return replace(launch, cube_dim=(dim[0], dim[1], dim[2]), cube_count=count)

    def checked(self, launch: Launch) -> Launch:
        return replace(launch, checked=not launch.checked)

    def slab_size(self, launch: Launch) -> Launch:
        return launch.with_slab_size(self.choices.between(1, 9))

    def name(self, launch: Launch) -> Launch:
        return replace(launch, name=self.choices.pick(("other", "main2", "x1y1z1")))

    def line_size(self, launch: Launch) -> Launch:
        buffer = self.choices.pick(self.buffers)
        is_written = buffer.writable or _is_mapped(launch, buffer)
        # A line must divide the buffer, and where that is written, each element too.
        scalars = buffer.lanes if is_written else launch.contents(buffer.name).length * buffer.lanes
        sizes = [size for size in LINE_SIZES if scalars % size == 0]
        return replace(launch, line_sizes={**launch.line_sizes, buffer.name: self.choices.pick(sizes)})

    def read_layout(self, launch: Launch) -> Launch:
        name, read_as = self.choices.pick(self.tensors(writable=False)).name, dict(launch.read_as)
        if not read_as.pop(name, None):
            read_as[name] = self.choices.pick(self.tensors(writable=True)).name
        return replace(launch, read_as=read_as)

    def mapping(self, launch: Launch) -> Launch:
        takes_bools = "bools-in-place" not in self.absent
        fitting = [
            (result.name, source.name)
            for result in self.tensors(writable=True)
            for source in self.tensors(writable=False)
            if element_of(result.type)
            in (element_of(source.type), *[with_scalar(element_of(source.type), BOOL)] * takes_bools)
            and launch.contents(result.name).length == launch.contents(source.name).length
            and not (_is_mapped(launch, result) or _is_mapped(launch, source))
        ]
        if not fitting:
            return replace(launch, in_place=launch.in_place[1:])
        result, source = self.choices.pick(fitting)
        if "new-layout-in-place" in self.absent:
            layout = launch.contents(result)
            alike = replace(launch.contents(source), shape=layout.shape, strides=layout.strides)
            launch = replace(launch, arguments={**launch.arguments, source: alike})
        return replace(launch, in_place=(*launch.in_place, (result, source)))

    def shapes(self, launch: Launch) -> Launch:
        """Other ranks and strides, and now and then no elements at all. Most need no new kernel."""
        tensors = [*self.tensors(writable=False), *self.tensors(writable=True)]
        length = 0 if self.choices.chance(0.25) else launch.contents(tensors[-1].name).length
        launch = with_new_tensors(self.choices, tensors, launch, length)
        return replace(launch, cube_count=(0, 1, 1)) if not length and self.choices.chance(0.4) else launch

    def arbitrary_mapping(self, launch: Launch) -> Launch:
        """Any output onto any input, often one that is taken already, or a position just out of range."""

        def any_of(*, writable: bool) -> Reference:
            names: list[Reference] = [v.name for v in self.buffers if v.writable == writable]
            taken = [pair[not writable] for pair in launch.in_place]
            tensors = [v.name for v in self.tensors(writable=writable)]
            return self.choices.pick([*names, *tensors, *tensors, *taken, *taken, len(names)])

        return replace(launch, in_place=(*launch.in_place, (any_of(writable=True), any_of(writable=False))))

    def arbitrary_line_size(self, launch: Launch) -> Launch:
        size = self.choices.pick((*LINE_SIZES, 8, 0, 3, 16))
        return replace(launch, line_sizes={**launch.line_sizes, self.choices.pick(self.buffers).name: size})

    def arbitrary_tensor(self, launch: Launch) -> Launch:
        """Gaps in a result, or a shape that may not broadcast."""
        tensor = self.choices.pick(self.tensors(writable=self.choices.chance(0.5)))
        old = launch.contents(tensor.name)
        shape = old.shape
        if not tensor.writable:
            shape = self.choices.pick((shape[::-1], (2, *shape), (*shape, 1)))
        contents = tensor_contents(self.choices, tensor, shape, old.length, gaps=tensor.writable)
        return replace(launch, arguments={**launch.arguments, tensor.name: contents})


def _is_mapped(launch: Launch, buffer: Variable) -> bool:
    return any(buffer.name in pair for pair in launch.in_place)


Variation = Callable[[Variations, Launch], Launch]

_OF_ANY_KERNEL: list[tuple[Variation, int]] = [
    (Variations.inputs, 4),
    (Variations.cube_count, 1),
    (Variations.cube_shape, 1),
    (Variations.cube_axis, 3),
    (Variations.checked, 1),
    (Variations.line_size, 2),
]
_OF_TENSORS: list[tuple[Variation, int]] = [
    (Variations.name, 1),
    (Variations.cube_axis, 7),
    (Variations.read_layout, 3),
    (Variations.mapping, 4),
    (Variations.shapes, 6),
    (Variations.arbitrary_mapping, 4),
    (Variations.arbitrary_line_size, 2),
    (Variations.arbitrary_tensor, 2),
]


def first_settings(variations: Variations, launch: Launch) -> Launch:
    """Draws settings for a kernel with tensors, which a compiler must accept."""
    choices, results = variations.choices, variations.tensors(writable=True)
    inputs = variations.tensors(writable=False)
    read_as = {tensor.name: choices.pick(results).name for tensor in inputs if choices.chance(0.8)}
    if "read-as" not in variations.absent:
        launch = replace(launch, read_as=read_as)
    if choices.chance(0.4) and "in-place" not in variations.absent:
        launch = variations.mapping(launch)
    for _ in range(choices.below(4) * ("line-sizes" not in variations.absent)):
        launch = variations.line_size(launch)
    return launch


def varied(variations: Variations, launch: Launch) -> Launch:
    weighted = _OF_ANY_KERNEL + _OF_TENSORS * bool(variations.tensors(writable=True))
    weighted += [(Variations.slab_size, 8)] * (launch.tape_slabs != DEFAULT_TAPE_SLABS)
    return variations.choices.weighted(Table(weighted))(variations, launch)

"""Checked mode: an out-of-bounds read gives zero, and such a write is dropped."""

from collections.abc import Mapping

from kernel_compiler import ir
from kernel_compiler.builder import Builder
from kernel_language.types import BOOL, U32, Array, Line, Type, element_of, shape_of


class BoundsChecks:
    def __init__(self, builder: Builder, lengths: Mapping[ir.Binding, ir.Local]) -> None:
        self.builder = builder
        self.lengths = lengths

    def block(self, block: ir.Block) -> ir.Block:
        with self.builder.block() as guarded:
            for instruction in block:
                if isinstance(instruction, ir.Load | ir.Store):
                    self.access(instruction)
                else:
                    self.builder.emit(ir.map_blocks(instruction, self.block))
        return tuple(guarded)

    def access(self, access: ir.Load | ir.Store) -> None:
        builder, root = self.builder, access.root
        inside = self.condition(root, access.path)
        if inside is None:
            builder.emit(access)
        elif isinstance(access, ir.Store):
            builder.emit(ir.If(inside, (access,)))
        elif isinstance(access.out.type, Array) or (isinstance(root, ir.Binding) and root.type.writable):
            # Reading element 0 of an output instead could race, and no target selects between arrays.
            builder.assign(access.out, builder.zero(access.out.type))
            builder.emit(ir.If(inside, (access,)))
        else:
            out, first = access.out, ir.Constant(U32, 0)
            path = tuple(builder.compute(U32, "select", inside, index, first) for index in access.path)
            if isinstance(out.type, Line):
                inside = builder.compute(Line(BOOL, out.type.size), "fill", inside)
            builder.emit(
                ir.Compute(
                    out, "select", (inside, builder.load(out.type, root, path), builder.zero(out.type))
                )
            )

    def condition(self, root: ir.Root, path: ir.Path) -> ir.Local | None:
        """Whether the whole path is in bounds, or None if it plainly is."""
        inside = None
        container: Type = root.type
        for index in path:
            length: ir.Operand
            if isinstance(root, ir.Binding) and container is root.type:
                length = self.lengths[root]
            else:
                length = ir.Constant(U32, shape_of(container)[0])
            container = element_of(container)
            if (
                isinstance(index, ir.Constant)
                and isinstance(length, ir.Constant)
                and index.value < length.value
            ):
                continue
            fits = self.builder.compute(BOOL, "less", index, length)
            inside = fits if inside is None else self.builder.compute(BOOL, "bit_and", inside, fits)
        return inside

"""Joins an expansion and settings into a kernel definition: bindings, metadata and bounds checks."""

import math

from kernel_compiler import ir
from kernel_compiler.bounds_checks import BoundsChecks
from kernel_compiler.builder import Builder
from kernel_compiler.layout import lay_out
from kernel_compiler.lowering import Expansion
from kernel_compiler.settings import Settings
from kernel_language.types import U32, scalar_of, with_scalar


class Integrator:
    def __init__(self, expansion: Expansion, settings: Settings) -> None:
        self.expansion = expansion
        self.settings = settings
        self.layout = lay_out(expansion)
        self.builder = Builder(expansion.local_count)
        self.bound = {expansion.buffers[name]: binding for name, binding in self.layout.buffers.items()}
        x, y, z = settings.cube_dim
        sizes = {"CUBE_DIM": math.prod(settings.cube_dim), "CUBE_DIM_X": x, "CUBE_DIM_Y": y, "CUBE_DIM_Z": z}
        self.cube_dims = {name: ir.Constant(U32, size) for name, size in sizes.items()}

    def integrate(self) -> ir.Definition:
        body = self.expansion.body
        if self.settings.checked:
            body = BoundsChecks(self.builder, self.expansion.lengths).block(body)
        return ir.Definition(self.layout.bindings, self.settings.cube_dim, self.prologue() + self.block(body))

    def prologue(self) -> ir.Block:
        expansion, layout = self.expansion, self.layout
        with self.builder.block() as block:
            for slot, name in enumerate(layout.buffers):
                self.load(expansion.lengths[expansion.buffers[name]], layout.info, (ir.Constant(U32, slot),))
            for binding, names in layout.scalar_groups.items():
                for slot, name in enumerate(names):
                    self.load(expansion.scalars[name], binding, (ir.Constant(U32, slot),))
        return tuple(block)

    def block(self, block: ir.Block) -> ir.Block:
        with self.builder.block() as bound:
            for original in block:
                match instruction := ir.map_reads(original, self.specialize):
                    case ir.Load(out, ir.Binding() as buffer, path):
                        self.load(out, self.bound[buffer], path)
                    case ir.Store(ir.Binding() as buffer, path, value):
                        self.store(self.bound[buffer], path, value)
                    case _:
                        self.builder.emit(ir.map_blocks(instruction, self.block))
        return tuple(bound)

    def specialize(self, operand: ir.Operand) -> ir.Operand:
        return self.cube_dims.get(operand.name, operand) if isinstance(operand, ir.Builtin) else operand

    def load(self, out: ir.Local, binding: ir.Binding, path: ir.Path) -> None:
        stored = with_scalar(out.type, scalar_of(binding.type))
        if stored == out.type:
            self.builder.emit(ir.Load(out, binding, path))
        else:
            self.builder.emit(ir.Compute(out, "cast", (self.builder.load(stored, binding, path),)))

    def store(self, binding: ir.Binding, path: ir.Path, value: ir.Operand) -> None:
        stored = with_scalar(value.type, scalar_of(binding.type))
        if stored != value.type:
            value = self.builder.compute(stored, "cast", value)
        self.builder.emit(ir.Store(binding, path, value))

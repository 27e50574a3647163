"""The optional features that a kernel needs of a target."""

from kernel_compiler import ir
from kernel_language.operations import PLANE_OPERATIONS
from kernel_language.syntax import PLANE_POSITIONS
from kernel_language.types import OPTIONAL_SCALARS, scalars_in

PLANES = "planes"


def needs_of(definition: ir.Definition) -> frozenset[str]:
    """PLANES, and the names of optional scalar types."""
    values: set[ir.Operand | ir.Binding] = {*definition.bindings, *definition.shared, *definition.slots}
    operations = set()
    for instruction in ir.walk(definition.body):
        values.update(ir.reads(instruction), ir.writes(instruction))
        operations.add(getattr(instruction, "operation", ""))
    scalars = {scalar for type_ in {value.type for value in values} for scalar in scalars_in(type_)}
    has_planes = operations & PLANE_OPERATIONS or values & set(map(ir.Builtin, PLANE_POSITIONS))
    return frozenset(
        [*(str(scalar) for scalar in OPTIONAL_SCALARS if scalar in scalars), *[PLANES] * bool(has_planes)]
    )

"""Which kernels have a gradient. A compiler must refuse the others."""

from collections.abc import Iterator

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.traversal import is_collective, uses_planes, walk
from cubesmith.language.types import BF16, F16, VOID, Buffer, scalars_in


def reasons_for_no_gradient(case: Case) -> Iterator[str]:
    if is_collective(case) or uses_planes(case):
        yield "the kernel has a barrier, or uses planes"
    parameters = [parameter for function in (*case.helpers, case.kernel) for parameter in function.parameters]
    typed = (node for node in (*parameters, *walk(case)) if isinstance(node, s.Parameter | s.Expression))
    for type_ in sorted({node.type for node in typed} - {VOID}, key=str):
        is_special = isinstance(type_, Buffer) and type_ != Buffer(type_.element, type_.writable)
        if is_special or scalars_in(type_) & {F16, BF16}:
            yield f"the kernel uses {type_}"

"""Static checks of where shared arrays and tapes are declared, and of how a Result is used."""

from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import Case, buffers_of
from cubesmith.language.errors import CaseError, located
from cubesmith.language.traversal import expression_nodes, statements
from cubesmith.language.types import (
    BOOL,
    F32,
    INDICES,
    Array,
    Buffer,
    Line,
    Scalar,
    Struct,
    Type,
    byte_count,
    parts_of,
    scalars_in,
)


def check_buffer_type(buffer: Buffer) -> None:
    is_plain = isinstance(buffer.element, Scalar | Line)
    if not is_plain and (buffer.tensor or buffer.result or buffer.tape):
        raise CaseError(f"a tensor, a Result or a Tape holds scalars or lines, not {buffer.element}")
    is_in_place = buffer.writable and not (buffer.result or buffer.tape)
    if buffer.atomic and not (is_in_place and (buffer.element in (*INDICES, F32) or not is_plain)):
        raise CaseError("Atomic holds i32, u32, f32, an array or a struct, in an Output or a Shared array")


def check_memory(case: Case) -> None:
    for buffer in buffers_of(case.kernel.parameters).values():
        check_buffer_type(buffer)
    _check_shared_arrays(case)
    _check_aggregates(case)
    for helper in case.helpers:
        if any(buffer.result for buffer in buffers_of(helper.parameters).values()):
            raise CaseError("a helper cannot take a Result", helper.line)
    for name, buffer in buffers_of(case.kernel.parameters).items():
        if buffer.result:
            _check_result(case.kernel, name)


def _check_aggregates(case: Case) -> None:
    for name, buffer in buffers_of(case.kernel.parameters).items():
        if is_aggregate(buffer) and BOOL in scalars_in(buffer):
            raise CaseError(
                f"`{name}` holds arrays or structs, which in a buffer hold no bool", case.kernel.line
            )
        if is_aggregate(buffer) and case.is_gradient:
            raise CaseError(
                f"`{name}` holds arrays or structs, which no gradient's buffer can", case.kernel.line
            )


def _alignment(type_: Type) -> int:
    return byte_count(type_) if isinstance(type_, Scalar | Line) else max(map(_alignment, parts_of(type_)))


def most_bytes(type_: Type) -> int:
    """With as much padding as any target has."""
    if isinstance(type_, Struct):
        widest = _alignment(type_)
        return sum(-(-most_bytes(part) // widest) * widest for part in type_.parts)
    return type_.size * most_bytes(type_.element) if isinstance(type_, Array) else byte_count(type_)


def _counted_bytes(array: Buffer) -> int:
    """WebGPU counts each array in whole steps of 16 bytes."""
    return (array.shared * most_bytes(array.element) + 15) // 16 * 16


def shared_bytes(case: Case) -> int:
    values = (statement.value for statement in case.kernel.body if isinstance(statement, s.Declare))
    return sum(_counted_bytes(value.type) for value in values if isinstance(value, s.Allocation))


def _check_shared_arrays(case: Case) -> None:
    used = 0
    for statement in statements(case):
        if isinstance(statement, s.Declare) and isinstance(array := statement.value, s.Allocation):
            with located(statement.line):
                if not any(statement is outermost for outermost in case.kernel.body):
                    raise CaseError("a shared array or a tape is declared in the kernel's outermost block")
                check_buffer_type(array.type)
                used += _counted_bytes(array.type)
                if used > limits.SHARED_BYTES:
                    raise CaseError(f"shared arrays are past the limit of {limits.SHARED_BYTES} bytes")


def _check_result(kernel: s.Function, name: str) -> None:
    writes = [
        statement.place
        for statement in kernel.body
        if isinstance(statement, s.Assign)
        and statement.place.root == name
        and len(statement.place.path) == 1
        and statement.operator is None
    ]
    for statement in statements(kernel):
        if name in (getattr(statement, "name", None), getattr(statement, "counter", None)):
            raise CaseError(f"`{name}` is a Result, and cannot be shadowed", statement.line)
        places = (node for node in expression_nodes(statement) if isinstance(node, s.Place))
        uses = [place for place in places if place.root == name and place.path]
        if len(uses) > 1 or (uses and not (writes and uses[0] is writes[0])):
            raise CaseError(
                f"`{name}` is a Result: it is never read, and written once, as `{name}[position] = value` "
                "in the kernel's outermost block",
                statement.line,
            )

"""The one definition of "smaller". Every accepted candidate lowers it, so reduction ends."""

from kernel_language import syntax as s
from kernel_language.case import Case, Contents
from kernel_language.traversal import walk
from kernel_language.types import Number, Scalar, Type, scalar_count

# A literal is simpler than a name, and a name than a load or an operation.
_WEIGHTS: dict[type, int] = {
    s.Literal: 1,
    s.Place: 2,
    s.Element: 0,
    s.Lane: 0,
    s.Position: 3,
    s.Length: 3,
    s.While: 9,
}


def _width(type_: Type) -> int:
    return 0 if isinstance(type_, Scalar) else scalar_count(type_) + 1


def _complexity(value: Number) -> int:
    numerator, denominator = value.as_integer_ratio()
    return 2 * abs(numerator) * denominator + (value < 0)


def size_of(case: Case) -> tuple[int, ...]:
    statements = len(case.helpers)
    weight = width = extras = 0
    numbers: list[Number] = []
    for node in walk(case):
        weight += _WEIGHTS.get(node.__class__, 4)
        if isinstance(node, s.Statement):
            statements += 1
            extras += bool(getattr(node, "mutable", False) or getattr(node, "operator", None))
        elif isinstance(node, s.Literal):
            numbers.append(node.value)
        elif isinstance(node, s.Operation | s.Place):
            width += _width(node.type)
        elif isinstance(node, s.Arm):
            weight += len(node.labels)
    data = len(case.kernel.parameters) + sum(len(helper.parameters) for helper in case.helpers)
    for launch in case.launches:
        extras += launch.checked
        for argument in launch.arguments.values():
            if isinstance(argument, Contents):
                data += argument.length + len(argument.scalars or ())
                numbers += argument.scalars or ()
            else:
                numbers.append(argument)
    units = sum(launch.units for launch in case.launches)
    return (
        len(case.launches),
        statements,
        units,
        weight,
        width,
        data,
        extras,
        sum(map(_complexity, numbers)),
    )

"""Rewrites a case to choose among constant lanes, where it had a lane that is chosen at run time."""

from dataclasses import replace
from functools import reduce

from harness.reduction.edits import fresh_names
from harness.reduction.names import unshadowed
from harness.triage.respellings import respelling
from kernel_language import syntax as s
from kernel_language.case import Case
from kernel_language.traversal import rewrite, walk
from kernel_language.types import U32, Type, shape_of


def with_constant_lanes(case: Case) -> Case:
    """It computes the same. A lane that is passed as a Ref stays as it is."""
    rewriter = _Rewriter(case := unshadowed(case))
    changed = rewrite(case, rewriter.change)
    own = [helper for helper in changed.helpers if helper.name not in rewriter.pickers]
    return replace(changed, helpers=(*rewriter.pickers.values(), *own))


def _declared_types(case: Case) -> dict[str, Type]:
    types = {own.name: own.type for function in (*case.helpers, case.kernel) for own in function.parameters}
    return types | {node.name: node.value.type for node in walk(case) if isinstance(node, s.Declare)}


class _Rewriter:
    """Every such place first becomes a read. Where it is written, its parent undoes that."""

    def __init__(self, case: Case) -> None:
        self.names = fresh_names(case)
        self.types = _declared_types(case)
        self.parameters = {helper.name: helper.parameters for helper in case.helpers}
        self.pickers: dict[str, s.Function] = {}

    def change(self, node: s.Node) -> s.Node | s.Block:
        match node:
            case s.Place(_, root, (*path, s.Lane(index))) if not isinstance(index, s.Literal):
                return self.read(s.Place(reduce(s.type_after, path, self.types[root]), root, (*path,)), index)
            case s.Assign(s.Call(_, _, (s.Place() as line, index)), value, operator):
                return self.write(line, index, value, operator)
            case s.Call(_, name, arguments):
                pairs = zip(self.parameters[name], arguments, strict=True)
                return replace(
                    node, arguments=tuple(_place(own) if p.by_reference else own for p, own in pairs)
                )
        return node

    def read(self, line: s.Place, index: s.Expression) -> s.Call:
        lane = s.operation("lane", line, index)
        picker = respelling(lane.name, (line.type, index.type), lane.type)
        assert picker
        self.pickers[picker.name] = picker
        return s.Call(lane.type, picker.name, (line, index))

    def write(self, line: s.Place, index: s.Expression, value: s.Expression, operator: str | None) -> s.Block:
        before: list[s.Statement] = []

        def named(part: s.Expression) -> s.Place:
            before.append(s.Declare(name := next(self.names), False, part))
            return s.Place(part.type, name)

        path = (
            step if isinstance(step.index, s.Literal) else s.Element(named(step.index)) for step in line.path
        )
        line, index = replace(line, path=tuple(path)), named(index)
        value = named(s.operation(operator, self.read(line, index), value) if operator else value)
        lanes = range(shape_of(line.type)[0])
        arms = (s.Arm((at,), (s.Assign(s.indexed(line, s.Literal(U32, at)), value),)) for at in lanes)
        return (*before, s.Switch(index, tuple(arms)))


def _place(argument: s.Expression) -> s.Expression:
    match argument:
        case s.Call(_, _, (s.Place() as line, index)):
            return s.indexed(line, index)
    return argument

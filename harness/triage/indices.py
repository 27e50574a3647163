"""Rewrites a case to switch among constant indices, where it indexes a line or an array at run time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from harness.reduction.edits import fresh_names
from harness.reduction.names import unshadowed
from kernel_language import syntax as s
from kernel_language.case import Case
from kernel_language.traversal import rewrite, used_helpers, walk
from kernel_language.types import U32, Array, Line, Type, parts_of

Container = type[Line] | type[Array]


def indexes_at_run_time(container: Container, case: Case) -> bool:
    rewriter = _Rewriter(container, case := unshadowed(case))
    return any(isinstance(node, s.Place) and any(rewriter.splits(node)) for node in walk(case))


def with_constant_indices(container: Container, case: Case) -> Case:
    """It computes the same. Each place loses one such index, unless it is passed as a Ref."""
    rewriter = _Rewriter(container, case := unshadowed(case))
    changed = rewrite(case, rewriter.change)
    return replace(changed, helpers=used_helpers(changed.kernel, [*rewriter.readers, *changed.helpers]))


class _Rewriter:
    """Every such place first becomes a read. Where it is written, its parent undoes that."""

    def __init__(self, container: Container, case: Case) -> None:
        self.container = container
        self.names = fresh_names(case)
        self.parameters = {own.name: own.parameters for own in (*case.helpers, case.kernel)}
        self.types: dict[str, Type] = {p.name: p.type for own in self.parameters.values() for p in own}
        self.types |= {node.name: node.value.type for node in walk(case) if isinstance(node, s.Declare)}
        self.readers: list[s.Function] = []
        self.places: dict[str, s.Place] = {}  # what each reader's one call stands for

    def splits(self, place: s.Place) -> Iterator[s.Place]:
        """The containers on its path that it indexes at run time."""
        prefix = s.Place(self.types[place.root], place.root) if place.path else place
        for step in place.path:
            if isinstance(prefix.type, self.container) and not isinstance(step.index, s.Literal):
                yield prefix
            prefix = s.indexed(prefix, step.index)

    def change(self, node: s.Node) -> s.Node | s.Block:
        match node:
            case s.Place() if whole := next(self.splits(node), None):
                return self.read(node, whole)
            case s.Assign(s.Call(_, reader), value, operator):
                return self.write(self.places[reader], value, operator)
            case s.Call(_, name, arguments):
                pairs = zip(self.parameters[name], arguments, strict=True)
                kept = (
                    self.places[a.function] if p.by_reference and isinstance(a, s.Call) else a
                    for p, a in pairs
                )
                return replace(node, arguments=tuple(kept))
        return node

    def read(self, place: s.Place, whole: s.Place) -> s.Call:
        indices = [step.index for step in place.path[len(whole.path) :]]
        passed = [whole, *(index for index in indices if not isinstance(index, s.Literal))]
        inner = [s.Place(value.type, next(self.names)) for value in passed]
        run_time, result = iter(inner[1:]), s.Place(place.type, next(self.names))
        first, *rest = (index if isinstance(index, s.Literal) else next(run_time) for index in indices)
        arms = (s.Arm((at,), (s.Assign(result, own),)) for at, own in _alternatives(inner[0], rest))
        body = (
            s.Declare(result.root, True, s.filled(place.type, 0)),
            s.Switch(first, tuple(arms)),
            s.Return(result),
        )
        parameters = tuple(s.Parameter(own.root, own.type) for own in inner)
        self.readers.append(reader := s.Function(next(self.names), parameters, place.type, body))
        self.places[reader.name] = place
        return s.Call(place.type, reader.name, tuple(passed))

    def write(self, place: s.Place, value: s.Expression, operator: str | None) -> s.Block:
        before: list[s.Statement] = []

        def named(part: s.Expression) -> s.Expression:
            if isinstance(part, s.Literal):
                return part
            before.append(s.Declare(name := next(self.names), False, part))
            return s.Place(part.type, name)

        place = _along(
            s.Place(self.types[place.root], place.root), [named(step.index) for step in place.path]
        )
        whole = next(self.splits(place))
        value = named(s.operation(operator, self.read(place, whole), value) if operator else value)
        first, *rest = (step.index for step in place.path[len(whole.path) :])
        arms = (s.Arm((at,), (s.Assign(own, value),)) for at, own in _alternatives(whole, rest))
        return (*before, s.Switch(first, tuple(arms)))


def _along(place: s.Place, indices: list[s.Expression]) -> s.Place:
    return reduce(s.indexed, indices, place)


def _alternatives(whole: s.Place, rest: Sequence[s.Expression]) -> Iterator[tuple[int, s.Place]]:
    """For each part of the whole, its position and the place that the remaining indices lead to."""
    for at in range(len(parts_of(whole.type))):
        yield at, _along(whole, [s.Literal(U32, at), *rest])

"""Traits that no single node shows, or that cannot be taken out one node at a time.

Names are taken to mean one thing throughout. Where one is shadowed, a trait may show that is not there.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from harness.triage import jumps
from harness.triage.copying import Copier, is_copy
from harness.triage.indices import indexes_at_run_time, with_constant_indices
from kernel_language import syntax as s
from kernel_language.case import Case
from kernel_language.traversal import children, rewrite, statements, walk
from kernel_language.types import BOOL, U32, Array, Buffer, Type, is_value, scalar_of, with_scalar


@dataclass(frozen=True, slots=True)
class CaseTrait:
    shows_in: Callable[[Case], bool]
    taken_out: Callable[[Case], Case]  # the result computes the same


def _is_shared_bool(type_: Type) -> bool:
    return isinstance(type_, Buffer) and bool(type_.shared) and scalar_of(type_) is BOOL


def _with_shared_bools_as_words(case: Case) -> Case:
    parameters = [parameter for helper in case.helpers for parameter in helper.parameters]
    names = {parameter.name for parameter in parameters if _is_shared_bool(parameter.type)}
    names |= {
        node.name for node in walk(case) if isinstance(node, s.Declare) and _is_shared_bool(node.value.type)
    }

    def stored(type_: Type) -> Type:
        return (
            replace(type_, element=with_scalar(type_.element, U32))
            if isinstance(type_, Buffer)
            else with_scalar(type_, U32)
        )

    def change(node: s.Node) -> s.Node:
        match node:
            case s.Function():
                own = (replace(p, type=stored(p.type)) if p.name in names else p for p in node.parameters)
                return replace(node, parameters=tuple(own))
            case s.Allocation(type_) if _is_shared_bool(type_):
                return s.Allocation(replace(type_, element=with_scalar(type_.element, U32)))
            case s.Place(type_, root, path) if root in names:
                word = s.Place(stored(type_), root, path)
                return s.operation("cast", word, to=type_) if path else word
            case s.Assign(
                s.Operation(operands=(s.Place() as place,)), value
            ):  # its place has just become a cast
                return replace(node, place=place, value=s.operation("cast", value, to=stored(value.type)))
        return node

    return rewrite(case, change)


def _has_shared_bools(case: Case) -> bool:
    return any(isinstance(node, s.Allocation) and _is_shared_bool(node.type) for node in walk(case))


def _borrowed_in(case: Case, root: s.Node) -> list[s.Place]:
    parameters = {helper.name: helper.parameters for helper in case.helpers}
    calls = (node for node in walk(root) if isinstance(node, s.Call))
    pairs = (pair for call in calls for pair in zip(parameters[call.function], call.arguments, strict=True))
    return [own for parameter, own in pairs if parameter.by_reference and isinstance(own, s.Place)]


def _reads(case: Case) -> Iterator[tuple[s.Statement, s.Place]]:
    """Each place whose value is taken, with the innermost statement that takes it."""
    for statement in statements(case):
        own = [child for child in children(statement) if isinstance(child, s.Expression)]
        written = [place for part in own for place in _borrowed_in(case, part)]
        written += [statement.place] if isinstance(statement, s.Assign) else []
        written += [node.place for part in own for node in walk(part) if isinstance(node, s.Atomic)]
        for node in (node for part in own for node in walk(part)):
            if isinstance(node, s.Place) and is_value(node.type) and all(node is not own for own in written):
                yield statement, node


def _unshared(case: Case) -> Case:
    """The generator uses one object for a place in several roles, and they are told apart by identity."""
    return rewrite(case, lambda node: replace(node) if isinstance(node, s.Place) else node)


def _array_copies(case: Case) -> list[s.Place]:
    return [place for _, place in _reads(case) if isinstance(place.type, Array) and not place.path]


def _by_element(place: s.Place) -> s.Expression:
    assert isinstance(place.type, Array)
    elements = (s.indexed(place, s.Literal(U32, at)) for at in range(place.type.size))
    return s.Operation(place.type, "compose", tuple(elements))


def _with_arrays_by_element(case: Case) -> Case:
    copies = set(map(id, _array_copies(case := _unshared(case))))
    return rewrite(case, lambda node: _by_element(node) if id(node) in copies else node, top_down=True)


def _changed_in(case: Case, statement: s.Statement) -> set[str]:
    """The names that may change between a read by the statement itself and the last use of that value."""
    parts = [statement] if isinstance(statement, s.For) else children(statement)
    own = [part for part in parts if isinstance(part, s.Expression | s.For)]
    assigned = (node.place for part in own for node in walk(part) if isinstance(node, s.Assign))
    return {place.root for place in [*assigned, *(p for part in own for p in _borrowed_in(case, part))]}


def _arguments_returned(case: Case) -> set[int]:
    """Those that a helper gives back as they are, and that are then used long after their statement."""
    helpers = {helper.name: helper for helper in case.helpers}
    calls = ((helpers[node.function], node) for node in walk(case) if isinstance(node, s.Call))
    return {
        id(argument)
        for helper, call in calls
        for parameter, argument in zip(helper.parameters, call.arguments, strict=True)
        if s.Return(s.Place(parameter.type, parameter.name)) in walk(helper)
    }


def _reads_before_changes(case: Case) -> list[s.Place]:
    returned = _arguments_returned(case)
    found = []
    for _, run in groupby(_reads(case), key=lambda read: id(read[0])):
        reads = list(run)
        changed = _changed_in(case, reads[0][0])
        found += [place for _, place in reads if id(place) in returned or place.root in changed]
    return found


def _reads_of_references(case: Case) -> list[s.Place]:
    names = {own.name for helper in case.helpers for own in helper.parameters if own.by_reference}
    return [place for _, place in _reads(case) if place.root in names]


def _reading_trait(reads_in: Callable[[Case], list[s.Place]]) -> CaseTrait:
    def bare_reads(case: Case) -> set[int]:
        copied = {id(child) for node in walk(case) if is_copy(node) for child in children(node)}
        return set(map(id, reads_in(case))) - copied

    def taken_out(case: Case) -> Case:
        doomed, copier = bare_reads(case := _unshared(case)), Copier(case)

        def change(node: s.Node) -> s.Node:
            if id(node) not in doomed:
                return node
            assert isinstance(node, s.Place)
            path = tuple(rewrite(step, change, top_down=True) for step in node.path)
            return copier.copied(replace(node, path=path))

        return copier.added_to(rewrite(case, change, top_down=True))

    return CaseTrait(lambda case: bool(bare_reads(_unshared(case))), taken_out)


def _jump_trait(jump: s.Statement) -> CaseTrait:
    return CaseTrait(partial(jumps.has_bare, jump), partial(jumps.with_guarded, jump))


CASE_TRAITS = {
    "return-in-loop": CaseTrait(jumps.returns_in_a_loop, jumps.with_returns_after_loops),
    "break": _jump_trait(s.Break()),
    "return": _jump_trait(s.Return()),
    "shared-bool": CaseTrait(_has_shared_bools, _with_shared_bools_as_words),
    "array-copy": CaseTrait(lambda case: bool(_array_copies(_unshared(case))), _with_arrays_by_element),
    "run-time-element": CaseTrait(partial(indexes_at_run_time, Array), partial(with_constant_indices, Array)),
    "change-after-read": _reading_trait(_reads_before_changes),
    "read-of-reference": _reading_trait(_reads_of_references),
    "while-with-effects": CaseTrait(jumps.tests_with_effects, jumps.with_tests_inside),
}

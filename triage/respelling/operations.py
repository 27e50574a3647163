"""Respellings of operations, in only those executions that meet the site's condition."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import features_in
from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.text.function_reader import read_helper
from cubesmith.language.traversal import statements
from cubesmith.language.types import Line, shape_of
from cubesmith.language.uniformity import takes_planes_apart
from cubesmith.triage.respelling.editor import Changed, Editor
from cubesmith.triage.respelling.forms import forms_of
from cubesmith.triage.rules.survey import on_parameters, template_at
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.templates import applied, as_operation, read_template
from cubesmith.triage.rules.vocabulary import OPERANDS

_PLANE_JOINS = {"sum": "{} + {}", "prod": "{} * {}", "min": "min({}, {})", "max": "max({}, {})"}
_PLANE_JOINS |= {"and": "{} & {}", "or": "{} | {}", "xor": "{} ^ {}"}
_OPPOSITES = {"atomic_add": "atomic_sub", "atomic_sub": "atomic_add"}


def _templates(editor: Editor, found: Tagged, texts: Sequence[str]) -> Iterator[s.Expression]:
    for text in texts:
        with suppress(CaseError):
            template = template_at(found, text)
            if template.type == on_parameters(found).type and editor.absent.isdisjoint(features_in(template)):
                yield template


def _only_when(editor: Editor, found: Tagged, other: s.Expression) -> s.Expression:
    if not editor.site.when or editor.is_cautious:
        return other
    holds = template_at(found, editor.site.when)
    holds = s.operation("any", holds) if isinstance(holds.type, Line) else holds
    return s.Conditional(other.type, holds, other, on_parameters(found))


def _written_as(editor: Editor, found: Tagged, template: s.Expression) -> Callable[[s.Node], Changed]:
    return partial(editor.with_operation, make=partial(editor.inlined, _only_when(editor, found, template)))


def by_other_operations(editor: Editor, nodes: Sequence[Tagged], text: str = "") -> Case:
    """Raises CaseError if a node has no other form."""
    changes: dict[int, Callable[[s.Node], Changed]] = {}
    for found in nodes:
        operation = as_operation(found.node)
        texts = [text] if text else forms_of(operation) if operation else ()
        if template := next(_templates(editor, found, texts), None):
            changes[id(found.node)] = _written_as(editor, found, template)
        elif (
            operation
            and operation.name in PLANE_OPERATIONS
            and operation.name.rpartition("_")[2] in _PLANE_JOINS
        ):
            changes[id(found.node)] = partial(_by_shuffles, editor)
        elif isinstance(found.node, s.Atomic) and found.node.name in _OPPOSITES:
            changes[id(found.node)] = _by_the_opposite
        else:
            raise CaseError("it has no other form")
    return editor.changed(changes)


def _by_the_opposite(atomic: s.Node) -> s.Atomic:
    assert isinstance(atomic, s.Atomic)
    negated = applied(read_template("T(0 - U(a))", atomic.type, [atomic.type]), atomic.operands)
    return replace(atomic, name=_OPPOSITES[atomic.name], operands=(negated,))


def _by_shuffles(editor: Editor, fold: s.Node) -> s.Call:
    """A scan in which no unit reads outside its plane, and then the value that each unit is to get."""
    assert isinstance(fold, s.Operation)
    name, type_, join = fold.name, fold.type, _PLANE_JOINS[fold.name.rpartition("_")[2]]
    lines = [f"def scan(a: {type_}) -> {type_}:", f"total: Mut[{type_}] = a"]
    for distance in (1 << power for power in range(limits.PLANE_UNITS.bit_length() - 1)):
        below = f"plane_shuffle(total, max(UNIT_POS_PLANE, {distance}) - {distance})"
        lines.append(f"total = select(UNIT_POS_PLANE >= {distance}, {join.format('total', below)}, total)")
    result = "plane_shuffle(total, min(PLANE_DIM, CUBE_DIM - (UNIT_POS - UNIT_POS_PLANE)) - 1)"
    if "inclusive" in name:
        result = "total"
    elif "exclusive" in name:
        below = "plane_shuffle(total, max(UNIT_POS_PLANE, 1) - 1)"
        result = f"select(UNIT_POS_PLANE > 0, {below}, {type_}({int(name.endswith('prod'))}))"
    elif takes_planes_apart(editor.case):  # a branch on the result must still be provably the plane's
        result = f"plane_broadcast({result}, 0)"
    *steps, last = read_helper("\n    ".join([*lines, f"return {result}"])).body
    assert isinstance(last, s.Return) and last.value
    return editor.helper(fold.operands, last.value, *steps)


def _operations(nodes: Sequence[Tagged]) -> list[Tagged]:
    return [found for found in nodes if as_operation(found.node) and "compose" not in found.tags]


def in_a_helper(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """The operands are then evaluated as the arguments of a call, and so is a read."""

    def passed_on(leaf: s.Place | s.Position) -> s.Call:
        if isinstance(leaf, s.Position):
            return editor.helper([], leaf)
        return editor.helper([leaf], s.Place(leaf.type, OPERANDS[0]))

    reads = {id(f.node): passed_on for f in nodes if f.tags & {"read", "position"} and "store" not in f.tags}
    calls = {
        id(found.node): partial(editor.helper, value=on_parameters(found))
        for found in _operations(nodes)
        if "swizzle" not in found.tags
    }
    changes = {key: partial(editor.with_operation, make=call) for key, call in calls.items()}
    return editor.changed({**reads, **changes})


def lane_by_lane(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    changes = {}
    for found in _operations(nodes):
        if isinstance(whole := on_parameters(found), s.Operation) and isinstance(whole.type, Line):
            size = shape_of(whole.type)[0]
            places = [operand for operand in whole.operands if isinstance(operand, s.Place)]
            columns = [s.parts(place) or [place] * size for place in places]  # a scalar serves every lane
            rows = zip(*columns, strict=True)
            lanes = [s.operation(whole.name, *lane, to=whole.type.element) for lane in rows]
            template = s.operation("compose" if size > 1 else "fill", *lanes, to=whole.type)
            changes[id(found.node)] = _written_as(editor, found, template)
    return editor.changed(changes)


def hide_result(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """A zero that no compiler knows is added to each integer result, so it is not fused with its use."""

    def hidden(operation: s.Operation, operands: Sequence[s.Expression]) -> s.Expression:
        zero = s.operation("select", editor.true(), *(s.filled(operation.type, n) for n in (0, 1)))
        return s.operation("add", replace(operation, operands=tuple(operands)), zero)

    changes = {
        id(found.node): partial(editor.with_operation, make=partial(hidden, operation))
        for found in nodes
        if (operation := as_operation(found.node)) and not found.tags.isdisjoint(("signed", "unsigned"))
    }
    return editor.changed(changes)


def hide_operands(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """No identity then applies. It tests no value, so it also suits floats that the oracle only bounds."""

    def hidden(operation: s.Operation, operands: Sequence[s.Expression]) -> s.Expression:
        return replace(operation, operands=tuple(map(editor.hidden, operands)))

    changes = {
        id(found.node): partial(editor.with_operation, make=partial(hidden, operation))
        for found in nodes
        if (operation := as_operation(found.node))
    }
    return editor.changed(changes)


def expand(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """`x += y` becomes `x = x + y`."""

    def change(node: s.Node) -> Changed:
        if not (isinstance(node, s.Assign) and (name := node.operator)):
            return node
        return editor.with_operation(node, lambda operands: s.operation(name, *operands))

    return editor.each(nodes, change)


def remove(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """Not a respelling: an operand, or 1, takes the place of each operation."""

    def stand_in(result: s.Expression, operands: Sequence[s.Expression]) -> s.Expression:
        return next((part for part in operands if part.type == result.type), s.filled(result.type, 1))

    def change(node: s.Node) -> Changed:
        if operation := as_operation(node):
            return editor.with_operation(node, partial(stand_in, operation))
        if isinstance(node, s.Atomic):
            return s.operation("cast", node.operands[-1], to=node.type)
        if isinstance(node, s.Evaluate):
            return () if isinstance(node.call, s.Operation) else node
        return s.filled(node.type, 1) if isinstance(node, s.Position) else node

    atomics = {id(found.node) for found in nodes if isinstance(found.node, s.Atomic)}
    uses = (
        node for node in statements(editor.case) if isinstance(node, s.Evaluate) and id(node.call) in atomics
    )
    return editor.changed(dict.fromkeys([*(id(found.node) for found in nodes), *map(id, uses)], change))

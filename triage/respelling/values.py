"""Respellings that keep a compiler from knowing where a value comes from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cubesmith.language import syntax as s
from cubesmith.language.case import Case, Contents
from cubesmith.language.errors import CaseError
from cubesmith.language.operations import TAKE_LITERAL_LANES
from cubesmith.language.traversal import rewrite, walk
from cubesmith.language.types import U32, Buffer, Line, Scalar, scalar_of
from cubesmith.triage.reduction.edits import unused_parameters, with_parameter, without_parameters
from cubesmith.triage.respelling.editor import Changed, Editor
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.templates import read_template
from cubesmith.triage.rules.vocabulary import OPERANDS

_MEMORY = {"input", "output", "shared"}
_EXTENTS = {
    "UNIT_POS": "CUBE_DIM_{0}",
    "CUBE_POS": "CUBE_COUNT_{0}",
    "ABSOLUTE_POS": "(CUBE_COUNT_{0} * CUBE_DIM_{0})",
}


def _fixed_literals(case: Case) -> set[int]:
    """Those in whose place the language takes no other expression."""
    fixed: list[s.Node] = []
    for node in walk(case):
        if isinstance(node, s.Operation) and node.name in TAKE_LITERAL_LANES:
            fixed += node.operands[1:]
        elif isinstance(node, s.For) and node.descends:
            fixed.append(node.step)
    return set(map(id, fixed))


def _with_index_hidden(editor: Editor, place: s.Place) -> s.Place:
    index, zero = place.path[0].index, editor.zero()
    moved = s.operation(
        "bit_xor", index, zero if index.type is U32 else s.operation("cast", zero, to=index.type)
    )
    return replace(place, path=(s.Element(moved), *place.path[1:]))


def hide_reads(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """No two reads of memory are plainly of one element, and a variable is copied where it is read."""

    def change(is_memory: bool, node: s.Node) -> Changed:
        if isinstance(node, s.Assign) and is_memory:
            return replace(node, place=_with_index_hidden(editor, node.place))
        if isinstance(node, s.Assign) and (name := node.operator):
            return editor.expanded(node, lambda place: s.operation(name, editor.hidden(place), node.value))
        if isinstance(node, s.Place) and is_memory:
            return _with_index_hidden(editor, node)
        return editor.hidden(node) if isinstance(node, s.Place | s.Length) else node

    places = (found for found in nodes if "borrow" not in found.tags)
    return editor.changed({id(f.node): partial(change, bool(f.tags & _MEMORY)) for f in places})


def hide_constants(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """The constant operands of each node are known only at run time."""
    fixed, wanted = _fixed_literals(editor.case), list[s.Node]()
    tag = "foldable" if "foldable" in editor.site.at else "constant"
    for found in nodes:
        operands = [
            operand
            for name, operand in zip(OPERANDS, found.operands, strict=False)
            if f"{name}:{tag}" in found.tags and isinstance(operand.type, Scalar | Line)
        ]
        if isinstance(found.node, s.Assign):
            operands = [operand for operand in operands if operand is not found.node.place]
        wanted += [found.node] if isinstance(found.node, s.Literal) else operands
    return editor.changed({id(node): editor.hidden for node in wanted if id(node) not in fixed})


def as_arguments(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """The kernel reads each literal from a buffer, so that it is never printed. A helper hides its own."""
    fixed, in_kernel = _fixed_literals(editor.case), set(map(id, walk(editor.case.kernel)))
    literals = [f.node for f in nodes if isinstance(f.node, s.Literal) and id(f.node) not in fixed]
    case, values = editor.case, {id(literal): editor.hidden(literal) for literal in literals}
    for scalar in () if editor.is_cautious else dict.fromkeys(literal.type for literal in literals):
        own = [literal for literal in literals if literal.type is scalar and id(literal) in in_kernel]
        contents = Contents(len(own), tuple(literal.value for literal in own))
        case, buffer = with_parameter(case, Buffer(scalar, writable=False), contents)
        values |= {id(literal): s.indexed(buffer, s.Literal(U32, at)) for at, literal in enumerate(own)}
    return rewrite(case, lambda node: values.get(id(node), node), top_down=True)


def through_buffers(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    """The scalar arguments are read from a buffer for each type."""
    reads = [found.node for found in nodes if "argument" in found.tags and isinstance(found.node, s.Place)]
    case, elements = editor.case, dict[str, s.Place]()
    for scalar in dict.fromkeys(scalar_of(place.type) for place in reads):
        names = list(dict.fromkeys(place.root for place in reads if place.type is scalar))
        case, buffer = with_parameter(case, Buffer(scalar, writable=False), Contents(0))
        elements |= {name: s.indexed(buffer, s.Literal(U32, at)) for at, name in enumerate(names)}
        launches = []
        for launch in case.launches:
            contents = Contents(len(names), tuple(map(launch.scalar, names)))
            launches.append(replace(launch, arguments={**launch.arguments, buffer.root: contents}))
        case = replace(case, launches=tuple(launches))
    wanted = set(map(id, reads))
    case = rewrite(case, lambda node: elements[node.root] if id(node) in wanted else node, top_down=True)
    return without_parameters(case, elements.keys() & unused_parameters(case))


def _from_other_positions(case: Case, name: str) -> str:
    family, _, axis = name.rpartition("_") if name[-2] == "_" else (name, "", "")
    if name == "UNIT_POS_PLANE":
        return "UNIT_POS % PLANE_DIM"
    if family == "ABSOLUTE_POS" and axis:
        return f"CUBE_POS_{axis} * CUBE_DIM_{axis} + UNIT_POS_{axis}"
    if family in _EXTENTS:
        x, y = map(_EXTENTS[family].format, "XY")
        flat = f"({family}_Z * {y} + {family}_Y) * {x} + {family}_X"
        return {
            "": flat,
            "X": f"{family} % {x}",
            "Y": f"{family} / {x} % {y}",
            "Z": f"{family} / ({x} * {y})",
        }[axis]
    if name != "PLANE_DIM" and not axis:
        return f"{name}_X * {name}_Y * {name}_Z"
    sizes = (
        {getattr(launch, family.lower())["XYZ".index(axis)] for launch in case.launches} if axis else set()
    )
    if len(sizes) != 1:
        raise CaseError("it has no other form")
    return f"u32({sizes.pop()})"


def by_other_positions(editor: Editor, nodes: Sequence[Tagged]) -> Case:
    def change(node: s.Node) -> s.Node:
        if not isinstance(node, s.Position):
            return node
        return read_template(_from_other_positions(editor.case, node.name), U32, [U32])

    return editor.each(nodes, change)

"""A Warp module: its statements, and its kernel."""

from dataclasses import replace

from cubesmith.compilers.hosted.bindings import PackedWriter
from cubesmith.compilers.hosted.compiler import ENTRY_POINT
from cubesmith.compilers.printing import control, expressions, launches, order, places, positions
from cubesmith.compilers.printing.code import Access, Code
from cubesmith.compilers.printing.hooks import Hooks
from cubesmith.compilers.printing.printer import Printer
from cubesmith.compilers.warp import operations
from cubesmith.compilers.warp.rows import ROWS
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.exclusions import MOST_UNROLLED, literal_range
from cubesmith.language.traversal import children
from cubesmith.language.types import BOOL, I32, U32, Line
from cubesmith.runtimes.core.artifact import Artifact, Module

_MOST_TO_OPTIMIZE = 2000  # a larger gradient could compile for long enough to be called a hang


def _expression(p: Printer, node: s.Expression) -> Code:
    if isinstance(node, s.Position):
        return positions.position(p, node.name, positions.ONLY_UNIT)
    return expressions.expression(p, node)


def _compounds(p: Printer, access: Access, operator: str) -> bool:
    """The manual gives `*=` and `/=` no adjoint. On an array, a compound assignment is an atomic."""
    return operator in ("add", "subtract") or not (p.case.is_gradient or access.memory)


def _store(p: Printer, access: Access, value: Code) -> None:
    """A gradient may assign a vector's component only once, so it gets a new vector."""
    last = access.steps[-1] if access.steps else None
    if not (p.case.is_gradient and last and isinstance(last.container, Line) and not access.memory):
        places.store(p, access, value)
        return
    whole = replace(access, steps=access.steps[:-1])
    index, value = order.repeatable(p, places.converted(p, last.index, U32)), order.repeatable(p, value)
    lanes = []
    for at in (p.number(U32, at) for at in range(last.container.size)):
        old = p.hooks.part(p, places.reference(p, whole), at)
        if index.value is None:
            lanes.append(p.apply("select", p.apply("equal", index, at), value, old))
        else:
            lanes.append(value if index.value == at.value else old)
    places.store(p, whole, p.apply("compose", *lanes, to=last.container))


def _loop(p: Printer, loop: control.Loop) -> list[str]:
    """Warp unrolls a short range of plain numbers, and `range` takes only int32."""
    if isinstance(source := loop.source, s.While):
        return control.loop(p, loop)
    counter, first, stop, step = loop.range
    if (passes := literal_range(source)) is not None:
        count, name = p.fresh("k"), p.type_name(source.start.type)
        value = f"{name}({count})" if passes == range(len(passes)) else f"{first} + {name}({count}) * {step}"
        return p.block(f"for {count} in range({len(passes)})", [f"{counter} = {value}", *loop.body])
    if source.start.type is I32:
        return control.loop(p, loop)
    following = p.fresh("next")
    body = [f"{counter} = {following}", f"{following} = {following} + {step}", *loop.body]
    return [f"{following} = {first}", *p.block(f"while {following} < {stop}", body)]


def _switch(p: Printer, selector: Code, arms: list[control.Arm], source: s.Statement) -> list[str]:
    selector = order.evaluated(p, selector)
    lines = next(body for labels, body in arms if not labels)
    for labels, body in reversed([arm for arm in arms if arm[0]]):
        test = " or ".join(p.apply("equal", selector, label).text for label in labels)
        lines = control.if_else(p, Code(test, BOOL), body, lines)
    return lines


_HOOKS = Hooks(
    type_text=operations.type_text,
    numeral=operations.numeral,
    expression=_expression,
    apply=operations.apply,
    atomic=operations.atomic,
    part=operations.part,
    store=_store,
    compounds=_compounds,
    loop=_loop,
    switch=_switch,
)


def is_slow_to_build(case: Case) -> bool:
    return case.is_gradient and _unrolled_size(case) > _MOST_TO_OPTIMIZE


def _unrolled_size(root: s.Node) -> int:
    """In nodes, and for a line in lanes. Warp unrolls each short loop, however deeply it is nested."""
    passes = literal_range(root) if isinstance(root, s.For) else None
    copies = len(passes) if passes and len(passes) <= MOST_UNROLLED else 1
    lanes = root.type.size if isinstance(root, s.Expression) and isinstance(root.type, Line) else 1
    return lanes + copies * sum(map(_unrolled_size, children(root)))


class _Writer(PackedWriter):
    def finish(self, body: list[str]) -> Module:
        p = self.p
        parameters = "".join(f"\n    {each.name}: {self.type_of(each)}," for each in self.parameters)
        unit = ["unit = wp.uint32(wp.tid())"] * bool(p.ids_in(body))
        kernel = "\n".join(p.block(f"@wp.kernel\ndef {ENTRY_POINT}({parameters}\n)", unit + body))
        start = (
            "from typing import Any\n\n" * any("Any" in text for text in p.definitions) + "import warp as wp"
        )
        if not p.case.is_gradient:
            start += '\n\nwp.set_module_options({"enable_backward": False})'
        if p.style.has("unoptimized") or is_slow_to_build(p.case):
            start += '\n\nwp.set_module_options({"optimization_level": 0})'
        return Module("\n\n\n".join([start, *p.definitions, kernel]) + "\n", ENTRY_POINT)


def print_warp(case: Case) -> Artifact:
    p = Printer(case, ROWS, _HOOKS)
    return launches.print_launch(p, _Writer(p))

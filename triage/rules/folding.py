"""Tags what folds once calls are inlined, single passes are unrolled and constant choices are made."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.traversal import children
from cubesmith.triage.rules.tagging import Tagged
from cubesmith.triage.rules.vocabulary import OPERANDS


def add_folding_tags(case: Case, nodes: Sequence[Tagged]) -> None:
    """A node of a helper has them if it does in any one call."""
    folder = _Folder(case, {id(found.node) for found in nodes if "constant" in found.tags})
    for function in (*case.helpers, case.kernel):
        folder.block(function.body, _Frame())
    for found in nodes:
        parts = zip(("", *(f"{name}:" for name in OPERANDS)), (found.node, *found.operands), strict=False)
        found.tags.update(f"{name}foldable" for name, part in parts if id(part) in folder.foldable)
        found.tags.update(["before-dead-code"] * (id(found.node) in folder.before_dead_code))


@dataclass(slots=True)
class _Frame:
    """One call of a function."""

    known: dict[str, bool] = field(default_factory=dict)  # by name
    results: list[bool] = field(default_factory=list)  # for each `return`
    run_time_branches: int = 0  # around the statement at hand


def _has_one_pass(loop: s.For) -> bool:
    """At most. Bounds that are no literals may give that too."""
    bounds = [
        int(bound.value) for bound in (loop.start, loop.stop, loop.step) if isinstance(bound, s.Literal)
    ]
    return len(bounds) < 3 or not bounds[2] or not range(*bounds)[1:]


def _is(condition: s.Expression, value: bool) -> bool:
    return isinstance(condition, s.Literal) and condition.value == value


class _Folder:
    def __init__(self, case: Case, constants: set[int]) -> None:
        self.helpers = {helper.name: helper for helper in case.helpers}
        self.constants, self.foldable, self.before_dead_code = constants, set(constants), set[int]()
        self.calls: dict[tuple[str, tuple[bool, ...]], bool] = {}

    def note(self, node: s.Node, folds: bool) -> bool:
        if folds:
            self.foldable.add(id(node))
        return folds or id(node) in self.constants

    def block(self, block: s.Block, frame: _Frame, *, is_joined: bool = False) -> None:
        """`is_joined` says that its branch or loop folds, so that what follows that also follows its end."""
        hidden: dict[str, bool] = {}
        for count, statement in enumerate(block, 1):
            if isinstance(statement, s.Declare):
                hidden.setdefault(statement.name, frame.known.get(statement.name, False))
            if isinstance(statement, s.Break | s.Continue | s.Return) and (is_joined or count < len(block)):
                self.before_dead_code.add(id(statement))
            self.statement(statement, frame)
        frame.known |= hidden

    def statement(self, node: s.Statement, frame: _Frame) -> None:
        parts = [self.expression(part, frame) for part in children(node) if isinstance(part, s.Expression)]
        if isinstance(node, s.Assign) and not (node.operator or node.place.path):
            del parts[0]
        folds = self.note(node, bool(parts) and all(parts))
        match node:
            case s.Declare(name) | s.Assign(s.Place(_, name)):
                frame.known[name] = folds
            case s.Return():
                frame.results.append(folds and not frame.run_time_branches)
            case s.If(_, then, otherwise):
                self.branches([then, otherwise], frame, folds)
            case s.Switch(_, arms, default):
                self.branches([*(arm.body for arm in arms), default], frame, folds)
            case s.While(_, body):
                self.branches([body], frame, folds)
            case s.For(counter, body=body):
                outer, frame.known[counter] = frame.known.get(counter, False), folds and _has_one_pass(node)
                self.branches([body], frame, folds)
                frame.known[counter] = outer

    def branches(self, blocks: Sequence[s.Block], frame: _Frame, folds: bool) -> None:
        frame.run_time_branches += not folds
        for block in blocks:
            self.block(block, frame, is_joined=folds)
        frame.run_time_branches -= not folds

    def expression(self, node: s.Expression | s.Step, frame: _Frame) -> bool:
        parts = [self.expression(part, frame) for part in children(node)]  # type: ignore[arg-type]
        match node:
            case s.Place(_, root):
                folds = frame.known.get(root, False) and all(parts)
            case s.Conditional(_, condition, then, other) | s.Operation(
                _, "select", (condition, then, other)
            ):
                may_be_taken = parts[1] and not _is(condition, False), parts[2] and not _is(condition, True)
                folds = any(may_be_taken) and (parts[0] or then == other)
            case s.Operation(_, name):
                folds = all(parts) and name not in PLANE_OPERATIONS
            case s.Element() | s.Lane() | s.Field():
                folds = parts[0]
            case s.ShortCircuit(operator, left):
                folds = parts[0] and (parts[1] or not _is(left, operator == "and"))
            case s.Call():
                folds = self.call(node, tuple(parts), frame)
            case _:
                folds = False
        return self.note(node, folds)

    def call(self, call: s.Call, arguments: tuple[bool, ...], frame: _Frame) -> bool:
        helper = self.helpers[call.function]
        if (key := (helper.name, arguments)) not in self.calls:
            inner = _Frame({own.name: folds for own, folds in zip(helper.parameters, arguments, strict=True)})
            self.block(helper.body, inner)
            self.calls[key] = bool(inner.results) and all(inner.results)
        for parameter, argument in zip(helper.parameters, call.arguments, strict=True):
            if parameter.by_reference and isinstance(argument, s.Place):
                frame.known[argument.root] = False
        return self.calls[key]

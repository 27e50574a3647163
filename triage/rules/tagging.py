"""Gives each node of a case the tags that can be read off its text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from cubesmith.language import syntax as s
from cubesmith.language.aggregates import is_aggregate
from cubesmith.language.case import Case, buffers_of
from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.problem import MAX_CUBES, AnyCase, Problem
from cubesmith.language.traversal import children
from cubesmith.language.types import Array, Buffer, Line, Struct, Type, scalars_in
from cubesmith.triage.rules.vocabulary import KIND_OF, KINDS, OPERANDS, SPELLING

_CONTEXTS = {"in-loop", "in-branch", "in-helper", "in-kernel", "in-index", "deep"}
_INHERITED, _MAY_WRITE = {"effects", "varying"}, {"effects", "borrow"}
_DEEP = 4  # branches and loops around a node
_CONTAINERS: dict[type, str] = {Line: "line", Array: "array", Struct: "struct", Buffer: "buffer"}


@dataclass(slots=True, eq=False)
class Tagged:
    node: s.Node  # the case itself, for the tags of the whole
    tags: set[str]
    operands: Sequence[s.Expression] = ()  # what a rule calls a, b, c and d


@dataclass(slots=True)
class _Name:
    type: Type
    storage: set[str]
    is_constant: bool = False  # as far as a compiler that follows straight code can tell
    made_by: frozenset[str] = frozenset()


def tagged(case: Case) -> list[Tagged]:
    """No node may stand in the case twice."""
    tagger = _Tagger(case)
    for helper in case.helpers:
        tagger.function(helper, {"in-helper"})
    tagger.function(case.kernel, {"in-kernel"})
    return tagger.found


def tags_of_whole(case: AnyCase) -> set[str]:
    if isinstance(case, Problem):
        return {"reduce-problem", str(case.scalar), *(f"reduce:{name}" for name in _of_problem(case))}
    launches, parameters = case.launches, case.kernel.parameters
    counts = {
        "launches": len(launches),
        "cubes": max(math.prod(launch.cube_count) for launch in launches),
        "units": max(launch.units for launch in launches),
        "inputs": len(buffers_of(parameters, writable=False)),
        "outputs": len(buffers_of(parameters, writable=True)),
        "arguments": len(parameters) - len(buffers_of(parameters)),
    }
    settings = ("checked", "in_place", "line_sizes", "read_as", "special_floats")
    return {
        *(f"several-{things}" for things, count in counts.items() if count > 1),
        *(name.replace("_", "-") for name in settings if any(getattr(launch, name) for launch in launches)),
        *(SPELLING + name for name in case.spellings),
        *["gradient"] * case.is_gradient,
    }


def _of_problem(problem: Problem) -> Iterator[str]:
    yield from (problem.instruction, problem.routine, *problem.options)
    yield from ("forced", f"idle-{problem.forced.idle}") if problem.forced else ("inferred",)
    is_parallel = problem.strides[problem.axis] == 1 if problem.strides else problem.is_parallel
    step = problem.strides[problem.axis] if problem.strides else math.prod(problem.shape[problem.axis + 1 :])
    steps = [stride for stride, size in zip(problem.strides, problem.shape, strict=False) if size > 1]
    ways = {
        "parallel": is_parallel,
        "perpendicular": not is_parallel,
        "small-grid": problem.device.cube_count != MAX_CUBES,
        "infinity": not all(map(math.isfinite, problem.values)),
        "unit-axis": 1 in problem.shape[: problem.axis] + problem.shape[problem.axis + 1 :],
        "outer-axis": math.prod(problem.shape[: problem.axis]) > 1,
        "even-stride": step % 2 == 0,
        "several-results": problem.k > 1,
        "several-values": (length := problem.shape[problem.axis]) > 1,
        "long-axis": length > 4,
        "several-shares": len(problem.values) > length,
        "high-rank": len(problem.shape) > 2,
        "four-axes": len(problem.shape) > 3,
        "overlaps": problem.strides and 0 not in steps and len(set(problem.offsets)) < len(problem.values),
        "lines": problem.input_line > 1 or problem.output_line > 1,
        "empty": not problem.values,
        "strides": problem.strides,
        "broadcast": 0 in steps,
        "permuted": list(filter(None, steps)) != sorted(filter(None, steps), reverse=True),
        "gaps": problem.strides and problem.values and max(offsets := problem.offsets) >= len(set(offsets)),
    }
    yield from (way for way, holds in ways.items() if holds)


@lru_cache(maxsize=1024)
def _of_type(type_: Type) -> frozenset[str]:
    value = type_.element if isinstance(type_, Buffer) else type_
    lanes = value.size if isinstance(value, Line) else 0
    width = ["wide"] * (lanes > 4) + ["one-lane"] * (lanes == 1)
    scalars = scalars_in(value)
    signs = ("signed" if scalar.is_signed_integer else "unsigned" for scalar in scalars if scalar.is_integer)
    return frozenset([_CONTAINERS.get(value.__class__, "scalar"), *width, *map(str, scalars), *signs])


@lru_cache(maxsize=4096)
def _as_operand(name: str, own_tags: frozenset[str]) -> frozenset[str]:
    return frozenset(f"{name}:{tag}" for tag in own_tags - _CONTEXTS if ":" not in tag)


def _of_buffer(buffer: Buffer) -> set[str]:
    space = "shared" if buffer.shared else "tape" if buffer.tape else "output" if buffer.writable else "input"
    return {
        space,
        *["atomic"] * buffer.atomic,
        *["tensor"] * buffer.tensor,
        *["aggregate"] * is_aggregate(buffer),
    }


def _is_number(expression: s.Expression, number: int) -> bool:
    return isinstance(expression, s.Literal) and expression.value == number


class _Tagger:
    def __init__(self, case: Case) -> None:
        self.parameters = {helper.name: helper.parameters for helper in case.helpers}
        self.has_constant_arguments = "override_scalar" in case.spellings
        self.found: list[Tagged] = []
        self.names: dict[str, _Name] = {}
        self.context: set[str] = set()
        self.depth = 0

    def add(
        self, node: s.Node, tags: Iterable[str], operands: Sequence[Tagged] = (), more: Sequence[Tagged] = ()
    ) -> Tagged:
        """`more` are parts of it that are no operands."""
        all_tags = {KIND_OF[node.__class__], *tags, *self.context}
        for name, operand in zip(OPERANDS, operands, strict=False):
            all_tags |= _as_operand(name, frozenset(operand.tags))
            if isinstance(operand.node, s.Place) and not operand.node.path:
                all_tags |= _as_operand(name, self.names[operand.node.root].made_by)
        for part in (*operands, *more):
            all_tags |= _INHERITED & part.tags
        for at, part in enumerate(operands):
            if not part.tags.isdisjoint(_MAY_WRITE):
                for earlier in operands[:at]:
                    earlier.tags.add("before-effects")
        expressions = [part.node for part in operands if isinstance(part.node, s.Expression)]
        self.found.append(Tagged(node, all_tags, expressions))
        return self.found[-1]

    def function(self, function: s.Function, context: set[str]) -> None:
        self.names, self.context = {}, context
        for parameter in function.parameters:
            if isinstance(type_ := parameter.type, Buffer):
                name = _Name(type_, _of_buffer(type_))
            elif "in-helper" in context:
                name = _Name(type_, {"reference" if parameter.by_reference else "local"})
            else:
                name = _Name(type_, {"argument"}, self.has_constant_arguments)
            self.names[parameter.name] = name
        self.block(function.body)

    def block(self, block: s.Block, context: str = "", /, **declared: _Name) -> None:
        outer = self.names, self.context, self.depth
        self.depth += bool(context)
        self.names = self.names | declared
        self.context = self.context | ({context, "deep" * (self.depth >= _DEEP)} - {""})
        for statement in block:
            self.statement(statement)
        self.names, self.context, self.depth = outer

    def statement(self, node: s.Statement) -> None:
        if isinstance(node, s.Assign):
            self.assign(node)
            return
        parts = [self.expression(part) for part in children(node) if isinstance(part, s.Expression)]
        constant = ["constant"] * (bool(parts) and all("constant" in part.tags for part in parts))
        match node:
            case s.Declare(name, mutable, value):
                storage = {"mutable" if mutable else "local"}
                storage = _of_buffer(value.type) if isinstance(value.type, Buffer) else storage
                shadows = ["shadows"] * (name in self.names)
                self.add(node, [*storage, *_of_type(value.type), *constant, *shadows], parts)
                self.names[name] = _Name(value.type, storage, bool(constant), KINDS & parts[0].tags)
            case s.If(_, then, otherwise):
                self.add(node, constant + ["else"] * bool(otherwise), parts)
                self.block(then, "in-branch")
                self.block(otherwise, "in-branch")
            case s.Switch(_, arms, default):
                is_large = any(label >= 1 << 31 for arm in arms for label in arm.labels)
                self.add(node, constant + ["large-label"] * is_large, parts)
                for body in (*(arm.body for arm in arms), default):
                    self.block(body, "in-branch")
            case s.For(counter, start, _, step, body):
                ways = {"offset": not _is_number(start, 0), "stepped": not _is_number(step, 1)}
                ways["descends"] = node.descends
                self.add(node, ["loop", *constant, *(way for way, holds in ways.items() if holds)], parts)
                declared = {counter: _Name(start.type, {"local", "varying"})}
                self.block(body, "in-loop", **declared)
            case s.While(_, body):
                self.add(node, ["loop", *constant], parts)
                self.block(body, "in-loop")
            case s.Break() | s.Continue() | s.Return():
                self.add(node, ["void"] * (node == s.Return()), parts)
            case s.Barrier():
                self.add(node, (), parts)

    def assign(self, node: s.Assign) -> None:
        name = self.names[node.place.root]
        tags, steps = self.place(node.place)
        value = self.expression(node.value)
        constant = "constant" in value.tags and ("constant" in tags or not (node.operator or node.place.path))
        compound = ["compound", "read", "operation", node.operator] if node.operator else []
        operands = [Tagged(node.place, tags), value] if node.operator else [value]
        self.add(node, [*tags - {"constant"}, *compound, *["constant"] * constant], operands, steps)
        name.is_constant = constant and "mutable" in name.storage
        name.made_by = frozenset() if node.place.path else KINDS & value.tags

    def place(self, place: s.Place) -> tuple[set[str], list[Tagged]]:
        name, steps = self.names[place.root], list[Tagged]()
        tags, container = name.storage | _of_type(place.type), name.type
        for step in place.path:
            if not isinstance(container, Buffer):
                tags.add("part")
            if not isinstance(step, s.Field):
                outer, self.context = self.context, self.context | {"in-index"}
                index, kind = self.expression(step.index), _CONTAINERS[container.__class__]
                self.context = outer
                time = "constant" if "constant" in index.tags else "run-time"
                steps.append(self.add(step, [f"of-{kind}", time, *name.storage], [index]))
                if kind != "buffer" and not isinstance(step.index, s.Literal):
                    tags.add("run-time-lane" if kind == "line" else "run-time-element")
            container = s.type_after(container, step)
        if name.is_constant and all("constant" in step.tags for step in steps):
            tags.add("constant")
        if not name.storage.isdisjoint(("mutable", "reference")):
            tags.add("varying")
        return tags, steps

    def arguments(self, call: s.Call) -> Iterator[Tagged]:
        for parameter, argument in zip(self.parameters[call.function], call.arguments, strict=True):
            if isinstance(argument, s.Place) and parameter.by_reference:
                tags, steps = self.place(argument)
                borrow = self.add(argument, tags - {"constant"} | {"borrow"}, more=steps)
                borrow.tags.remove("read")
                self.names[argument.root].is_constant = False
                yield borrow
            elif not isinstance(argument.type, Buffer):
                yield self.expression(argument)

    def expression(self, node: s.Expression) -> Tagged:
        if isinstance(node, s.Place):
            tags, steps = self.place(node)
            return self.add(node, tags, more=steps)
        tags = set(_of_type(node.type))
        match node:
            case s.Literal():
                literal = self.add(node, [*tags, "constant"])
                literal.operands = [node]
                return literal
            case s.Position(name):
                return self.add(node, [*tags, name, *["constant"] * name.startswith("CUBE_DIM")])
            case s.Call():
                unary = ["unary"] * (len(node.arguments) == 1)
                return self.add(node, [*tags, "effects", *unary], list(self.arguments(node)))
            case s.Atomic(_, name, place, operands):
                tags, steps = self.place(place)
                return self.add(node, [*tags, name, "effects"], list(map(self.expression, operands)), steps)
            case s.TensorQuery(_, name, _, operands):
                parts = list(map(self.expression, operands))
                is_constant = name != "read" and all("constant" in part.tags for part in parts)
                return self.add(node, [*tags, f"query:{name}", *["constant"] * is_constant], parts)
            case s.TapeOperation(_, name, _, operands):
                return self.add(
                    node, [*tags, f"tape:{name}", "effects"], list(map(self.expression, operands))
                )
            case s.Allocation(type_):
                return self.add(node, tags | _of_buffer(type_))
            case s.Operation(_, name):
                tags.add(name)
            case s.ShortCircuit(operator):
                tags.add("and" if operator == "and" else "or-else")
        parts = [self.expression(part) for part in children(node) if isinstance(part, s.Expression)]
        if {"compose", "struct"} <= tags:
            for part in parts:
                part.tags.add("as-field")
        if all("constant" in part.tags for part in parts) and tags.isdisjoint(PLANE_OPERATIONS):
            tags.add("constant")
        return self.add(node, tags, parts)

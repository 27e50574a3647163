"""A kernel being written, with an interpreter that has run everything written so far.

Sampling an expression or rehearsing a nested block may change the interpreter's state. `emit` takes all
that back, then runs the finished statement for real.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.numbers import draw_number
from cubesmith.generators.core.repair import repaired
from cubesmith.generators.core.samples import Sample
from cubesmith.generators.core.scope import Variable
from cubesmith.generators.core.swarm import Swarm
from cubesmith.language import syntax as s
from cubesmith.language.exclusions import ARRAY_VALUES, exclusions_in, has_array_values
from cubesmith.language.features import F64_FUNCTIONS, features_in, is_f64_function
from cubesmith.language.invalid import InvalidCase, Race
from cubesmith.language.operations import PLANE_OPERATIONS
from cubesmith.language.traversal import expression_nodes
from cubesmith.language.types import (
    VOID,
    Buffer,
    Line,
    Number,
    Scalar,
    Type,
    is_minus_zero,
    scalar_count,
    scalar_of,
)
from cubesmith.oracles.arithmetic.masks import Mask, some
from cubesmith.oracles.arithmetic.values import Values
from cubesmith.oracles.interpreter.interpreter import Checkpoint, Interpreter

_STEPS_PER_STATEMENT = 2500
_REPAIRS = 4
# Toolchain time grows with the scalar operations in a kernel, faster than linearly. Past this many for
# each statement so far, expressions stay shallow until the average is back down.
_COST_PER_STATEMENT = 9
_COST_OF_ACCESS = 3
_JUMPS = (s.Break, s.Continue, s.Return)


class DeadEnd(Exception):
    """What was asked for cannot be made here. The caller tries something else."""


@dataclass(slots=True, eq=False)
class OpenBlock:
    variables: dict[str, Variable]
    checkpoint: Checkpoint
    depth: int = 0  # counted from the kernel, through calls
    loops: int = 0  # likewise
    uniform: bool = False  # whole cubes get here together, so barriers and plane operations may come
    in_uniform_loop: bool = False  # likewise for each pass of the loop directly around it
    counter: Variable | None = None  # of the loop directly around it
    can_break: bool = False
    can_return: bool = True
    returns: Type = VOID
    calls: int = 0  # how many helpers deep
    statements: list[s.Statement] = field(default_factory=list)
    declared: list[Variable] = field(default_factory=list)
    repeatable: list[s.Expression] = field(default_factory=list)


class Draft:
    """Statements and expressions nest in each other, so their families reach both through this object."""

    def __init__(
        self,
        choices: Choices,
        swarm: Swarm,
        interpreter: Interpreter,
        parameters: list[Variable],
        add_statement: Callable[["Draft"], None],
        draw_expression: Callable[["Draft", Type, int], Sample],
    ) -> None:
        self.choices = choices
        self.swarm = swarm
        self.interpreter = interpreter
        self._add_statement = add_statement
        self._draw_expression = draw_expression
        variables, together = {variable.name: variable for variable in parameters}, swarm.is_collective
        can_return = not together and "return" not in swarm.absent
        self.block = OpenBlock(variables, interpreter.checkpoint(), uniform=together, can_return=can_return)
        # The same launch with other plane sizes. These run only the kernel's outermost statements.
        self.other_runs: list[Interpreter] = []
        self.collective_helpers: set[str] = set()
        self.sums: set[str] = set()  # locals that are only added to, and then stored
        self.wants_constants = False  # the expression being drawn should be one that needs no launch
        self.has_long_loop = False
        self.statement_count = 0
        self.cost = 0
        self.helper_costs: dict[str, int] = {}
        # What each helper's buffers were written for.
        self.helper_buffers: dict[str, dict[str, Variable]] = {}
        self.operation_tables: dict[Type, Table[str]] = {}
        self._name_counts: Counter[str] = Counter()
        self._literals: dict[Scalar, list[Number]] = {}

    @property
    def active(self) -> Mask:
        return self.interpreter.active

    @property
    def is_over_budget(self) -> bool:
        return self.cost > _COST_PER_STATEMENT * (self.statement_count + 10)

    def fresh_name(self, prefix: str) -> str:
        self._name_counts[prefix] += 1
        return f"{prefix}{self._name_counts[prefix] - 1}"

    def draw(self, group: str) -> str:
        return self.choices.weighted(self.swarm.tables[group])

    def local_type(self) -> Scalar | Line:
        return self.choices.pick(self.swarm.types)

    # Names

    def visible(self) -> list[Variable]:
        return [variable for variable in self.block.variables.values() if not variable.hidden]

    def pick(self, wanted: Callable[[Variable], object], *, unread: int = 8) -> Variable:
        """`unread` weighs a variable whose value nothing has used yet against the 2 of any other."""
        variables = reversed(self.block.variables.values())
        table = Table([(v, unread if v.unread else 2) for v in variables if not v.hidden and wanted(v)])
        if not table:
            raise DeadEnd
        return self.choices.weighted(table)

    def pick_mutable(self, wanted: Callable[[Variable], object] = bool, *, unread: int = 2) -> Variable:
        return self.pick(lambda v: v.writable and not isinstance(v.type, Buffer) and wanted(v), unread=unread)

    def pick_buffer(self, wanted: Callable[[Buffer], bool]) -> s.Place:
        """Looks among the hidden ones too, as tapes and tensors are."""
        found = [v for v in self.block.variables.values() if isinstance(v.type, Buffer) and wanted(v.type)]
        if not found:
            raise DeadEnd
        return self.choices.pick(found).place

    # Expressions

    def draw_depth(self) -> int:
        return 1 if self.is_over_budget else self.choices.between(1, self.swarm.profile.expression_depth)

    def expression(self, type_: Type, depth: int | None = None) -> Sample:
        if depth is None:
            depth = self.draw_depth()
        return self._draw_expression(self, type_, depth)

    def sample(self, expression: s.Expression) -> Sample:
        checkpoint = self.interpreter.checkpoint()
        try:
            return Sample(expression, self.interpreter.evaluate(expression))
        except InvalidCase:
            self.interpreter.restore(checkpoint)  # it may have stopped inside a helper or a branch
            raise

    def apply(self, name: str, first: Sample, *others: Sample | Number, to: Type | None = None) -> Sample:
        """A plain number stands for a literal of the first operand's scalar type."""
        operands = [first]
        operands += [x if isinstance(x, Sample) else self.constant(scalar_of(first.type), x) for x in others]
        operation = s.operation(name, *[operand.expression for operand in operands], to=to)
        if name in self.swarm.absent or not self.swarm.has(operation.type):
            raise DeadEnd
        if F64_FUNCTIONS in self.swarm.absent and is_f64_function(name, operation.type):
            raise DeadEnd
        values = self.interpreter.operate(operation, [operand.values for operand in operands])
        return Sample(operation, values)

    def constant(self, scalar: Scalar, value: Number) -> Sample:
        if self.interpreter.launch.special_floats and is_minus_zero(value):
            value = 0.0
        return Sample(s.Literal(scalar, value), self.interpreter.constant(scalar, value))

    def literal(self, scalar: Scalar) -> Sample:
        """Often repeats a literal of the case, since optimizers look for matching constants."""
        used = self._literals.setdefault(scalar, [])
        if not (used and self.choices.chance(0.3)):
            used.append(draw_number(self.choices, scalar, self.swarm.edge_rate))
            return self.constant(scalar, used[-1])
        return self.constant(scalar, self.choices.pick(used))

    # Statements

    def emit(self, statement: s.Statement) -> None:
        """Runs a statement and appends it to the open block, repaired if need be."""
        block, interpreter = self.block, self.interpreter
        if self.swarm.absent and not self.swarm.absent.isdisjoint(self._needs_of(statement)):
            raise DeadEnd
        for _ in range(_REPAIRS):
            self.rewind()
            try:
                interpreter.execute(statement)
                if not (some(interpreter.active) or isinstance(statement, _JUMPS)):
                    raise DeadEnd  # everything after it would be dead
                self._run_with_other_plane_sizes(statement)
                break
            except InvalidCase as invalid:
                if (fixed := repaired(statement, invalid)) is None:
                    raise DeadEnd from None
                statement = fixed
        else:
            raise DeadEnd
        block.checkpoint = interpreter.checkpoint()
        block.statements.append(statement)
        self.statement_count += 1
        self._note_uses(statement)

    def _needs_of(self, statement: s.Statement) -> Iterator[str]:
        yield from features_in(statement)
        if ARRAY_VALUES in self.swarm.absent and has_array_values(statement):
            yield ARRAY_VALUES
        if self.swarm.profile.is_gradient:
            variables = self.block.variables.values()
            outputs = {v.name for v in variables if v.writable and isinstance(v.type, Buffer)}
            yield from exclusions_in(statement, outputs, self.sums)

    def _run_with_other_plane_sizes(self, statement: s.Statement) -> None:
        checkpoints = [(other, other.checkpoint()) for other in self.other_runs if self.block.depth == 0]
        try:
            for other, _ in checkpoints:
                other.helpers, other.step_limit = self.interpreter.helpers, other.steps + _STEPS_PER_STATEMENT
                if some(other.active):
                    other.execute(statement)
        except InvalidCase:
            for other, checkpoint in checkpoints:
                other.restore(checkpoint)
            raise

    def races(self, statement: s.Statement) -> bool:
        self.rewind()
        try:
            self.interpreter.execute(statement)
        except InvalidCase as invalid:
            return isinstance(invalid, Race)
        finally:
            self.rewind()
        return False

    def synchronize_for(self, statement: s.Statement) -> None:
        """Emits a barrier if, and only if, the statement would race without one."""
        if self.block.uniform and self.races(statement):
            self.emit(s.Barrier())

    def emit_synchronized(self, statement: s.Statement) -> None:
        self.synchronize_for(statement)
        self.emit(statement)

    def rewind(self) -> None:
        """Returns to just after the open block's last statement."""
        self.interpreter.restore(self.block.checkpoint)
        self.interpreter.step_limit = self.interpreter.steps + _STEPS_PER_STATEMENT

    def _note_uses(self, statement: s.Statement) -> None:
        """Nested statements were noted when they were emitted."""
        variables, written = self.block.variables, []
        nodes = expression_nodes(statement)
        if isinstance(statement, s.Assign):
            written.append(statement.place.root)
            next(nodes)  # the place itself is not read, though its indices are
        for node in nodes:
            if isinstance(node, s.Place):
                variables[node.root].unread = False
                self.cost += _COST_OF_ACCESS * scalar_count(node.type) if node.path else 0
            elif isinstance(node, s.Operation):
                weight = _COST_OF_ACCESS if node.name in PLANE_OPERATIONS else 1
                self.cost += weight * scalar_count(node.type)
            elif isinstance(node, s.Atomic):
                written.append(node.place.root)
            elif isinstance(node, s.Call):
                self.cost += self.helper_costs[node.function]
                written += [place.root for place in self.references_of(node)]
        for name in written:
            variables[name].unread = True

    def references_of(self, call: s.Call) -> list[s.Place]:
        pairs = zip(self.interpreter.helpers[call.function].parameters, call.arguments, strict=True)
        return [a for parameter, a in pairs if parameter.by_reference and isinstance(a, s.Place)]

    def declare(self, value: Sample, *, mutable: bool, name: str | None = None) -> Variable:
        name = name or self.fresh_name("m" if mutable else "v")
        self.emit(s.Declare(name, mutable, value.expression))
        return self.introduce(Variable(name, value.type, writable=mutable, unread=True))

    def introduce(self, variable: Variable) -> Variable:
        block = self.block
        if block.variables.pop(variable.name, None):
            block.repeatable = []  # they may mention the name that is now shadowed
        block.variables[variable.name] = variable
        block.declared.append(variable)
        return variable

    def attempt(self, add: Callable[["Draft"], object]) -> bool:
        count, cost, emitted = self.statement_count, self.cost, len(self.block.statements)
        try:
            add(self)
        except (DeadEnd, InvalidCase):
            if len(self.block.statements) == emitted:
                self.statement_count, self.cost = count, cost  # any nested statements went with it
            self.rewind()
            return False
        return True

    def add_statements(self, count: int) -> None:
        """Adds about `count` statements to the open block, counting nested ones."""
        goal, tries = self.statement_count + count, iter(range(3 * count))
        self.choices.repeat(
            lambda: self.statement_count < goal and next(tries, None) is not None,
            lambda: self._add_statement(self),
        )

    @contextmanager
    def nested(self, active: Mask, *, loop: bool = False, uniform: bool = False) -> Iterator[OpenBlock]:
        """Opens a block to rehearse for the `active` units, or for all present if there are none."""
        outer, interpreter = self.block, self.interpreter
        entry = interpreter.checkpoint()
        if some(active):
            interpreter.active = active
        self.block = OpenBlock(
            dict(outer.variables),
            interpreter.checkpoint(),
            depth=outer.depth + 1,
            loops=outer.loops + loop,
            uniform=uniform,
            in_uniform_loop=uniform and (loop or outer.in_uniform_loop),
            counter=None if loop else outer.counter,
            # A jump that only some units take would split the cube for the rest of a uniform loop.
            can_break=not uniform if loop else outer.can_break,
            can_return=outer.can_return,
            returns=outer.returns,
            calls=outer.calls,
            repeatable=list(outer.repeatable),
        )
        try:
            yield self.block
        finally:
            self.block = outer
            interpreter.restore(entry)

    def commit_bindings(self) -> None:
        """Keeps what was just bound in the interpreter, as the start of a newly opened block."""
        self.block.checkpoint = self.interpreter.checkpoint()

    def bind_counter(self, counter: Variable, values: Values) -> None:
        """Starts a newly opened loop body, with the pass that each unit rehearses."""
        self.interpreter.bind(counter.name, values)
        self.block.counter = self.introduce(counter)
        self.commit_bindings()

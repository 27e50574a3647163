"""Runs statements in lockstep: control flow only ever changes the mask of active units."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import get_args

import numpy as np

from cubesmith.language import limits
from cubesmith.language import syntax as s
from cubesmith.language.case import Contents, Launch
from cubesmith.language.features import ORDERED_ATOMICS
from cubesmith.language.invalid import InvalidCase, TooLong
from cubesmith.language.records import record
from cubesmith.language.traversal import walk
from cubesmith.language.types import I32, INTEGER_RANGE, VOID, Type, is_minus_zero, scalar_count, scalar_of
from cubesmith.oracles.arithmetic.accuracy import PORTABLE, Accuracy
from cubesmith.oracles.arithmetic.float_bounds import negate
from cubesmith.oracles.arithmetic.masks import Mask, some
from cubesmith.oracles.arithmetic.values import Values
from cubesmith.oracles.interpreter import long_loops, tickets
from cubesmith.oracles.interpreter.evaluator import Evaluator
from cubesmith.oracles.interpreter.settings import bind_buffers, layouts_read_in
from cubesmith.oracles.interpreter.storage import Cell, Location, Memory, memory_for
from cubesmith.oracles.interpreter.tapes import Tape


@dataclass(slots=True)
class LoopExits:
    """The units that have left a loop, and those that wait for its next pass."""

    finished: Mask
    waiting: Mask


@record
class Checkpoint:
    mark: int
    names: dict[str, Location]
    active: Mask
    loop: LoopExits
    result: Cell
    steps: int
    settled_passes: int
    features: int  # how many
    types: int


class Interpreter(Evaluator):
    """The state of one launch. Run it under `np.errstate(all="ignore")`: inactive units compute nonsense."""

    def __init__(
        self,
        helpers: Iterable[s.Function],
        parameters: Iterable[s.Parameter],
        launch: Launch,
        plane_size: int,
        accuracy: Accuracy = PORTABLE,
    ) -> None:
        """The launch's settings must be ones that a compiler has to accept."""
        accuracy = accuracy.with_specials if launch.special_floats else accuracy
        super().__init__(launch, plane_size, accuracy)
        self.draws: tuple[tuple[tickets.Draw, Location], ...] = ()  # each with where it is stored
        self._stored_in: dict[int, Location] = {}  # by the identity of an atomic that is being evaluated
        self.helpers = {helper.name: helper for helper in helpers}
        self.settled_passes = 0  # of long loops, over all units
        self.no_units: Mask = ~self.active
        self.loop = LoopExits(self.no_units, self.no_units)
        self.result = Cell(self.no_units)
        parameters = tuple(parameters)
        self.memories = bind_buffers(parameters, launch, self.timeline, accuracy)
        self.layouts = layouts_read_in(parameters, launch)
        for parameter in parameters:
            if (name := parameter.name) in self.memories:
                self.names[name] = Location(self.memories[name])
            else:
                value = self.constant(scalar_of(parameter.type), number := launch.scalar(name))
                self.bind(name, negate(value) if launch.special_floats and is_minus_zero(number) else value)

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(
            self.journal.mark(),
            dict(self.names),
            self.active,
            self.loop,
            self.result,
            self.steps,
            self.settled_passes,
            len(self.features),
            len(self.types),
        )

    def restore(self, checkpoint: Checkpoint) -> None:
        """Returns to an earlier state, also from the middle of a statement that was refused."""
        self.journal.rewind(checkpoint.mark)
        self.names, self.active = dict(checkpoint.names), checkpoint.active
        self.loop, self.result, self.steps = checkpoint.loop, checkpoint.result, checkpoint.steps
        self.settled_passes = checkpoint.settled_passes
        self.features.keep_first(checkpoint.features)
        self.types.keep_first(checkpoint.types)

    def bind(self, name: str, value: Values) -> None:
        self.names[name] = Location(Cell(value))

    def run_block(self, block: s.Block) -> None:
        outer = self.names
        self.names = dict(outer)
        for statement in block:
            if not some(self.active):
                break
            self.execute(statement)
        self.names = outer

    def execute(self, statement: s.Statement) -> None:
        outer, self.timeline.statement = self.timeline.statement, statement
        try:
            self.count_step()
            self._execute(statement)
        except InvalidCase as invalid:
            invalid.line = invalid.line or statement.line
            invalid.trail.append(statement)
            raise
        finally:
            self.timeline.statement = outer

    def _execute(self, statement: s.Statement) -> None:
        self.features.add(_FEATURES[statement.__class__])
        match statement:
            case s.Assign():
                self._assign(statement)
            case s.Declare(name, _, s.Allocation(type_)) if type_.tape:
                self.tapes[name] = Tape(name, self.zero(type_.element))
            case s.Declare(name, _, s.TapeOperation(_, "handle", tape)):
                self.features.add("tape:handle")
                self.names[name] = Location(self.tapes[tape.root].handle(self.active))
            case s.Declare(name, _, s.Allocation(type_)):
                self.features.add("type:shared")
                self.count_step(self.timeline.cubes * type_.shared * scalar_count(type_.element) * 64)
                memory = memory_for(name, type_, Contents(type_.shared), self.timeline, self.accuracy)
                self.names[name] = Location(memory)
            case s.Declare():
                if statement.name in self.names:
                    self.features.add("statement:shadow")
                self.bind(statement.name, self.evaluate(statement.value))
            case s.If():
                condition = self.evaluate(statement.condition)
                self._branch([(condition, statement.then), (~condition, statement.otherwise)])
            case s.Switch():
                selector = self.evaluate(statement.selector)
                arms, rest = [], self.active
                for arm in statement.arms:
                    self.count_step(len(selector) * len(arm.labels))
                    arms.append(((selector[:, None] == arm.labels).any(axis=1), arm.body))
                    rest = rest & ~arms[-1][0]
                self._branch([*arms, (rest, statement.default)])
            case s.For():
                self._run_for(statement)
            case s.While():
                outer = self._enter_loop()
                while some(self.active):
                    self._run_pass(self.evaluate(statement.condition), statement.body)
                self._leave_loop(outer)
            case s.Break():
                self.journal.set(self.loop, "finished", self.loop.finished | self.active)
                self.active = self.no_units
            case s.Continue():
                self.journal.set(self.loop, "waiting", self.loop.waiting | self.active)
                self.active = self.no_units
            case s.Return():
                if statement.value is not None:
                    self.result.write((), self.evaluate(statement.value), self.active, self.journal)
                self.active = self.no_units
            case s.Evaluate(s.Atomic() as atomic):
                self.atomic(atomic, is_used=False)
            case s.Evaluate():
                self.evaluate(statement.call)
            case s.Barrier():
                self.require_whole_cubes("sync_cube")
                self.timeline.pass_barrier(self.active)

    def _assign(self, assign: s.Assign) -> None:
        place = assign.place
        location = self.locate(place)
        if place.path and isinstance(place.path[-1], s.Lane):
            self.features.add("statement:lane-compound" if assign.operator else "statement:lane-write")
        if type(assign.value) is s.Atomic and assign.operator is None:
            self._store_old_value(assign, location)
            return
        if assign.operator is None:
            value = self.evaluate(assign.value)
        else:
            self.features.add("statement:compound")
            operands = [self.read(location, place.type), self.evaluate(assign.value)]
            value = self.operate(s.Operation(place.type, assign.operator, (place, assign.value)), operands)
        self.write(location, value)

    def _store_old_value(self, assign: s.Assign, location: Location) -> None:
        self._stored_in[id(assign.value)] = location
        try:
            self.write(location, self.evaluate(assign.value))
        finally:
            del self._stored_in[id(assign.value)]
        if self.draws and (last := self.draws[-1])[1] is location:
            assert isinstance(location.storage, Memory)
            location.storage.seal(location.path[0][last[0].units], self.journal)

    def draw_tickets(self, atomic: s.Atomic, cell: Location, operands: list[Values]) -> Values | None:
        kept = self._stored_in.get(id(atomic))
        if not (kept and tickets.can_keep(kept, self.active) and (draw := self.draw(atomic, cell, operands))):
            return None
        if ORDERED_ATOMICS in self.undefined_edges:
            raise InvalidCase(f"`{atomic.name}` needs the feature {ORDERED_ATOMICS}", ORDERED_ATOMICS)
        self.features.add("atomic:ordered")
        self.journal.set(self, "draws", (*self.draws, (draw, kept)))
        return draw.old_values(len(self.active))

    def draw(self, atomic: s.Atomic, cell: Location, operands: list[Values]) -> tickets.Draw | None:
        active = self.active if cell.inside is None else self.active & cell.inside
        return tickets.drawn(cell, atomic.name, operands, active, self.journal)

    def _branch(self, branches: list[tuple[Mask, s.Block]]) -> None:
        before, after = self.active, self.no_units
        for taken, block in branches:
            self.active = before & taken
            self.run_block(block)
            after = after | self.active
        self.active = after

    def _enter_loop(self) -> LoopExits:
        outer, self.loop = self.loop, LoopExits(self.no_units, self.no_units)
        return outer

    def _leave_loop(self, outer: LoopExits) -> None:
        self.active, self.loop = self.loop.finished, outer

    def _run_pass(self, staying: Mask, body: s.Block) -> None:
        self.count_step()
        loop = self.loop
        loop.finished = loop.finished | (self.active & ~staying)
        loop.waiting = self.no_units
        self.active = self.active & staying
        self.run_block(body)
        self.active = self.active | loop.waiting

    def _run_for(self, loop: s.For) -> None:
        start, stop, step = (self.evaluate(bound) for bound in (loop.start, loop.stop, loop.step))
        if not loop.descends and some(self.active & (step <= 0)):
            raise InvalidCase("the step of a range must be positive, or a negative literal")
        representable = INTEGER_RANGE[scalar_of(loop.start.type)]
        counter = start.astype(np.int64)
        if not loop.descends and some(self.active & (stop - counter >= long_loops.FEWEST_PASSES)):
            counter = self._skip_passes(loop, counter, stop, step)
        outer, outer_names = self._enter_loop(), self.names
        self.names = dict(outer_names)
        while some(self.active):
            if some(self.active & ((counter < representable.start) | (counter >= representable.stop))):
                raise InvalidCase(f"the counter `{loop.counter}` overflows")
            self.bind(loop.counter, counter.astype(start.dtype))
            self._run_pass(counter > stop if loop.descends else counter < stop, loop.body)
            counter = counter + step
        self.names = outer_names
        self._leave_loop(outer)

    def _skip_passes(self, loop: s.For, counter: Values, stop: Values, step: Values) -> Values:
        """Settles all passes but the last, if that can be done in closed form. Returns the counter then."""
        passes = np.where(self.active, np.maximum((stop - counter - 1) // np.maximum(step, 1), 0), 0)
        if passes.max() + 1 < long_loops.FEWEST_PASSES or (places := long_loops.affine_state(loop)) is None:
            return counter
        is_signed = any(getattr(node, "type", None) is I32 for part in loop.body for node in walk(part))
        for edge in self.undefined_edges.intersection(["long-loops", *["signed-overflow"] * is_signed]):
            raise InvalidCase(f"a loop of {passes.max() + 1} passes needs the feature {edge}", edge)
        self.settled_passes += int(passes.sum())
        if self.settled_passes > limits.LONG_PASSES:
            raise TooLong(f"its long loops are past the limit of {limits.LONG_PASSES} passes")
        self.features.add(long_loops.LONG_LOOP)
        places, names = [*places, s.Place(loop.start.type, loop.counter)], self.names

        def after_a_pass(start: Values) -> Values:
            self.names = dict(names)
            for place, number in zip(places, start, strict=True):
                self.bind(place.root, self.constant(scalar_of(place.type), int(number)))
            self.run_block(loop.body)
            *values, count = (self.evaluate(place).astype(np.uint32) for place in places)
            return np.stack([*values, count + step.astype(np.uint32), np.ones_like(count)], axis=1)

        constant = after_a_pass(np.zeros(len(places)))
        maps = np.stack([*(after_a_pass(unit) - constant for unit in np.eye(len(places))), constant], axis=2)
        self.names = names
        state = np.stack([*map(self.evaluate, places[:-1]), counter, np.ones_like(counter)], axis=1)
        settled = long_loops.applied(maps, passes, state.astype(np.uint32))
        for at, place in enumerate(places[:-1]):
            self.write(self.locate(place), settled[:, at].astype(scalar_of(place.type).dtype))
        skipped: Values = counter + passes * step
        return skipped

    def call(self, call: s.Call) -> Values:
        self.features.add("expression:call")
        helper = self.helpers[call.function]
        names = self.bind_arguments(call, helper.parameters)
        caller = self.names, self.active, self.result
        self.enter_function(names, helper.returns)
        self.run_block(helper.body)
        value = self.result.value
        self.names, self.active, self.result = caller
        return value

    def enter_function(self, names: dict[str, Location], returns: Type) -> None:
        self.names = names
        self.result = Cell(self.no_units if returns == VOID else self.zero(returns))


_FEATURES = {kind: f"statement:{kind.__name__.lower()}" for kind in get_args(s.Statement)}

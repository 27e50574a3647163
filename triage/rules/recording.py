"""Runs a case on the oracle, and records its operands and the order of its reads and stores."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from cubesmith.language import syntax as s
from cubesmith.language.case import Case, Launch
from cubesmith.language.types import Type
from cubesmith.oracles.arithmetic.masks import Mask
from cubesmith.oracles.arithmetic.values import Values
from cubesmith.oracles.interpreter.settings import reasons_to_refuse
from cubesmith.oracles.interpreter.storage import Location, Member, Memory
from cubesmith.oracles.loop_passes import PassCounter

_MANY_PASSES = 64


@dataclass(slots=True)
class Recording:
    """By the identity of an expression."""

    values: defaultdict[int, list[tuple[Values, Mask]]] = field(default_factory=lambda: defaultdict(list))
    tags: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))

    def rows(self, expression: s.Expression) -> Values | None:
        """A row for each time that a unit evaluated it."""
        found = [value[active] for value, active in self.values.get(id(expression), ())]
        return np.concatenate(found) if found else None


@dataclass(slots=True)
class _History:
    """Of one variable as a whole, or of each element of one buffer."""

    stored: Mask
    read_by: dict[int, Mask] = field(default_factory=dict)


class _Recorder(PassCounter):
    def __init__(self, case: Case, launch: Launch, plane_size: int, recording: Recording) -> None:
        super().__init__(case, launch, plane_size)
        self.recording = recording
        self.histories: dict[int, tuple[object, _History]] = {}  # the object is kept, so that its id is
        self.located: tuple[s.Place, Location] | None = None
        self.compound: set[int] = set()

    def evaluate(self, expression: s.Expression) -> Values:
        value = super().evaluate(expression)
        self.recording.values[id(expression)].append((value, self.active))
        return value

    def execute(self, statement: s.Statement) -> None:
        if isinstance(statement, s.Assign):
            self.compound.add(id(statement.place))
        super().execute(statement)
        if self.total[id(statement)] > _MANY_PASSES:
            self.recording.tags[id(statement)].add("long")

    def operate(self, operation: s.Operation, values: list[Values]) -> Values:
        if id(operation.operands[0]) in self.compound:  # it was read, and not evaluated
            self.recording.values[id(operation.operands[0])].append((values[0], self.active))
        return super().operate(operation, values)

    def locate(self, place: s.Place) -> Location:
        self.located = place, super().locate(place)
        return self.located[1]

    def _history(self, location: Location) -> tuple[_History, Values | int]:
        """With the elements that the active units touch."""
        storage = location.storage
        while isinstance(storage, Member):
            storage = storage.owner
        owner, size = (storage.data, storage.length + 1) if isinstance(storage, Memory) else (storage, 1)
        _, history = self.histories.setdefault(id(owner), (owner, _History(np.zeros(size, bool))))
        return history, location.path[0][self.active] if isinstance(storage, Memory) else 0

    def read(self, location: Location, type_: Type) -> Values:
        if self.located and self.located[1] is location:
            (history, at), key = self._history(location), id(self.located[0])
            history.read_by.setdefault(key, np.zeros_like(history.stored))[at] = True
            if history.stored[at].any():
                self.recording.tags[key].add("after-store")
        return super().read(location, type_)

    def _active_in_bounds(self, location: Location) -> Mask:
        """Every kind of store asks this, an atomic one too."""
        history, at = self._history(location)
        history.stored[at] = True
        for key in [key for key, elements in history.read_by.items() if elements[at].any()]:
            self.recording.tags[key].add("before-store")
            del history.read_by[key]
        return super()._active_in_bounds(location)


def record(case: Case, plane_size: int) -> Recording:
    """The case must be valid for that size, and no node may stand in it twice."""
    recording = Recording()
    for launch in case.launches:
        if launch.units and not any(reasons_to_refuse(case.kernel.parameters, launch)):
            with np.errstate(all="ignore"):
                _Recorder(case, launch, plane_size, recording).run_block(case.kernel.body)
    return recording

"""Where values live: a cell for each local, and memory for each buffer, with its race check."""

from dataclasses import dataclass

import numpy as np

from kernel_language.case import Contents
from kernel_language.types import Buffer, scalar_of, shape_of
from oracles.invalid import InvalidCase
from oracles.journal import Journal
from oracles.values import Mask, Values, choose, from_numbers, some

Path = tuple[Values, ...]  # one index a step, each with an entry for every unit

_NOBODY = -1


@dataclass(slots=True, eq=False)
class Cell:
    """A local. Every unit has its own."""

    value: Values

    def read(self, path: Path, active: Mask, journal: Journal) -> Values:
        return self.value[(np.arange(len(active)), *path)] if path else self.value

    def write(self, path: Path, value: Values, active: Mask, journal: Journal) -> None:
        if path:
            updated = self.value.copy()
            units = np.flatnonzero(active)
            updated[(units, *(index[units] for index in path))] = value[units]
        else:
            updated = choose(active, value, self.value)
        journal.set(self, "value", updated)


class Memory:
    """A buffer, shared by all units.

    Races are judged by whole elements, because WGSL lets a write to one lane touch the others.
    """

    def __init__(self, name: str, type_: Buffer, contents: Contents) -> None:
        self.name = name
        self.type = type_
        self.length = contents.length
        # An empty buffer still gets an element, for the indices of inactive units to point at.
        shape = (max(contents.length, 1), *shape_of(type_.element))
        numbers = np.reshape(contents.scalars, shape) if contents.scalars else np.zeros(shape)
        self.data = from_numbers(scalar_of(type_), numbers)
        self.written = np.full(shape, contents.scalars is not None)
        self.writer = np.full(shape[0], _NOBODY)
        # Two different readers are enough to show a race with any writer.
        self.reader = np.full(shape[0], _NOBODY)
        self.other_reader = np.full(shape[0], _NOBODY)

    def read(self, path: Path, active: Mask, journal: Journal) -> Values:
        if self.type.writable:
            units = np.flatnonzero(active)
            touched = tuple(index[units] for index in path)
            elements = touched[0]
            self._refuse_race(self.writer, elements, units, "writes", "reads")
            if not (written := self.written[touched]).all():
                first = written.reshape(len(units), -1).all(axis=1).argmin()
                raise InvalidCase(
                    f"unit {units[first]} reads `{self.name}[{elements[first]}]` before it is written"
                )
            unread = self.reader[elements] == _NOBODY
            journal.put(self.reader, elements[unread], units[unread])
            second = self.reader[elements] != units
            journal.put(self.other_reader, elements[second], units[second])
        values: Values = self.data[path]
        return values

    def write(self, path: Path, value: Values, active: Mask, journal: Journal) -> None:
        units = np.flatnonzero(active)
        touched = tuple(index[units] for index in path)
        elements = touched[0]
        self._refuse_race(self.reader, elements, units, "reads", "writes")
        self._refuse_race(self.other_reader, elements, units, "reads", "writes")
        self._refuse_race(self.writer, elements, units, "writes", "writes")
        journal.put(self.writer, elements, units)
        # Of several units that write one element in this step, only one is on record.
        self._refuse_race(self.writer, elements, units, "writes", "writes")
        journal.put(self.data, touched, value[units])
        journal.put(self.written, touched, True)

    def _refuse_race(self, record: Values, elements: Values, units: Values, theirs: str, ours: str) -> None:
        others = record[elements]
        clash = (others != _NOBODY) & (others != units)
        if some(clash):
            at = clash.argmax()
            raise InvalidCase(
                f"race: unit {units[at]} {ours} `{self.name}[{elements[at]}]`, "
                f"which unit {others[at]} {theirs}",
            )


@dataclass(frozen=True, slots=True, eq=False)
class Location:
    """What a name or a place stands for. `inside` marks the units whose path is in bounds, if not all."""

    storage: Cell | Memory
    path: Path = ()
    inside: Mask | None = None

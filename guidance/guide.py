"""Says how each program of a guided campaign is made, from what the programs before it have reached."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cubesmith.compilers.selection import Targets, absent_in
from cubesmith.generators.core.choices import SeededChoices, Table
from cubesmith.guidance.kept import Kept, KeptCases
from cubesmith.guidance.recipes import FRESH, KEPT, MUTANT, NEIGHBOUR, SPLICE, VARIANT, Recipe
from cubesmith.language.features import features_of
from cubesmith.language.text.reader import load_case
from cubesmith.language.text.writer import write_case
from cubesmith.triage.corpus_entry import CASE_FILE, Entry

# Of the programs, in parts of their sum, while all techniques reach something new equally often.
SHARES = {FRESH: 4, MUTANT: 2, SPLICE: 2, NEIGHBOUR: 1, VARIANT: 1}
_SIBLINGS = 3  # programs in a row that have one parent, which a job then reads once
_RIVALS = 4  # kept cases, of which the least used becomes a parent
_OWN_ENTRY_WEIGHT = 4
_MEMORY = 60  # programs of a technique, over which its luck is averaged
_LEAST_LUCK = 0.02


@dataclass(frozen=True, slots=True)
class Guidance:
    folder: Path
    entries: tuple[Entry, ...] = ()  # whose cases have neighbours
    shares: Mapping[str, int] = field(default_factory=SHARES.copy)


def _neighbourhoods(entries: Sequence[Entry], targets: Targets) -> Table[str]:
    """A bug of these targets counts most, fixed or not. One that still hangs would cost too much time."""
    absent, rows = absent_in(targets), []
    for entry in entries:
        own = [name for name, target in targets.items() if entry.affects(name, target.versions)]
        hangs = entry.is_open and any(entry.failure(name).kind == "timeout" for name in own)
        if not hangs and absent.isdisjoint(features_of(case := load_case(entry.folder / CASE_FILE))):
            is_own = not entry.compilers.isdisjoint(name.compiler for name in targets)
            rows.append((write_case(case), _OWN_ENTRY_WEIGHT if own or is_own else 1))
    return Table(rows)


class Guide:
    """The jobs' threads ask for recipes, while the campaign tells of results."""

    def __init__(
        self, guidance: Guidance, targets: Targets, seed: int, notify: Callable[[str], None]
    ) -> None:
        self.kept = KeptCases(guidance.folder)
        self._notify = notify
        self._shares = guidance.shares
        # How often each has lately reached something new. At first nothing beats a fresh program.
        self._luck = dict.fromkeys(guidance.shares, 0.1) | {FRESH: 1.0}
        self._neighbourhoods = _neighbourhoods(
            guidance.entries * bool(guidance.shares.get(NEIGHBOUR)), targets
        )
        self._choices = SeededChoices(f"{seed}/guide")
        # The compiler may have changed, so each runs again. The newest go first: they hold what is rarest.
        self._waiting = list(self.kept.cases)
        self._running: dict[int, Kept] = {}
        self._lock = threading.Lock()

    def recipes(self, programs: range) -> dict[int, Recipe]:
        """A program that has none is drawn afresh."""
        found = {}
        with self._lock:
            for start in range(0, len(programs), _SIBLINGS):
                siblings = programs[start : start + _SIBLINGS]
                if self._waiting and self._choices.chance(0.5):
                    for program in siblings[: len(self._waiting)]:
                        self._running[program] = self._waiting.pop()
                        found[program] = Recipe(KEPT, self._running[program].text())
                elif recipe := self._recipe():
                    found |= dict.fromkeys(siblings, recipe)
        return {program: recipe for program, recipe in found.items() if recipe.parent}

    def _recipe(self) -> Recipe | None:
        weights = ((name, share * (self._luck[name] + _LEAST_LUCK)) for name, share in self._shares.items())
        technique = self._choices.weighted(Table((name, round(1000 * weight)) for name, weight in weights))
        if technique == NEIGHBOUR:
            return (
                Recipe(technique, self._choices.weighted(self._neighbourhoods))
                if self._neighbourhoods
                else None
            )
        if technique == FRESH or not (useful := [own for own in self.kept.cases if own.is_useful]):
            return None
        parent = min((self._choices.pick(useful) for _ in range(_RIVALS)), key=lambda own: own.uses)
        parent.uses += 1
        return Recipe(
            technique, parent.text(), self._choices.pick(useful).text() if technique == SPLICE else ""
        )

    def take(self, program: int, technique: str, text: str, complaint: str) -> None:
        """`text` is that of a case worth keeping, and `complaint` why a kept one could not be read."""
        with self._lock:
            if technique in self._luck:
                self._luck[technique] += (bool(text) - self._luck[technique]) / _MEMORY
            if (earlier := self._running.pop(program, None)) is None:
                if text:
                    self.kept.add(text)
                return
            earlier.is_useful = bool(text)
        if complaint:
            self._notify(f"Leaving out {earlier.path}: {complaint}")

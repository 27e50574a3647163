"""Says how each program of a guided campaign is made, from what the programs before it have reached."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cubesmith.compilers.selection import Targets, absent_in
from cubesmith.generators.core.choices import SeededChoices, Table
from cubesmith.guidance.kept import Kept, KeptCases
from cubesmith.guidance.recipes import FRESH, KEPT, MUTANT, NEIGHBOUR, SPLICE, VARIANT, Recipe
from cubesmith.language.errors import CaseError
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


@dataclass(frozen=True, slots=True)
class Result:
    technique: str  # the one that made the program in the end
    text: str = ""  # of its case, if that passed and reached something new
    complaint: str = ""  # why a kept case could not be used
    is_unexplained: bool = False  # it failed, and by no known bug


def _neighbourhoods(entries: Sequence[Entry], targets: Targets) -> Table[str]:
    """A bug of these targets counts most, fixed or not. One that still hangs would cost too much time."""
    absent, rows = absent_in(targets), []
    for entry in entries:
        own = [name for name, target in targets.items() if entry.affects(name, target.versions)]
        hangs = entry.is_open and any(entry.failure(name).kind == "timeout" for name in own)
        if hangs or not (entry.folder / CASE_FILE).exists():  # `replay` tells of a missing case
            continue
        if absent.isdisjoint(features_of(case := load_case(entry.folder / CASE_FILE))):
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
        # The compiler may have changed, so each runs again, from the end: the user's, then the newest.
        self._waiting = sorted(self.kept.cases, key=lambda own: not own.is_ours)
        self._running: dict[int, Kept] = {}
        self._lock = threading.Lock()

    @property
    def not_run(self) -> int:
        """Of the cases that the folder had at the start."""
        return len(self._waiting) + len(self._running)

    def recipes(self, programs: range) -> dict[int, Recipe]:
        """A program that has none is drawn afresh."""
        found: dict[int, Recipe] = {}
        with self._lock:
            for start in range(0, len(programs), _SIBLINGS):
                siblings = programs[start : start + _SIBLINGS]
                if self._waiting and (not self._waiting[-1].is_ours or self._choices.chance(0.5)):
                    for program in siblings[: len(self._waiting)]:
                        found |= self._again(program, self._waiting.pop())
                    continue
                with suppress(CaseError):  # another campaign has removed the parent
                    found |= dict.fromkeys(siblings, recipe) if (recipe := self._recipe()) else {}
        return found

    def _again(self, program: int, case: Kept) -> dict[int, Recipe]:
        try:
            recipe = Recipe(KEPT, case.text())
        except CaseError as error:
            self._leave_out(case, str(error))
            return {}
        self._running[program] = case
        return {program: recipe}

    def _leave_out(self, case: Kept, reason: str) -> None:
        case.is_useful = False
        if case.path.exists():
            self._notify(f"Leaving out {case.path}: {reason}")

    def _recipe(self) -> Recipe | None:
        weights = ((name, share * (self._luck[name] + _LEAST_LUCK)) for name, share in self._shares.items())
        technique = self._choices.weighted(Table((name, round(1000 * weight)) for name, weight in weights))
        if technique == NEIGHBOUR and self._neighbourhoods:
            return Recipe(technique, self._choices.weighted(self._neighbourhoods))
        useful = [own for own in self.kept.cases if own.is_useful]
        if technique in (FRESH, NEIGHBOUR) or not useful:
            return None
        parent = min((self._choices.pick(useful) for _ in range(_RIVALS)), key=lambda own: own.uses)
        parent.uses += 1
        donor = self._choices.pick(useful).text() if technique == SPLICE else ""
        return Recipe(technique, parent.text(), donor)

    def take(self, program: int, result: Result) -> None:
        with self._lock:
            if (technique := result.technique) in self._luck:
                self._luck[technique] += (bool(result.text) - self._luck[technique]) / _MEMORY
            earlier = self._running.pop(program, None)
            if earlier and technique != KEPT:
                self._leave_out(earlier, result.complaint)
            elif earlier and result.is_unexplained:
                self._notify(f"Program {program} is {earlier.path}, and fails")
                self.kept.hold(earlier)
            elif earlier:
                earlier.is_useful = bool(result.text)
            if result.text and technique != KEPT:
                self.kept.add(result.text)

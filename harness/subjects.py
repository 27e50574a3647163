"""Where valid cases come from: a seed, or a file."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from generators.draft import DeadEnd
from generators.kernels import seeded_draw
from generators.profiles import profile_named
from harness.errors import UsageError
from harness.stopwatch import Stopwatch
from kernel_language.checks import check_case
from kernel_language.errors import CaseError
from kernel_language.features import Features, features_of
from kernel_language.problem import AnyCase, Problem, check_problem
from kernel_language.text.reader import load_case
from kernel_language.traversal import uses_planes
from oracles.expectation import PLANE_SIZES, Expectation, expect
from oracles.invalid import InvalidCase

_ATTEMPTS = 20


class Subject:
    """A well-formed case that the oracle finds valid for one of the usual plane sizes, or InvalidCase."""

    def __init__(self, case: AnyCase, meanings: Mapping[int, Expectation] = {}) -> None:
        """`meanings` are those that are known already, by plane size."""
        self.case = case
        self._given = meanings
        self.minds_plane_size = isinstance(case, Problem) or uses_planes(case)
        self._by_plane_size: dict[int, Expectation | InvalidCase] = dict(meanings)
        self._needed: dict[tuple[Features, int], str] = {}
        valid = (size for size in PLANE_SIZES if isinstance(self.on(size), Expectation))
        self.plane_size = next(valid, PLANE_SIZES[0])
        if isinstance(first := self.on(self.plane_size), InvalidCase):
            raise first
        self.expectation = first

    def on(self, plane_size: int) -> Expectation | InvalidCase:
        size = plane_size if self.minds_plane_size else PLANE_SIZES[0]
        if size not in self._by_plane_size:
            try:
                self._by_plane_size[size] = expect(self.case, size)
            except InvalidCase as invalid:
                self._by_plane_size[size] = invalid.with_traceback(None)
        return self._by_plane_size[size]

    def stands_a_fresh_run(self) -> bool:
        """Whether the meanings that it was given are those of the case."""
        try:
            return all(expect(self.case, size).is_like(given) for size, given in self._given.items())
        except InvalidCase:
            return False

    @cached_property
    def features(self) -> Features:
        return features_of(self.case)

    def needed_of(self, absent: Features, plane_size: int) -> str:
        """One of these features that the case needs, or nothing. The case must be valid for the size."""
        key = absent, plane_size if self.minds_plane_size else PLANE_SIZES[0]
        if key not in self._needed:
            self._needed[key] = min(self.features & absent, default="")
            if not self._needed[key]:
                try:
                    expect(self.case, key[1], absent=absent)
                except InvalidCase as invalid:
                    self._needed[key] = invalid.feature
        return self._needed[key]


def within(subject: Subject, absent: Features) -> Subject:
    """Raises CaseError if it needs one of these features."""
    if absent and (needed := subject.needed_of(absent, subject.plane_size)):
        raise CaseError(f"the case needs the feature {needed}")
    return subject


def vetted(case: AnyCase, meanings: Mapping[int, Expectation] = {}) -> Subject:
    """Raises CaseError unless the case is well formed and valid."""
    if isinstance(case, Problem):
        check_problem(case)
    else:
        check_case(case)
    return Subject(case, meanings)


def load_subject(path: Path) -> Subject:
    case = load_case(path)
    try:
        return Subject(case)
    except CaseError as error:
        error.path = str(path)
        raise


def check_profile(name: str, absent: Features = frozenset()) -> None:
    try:
        profile_named(name, absent)
    except ValueError as error:
        raise UsageError(str(error)) from None


def generated(
    seed: int,
    profile: str,
    program: int,
    stopwatch: Stopwatch | None = None,
    absent: Features = frozenset(),
    *,
    trusting: bool = False,
) -> tuple[Subject, int]:
    """A campaign's program with this number, and how many cases were discarded on the way to it.

    `trusting` takes its meaning from the generator, which is quicker: see `Subject.stands_a_fresh_run`.
    """
    stopwatch = stopwatch or Stopwatch()
    for attempt in range(_ATTEMPTS):
        try:
            with stopwatch.timing("generate"):
                drawn = seeded_draw(seed, profile, program, attempt, absent)
            with stopwatch.timing("oracle"):
                return within(vetted(drawn.case, drawn.meanings if trusting else {}), absent), attempt
        except (CaseError, DeadEnd) as error:
            cause = error
    raise RuntimeError(f"the generator made {_ATTEMPTS} bad cases in a row, the last because {cause}")

"""Where valid cases come from: a seed, or a file."""

from dataclasses import dataclass
from pathlib import Path

from generators.kernels import seeded_case
from generators.profiles import profile_named
from harness.errors import UsageError
from harness.stopwatch import Stopwatch
from kernel_language.case import Case
from kernel_language.checks import check_case
from kernel_language.errors import CaseError
from kernel_language.text.reader import load_case
from oracles.expectation import Expectation, expect

_ATTEMPTS = 20


@dataclass(frozen=True, slots=True)
class Subject:
    """A case that the oracle has found valid."""

    case: Case
    expectation: Expectation


def vetted(case: Case) -> Subject:
    """Raises CaseError unless the case is well formed and valid."""
    check_case(case)
    return Subject(case, expect(case))


def load_subject(path: Path) -> Subject:
    case = load_case(path)
    try:
        return Subject(case, expect(case))
    except CaseError as error:
        error.path = str(path)
        raise


def check_profile(name: str) -> None:
    try:
        profile_named(name)
    except ValueError as error:
        raise UsageError(str(error)) from None


def generated(
    seed: int, profile: str, program: int, stopwatch: Stopwatch | None = None
) -> tuple[Subject, int]:
    """A campaign's program with this number, and how many cases were discarded on the way to it."""
    stopwatch = stopwatch or Stopwatch()
    for attempt in range(_ATTEMPTS):
        with stopwatch.timing("generate"):
            case = seeded_case(seed, profile, program, attempt)
        with stopwatch.timing("oracle"):
            try:
                return vetted(case), attempt
            except CaseError as error:
                cause = error
    raise RuntimeError(f"the generator made {_ATTEMPTS} bad cases in a row, the last because {cause}")

"""A campaign's programs: for each seed, profile and number, one valid case."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.core.focus import profile_for
from cubesmith.generators.kernels import Drawn, seeded_draw
from cubesmith.language.errors import CaseError, UsageError
from cubesmith.language.features import Features
from cubesmith.oracles.valid_case import ValidCase, validated, within

_ATTEMPTS = 20


def check_profile(name: str, absent: Features = frozenset()) -> None:
    try:
        profile_for(name, absent)
    except ValueError as error:
        raise UsageError(str(error)) from None


def generated(
    seed: int,
    profile: str,
    program: int,
    timing: Callable[[str], AbstractContextManager[object]] = nullcontext,
    absent: Features = frozenset(),
    *,
    trusting: bool = False,
    steer: Callable[[Drawn, int], Drawn] = lambda drawn, _: drawn,
    draw: Callable[[int], Drawn | None] = lambda _: None,
) -> tuple[ValidCase, int]:
    """A campaign's program with this number, and the attempt that gave it. Those before were invalid.

    `trusting` takes its meaning from the generator, which is quicker: see `ValidCase.matches_a_fresh_run`.
    `steer` may change what an attempt has drawn, or give that attempt up with DeadEnd.
    `draw` may make an attempt's case in the place of the generator.
    """
    for attempt in range(_ATTEMPTS):
        try:
            with timing("generate"):
                drawn = steer(draw(attempt) or seeded_draw(seed, profile, program, attempt, absent), attempt)
            with timing("oracle"):
                valid = validated(drawn.case, drawn.expectations if trusting else {}, absent)
                return within(valid, absent), attempt
        except (CaseError, DeadEnd) as error:
            cause = error
    raise RuntimeError(f"the generator made {_ATTEMPTS} bad cases in a row, the last because {cause}")

"""The shape of a reduced reduce problem: what its bug needs, found by changing one thing at a time."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from cubesmith.language.errors import CaseError
from cubesmith.language.problem import IDLE_MODES, OPTIONS, ROUTINES, WIDE_INSTRUCTIONS, Problem
from cubesmith.language.types import NUMBERS, Scalar
from cubesmith.oracles.valid_case import ValidCase, validated
from cubesmith.triage.derivation.bench import Bench
from cubesmith.triage.rules.tagging import tags_of_whole

# The reducer would have taken these away, if the bug did not need them.
_NEEDED = (
    *(*OPTIONS, "small-grid", "infinity", "broadcast", "permuted", "gaps", "unit-axis", "several-results"),
    *(
        "several-values",
        "long-axis",
        "several-shares",
        "high-rank",
        "lines",
        "empty",
        "four-axes",
        "overlaps",
    ),
)


def shape_of(problem: Problem, bench: Bench) -> tuple[str, ...]:
    tags = tags_of_whole(problem)
    needed = [tag for name in _NEEDED if (tag := f"reduce:{name}") in tags]
    narrowed = (_failing(problem, variants, bench) for variants in _choices(problem))
    return "reduce-problem", *filter(None, narrowed), *needed


def _choices(problem: Problem) -> Iterator[dict[str, Problem]]:
    """For each part that has alternatives, the problem with each of them, by its tag."""
    yield {
        f"reduce:{name}": replace(problem, instruction=name, k=problem.k if name.endswith("topk") else 1)
        for name in WIDE_INSTRUCTIONS
    }
    yield {f"reduce:{name}": replace(problem, routine=name) for name in ROUTINES}
    if forced := problem.forced:
        modes = {
            f"reduce:idle-{mode}": replace(problem, forced=replace(forced, idle=mode)) for mode in IDLE_MODES
        }
        yield {"reduce:inferred": replace(problem, forced=None), **modes}
    yield {str(scalar): _retyped(problem, scalar) for scalar in NUMBERS}


def _retyped(problem: Problem, scalar: Scalar) -> Problem:
    values = tuple(
        float(value) if scalar.is_float else int(value) if value % 1 == 0 else value
        for value in problem.values
    )
    return replace(problem, scalar=scalar, values=values)


def _failing(problem: Problem, variants: Mapping[str, Problem], bench: Bench) -> str:
    """A selector for those that are not seen to pass, or nothing if none is."""
    # The problem itself is not run again, since a race may pass this time.
    runs = bench.run_those_made([None if own == problem else _valid(own) for own in variants.values()])
    tags = [tag for tag, run in zip(variants, runs, strict=True) if not run.is_cured]
    return "|".join(tags) if len(tags) < len(variants) else ""


def _valid(problem: Problem) -> ValidCase | None:
    with suppress(CaseError):
        return validated(problem)
    return None

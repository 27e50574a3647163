"""How a job makes a program out of earlier cases."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from cubesmith.generators.core.choices import Choices
from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.kernels import Drawn, with_spellings
from cubesmith.generators.problems import draw_problem
from cubesmith.guidance.mutation.grafting import Donor
from cubesmith.guidance.mutation.kernels import Mutator
from cubesmith.guidance.mutation.planting import can_be_planted, planted
from cubesmith.guidance.mutation.vetting import vetted
from cubesmith.guidance.variants import has_variants, variant_of
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.checks.cases import check_case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import Features
from cubesmith.language.problem import AnyCase, Problem
from cubesmith.language.text.reader import read_case
from cubesmith.language.traversal import is_collective, statements, walk
from cubesmith.language.types import U32, Scalar
from cubesmith.oracles.expectation import PLANE_SIZES, Expectation
from cubesmith.oracles.valid_case import ValidCase, within
from cubesmith.triage.reduction.edits import without_leftovers, without_statements, without_unused_locals
from cubesmith.triage.reduction.retyping import scalars_of, with_scalars_as

FRESH, KEPT, MUTANT, SPLICE, NEIGHBOUR, VARIANT = "fresh", "kept", "mutant", "splice", "neighbour", "variant"

_SETTINGS = ("routine", "input_line", "output_line", "address", "device", "forced", "options")  # of a problem
_CASES_REMEMBERED = 8
_USUAL_STATEMENTS = 45


@dataclass(frozen=True, slots=True)
class Recipe:
    """The cases are text, so that a job on another machine needs no files."""

    technique: str
    parent: str
    donor: str = ""


Recipes = Mapping[int, Recipe]  # by program
NO_RECIPES: Recipes = {}

_parsed = lru_cache(_CASES_REMEMBERED)(read_case)


@lru_cache(_CASES_REMEMBERED)
def _valid(text: str) -> ValidCase:
    return ValidCase(_parsed(text))


@lru_cache(_CASES_REMEMBERED)
def _donor(text: str) -> Donor | None:
    return Donor(case) if text and isinstance(case := _parsed(text), Case) else None


def complaint_about(text: str, absent: Features) -> str:
    """Why it is no valid case within the features, if so."""
    try:
        within(_valid(text), absent)
    except CaseError as error:
        return str(error)
    return ""


def made(recipe: Recipe, choices: Choices, absent: Features, fresh: Callable[[], Drawn]) -> Drawn:
    """Raises CaseError or DeadEnd if this try gives no valid case."""
    parent: AnyCase = _parsed(recipe.parent)
    if recipe.technique == KEPT:
        return Drawn(parent)
    if isinstance(parent, Problem):
        other = draw_problem(choices, absent)
        shape, settings = (parent, other) if choices.chance(0.6) else (other, parent)
        return Drawn(
            replace(shape, **{name: getattr(settings, name) for name in _SETTINGS if choices.chance(0.5)})
        )
    if recipe.technique == VARIANT:
        return _variant(_valid(recipe.parent), choices, absent)
    if recipe.technique == NEIGHBOUR and can_be_planted(parent) and choices.chance(0.5):
        if not isinstance(host := fresh().case, Case) or host.is_gradient:
            raise DeadEnd
        piece = _mutant(parent, None, choices, absent) if choices.chance(0.5) else parent
        return vetted(planted(host, piece, choices, absent), absent)
    return vetted(_mutant(parent, _donor(recipe.donor), choices, absent), absent)


def _mutant(case: Case, donor: Donor | None, choices: Choices, absent: Features) -> Case:
    case = _trimmed(case, choices)
    if choices.chance(0.25) and not case.is_gradient:
        case = _retyped(case, choices, absent)
    case = Mutator(case, donor, choices, absent).rebuilt()
    if choices.chance(0.3):
        return case
    kept = {name: number for name, number in case.spellings.items() if choices.chance(0.3)}
    return replace(
        case, spellings={**kept, **with_spellings(replace(case, spellings={}), choices, absent).spellings}
    )


def _trimmed(case: Case, choices: Choices) -> Case:
    """A toolchain's time grows with the statements, and mutants of mutants would grow for ever."""
    surplus = 1 - _USUAL_STATEMENTS / max(len(statements(case)), 1)
    spare = (own for own in case.kernel.body if not (isinstance(own, s.Declare) or is_collective(own)))
    if not (dropped := [own for own in spare if choices.chance(max(surplus, 0))]):
        return case
    return without_leftovers(without_unused_locals(without_statements(case, dropped), case), case)


def _retyped(case: Case, choices: Choices, absent: Features) -> Case:
    """One scalar type becomes another of its kind everywhere, if that leaves the case well formed."""
    used = scalars_of(walk(case))
    pairs = [
        (old, new)
        for old in Scalar
        for new in Scalar
        if old in used and old is not U32 and old is not new and old.is_float == new.is_float
        if Scalar.BOOL not in (old, new) and str(new) not in absent
    ]
    if pairs:
        old, new = choices.pick(pairs)
        with suppress(CaseError):
            check_case(retyped := with_scalars_as(case, [old], new))
            return retyped
    return case


def _variant(valid: ValidCase, choices: Choices, absent: Features) -> Drawn:
    if not (isinstance(valid.case, Case) and has_variants(valid)):
        raise DeadEnd
    sizes = PLANE_SIZES if valid.depends_on_plane_size else PLANE_SIZES[:1]
    meanings = {size: found for size in sizes if isinstance(found := valid.on(size), Expectation)}
    return Drawn(with_spellings(variant_of(valid.case, choices, absent), choices, absent), meanings)

"""A profile that leans on named operations, types and constructs. Its name is as in `default+max+i64`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from cubesmith.generators.core import weights
from cubesmith.generators.core.profiles import (
    DEFAULT,
    INJECTIVE,
    LONG_LOOP,
    PROFILES,
    REDUCE,
    Profile,
    profile_named,
)
from cubesmith.language.aggregates import AGGREGATE_ATOMICS, AGGREGATE_MEMORY
from cubesmith.language.features import (
    EDGES,
    FEATURES,
    ORDERED_ATOMICS,
    PLANES_APART,
    SPECIAL_FLOATS,
    SPLIT_PLANES,
    Features,
)
from cubesmith.language.operations import ATOMICS, PACKED_INTEGERS, SIGNATURES
from cubesmith.language.types import SCALARS

JOINER = "+"

_GROUPS = ("operation", "plane", "scalar", "statement")
# The kinds of statement, or else the profiles, in which the generator has each construct.
_CONSTRUCTS = {
    "if": "if",
    "switch": "switch",
    "loops": "for while loop-carried",
    "long-loops": "long-loop",
    **dict.fromkeys(("break", "continue"), "jump for"),
    "return": "jump",
    **dict.fromkeys(("helpers", "references", "early-return"), "call call-beside-read"),
    **dict.fromkeys(("arrays", "nested-arrays"), "declare-array element-write"),
    "structs": "declare-struct field-write",
    "matrices": "matrix",
    AGGREGATE_MEMORY: "layout",
    AGGREGATE_ATOMICS: "layout record-atomic atomic",
    **dict.fromkeys((*ATOMICS, "float-atomics"), "atomics"),
    ORDERED_ATOMICS: "atomics ticket",
    PLANES_APART: "planes plane-if plane-loop",
    **dict.fromkeys(("tensors", "in-place", "line-sizes", "read-as", "refusals"), "integrator"),
    "gradients": f"gradient {INJECTIVE}",
    "tapes": "tape",
    "reduce-problems": REDUCE,
}
# What an operation needs beside its own weight.
_WITH_OPERATIONS = {
    **dict.fromkeys(weights.FUNCTIONS, "function"),
    **dict.fromkeys(weights.MATRIX_OPERATIONS, "matrix"),
    **dict.fromkeys(weights.PLANE_OPERATIONS, "plane"),
    **dict.fromkeys(PACKED_INTEGERS, "packed"),
    **dict.fromkeys(("is_nan", "is_inf"), "special"),
}
_FAMILIES_BENEATH = {ORDERED_ATOMICS: weights.ATOMICS, SPLIT_PLANES: weights.PLANES}
_WITHOUT_WEIGHTS = (REDUCE, INJECTIVE, LONG_LOOP)
_IN_GRADIENTS = {weights.MORE_FUNCTIONS}

WORDS = tuple(
    dict.fromkeys(
        [*SIGNATURES, *map(str, SCALARS), *_CONSTRUCTS, *(name for name in PROFILES if name != DEFAULT)]
    )
)


def name_with(profile: str, words: Iterable[str]) -> str:
    return JOINER.join([profile, *sorted(set(words))])


def _parts(word: str) -> list[str]:
    if word not in WORDS:
        close = " or ".join(map(repr, get_close_matches(word, WORDS, 3)))
        hint = f"; is it {close}?" * bool(close)
        raise ValueError(f"{word!r} is no operation, type, construct or profile to focus on{hint}")
    return _CONSTRUCTS.get(word, f"{word} {_WITH_OPERATIONS.get(word, '')}").split()


def _families(parts: Sequence[str], absent: Features) -> set[str]:
    found = set()
    for part in parts:
        homes = [family for family, names in weights.FAMILIES.items() if part in names]
        found.update([home for home in homes if not weights.lacks_family(absent, home)][:1])
    return found | {_FAMILIES_BENEATH[family] for family in found & _FAMILIES_BENEATH.keys()}


def _can_have(profile: Profile, families: set[str]) -> bool:
    if profile.is_gradient:
        return all(family in _IN_GRADIENTS or profile.families.get(family) for family in families)
    return all(profile.families.get(family) != 0 for family in families)


def _leaning(base: Profile, words: Sequence[str], absent: Features) -> Profile:
    parts = [part for word in words for part in _parts(word)]
    for word in sorted(absent.intersection(words)):
        raise ValueError(f"a compiler lacks {word}, so a campaign cannot focus on it")
    # Only special floats can have these, and they draw their own operations.
    weighed = [part for part in parts if part not in PROFILES and part not in ("is_nan", "is_inf")]
    focus = {group: frozenset(weighed).intersection(weights.GROUPS[group]) for group in _GROUPS}
    if not focus["scalar"] and any(
        all(s.is_float for s in SIGNATURES[n].scalars) for n in focus["operation"]
    ):
        focus["scalar"] = frozenset(["f32"])
    families = _families(weighed, absent)
    named = [profile_named(part, absent) for part in parts if part in PROFILES]
    usual = [own for own in base.mix if own.name not in _WITHOUT_WEIGHTS] or [base]
    mix = tuple(
        replace(own, focus=focus, families={**own.families, **dict.fromkeys(families, 1.0)})
        for own in named or usual
        if _can_have(own, families)
    )
    if not mix:
        raise ValueError(f"no kernel can have all of {', '.join(words)}")
    # A case's text tells whether it has these.
    wanted = frozenset(words).intersection(FEATURES).difference(EDGES, ("refusals", SPECIAL_FLOATS))
    return replace(base, mix=mix, wanted=wanted)


@cache
def profile_for(name: str, absent: Features = frozenset()) -> Profile:
    """Raises ValueError."""
    base, *words = name.split(JOINER)
    return _leaning(profile_named(base, absent), words, absent) if words else profile_named(base, absent)

"""Profiles: what a campaign leans on. Each multiplies some weights, and switches nothing off."""

from collections.abc import Mapping
from dataclasses import dataclass, field

DEFAULT = "default"


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    boosts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by group of weights
    types: int = 4  # at most this many types of local; fewer means more slots to share
    block_depth: int = 3
    expression_depth: int = 3
    mix: tuple["Profile", ...] = ()  # if any, each case follows one of these instead


def _times(factor: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), factor)


_FOCUSED = (
    Profile(
        "mutability",
        {
            "statement": _times(4, "copy-then-write rotate short-lives branch-assigned loop-carried")
            | _times(2, "assign call reload"),
            "expression": _times(2, "call leaf"),
        },
        types=2,
        expression_depth=2,
    ),
    Profile(
        "lines",
        {
            "shape": _times(8, "1 2 4 8"),
            "statement": _times(4, "lane-write"),
            "leaf": _times(2, "part"),
            "operation": _times(2, "select dot any all lane fill compose"),
        },
    ),
    Profile(
        "indexing",
        {
            "statement": _times(4, "scatter reload declare-array element-write"),
            "leaf": _times(3, "gather part position read-back"),
            "owner": _times(3, "interleaved axes reversed affine xor spaced table"),
        },
        expression_depth=2,
    ),
    Profile(
        "control-flow",
        {
            "statement": _times(3, "if for while switch jump call"),
            "expression": _times(3, "conditional short-circuit call"),
        },
        types=3,
        block_depth=4,
        expression_depth=2,
    ),
    Profile(
        "arithmetic",
        {
            "statement": _times(3, "declare store compound constants"),
            "scalar": _times(2, "f32"),
            "leaf": _times(2, "literal"),
        },
        types=5,
        block_depth=2,
        expression_depth=4,
    ),
)

PROFILES = {
    profile.name: profile for profile in (Profile(DEFAULT, mix=(Profile("even"), *_FOCUSED)), *_FOCUSED)
}


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise ValueError(f"unknown profile {name!r}; the profiles are {', '.join(PROFILES)}")
    return PROFILES[name]

"""Profiles: what a campaign leans on. Each multiplies some weights, or brings in a family of features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from cubesmith.generators.core.weights import (
    ATOMICS,
    LONG_LOOPS,
    MATRICES,
    MORE_FUNCTIONS,
    MORE_TYPES,
    NARROW_TYPES,
    PACKED_BYTES,
    PLANES,
    SHARED_MEMORY,
    STRUCTS,
    TAPES,
    TENSORS,
    lacks_family,
)
from cubesmith.language.aggregates import AGGREGATE_MEMORY
from cubesmith.language.exclusions import DYNAMIC_LOOPS, KERNELS, PLAIN_KERNELS, REFERENCES
from cubesmith.language.features import ORDERED_ATOMICS, SPECIAL_FLOATS, SPLIT_PLANES, Features
from cubesmith.language.types import F32, F64, Scalar

DEFAULT = "default"
REDUCE = "reduce"  # its cases are reduce problems, not kernels
INJECTIVE = "injective"  # its cases are gradients of kernels that do little but index one input
LONG_LOOP = "gradient-long-loop"  # its cases are gradients of one loop of up to 1,090 passes

# How often a case has each family of features, where its profile does not say.
FAMILY_RATES = {
    SHARED_MEMORY: 0.06,
    ATOMICS: 0.06,
    PLANES: 0.16,
    TENSORS: 0.0,
    TAPES: 0.02,
    MORE_TYPES: 0.12,
    PACKED_BYTES: 0.12,
    STRUCTS: 0.27,
    MORE_FUNCTIONS: 0.24,
    NARROW_TYPES: 0.05,
    MATRICES: 0.11,
    LONG_LOOPS: 0.045,
    AGGREGATE_MEMORY: 0.1,
    ORDERED_ATOMICS: 0.4,  # of the cases with atomics
    SPLIT_PLANES: 0.35,  # of those with planes
    SPECIAL_FLOATS: 0.07,
}
_GRADIENT_FAMILIES = dict.fromkeys(FAMILY_RATES, 0.0) | {MORE_FUNCTIONS: 0.2}
_WITHOUT_DERIVATIVES = "constants declare-constant boundaries boundary-casts"  # kinds of statement


@dataclass(frozen=True, slots=True)
class Profile:
    name: str
    boosts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # by group of weights
    types: int = 4  # at most this many types of local; fewer means more slots to share
    block_depth: int = 3
    expression_depth: int = 3
    families: Mapping[str, float] = field(default_factory=dict)  # in the place of FAMILY_RATES
    size: float = 1.2  # scales the number of statements
    share: int = 4  # of a mix. A profile whose features no other one has gets more
    is_gradient: bool = False
    active_scalar: Scalar = F32  # of a gradient's first input and output
    mix: tuple["Profile", ...] = ()  # if any, each case follows one of these instead
    needs: tuple[str, ...] = ()  # features, beyond those of the families that it always has
    absent: Features = frozenset()  # what its cases must do without
    focus: Mapping[str, frozenset[str]] = field(
        default_factory=dict
    )  # by group: what gets a fixed share of it
    wanted: Features = frozenset()  # a case without these is drawn again, a few times

    def without(self, absent: Features) -> "Profile | None":
        """Restricts the profile, or returns None if it needs one of the absent features."""
        certain = (family for family, rate in self.families.items() if rate == 1)
        if absent.intersection(self.needs) or any(lacks_family(absent, family) for family in certain):
            return None
        if KERNELS in absent and not (self.name == REDUCE or self.mix):
            return None
        if PLAIN_KERNELS in absent and not (self.is_gradient or self.mix):
            return None
        if self.is_gradient and REFERENCES in absent:
            absent |= {"references"}
        # Our own compilers lack wide gradients, and are the only ones that have no features absent.
        more = _GRADIENTS if self.mix and absent and "wide-gradients" not in absent else ()
        mix = tuple(filter(None, (profile.without(absent) for profile in (*self.mix, *more))))
        return replace(self, absent=absent, mix=mix)


def _times(factor: int, names: str) -> dict[str, int]:
    return dict.fromkeys(names.split(), factor)


_FOCUSED = (
    Profile(
        "mutability",
        {
            "statement": _times(4, "copy-then-write rotate short-lives branch-assigned loop-carried")
            | _times(2, "assign call reload call-beside-read whole-copy whole-call"),
            "expression": _times(2, "call leaf"),
        },
        types=2,
        expression_depth=2,
    ),
    Profile(
        "lines",
        {
            "shape": _times(8, "1 2 3 4 8"),
            "statement": _times(4, "lane-write"),
            "leaf": _times(2, "part"),
            "operation": _times(2, "select dot any all lane swizzle fill compose"),
        },
        needs=("lines",),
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
            "statement": _times(3, "declare store compound constants boundaries"),
            "scalar": _times(2, "f32"),
            "leaf": _times(2, "literal"),
        },
        types=5,
        block_depth=2,
        expression_depth=4,
    ),
    Profile(
        "functions",
        {"statement": _times(4, "function") | _times(2, "declare-constant"), "scalar": _times(3, "f32")},
        block_depth=2,
        expression_depth=2,
        families={MORE_FUNCTIONS: 1.0, MORE_TYPES: 0.3},
        size=0.8,
    ),
    Profile(
        "constants",
        {"statement": _times(12, "declare-constant") | _times(2, "constants"), "shape": _times(2, "2 3 4")},
        block_depth=2,
        expression_depth=2,
        size=0.7,
    ),
    Profile(
        "types",
        {
            "statement": _times(2, "declare store compound constants boundaries"),
            "operation": _times(2, "cast bitcast"),
        },
        families={MORE_TYPES: 1.0},
    ),
    Profile(
        "narrow-types",
        {
            "statement": _times(2, "declare store compound constants reinterpret boundaries boundary-casts"),
            "operation": _times(2, "cast bitcast"),
            "scalar": _times(3, "i8 u8 i16 u16 bf16"),
        },
        families={NARROW_TYPES: 1.0},
    ),
    Profile(
        "layout",
        {
            "statement": _times(2, "record-load record-store record-borrow record-atomic"),
            "shape": _times(2, "2 3 4"),
        },
        block_depth=2,
        expression_depth=2,
        families={AGGREGATE_MEMORY: 1.0, MATRICES: 0.4, SHARED_MEMORY: 0.5, ATOMICS: 0.8, MORE_TYPES: 0.25},
        size=0.7,
        share=6,
    ),
    Profile(
        "shared-memory",
        {"statement": _times(2, "exchange publish peek tree scan")},
        types=3,
        expression_depth=2,
        families={SHARED_MEMORY: 1.0, ATOMICS: 0.2, PLANES: 0.15, MORE_TYPES: 0.2},
        size=1.0,
    ),
    Profile(
        "atomics",
        {"statement": _times(2, "atomic own-atomic")},
        types=3,
        expression_depth=2,
        families={ATOMICS: 1.0, SHARED_MEMORY: 0.6, PLANES: 0.15},
        size=1.0,
    ),
    Profile(
        "planes",
        {"statement": _times(3, "plane")},
        types=3,
        expression_depth=2,
        families={PLANES: 1.0, SHARED_MEMORY: 0.2, ATOMICS: 0.15, MORE_TYPES: 0.25},
        size=0.7,
    ),
    # Its kernels are short because each is compiled for several settings. They begin with a return for
    # surplus units, after which no barrier or plane operation may come. Positions show whether a kernel
    # was compiled for another launch's settings.
    Profile(
        "integrator",
        {"scalar": _times(3, "bool"), "shape": _times(2, "2 4"), "leaf": _times(6, "position")},
        types=3,
        block_depth=2,
        expression_depth=2,
        families={TENSORS: 1.0, SHARED_MEMORY: 0.0, PLANES: 0.0, MORE_TYPES: 0.2},
        size=0.2,
        share=10,
        needs=("return",),
    ),
    Profile(REDUCE, share=11, needs=("reduce-problems",)),
    Profile(
        INJECTIVE,
        share=8,
        is_gradient=True,
        needs=("gradients", "loops", "buffer-out-of-bounds", DYNAMIC_LOOPS),
    ),
    Profile(
        "gradient",
        {
            "statement": _times(0, _WITHOUT_DERIVATIVES)
            | _times(2, "compound loop-carried")
            | _times(4, "jump")
            | _times(12, "counted-gather")
            | _times(2, "for"),
            "scalar": _times(12, "f32"),
            "shape": _times(3, "scalar"),
            "operation": _times(2, "multiply divide sqrt exp log sin cos tanh"),
        },
        types=3,
        expression_depth=2,
        families=_GRADIENT_FAMILIES,
        size=0.35,
        share=5,
        is_gradient=True,
        needs=("gradients",),
    ),
    Profile(
        "tape", types=2, expression_depth=2, families={TAPES: 1.0, SHARED_MEMORY: 0.0, PLANES: 0.0}, size=0.55
    ),
)


def _gradient_like(name: str, families: Mapping[str, float] = {}, *needs: str) -> Profile:
    """Keeps the other profile's statements and nesting, and makes most of its values active."""
    like = next((profile for profile in _FOCUSED if profile.name == name), Profile(name))
    statements = {**like.boosts.get("statement", {}), **_times(0, _WITHOUT_DERIVATIVES)}
    active = F64 if name == "f64" else F32
    return replace(
        like,
        name=f"gradient-{name}",
        boosts={**like.boosts, "statement": statements, "scalar": {str(active): 12, "f16": 0}},
        types=min(like.types, 3),
        expression_depth=2,
        families={**_GRADIENT_FAMILIES, STRUCTS: 0.2 * bool(needs), **families},
        size=0.45,
        is_gradient=True,
        active_scalar=active,
        needs=(*like.needs, "gradients", *needs),
    )


_GRADIENTS = (
    *map(_gradient_like, ("mutability", "lines", "indexing", "control-flow", "arithmetic")),
    _gradient_like("structs", {STRUCTS: 1.0}, "wide-gradients"),
    _gradient_like("f64", {MORE_TYPES: 1.0}, "wide-gradients", "f64"),
    Profile(LONG_LOOP, is_gradient=True, needs=("gradients", "loops", "break", "continue", DYNAMIC_LOOPS)),
)

# WGSL lacks these, so they have no share of their own in the default mix.
_OF_CUDA = (
    Profile(
        SPECIAL_FLOATS,
        expression_depth=2,
        families={SPECIAL_FLOATS: 1.0, MORE_TYPES: 0.4, NARROW_TYPES: 0.15},
        size=0.7,
    ),
    Profile(SPLIT_PLANES, types=3, expression_depth=2, families={PLANES: 1.0, SPLIT_PLANES: 1.0}, size=0.7),
)

PROFILES = {
    profile.name: profile
    for profile in (Profile(DEFAULT, mix=(Profile("even"), *_FOCUSED)), *_FOCUSED, *_OF_CUDA, *_GRADIENTS)
}


@cache
def profile_named(name: str, absent: Features = frozenset()) -> Profile:
    if name not in PROFILES:
        raise ValueError(f"unknown profile {name!r}; the profiles are {', '.join(PROFILES)}")
    if profile := PROFILES[name].without(absent):
        return profile
    usable = ", ".join(other.name for other in PROFILES.values() if other.without(absent))
    raise ValueError(f"the profile {name} needs features that a compiler lacks; these do not: {usable}")

"""Each case redraws its own weights: some features off, a few very frequent."""

from cubesmith.generators.core.aggregate_types import draw_arrays, draw_records, draw_structs
from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.profiles import FAMILY_RATES, Profile
from cubesmith.generators.core.weights import (
    ATOMICS,
    ESSENTIAL,
    FAMILIES,
    GROUPS,
    MORE_FUNCTIONS,
    PLANES,
    SHARED_MEMORY,
    STRUCTS,
    TAPES,
    lacks_family,
    useless_without,
)
from cubesmith.language.aggregates import AGGREGATE_MEMORY
from cubesmith.language.exclusions import ARRAYS_OF_STRUCTS
from cubesmith.language.features import ORDERED_ATOMICS, SPECIAL_FLOATS, SPLIT_PLANES, features_of_type
from cubesmith.language.types import (
    BOOL,
    F32,
    SCALARS,
    U32,
    Array,
    Line,
    Scalar,
    Struct,
    Type,
    scalar_of,
    with_scalar,
)

_FACTORS = Table([(1, 14), (0, 4), (6, 2)])
_ODDS_OF_A_FOCUS = {"operation": 0.2, "plane": 1.0, "scalar": 1.5, "statement": 0.3}  # against all the rest
_MATRIX_RATE = 0.1  # beyond the cases that happen to have a short line of floats


def _flattened(array: Array) -> Array:
    return Array(array.element.element, array.size) if isinstance(array.element, Array) else array


class Swarm:
    def __init__(self, choices: Choices, profile: Profile) -> None:
        self.profile = profile
        self.absent = profile.absent
        bulk = choices.bulk()
        rates = {**FAMILY_RATES, **profile.families}
        rolled = [family for family, rate in rates.items() if choices.chance(rate)]
        self.families = {family for family in rolled if not lacks_family(self.absent, family)}
        if self.is_collective:
            self.families.discard(TAPES)
        if ATOMICS not in self.families or TAPES in self.families:
            self.families.discard(ORDERED_ATOMICS)
        if PLANES not in self.families:
            self.families.discard(SPLIT_PLANES)
        of_ours = set[str]().union(*(FAMILIES[family] for family in self.families))
        left_out = useless_without(self.absent) | (set[str]().union(*FAMILIES.values()) - of_ours)
        self.weights: dict[str, dict[str, int]] = {}
        for group, weights in GROUPS.items():
            boosts, self.weights[group] = profile.boosts.get(group, {}), {}
            for name, weight in weights.items():
                factor = 1 if (group, name) in ESSENTIAL else bulk.weighted(_FACTORS)
                self.weights[group][name] = 0 if name in left_out else weight * boosts.get(name, 1) * factor
            if focused := [name for name in profile.focus.get(group, ()) if name not in left_out]:
                share = _ODDS_OF_A_FOCUS[group] * sum(self.weights[group].values()) / len(focused)
                self.weights[group] |= {name: round(share) + 1 for name in focused if boosts.get(name) != 0}
        # What expressions may pass through. A target that lacks one of these cannot run the case.
        self.scalars = tuple(s for s in SCALARS if not s.is_optional or self.weights["scalar"][str(s)])
        self.tables = {group: Table(weights.items()) for group, weights in self.weights.items()}
        # The types that locals and outputs have. Expressions may pass through any other.
        count = choices.between((profile.types + 1) // 2, profile.types)
        drawn = [self.draw_type(choices) for _ in range(count)]
        if choices.chance(_MATRIX_RATE) and self.has(column := Line(F32, choices.between(2, 4))):
            drawn[-1] = column
        wants_floats = not self.families.isdisjoint((MORE_FUNCTIONS, SPECIAL_FLOATS))
        if wants_floats and not any(scalar_of(type_).is_float for type_ in drawn):
            drawn[-1] = with_scalar(drawn[-1], F32)
        if profile.is_gradient:
            drawn[0] = with_scalar(drawn[0], profile.active_scalar)
        self.types: list[Scalar | Line] = list(dict.fromkeys(drawn))
        self.line_sizes = [type_.size for type_ in self.types if isinstance(type_, Line)]
        arrays = draw_arrays(choices, self.types)
        self.arrays = [array if self.has(array) else _flattened(array) for array in arrays]
        self.structs: list[Struct | Array] = []  # and arrays of them
        if STRUCTS in self.families:
            others = [self.draw_type(choices) for _ in range(2)]
            in_arrays = ARRAYS_OF_STRUCTS not in self.absent
            structs = draw_structs(choices, self.types, others, in_arrays=in_arrays)
            self.structs = [*structs, structs[-1], *[Array(structs[0], choices.pick((2, 2, 3)))] * in_arrays]
        self.records: list[Struct | Array] = []  # what buffers and shared arrays may hold
        if AGGREGATE_MEMORY in self.families:
            numeric = [
                t for t in (*self.types, *map(self.draw_type, [choices] * 2)) if scalar_of(t) is not BOOL
            ]
            self.records = list(filter(self.has, draw_records(choices, numeric or [U32])))
        self.edge_rate = choices.pick((0.1, 0.25, 0.5))
        self.mutable_rate = choices.pick((0.5, 0.3, 0.8))
        self.shadow_rate = choices.pick((0.0, 0.1, 0.3))

    @property
    def is_collective(self) -> bool:
        """Whether the units of a cube must stay together, for barriers or plane operations."""
        return not self.families.isdisjoint((SHARED_MEMORY, PLANES))

    def has(self, type_: Type) -> bool:
        return not self.absent or self.absent.isdisjoint(features_of_type(type_))

    def draw_scalar(self, choices: Choices) -> Scalar:
        return Scalar(choices.weighted(self.tables["scalar"]))

    def draw_type(self, choices: Choices) -> Scalar | Line:
        scalar, shape = self.draw_scalar(choices), choices.weighted(self.tables["shape"])
        return scalar if shape == "scalar" else Line(scalar, int(shape))

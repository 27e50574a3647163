"""Each case redraws its own weights: some features off, a few very frequent."""

from generators.aggregate_types import draw_arrays, draw_structs
from generators.choices import Choices, Table
from generators.profiles import FAMILY_RATES, Profile
from generators.weights import ESSENTIAL, FAMILIES, GROUPS, PLANES, SHARED_MEMORY, STRUCTS, TAPES
from kernel_language.types import F32, OPTIONAL_SCALARS, SCALARS, Array, Line, Scalar, Struct, with_scalar

_FACTORS = Table([(1, 14), (0, 4), (6, 2)])
_MATRIX_RATE = 0.1  # beyond the cases that happen to have a short line of floats


class Swarm:
    def __init__(self, choices: Choices, profile: Profile) -> None:
        self.profile = profile
        bulk = choices.bulk()
        rates = {**FAMILY_RATES, **profile.families}
        self.families = {family for family, rate in rates.items() if choices.chance(rate)}
        if self.is_collective:
            self.families.discard(TAPES)
        absent = (
            set[str]().union(*FAMILIES.values()).difference(*(FAMILIES[family] for family in self.families))
        )
        self.weights: dict[str, dict[str, int]] = {}
        for group, weights in GROUPS.items():
            boosts = profile.boosts.get(group, {})
            self.weights[group] = {
                name: weight
                * boosts.get(name, 1)
                * (name not in absent)
                * (1 if (group, name) in ESSENTIAL else bulk.weighted(_FACTORS))
                for name, weight in weights.items()
            }
        # What expressions may pass through. A target that lacks one of these cannot run the case.
        self.scalars = tuple(
            s for s in SCALARS if s not in OPTIONAL_SCALARS or self.weights["scalar"][str(s)]
        )
        self.tables = {group: Table(weights.items()) for group, weights in self.weights.items()}
        # The types that locals and outputs have. Expressions may pass through any other.
        drawn = [
            self.draw_type(choices) for _ in range(choices.between((profile.types + 1) // 2, profile.types))
        ]
        if choices.chance(_MATRIX_RATE):
            drawn[-1] = Line(F32, choices.between(2, 4))
        if profile.is_gradient:
            drawn[0] = with_scalar(drawn[0], F32)
        self.types: list[Scalar | Line] = list(dict.fromkeys(drawn))
        self.line_sizes = [type_.size for type_ in self.types if isinstance(type_, Line)]
        self.arrays = draw_arrays(choices, self.types)
        self.structs: list[Struct | Array] = []  # and arrays of them
        if STRUCTS in self.families:
            structs = draw_structs(choices, self.types, [self.draw_type(choices) for _ in range(2)])
            self.structs = [*structs, structs[-1], Array(structs[0], choices.pick((2, 2, 3)))]
        self.edge_rate = choices.pick((0.1, 0.25, 0.5))
        self.mutable_rate = choices.pick((0.5, 0.3, 0.8))
        self.shadow_rate = choices.pick((0.0, 0.1, 0.3))

    @property
    def is_collective(self) -> bool:
        """Whether the units of a cube must stay together, for barriers or plane operations."""
        return not self.families.isdisjoint((SHARED_MEMORY, PLANES))

    def draw_scalar(self, choices: Choices) -> Scalar:
        return Scalar(choices.weighted(self.tables["scalar"]))

    def draw_type(self, choices: Choices) -> Scalar | Line:
        scalar, shape = self.draw_scalar(choices), choices.weighted(self.tables["shape"])
        return scalar if shape == "scalar" else Line(scalar, int(shape))

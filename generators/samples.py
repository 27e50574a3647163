"""An expression together with what each unit would get from it."""

from dataclasses import dataclass

import numpy as np

from kernel_language.syntax import Expression
from kernel_language.types import F16, F32, F64, Scalar, Type
from oracles.values import Mask, Values, numbers_of, plain_parts, radius_of

# Just above what WGSL allows a sine. For f32 that is below the 1e-3 past which an output says little.
_TIGHT = {F32: 7e-4, F16: 2e-2, F64: 2e-6}
_LOOSE_SHARE = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    expression: Expression
    values: Values

    @property
    def type(self) -> Type:
        return self.expression.type

    def numbers(self, active: Mask) -> Values:
        return numbers_of(self.values)[active]

    def varies(self, active: Mask) -> bool:
        parts = (numbers_of(values)[active] for _, values in plain_parts(self.type, self.values))
        return any(np.count_nonzero(numbers != numbers[0]) for numbers in parts)

    def is_tight(self, active: Mask) -> bool:
        """Whether nearly every value is known closely enough to show a wrong result."""
        parts = plain_parts(self.type, self.values)
        return all(_is_tight(scalar, values[active]) for scalar, values in parts if scalar in _TIGHT)


def _is_tight(scalar: Scalar, values: Values) -> bool:
    tight = radius_of(scalar, values) <= _TIGHT[scalar] * np.maximum(np.abs(numbers_of(values)), 1)
    return bool(np.count_nonzero(tight) >= (1 - _LOOSE_SHARE) * tight.size)

"""An expression together with what each unit would get from it."""

from dataclasses import dataclass

import numpy as np

from kernel_language.syntax import Expression
from kernel_language.types import F16, F32, F64, Type, scalar_of
from oracles.values import Mask, Values, numbers_of, radius_of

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
        numbers = self.numbers(active)
        return bool(np.count_nonzero(numbers != numbers[0]))

    def is_tight(self, active: Mask) -> bool:
        """Whether nearly every value is known closely enough to show a wrong result."""
        if (scalar := scalar_of(self.type)) not in _TIGHT:
            return True
        values = self.values[active]
        tight = radius_of(scalar, values) <= _TIGHT[scalar] * np.maximum(np.abs(numbers_of(values)), 1)
        return bool(np.count_nonzero(tight) >= (1 - _LOOSE_SHARE) * tight.size)

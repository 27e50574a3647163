"""An expression together with what each unit would get from it."""

from dataclasses import dataclass

import numpy as np

from kernel_language.syntax import Expression
from kernel_language.types import F32, Type, scalar_of
from oracles import float_bounds
from oracles.values import Mask, Values, numbers_of

# Just above the 2**-11 that WGSL allows a sine, and below the 1e-3 past which an output says little.
_TIGHT = 7e-4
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
        if scalar_of(self.type) is not F32:
            return True
        values = self.values[active]
        tight = float_bounds.radius(values) <= _TIGHT * np.maximum(np.abs(numbers_of(values)), 1)
        return bool(np.count_nonzero(tight) >= (1 - _LOOSE_SHARE) * tight.size)

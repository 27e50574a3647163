"""The oracle runs a mutant, and what makes it invalid is repaired."""

from dataclasses import replace

from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.core.repair import repaired
from cubesmith.generators.kernels import Drawn
from cubesmith.language.case import Case
from cubesmith.language.checks.cases import check_case
from cubesmith.language.features import Features
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.traversal import used_helpers, uses_planes
from cubesmith.oracles.expectation import PLANE_SIZES, expect

_REPAIRS = 6


def vetted(case: Case, absent: Features) -> Drawn:
    """Raises CaseError or DeadEnd."""
    for _ in range(_REPAIRS):
        check_case(case := replace(case, helpers=used_helpers(case.kernel, case.helpers)))
        try:
            sizes = PLANE_SIZES if uses_planes(case) else PLANE_SIZES[:1]
            return Drawn(case, {size: expect(case, size, absent=absent) for size in sizes})
        except InvalidCase as invalid:
            if (fixed := repaired(case, invalid)) is None:
                break
            case = fixed
    raise DeadEnd

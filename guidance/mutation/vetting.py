"""The oracle runs a mutant, and what makes it invalid is repaired."""

from dataclasses import replace

from cubesmith.generators.core.draft import DeadEnd
from cubesmith.generators.core.repair import repaired
from cubesmith.generators.kernels import Drawn
from cubesmith.guidance.mutation.scopes import Rebuilder, Scope
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.checks.cases import check_case
from cubesmith.language.features import Features
from cubesmith.language.invalid import InvalidCase
from cubesmith.language.traversal import used_helpers, uses_planes, walk
from cubesmith.language.types import U32, Type, parts_of
from cubesmith.oracles.expectation import PLANE_SIZES, expect

_REPAIRS = 6


class _InRange(Rebuilder):
    def index(self, index: s.Expression, container: Type, scope: Scope) -> s.Expression:
        size = len(parts_of(container))  # a buffer has none
        bound = index.operands[1] if isinstance(index, s.Operation) and index.name == "remainder" else None
        if isinstance(index, s.Literal):
            return s.Literal(index.type, int(index.value) % size) if size else index
        is_wrapped = isinstance(bound, s.Literal) and bound.type is U32 and 0 < bound.value <= size
        is_run_time = any(isinstance(node, s.Position) for node in walk(index))
        if not size or is_wrapped or is_run_time:
            return index
        return s.operation("remainder", s.as_u32(index), s.Literal(U32, size))

    def value(self, expression: s.Expression, scope: Scope) -> s.Expression:
        if not (isinstance(expression, s.Operation) and expression.name == "lane"):
            return expression
        line, index = expression.operands
        return s.operation("lane", line, self.index(index, line.type, scope))


def with_indices_in_range(case: Case, absent: Features) -> Case:
    """A compiler that leaves a stray index undefined may refuse a constant one, even where it never runs."""
    return _InRange(case).rebuilt() if "local-out-of-bounds" in absent else case


def vetted(case: Case, absent: Features) -> Drawn:
    """Raises CaseError or DeadEnd."""
    case = with_indices_in_range(case, absent)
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

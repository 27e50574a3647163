"""Plants the kernel of a small case in a fresh one, where it gets other operands and other surroundings."""

from dataclasses import replace

from cubesmith.generators.core.choices import Choices
from cubesmith.generators.core.draft import DeadEnd
from cubesmith.guidance.mutation.kernels import values_for
from cubesmith.guidance.mutation.scopes import Rebuilder, Scope
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.features import Features
from cubesmith.language.traversal import is_collective, rewrite, statements
from cubesmith.language.types import U32, Buffer
from cubesmith.triage.reduction.edits import fresh_names, with_argument, with_kernel
from cubesmith.triage.reduction.names import renamed_function


class _Planter(Rebuilder):
    def __init__(self, host: Case, piece: Case, choices: Choices, absent: Features) -> None:
        super().__init__(host)
        self._piece, self._values = piece, values_for(host, choices, absent)
        self._left = choices.below(len(statements(host.kernel)))  # statements until its place
        self.inputs = [
            own for own in piece.kernel.parameters if isinstance(own.type, Buffer) or choices.chance(0.5)
        ]

    def statement(self, statement: s.Statement, scope: Scope) -> s.Block:
        self._left -= scope.is_kernel
        if self._left != -1 or not scope.is_kernel:
            return (statement,)
        kernel = self._piece.kernel
        bound = [
            s.Declare(p.name, False, self._values.leaf(p.type, scope))
            for p in kernel.parameters
            if p not in self.inputs
        ]
        # The piece is free of races only for its own units.
        is_its_unit = s.operation(
            "less", s.Position("ABSOLUTE_POS"), s.Literal(U32, self._piece.launches[0].units)
        )
        return s.If(is_its_unit, (*bound, *kernel.body)), statement


def _apart_from(host: Case, piece: Case) -> Case:
    """With names that the host does not have, and only its first launch."""
    names = fresh_names(host)
    functions = {helper.name: next(names) for helper in piece.helpers}
    helpers = tuple(
        replace(renamed_function(helper, lambda _: next(names)), name=functions[helper.name])
        for helper in piece.helpers
    )
    kernel = renamed_function(piece.kernel, lambda _: next(names))
    pairs = zip(piece.kernel.parameters, kernel.parameters, strict=True)
    launch = piece.launches[0].renamed({old.name: new.name for old, new in pairs})
    return rewrite(
        replace(piece, helpers=helpers, kernel=kernel, launches=(launch,)),
        lambda node: replace(node, function=functions[node.function]) if isinstance(node, s.Call) else node,
    )


def can_be_planted(piece: Case) -> bool:
    has_own_memory = any(
        isinstance(n, s.Declare) and isinstance(n.value, s.Allocation) for n in piece.kernel.body
    )
    return not (piece.is_gradient or has_own_memory or is_collective(piece))


def planted(host: Case, piece: Case, choices: Choices, absent: Features) -> Case:
    """Raises DeadEnd. The result may not be well formed."""
    if not host.kernel.body:
        raise DeadEnd
    planter = _Planter(host, piece := _apart_from(host, piece), choices, absent)
    case = with_kernel(planter.rebuilt(), parameters=(*host.kernel.parameters, *planter.inputs))
    for parameter in planter.inputs:
        case = with_argument(case, parameter.name, piece.launches[0].arguments[parameter.name])
    return replace(
        case, helpers=(*piece.helpers, *case.helpers), spellings={**host.spellings, **piece.spellings}
    )

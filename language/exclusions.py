"""What a compiler's manual may exclude. Unlike a feature, it is there unless named."""

from collections.abc import Collection, Iterator

from cubesmith.language import syntax as s
from cubesmith.language.case import Case, buffers_of
from cubesmith.language.traversal import walk
from cubesmith.language.types import I32, Array, scalar_of

PLAIN_KERNELS = "plain-kernels"
OUTPUT_READS = "output-reads-in-gradients"
DYNAMIC_LOOPS = "dynamic-loops-in-gradients"
REFERENCES = "references-in-gradients"
ARRAY_VALUES = "array-values"  # as in C, an array is only declared from its elements, and indexed
ARRAYS_OF_STRUCTS = "arrays-of-structs"
EXTREME_DIVISORS = "extreme-divisors-in-gradients"  # only running a case shows this one
ATOMIC_OVERFLOW = "signed-atomic-overflow"  # likewise
KERNELS = "kernels"  # all but reduce problems
REFUSED_PROBLEMS = "refused-problems"  # only its plan shows this one
EXCLUSIONS = (
    KERNELS,
    REFUSED_PROBLEMS,
    PLAIN_KERNELS,
    OUTPUT_READS,
    DYNAMIC_LOOPS,
    REFERENCES,
    ARRAY_VALUES,
    ARRAYS_OF_STRUCTS,
    EXTREME_DIVISORS,
    ATOMIC_OVERFLOW,
)

MOST_UNROLLED = 16
_SUMMING = ("add", "subtract")


def literal_range(loop: s.For) -> range | None:
    bounds = [
        int(bound.value) for bound in (loop.start, loop.stop, loop.step) if isinstance(bound, s.Literal)
    ]
    return range(*bounds) if len(bounds) == 3 and bounds[2] else None


def _blocks_of(node: s.Node) -> tuple[s.Block, ...]:
    match node:
        case s.If():
            return node.then, node.otherwise
        case s.Switch():
            return *(arm.body for arm in node.arms), node.default
    return (node.body,) if isinstance(node, s.For | s.While) else ()


def _changes_outside(node: s.Node, own: frozenset[str] = frozenset()) -> Iterator[s.Assign]:
    """The assignments in it to names that it does not declare."""
    if isinstance(node, s.Assign) and node.place.root not in own:
        yield node
    for block in _blocks_of(node):
        declared = own
        for statement in block:
            yield from _changes_outside(statement, declared)
            declared |= {statement.name} if isinstance(statement, s.Declare) else set()


def _is_dynamic(loop: s.For | s.While, outputs_and_sums: Collection[str]) -> bool:
    """Whether a reverse sweep needs a tape for it: it cannot be unrolled, and one pass affects another."""
    kinds = {type(node) for node in walk(loop)}
    if isinstance(loop, s.While) or s.Break in kinds:
        return True
    passes = literal_range(loop)
    if passes is not None and len(passes) <= MOST_UNROLLED and s.Continue not in kinds:
        return False
    changes = any(assign.place.root not in outputs_and_sums for assign in _changes_outside(loop))
    return (passes is None and loop.start.type is not I32) or changes or s.Return in kinds


def _sums_in(function: s.Function, outputs: Collection[str]) -> set[str]:
    """Locals that are only added to, and stored whole. No derivative needs their values."""
    harmless = set[int]()
    for node in walk(function):
        if isinstance(node, s.Assign):
            harmless |= {id(node.place)} if node.operator in _SUMMING else set()
            is_stored = node.place.root in outputs and node.operator in (None, *_SUMMING)
            harmless |= {id(node.value)} if is_stored else set()
    places = [node for node in walk(function) if isinstance(node, s.Place)]
    return {place.root for place in places} - {place.root for place in places if id(place) not in harmless}


def exclusions_in(root: s.Node, outputs: Collection[str], sums: Collection[str]) -> Iterator[str]:
    """Of a part of a gradient, in which these names stand for outputs and for mere sums."""
    written = set()
    for node in walk(root):
        match node:
            case s.Assign(place, _, operator) if place.root in outputs:
                # A sum's adjoint needs no old value, and an integer has no adjoint.
                if operator in (None, *_SUMMING) or not scalar_of(place.type).is_float:
                    written.add(id(place))
            case s.Place(_, name, path) if path and name in outputs:
                if id(node) not in written:
                    yield OUTPUT_READS
                written.discard(id(node))
            case s.For() | s.While() if _is_dynamic(node, {*outputs, *sums}):
                yield DYNAMIC_LOOPS


def has_array_values(root: s.Node) -> bool:
    initializers = set[int]()
    for node in walk(root):
        if isinstance(node, s.Function) and any(isinstance(each.type, Array) for each in node.parameters):
            return True
        if isinstance(node, s.Declare):
            initializers.add(id(node.value))
        elif isinstance(node, s.Expression) and isinstance(node.type, Array):
            if not (isinstance(node, s.Operation) and id(node) in initializers):
                return True
            initializers.update(map(id, node.operands))
    return False


def exclusions_of(case: Case) -> Iterator[str]:
    yield KERNELS
    if has_array_values(case):
        yield ARRAY_VALUES
    if not case.is_gradient:
        yield PLAIN_KERNELS
        return
    for function in (*case.helpers, case.kernel):
        outputs = buffers_of(function.parameters, writable=True)
        yield from exclusions_in(function, outputs, _sums_in(function, outputs))
        yield from (REFERENCES for parameter in function.parameters if parameter.by_reference)

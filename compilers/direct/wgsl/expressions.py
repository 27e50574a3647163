"""The expressions that WGSL prints its own way, some by evaluating what the case would skip."""

from itertools import chain

from cubesmith.compilers.direct.wgsl import extras, literals, operations, violations
from cubesmith.compilers.direct.wgsl.rows import LINEAR_POSITIONS, STANDARD_FLOATS
from cubesmith.compilers.direct.wgsl.types import is_matrix, is_vector
from cubesmith.compilers.printing import calls, expressions, order
from cubesmith.compilers.printing.code import Code, derived
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.spellings import EXTENSION_SPELLINGS
from cubesmith.language.traversal import walk
from cubesmith.language.types import BOOL, U32, Line, Scalar, Type, scalar_of

_ERRORS = (
    "(1 / 0 == 1)",
    "(7u % 0u == 1u)",
    "((1u << 32u) == 1u)",
    "(sqrt(-1.0) > 0.0)",
    "(3e38f * 10f > 0f)",
)


def expression(p: Printer, node: s.Expression) -> Code:
    return violations.in_expression(p, node, _expression(p, node))


def _expression(p: Printer, node: s.Expression) -> Code:
    match node:
        case s.Literal():
            code = extras.perhaps_with_cleared_memory(p, node, literals.literal(p, node))
            return _perhaps_before_an_error(p, code, node)
        case s.Position("CUBE_POS" | "ABSOLUTE_POS" as name) if p.style.chooses("linear_index", node):
            # WGSL does not call the first uniform. With planes, the cube is flattened.
            if not (p.is_collective if name == "CUBE_POS" else p.uses_planes):
                p.needs.add(EXTENSION_SPELLINGS["linear_index"])
                return Code(LINEAR_POSITIONS[name], U32, is_stable=True)
        case s.Operation():
            code = _perhaps_in_identity(p, expressions.expression(p, node), node)
            code = _perhaps_before_an_error(p, code, node)
            return literals.perhaps_hoisted(p, code, node)
        case s.ShortCircuit(operator, left, right):
            if p.style.chooses("other_logic", node) and _is_harmless(p, right):
                return operations.native(p, f"bit_{operator}", order.values_of(p, [left, right]), BOOL)
            return expressions.short_circuit(p, node, operations.logical)
        case s.Conditional(Scalar() | Line(), condition, then, otherwise):
            if p.style.chooses("select_for_if", node) and _is_harmless(p, then, otherwise):
                operands = order.values_of(p, [condition, then, otherwise])
                return expressions.operation(p, "select", operands, node.type)
    return expressions.expression(p, node)


def _is_harmless(p: Printer, *sides: s.Expression) -> bool:
    """Whether they may be evaluated where the case would skip them."""
    for node in chain(*map(walk, sides)):
        match node:
            case s.Call() | s.TensorQuery():
                return False
            case s.Place(_, root) if not p.scope.names[root].cannot_race:
                return False
            case s.Place(_, _, (_, *_)) | s.Operation(_, "lane") if not p.launch.checked:
                return False
    return not any(map(p.has_effects, sides))


def _perhaps_before_an_error(p: Printer, code: Code, source: s.Expression) -> Code:
    """WGSL does not evaluate the side of a constant `&&` or `||` that the other side has settled."""
    if not (code.type is BOOL and code.is_constant and p.style.chooses("skipped_error", source)):
        return code
    assert code.value is not None
    error = p.style.pick("skipped_error", _ERRORS, source)
    text = f"({code.primary} {'||' if code.value[0] else '&&'} {error})"
    return derived(text, BOOL, [code], value=code.value)


def _perhaps_in_identity(p: Printer, code: Code, source: s.Operation) -> Code:
    if not (p.style.chooses("identity_call", source) and (forms := _identities(p, code.type))):
        return code
    code = literals.concrete(p, code)
    text = p.style.pick("identity_call", forms, source).format(calls.as_argument(p, code))
    return derived(text, code.type, [code], value=code.value)


def _identities(p: Printer, type_: Type) -> list[str]:
    if is_matrix(p, type_):
        return ["transpose(transpose({}))", p.type_name(type_) + "({})"]
    if not (isinstance(type_, Scalar) or is_vector(type_)):
        return []
    name, scalar = p.type_name(type_), scalar_of(type_)
    forms = [name + "({})", "array({})[0]"]
    forms.append(f"({{}}).{'xyzw'[: type_.size]}" if isinstance(type_, Line) else "vec2({}).y")
    forms += ["all({})", "any({})"] * (type_ is BOOL)
    forms += ["abs({})"] * (scalar is U32)
    forms += [f"bitcast<{name}>({{}})"] * (scalar is not BOOL and scalar.bits == 32)
    exponent = f"vec{type_.size}(0)" if isinstance(type_, Line) else "0"
    return forms + [f"ldexp({{}}, {exponent})"] * (scalar in STANDARD_FLOATS)

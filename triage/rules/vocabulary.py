"""The tags that a selector may name. docs/reference/rules.md says what each one means."""

from difflib import get_close_matches

from cubesmith.language import syntax as s
from cubesmith.language.operations import ATOMICS, SIGNATURES, TAPE_OPERATIONS, TENSOR_QUERIES
from cubesmith.language.problem import IDLE_MODES, OPTIONS, ROUTINES, WIDE_INSTRUCTIONS
from cubesmith.language.spellings import SPELLINGS
from cubesmith.language.types import SCALARS
from cubesmith.triage.rules.rule import Selector

OPERANDS = "abcd"
SPELLING = "spelling:"
POSITIONS = (*s.POSITIONS, *s.PLANE_POSITIONS)

KIND_OF: dict[type, str] = {
    s.Literal: "literal",
    s.Position: "position",
    s.Length: "len",
    s.Place: "read",
    s.Element: "index",
    s.Lane: "index",
    s.Operation: "operation",
    s.ShortCircuit: "short-circuit",
    s.Conditional: "conditional",
    s.Call: "call",
    s.Atomic: "atomic-operation",
    s.TensorQuery: "query",
    s.TapeOperation: "tape-operation",
    s.Allocation: "allocation",
    s.Declare: "declare",
    s.Assign: "store",
    s.If: "if",
    s.For: "for",
    s.While: "while",
    s.Switch: "switch",
    s.Break: "break",
    s.Continue: "continue",
    s.Return: "return",
    s.Barrier: "barrier",
}
KINDS = frozenset([*KIND_OF.values(), *SIGNATURES, *ATOMICS, *POSITIONS, "loop", "compound", "borrow"])

# Only a run of the case shows these.
DYNAMIC = frozenset(["after-store", "before-store", "long"])
# These take a further walk, which most programs are spared.
FOLDING = frozenset(["before-dead-code", "foldable", *(f"{name}:foldable" for name in OPERANDS)])

_TYPES = (*map(str, SCALARS), "signed", "unsigned", "scalar", "line", "one-lane", "wide", "array", "struct")
_STORAGE = (
    "argument",
    "local",
    "mutable",
    "reference",
    "input",
    "output",
    "shared",
    "atomic",
    "tensor",
    "tape",
    "aggregate",
)
_QUALIFIERS = (
    *("constant", "run-time", "effects", "in-loop", "in-branch", "in-helper", "in-kernel", "shadows"),
    *("in-index", "varying", "before-effects", "as-field", "deep", "void", "unary"),
    *("of-line", "of-array", "of-buffer", "run-time-lane", "run-time-element", "part"),
    *("else", "offset", "stepped", "descends", "large-label", "and", "or-else"),
    *(f"query:{name}" for name in TENSOR_QUERIES),
    *(f"tape:{name}" for name in TAPE_OPERATIONS),
)
_OF_NODES = frozenset([*KINDS, *_TYPES, *_STORAGE, *_QUALIFIERS])

OF_PROBLEMS = (
    *("parallel", "perpendicular", "inferred", "forced", "small-grid", "infinity", "empty"),
    *("strides", "broadcast", "permuted", "gaps", "unit-axis", "several-results"),
    *("outer-axis", "even-stride", "four-axes", "overlaps"),
    *("several-values", "long-axis", "several-shares", "high-rank", "lines"),
    *(f"idle-{mode}" for mode in IDLE_MODES),
)
OF_CASES = (
    *(f"several-{things}" for things in ("launches", "cubes", "units", "inputs", "outputs", "arguments")),
    *("checked", "gradient", "in-place", "line-sizes", "read-as", "special-floats", "reduce-problem"),
    *(f"reduce:{name}" for name in (*WIDE_INSTRUCTIONS, *ROUTINES, *OPTIONS, *OF_PROBLEMS)),
    *(SPELLING + name for name in SPELLINGS),
)

_TAGS = _OF_NODES.union(
    DYNAMIC, FOLDING, OF_CASES, (f"{name}:{tag}" for name in OPERANDS for tag in _OF_NODES)
)


def check_selector(text: str) -> None:
    """Raises ValueError."""
    selector = Selector.parse(text)
    if not all(selector.alternatives):
        raise ValueError(f"{text!r} selects nothing; write tags, such as `remainder i32` or `loop`")
    for tag in sorted(selector.tags - _TAGS):
        longer = sorted(
            (known for known in _TAGS if known.endswith(f"_{tag}")), key=lambda name: (len(name), name)
        )
        hint = "".join(f"; is it {close!r}?" for close in longer[:1] or get_close_matches(tag, _TAGS, 1))
        raise ValueError(f"{tag!r} in {text!r} is no tag{hint}")

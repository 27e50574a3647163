"""How often each feature is drawn, before a profile and a case's own swarm adjust it."""

# fmt: off
STATEMENTS = {
    "declare": 14, "assign": 8, "compound": 12, "lane-write": 6, "store": 6, "declare-array": 2,
    "element-write": 5, "call": 3, "if": 6, "for": 4, "while": 2, "switch": 2, "jump": 4,
    "copy-then-write": 3, "rotate": 1, "short-lives": 2, "branch-assigned": 2, "loop-carried": 2,
    "scatter": 3, "reload": 2, "constants": 8,
}

EXPRESSIONS = {"leaf": 14, "operation": 60, "conditional": 3, "short-circuit": 25, "call": 3, "repeat": 5}

LEAVES = {"variable": 30, "literal": 8, "gather": 10, "part": 10, "position": 3, "read-back": 2}

OPERATIONS = {
    "add": 10, "subtract": 8, "multiply": 8, "divide": 4, "remainder": 3, "floor_mod": 3, "negate": 4,
    "abs": 2, "sign": 1, "min": 2, "max": 2, "clamp": 2,
    "bit_and": 3, "bit_or": 3, "bit_xor": 5, "bit_not": 2, "not": 3, "shift_left": 3, "shift_right": 4,
    "count_ones": 1, "leading_zeros": 1, "trailing_zeros": 1, "reverse_bits": 1,
    "floor": 2, "ceil": 2, "trunc": 2, "round": 2,
    "sqrt": 2, "exp": 2, "log": 2, "sin": 2, "cos": 2, "tanh": 2, "fma": 4,
    "equal": 4, "not_equal": 4, "less": 5, "less_equal": 5, "greater": 5, "greater_equal": 5,
    "select": 4, "dot": 2, "any": 2, "all": 2, "lane": 1, "cast": 6, "bitcast": 2, "fill": 2, "compose": 3,
}

INDICES = {"literal": 8, "remainder": 5, "mask": 3, "min": 2, "signed": 2, "unguarded": 8, "stray": 4}

# Maps from units to the part of an output that each one owns.
OWNERS = {
    "linear": 4, "interleaved": 2, "axes": 3, "reversed": 1, "affine": 2, "xor": 1, "spaced": 1, "table": 2,
}

SCALARS = {"i32": 10, "u32": 8, "f32": 8, "bool": 2}

SHAPES = {"scalar": 12, "1": 1, "2": 3, "4": 4, "8": 2}
# fmt: on

GROUPS = {
    "statement": STATEMENTS,
    "expression": EXPRESSIONS,
    "leaf": LEAVES,
    "operation": OPERATIONS,
    "index": INDICES,
    "owner": OWNERS,
    "scalar": SCALARS,
    "shape": SHAPES,
}

# A swarm never switches these off, so that every draw has something to fall back on.
ESSENTIAL = {
    ("statement", "declare"),
    ("expression", "leaf"),
    ("expression", "operation"),
    ("leaf", "variable"),
    ("leaf", "gather"),
    ("index", "remainder"),
    ("owner", "linear"),
    ("scalar", "i32"),
    ("shape", "scalar"),
}

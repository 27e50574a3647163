"""Declarations that the case does not have: some that nothing uses, and memory that must start as zero."""

from typing import NamedTuple

from cubesmith.compilers.printing.code import Code
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.checks.memory import shared_bytes
from cubesmith.language.spellings import EXTENSION_SPELLINGS
from cubesmith.language.types import INDICES

# A pipeline must give no value to an override, and no binding to a buffer, that its entry point does not use.
_UNUSED = (
    "override unset: u32;\n\nvar<workgroup> sized: array<u32, unset>;\n\n"
    "@compute @workgroup_size(unset)\nfn other_entry() { sized[0] = unset; }",
    "@group(1) @binding(0) var<storage, read_write> unbound: array<atomic<i32>>;\n\n"
    "fn uncalled() -> i32 { return atomicAdd(&unbound[0], 1); }",
    "override share: f32;\n\noverride twice = share * 2;\n\nvar<private> idle = twice;\n\n"
    "@fragment\nfn shade() -> @location(0) vec4f { return vec4(idle); }",
    "const table = array(vec2(1, 2), vec2(3, 4));\n\nconst_assert table[1].x == 3;\n\n"
    "struct Unused { only: array<mat2x2f, table[0].y> }",
)


class _Cleared(NamedTuple):
    type: str
    read: str  # as a u32
    spoil: str


_CLEARED = (
    _Cleared("u32", "{0}", "{0} = 7u"),
    _Cleared("atomic<u32>", "atomicLoad(&{0})", "atomicStore(&{0}, 7u)"),
    _Cleared("mat2x2<f32>", "u32({0}[1].y)", "{0}[1].y = 7f"),
    _Cleared("array<vec2<i32>, 2>", "u32({0}[1].y)", "{0}[1].y = 7i"),
    _Cleared("Cleared", "{0}.line.z | atomicLoad(&{0}.cells[2])", "atomicStore(&{0}.cells[2], 7u)"),
)
_CLEARED_STRUCT = "struct Cleared { line: vec3<u32>, cells: array<atomic<u32>, 3> }"
_ZERO = "cleared_zero"


def unused_declarations(p: Printer) -> list[str]:
    return [text for at, text in enumerate(_UNUSED) if p.style.chooses("unused_declarations", at)]


def perhaps_with_cleared_memory(p: Printer, node: s.Literal, code: Code) -> Code:
    """What is read from workgroup memory is not uniform, and it needs room there."""
    if node.type not in INDICES or not p.style.chooses("cleared_memory", node):
        return code
    fits = p.memoized(_ZERO, lambda: not p.is_collective and not shared_bytes(p.case))
    return p.apply("bit_or", code, Code(f"{node.type}({_ZERO})", node.type)) if fits else code


def clearing_check(p: Printer, body: list[str], units: int) -> list[str]:
    """Each unit reads an element of its own, and then spoils it for any later cube that gets that memory."""
    if not any(_ZERO in text for text in (*body, *p.definitions)):
        return []
    p.needs.add(EXTENSION_SPELLINGS["cleared_memory"])
    form, element = p.style.pick("cleared_memory", _CLEARED), "cleared[unit_index]"
    p.definitions += [_CLEARED_STRUCT] * (form.type == "Cleared")
    p.definitions += [f"var<workgroup> cleared: array<{form.type}, {units}>;", f"var<private> {_ZERO}: u32;"]
    return [f"{_ZERO} = {form.read.format(element)};", f"{form.spoil.format(element)};"]

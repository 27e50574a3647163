"""What no header can give a C++ compiler: dynamic shared memory, PTX, and floats that it leaves alone."""

import re
from collections.abc import Iterable

_DYNAMIC_SHARED = re.compile(r"\bextern\s+__shared__\s+([^;\[]*?)(\w+)\s*\[\s*\]\s*;")
_ATOMIC_PTX = re.compile(
    r'\basm\s*(?:volatile)?\s*\(\s*"atom(?:\.relaxed)?\.(add|min|max)\.(u32|s32|f32) %0, \[%1\], %2;"'
    r'\s*:\s*"=\w"\((\w+)\)\s*:\s*"l"\((\w+)\),\s*"\w"\((\w+)\)\s*\)'
)
_MOVE_PTX = re.compile(r'\basm\("mov\.b32 %0, %1;" : "=r"\((\w+)\) : "r"\((\w+)\)\)')
_SATURATING_PTX = re.compile(
    r'\basm\s*\("(add|sub)\.sat\.s32 %0, %1, %2;"\s*:\s*"=r"\((\w+)\)\s*:\s*"r"\((\w+)\),\s*"r"\((\w+)\)\s*\)'
)
_PTX = re.compile(r"\b(asm|__asm__)\b\s*(volatile\s*)?\(")
_DOUBLE = re.compile(r"\bdouble|(?<![\w.])\d+\.\d*(?:e[-+]?\d+)?(?![\w.])")
_ZERO_MINUS = re.compile(r"(?<![\w.])(?:0x)?0\.0*(?:p\+0)?f?[)\s]*-")
_PTX_TYPES = {"u32": "unsigned", "s32": "int", "f32": "float"}
_MOST_SHARED_BYTES = 49152


def _atomic_call(match: re.Match[str]) -> str:
    operation, ptx_type, result, cell, value = match.groups()
    c_type = _PTX_TYPES[ptx_type]
    return f"{result} = atomic{operation.title()}(({c_type}*)({cell}), ({c_type})({value}))"


def _shared_array(match: re.Match[str]) -> str:
    specifiers = re.sub(r"__align__\s*\(\d+\)", "", match[1])
    return f"alignas(256) __shared__ {specifiers}{match[2]}[{_MOST_SHARED_BYTES} / sizeof({specifiers})];"


def for_the_host(source: str) -> str:
    source = _ATOMIC_PTX.sub(_atomic_call, _DYNAMIC_SHARED.sub(_shared_array, source))
    return _MOVE_PTX.sub(r"\1 = \2", _SATURATING_PTX.sub(r"\2 = host_\1_sat(\3, \4)", source))


def has_other_ptx(source: str) -> bool:
    return bool(_PTX.search(for_the_host(source)))


def rounding_options(sources: Iterable[str]) -> frozenset[str]:
    """GCC is wrong either way, even at -O0.

    Without the option it turns `0 - x` into `-x` wherever x cannot be -0. With it, GCC 12 puts half of a
    double into a constant aggregate of floats.
    """
    text = "".join(sources)
    return frozenset(["-frounding-math"] if _ZERO_MINUS.search(text) or not _DOUBLE.search(text) else [])

"""Rewrites what no header can give a C++ compiler of MSL."""

import re
from itertools import count

from cubesmith.runtimes.core.artifact import Module

_FLOAT = re.compile(r"(?<![\w.])(\d+\.\d*(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)([fh]?)(?![\w.])")
_SWIZZLE = re.compile(r"\.([xyzw]{2,4})\b")
_PARAMETER = re.compile(r"\s*(.*?(\w+))\s*(?:\[\[(\w+)(?:\((\d+)\))?\]\])?\s*", re.DOTALL)
_OUTER_COMMA = re.compile(r",(?![^<]*>)")
_TYPE = r"[\w:]+(?:<[^;()]*?>)?"
_PLAIN = {
    r"(?m)^#include <(metal_\w+|simd/simd\.h)>|\bcoherent(\(\w+\))? ": "",
    r"(<<(?!=)| >> )": r"\1 metal::wrapping \1",
    rf"\b(?:const )?constant ({_TYPE})(?: const\b)?": r"const \1",
    rf"\bthreadgroup ({_TYPE} (?!const\b)\w+\s*(?:[\[;,]|__attribute__))": r"static \1",
    # naga gives an array that ends with its buffer a length of one.
    r"(?m)^(typedef .*)\[1\];": r"\1[1 << 24];",
    # With no address spaces, this overload of naga's would be a second copy of that for `device`.
    r"(?m)^ +threadgroup A \*": "volatile A *",
}


def in_cpp(module: Module) -> str:
    """Its entry point takes a pointer to each buffer, and declares the parameters that it had."""
    source = _FLOAT.sub(lambda own: f"half({own[1]}f)" if own[2] == "h" else f"{own[1]}f", module.source)
    source = _SWIZZLE.sub(lambda own: f".swizzle({', '.join(str('xyzw'.index(x)) for x in own[1])})", source)
    for pattern, replacement in _PLAIN.items():
        source = re.sub(pattern, replacement, source)
    return re.sub(
        rf"\b({re.escape(module.entry_point)})\s*\(([^{{}}]*)\)\s*{{", _entry_point, source, count=1
    )


def _entry_point(signature: re.Match[str]) -> str:
    parameters = [own.groups() for own in map(_PARAMETER.fullmatch, _OUTER_COMMA.split(signature[2])) if own]
    taken = {int(number) for *_, attribute, number in parameters if attribute == "buffer"}
    free = (number for number in count() if number not in taken)  # for a buffer that names none
    declarations = []
    for position, (declared, name, attribute, number) in enumerate(parameters):
        if declared.startswith("threadgroup "):
            value = f"shared<{position}>()"
        elif attribute in ("buffer", None):
            value = f"buffer(host_buffers[{number or next(free)}])"
        else:
            value = f"built_in(metal::host::{attribute}())"
        declarations.append(f"{declared} = metal::host::Parameter<decltype({name})>::{value};")
    body = " ".join(" ".join(declarations).split()) + "\n" * signature[0].count("\n")  # so no line moves
    return f"{signature[1]}(void** host_buffers) {{ {body}"

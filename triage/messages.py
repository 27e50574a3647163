"""Boils a toolchain's message down to what is the same for every case with that cause."""

import re

from cubesmith.compilers.direct.wgsl.statements import ODD_NAMES

_DIAGNOSTIC = re.compile(r"(?:\(\d+\)|:\d+:\d+):? (?:catastrophic |fatal )?error[^:]*: ([^;\n]*)")
_EXCERPT = re.compile(r"[│┌╭╰]|^\s*(=|\^|\d+ \|)")
# From its corner to the last line with its margin. A line of the source may have breaks that have no margin.
_FRAMED = re.compile(r"┌─.*?^\s*│\s*$(?!\n\s*[\d·]*\s*[│·])", re.DOTALL | re.MULTILINE)
_MOST_LINES = 8

# Where the complaint is, and not what it is.
_CONTEXT = re.compile(
    r"^(Validation Error|Caused by:|In wgpuDeviceCreateShaderModule)$|Shader ('' parsing|validation) error:"
    r"|(?<!constant error: )(Entry point \w+ at Compute|Function \[\d+\] '[^']*') is invalid"
    r"|(Local variable \[\d+\] '[^']*'|Expression \[\d+\]) is invalid"
    r"|/\S*/[\w.-]+/(?=src/)|module_\d+::"
)
_NAMES = re.compile(
    r"\b([A-Za-z]\w*_\d+|([a-zCO]|(in|out)put|shared|fold|helper|same|tile|argument|te?mp|va[lr]|_S)\d+)\b"
    rf"|(?<=[`'])({'|'.join(ODD_NAMES)})(?=[`'])"
    r"|\b(\w*_e\d+|[A-Za-z]+\d+_)\b"  # as naga's writers spell them
    r'|(?<=")[a-z_]+\d+[a-z]\d+(?=")'
)
_TYPES = re.compile(
    r"\b(Line|Array|vec\d|mat\dx\d|array)<.*>|\b(Alias|Struct)\d+\b|\b(vec\d|mat\dx\d)[iufh]\b"
    r"|\b((unsigned )?long long|unsigned( int)?|int|float|double|__nv_bfloat16|__half|bool"
    r"|([iufIUF]|[su]i)(16|32|64))\b"
)
_NUMBERS = re.compile(r"-?\b(0x[0-9a-f.]+(p[+-]\d+)?|\d+(\.\d+)?(e[+-]?\d+)?)(l?[iufh])?\b")


def gist(message: str) -> str:
    if diagnostic := _DIAGNOSTIC.search(message):
        lines = [diagnostic[1]]
    else:
        lines = [line.strip() for line in _FRAMED.sub("", message).splitlines() if not _EXCERPT.search(line)]
    plain = (
        _NUMBERS.sub("N", _NAMES.sub("NAME", _TYPES.sub("TYPE", _CONTEXT.sub("", line)))).strip()
        for line in lines
    )
    return " ".join(list(dict.fromkeys(filter(None, plain)))[:_MOST_LINES])

"""Spellings add levels, parameters and variables. A shader past WGSL's limits must not become a finding."""

from collections.abc import Iterable
from itertools import accumulate

from cubesmith.language.errors import TooLarge

MOST_PARAMETERS = 255
MOST_VARIABLE_BYTES = 8192  # in the function space, and again in the private one
# WGSL guarantees 127. Tint counts a statement and its braces apart, and also each `else if` and bracket.
_DEEPEST = 120
_INDENT = 4


def require(holds: bool, what: str) -> None:
    if not holds:
        raise TooLarge(f"the shader is past what WGSL guarantees for {what}")


def check_nesting(lines: Iterable[str]) -> None:
    chains: list[int] = []  # for each open level, how many `else if` have come
    for line in lines:
        text = line.lstrip()
        level = (len(line) - len(text)) // _INDENT
        chains = [*chains, *[0] * level, 0][: level + 1]
        chains[level] = chains[level] + text.startswith("} else if") if text.startswith("} else") else 0
        room = _DEEPEST - 2 * level - sum(chains)
        if text.count("(") + text.count("[") > room:
            depths = accumulate((char in "([") - (char in ")]") for char in text)
            require(max(depths, default=0) <= room, "nesting")

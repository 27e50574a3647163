"""Text that people read in the terminal and in reports, and the times that they write."""

import math
import re

from cubesmith.language.errors import UsageError

_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_UNITS = {"h": 3600, "m": 60, "s": 1, "": 1}
_PART = r"(\d+(?:\.\d+)?)([hms]|$)"


def printable(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def seconds_in(text: str, option: str) -> float:
    compact = text.strip().lower()
    if re.fullmatch(f"(?:{_PART})+", compact):
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, compact))
        if 0 < seconds < math.inf:
            return seconds
    raise UsageError(f"{option} takes a time such as 90s, 10m or 1h30m, not {text!r}")

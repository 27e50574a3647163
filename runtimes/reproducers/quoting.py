"""Keeps text from cases and toolchains as text, in Python, JavaScript and Markdown."""

import re
from pathlib import Path

_TEMPLATES = Path(__file__).with_name("templates")
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def filled(template: str, **parts: str) -> str:
    return filled_in((_TEMPLATES / template).read_text(encoding="utf-8"), **parts)


def filled_in(text: str, /, **parts: str) -> str:
    """With each @@name@@ replaced, in one pass, so that no part is read as a template."""
    return re.sub(r"@@(\w+)@@", lambda found: parts[found[1]], text)


def _printable(text: str) -> str:
    return re.sub(_UNPRINTABLE, lambda found: f"\\u{ord(found[0]):04x}", text)


def python_block(text: str) -> str:
    """A string literal that keeps its lines."""
    return '"""\\\n' + _printable(re.sub(r'\\|"(?="|\Z)', r"\\\g<0>", text)) + '"""'


def javascript_block(text: str) -> str:
    return "`\\\n" + _printable(re.sub(r"[\\`]|\$(?=\{)", r"\\\g<0>", text)) + "`"


def markdown_line(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|#~$]", r"\\\g<0>", _printable(" ".join(text.split())))


def markdown_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{_printable(text).rstrip()}\n{fence}"

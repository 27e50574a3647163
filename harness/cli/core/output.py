"""Printing. Text from cases and toolchains is shown as it is: no markup, and no control characters."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from cubesmith.harness.text import printable


def _print(text: str, stream: TextIO) -> None:
    try:
        print(printable(text), file=stream, flush=True)
    except BrokenPipeError:  # a reader such as `head` has gone, which must not change the exit status
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str = "") -> None:
    """A result, on standard output."""
    _print(text, sys.stdout)


def note(text: str) -> None:
    """Progress or a warning, on standard error."""
    _print(text, sys.stderr)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def shown(path: Path) -> Path:
    """Short, if it is in this folder."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path

"""Commands that users write."""

import shlex
import sys


def words_of(command: str) -> list[str]:
    """As a shell splits them, but on Windows a backslash is part of a path. Raises ValueError."""
    reader = shlex.shlex(command, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    reader.whitespace += "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"  # as pasted from a page
    reader.escape = "" if sys.platform == "win32" else reader.escape
    return list(reader)

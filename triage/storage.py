"""Reads and writes the files that users keep. A crash leaves either the old contents or the new."""

import json
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from cubesmith.language.errors import UsageError

FORMAT = 1  # of every JSON file
PARTIAL_SUFFIX = ".cubesmith.tmp"  # of what a killed writer leaves

Stored = TypeVar("Stored")


class _Versioned(msgspec.Struct):
    format: int


def write_atomically(path: Path, text: str, *, durably: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
            if durably:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        temporary.unlink(missing_ok=True)


def store(path: Path, record: object, *, durably: bool = True) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record)).decode() + "\n", durably=durably)


def load(path: Path, kind: type[Stored]) -> Stored:
    """Users edit some of these files, so the text goes through a parser that names the line of a mistake."""
    try:
        fields = json.loads(path.read_bytes())
        if (stated := msgspec.convert(fields, _Versioned).format) > FORMAT:
            raise UsageError(
                f"{path}: it has format {stated}, and this cubesmith reads up to {FORMAT}: upgrade it"
            )
        return msgspec.convert(fields, kind)
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: it is damaged: {error.msg}") from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise UsageError(f"{path}: it is damaged, or is not cubesmith's: {error}") from None

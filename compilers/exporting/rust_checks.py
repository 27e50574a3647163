"""Assertions in Rust on the bytes that a launch leaves in an output."""

import math
import textwrap
from collections.abc import Iterator

import numpy as np

from cubesmith.language.case import POISON_BYTE
from cubesmith.language.errors import UsageError
from cubesmith.language.types import BF16, F16, Scalar
from cubesmith.oracles.interpreter.outputs import ExpectedOutput
from cubesmith.runtimes.core.artifact import Spacing
from cubesmith.runtimes.reproducers.values import stored_scalar

_WIDTH = 92


def listed(items: list[str]) -> str:
    """The text of an array."""
    if len(line := ", ".join(items)) < _WIDTH // 2:
        return f"[{line}]"
    joined = ", ".join(item.replace(" ", "\0") for item in items)
    return f"[\n{textwrap.fill(joined, _WIDTH, initial_indent='    ', subsequent_indent='    ')}\n]".replace(
        "\0", " "
    )


def _float(value: float) -> str:
    special = {"inf": "f64::INFINITY", "-inf": "f64::NEG_INFINITY", "nan": "f64::NAN"}
    return special.get(repr(value), repr(value))


def _loop(pattern: str, rows: list[str], actual: str, assertion: str) -> Iterator[str]:
    if rows:
        yield f"for {pattern} in {listed(rows)} {{\n    let actual = {actual};\n    {assertion};\n}}"


def assertions(name: str, output: ExpectedOutput, spacing: Spacing | None = None) -> str:
    """On a slice called `bytes`."""
    if output.orders:
        raise UsageError(
            "the case's outputs depend on the order of its atomics, so use --to unittest or pytest"
        )
    scalar: Scalar = stored_scalar(output)
    size, place = scalar.bits // 8, f'"{name}, byte {{at}}'
    count = output.values.size
    starts = (
        [start + at for start in spacing.starts() for at in range(0, spacing.size, size)]
        if spacing
        else range(0, count * size, size)
    )
    columns = np.broadcast_arrays(output.values, output.radius, output.written)
    unwritten, exact, near = list[str](), list[str](), list[str]()
    for at, value, radius, is_written in zip(
        starts, *(column.ravel().tolist() for column in columns), strict=True
    ):
        if not is_written:
            unwritten.append(str(at))
        elif not scalar.is_float:
            exact.append(f"({at}, {int(value)})")
        elif output.zeros_have_signs and not radius and value == 0:
            exact.append(f"({at}, {value!r}_f64)")
        elif not math.isnan(radius):
            near.append(f"({at}, {_float(value)}, {radius!r})")
    rust_type = f"half::{scalar}" if scalar in (F16, BF16) else scalar
    read = f"{rust_type}::from_le_bytes(bytes[at..][..{size}].try_into().unwrap())"
    read, bits = (f"f64::from({read})", ".to_bits()") if scalar.is_float else (read, "")
    is_near = "(actual - expected).abs() <= bound"
    if not np.isfinite(output.values).all():
        is_near += " || actual == expected || (actual.is_nan() && f64::is_nan(expected))"
    return "\n".join(
        [
            *_loop("(at, expected)", exact, read, f'assert_eq!(actual{bits}, expected{bits}, {place}")'),
            *_loop(
                "(at, expected, bound)",
                near,
                read,
                f'assert!({is_near}, {place}: {{actual}} is not {{expected}}")',
            ),
            *_loop(
                "at",
                unwritten,
                f"&bytes[at..][..{size}]",
                f'assert_eq!(actual, [{POISON_BYTE:#x}; {size}], {place} was written")',
            ),
        ]
    )

"""Compares the bytes that a target left in an output with what the oracle expects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from cubesmith.language.case import POISON_BYTE
from cubesmith.language.encoding import from_bytes
from cubesmith.language.types import BOOL, F32, nearest_float, scalar_of
from cubesmith.oracles.arithmetic.orders import Order, Spot, Ticket
from cubesmith.oracles.interpreter.outputs import ExpectedOutput


@dataclass(frozen=True, slots=True)
class Mismatch:
    """A wrong value in a buffer. None stands for memory that is left unwritten."""

    launch: int  # counted from 1
    buffer: str
    element: int
    lane: int | None
    expected: int | float | str | None
    bound: float
    actual: int | float | None
    count: int  # wrong values in the whole buffer
    unit: int | None  # the one that should have written it

    @property
    def in_words(self) -> tuple[str, str, str]:
        """Where it is, what was expected, and what is there."""
        lane = "" if self.lane is None else f", lane {self.lane}"
        bound = f" ± {self.bound:.3g}" if self.bound else ""
        place = f"launch {self.launch}, buffer `{self.buffer}`, element {self.element}{lane}"
        return place, f"{_show(self.expected)}{bound}", _show(self.actual)

    def __str__(self) -> str:
        more = f" (and {self.count - 1} more in this buffer)" if self.count > 1 else ""
        return "{}: expected {}, actual {}".format(*self.in_words) + more


def _show(value: int | float | str | None) -> str:
    if value is None:
        return "no write"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.9g}" if nearest_float(F32, value) == value else repr(value)


def mismatches(
    launch: int, buffer: str, expected: ExpectedOutput, data: bytes, *, with_right_ones: bool = False
) -> Iterator[Mismatch]:
    scalar = scalar_of(expected.element)
    size = scalar.bits // 8
    bits = np.frombuffer(data, f"<u{size}", expected.values.size).reshape(expected.values.shape)
    actual = from_bytes(scalar, data, bits.size).reshape(bits.shape)
    untouched = bits == int.from_bytes(bytes([POISON_BYTE]) * size)
    right = np.where(expected.written, expected.admits(actual), untouched)
    if expected.unsettled is not None:
        right |= expected.unsettled
    wrong = np.argwhere(~right)
    for at in np.ndindex(right.shape) if with_right_ones else map(tuple, wrong):
        value = expected.values[at].item()
        yield Mismatch(
            launch=launch,
            buffer=buffer,
            element=int(at[0]),
            lane=int(at[1]) if len(at) > 1 else None,
            expected=(int(value) if scalar is BOOL else value) if expected.written[at] else None,
            bound=float(expected.radius[at]),
            actual=None if untouched[at] else actual[at].item(),
            count=len(wrong),
            unit=int(expected.writer[at[0]]) if expected.writer[at[0]] >= 0 else None,
        )


def disorder(launch: int, order: Order, outputs: Mapping[str, bytes]) -> Iterator[Mismatch]:
    """A value that no order of these atomics explains."""

    def value_at(spot: Spot) -> int:
        return int(np.frombuffer(outputs[spot.output], order.scalar.dtype, 1, 4 * spot.element)[0])

    olds = [value_at(ticket.kept_in) for ticket in order.tickets]
    if flaw := order.flaw(olds, value_at(order.end) if order.end else None):
        spot, unit = (flaw.kept_in, flaw.unit) if isinstance(flaw, Ticket) else (flaw, None)
        expected = f"what one order of the {len(olds)} atomics on {order.cell} gives"
        yield Mismatch(launch, *spot, None, expected, 0.0, value_at(spot), 1, unit)

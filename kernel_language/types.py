"""The types of the language. They nest: an array holds any value type, a buffer scalars or lines."""

import math
import struct
from dataclasses import dataclass
from enum import Enum


class Scalar(Enum):
    BOOL = "bool"
    I32 = "i32"
    U32 = "u32"
    F32 = "f32"

    __hash__ = object.__hash__  # Enum's own hash is slow, and types key every table

    def __str__(self) -> str:
        return self.value


BOOL, I32, U32, F32 = Scalar.BOOL, Scalar.I32, Scalar.U32, Scalar.F32
INTEGERS = (I32, U32)
NUMBERS = (I32, U32, F32)
SCALARS = (I32, U32, F32, BOOL)
LINE_SIZES = (1, 2, 4, 8)
INTEGER_RANGE = {I32: range(-(2**31), 2**31), U32: range(2**32)}

Number = bool | int | float


@dataclass(frozen=True, slots=True)
class Line:
    element: Scalar
    size: int

    def __str__(self) -> str:
        return f"{self.element}x{self.size}"


@dataclass(frozen=True, slots=True)
class Array:
    element: "Type"
    size: int

    def __str__(self) -> str:
        return f"Array[{self.element}, {self.size}]"


@dataclass(frozen=True, slots=True)
class Buffer:
    """An array in device memory. Each launch gives its length."""

    element: Scalar | Line
    writable: bool

    def __str__(self) -> str:
        return f"{'Output' if self.writable else 'Input'}[{self.element}]"


@dataclass(frozen=True, slots=True)
class Void:
    """The type of a call to a helper that returns nothing."""

    def __str__(self) -> str:
        return "no value"


VOID = Void()

Type = Scalar | Line | Array | Buffer | Void


def is_value(type_: Type) -> bool:
    return isinstance(type_, Scalar | Line | Array)


def scalar_of(type_: Type) -> Scalar:
    """The scalar type at the bottom of `type_`."""
    while not isinstance(type_, Scalar):
        type_ = element_of(type_)
    return type_


def element_of(type_: Type) -> Type:
    """What one index into `type_` gives."""
    if isinstance(type_, Scalar | Void):
        raise TypeError(f"{type_} has no elements")
    return type_.element


def shape_of(type_: Type) -> tuple[int, ...]:
    """The sizes of a value type, outermost first. A scalar has none."""
    if isinstance(type_, Line | Array):
        return (type_.size, *shape_of(type_.element))
    return ()


def scalar_count(type_: Type) -> int:
    return math.prod(shape_of(type_))


def with_scalar(type_: Type, scalar: Scalar) -> Scalar | Line:
    """A scalar or a line shaped as `type_`, made of `scalar`."""
    return Line(scalar, type_.size) if isinstance(type_, Line) else scalar


def nearest_f32(value: float) -> float:
    """Rounds to f32. Past its range the result is an infinity, which no case may hold."""
    try:
        rounded: float = struct.unpack("<f", struct.pack("<f", value))[0]
    except OverflowError:
        return math.inf
    return rounded


def holds(scalar: Scalar, value: Number) -> bool:
    """Whether `value` is one of the values of `scalar`."""
    if scalar is BOOL:
        return type(value) is bool
    if scalar is F32:
        return type(value) is float and math.isfinite(value) and nearest_f32(value) == value
    return type(value) is int and value in INTEGER_RANGE[scalar]


def convert_literal(scalar: Scalar, value: int) -> Number:
    """The small whole number `value` as a value of `scalar`."""
    if scalar is BOOL:
        return bool(value)
    return float(value) if scalar is F32 else value

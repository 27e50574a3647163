"""Floats as text that both languages read exactly."""

from decimal import Decimal

from kernel_compiler.emitters.printer import hex_float

__all__ = ["decimal_text", "hex_float"]

_MOST_DIGITS = 20  # WGSL may ignore any further ones


def decimal_text(value: float, *, with_exponent: bool) -> str | None:
    """None if the exact decimal is too long. An inexact one may round either way."""
    exact = Decimal(value)
    if len(exact.as_tuple().digits) > _MOST_DIGITS:
        return None
    if with_exponent:
        return f"{exact:e}"
    return f"{exact:f}" + ".0" * value.is_integer()

"""Loops that the oracle settles in closed form, against plain Python."""

import pytest

from cubesmith.language.invalid import InvalidCase
from support import output_of

WORD = 2**32


def result_of(body, bounds):
    text = "a: Mut[u32] = UNIT_POS + 1\nb: Mut[u32] = 7\n"
    text += f"for k in range({bounds}):\n{body}\nout[UNIT_POS] = a ^ b"
    return output_of(text, "out: Output[u32]", "out=unwritten(2)", "cube_dim=(2, 1, 1)").values.tolist()


def test_each_unit_makes_its_own_number_of_passes():
    def by_hand(unit):
        a, b = unit + 1, 7
        for k in range(5, 40 + unit * 70_000, 3):
            a = (a * 1664525 + (b << 3) - k) % WORD
            b = (b + ~a) % WORD
        return a ^ b

    body = "    a = a * 1664525 + (b << 3) - k\n    b += ~a"
    assert result_of(body, "5, 40 + UNIT_POS * 70000, 3") == [by_hand(0), by_hand(1)]


@pytest.mark.parametrize("body", ["    a *= a", "    a += a >> 1", "    a += k * b\n    b += 1"])
def test_a_loop_that_is_not_affine_meets_the_step_limit(body):
    with pytest.raises(InvalidCase, match="step"):
        result_of(body, "100000")


def test_a_counter_must_still_not_overflow():
    with pytest.raises(InvalidCase, match="overflow"):
        result_of("    a += 1", "0, 4294967295, 65536")


@pytest.mark.parametrize(
    ("body", "bounds"),
    [("    a += 1", "3, 4294967295, 3"), ("    for j in range(4000000):\n        a += 1", "9")],
)
def test_more_passes_than_a_target_could_run_in_time_are_invalid(body, bounds):
    with pytest.raises(InvalidCase, match="passes"):
        result_of(body, bounds)

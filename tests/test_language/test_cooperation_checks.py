"""The static rules for barriers, plane operations, shared arrays, atomics, tensors and reduce problems."""

from dataclasses import replace

import pytest

from cubesmith.language.checks.cases import check_case
from cubesmith.language.errors import CaseError
from cubesmith.language.text.reader import read_case
from cubesmith.language.types import I64
from support import case_of

PARAMETERS = "out: Output[u32], table: Input[u32], n: u32", "out=[0], table=[1], n=1"
HELPERS = """\
def wait():
    sync_cube()
def same(x: u32) -> u32:
    return x
def put(to: Ref[u32], x: u32):
    to = x
def leave_late():
    sync_cube()
    if UNIT_POS == 0:
        return
def chosen() -> u32:
    if UNIT_POS == 0:
        return 1
    return 2
"""


@pytest.mark.parametrize(
    "body",
    [
        "if n > table[CUBE_POS] + len(out) + PLANE_DIM:\n    sync_cube()",
        "if UNIT_POS == 0:\n    out[0] = 1\nsync_cube()",
        "for i in range(UNIT_POS):\n    break\nsync_cube()",
        "i: Mut[u32] = n\nwhile i > 0:\n    i -= 1\n    if CUBE_POS == i:\n        continue\n    wait()",
        "x: u32 = same(UNIT_POS)\nif same(n) == 0:\n    return\nout[0] = plane_shuffle_up(x, n)",
        "out[0] = chosen()\nsync_cube()",
        "sync_cube()\nif UNIT_POS == 0:\n    return",
    ],
)
def test_uniform_control_flow_is_accepted(body):
    assert case_of(body, *PARAMETERS, helpers=HELPERS).kernel.body


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if UNIT_POS < 999:\n    sync_cube()", "`UNIT_POS`"),
        ("if out[0] == 0:\n    wait()", "`out`, which units can write"),
        ("if table[ABSOLUTE_POS] == 0:\n    return\nsync_cube()", "`ABSOLUTE_POS`"),
        ("for i in range(3):\n    sync_cube()\n    if UNIT_POS == i:\n        break", "`UNIT_POS`"),
        ("for i in range(UNIT_POS):\n    if n == 0:\n        return\nsync_cube()", "`UNIT_POS`"),
        (
            "i: Mut[u32] = 2\nwhile i > 0:\n    sync_cube()\n    if UNIT_POS == 0:\n        i = 0",
            "`UNIT_POS`",
        ),
        ("x: Mut[u32x2] = u32x2(0)\nx[UNIT_POS] = 1\nif x[0] == 0:\n    sync_cube()", "`UNIT_POS`"),
        ("x: Mut[u32] = 0\nput(x, UNIT_POS)\nmatch x:\n    case 0:\n        sync_cube()", "`UNIT_POS`"),
        ("if chosen() == 1:\n    sync_cube()", "`UNIT_POS`"),
        ("leave_late()", "`UNIT_POS`"),
        ("if plane_sum(n) == 0:\n    sync_cube()", "the result of `plane_sum`"),
        ("x: bool = UNIT_POS == 0 and plane_any(True)", "must reach `plane_any` together"),
        ("x: u32 = plane_sum(n) if UNIT_POS_PLANE == 0 else 0", "`UNIT_POS_PLANE`"),
        (
            "if UNIT_POS == 0:\n    return\nif n == 0:\n    x: u32 = plane_sum(n)",
            "must reach `plane_sum` together",
        ),
        (
            "if UNIT_POS == 0:\n    for k in range(2):\n        x: u32 = plane_sum(n)",
            "must reach `plane_sum` together",
        ),
        ("x: u32 = plane_shuffle_xor(n, UNIT_POS)", "the same second operand"),
        ("x: u32 = plane_broadcast(n, n)", "takes a literal below 128"),
        ("if n == 0:\n    t: Shared[u32, 2]", "outermost block"),
        ("t: Shared[u32, 2] = 0", "takes no value"),
        ("t: Shared[u32, 0]", "at least one element"),
        ("t: Shared[f64x8, 200]\nu: Shared[f64x8, 57]", "limit of 16384 bytes"),
        ("t: Shared[Atomic[u64], 2]", "Atomic holds i32, u32, f32, an array or a struct"),
        ("t: Shared[Atomic[f32], 2]\natomic_max(t[0], 1.0)", "the only atomic on floats"),
        ("x: u32 = sync_cube()", "gives no value"),
        ("x: Array[f64, 256] = [0.0] * 256\n" + "y: Array[f64, 256] = x\n" * 64, "whole arrays are past"),
        ("atomic_add(out[0], 1)", "an element of an Atomic buffer"),
        ("t: Shared[Atomic[u32], 2]\natomic_compare_exchange(t[0], 1)", "takes 3 operand"),
        ("t: Shared[Atomic[u32], 2]\nput(t[0], 1)", "cannot point into an Atomic buffer"),
        ("x: u32 = rank(table)", "takes a tensor"),
        ("x: u32 = table[u64(0)]", "an index must be i32 or u32"),
        ("x: u64 = bitcast(u64, n)", "cannot take"),
        ("x: i64 = sin(i64(n))", "cannot take"),
    ],
)
def test_a_broken_rule_is_named_with_its_line(body, cause):
    with pytest.raises(CaseError, match=cause) as raised:
        case_of(body, *PARAMETERS, helpers=HELPERS)
    assert raised.value.line


TENSORS = "a: Input[Tensor[u32]], out: Result[Tensor[u32]]"
GIVEN = "a=tensor([1, 2], shape=(2,)), out=tensor(unwritten(2), shape=(2,))"


@pytest.mark.parametrize(
    ("body", "arguments", "settings", "cause"),
    [
        ("out[0] += 1", GIVEN, "", "is a Result"),
        ("out[0] = out[1]", GIVEN, "", "is a Result"),
        ("out[0] = 1\nout[1] = 1", GIVEN, "", "is a Result"),
        ("if True:\n    out[0] = 1", GIVEN, "", "is a Result"),
        ("x: u32 = read(out, 0)", GIVEN, "", "takes an Input"),
        ("if a[0] == 0:\n    sync_cube()", GIVEN, "in_place={out: a}", "`a`, which units can write"),
        ("pass", GIVEN, "in_place={a: out}", "`a` in `in_place` is not an output"),
        ("pass", GIVEN, "line_sizes={b: 2}", "`b` in `line_sizes` is not a buffer"),
        ("pass", GIVEN, "read_as={a: a}", "not an output tensor"),
        ("pass", GIVEN, f"line_sizes={{a: 0x{'f' * 5000}}}", "at most 63 bits"),
        ("pass", GIVEN.replace("(2,))", "(0, 65536, 65536), strides=(1, 1, 1))"), "", "past the limit"),
        ("pass", GIVEN, "tape_slabs=0", "at least 1"),
        ("pass", GIVEN, "name='x'", "without quotes"),
        ("pass", "a=[1], out=unwritten(1)", "", "takes `tensor"),
        ("pass", GIVEN.replace("(2,))", "(2,), strides=(2,))", 1), "", "reach past its 2 scalars"),
        ("pass", GIVEN.replace("(2,))", "(2,), strides=(1, 1))", 1), "", "takes `tensor"),
    ],
)
def test_a_misused_tensor_or_setting_is_named(body, arguments, settings, cause):
    with pytest.raises(CaseError, match=cause):
        case_of(body, TENSORS, arguments, settings)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sum", "median", "`median` is not one of sum"),
        ("sum", "mean", "`mean` cannot take i32"),
        ("axis=0", "axis=2", "no axis 2"),
        ("axis=0,", "", "at least shape, axis"),
        ("[1, 2]", "[1]", "product of the shape"),
        ("(2, 1)", "(0, 99999999999)", "size limit"),
        ("unit", "unit, idle=mask", "both `idle` and `cube_dim`"),
        ("unit", "unit, idle=mask, cube_dim=(0, 1, 1)", "cube_dim must be"),
        ("unit", "unit, input_line=3", "a line size is one of"),
        ("unit", "unit, output_line=2", "cannot be above `input_line`"),
        ("unit", "unit, device=limits(cube_count=(0, 1, 1))", "cube_count must be"),
    ],
)
def test_a_bad_reduce_problem_is_named(old, new, cause):
    text = "format = 1\nreduce(sum, i32, shape=(2, 1), axis=0, values=[1, 2], routine=unit)"
    with pytest.raises(CaseError, match=cause) as raised:
        read_case(text.replace(old, new))
    assert raised.value.line == 2


def test_a_built_case_is_held_to_the_buffer_types_that_the_reader_takes():
    case = case_of("pass", "out: Output[Atomic[i32]]", "out=[]")
    (parameter,) = case.kernel.parameters
    wide = replace(parameter, type=replace(parameter.type, element=I64))
    with pytest.raises(CaseError, match="Atomic holds"):
        check_case(replace(case, kernel=replace(case.kernel, parameters=(wide,))))

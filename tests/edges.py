"""Operations at their edges, with results worked out from the WGSL specification and the language's rules.

Each row is an expression over a, b and c, their types, their values, and the result's type and value.
"""

from support import case_text

MIN, MAX, UMAX = -(2**31), 2**31 - 1, 2**32 - 1
LONG_MIN, LONG_MAX = -(2**63), 2**63 - 1

EXACT = [
    # Signed and unsigned overflow wraps.
    ("a + b", "i32 i32", (MAX, 1), "i32", MIN),
    ("a - b", "i32 i32", (MIN, 1), "i32", MAX),
    ("a * b", "i32 i32", (MAX, MAX), "i32", 1),
    ("a * b", "i32 i32", (65536, 32768), "i32", MIN),
    ("a + b", "u32 u32", (UMAX, 2), "u32", 1),
    ("a - b", "u32 u32", (0, 1), "u32", UMAX),
    ("a + 1 > a", "i32", (MAX,), "bool", False),
    ("-a", "i32", (MIN,), "i32", MIN),
    ("abs(a)", "i32", (MIN,), "i32", MIN),
    ("abs(a)", "i32", (-7,), "i32", 7),
    # Division by zero, and the one quotient that overflows.
    ("a / b", "i32 i32", (-7, 0), "i32", -7),
    ("a / b", "u32 u32", (UMAX, 0), "u32", UMAX),
    ("a / b", "i32 i32", (MIN, -1), "i32", MIN),
    ("a % b", "i32 i32", (7, 0), "i32", 0),
    ("a % b", "u32 u32", (7, 0), "u32", 0),
    ("a % b", "i32 i32", (MIN, -1), "i32", 0),
    ("floor_mod(a, b)", "i32 i32", (-7, 0), "i32", 0),
    ("floor_mod(a, b)", "u32 u32", (7, 0), "u32", 0),
    ("floor_mod(a, b)", "i32 i32", (MIN, -1), "i32", 0),
    # Signs.
    ("a / b", "i32 i32", (-7, 3), "i32", -2),
    ("a / b", "i32 i32", (7, -3), "i32", -2),
    ("a / b", "u32 u32", (UMAX, 2), "u32", MAX),
    ("a % b", "i32 i32", (-7, 3), "i32", -1),
    ("a % b", "i32 i32", (7, -3), "i32", 1),
    ("floor_mod(a, b)", "i32 i32", (-7, 3), "i32", 2),
    ("floor_mod(a, b)", "i32 i32", (7, -3), "i32", -2),
    ("floor_mod(a, b)", "i32 i32", (-7, -3), "i32", -1),
    ("floor_mod(a, b)", "i32 i32", (-6, 3), "i32", 0),
    ("floor_mod(a, b)", "i32 i32", (1, MIN), "i32", MIN + 1),
    ("a < b", "u32 u32", (1, 2**31), "bool", True),
    # Shift counts are taken mod 32.
    ("a << b", "i32 u32", (7, 33), "i32", 14),
    ("a << b", "i32 u32", (-1, 31), "i32", MIN),
    ("a << b", "u32 u32", (3, 31), "u32", 2**31),
    ("a << b", "u32 u32", (3, 32), "u32", 3),
    ("a >> b", "i32 u32", (-7, 33), "i32", -4),
    ("a >> b", "i32 u32", (MIN, UMAX), "i32", -1),
    ("a >> b", "u32 u32", (2**31, 63), "u32", 1),
    # Bits.
    ("leading_zeros(a)", "u32", (0,), "u32", 32),
    ("leading_zeros(a)", "u32", (2**25 - 1,), "u32", 7),
    ("leading_zeros(a)", "i32", (-1,), "i32", 0),
    ("trailing_zeros(a)", "u32", (0,), "u32", 32),
    ("trailing_zeros(a)", "i32", (0,), "i32", 32),
    ("trailing_zeros(a)", "i32", (MIN,), "i32", 31),
    ("count_ones(a)", "i32", (-1,), "i32", 32),
    ("count_ones(a)", "u32", (0,), "u32", 0),
    ("reverse_bits(a)", "i32", (1,), "i32", MIN),
    ("reverse_bits(a)", "u32", (0x12345678,), "u32", 0x1E6A2C48),
    ("~a", "u32", (0,), "u32", UMAX),
    ("a ^ b", "bool bool", (True, True), "bool", False),
    # Floats saturate to the last integer that an f32 holds.
    ("i32(a)", "f32", (1e20,), "i32", 2147483520),
    ("i32(a)", "f32", (2.0**31,), "i32", 2147483520),
    ("i32(a)", "f32", (-1e20,), "i32", MIN),
    ("i32(a)", "f32", (-2.75,), "i32", -2),
    ("i32(a)", "f32", (1e-40,), "i32", 0),
    ("u32(a)", "f32", (5e9,), "u32", 4294967040),
    ("u32(a)", "f32", (-3.0,), "u32", 0),
    ("u32(a)", "f32", (3e9,), "u32", 3000000000),
    ("f32(a)", "i32", (2**24,), "f32", 2.0**24),
    ("f32(a)", "i32", (MIN,), "f32", -(2.0**31)),
    ("f32(a)", "u32", (2**31,), "f32", 2.0**31),
    ("u32(a)", "i32", (-1,), "u32", UMAX),
    ("i32(a)", "u32", (UMAX,), "i32", -1),
    ("bool(a)", "i32", (2,), "bool", True),
    ("bool(a)", "f32", (-0.0,), "bool", False),
    ("bool(a)", "f32", (0.25,), "bool", True),
    ("f32(a)", "bool", (True,), "f32", 1.0),
    ("bitcast(u32, a)", "f32", (-1.5,), "u32", 0xBFC00000),
    ("bitcast(f32, a)", "i32", (0x40490000,), "f32", 3.140625),
    # Zeros, ties and crossed bounds.
    ("a == b", "f32 f32", (0.0, -0.0), "bool", True),
    ("a < b", "f32 f32", (-0.0, 0.0), "bool", False),
    ("min(a, b)", "f32 f32", (0.0, -0.0), "f32", 0.0),
    ("max(a, b)", "u32 u32", (1, UMAX), "u32", UMAX),
    ("clamp(a, b, c)", "i32 i32 i32", (3, 5, 1), "i32", 1),
    ("clamp(a, b, c)", "f32 f32 f32", (3.0, 5.0, 1.0), "f32", 1.0),
    ("round(a)", "f32", (2.5,), "f32", 2.0),
    ("round(a)", "f32", (-3.5,), "f32", -4.0),
    ("round(a)", "f32", (0.49999997,), "f32", 0.0),
    ("round(a)", "f32", (8388607.5,), "f32", 8388608.0),
    ("floor(a)", "f32", (-0.5,), "f32", -1.0),
    ("ceil(a)", "f32", (-1.5,), "f32", -1.0),
    ("trunc(a)", "f32", (-1.5,), "f32", -1.0),
    ("sign(a)", "f32", (-0.0,), "f32", 0.0),
    ("sign(a)", "f32", (-2.5,), "f32", -1.0),
    ("sign(a)", "i32", (MIN,), "i32", -1),
    ("fma(a, b, c)", "f32 f32 f32", (1.5, -4.0, 0.25), "f32", -5.75),
    ("select(a, b, c)", "bool i32 i32", (True, 1, 2), "i32", 1),
    ("dot(i32x2(a), i32x2(b))", "i32 i32", (2**30, 1), "i32", MIN),
    # The same edges in 64 bits, with values that neither 32 bits nor a float64 could carry.
    ("a + b", "i64 i64", (LONG_MAX, 1), "i64", LONG_MIN),
    ("a * b", "u64 u64", (2**32 + 1, 2**32 + 3), "u64", 2**34 + 3),
    ("-a", "i64", (LONG_MIN,), "i64", LONG_MIN),
    ("abs(a)", "i64", (1 - 2**63,), "i64", LONG_MAX),
    ("a / b", "i64 i64", (LONG_MIN, -1), "i64", LONG_MIN),
    ("a / b", "i64 i64", (-LONG_MAX, 2), "i64", 1 - 2**62),
    ("a / b", "u64 u64", (2**64 - 1, 0), "u64", 2**64 - 1),
    ("a % b", "u64 u64", (2**64 - 1, 10), "u64", 5),
    ("a % b", "i64 i64", (-LONG_MAX, 10), "i64", -7),
    ("floor_mod(a, b)", "i64 i64", (-LONG_MAX, 10), "i64", 3),
    ("a < b", "u64 u64", (2**63, 2**63 + 1), "bool", True),
    ("a << b", "i64 u32", (3, 64 + 33), "i64", 3 * 2**33),
    ("a >> b", "i64 u32", (LONG_MIN, 62), "i64", -2),
    ("count_ones(a)", "i64", (-2,), "i64", 63),
    ("leading_zeros(a)", "u64", (2**54 - 1,), "u64", 10),
    ("leading_zeros(a)", "i64", (1,), "i64", 63),
    ("trailing_zeros(a)", "u64", (0,), "u64", 64),
    ("trailing_zeros(a)", "i64", (2**40,), "i64", 40),
    ("reverse_bits(a)", "i64", (-2,), "i64", LONG_MAX),
    ("i64(a)", "i32", (-5,), "i64", -5),
    ("i64(a)", "u32", (UMAX,), "i64", UMAX),
    ("u64(a)", "i32", (-1,), "u64", 2**64 - 1),
    ("i32(a)", "u64", (2**33 - 1,), "i32", -1),
    ("i64(a)", "f32", (1e30,), "i64", 2**63 - 2**39),
    ("u64(a)", "f64", (1e30,), "u64", 2**64 - 2**11),
    ("i32(a)", "f64", (1e30,), "i32", MAX),
    ("u32(a)", "f64", (4294967294.5,), "u32", UMAX - 1),
    ("f64(a)", "i32", (MAX,), "f64", 2.0**31 - 1),
    ("a + b", "f64 f64", (2.0**40, 0.25), "f64", 2.0**40 + 0.25),
    ("floor(a)", "f64", (2.0**40 + 0.5,), "f64", 2.0**40),
    ("round(a)", "f64", (-17.5,), "f64", -18.0),
    ("bitcast(u64, a)", "f64", (-1.5,), "u64", 0xBFF8 << 48),
    # Halves. A line of them goes through CUDA's packed pairs.
    ("a * b", "f16 f16", (1.5, -3.25), "f16", -4.875),
    ("lane(fma(f16x4(1.0, a, 2.0, b), b, a), 3)", "f16 f16", (0.5, 3.0), "f16", 9.5),
    ("round(a)", "f16", (1022.5,), "f16", 1022.0),
    ("u32(a)", "f16", (-3.0,), "u32", 0),
    ("i32(a)", "f16", (65504.0,), "i32", 65504),
    ("f16(a)", "i32", (2048,), "f16", 2048.0),
    ("f32(a)", "f16", (0.0999755859375,), "f32", 0.0999755859375),
]


def edge_case(expression, types, values, result, *, as_literals=False):
    """As arguments the operands reach the target; as literals they reach the constant folder."""
    operands = list(zip("abc", types.split(), values, strict=False))
    parameters, arguments, body = [f"out: Output[{result}]"], ["out=unwritten(1)"], ""
    for name, type_, value in operands:
        if as_literals:
            body += f"{name}: {type_} = {value!r}\n"
        else:
            parameters.append(f"{name}: {type_}")
            arguments.append(f"{name}={value!r}")
    return case_text(f"{body}out[0] = {expression}", ", ".join(parameters), ", ".join(arguments))

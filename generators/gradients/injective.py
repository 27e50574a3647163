"""Kernels that do little but index their inputs, through maps that are injective or very nearly so."""

import math
import re
from dataclasses import dataclass, replace

from cubesmith.generators.core.choices import Choices, Table
from cubesmith.generators.core.numbers import draw_data
from cubesmith.generators.launches.signature import factored
from cubesmith.language import syntax as s
from cubesmith.language.case import Argument, Case, Contents, Launch
from cubesmith.language.text.function_reader import read_block
from cubesmith.language.types import F32, U32, VOID, Buffer, Line, Type, element_of, scalar_count
from cubesmith.oracles.injectivity import touches

INPUT = "a"
_OWN_NAMES = re.compile(rf"\b({INPUT}|i|j|k|at|walker)\b")  # of the statements that read one input

# fmt: off
_POSITIONS = Table({
    "whole": 4, "cubes": 2, "x": 2, "units": 1, "axes": 2, "plane": 1, "mixed": 1, "alone": 1,
}.items())
_AFFINE_STEPS = Table({
    "same": 10, "plus": 4, "minus": 2, "reversed": 2, "times": 4, "shifted": 1, "offset": 3, "signed": 1,
    "huge": 6, "zero": 4,
}.items())
_OTHER_STEPS = (
    "({i} / {k})", "({i} % {k})", "({i} % 1024)", "({i} >> 1)", "({i} & {k})", "({i} ^ {k})", "({i} | 1)",
    "min({i}, {k})", "({i} * {i})", "({i} * offset)", "u32(bool({i}))", "u32(f32({i} & 255) * 0.5)",
    "u32(u64({i}))", "table[{i} % len(table)]", "select(({i} & 1) == 0, {i}, {i} - 1)",
)
# fmt: on


@dataclass(frozen=True, slots=True)
class IndexSet:
    """A case whose inputs hold zeros. Its indices are affine if no other step went into any of them."""

    case: Case
    is_affine: bool


class _Writer:
    def __init__(self, choices: Choices, units: int) -> None:
        self.choices = choices
        self.units = units
        self.is_affine = True
        self.lines: list[str] = []

    def either_way(self, left: object, symbol: str, right: object) -> str:
        return f"({right} {symbol} {left})" if self.choices.chance(0.5) else f"({left} {symbol} {right})"

    def linear(self, major: str, radix: str, minor: str) -> str:
        return self.either_way(self.either_way(major, "*", radix), "+", minor)

    def position(self) -> str:
        """Most are injective in any launch. The others are so only in some shapes, or in none."""
        choices = self.choices
        a, b, c = choices.shuffled("XYZ")
        match choices.weighted(_POSITIONS):
            case "cubes":
                return self.linear("CUBE_POS", "CUBE_DIM", "UNIT_POS")
            case "x":
                return self.linear("CUBE_POS_X", "CUBE_DIM_X", "UNIT_POS_X")
            case "units":
                return self.linear("UNIT_POS", "CUBE_COUNT", "CUBE_POS")
            case "axes":
                width = f"(CUBE_DIM_{b} * CUBE_COUNT_{b})"
                inner = self.linear(f"ABSOLUTE_POS_{a}", width, f"ABSOLUTE_POS_{b}")
                return self.linear(inner, f"(CUBE_COUNT_{c} * CUBE_DIM_{c})", f"ABSOLUTE_POS_{c}")
            case "plane":
                return self.linear("ABSOLUTE_POS_Y", f"u32({choices.between(2, 9)})", "ABSOLUTE_POS_X")
            case "mixed":
                dim, unit = choices.pick((a, b)), choices.pick((a, b))
                return self.linear(f"CUBE_POS_{a}", f"CUBE_DIM_{dim}", f"UNIT_POS_{unit}")
            case "alone":
                return choices.pick(("UNIT_POS", "CUBE_POS", "ABSOLUTE_POS_X"))
        return "ABSOLUTE_POS"

    def step(self, index: str, other_rate: float = 0.1) -> str:
        choices, k = self.choices, self.choices.pick((1, 2, 2, 3, 4, 7, self.units))
        if choices.chance(other_rate):
            self.is_affine = False
            return choices.pick(_OTHER_STEPS).format(i=index, k=k)
        return {
            "same": index,
            "plus": self.either_way(index, "+", k),
            "minus": f"({index} - {k})",
            "reversed": f"({choices.pick((1, 2)) * self.units - 1} - {index})",
            "times": self.either_way(index, "*", k),
            "shifted": f"({index} << {choices.pick((1, 2, 31, 33))})",
            "offset": self.either_way(index, "+", choices.pick(("offset", "table[0]", "(offset & 3)"))),
            "signed": f"u32(i32({index}) + {choices.between(-2, 2)})",
            "huge": self.either_way(
                index, "*", (choices.pick((1, 3)) << choices.between(26, 30)) + choices.pick((0, 0, 1))
            ),
            "zero": self.either_way(index, "*", 0),
        }[choices.weighted(_AFFINE_STEPS)]

    def index_variable(self) -> str:
        choices, lines = self.choices, self.lines
        start = self.step(self.position()) if choices.chance(0.4) else self.position()
        lines.append(f"i: Mut[u32] = {start}")
        match choices.below(9):
            case 3 | 4 | 5:
                lines.append(f"i = {self.step('i', 0.5)}")
            case 6:
                lines.append(f"i = {self.step(self.position())}")
            case 7:
                self.is_affine = False
                lines.append(f"if UNIT_POS {choices.pick(('==', '>'))} {choices.below(3)}:")
                lines.append(f"    i = {self.step('i', 0.5)}")
            case 8:
                lines += ["j: u32 = i", f"i = {self.step('i')}"]
                return choices.pick("ij")
        return "i"

    def accesses(self, i: str) -> list[str]:
        choices, k = self.choices, self.choices.between(2, 3)
        match choices.pick(("one", "one", "one", "twice", "stencil", "interleaved", "halves", "others")):
            case "twice":
                return [index := self.step(i), index]
            case "stencil":
                signs = "+-"[: choices.between(1, 2)]
                return [i, *(f"({i} {sign} {choices.between(1, 2)})" for sign in signs)]
            case "interleaved":
                return [self.linear(i, str(k), f"u32({lane})") for lane in range(k + choices.chance(0.25))]
            case "halves":
                return [i, self.either_way(i, "+", self.units - choices.chance(0.25))]
            case "others":
                return [self.step(i), self.step(choices.pick((i, self.position())))]
        return [self.step(i)]

    def reads(self, suffix: str) -> str:
        """The statements that add one input's elements to `total`. Its name and theirs get the suffix."""
        choices, lines = self.choices, self.lines
        lines.clear()
        i = self.index_variable() if choices.chance(0.8) else self.position()
        near_units = str(self.units + choices.between(-1, 2))
        stride = choices.pick(("CUBE_COUNT * CUBE_DIM", "CUBE_DIM * CUBE_COUNT", "CUBE_DIM", near_units))
        stop, indent = choices.pick((f"len({INPUT})", "count", str(2 * self.units + 3))), "    "
        match choices.below(11):
            case 10:
                trips = choices.between(2, 4)
                lines += [f"walker: Mut[u32] = {self.either_way(i, '*', choices.between(2, 2 * trips))}"]
                first = choices.below(3)
                lines += [f"for k in range({first}, {first + trips}):", "    at: u32 = walker"]
                amount = choices.pick(("1", "1", "2", "k", "k + 1", "offset", "UNIT_POS & 1"))
                self.is_affine &= amount.isdigit()
                lines.append(f"    walker {choices.pick('++-')}= {amount}")
                i = "at"
            case 7:
                lines.append(f"for k in range({i}, {stop}, {stride}):")
                i = "k"
            case 8:
                trips = choices.between(2, 3)
                lines.append(f"for k in range({trips}):")
                blocked = self.linear(i, str(trips - choices.chance(0.25)), "k")
                i = choices.pick((blocked, self.linear("k", f"({stride})", i)))
            case 9:
                lines += [f"k: Mut[u32] = {i}", f"while k < {stop}:", "    at: u32 = k", f"    k += {stride}"]
                i = "at"
            case _:
                indent = ""
        for index in self.accesses(i):
            term = f"{INPUT}[{index}]"
            lines.append(f"{indent}total += {term} * {choices.pick((term, '2.0', '-1.0', '3.0'))}")
        return _OWN_NAMES.sub(rf"\g<1>{suffix}", "\n".join(lines))


def _shaped(choices: Choices, launch: Launch, per_cube: int, cubes: int) -> Launch:
    is_flat = choices.chance(0.35)
    dim, count = ((n, 1, 1) if is_flat else factored(choices, n) for n in (per_cube, cubes))
    return replace(launch, cube_dim=dim, cube_count=count)


def draw_index_set(choices: Choices, *, has_lines: bool = True, inputs: int = 1) -> IndexSet:
    suffixes = ["", *map(str, range(1, inputs))]
    names = [INPUT + suffix for suffix in suffixes]
    per_cube, cubes = choices.pick((2, 3, 4, 6, 8, 12)), choices.pick((1, 2, 3, 4))
    units, element = per_cube * cubes, Line(F32, 2) if choices.chance(0.15) and has_lines else F32
    types: dict[str, Type] = {
        **dict.fromkeys(names, Buffer(element, writable=False)),
        "table": Buffer(U32, writable=False),
        "offset": U32,
        "count": U32,
        "out": Buffer(element, writable=True),
    }
    writer = _Writer(choices, units)
    parameters = tuple(map(s.Parameter, types, types.values()))
    body = [
        f"total: Mut[{element}] = {element}(0.0)",
        *map(writer.reads, suffixes),
        "out[ABSOLUTE_POS] = total",
    ]
    kernel = s.Function("main", parameters, VOID, read_block("\n".join(body), types))
    is_permutation = choices.chance(0.5)
    table = choices.shuffled(range(units)) if is_permutation else [choices.below(units) for _ in range(units)]
    length = choices.between(2, 3) * units + 5
    arguments: dict[str, Argument] = {
        **dict.fromkeys(names, Contents(length, (0.0,) * (length * scalar_count(element)))),
        "table": Contents(units, tuple(table)),
        "offset": choices.below(6),
        "count": choices.between(units, 3 * units),
        "out": Contents(units),
    }
    launch = _shaped(choices, Launch((1, 1, 1), (1, 1, 1), True, arguments), per_cube, cubes)
    return IndexSet(Case((), kernel, (launch,), is_gradient=True), writer.is_affine)


def draw_injective_case(choices: Choices, *, has_lines: bool = True) -> Case:
    """Sometimes adds a launch of another shape, for which the first one's proof need not hold."""
    inputs = choices.pick((1, 2, 3, 4, 4))
    case = draw_index_set(choices, has_lines=has_lines, inputs=inputs).case
    names = [parameter.name for parameter in case.kernel.parameters[:inputs]]
    (launch,), element = case.launches, element_of(case.kernel.parameters[0].type)
    length = launch.contents(INPUT).length
    is_whole = choices.chance(0.4)  # a compiler that gives integers adjoints can then get it in integers
    contents = {
        name: Contents(length, _draw_values(choices, length * scalar_count(element), is_whole))
        for name in names
    }
    seeds = tuple(float(math.ceil(seed)) if is_whole else seed for seed in draw_seeds(choices))
    launches = [replace(launch, arguments={**launch.arguments, **contents}, seeds=seeds)]
    if choices.chance(0.4):
        per_cube, cubes = math.prod(launch.cube_dim), math.prod(launch.cube_count)
        launches.append(_shaped(choices, launches[0], per_cube, cubes))
    for at, drawn in enumerate(launches):
        if choices.chance(0.5) and all((touches(case, drawn, name)[:, 0] < length).all() for name in names):
            launches[at] = replace(drawn, checked=False)
    return replace(case, launches=tuple(launches))


def _draw_values(choices: Choices, count: int, is_whole: bool) -> tuple[float, ...]:
    values = (value if 2**-8 < abs(value) < 2**8 else 1.5 for value in draw_data(choices, F32, count))
    return tuple(float(math.ceil(value) % 19 - 9) if is_whole else value for value in values)


def draw_seeds(choices: Choices) -> tuple[float, ...]:
    return tuple(choices.pick((1.0, -1.0, 2.0, 0.5, 3.0, -1.5)) for _ in range(choices.pick((1, 3, 5, 7))))

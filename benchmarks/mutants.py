"""Draws mutants of the built-in compiler.

Cosmic Ray supplies the mutations of Python. It leaves strings alone, and the emitters are mostly templates,
so small changes to the CUDA and WGSL inside strings are added here.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from cosmic_ray import plugins
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code

from cubesmith.generators.core.choices import SeededChoices

ROOT = Path(__file__).parents[1]
_COMPILER = ROOT / "cubesmith/compilers/builtin"
# These only check the compiler, or show its IR.
_LEFT_OUT = ("compiler.py", "lifting.py", "binding_checks.py", "verifier.py", "text.py")

_SWAPS = {
    " + ": " - ", " - ": " + ", " * ": " + ", " / ": " * ", " % ": " / ", " & ": " | ", " | ": " & ",
    " ^ ": " | ", " < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ", " == ": " != ", " != ": " == ",
    " && ": " || ", " || ": " && ", " << ": " >> ", " >> ": " << ", "min(": "max(", "max(": "min(",
    "31": "15", "32 ": "31 ", "{1}": "{0}", "(unsigned){": "{", ".x": ".y", ".y": ".z", ".z": ".x",
    "rint": "round", "trunc": "floor",
}  # fmt: skip

Place = tuple[str, int, int]  # file, line and column
Mutate = Callable[[], str]


def _python_mutations(source: str) -> Iterator[tuple[int, int, Mutate]]:
    nodes = list(ast_nodes(get_ast(source)))
    for name in plugins.operator_names():
        if not (kind := plugins.get_operator(name)).arguments():
            places = [(node, start) for node in nodes for start, _ in kind().mutation_positions(node)]
            for occurrence, (node, start) in enumerate(places):
                # A union of types is no code of the compiler's, and any change to one fails at import.
                if not (getattr(node, "value", "") == "|" or "Decorator" in name):
                    yield start[0], start[1], partial(mutate_code, source, kind(), occurrence)


def _template_mutations(source: str) -> Iterator[tuple[int, int, Mutate]]:
    lines = source.splitlines(keepends=True)
    for node in ast_nodes(get_ast(source)):
        is_docstring = node.parent is not None and node.parent.type == "simple_stmt"
        if node.type in ("string", "fstring_string") and not is_docstring:
            start = sum(map(len, lines[: node.start_pos[0] - 1])) + node.start_pos[1]
            for found in re.finditer("|".join(map(re.escape, _SWAPS)), node.value):
                mutated = source[: start + found.start()] + _SWAPS[found[0]] + source[start + found.end() :]
                yield node.start_pos[0], node.start_pos[1] + found.start(), partial(str, mutated)


def _is_python(source: str) -> bool:
    """A mutant that cannot be imported would count as killed, with no program to thank."""
    try:
        ast.parse(source)
    except SyntaxError:
        return False
    return True


def sample(count: int, seed: int) -> list[tuple[str, str]]:
    """Files and their mutated text. Places are drawn first, so one with many operators counts once."""
    places: defaultdict[Place, list[Mutate]] = defaultdict(list)
    for path in sorted(path for path in _COMPILER.rglob("*.py") if path.name not in _LEFT_OUT):
        source, name = path.read_text(), str(path.relative_to(ROOT))
        for line, column, mutate in (*_python_mutations(source), *_template_mutations(source)):
            places[name, line, column].append(mutate)
    choices = SeededChoices(str(seed))
    drawn = ((place[0], choices.pick(places[place])()) for place in choices.shuffled(sorted(places)))
    return list(islice(((name, text) for name, text in drawn if _is_python(text)), count))

"""The state of one launch as it is printed. The walk and the hooks are functions that take it as `p`."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from cubesmith.compilers.printing.code import Access, Code
from cubesmith.compilers.printing.rows import Enclosure, Rows
from cubesmith.compilers.printing.style import Style
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.features import F64_FUNCTIONS, is_f64_function
from cubesmith.language.operations import PLANE_OPERATIONS, result_type
from cubesmith.language.traversal import children, is_collective, uses_planes
from cubesmith.language.types import Buffer, Scalar, Type, convert_literal
from cubesmith.language.violations import PREFIX

if TYPE_CHECKING:
    from cubesmith.compilers.printing.hooks import Hooks

T = TypeVar("T")

INDENT = "    "
_ONE_PLACE_IN = 6


@dataclass(frozen=True, slots=True)
class Scope:
    names: dict[str, Access] = field(default_factory=dict)  # by their names in the case
    declared: set[str] = field(default_factory=set)  # the printed names of the innermost block
    may_repeat: bool = False  # a unit may come here more than once
    break_flag: Code | None = None  # inside a switch, where `break` leaves only the switch
    exit_label: str = ""  # of the innermost loop


class Printer:
    """The statements that an expression needs go to `lines` as it is printed."""

    def __init__(self, case: Case, rows: Rows, hooks: "Hooks") -> None:
        self.case, self.rows, self.hooks = case, rows, hooks
        (self.launch,) = case.launches
        self.style = Style({name: salt for name, salt in case.spellings.items() if name in rows.spellings})
        self.helpers = {helper.name: helper for helper in case.helpers}
        self.scope = Scope()
        self.lines: list[str] = []
        self.definitions: list[str] = []  # at module scope, each before its first use
        self.needs: set[str] = set()
        self.variable_bytes = self.shared_bytes = 0  # for a language that limits them
        self.violation: tuple[str, str] | None = None  # a rule that was broken on purpose, and by what text
        self._effects: dict[int, tuple[s.Node, bool]] = {}  # the node is kept so that its id is not reused
        self._counts: Counter[str] = Counter()
        self._memo: dict[Hashable, Any] = {}

    def expression(self, expression: s.Expression) -> Code:
        if isinstance(expression, s.Operation) and is_f64_function(expression.name, expression.type):
            self.needs.add(F64_FUNCTIONS)
        return self.hooks.expression(self, expression)

    def apply(self, name: str, *operands: Code, to: Type | None = None) -> Code:
        result = result_type(name, tuple(operand.type for operand in operands), to)
        return self.hooks.apply(self, name, list(operands), result)

    def number(self, scalar: Scalar, value: int) -> Code:
        return self.hooks.numeral(self, scalar, convert_literal(scalar, value))

    def type_name(self, type_: Type) -> str:
        def spell() -> str:
            text = self.hooks.type_text(self, type_)
            if not self.style.chooses("type_alias", type_):
                return text
            return self.define("Alias", lambda name: self.rows.alias.format(name=name, type=text))

        return self.memoized(("type", type_), spell)

    @cached_property
    def is_collective(self) -> bool:
        return is_collective(self.case)

    @cached_property
    def uses_planes(self) -> bool:
        return uses_planes(self.case)

    def has_effects(self, node: s.Node) -> bool:
        """Each level of a nested expression asks, so the answers are kept."""
        if type(node) is s.Literal or (type(node) is s.Place and not node.path):
            return False
        if id(node) not in self._effects:
            match node:
                case s.Call(_, name):
                    helper = self.helpers[name]
                    found = any(map(_is_writable, helper.parameters)) or self.has_effects(helper)
                case s.Operation(_, name):
                    found = name in PLANE_OPERATIONS
                case _:
                    found = isinstance(node, s.Atomic | s.Barrier)
            self._effects[id(node)] = node, found or any(map(self.has_effects, children(node)))
        return self._effects[id(node)][1]

    # Source that must be refused

    def rule_to_break(self) -> str:
        """Nothing, once one has been broken."""
        if self.violation:
            return ""
        rules = (name for name in self.style.spellings if name.startswith(PREFIX))
        return self.memoized("rule", lambda: min(rules, default=""))

    def breaks_at(self, rule: str, node: s.Node) -> bool:
        return self.style.pick(rule, range(_ONE_PLACE_IN), node) == 0

    def violation_in(self, source: str) -> str:
        """Some code is printed and then left out."""
        return self.violation[0] if self.violation and self.violation[1] in source else ""

    # Names and definitions

    def fresh(self, prefix: str) -> str:
        self._counts[prefix] += 1
        return f"{prefix}{self._counts[prefix] - 1}"

    def memoized(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = compute()
        result: T = self._memo[key]
        return result

    def define(self, prefix: str, definition: Callable[[str], str]) -> str:
        """Adds the definition of a fresh name to the module, and returns that name."""
        name = self.fresh(prefix)
        self.definitions.append(definition(name))
        return name

    def include(self, definition: str) -> None:
        if definition not in self.definitions:
            self.definitions.append(definition)

    def ids_in(self, lines: Iterable[str]) -> list[str]:
        text = "\n".join(lines)
        return [name for name in self.rows.ids if name in text and re.search(rf"{name}\b(?<!\w{name})", text)]

    @contextmanager
    def scoped(self, **changes: Any) -> Iterator[None]:
        outer, self.scope = self.scope, replace(self.scope, **changes)
        yield
        self.scope = outer

    # Lines

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def emit_statement(self, *statements: str) -> None:
        self.lines += [statement + self.rows.terminator for statement in statements]

    def capture(self, write: Callable[..., T], *arguments: object) -> tuple[list[str], T]:
        """Returns the lines that `write` emits, and its result."""
        outer, self.lines = self.lines, []
        result = write(*arguments)
        lines, self.lines = self.lines, outer
        return lines, result

    def enclosed(self, row: Enclosure, header: str, lines: Sequence[str]) -> list[str]:
        return [row[0].format(header).lstrip(), *self.indented(lines), *row[1:]]

    def block(self, header: str, lines: Sequence[str]) -> list[str]:
        return self.enclosed(self.rows.block, header, lines)

    def conditioned(self, keyword: str, condition: Code, lines: Sequence[str]) -> list[str]:
        """A block under `if`, `while` or a switch."""
        header = self.style.template(self.rows.header, keyword).format(keyword, condition.text)
        return self.block(header, lines)

    def indented(self, lines: Sequence[str]) -> list[str]:
        return [INDENT + line for line in lines or self.rows.empty_block]

    def declaration(self, name: str, type_: Type, *, mutable: bool) -> str:
        row = self.style.template(self.rows.variable, type_) if mutable else self.rows.constant
        return row.format(name=name, type=self.type_name(type_))


def _is_writable(parameter: s.Parameter) -> bool:
    return parameter.by_reference or (isinstance(parameter.type, Buffer) and parameter.type.writable)

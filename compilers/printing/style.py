"""Decides where a case's spellings apply."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2s
from typing import TypeVar

from cubesmith.language import syntax as s
from cubesmith.language.spellings import EVERYWHERE, SPELLINGS, Spellings
from cubesmith.language.traversal import children
from cubesmith.language.types import Array, Struct, holds_struct

T = TypeVar("T")

_NAMES = frozenset(SPELLINGS)


@dataclass(frozen=True, slots=True)
class Spelled:
    """A row that has another template where a spelling applies."""

    spelling: str
    chosen: str
    usual: str


@dataclass(frozen=True, slots=True)
class Style:
    """A choice follows from what stands at a site, never from where it stands or what it is called.

    So deleting one statement, or renaming a local, leaves the spelling of the rest as it was.
    """

    spellings: Spellings
    _outlines: dict[int, tuple[s.Node, str]] = field(default_factory=dict)  # the node keeps its id taken

    def has(self, spelling: str) -> bool:
        assert spelling in _NAMES, spelling
        return spelling in self.spellings

    def chooses(self, spelling: str, *site: object) -> bool:
        return self.has(spelling) and self._number(spelling, site) % 2 == 0

    def pick(self, spelling: str, options: Sequence[T], *site: object) -> T:
        """One of the forms of a spelling that has been chosen here. Everywhere means the first."""
        return options[self._number(spelling, site) // 2 % len(options)]

    def template(self, row: str | Spelled, *site: object) -> str:
        if isinstance(row, str):
            return row
        return row.chosen if self.chooses(row.spelling, *site) else row.usual

    def _number(self, spelling: str, site: tuple[object, ...]) -> int:
        if (salt := self.spellings[spelling]) == EVERYWHERE:
            return 0
        text = " ".join([spelling, str(salt), *map(self._outline, site)])
        return int.from_bytes(blake2s(text.encode(), digest_size=4).digest())

    def _outline(self, part: object) -> str:
        """Several spellings ask about one node."""
        if not isinstance(part, s.Node):
            return _nameless(part)
        if id(part) not in self._outlines:
            heads = [part, *(child for child in children(part) if not isinstance(child, s.Statement))]
            self._outlines[id(part)] = part, " ".join(map(_head, heads))
        return self._outlines[id(part)][1]


def _nameless(part: object) -> str:
    return "struct" if isinstance(part, (Array, Struct)) and holds_struct(part) else str(part)


def _head(node: s.Node) -> str:
    if isinstance(node, s.Literal):
        return f"{node.type}:{node.value}"
    name = node.name if isinstance(node, (s.Operation, s.Position)) else type(node).__name__
    return f"{name}:{_nameless(node.type)}" if isinstance(node, s.Expression) else name

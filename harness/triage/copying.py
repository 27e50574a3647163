"""Passes values through helpers that only copy them, which hides where they came from."""

from dataclasses import replace
from itertools import count

from kernel_language import syntax as s
from kernel_language.case import Case
from kernel_language.traversal import names_in
from kernel_language.types import Array, Struct, Type

_PREFIX = "same"


def is_copy(node: s.Node) -> bool:
    return isinstance(node, s.Call) and node.function.startswith(_PREFIX) and len(node.arguments) == 1


class Copier:
    def __init__(self, case: Case) -> None:
        taken = names_in(case)
        self._names = (name for number in count() if (name := f"{_PREFIX}{number}") not in taken)
        self._helpers: dict[Type, s.Function] = {}

    def copied(self, value: s.Expression) -> s.Call:
        """Through a mutable local, since a compiler that inlines would see through a bare `return`."""
        if (type_ := value.type) not in self._helpers:
            body: s.Block = (s.Return(s.Place(type_, "given")),)
            if not isinstance(type_, Array | Struct):  # those would soon be past the limit for locals
                body = (s.Declare("own", True, s.Place(type_, "given")), s.Return(s.Place(type_, "own")))
            self._helpers[type_] = s.Function(next(self._names), (s.Parameter("given", type_),), type_, body)
        return s.Call(type_, self._helpers[type_].name, (value,))

    def added_to(self, case: Case) -> Case:
        return replace(case, helpers=(*self._helpers.values(), *case.helpers))

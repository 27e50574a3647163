"""A valid case, with what compilers have made of it so far."""

from collections.abc import Callable
from typing import Any, TypeVar

from cubesmith.compilers.core.branches import Branch
from cubesmith.compilers.core.names import TargetName
from cubesmith.oracles.valid_case import ValidCase

Made = TypeVar("Made")


class Trial:
    def __init__(self, valid: ValidCase) -> None:
        self.valid = valid
        self.case = valid.case
        self.outputs: dict[TargetName, Any] = {}  # an `Executed` from each target that ran it
        self.reached: set[Branch] = set()  # a compiler may leave out those that an earlier case reached
        self._made: list[tuple[object, Any]] = []

    def once(self, key: object, make: Callable[[], Made]) -> Made:
        """What was made before for an equal key, so that all of a compiler's targets share its work."""
        if not (found := [made for earlier, made in self._made if earlier == key]):
            found = [make()]
            self._made.append((key, found[0]))
        made: Made = found[0]
        return made

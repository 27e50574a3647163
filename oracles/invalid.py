"""How the oracle refuses a case."""

from enum import Enum, auto

from kernel_language.errors import CaseError
from kernel_language.syntax import Node


class Reason(Enum):
    OUT_OF_BOUNDS = auto()
    UNWRITTEN = auto()
    RACE = auto()
    UNDECIDED = auto()
    BAD_RANGE = auto()
    TOO_LONG = auto()


class InvalidCase(CaseError):
    """A well-formed case that has no single meaning when it runs."""

    def __init__(self, reason: Reason, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason
        self.trail: list[Node] = []  # the nodes being evaluated, innermost first

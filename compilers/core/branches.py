"""The branches of somebody else's compiler, as its counters tell of them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Branch(NamedTuple):
    compiler: str
    file: str
    number: int  # any that is unique in the file


def branches_in(compiler: str, reached: Mapping[str, Iterable[int]]) -> set[Branch]:
    return {Branch(compiler, file, int(number)) for file, numbers in reached.items() for number in numbers}

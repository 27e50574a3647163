"""Finds the step at which a case's outcome changes, in a row of revisions of which some cannot be tested."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

# Whether the case fails there, or None if that revision cannot tell.
Test = Callable[[str], bool | None]


@dataclass(frozen=True, slots=True)
class Change:
    before: str
    after: str
    between: Sequence[str] = ()  # that could not be tested


def _steps_back(last: int) -> Iterator[range]:
    """Ever longer runs of positions. Each begins at its far end."""
    length = 1
    while last > 0:
        yield range(max(last - length, 0), last)
        last, length = last - length, 2 * length


def change_in(row: Sequence[str], test: Test, *, knows_first: bool) -> Change | None:
    """From the oldest to one that can be tested. With `knows_first`, the oldest has the other outcome."""
    low, high, state = 0, len(row) - 1, test(row[-1])
    if not knows_first:
        for run in _steps_back(high):
            # What no longer builds may go back for years, so a few tries are enough.
            tries = dict.fromkeys([run[0], run[len(run) // 2], run[-1]])
            if (at := next((at for at in tries if test(row[at]) is not None), None)) is None:
                continue
            if test(row[at]) != state:
                low = at
                break
            high = at
        else:
            return None
    skipped: set[int] = set()
    while untried := [at for at in range(low + 1, high) if at not in skipped]:
        # Revisions that do not build come in runs, so after a skip it goes well away from them.
        near = [at for at in skipped if low < at < high]
        middle = max(untried, key=lambda at: min(abs(at - other) for other in (low, high, *near)))
        if (found := test(row[middle])) is None:
            skipped.add(middle)
        elif found == state:
            high = middle
        else:
            low = middle
    return Change(row[low], row[high], row[low + 1 : high])

"""Keeps count of the branches that a campaign has reached, in its summary."""

from collections import Counter

from cubesmith.compilers.core.branches import Branch
from cubesmith.compilers.selection import Targets
from cubesmith.guidance.flows import FLOWS
from cubesmith.harness.records.summary import Coverage, FileCoverage

_MOST_POINTS = 200


class Reached:
    """Only counts are stored, so after a resume each stays as it was until the new run passes it."""

    def __init__(self, targets: Targets) -> None:
        self._seen: set[Branch] = set()
        self._counts = Counter[tuple[str, str]]()  # by compiler and file
        self.record = Coverage(
            files={
                name.compiler: {file: FileCoverage(0, total) for file, total in sorted(counters.items())}
                for name, target in targets.items()
                if (counters := target.compiler.counters)
            }
        )

    def add(self, branches: set[Branch], seconds: float) -> int:
        """Returns how many are new."""
        if not (new := branches - self._seen):
            return 0
        self._seen |= new
        for compiler, file, _ in (branch for branch in new if branch.compiler != FLOWS):
            own = self.record.files.setdefault(compiler, {}).setdefault(file, FileCoverage(0, 0))
            self._counts[compiler, file] += 1
            own.reached = max(own.reached, self._counts[compiler, file])
            own.total = max(own.total, own.reached)
        points, total = self.record.timeline, max(self.record.reached, len(self._seen))
        if len(points) > 1 and seconds - points[-2][0] < seconds / _MOST_POINTS:
            points.pop()
        points.append((round(seconds, 2), total))
        if len(points) > _MOST_POINTS:
            del points[1:-1:2]
        return len(new)

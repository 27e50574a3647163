"""Leaves each listed bug out of the corpus in turn. Its own case must then be new, and not another bug."""

from contextlib import closing
from typing import Annotated

import typer

from benchmarks.listed_bugs import listed_bugs
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets
from cubesmith.triage.audit import identified
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.corpus_entry import PASS
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.known_bug import KnownBug

_CAUSES = {bug.entry.name: bug.entry.bug for bug in listed_bugs()}


def _claimants(examiner: Examiner, bug: KnownBug, known: list[KnownBug]) -> list[str] | None:
    """None if its case fails on none of the targets."""
    others = [other for other in known if _CAUSES.get(other.name) != _CAUSES.get(bug.name)]
    for target in sorted(bug.targets, key=str):
        if bug.entry.expected.get(str(target), PASS) != PASS:
            claims = identified(examiner, bug.entry.case, target, others)
            if claims is not None:
                return [f"{claim.cause} (by {claim.grounds})" for claim in claims]
    return None


def main(
    targets: str, only: Annotated[list[str] | None, typer.Argument(help="Names of entries.")] = None
) -> None:
    chosen = choose_targets(targets.split(","), True, print)
    known, tried, hidden = [bug.trusted() for bug in known_bugs(None, chosen)], 0, 0
    with closing(Judge(chosen)) as judge:
        for bug in (bug for bug in known if not only or bug.name in only):
            if (claimants := _claimants(Examiner(judge), bug, known)) is not None:
                tried, hidden = tried + 1, hidden + bool(claimants)
            if claimants:
                print(f"{bug.name} is taken for {' and '.join(claimants)}", flush=True)
    print(f"{hidden} of {tried} were hidden")


if __name__ == "__main__":
    typer.run(main)

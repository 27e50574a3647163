"""After so many reductions have ended in one cause, a failure that has its shape is taken to be it."""

from collections.abc import Mapping, Sequence

from cubesmith.compilers.core.names import TargetName
from cubesmith.triage.audit import Tally
from cubesmith.triage.explaining import REDUCTION, SHAPE, Claim, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.screening import known_hang
from cubesmith.triage.symptoms import MISCOMPILED

_TO_PRESUME_A_STAGE, _TO_PRESUME = 1, 6


def presumed(
    explanation: Explanation,
    target: TargetName,
    findings: Sequence[Finding],
    tallies: Mapping[str, Tally],
    known: Sequence[KnownBug],
) -> Claim | None:
    """For what the explanation leaves. `findings` are those that have been studied."""
    if (rest := explanation.rest) is None:
        return None

    def reductions(name: str) -> int:
        return tallies[name].checked.get(REDUCTION, 0) if name in tallies else 0

    symptom, is_hang = rest.symptoms[target], rest.failure(target).kind == "timeout"
    in_one_stage = {
        finding.name: _TO_PRESUME_A_STAGE + bool(finding.rule.sites)
        for finding in findings
        if symptom.kind == MISCOMPILED and symptom in finding.symptoms and not finding.is_on_an_operation
    }
    enough = in_one_stage | {name: _TO_PRESUME for name in explanation.alike if name not in in_one_stage}
    names = [name for name, count in enough.items() if reductions(name) >= count]
    if is_hang:
        names += [finding.name for finding in findings if finding.name in explanation.alike and finding.hangs]
        names += [claim.cause for claim in known_hang(explanation, target, known)]
    return Claim(names[0], target, SHAPE, rest.case, is_hang) if names else None

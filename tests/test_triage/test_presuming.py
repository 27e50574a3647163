"""Which cause a failure is taken to be, where no experiment can tell."""

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.audit import Tally
from cubesmith.triage.examiner import Evidence
from cubesmith.triage.explaining import REDUCTION, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.presuming import presumed
from cubesmith.triage.symptoms import MISCOMPILED, Symptom
from support import case_of

HOST = parse_target("cuda-host")
CASE, WRONG = case_of("out[0] = 1"), Symptom(MISCOMPILED, "allocator")
FAILING = Evidence(CASE, {HOST: Failure("wrong-result", "")}, {HOST: WRONG})
FINDING = Finding("001", HOST, FAILING.failure(HOST), CASE, 0, symptoms={WRONG})


@pytest.mark.parametrize(
    ("to_the_finding", "to_the_bug", "cause"),
    [(0, 5, None), (0, 6, "bug"), (1, 5, FINDING.name), (1, 6, FINDING.name)],
)
def test_it_takes_enough_reductions_and_a_finding_comes_before_a_known_bug(to_the_finding, to_the_bug, cause):
    counts = {"bug": to_the_bug, FINDING.name: to_the_finding}
    tallies = {name: Tally(checked={REDUCTION: count}) for name, count in counts.items()}
    claim = presumed(Explanation(FAILING, alike=["bug"]), HOST, [FINDING], tallies, [])
    assert (claim and claim.cause) == cause

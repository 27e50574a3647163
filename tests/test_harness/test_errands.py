"""Idle jobs reduce ahead of triage, which must not show in the findings."""

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.run import Campaign
from cubesmith.harness.campaign.slots import LocalSlot
from cubesmith.triage.audit import Auditor, Tally
from cubesmith.triage.examiner import Evidence
from cubesmith.triage.explaining import RESPELLING, Claim, Explanation
from cubesmith.triage.forecast import Errand, Forecast
from cubesmith.triage.screening import Screened
from cubesmith.triage.symptoms import BACK_END, Symptom
from support import case_of, wait_for

HOST = parse_target("cuda-host")
CASE = case_of("out[0] = 1")
WRONG = Symptom("wrong-result", BACK_END, target=HOST)
PASSING = Evidence(CASE, {}, {})


def is_due(program, claim, tallies):
    return Auditor().is_due(program, claim, tallies.get(claim.cause, Tally()), list(tallies.values()))


def test_a_forecast_goes_on_from_the_tallies_and_leaves_them_alone():
    audited = Tally({RESPELLING: 1}, {RESPELLING: 1}, targets={str(HOST)})
    forecast = Forecast(is_due, {"bug": audited})
    programs = [(at, Screened(PASSING, [Claim("bug", HOST, RESPELLING, CASE)])) for at in range(2, 10)]
    for _ in range(2):
        assert [errand.program for errand in forecast.errands(programs)] == [2, 4, 8]


@pytest.mark.parametrize(
    ("studied", "alike", "reduced"), [([], [], [1]), ([WRONG], [], []), ([WRONG], ["bug"], [1, 2])]
)
def test_one_failure_of_a_symptom_is_foreseen_and_each_that_looks_like_a_known_bug(studied, alike, reduced):
    failing = Evidence(CASE, {}, {HOST: WRONG})
    screened = Screened(failing, left={HOST: Explanation(failing, alike=alike)})
    errands = Forecast(studied=frozenset(studied)).errands([(1, screened), (2, screened)])
    assert [errand.program for errand in errands] == reduced


def run(targets, out, jobs, faults, begun):
    """Gives the summary, and for each reduction whether a job did it. The first waits for a job to begin."""
    campaign = Campaign(Plan(1, "default", {HOST: targets[HOST]}, out, 7, None, jobs, 30, faults))
    ahead, from_jobs = campaign.grouping.ahead, []

    def watched(evidence, target):
        from_jobs.append(bool(reduced := ahead(evidence, target)))
        wait_for(lambda: begun or jobs == 1 or len(from_jobs) > 1)
        return reduced

    campaign.grouping.ahead = watched
    campaign.run()
    return campaign.state.summary, from_jobs


@pytest.fixture
def begun(monkeypatch):
    errands, reduce = [], LocalSlot.reduce
    monkeypatch.setattr(LocalSlot, "reduce", lambda slot, one: errands.append(one) or reduce(slot, one))
    return errands


@pytest.mark.slow
def test_a_job_reduces_to_the_same_case_as_triage(targets, tmp_path, begun):
    faults = ("undeclared-result", "bool-cast-equals-one")
    (alone, none), (helped, some) = (run(targets, tmp_path / str(n), n, faults, begun) for n in (1, 3))
    assert (any(none), any(some)) == (False, True)
    for own, other in zip(alone.findings, helped.findings, strict=True):
        assert (own.programs, own.candidates, own.rule) == (other.programs, other.candidates, other.rule)
        assert (tmp_path / "1" / own.case).read_text() == (tmp_path / "3" / other.case).read_text()


@pytest.mark.slow
def test_an_errand_that_is_not_needed_leaves_no_trace(targets, tmp_path, begun, monkeypatch):
    def every_failure(_, programs):
        return (Errand(at, HOST, screened.unexplained.case) for at, screened in programs)

    monkeypatch.setattr(Forecast, "errands", every_failure)
    summary, from_jobs = run(targets, tmp_path, 2, ("mutable-as-immutable",), begun)
    assert begun
    assert (summary.programs, len(summary.findings), from_jobs[0]) == (7, 1, False)
    assert (summary.lost_workers, summary.errors) == (0, [])

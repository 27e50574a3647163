"""Jobs reduce and take second looks ahead of triage, which must not show in the findings."""

from dataclasses import replace

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.harness.campaign import pool
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.run import Campaign
from cubesmith.harness.campaign.slots import LocalSlot
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.audit import Auditor, Tally
from cubesmith.triage.examiner import Evidence
from cubesmith.triage.explaining import RESPELLING, Claim, Explanation
from cubesmith.triage.finding import Finding
from cubesmith.triage.forecast import Forecast, Reduction
from cubesmith.triage.screening import Screened
from cubesmith.triage.second_look import SecondLook
from cubesmith.triage.symptoms import BACK_END, Symptom
from support import case_of, wait_for

HOST = parse_target("cuda-host")
CASE = case_of("out[0] = 1")
WRONG = Symptom("wrong-result", BACK_END, target=HOST)
PASSING = Evidence(CASE, {}, {})
FAILING = Evidence(CASE, {HOST: Failure("wrong-result", "")}, {HOST: WRONG})
FINDING = Finding("001", HOST, FAILING.failure(HOST), CASE, 0, symptoms={WRONG})


def is_due(program, claim, tallies):
    return Auditor().is_due(program, claim, tallies.get(claim.cause, Tally()), list(tallies.values()))


def test_a_forecast_goes_on_from_the_tallies_and_leaves_them_alone():
    audited = Tally({RESPELLING: 1}, {RESPELLING: 1}, targets={str(HOST)})
    forecast = Forecast(is_due, {"bug": audited})
    programs = [(at, Screened(PASSING, [Claim("bug", HOST, RESPELLING, CASE)]), None) for at in range(2, 10)]
    for _ in range(2):
        assert [errand.program for errand in forecast.reductions(programs)] == [2, 4, 8]


@pytest.mark.parametrize(
    ("findings", "alike", "has_look", "reduced"),
    [
        ((), [], False, [1]),
        ((FINDING,), [], False, []),
        ((FINDING,), [], True, [1]),
        ((FINDING,), ["bug"], False, [1, 2, 3, 4, 5, 6]),
    ],
)
def test_one_failure_of_a_symptom_is_foreseen_and_those_like_a_known_bug_until_it_is_presumed(
    findings, alike, has_look, reduced
):
    left = {HOST: Explanation(FAILING, alike=alike)}
    waiting = [
        (at, Screened(FAILING, left=left), SecondLook(left) if has_look else None) for at in range(1, 9)
    ]
    assert [errand.program for errand in Forecast(findings=findings).reductions(waiting)] == reduced


def run(targets, out, jobs, faults, begun, seed=6):
    """Gives the summary, and for each reduction whether a job did it. The first waits for a job to begin."""
    campaign = Campaign(Plan(seed, "default", {HOST: targets[HOST]}, out, 7, None, jobs, 30, faults))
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
    errands, run_errand = [], LocalSlot.run_errand
    monkeypatch.setattr(
        LocalSlot, "run_errand", lambda slot, one: errands.append(one) or run_errand(slot, one)
    )
    return errands


@pytest.mark.slow
def test_a_job_reduces_to_the_same_case_as_triage(targets, tmp_path, begun):
    faults = ("lane-keeps-line-type", "misspelt-const")  # programs 0 and 1 have one each
    (alone, none), (helped, some) = (run(targets, tmp_path / str(n), n, faults, begun) for n in (1, 3))
    assert (any(none), any(some)) == (False, True)
    for own, other in zip(alone.findings, helped.findings, strict=True):
        assert (own.programs, own.candidates, own.rule) == (other.programs, other.candidates, other.rule)
        assert (tmp_path / "1" / own.case).read_text() == (tmp_path / "3" / other.case).read_text()


@pytest.mark.slow
def test_an_errand_that_is_not_needed_leaves_no_trace(targets, tmp_path, begun, monkeypatch):
    def every_failure(_, programs):
        return (Reduction(at, HOST, screened.unexplained.case) for at, screened, _ in programs)

    monkeypatch.setattr(Forecast, "reductions", every_failure)
    summary, from_jobs = run(targets, tmp_path, 2, ("mutable-as-immutable",), begun, seed=1)
    assert begun
    assert (summary.programs, len(summary.findings), from_jobs[0]) == (7, 1, False)
    assert (summary.lost_workers, summary.errors) == (0, [])


@pytest.mark.slow
def test_second_looks_by_jobs_give_the_same_tallies(targets, tmp_path):
    def tallies(jobs):
        plan = Plan(2, "default", {HOST: targets[HOST]}, tmp_path / str(jobs), 14, None, jobs, 30)
        campaign, own = Campaign(replace(plan, faults=("bool-cast-equals-one",))), []
        second_look = campaign.grouping.second_look
        campaign.grouping.second_look = lambda screened: own.append(screened) or second_look(screened)
        campaign.run()
        findings = campaign.grouping.ledger.findings
        return [(f.programs, f.rule, f.tally.claimed, f.tally.checked) for f in findings], len(own)

    (alone, in_triage), (helped, still_in_triage) = tallies(1), tallies(3)
    assert alone == helped
    assert still_in_triage < in_triage


@pytest.mark.slow
@pytest.mark.parametrize(("max_findings", "goes_on"), [(None, True), (1, False)])
def test_jobs_go_on_during_a_reduction_unless_it_may_be_the_last(
    targets, tmp_path, monkeypatch, max_findings, goes_on
):
    drawn, run_batch = [], LocalSlot.run
    monkeypatch.setattr(pool, "_AHEAD", 1)
    monkeypatch.setattr(
        LocalSlot, "run", lambda slot, own, *rest: drawn.extend(own) or run_batch(slot, own, *rest)
    )
    plan = Plan(1, "default", {HOST: targets[HOST]}, tmp_path, 20, None, 1, 30, ("undeclared-result",))
    campaign, seen = Campaign(replace(plan, max_findings=max_findings)), []

    def blocked(*_):
        wait_for(lambda: 19 in drawn or not goes_on)
        seen.append(19 in drawn)

    campaign.grouping.ahead = blocked
    campaign.run()
    assert seen[0] == (19 in drawn) == goes_on

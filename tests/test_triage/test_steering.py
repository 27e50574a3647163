"""Programs are steered around a bug that the compiler really has."""

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.generators.kernels import Drawn
from cubesmith.harness.campaign.job import Job
from cubesmith.harness.campaign.plan import Plan
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.valid_case import validated
from cubesmith.triage.corpus_entry import TOOLCHAIN, Entry
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.respelling.checking import check_rule
from cubesmith.triage.rules.rule import Avoided, Rule, Site
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.steering import Steering, is_steered
from support import program

HOST = parse_target("cuda-host")
SHIFT = Site("shift_right i32|i64", when="a < 0", gives="T(U(a) >> b)")


@pytest.fixture
def bug(tmp_path):
    def made(avoid):
        entry = Entry(
            tmp_path,
            "arithmetic",
            "",
            TOOLCHAIN,
            {str(HOST): "wrong-result"},
            rule=Rule((SHIFT,), avoid=avoid),
        )
        entry.save(write_case(program("a >> 1").case))
        return KnownBug(entry, frozenset([HOST]))

    return made


@pytest.fixture
def faulty(judge):
    return judge.with_faults(["logical-right-shift"])


def steered(judge, bug, valid):
    drawn, names = Steering(Examiner(judge), [bug], frozenset()).steered(Drawn(valid.case))
    return valid if drawn.case is valid.case else validated(drawn.case), names


def test_a_steered_program_means_the_same_and_passes(faulty, bug):
    valid = program("(a >> 2) + b")
    variant, names = steered(faulty, known := bug(True), valid)
    assert names == [known.name]
    assert variant.expectation.launches[0]["out"].values.tolist() == [-2]
    assert [bool(faulty.judge([Trial(case)], [HOST])[0][HOST]) for case in (valid, variant)] == [True, False]


def test_a_program_is_left_alone_unless_it_would_meet_the_bug(judge, faulty, bug):
    valid, beside_a_loop = program("a >> 2"), (Avoided("shift_right", beside=("loop",)),)
    assert steered(faulty, bug(False), valid) == (valid, [])
    assert steered(faulty, bug(beside_a_loop), valid) == (valid, [])
    assert steered(faulty, bug(True), positive := program("b >> 1")) == (positive, [])
    assert steered(judge, bug(True), valid) == (valid, [])  # the bug has been fixed


def test_a_campaign_draws_again_but_for_one_program_in_eight(faulty, bug, tmp_path):
    known = bug((Avoided("while", redraw=True),))
    plan = Plan(1, "mutability", {HOST: faulty.targets[HOST]}, tmp_path, 16, None, 1, 30, known=(known,))
    tried, errors = Job(plan, faulty).tried(range(1, 17))
    looping = {each.program for each in tried if Survey(each.trial.case, 32).select("while")}
    assert not errors and any(each.origin.avoided == (known.name,) for each in tried)
    assert not any(is_steered(1, number) for number in looping)
    assert 0.10 < sum(not is_steered(7, number) for number in range(4000)) / 4000 < 0.15


def test_a_rule_with_nothing_to_avoid_is_refused():
    with pytest.raises(ValueError, match="there are no sites"):
        check_rule(Rule(shape=("loop",), avoid=True))
    with pytest.raises(ValueError, match="is it 'loop'"):
        check_rule(Rule((SHIFT,), avoid=(Avoided("shift_right", beside=("lop",)),)))

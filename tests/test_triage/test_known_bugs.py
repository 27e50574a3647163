"""A known bug explains its own failures and no others. The compilers here really have their bugs."""

import re
from dataclasses import replace
from unittest.mock import Mock

import pytest

from cubesmith.compilers.builtin.emitters.cuda import CudaEmitter
from cubesmith.compilers.builtin.stack import Stack
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.faults.catalog import stack_with
from cubesmith.language.text.writer import write_case
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.triage.audit import Auditor, Tally
from cubesmith.triage.corpus_entry import TOOLCHAIN, Entry
from cubesmith.triage.examiner import Evidence, Examiner
from cubesmith.triage.explaining import MESSAGE, PREDICTION, RESPELLING, SHAPE, Claim, Explainer
from cubesmith.triage.finding import Finding
from cubesmith.triage.grouping import Grouping
from cubesmith.triage.known_bug import KnownBug
from cubesmith.triage.respelling.predicting import predictions
from cubesmith.triage.rules.rule import Rule, Site
from cubesmith.triage.rules.survey import Survey
from cubesmith.triage.screening import Screened, known_causes, screen
from cubesmith.triage.second_look import SecondLook
from cubesmith.triage.symptoms import BACK_END, Symptom
from support import program, valid_case_of, with_stack

HOST = parse_target("cuda-host")
UNSIGNED = "a < 0 || b < 0 ? (int)std_max((unsigned)a, (unsigned)b)"


def with_max(*mistakes):
    """A compiler whose max of two i32 is `mistake : mistake : the right one`."""
    body = "".join(f"{mistake} : " for mistake in mistakes) + "std_max(a, b)"

    class Wrong(CudaEmitter):
        def source(self):
            right = "template <typename T> __device__ T std_max(T a, T b) { return a > b ? a : b; }\n"
            wrong = f"__device__ int wrong_max(int a, int b) {{ return {body}; }}\n"
            others = "template <typename T> __device__ T wrong_max(T a, T b) { return std_max(a, b); }\n"
            return right + others + wrong + super().source().replace(" max(", " wrong_max(")

    return replace(Stack(), emitters={"cuda": Wrong})


@pytest.fixture
def known(tmp_path):
    def make(rule=None, case="max(a, b)", **fields):
        entry = Entry(
            tmp_path / "bug", "", "Wrong.", TOOLCHAIN, {str(HOST): "wrong-result"}, rule=rule, **fields
        )
        entry.save(write_case(program(case).case))
        return [KnownBug(entry, frozenset([HOST]))]

    return make


PREDICTS = Rule((Site("max i32", gives="T(max(U(a), U(b)))"),))
NARROW = Rule((Site("max i32", "(a < 0) != (b < 0)"),))
WIDE = Rule((Site("max"),))
EQUALS = "a == b ? 0"


@pytest.mark.parametrize(
    ("rule", "is_known"),
    [(Rule((Site("max"),), flaky=True), True), (Rule((Site("min"),), flaky=True), False), (WIDE, False)],
)
def test_only_a_known_race_explains_a_failure_that_does_not_repeat(triage, known, tmp_path, rule, is_known):
    once = f'mkdir("{tmp_path / "has-run"}", 0700) == 0 ? 99'

    class Declaring(with_max(once).emitters["cuda"]):
        def source(self):
            return 'extern "C" int mkdir(const char*, unsigned);\n' + super().source()

    stack = replace(Stack(), emitters={"cuda": Declaring})
    (finding,), _ = triage(stack, [program("max(a, b)")], known(rule))
    assert (finding.known, finding.flaky) == (("bug", False) if is_known else (None, True))


def derived_from(judge, stack, valid):
    examiner = Examiner(with_stack(judge, stack))
    return examiner.derive(examiner.examine(valid, [HOST]), HOST).rule


def test_a_rule_is_derived_with_its_wrong_value_beside_a_second_bug(judge):
    stack = with_max(EQUALS, UNSIGNED)
    (first,) = derived_from(judge, stack, program("max(a, b)")).sites
    (second,) = derived_from(judge, stack, program("max(a, b)", a=3)).sites
    assert (first.at, first.gives) == ("max i32", "T(max(U(a), U(b)))")
    assert (second.at, second.when) == ("max i32", "a == b")


def test_a_rule_has_only_a_condition_if_the_wrong_value_has_no_formula(judge):
    rule = derived_from(judge, with_max("a < 0 ? (int)((unsigned)a * 77777u + 5u)"), program("max(a, b)"))
    assert rule == Rule((Site("max i32", "a < 0"),))


def test_a_rule_keeps_to_an_operation_whose_respelling_meets_the_bug_too(judge):
    def case(name, operands):
        settings = "a=[(1.0, 2.0)], out=unwritten(1)"
        return valid_case_of(f"out[0] = {name}({operands})", "a: Input[f32x2], out: Output[f32x2]", settings)

    own, other = case("face_forward", "a[0], a[0], a[0]"), case("normalize", "a[0]")
    rule = derived_from(judge, stack_with(["negate-as-not"]), own)
    assert [Survey(valid.case, 32).has_shape(rule) for valid in (own, other)] == [True, False]


def test_a_predicted_failure_is_counted_and_not_reduced(triage, known):
    findings, reductions = triage(
        with_max(UNSIGNED), [program("max(a, b)"), program("max(b, a) * b")], known(PREDICTS)
    )
    assert [(f.known, f.programs.listed, f.tally.claimed) for f in findings] == [
        ("bug", [0, 1], {PREDICTION: 2})
    ]
    assert reductions == 0


@pytest.mark.parametrize(("loop", "is_predicted"), [("while m < 0:", True), ("for i in range(3):", False)])
def test_a_hang_is_predicted_only_if_the_wrong_value_makes_a_loop_endless(judge, known, loop, is_predicted):
    body, settings = f"m: i32 = max(a, b)\n{loop}\n    out[0] = m", "a=-1, b=3, out=[0]"
    case = valid_case_of(body, "a: i32, b: i32, out: Output[i32]", settings).case
    hang = Failure("timeout", "while launching: no answer within 30 seconds")
    evidence = Evidence(case, {HOST: hang}, {HOST: Symptom("timeout", BACK_END, target=HOST)})
    claims = Explainer(Examiner(judge), HOST, [bug.trusted() for bug in known(PREDICTS)]).predicted(evidence)
    assert [(claim.cause, claim.is_hang) for claim in claims] == [("bug", True)] * is_predicted


def test_a_site_whose_condition_is_in_doubt_leaves_another_to_predict(judge):
    parameters, settings = "a: f32, b: f32, out: Output[f32]", "a=0.0, b=3.0, out=unwritten(1)"
    survey = Survey(valid_case_of("out[0] = 0.0 * (a / b)", parameters, settings).case, 32)
    sites = [Site("multiply", when, "T(7)") for when in ("a == 0", "b == 0")]
    made = predictions(survey, sites, judge.target(HOST))
    assert [valid.expectation.launches[0]["out"].values.tolist() for valid, _ in made] == [[7.0]]


def test_two_sites_with_one_wrong_value_predict_the_sign_of_a_zero(judge):
    settings = "a=-0.0, out=unwritten(1)"
    case = valid_case_of("out[0] = 0.0 * a", "a: f32, out: Output[f32]", settings).case
    survey = Survey(replace(case, launches=(replace(case.launches[0], special_floats=True),)), 32)
    sites = [Site("multiply", when, "T(0)") for when in ("a == 0", "b == 0")]
    ((valid, _),) = predictions(survey, sites, judge.target(HOST))
    assert str(valid.expectation.launches[0]["out"].values[0]) == "0.0"


def test_a_prediction_holds_beside_another_bugs_for_the_same_node(judge, known):
    (real,) = known(PREDICTS)
    rule = Rule((Site("max i32", gives="a + 100"),))
    other = replace(real, entry=replace(real.entry, folder=real.entry.folder.with_name("other"), rule=rule))
    examiner = Examiner(with_stack(judge, with_max(UNSIGNED)))
    evidence = examiner.examine(program("max(a, b)"), [HOST])
    for causes in ([real, other], [other, real]):
        claims = Explainer(examiner, HOST, [bug.trusted() for bug in causes]).predicted(evidence)
        assert [claim.cause for claim in claims] == ["bug"]


@pytest.mark.parametrize(("site", "causes"), [("min", ["other", "bug"]), ("subtract", [])])
def test_a_known_bug_may_change_the_wrong_value_of_another(judge, known, site, causes):
    class AlsoMin(with_max(UNSIGNED).emitters["cuda"]):
        def source(self):
            text = super().source()
            return text.replace(" min(", " -1 + min(") if "= wrong_max(" in text else text

    (real,) = known(PREDICTS)
    rule = Rule((Site(site),), needs_context=True)
    other = replace(real, entry=replace(real.entry, folder=real.entry.folder.with_name("other"), rule=rule))
    examiner = Examiner(with_stack(judge, replace(Stack(), emitters={"cuda": AlsoMin})))
    evidence = examiner.examine(program("max(min(a, b), b - 1)"), [HOST])
    found = Explainer(examiner, HOST, [real.trusted(), other.trusted()], is_reduced=True).explain(evidence)
    assert ([claim.cause for claim in found.claims], found.rest is None) == (causes, bool(causes))


def test_the_program_that_gave_a_finding_is_not_reduced_twice(triage):
    stack = with_max("a < 0 ? (int)((unsigned)a * 77777u + 5u)")
    findings, reductions = triage(stack, [program("max(a, b) * b")])
    assert (len(findings), reductions) == (1, 1)


def test_findings_of_two_campaigns_with_other_wrong_values_stay_apart():
    def found(rule, value):
        symptoms = {Symptom("wrong-result", BACK_END, target=HOST)}
        return Finding(
            "001", HOST, Failure("wrong-result", ""), program(value).case, 0, symptoms=symptoms, rule=rule
        )

    first, other = found(PREDICTS, "max(a, b)"), found(NARROW, "max(a, b) + b")
    assert first.seems_to_be(found(Rule(PREDICTS.sites, ("add",)), "max(a, b) + b"))
    assert (first.seems_to_be(other), other.seems_to_be(first)) == (False, False)


def test_a_respelled_failure_is_audited(triage, known):
    (finding,), _ = triage(with_max(UNSIGNED), [program("max(a, b) * b")] * 3, known(NARROW))
    assert (finding.known, finding.tally.claimed, finding.tally.checked) == (
        "bug",
        {RESPELLING: 3},
        {RESPELLING: 2},
    )


@pytest.mark.parametrize("rule", [PREDICTS, NARROW, None], ids=["prediction", "condition", "trigger"])
@pytest.mark.parametrize("values", [["max(b, b)"], ["max(a, b)", "max(b, b)"]], ids=["alone", "together"])
def test_a_second_bug_on_the_same_operation_is_new(triage, known, rule, values):
    bugs = known(rule, trigger=("max",) * (rule is None))
    findings, _ = triage(with_max(EQUALS, UNSIGNED), [program(*values)], bugs)
    assert [site.when for f in findings if not f.known for site in f.rule.sites] == ["a == b"]


def test_the_audit_finds_another_wrong_value_under_the_same_condition(triage, known):
    findings, _ = triage(
        with_max("a < 0 && b == 7 ? 0", UNSIGNED), [program("max(a, b) + 1", b=7)], known(PREDICTS)
    )
    assert [finding.known for finding in findings] == [None]


def test_an_entry_whose_own_case_passes_explains_nothing(triage, known):
    findings, _ = triage(with_max(EQUALS), [program("max(b, b)")], known(WIDE))
    assert [finding.known for finding in findings] == [None]


def test_a_bug_with_only_a_shape_is_known_once_it_is_reduced(triage, known):
    bugs = known(Rule(shape=("max i32",)))
    findings, reductions = triage(with_max(UNSIGNED), [program("b", "max(a, b) * b")], bugs)
    assert ([finding.known for finding in findings], reductions) == (["bug"], 1)


def test_a_shape_that_only_the_unreduced_program_has_explains_nothing(triage, known):
    bugs = known(Rule(shape=("max", "multiply")), case="max(a, b) * b")
    findings, _ = triage(with_max(UNSIGNED), [program("max(a, b) * b")], bugs)
    assert [finding.known for finding in findings] == [None]


@pytest.mark.parametrize(("not_a_bug", "kind"), [("", Failure), ("allowed", Unsupported)])
def test_what_a_toolchain_is_allowed_is_no_failure(judge, known, not_a_bug, kind):
    examiner, trial = Examiner(with_stack(judge, with_max(UNSIGNED))), Trial(program("max(a, b)"))
    (verdicts,) = examiner.judge.judge([trial], [HOST])
    verdicts, causes = known_causes(examiner, trial, verdicts, known(PREDICTS, not_a_bug=not_a_bug))
    assert (type(verdicts[HOST]), causes) == (kind, {HOST: ("bug",)})


def test_one_case_is_not_called_known_on_weak_grounds(judge, known):
    stack = with_max("a < 0 && b == 7 ? 0", UNSIGNED)
    examiner, trial = Examiner(with_stack(judge, stack)), Trial(program("max(a, b)", b=7))
    assert known_causes(examiner, trial, examiner.judge.judge([trial], [HOST])[0], known(PREDICTS))[1] == {}


def audited(grounds, claims, verdicts, cost=100, is_late=False):
    tally, auditor, at = Tally(), Auditor(lambda _: verdicts, is_late=lambda: is_late), []
    for number in range(1, claims + 1):
        is_due = auditor.is_due(number, Claim("bug", HOST, grounds, None), tally, [tally])
        tally.add(number, grounds, is_checked=is_due)
        tally.targets.add(str(HOST))
        tally.candidates += cost * is_due
        at += [number] * is_due
    return at


def test_weak_claims_are_audited_most_and_within_bounds():
    assert audited(RESPELLING, 100, 0) == [1, 2, 4, 8, 16, 32, 64]
    assert audited(RESPELLING, 100, 0, cost=400) == [1, 2]
    assert len(audited(SHAPE, 100, 0, cost=700)) > 10
    assert audited(MESSAGE, 100, 500) == []
    assert audited(PREDICTION, 100, 50_000) == [1, 8, 64]


def test_only_shapes_are_audited_once_the_time_is_up():
    assert audited(RESPELLING, 100, 50_000, is_late=True) == []
    assert audited(PREDICTION, 100, 50_000, is_late=True) == []
    assert audited(SHAPE, 100, 0, is_late=True) == audited(SHAPE, 100, 0)


def test_a_weak_claim_is_audited_beside_a_strong_one_and_on_each_target():
    tally, auditor, other = Tally(targets={str(HOST)}), Auditor(), parse_target("wgpu")
    tally.add(0, PREDICTION, is_checked=False)
    assert auditor.is_due(0, Claim("bug", HOST, RESPELLING, None), tally, [tally])
    tally.add(0, RESPELLING, is_checked=True)
    due = [auditor.is_due(0, Claim("bug", t, RESPELLING, None), tally, [tally]) for t in (HOST, other)]
    assert due == [False, True]


def test_a_wrong_value_in_a_loop_is_not_reduced_into_the_known_one(judge, known):
    class OtherInLoops(with_max(UNSIGNED).emitters["cuda"]):
        def source(self):
            source = super().source()
            return (
                source.replace("{ return a < 0", "{ return a < 0 ? a + 1 : a < 0")
                if re.search(r"(for|while) \(", source)
                else source
            )

    stack = replace(Stack(), emitters={"cuda": OtherInLoops})
    valid = valid_case_of(
        "for i in range(2):\n    out[0] = max(a, b)",
        "out: Output[i32], a: i32, b: i32",
        "out=[0], a=-20, b=3",
    )
    examiner, trial = Examiner(with_stack(judge, stack)), Trial(valid)
    verdicts, causes = known_causes(
        examiner, trial, examiner.judge.judge([trial], [HOST])[0], known(PREDICTS)
    )
    assert ("actual -19" in verdicts[HOST].message, causes) == (True, {})


def with_bad_max(misdeed, is_due):
    """Its max is unsigned, and does `misdeed` first if the source is one for which `is_due` holds."""

    class Bad(with_max(UNSIGNED).emitters["cuda"]):
        def source(self):
            source = super().source()
            return (
                source.replace("{ return a < 0", f"{{ {misdeed} return a < 0") if is_due(source) else source
            )

    return replace(Stack(), emitters={"cuda": Bad})


def test_a_crash_that_does_not_reduce_is_followed_to_its_wrong_result(triage, known):
    stack = with_bad_max("if (a < 0) *(volatile int*)8 = 0;", lambda source: source.count("wrong_max(") > 24)
    valid = program(*(f"max(a, b + {number})" for number in range(25)))
    findings, _ = triage(stack, [valid], known(NARROW))
    assert [finding.known for finding in findings] == ["bug"]


def test_a_hang_with_the_shape_of_a_known_one_is_settled_in_its_job(judge, known):
    stack = with_bad_max("for (volatile int i = 0; a < 0;) i = 1;", lambda source: True)
    (bug,) = known(Rule(shape=("max",)))
    bug = replace(bug, entry=replace(bug.entry, expected={str(HOST): "timeout"})).trusted()
    examiner, trial = Examiner(with_stack(judge, stack)), Trial(program("max(a, b)"))
    hung = {HOST: Failure("timeout", "while launching: no answer")}
    screened = screen(examiner, trial, hung, [bug])
    assert ([(claim.cause, claim.grounds) for claim in screened.claims], screened.unexplained.symptoms) == (
        [("bug", SHAPE)],
        {},
    )


@pytest.mark.parametrize(
    ("known_as", "verdicts", "is_audited"),
    [("crash", 800, False), ("crash", 5000, True), ("wrong-result", 800, True)],
)
def test_only_a_long_campaign_audits_a_known_crash(judge, known, known_as, verdicts, is_audited):
    (bug,) = known(WIDE)
    bug = replace(bug, entry=replace(bug.entry, expected={str(HOST): known_as})).trusted()
    grouping = Grouping(Examiner(judge), [bug], Mock(), 100, None, auditor=Auditor(lambda _: verdicts))
    claim = Claim("bug", HOST, RESPELLING, program("max(a, b)").case, kills_a_worker=True)
    screened = Screened(Evidence(claim.case, {}, {}), [claim])
    assert grouping.count(0, screened, SecondLook()).claims == [claim] * is_audited


@pytest.mark.parametrize(
    ("stage", "detail", "is_costly"),
    [
        (BACK_END, "while building: the worker process was killed by SIGSEGV", True),
        (BACK_END, "while launching: the program was killed by SIGSEGV", False),
        ("cubecl", "the compiler's process was killed by SIGSEGV", True),
        ("cubecl", "it has no slot", False),
    ],
)
def test_a_crash_is_costly_to_audit_only_if_it_takes_a_worker(stage, detail, is_costly):
    assert Symptom("crash", stage, detail).kills_a_worker == is_costly


def predicted_values(judge, site, value, inputs):
    valid = valid_case_of(
        f"out[0] = {value}", "out: Output[i32x2], a: Input[i32x2]", f"out=[(0, 0)], a={inputs}"
    )
    found = predictions(Survey(valid.case, valid.plane_size), [site], judge.target(HOST))
    return {tuple(own.expectation.launches[0]["out"].values[0]) for own, _ in found}


def test_a_bug_may_strike_again_on_its_own_wrong_value_and_spare_a_constant(judge):
    site = Site("remainder i32", "(a < 0) | (b < 0)", "T(U(a) % U(b))")
    found = predicted_values(judge, site, "a[0] % -1 % -1 + i32(-7) % 5", [(1, 1)])
    assert (1 - 2, 1 - 2) in found


def test_a_bug_may_strike_in_only_some_lanes(judge):
    found = predicted_values(judge, PREDICTS.sites[0], "max(a[0], a[1])", [(-1, -2), (3, 4)])
    assert found == {(-1, -2), (3, -2), (-1, 4)}


def test_a_bug_may_strike_in_only_one_of_two_calls_with_the_same_values(judge):
    valid = valid_case_of(
        "out[0] = outer(-1)\nout[1] = outer(a)",
        "out: Output[i32], a: i32",
        "out=unwritten(2), a=-1",
        helpers="""
        def inner(x: i32) -> i32:
            return max(x, 3)
        def outer(x: i32) -> i32:
            return inner(x)
        """,
    )
    found = predictions(Survey(valid.case, valid.plane_size), PREDICTS.sites, judge.target(HOST))
    values = {tuple(own.expectation.launches[0]["out"].values.ravel()) for own, _ in found}
    assert values == {(-1, -1), (3, -1), (-1, 3)}


def test_a_wrong_value_may_make_the_bug_strike_again(judge):
    found = predicted_values(
        judge, PREDICTS.sites[0], "max(max(a[0], a[1]), a[2])", [(-1, 0), (3, 0), (5, 0)]
    )
    assert (-1, 0) in found


def test_a_build_that_times_out_is_not_put_down_to_a_wrong_value(known):
    (bug,) = known(NARROW)
    hangs = [Symptom("timeout", BACK_END, detail, HOST) for detail in ("", "while building")]
    assert [bug.shows_as(HOST, symptom, NARROW) for symptom in hangs] == [True, False]


def test_a_prediction_allows_for_a_call_that_the_compiler_folds(triage, known):
    helper = "def most(x: i32) -> i32:\n    return max(i32(-1), 2) + max(i32(-3), 4) + max(x, 5)\n"
    body, given = "out[0] = most(-20)\nout[1] = most(a)", "out=unwritten(2), a=-20"
    valid = valid_case_of(body, "out: Output[i32], a: i32", given, helpers=helper)
    findings, reductions = triage(with_max(UNSIGNED), [valid], known(PREDICTS))
    assert ([(f.known, f.tally.claimed) for f in findings], reductions) == ([("bug", {PREDICTION: 1})], 0)

"""Source that breaks one rule on purpose. Tint and NVRTC are the judges of what is valid."""

from dataclasses import replace

import pytest

from benchmarks.reproducers import run_as_reported
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.direct.compiler import Direct
from cubesmith.compilers.direct.cuda.violations import FORMS
from cubesmith.compilers.direct.wgsl.invalid_forms import EXPRESSIONS, STATEMENTS
from cubesmith.generators.spellings import violations_for
from cubesmith.language.spellings import EVERYWHERE
from cubesmith.language.violations import CUDA_PREFIX, CUDA_VIOLATIONS, PREFIX, VIOLATIONS
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.artifact import Artifact, CompiledOnly, Failure
from support import ROOT, case_of, cubesmith

TINT, NAGA, HOST = map(parse_target, ("direct:dawn", "direct:wgpu", "direct:cuda-host"))
CASE = case_of(
    """
    v: i32x3 = i32x3(a, 1, a)
    f: f32 = f32(a)
    u: u32 = u32(a)
    out[0] = lane(v + v, 1) + i32(f) + i32(u) + i32(f > 1.0)
    """,
    "out: Output[i32], a: i32",
    "out=[0], a=2",
)


def shader_of(trial):
    return Direct().build(trial, 32, Workers()).artifact("wgsl")


def breaking(rule):
    trials = (Trial(validated(replace(CASE, spellings={rule: number}))) for number in range(1, 100))
    return next(trial for trial in trials if shader_of(trial).violation == rule)


def test_each_rule_has_one_form_and_is_in_the_manual():
    names = sorted(rule.removeprefix(PREFIX) for rule in VIOLATIONS)
    assert sorted([*EXPRESSIONS, *STATEMENTS]) == names
    manual = (ROOT / "docs/reference/direct.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_tint_refuses_every_one_and_cuda_runs_the_case_as_it_is(direct):
    trials = [Trial(validated(CASE)), *map(breaking, VIOLATIONS)]
    assert direct.judge(trials, [TINT, HOST]) == [{TINT: None, HOST: None}] * len(trials)


def test_nvrtc_refuses_each_rule_of_cuda_but_one_and_the_host_runs_the_case_as_it_is(judge):
    assert sorted(FORMS) == sorted(rule.removeprefix(CUDA_PREFIX) for rule in CUDA_VIOLATIONS)
    manual = (ROOT / "docs/reference/direct.md").read_text().partition(f"`{CUDA_PREFIX}`")[2]
    assert [name for name in FORMS if f"`{name}`" not in manual] == []
    trials = [Trial(validated(replace(CASE, spellings={rule: EVERYWHERE}))) for rule in CUDA_VIOLATIONS]
    verdicts = judge.judge(trials, [parse_target("direct:nvrtc"), HOST])
    wrong = [verdict.message for each in verdicts for verdict in each.values() if verdict]
    assert wrong == ["invalid_cuda_called_kernel is accepted"]
    assert all(HOST in trial.outputs for trial in trials)


def test_a_shader_that_is_accepted_is_a_finding_and_is_not_run(direct):
    trial = breaking("invalid_endless_loop")
    assert [dispatch.cube_count for dispatch in shader_of(trial).dispatches] == [(0, 1, 1)]
    assert direct.judge([trial], [NAGA])[0][NAGA].kind == "accepted-invalid"


@pytest.mark.parametrize("kind", ["rejected", "crash", "timeout"])
def test_only_an_error_is_a_refusal(kind):
    failure = Failure(kind, "")
    judged = Artifact((), (), violation="invalid_recursion").judged_as_invalid(failure)
    assert judged == (CompiledOnly() if kind == "rejected" else failure)


def test_a_reproducer_fails_for_as_long_as_the_shader_is_accepted(targets, tmp_path):
    entry = ROOT / "corpus/naga/naga-accepts-endless-loop"
    assert cubesmith("reproducer", entry, "--targets", NAGA, "--out", tmp_path / "report").returncode == 0
    folder = tmp_path / "report/direct-wgpu"
    status, output = run_as_reported(folder)
    assert (status, "the source is accepted" in output) == (1, True)
    script = folder / "reproduce.py"
    script.write_text(script.read_text().replace("loop { continue; }", "loop { continue }"))
    assert run_as_reported(folder)[0] == 0


@pytest.mark.parametrize(("rules", "every"), [(VIOLATIONS, 13), (CUDA_VIOLATIONS, 23)])
def test_every_rule_has_its_turn_before_any_has_a_second(rules, every):
    given = [rule for at in range(every * len(rules)) for rule in violations_for(7, at) if rule in rules]
    assert sorted(given) == sorted(rules)

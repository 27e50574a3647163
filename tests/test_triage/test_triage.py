"""Blame, grouping and known bugs, on real runtimes with real wrong compilers."""

import re
from dataclasses import replace

import numpy as np
import pytest

from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.builtin.emitters.cuda import CudaEmitter
from cubesmith.compilers.builtin.stack import Stack
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.printing_target import PrintingTarget
from cubesmith.compilers.core.target import SelfRunningTarget
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.faults.catalog import FAULTS, stack_with
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.plugins.compiler import Plugin
from cubesmith.compilers.plugins.source import Source
from cubesmith.generators.programs import generated
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import statements
from cubesmith.oracles.valid_case import load_valid_case, validated
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.core.installation import Installation
from cubesmith.triage.corpus_entry import CASE_FILE
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.leftovers import with_shared_arrays_filled
from cubesmith.triage.messages import gist
from cubesmith.triage.symptoms import BACK_END, Symptom, blamed_stage
from support import builtin_build, program, shipped, valid_case_of, with_stack

HOST = parse_target("cuda-host")


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_each_fault_is_blamed_on_its_own_stage(judge, fault):
    evidence = Examiner(judge.with_faults([fault.name])).examine(
        load_valid_case(shipped(fault.name) / CASE_FILE)
    )
    assert {
        blamed_stage(s, evidence.symptoms, evidence.verdicts, judge) for s in evidence.symptoms.values()
    } == {fault.stage}


def test_switching_off_slot_reuse_cures_the_allocator_fault(judge):
    case = load_valid_case(shipped("slot-reused-in-loop") / CASE_FILE).case
    assert "slot-reuse" in Examiner(judge.with_faults(["slot-reused-in-loop"])).cures(case, HOST)


def test_quoted_source_with_its_own_line_breaks_is_no_part_of_a_gist():
    frame = "  ┌─ :1:1\n  │\n1 │ ╭ fn f() {{ // a\n{}\n2 │ │ }}\n  │ ╰─^\n  │\n  = more\n\n It lacks a result"
    assert {gist(frame.format(line)) for line in ("loop {", "x = y;")} == {"It lacks a result"}


def test_messages_lose_what_varies_and_keep_what_differs():
    assert gist('kernel.cu(12): error: identifier "l_0_5" is undefined\n  l_0_5 = 1;') == gist(
        'kernel.cu(7): error: identifier "l_2_19" is undefined\n'
    )
    assert gist("redeclaration of 'packed_e2' and m0_") == gist("redeclaration of 'packed_e31' and m12_")
    assert gist("no definition for `_S2`") == gist("no definition for `_S11`")
    assert gist("<stdin>:3:5: error: 'cosnt' does not name a type") != gist(
        "<stdin>:3:5: error: expected a brace"
    )


def test_another_compilers_numbered_names_do_not_split_a_finding():
    assert len({gist(f"redefinition of `{name}`") for name in ("l_143", "l_mut_7", "tmp12", "x3")}) == 1


TWO_BUGS = ["negate-as-not", "logical-right-shift"]


def test_one_bug_is_one_finding_and_is_reduced_once(triage):
    findings, reductions = triage(
        stack_with(TWO_BUGS), [program("-a + b"), program("b", "a * -b"), program("i32(-f32(a))")]
    )
    assert [(finding.needs, finding.programs.listed) for finding in findings] == [(["negate:i32"], [0, 1, 2])]
    assert reductions == 1


def test_a_wrong_value_and_the_crash_that_it_causes_are_one_finding(triage, judge):
    stray = valid_case_of(
        "out[0] = lane(i32x2(a), floor_mod(a, 2))",
        "out: Output[i32], a: i32",
        "out=[0], a=-1",
        "checked=False",
    )
    stack = stack_with(["floored-remainder-truncates"])
    (verdicts,) = with_stack(judge, stack).judge([Trial(stray)], [parse_target("cuda-host")])
    assert [failure.kind for failure in verdicts.values()] == ["crash"]
    findings, _ = triage(stack, [program("floor_mod(a, b)"), stray])
    assert [finding.programs.listed for finding in findings] == [[0, 1]]


def test_two_bugs_in_one_stage_and_one_program_stay_two(triage):
    findings, _ = triage(stack_with(TWO_BUGS), [program("-a", "a >> 1")])
    assert sorted(finding.needs for finding in findings) == [["negate:i32"], ["shift_right:i32"]]
    assert [len(statements(finding.case)) for finding in findings] == [1, 1]


def test_a_different_failure_met_while_reducing_is_a_finding_too(triage):
    # The refusal hides the wrong result until the reducer deletes its statement.
    valid = program("-a", "lane(min(i32x2(a), i32x2(b)), 0)")
    findings, _ = triage(stack_with(["undeclared-result", "negate-as-not"]), [valid])
    assert [finding.failure.kind for finding in findings] == ["rejected", "wrong-result"]


def test_a_failure_that_does_not_repeat_is_flaky(triage, tmp_path):
    marker = tmp_path / "has-run"

    class WrongOnce(CudaEmitter):
        def source(self):
            once = f'output_0[0] += mkdir("{marker}", 0700) == 0;\n}}'
            return (
                'extern "C" int mkdir(const char*, unsigned);\n' + super().source().removesuffix("}\n") + once
            )

    findings, reductions = triage(replace(Stack(), emitters={"cuda": WrongOnce}), [program("a")])
    assert [finding.flaky for finding in findings] == [True]
    assert reductions == 0


def test_a_steady_failure_is_not_reduced_to_one_that_comes_and_goes(triage, tmp_path):
    marker = tmp_path / "every-other-run"

    class SteadyOnlyWithAnOr(CudaEmitter):
        def source(self):
            source = super().source()
            now = "1" if " | " in source else f'mkdir("{marker}", 0700) == 0 || rmdir("{marker}")'
            head = 'extern "C" int mkdir(const char*, unsigned), rmdir(const char*);\n'
            wrong = source.removesuffix("}\n") + f"output_0[0] += {now};\n}}"
            return head + wrong if " ^ " in source else source

    valid = valid_case_of("out[0] = ((k ^ 5) | 9) * k", "out: Output[i32], k: i32", "out=[0], k=3")
    (finding,), _ = triage(replace(Stack(), emitters={"cuda": SteadyOnlyWithAnOr}), [valid])
    assert (finding.flaky, finding.reduced) == (False, True)
    assert [sign in write_case(finding.case) for sign in "^|*"] == [True, True, False]


def test_a_stray_read_of_shared_memory_is_made_to_repeat(triage, tmp_path):
    marker = tmp_path / "has-run"

    class ReadsTheNextElement(CudaEmitter):
        """That element is zero, as the right one is, except on the first run."""

        def source(self):
            source = re.sub(r"= (shared_0\[[^\]]+)\]", r"= \1 + 1]", super().source())
            dirty_once = f'\\g<0> shared_0[1] = mkdir("{marker}", 0700) == 0;'
            return 'extern "C" int mkdir(const char*, unsigned);\n' + re.sub(
                r"__shared__ .* shared_0\[2\];", dirty_once, source
            )

    valid = valid_case_of("tile: Shared[i32, 2]\ntile[0] = 0\nsync_cube()\nout[0] = tile[0]")
    findings, _ = triage(replace(Stack(), emitters={"cuda": ReadsTheNextElement}), [valid])
    assert [(finding.flaky, finding.reduced) for finding in findings] == [(False, True)]


@pytest.mark.parametrize("number", range(6))
def test_filling_shared_arrays_changes_no_output(number):
    valid, _ = generated(1, "shared-memory", number)
    filled = validated(with_shared_arrays_filled(valid.case))
    assert filled.case != valid.case
    for before, after in zip(valid.expectation.launches, filled.expectation.launches, strict=True):
        for name, output in before.items():
            assert np.array_equal(output.values, after[name].values, equal_nan=True)


def test_an_endless_loop_in_the_ir_is_seen_without_running_it():
    body = "n: Mut[i32] = 2\nwhile n != 0:\n    n -= 1\n    y: Mut[i32] = out[0]\n    y |= 4\n    out[0] = y"
    valid = valid_case_of(body, arguments="out=[0]", settings="checked=False")
    assert builtin_build(valid, stack_with(["slot-reused-in-loop"])).never_ends
    assert not builtin_build(valid).never_ends


def test_a_problem_that_fails_after_its_routine_is_reduced_as_a_kernel(triage):
    text = "format = 1\nreduce(sum, i32, shape=(2, 3), axis=1, values=[1] * 6,"
    text += "routine=plane, idle=mask, cube_dim=(5, 1, 1))"
    (finding,), _ = triage(stack_with(["plane-reads-inactive-lanes"]), [validated(read_case(text))])
    assert (len(statements(finding.case)), finding.needs) == (1, ["plane_sum:i32"])


def test_a_problem_that_fails_in_its_routine_is_reduced_as_a_problem(triage):
    text = "format = 1\nreduce(max, f32, shape=(7, 3, 40), axis=2, values=[1.5] * 840,"
    text += "routine=cube, output_line=4)"
    (finding,), _ = triage(stack_with(["working-units-truncated"]), [validated(read_case(text))])
    assert (finding.stage, finding.case.output_line) == ("reduce routine", 2)
    assert len(finding.case.values) <= 1


def blame_of(symptoms, verdicts):
    """Of the first symptom. No worker is started."""
    mine = Plugin(
        name="mine", source=Source(), versions={}, languages=(), own_runtimes={}, absent=(), option=""
    )
    compilers = {"builtin": Builtin(), "mine": mine}
    targets = {
        t: PrintingTarget.of(compilers[t.compiler], t.runtime, Installation(""))
        if t.language
        else SelfRunningTarget(name=t, compiler=mine, runtime_versions={}, plane_size=32, executes=True)
        for t in verdicts
    }
    return blamed_stage(next(iter(symptoms.values())), symptoms, verdicts, Judge(targets))


@pytest.mark.parametrize(
    ("failing", "passing", "stage"),
    [
        ("wgpu cuda", "", "emitters or toolchain"),
        ("wgpu cuda", "cuda-host nvrtc", "toolchain"),
        ("wgpu cuda cuda-host", "nvrtc", "emitters"),
        ("mine:wgpu mine:cuda", "wgpu cuda", "mine or toolchain"),
        ("mine:wgpu mine:cpu", "mine:gpu wgpu", "mine"),
        ("mine:wgpu mine:cuda", "mine:cpu", "mine or toolchain"),
        ("cuda", "cuda-host", "toolchain"),
        ("cuda", "wgpu nvrtc", "cuda emitter or toolchain"),
        ("wgpu", "cuda-host", "wgsl emitter or toolchain"),
    ],
)
def test_back_ends_are_blamed_no_further_than_the_evidence_goes(failing, passing, stage):
    symptoms = {t: Symptom("wrong-result", BACK_END, target=t) for t in map(parse_target, failing.split())}
    verdicts = dict.fromkeys(symptoms, Failure("wrong-result", "")) | dict.fromkeys(
        map(parse_target, passing.split())
    )
    assert blame_of(symptoms, verdicts) == stage


def test_a_source_that_two_languages_front_ends_refuse_is_the_compilers_fault():
    symptoms = {
        t: Symptom("rejected", BACK_END, target=t) for t in map(parse_target, ["mine:wgpu", "mine:nvrtc"])
    }
    verdicts = dict.fromkeys(symptoms, Failure("rejected", "")) | {parse_target("wgpu"): None}
    assert blame_of(symptoms, verdicts) == "mine"


def test_a_message_that_varies_with_the_case_gives_one_program_few_findings(triage):
    class Chatty(CudaEmitter):
        def source(self):
            source = super().source()
            word = "".join(chr(ord("a") + int(digit)) for digit in str(len(source)))
            return f"#error the {word} is wrong\n{source}"

    findings, reductions = triage(replace(Stack(), emitters={"cuda": Chatty}), [program("a + b * 3")])
    assert 1 <= len(findings) <= reductions == 6

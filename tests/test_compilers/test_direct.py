"""The direct compiler. Tint judges its WGSL, and the host's compiler, with traps on, its CUDA."""

from dataclasses import replace

import pytest

from cooperation import COOPERATING, PLANE_CASES, plane_case
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.printing_target import outputs_of
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.direct.compiler import Direct
from cubesmith.compilers.judge import compared, failures
from cubesmith.compilers.printing.printer import Printer
from cubesmith.generators.programs import generated
from cubesmith.language.errors import CaseError
from cubesmith.language.features import NOT_IN_LANGUAGE
from cubesmith.language.spellings import DIRECT_SPELLINGS, EVERYWHERE
from cubesmith.language.syntax import Operation
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.language.types import NARROW, Scalar
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.artifact import Ran, Spacing, Unsupported
from cubesmith.triage.corpus import known_bugs
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.screening import screen
from edges import EXACT, edge_case
from programs import PROGRAMS
from support import ROOT, case_of, case_text

TINT, HOST = parse_target("direct:dawn"), parse_target("direct:cuda-host")
NAGA = parse_target("direct:wgpu")
STYLES = {
    "plain": {},
    "all": dict.fromkeys(set(DIRECT_SPELLINGS) - {"run_time_literal", "override_literal"}, EVERYWHERE),
    "some": dict.fromkeys(DIRECT_SPELLINGS, 7),
}


def trial_of(case, spellings):
    return Trial(validated(replace(case, spellings=spellings)))


def printed(case, language, **spellings):
    return Direct().build(trial_of(case, spellings), 32, Workers()).listing(language)


def assert_agree(judge, trials):
    known = known_bugs(None, judge.targets)
    for trial, verdicts in zip(trials, judge.judge(trials, [TINT, HOST]), strict=True):
        assert verdicts[HOST] is None, (verdicts, write_case(trial.case))
        if isinstance(verdicts[TINT], Unsupported):
            assert verdicts[TINT].reason.endswith(
                ("64", "storage buffers", *map(str, NARROW), *NOT_IN_LANGUAGE["wgsl"])
            )
        elif failures(verdicts):
            screened = screen(Examiner(judge), trial, verdicts, known)
            assert not screened.unexplained.symptoms, (verdicts, write_case(trial.case))


@pytest.mark.parametrize("style", STYLES)
def test_worked_programs_mean_the_same_however_they_are_spelled(direct, style):
    texts = [text for text, _ in (*PROGRAMS.values(), *COOPERATING.values())]
    texts.append(plane_case(PLANE_CASES, (3, 5, 3)))
    assert_agree(direct, [trial_of(read_case(text), STYLES[style]) for text in texts])


@pytest.mark.parametrize("spellings", [{}, {"abstract_literal": 0, "whole_float": 0, "hex_literal": 3}])
def test_edges_on_literals_are_never_errors(direct, spellings):
    cases = [read_case(edge_case(*row[:4], as_literals=True)) for row in EXACT]
    assert_agree(direct, [trial_of(case, spellings) for case in cases])


@pytest.mark.parametrize("profile", ["default", "integrator", "reduce", "gradient", "tape"])
def test_random_programs_agree_with_the_oracle(direct, profile):
    assert_agree(direct, [Trial(generated(9, profile, n)[0]) for n in range(4)])


@pytest.mark.parametrize("profile", ["default", "planes", "types"])
def test_an_operation_has_the_same_type_in_cuda_as_in_the_case(direct, monkeypatch, profile):
    """`auto` would pass another one on, for instance to a reference."""
    template = (
        "template <class T, class U> __device__ constexpr U {}(U value) "
        "{{ static_assert(__is_same(T, U)); return value; }}"
    )
    expression = Printer.expression

    def checked(printer, node):
        code = expression(printer, node)
        if not (isinstance(node, Operation) and isinstance(code.type, Scalar)):
            return code
        name = printer.memoized("exactly", lambda: printer.define("exactly", template.format))
        return replace(code, text=f"{name}<{printer.type_name(code.type)}>({code.text})")

    monkeypatch.setattr(Printer, "expression", checked)
    elect = case_of("out[0] = u32(plane_elect(True))", "out: Output[u32]", "out=unwritten(1)")
    trials = [trial_of(elect, {}), *(Trial(generated(3, profile, n)[0]) for n in range(6))]
    for verdicts in direct.judge(trials, [HOST]):
        assert not failures(verdicts)


SAMPLES = [text for text, _ in (*PROGRAMS.values(), *COOPERATING.values())] + [
    case_text(
        """
        x: f32 = trunc(dot(f32x4(a, 0, 1.5, 2), f32x4(a)))
        k: i32 = 2
        columns: Mut[Array[f32x2, 2]] = [f32x2(x) * x] * 2
        n: Mut[u32] = 3
        grow(columns[1], out)
        columns[0] = columns[1] * f32(plane_max(n))
        while n > 0 and x < 9.0:
            n -= 1
            k: i32 = 0
            out[k] = i32(n) + (k if n > 1 else 5) + i32(columns[0][1])
        """,
        "out: Output[i32], a: f32",
        "out=[0], a=1",
        helpers="def grow(line: Ref[f32x2], sink: Output[i32]):\n    line[0] += f32(sink[0])\n",
    )
]


@pytest.mark.parametrize("spelling", DIRECT_SPELLINGS)
def test_each_spelling_changes_what_is_printed_and_is_in_the_manual(spelling):
    # These only change what another spelling prints.
    needs = {"const_assert": "const_declaration", "let_for_run_time": "run_time_literal"}
    base = {needs[spelling]: EVERYWHERE} if spelling in needs else {}
    assert any(
        printed(case, language, **base) != printed(case, language, **base, **{spelling: EVERYWHERE})
        for case in map(read_case, reversed(SAMPLES))
        for language in ("wgsl", "cuda")
    )
    assert f"`{spelling}`" in (ROOT / "docs/reference/direct.md").read_text()


def test_a_toolchain_gets_the_case_without_the_spellings_that_it_cannot_read(direct):
    case = case_of(
        "line: Mut[i32x2] = i32x2(1)\nline = i32x2(out[0], 2)\nout[0] = line[1]", arguments="out=[0]"
    )
    trial = trial_of(case, dict.fromkeys(["swizzle_assignment", "hex_literal"], EVERYWHERE))
    assert direct.judge([trial], [TINT, NAGA]) == [{TINT: None, NAGA: None}]
    for_tint, for_naga = (direct.build(trial, name).listing("wgsl") for name in (TINT, NAGA))
    assert (".yx =" in for_tint, ".yx =" in for_naga, "0x" in for_naga) == (True, False, True)


def test_only_what_would_be_an_error_is_kept_for_run_time():
    def wgsl(value):
        return printed(case_of(f"out[0] = {value}"), "wgsl")

    assert "output0[0u] = (7i / 2i) << 3u;" in wgsl("(i32(7) / 2) << 3")
    assert "7i / same0(0i)" in wgsl("i32(7) / 0")
    assert "same0(1i) << 31u" in wgsl("i32(1) << 31")


def test_a_choice_does_not_depend_on_other_statements():
    lines = [f"out[0] += {number}" for number in range(20, 40)]
    whole, rest = (
        printed(case_of("\n".join(kept), arguments="out=[0]"), "wgsl", hex_literal=5).splitlines()
        for kept in (lines, lines[7:])
    )
    assert set(rest) < set(whole)
    assert {"0x" in line.partition("+=")[2] for line in rest if "+=" in line} == {True, False}


def test_a_write_to_padding_is_a_wrong_result():
    trial = trial_of(case_of("pass", "out: Output[u32x3]", "out=[(1, 2, 3)] * 2"), {})
    build = Direct().build(trial, 32, Workers())
    artifact = build.artifact("wgsl")
    (dispatch,) = artifact.dispatches
    assert dispatch.spacings == {"out": Spacing(0, 12, 16, 2)}
    data = dispatch.bindings[0].data
    assert compared(outputs_of(Ran(({0: data},)), build, artifact), build.expectation) is None
    damaged = Ran(({0: data[:13] + b"\0" + data[14:]},))
    assert "byte 13 is padding" in compared(outputs_of(damaged, build, artifact), build.expectation).message


def test_the_reducer_keeps_only_the_spelling_that_matters(direct):
    """naga reads no hex float with an `h`."""
    case = case_of("x: f16 = 1.5\nout[0] = x * x", "out: Output[f16]")
    examiner = Examiner(direct)
    spellings = {"hex_literal": EVERYWHERE, "type_alias": 3, "var_for_let": 0, "out_of_order": 0}
    evidence = examiner.examine(validated(replace(case, spellings=spellings)), [NAGA])
    reduced = examiner.reduce(evidence, NAGA, 200, lambda _: None).case
    assert reduced.spellings == {"hex_literal": EVERYWHERE}
    assert "spelling:hex_literal" in examiner.derive(examiner.examine(validated(reduced)), NAGA).needs


def test_a_seeded_fault_leaves_direct_alone(direct):
    trial = trial_of(case_of("out[0] = -out[0]", arguments="out=[2]"), {})
    (verdicts,) = direct.with_faults(["negate-as-not"]).judge([trial], [parse_target("cuda-host"), HOST])
    assert list(map(str, failures(verdicts))) == ["builtin:cuda-host"]


def test_two_compilers_that_fail_on_one_runtime_blame_its_toolchain(direct):
    case = case_of("out[0] = i64(x)", "out: Output[i64], x: u32", "out=[0], x=4294967295")
    examiner, target = Examiner(direct), parse_target("wgpu")
    assert examiner.blame(examiner.examine(validated(case), [target]), target) == "toolchain"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("spell(hex=True)", "`hex` is not a spelling"),
        ("spell(matrix=0)", "True or a number from 1"),
        ("spell(matrix)", "spellings are given as in"),
        ("spell(matrix=True)\nspell(goto=True)", "at most one `spell"),
    ],
)
def test_bad_spellings_are_named(line, cause):
    with pytest.raises(CaseError, match=cause):
        read_case(case_text("pass") + line)


def nested(header, levels):
    return "\n".join([*("    " * level + header for level in range(levels)), "    " * levels + "out[0] += 1"])


@pytest.mark.parametrize(
    ("body", "spellings"),
    [
        (
            "out[0] = i32(dot(u32x4(2147483648), u32x4(2147483648)))",
            ["abstract_literal", "inferred_constructor"],
        ),
        ("if CUBE_POS == 0:\n    sync_cube()", ["linear_index"]),
        *((nested("if out[0] < 5:", levels), ["wrapped_statement"]) for levels in (18, 33)),
        (nested("for k in range(1):", 33), ["break_if", "shadowing"]),
        (
            "if out[0] < 0:\n    pass\n" + "elif out[0] == 7:\n    pass\n" * 40,
            ["wrapped_statement", "if_as_switch"],
        ),
    ],
)
def test_a_shader_at_wgsls_limits_is_valid_or_unsupported(direct, body, spellings):
    trial = trial_of(case_of(body, arguments="out=[0]"), dict.fromkeys(spellings, EVERYWHERE))
    assert not failures(direct.judge([trial], [TINT])[0])


def test_select_never_stands_for_a_conditional_that_skips_a_stray_lane():
    case = case_of(
        "out[0] = lane(i32x2(1), k) if k < 2 else 0",
        "out: Output[i32], k: u32",
        "out=[0], k=9",
        "checked=False",
    )
    assert "select" not in printed(case, "wgsl", select_for_if=EVERYWHERE)


@pytest.mark.parametrize(("size", "has_room"), [(4092, True), (4096, False)])
def test_a_uniform_load_needs_room_in_shared_memory(size, has_room):
    case = case_of(f"tile: Shared[i32, {size}]\ntile[0] = 1\nsync_cube()\nout[0] = tile[0]")
    assert ("workgroupUniformLoad" in printed(case, "wgsl", uniform_load=EVERYWHERE)) == has_room


@pytest.mark.parametrize(
    ("scalar", "body", "spellings"),
    [
        ("f32", "out[0] = 0.0 / x", ["let_for_run_time", "override_scalar"]),
        ("f16", "out[0] = 1.0 / x", ["let_for_run_time", "override_scalar"]),
        ("f32", "out[0] = sqrt(x - 1.0)", ["let_for_run_time", "override_scalar"]),
        ("f32", "v: f32 = 137.0\nout[0] = sinh(v)", ["override_literal"]),
        ("f16", "v: f16 = 60000.0\nout[0] = v * v", ["override_literal"]),
        ("i32", "v: Array[i32, 4] = [x] * 4\nif False:\n    out[0] = v[i32(-1)]", ["let_for_run_time"]),
    ],
)
def test_an_error_that_naga_sees_through_a_let_is_no_new_bug(direct, scalar, body, spellings):
    case = case_of(body, f"x: {scalar}, out: Output[{scalar}]", "x=0, out=unwritten(1)")
    trial = trial_of(case, dict.fromkeys(spellings, EVERYWHERE))
    (verdicts,) = direct.judge([trial], [TINT, NAGA])
    assert verdicts[TINT] is None
    screened = screen(Examiner(direct), trial, verdicts, known_bugs(None, direct.targets))
    assert not screened.unexplained.symptoms


def test_a_let_that_does_not_feed_the_error_does_not_excuse_it(direct):
    """The message comes from the skipped side of a short circuit, whose own entry is left out."""
    known = [bug for bug in known_bugs(None, direct.targets) if bug.name.startswith("naga-let-as-constant")]
    messages = set()
    for salt in range(1, 40):
        case = case_of(
            "v: f32 = 2.0\nout[0] = v * x + f32(i32(1) < 2)", "x: f32, out: Output[f32]", "x=3, out=[0]"
        )
        spellings = {"let_for_run_time": EVERYWHERE, "override_scalar": EVERYWHERE, "skipped_error": salt}
        (verdicts,) = direct.judge([trial := trial_of(case, spellings)], [NAGA])
        if verdicts[NAGA]:
            unexplained = screen(Examiner(direct), trial, verdicts, known).unexplained
            messages.add(unexplained.failure(NAGA).message if unexplained.symptoms else "excused")
    assert "excused" not in messages
    assert all(any(words in message for message in messages) for words in ("by zero", "Float literal"))

"""The real CubeCL, cubek and naga. The tests marked `rust` or `cubecl010` build their drivers."""

import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.cubecl_kernels import disagreements
from cubesmith.compilers.core.compiler import Executed
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.cubecl.macro import _lines
from cubesmith.compilers.cubek.compiler import DRIVER as CUBEK
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.naga.compiler import DRIVER as NAGA
from cubesmith.compilers.plugins.compiler import PluginBuild
from cubesmith.compilers.rust import rustc
from cubesmith.compilers.rust.building import NO_CARGO
from cubesmith.compilers.selection import choose_targets
from cubesmith.harness.campaign.archive import FolderArchive
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.corpus.replay import KNOWN, OK, SKIPPED, UNEXPLAINED, Replayer
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.valid_case import ValidCase, validated
from cubesmith.runtimes.core.artifact import Failure, Unsupported
from cubesmith.triage.corpus import SHIPPED, entries_in, known_bugs
from cubesmith.triage.corpus_entry import load_entry
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.grouping import Grouping
from cubesmith.triage.screening import known_causes, screen
from rust_drivers import DRIVERS, project_of, verdict_of
from support import case_text, cubesmith, shipped, valid_case_of

pytestmark = pytest.mark.slow

SUM = "out[ABSOLUTE_POS] = a[ABSOLUTE_POS] * 3 + k + i32(CUBE_DIM_Z)"


def marked(*names):
    marks = [pytest.mark.cubecl010 if name == "cubecl-0.10" else pytest.mark.rust for name in names]
    return pytest.mark.parametrize(
        "name", [pytest.param(n, marks=m) for n, m in zip(names, marks, strict=True)]
    )


@pytest.mark.rust
def test_the_counters_of_naga_tell_its_writers_apart():
    with closing(Judge(choose_targets(["naga:spirv", "naga:glsl"], True, print, counting=True))) as judge:

        def files_for(target):
            judge.judge([trial := Trial(two_launches())], [parse_target(target)])
            return {branch.file.partition("/src/")[2] for branch in trial.reached}

        first, second, again = map(files_for, ["naga:spirv", "naga:glsl", "naga:glsl"])
        totals = judge.target(parse_target("naga:spirv")).compiler.counters
    assert ("back/spv/block.rs" in first, "back/glsl/writer.rs" in first) == (True, False)
    assert "back/wgsl/writer.rs" not in first  # though the probes used it
    assert "back/glsl/writer.rs" in second - again
    assert {file.split("-")[0] for file in totals} == {"naga"}


def two_launches():
    text = case_text(SUM, "a: Input[i32], out: Output[i32], k: i32", "a=[1, 2], out=unwritten(2), k=-7")
    return validated(read_case(text + "launch(main(a=[4, 5], out=unwritten(2), k=1), cube_dim=(1, 1, 2))\n"))


def checkout_with(folder, crates):
    for crate, manifest in crates.items():
        (folder / crate).mkdir(parents=True, exist_ok=True)
        (folder / crate / "Cargo.toml").write_text(manifest)
    return folder


def test_without_cargo_only_these_are_missing(tmp_path):
    bare = {"PATH": str(Path(sys.executable).parent), "CUBESMITH_CACHE": str(tmp_path)}
    (path := tmp_path / "a.case").write_text(case_text("out[0] = 1"))
    assert cubesmith("doctor", "--system-toolchains", **bare).stdout.count(f"missing  {NO_CARGO}") == len(
        DRIVERS
    )
    assert cubesmith("run", path, "--targets", "nvrtc", **bare).returncode == 0
    refused = cubesmith("run", path, "--targets", "cubecl:nvrtc", **bare)
    assert (refused.returncode, NO_CARGO in refused.stderr) == (2, True)


@pytest.mark.parametrize("name", ["cubecl", "cubek", "naga"])
def test_a_folder_that_is_no_checkout_is_named(name, tmp_path):
    done = cubesmith("fuzz", "--plugin", f"{name}={tmp_path}", cwd=tmp_path)
    assert (done.returncode, f"{tmp_path} is no checkout of" in done.stderr) == (2, True)


@pytest.mark.parametrize("name", DRIVERS)
def test_a_checkout_replaces_every_pinned_crate(name, tmp_path):
    inherited = 'package = { name = "naga", version.workspace = true }\ndependencies.cubecl.workspace = true'
    workspace = 'workspace.package.version = "7.0.0"\nworkspace.dependencies.cubecl.path = "vendor/cubecl"'
    crates = dict.fromkeys(["crates/cubecl-core", "crates/cubek-reduce", "naga"], inherited)
    folder = checkout_with(tmp_path / 'my "checkout"', {".": workspace, **crates})
    checkout = DRIVERS[name].checkout_in(folder)
    manifest = tomllib.loads(DRIVERS[name].manifest_for(checkout))
    theirs = [pin for crate, pin in manifest["dependencies"].items() if crate.startswith(("cube", "naga"))]
    assert checkout.version == "7.0.0"
    assert theirs and all(Path(pin["path"]).is_relative_to(folder) for pin in theirs)
    assert Path(manifest["bin"][0]["path"]).is_file() and Path(manifest["package"]["build"]).is_file()


def test_the_drivers_of_cubecl_and_cubek_can_share_what_they_build():
    def locked(driver):
        packages = tomllib.loads((driver.folder / "Cargo.lock").read_text())["package"]
        return {(package["name"], package["version"]) for package in packages if "source" in package}

    assert {name for name, _ in locked(DRIVERS["cubecl"]) - locked(CUBEK)} <= {"cubecl-cpp"}


@pytest.mark.rust
def test_a_checkout_whose_api_has_moved_is_told_which_revisions_work(tmp_path):
    features = "".join(
        f"{name} = []\n"
        for name in tomllib.loads((NAGA.folder / "Cargo.toml").read_text())["dependencies"]["naga"][
            "features"
        ]
    )
    package = (
        '[package]\nname = "naga"\nversion = "99.0.0"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[features]\n'
    )
    (checkout_with(tmp_path, {"naga": package + features}) / "naga/lib.rs").touch()
    done = cubesmith("fuzz", "--plugin", f"naga={tmp_path}", cwd=tmp_path)
    assert done.returncode == 2
    assert all(words in done.stderr for words in ("99.0.0", NAGA.revisions, "unresolved import"))


@marked(*DRIVERS)
def test_the_driver_is_formatted_and_passes_clippy(name):
    formatted = subprocess.run(
        ["cargo", "fmt", "--check"], cwd=DRIVERS[name].folder, capture_output=True, text=True
    )
    for done in (
        formatted,
        project_of(DRIVERS[name]).cargo("clippy", "--locked", "--", "--deny", "warnings"),
    ):
        assert done.returncode == 0, done.stdout + done.stderr


@marked("cubecl", "cubecl-0.10")
def test_the_driver_conforms(name):
    targets = [f"{name}:wgpu", f"{name}:cuda-host", *["cubecl:native-wgpu"] * (name == "cubecl")]
    done = cubesmith("check-plugin", "--targets", ",".join(targets), "--programs", 8)
    assert done.returncode == 0, done.stdout + done.stderr


@marked(*DRIVERS)
def test_each_bug_shows_on_the_targets_that_it_names(name):
    with closing(Judge(choose_targets([name], True, print))) as judge:
        names = [str(target) for target in judge.targets if target.runtime not in ("dawn", "cuda")]
        judge.targets = {target: judge.target(target) for target in map(parse_target, names)}
        listed = [entry for entry in entries_in(SHIPPED) if not entry.expected.keys().isdisjoint(names)]
        assert listed
        known = known_bugs(None, judge.targets)
        for entry in listed:
            failing = [
                target for target in judge.targets if entry.expected.get(str(target), "pass") != "pass"
            ]
            shows = any(entry.affects(target, judge.target(target).versions) for target in failing)
            result = Replayer(judge, () if shows else known).entry(entry)
            assert result.status in ([KNOWN] if shows else [OK, SKIPPED, KNOWN]), (entry.name, result.remarks)
            assert not [text for _, text in result.remarks if UNEXPLAINED in text], entry.name


@marked("cubecl", "cubecl-0.10")
def test_ordinary_kernels_give_what_the_driver_gives(name):
    compared, differing = disagreements(name)
    assert (compared > 2, differing) == (True, [])


@pytest.mark.rust
def test_every_target_takes_two_launches_of_one_kernel(real):
    targets = [target for target in real.targets if target.compiler != "cubek"]
    assert real.judge([Trial(two_launches())], targets) == [dict.fromkeys(targets)]


@pytest.mark.rust
def test_spirv_val_allows_what_the_device_does(real):
    counting = valid_case_of("out[0] = count_ones(k)", "out: Output[u64], k: u64", "out=[0], k=7")
    assert verdict_of(real, "cubecl:spirv", counting) is None


@pytest.mark.rust
@pytest.mark.parametrize("sizes", ["a: 8, out: 2", "a: 2, out: 1", "a: 1"])
def test_cubecl_gathers_and_splits_lines_of_other_sizes(real, sizes):
    body = "out[0] = a[1]\nout[0][len(a)] += a[0][3]\nout[u32(out[0][0]) - 4] = out[0] + a[0]"
    arguments = "a=[(1, 2, 3, 4), (5, 6, 7, 8)], out=unwritten(2)"
    valid = valid_case_of(body, "a: Input[i32x4], out: Output[i32x4]", arguments, f"line_sizes={{{sizes}}}")
    for target in ("cubecl:cuda-host", "cubecl:native-cpu", "cubecl:macro"):
        assert verdict_of(real, target, valid) is None, target
    program = (
        real.target(parse_target("cubecl:cuda-host")).build(Trial(valid), real.workers).attachments("cuda")
    )
    assert "input0: &[Vector<i32, Const<4>>]" not in program["kernel.rs"]


@pytest.mark.rust
def test_the_cpu_runtime_gets_no_barrier(real):
    assert isinstance(verdict_of(real, "cubecl:native-cpu", valid_case_of("sync_cube()")), Unsupported)


@pytest.mark.rust
def test_each_constant_that_is_not_finite_is_known_by_the_words_of_naga_and_of_tint():
    with closing(Judge(choose_targets(["cubecl:wgpu", "cubecl:dawn"], True, print))) as judge:
        known = known_bugs(None, judge.targets)
        for constant in ("sqrt(-1.0)", "log(0.0)", "exp(200.0)"):
            trial = Trial(valid_case_of(f"unused: Mut[f32] = {constant}"))
            _, causes = known_causes(Examiner(judge), trial, judge.judge([trial])[0], known)
            assert causes == dict.fromkeys(judge.targets, ("cubecl-infinite-constant",))


@pytest.mark.rust
def test_a_lost_device_costs_no_later_case(real):
    invalid = ValidCase(load_entry(shipped("cubecl-spirv-undefined-phi-operand")).case)
    assert "spirv-val refuses" in verdict_of(real, "cubecl:native-spirv", invalid).message
    assert verdict_of(real, "cubecl:native-spirv", two_launches()) is None


@pytest.mark.rust
def test_a_macro_that_differs_from_the_driver_is_launched_and_judged(real, monkeypatch):
    outputs_of = rustc.outputs_of

    def changed(old, new):
        monkeypatch.setattr(
            rustc, "outputs_of", lambda texts, *rest: outputs_of([t.replace(old, new) for t in texts], *rest)
        )
        return verdict_of(real, "cubecl:macro", two_launches())

    assert changed("* 3i32", "* 4i32").kind == "wrong-result"
    assert changed("* 3i32", "* 3i32 * i32::cast_from(CUBE_COUNT_X)") is None
    assert changed("* 3i32", "* true").message.startswith("rustc refuses the kernel")


STRUCTS = """
class Inner:
    line: i32x2
    words: Array[i32, 2]

class Outer:
    inner: Inner
    count: i32

def change(r: Ref[Outer], k: u32):
    old: Outer = r
    r.inner.line[k] = 3
    r.inner.words[k] += 4
    r = Outer(old.inner, 9) if k == 5 else r
"""


@pytest.mark.rust
@pytest.mark.parametrize("target", ["cubecl:cuda-host", "cubecl:native-wgpu", "cubecl:macro"])
def test_cubecl_takes_nested_structs(real, target):
    body = (
        "t: Mut[Outer] = Outer(Inner(i32x2(1), [1, 2]), 7)\nchange(t, k)\n"
        "out[0] = t.inner.line[1] * 100 + t.inner.words[1] * 10 + t.count"
    )
    text = case_text(body, "out: Output[i32], k: u32", "out=[0], k=1", helpers=STRUCTS)
    valid = validated(read_case(text))
    assert valid.expectation.launches[0]["out"].values.tolist() == [367]
    assert verdict_of(real, target, valid) is None


@pytest.mark.rust
def test_a_reproducer_for_cubek_prints_the_wrong_results(real):
    target, valid = (
        real.target(parse_target("cubek:native-spirv")),
        ValidCase(load_entry(shipped("cubek-top-k-of-masked-plane")).case),
    )
    failure = verdict_of(real, "cubek:native-spirv", valid)
    program = target.reproducer(Trial(valid), failure, real.workers).attachments["reduce.rs"]
    (printed,) = rustc.outputs_of([program], project_of(CUBEK), dict(target.compiler.source.environment), 60)
    assert printed == f"[{', '.join(wrong.actual for wrong in failure.differences)}]\n"


@pytest.mark.rust
def test_a_needless_layout_hides_no_wrong_result(real):
    def verdict(value):
        body = f"tile: Shared[i32, 1]\ntile[0] = k\nout[0] = {value}"
        return verdict_of(
            real, "naga:spirv", valid_case_of(body, "out: Output[u64], k: i32", "out=[0], k=-1")
        )

    assert "explicit layout" in verdict("u64(tile[0] + 2)").message
    assert verdict("u64(tile[0])").kind == "wrong-result"  # naga widens it without its sign


@pytest.mark.rust
def test_what_a_writer_lacks_is_unsupported(real):
    half = valid_case_of("out[0] = 1.0", "out: Output[f16]")
    assert [type(verdict_of(real, f"naga:{route}", half)) for route in ("glsl", "spirv")] == [
        Unsupported,
        type(None),
    ]
    assert not isinstance(verdict_of(real, "cubek:native-wgpu", half), Failure)


@pytest.mark.rust
def test_the_rule_of_one_reduce_problem_fits_no_other_bug(real):
    examiner, target = Examiner(real), parse_target("cubek:native-spirv")
    wrong = [entry for entry in entries_in(SHIPPED / "cubek") if "wrong-result" in entry.expected.values()]
    for entry in wrong:
        trial = Trial(ValidCase(entry.case))
        failing = examiner.evidence_from(trial, real.until_failure(trial, [target], is_flaky=True))
        rule = examiner.derive(failing, target).rule
        fitting = [other for other in wrong if examiner.survey(other.case, target).has_shape(rule)]
        assert entry in fitting
        assert len({other.counted_under or other.name for other in fitting}) == 1


@pytest.mark.rust
def test_a_new_bug_in_a_problem_is_not_reduced_to_a_known_one(real, monkeypatch, tmp_path):
    run, target = PluginBuild.run, parse_target("cubek:native-spirv")

    def with_wrong_top_k(build, *arguments):
        outcome = run(build, *arguments)
        if build._valid.case.k > 1 and isinstance(outcome, Executed):
            return Executed({0: {"output": b"\x55" * len(outcome.outputs[0]["output"])}})
        return outcome

    monkeypatch.setattr(PluginBuild, "run", with_wrong_top_k)
    text = "reduce(topk, u32, shape=(2, 1, 3, 2), axis=2, k=2, values=[1] * 12, routine=plane)"
    trial = Trial(validated(read_case(f"format = 1\n{text}")))
    examiner, targets = Examiner(real), {target: real.target(target)}
    known, plan = known_bugs(tmp_path, targets), Plan(1, "default", real.targets, tmp_path, 1, None, 1, 30)
    grouping = Grouping(examiner, known, FolderArchive(plan, real), 1000, None)
    grouping.add(0, screen(examiner, trial, real.judge([trial], [target])[0], known))
    assert len(grouping.ledger.new) == 1


@pytest.mark.rust
@pytest.mark.parametrize("layout", ["shape=(8, 3), strides=(1, 8)", "shape=(2, 2, 3, 2)"])
def test_an_audit_does_not_turn_a_problem_into_another_known_bug(real, tmp_path, layout):
    target = parse_target("cubek:native-spirv")
    text = f"reduce(argtopk, u32, {layout}, axis=1, k=2, values=[0] * 24, routine=unit)"
    trial = Trial(validated(read_case(f"format = 1\n{text}")))
    known = known_bugs(tmp_path, {target: real.target(target)})
    _, causes = known_causes(Examiner(real), trial, real.judge([trial], [target])[0], known)
    assert causes == {target: ("cubek-top-k-in-narrower-lines",)}


@pytest.mark.rust
def test_a_complaint_about_layout_does_not_spoil_a_prediction(real, tmp_path):
    target = parse_target("naga:spirv")
    body = "tile: Shared[i32, 1]\ntile[0] = k\nout[0] = u64(tile[0])"
    trial = Trial(valid_case_of(body, "out: Output[u64], k: i32", "out=[0], k=-1"))
    known = known_bugs(tmp_path, {target: real.target(target)})
    screened = screen(Examiner(real), trial, real.judge([trial], [target])[0], known)
    assert [(claim.cause, claim.grounds) for claim in screened.claims] == [
        ("naga-mixed-sign-widening", "prediction")
    ]


@pytest.mark.rust
@pytest.mark.parametrize("value", ["k << (1 + u32(i32(-1) >> 2))", "(-1 | zero()) >> 1"])
def test_a_wrong_fold_is_known_before_an_undefined_shift_and_after_a_call(real, tmp_path, value):
    target, helper = parse_target("cubecl:metal"), "def zero() -> i32:\n    return 0\n"
    text = case_text(f"out[0] = {value}", "out: Output[i32], k: i32", "out=[0], k=1", helpers=helper)
    trial, known = Trial(validated(read_case(text))), known_bugs(tmp_path, {target: real.target(target)})
    _, causes = known_causes(Examiner(real), trial, real.judge([trial], [target])[0], known)
    assert causes == {target: ("cubecl-constant-right-shift",)}


@pytest.mark.rust
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if yes():\n    return\nout[0] = 1", "code-after-terminate"),
        ("if True or k > 0:\n    return\nout[0] = 1", "code-after-terminate"),
        ("for n in range(i32(1)):\n    out[0] = (i32x2(n, -1) >> 1)[1]", "constant-right-shift"),
        ("out[0] = i32(round(0.5 if yes() else f32(k)))", "constant-round"),
        ("if k == 0:\n    out[0] = i32(clamp(f16(0.0), 0.0, -1.0))", "folds-guarded-clamp"),
    ],
)
def test_a_bug_of_constants_is_known_however_they_are_written(real, tmp_path, body, cause):
    target, helper = parse_target("cubecl:cuda-host"), "def yes() -> bool:\n    return True\n"
    text = case_text(body, "out: Output[i32], k: i32", "out=[0], k=1", helpers=helper)
    trial, known = Trial(validated(read_case(text))), known_bugs(tmp_path, {target: real.target(target)})
    _, causes = known_causes(Examiner(real), trial, real.judge([trial], [target])[0], known)
    assert causes == {target: (f"cubecl-{cause}",)}


def test_the_macro_must_keep_the_order_of_statements():
    def source(*lines):
        return _lines("\n".join(lines))

    kernel = 'extern "C" __global__ void kernel() {'
    assert source("struct a;", "struct b;", kernel, "v7 = 1;") == source(
        "struct b;", "struct a;", kernel, "v9 = 1;"
    )
    assert source(kernel, "x = 1;", "__syncthreads();") != source(kernel, "__syncthreads();", "x = 1;")

import json
import subprocess
from itertools import count

import pytest

from cubesmith.compilers.faults.catalog import FAULTS
from cubesmith.generators.programs import generated
from cubesmith.harness.cli.fuzz import fresh_folder
from cubesmith.harness.text import printable, seconds_in
from cubesmith.language.text.reader import load_case
from cubesmith.language.traversal import statements
from programs import PROGRAMS
from support import case_text, cubesmith, shipped, summary_in

pytestmark = pytest.mark.slow

HOST = ("--targets", "cuda-host")
NEGATION = ("--inject", "negate-as-not")


def test_a_clean_campaign_writes_its_summary_and_is_not_overwritten(tmp_path):
    done = cubesmith(
        "fuzz",
        "--targets",
        "nvrtc,builtin:cuda-host",
        "--profile",
        "lines",
        "--seed",
        1,
        "--programs",
        11,
        "--out",
        tmp_path,
    )
    summary = summary_in(tmp_path)
    assert done.returncode == 0
    assert (summary["format"], summary["programs"], summary["findings"], summary["errors"]) == (1, 11, [], [])
    assert {name: (t["passed"], t["executes"]) for name, t in summary["targets"].items()} == {
        "builtin:cuda-host": (11, True),
        "builtin:nvrtc": (11, False),
    }
    assert list(summary["seconds"]) == ["generate", "oracle", "compile", "toolchain", "compare", "reduce"]
    assert summary["features"]["statement:assign"] == 11
    again = cubesmith("fuzz", "--out", tmp_path)
    assert (again.returncode, summary_in(tmp_path)) == (2, summary)


def test_a_campaign_with_no_seed_draws_one_and_tells_it(tmp_path):
    seeds = set()
    for out in (tmp_path / "first", tmp_path / "second"):
        done = cubesmith("fuzz", *HOST, "--programs", 1, "--reduce-budget", 0, "--out", out)
        seeds.add(seed := summary_in(out)["seed"])
        assert f"Seed {seed}" in done.stderr
    assert len(seeds) == 2


def test_campaigns_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [fresh_folder("noon-7") for _ in range(3)]
    assert [folder.name for folder in folders] == ["noon-7", "noon-7.2", "noon-7.3"]
    out = tmp_path / "cubesmith-out"
    assert sorted(out.iterdir()) == [out / ".gitignore", *(folder.resolve() for folder in folders)]


@pytest.fixture(scope="module")
def seed():
    """`face_forward` is lowered to a negation, and would give a finding of its own."""

    def has_it(seed, program):
        return "face_forward" in generated(seed, "default", program, trusting=True)[0].features

    return next(seed for seed in count(1) if not any(has_it(seed, program) for program in range(20)))


@pytest.fixture(scope="module")
def faulty(tmp_path_factory, seed):
    """The same faulty campaign with one job and with two."""
    folders = [tmp_path_factory.mktemp("it's a campaign") for _ in range(2)]
    for jobs, folder in enumerate(folders, start=1):
        done = cubesmith(
            "fuzz", *HOST, *NEGATION, "--seed", seed, "--programs", 20, "--jobs", jobs, "--out", folder
        )
        assert done.returncode == 1, done.stderr
    return folders


def test_a_finding_is_small_counted_and_saved_with_its_source_and_command(faulty):
    summary = summary_in(faulty[0])
    (finding,) = summary["findings"]
    path = faulty[0] / finding["case"]
    assert (finding["kind"], finding["stage"], finding["known"]) == ("wrong-result", "cuda emitter", None)
    assert finding["count"] == summary["targets"]["builtin:cuda-host"]["failed"] > 1
    assert finding["statements"] == len(statements(load_case(path))) <= 2
    assert ")!" in path.with_suffix(".cu").read_text()
    assert subprocess.run(["sh", path.with_name("reproduce.sh")], cwd="/").returncode == 1
    assert cubesmith("run", path, *HOST).returncode == 0


def test_findings_do_not_depend_on_the_number_of_jobs(faulty):
    (first,), (second,) = (summary_in(folder)["findings"] for folder in faulty)
    assert first["programs"] == second["programs"]
    assert load_case(faulty[0] / first["case"]) == load_case(faulty[1] / second["case"])


def test_a_finding_goes_into_the_users_corpus_and_replays(faulty, tmp_path):
    add = ("corpus", "add", faulty[0] / "findings/001", "--name", "mine", *HOST)
    assert cubesmith(*add, cwd=tmp_path).returncode == 0
    assert "exists already" in cubesmith(*add, cwd=tmp_path).stderr
    assert any(
        line.startswith("mine ") for line in cubesmith("corpus", "list", cwd=tmp_path).stdout.splitlines()
    )
    assert cubesmith("replay", "cubesmith-corpus", *HOST, cwd=tmp_path).stdout == "ok       mine\n1 ok\n"
    assert cubesmith("replay", faulty[0], *HOST, *NEGATION).returncode == 1


def test_a_known_bug_does_not_fail_a_campaign_unless_asked_to(tmp_path, seed):
    (entry := tmp_path / "corpus/negation").mkdir(parents=True)
    (entry / "kernel.case").write_text((shipped("negate-as-not") / "kernel.case").read_text())
    origin = {"kind": "toolchain", "trigger": ["negate"]}
    record = {
        "format": 1,
        "class": "c",
        "cause": "c",
        "origin": origin,
        "expected": {"builtin:cuda-host": "wrong-result"},
    }
    (entry / "entry.json").write_text(json.dumps(record))
    fuzz = ("fuzz", *HOST, *NEGATION, "--seed", seed, "--programs", 8, "--corpus", entry.parent)
    assert cubesmith(*fuzz, "--out", tmp_path / "a").returncode == 0
    assert [finding["known"] for finding in summary_in(tmp_path / "a")["findings"]] == ["negation"]
    assert (
        cubesmith(
            *fuzz, "--no-known", "--max-findings", 1, "--reduce-budget", 5, "--out", tmp_path / "b"
        ).returncode
        == 1
    )
    assert summary_in(tmp_path / "b")["programs"] < 8


def test_reduce_leaves_the_original_and_saves_other_failures(tmp_path):
    body = "out[1] = -out[1]\nout[0] = lane(min(i32x2(out[0]), i32x2(1)), 0)"
    (path := tmp_path / "big.case").write_text(text := case_text(body, arguments="out=[5, 6]"))
    done = cubesmith("reduce", path, *HOST, *NEGATION, "--inject", "undeclared-result")
    assert (done.returncode, path.read_text()) == (1, text)
    assert len(statements(load_case(tmp_path / "big.reduced.case"))) == 1
    assert "wrong-result" in cubesmith("run", tmp_path / "big.reduced.other-1.case", *HOST, *NEGATION).stdout
    assert cubesmith("reduce", path, *HOST).returncode == 0


def test_faults_are_listed_by_name_and_scored():
    assert [line.split()[0] for line in cubesmith("faults", "list").stdout.splitlines()] == list(FAULTS)
    found = cubesmith("faults", "score", "mutable-as-immutable", "--seeds", 1, "--seed", 1, *HOST)
    assert (found.returncode, found.stdout.splitlines()[1].split()[:2]) == (
        0,
        ["mutable-as-immutable", "1/1"],
    )
    missed = cubesmith(
        "faults", "score", "negate-as-not", "--seeds", 1, "--programs", 2, "--targets", "nvrtc"
    )
    assert (missed.returncode, missed.stdout.splitlines()[1].split()[:2]) == (1, ["negate-as-not", "0/1"])


@pytest.mark.parametrize(
    ("stage", "sign"), [("ir", "binding output_0"), ("cuda", "__global__"), ("wgsl", "@compute")]
)
def test_emit_prints_a_stage(stage, sign, tmp_path):
    (path := tmp_path / "a.case").write_text(PROGRAMS["units diverge"][0])
    assert sign in cubesmith("emit", path, "--to", stage).stdout


@pytest.mark.parametrize("command", ["run", "emit", "reduce", "replay"])
def test_an_invalid_case_gets_one_message_and_status_2(command, tmp_path):
    (path := tmp_path / "a.case").write_text(case_text("out[0] += 1"))
    done = cubesmith(command, path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"{path}:4: unit 0 reads `out[0]` before it is written\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "missing.case"], "missing.case:1: cannot read the file"),
        (["fuzz", "--targets", "opencl"], "unknown runtime or compiler 'opencl'"),
        (["fuzz", "--targets", "other:wgpu"], "unknown compiler 'other'"),
        (["fuzz", "--profile", "fast"], "unknown profile 'fast'"),
        (["fuzz", "--inject", "gremlin"], "unknown fault 'gremlin'"),
        (["fuzz", "--time", "soon"], "--time takes a time"),
        (["fuzz", "--programs", "0"], "--programs"),
        (["fuzz", "--shard", "0/4"], "I from 1 to N"),
        (["fuzz", "--shard", "3/4", "--programs", "2"], "counts all shards"),
        (["fuzz", "--since", __file__], "has no summary.json"),
        (["report", "."], "holds no campaign"),
        (["bench", "--jobs", "many"], "--jobs takes numbers"),
        (["corpus", "add", shipped("negate-as-not"), "--name", "../up", "--cause", "x"], "an entry's name"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_nothing_behind(arguments, cause, tmp_path):
    done = cubesmith(*arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_missing_target_is_left_out_by_default_and_an_error_by_name(tmp_path):
    (path := tmp_path / "a.case").write_text(case_text("out[0] = 1"))
    default, named = (
        cubesmith("run", path, CXX="/no/compiler"),
        cubesmith("run", path, *HOST, CXX="/no/compiler"),
    )
    assert (default.returncode, named.returncode) == (0, 2)
    assert "Leaving out builtin:cuda-host" in default.stderr
    assert "builtin:nvrtc: passed (compile only)" in default.stdout
    assert "/no/compiler" in named.stderr
    doctor = cubesmith("doctor", CXX="/no/compiler").stdout
    assert "cuda-host  missing" in doctor
    assert "nvrtc      works    nvrtc 13." in doctor


def test_times_and_control_characters():
    assert [seconds_in(text, "--time") for text in ("90", "1.5m", "1h30m")] == [90, 90, 5400]
    assert printable("a\x1b[2Jb\n") == "a\\x1b[2Jb\n"

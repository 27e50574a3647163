"""cubesmith removes and replaces only what it wrote, and a damaged or partial result is never a pass."""

import json
import os
import resource
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from support import COMMAND, ENVIRONMENT, ROOT, case_text, cubesmith, shipped, summary_in

pytestmark = pytest.mark.slow

SOUND = (
    "fuzz",
    "--targets",
    "cuda-host",
    "--profile",
    "arithmetic",
    "--jobs",
    1,
    "--seed",
    1,
    "--programs",
    4,
)
FAULTY = (*SOUND, "--programs", 12, "--inject", "negate-as-not", "--max-findings", 1)
NOTES = ("findings/notes.md", "findings/001/notes.md", "findings/001/mine.cu", "findings/001/report/log.txt")
NOTES += ("findings/007/notes.md", "findings/007/.notes.2024.tmp", "findings/001/kernel.reduced.case")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    assert cubesmith(*FAULTY, "--out", folder / "red").returncode == 1
    for shard in (1, 2):
        assert cubesmith(*SOUND, "--shard", f"{shard}/2", "--out", folder / f"green/{shard}").returncode == 0
    return folder


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def write_notes(folder):
    for name in NOTES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("mine")


def with_largest_file(size, *arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )


@pytest.mark.parametrize("name", ["junit.xml", "summary.md", "report.html", "protocol-error.case"])
def test_a_campaign_refuses_a_folder_in_which_it_would_replace_a_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = cubesmith(*SOUND, "--out", tmp_path)
    assert (done.returncode, f"holds {name}" in done.stderr, contents(tmp_path)) == (2, True, {name: b"mine"})


def test_a_resume_keeps_notes_rebuilds_a_record_and_clears_an_unrecorded_finding(runs, tmp_path):
    out = shutil.copytree(runs / "red", tmp_path / "out")
    shutil.copytree(out / "findings/001", out / "findings/007")
    write_notes(out)
    (record := out / "findings/001/finding.json").write_text("{")
    assert cubesmith(*FAULTY, "--out", out).returncode == 1
    assert set(NOTES) <= set(contents(out))
    assert set(contents(out / "findings/007")) == {"notes.md", ".notes.2024.tmp"}
    assert json.loads(record.read_text())["faults"] == ["negate-as-not"]


def test_a_repeated_report_removes_its_own_findings_and_nothing_else(runs, tmp_path):
    cubesmith("report", runs / "red", "--out", tmp_path)
    write_notes(tmp_path)
    assert cubesmith("report", runs / "green", "--out", tmp_path).returncode == 0
    assert {name for name in contents(tmp_path) if name.startswith("findings")} == set(NOTES)


def test_a_report_that_cannot_be_written_leaves_the_earlier_one_whole(runs, tmp_path):
    cubesmith("report", runs / "red", "--out", tmp_path)
    before = contents(tmp_path)
    done = with_largest_file(2048, "report", runs / "red", runs / "green", "--out", tmp_path)
    assert (done.returncode, "File too large" in done.stderr, contents(tmp_path)) == (2, True, before)


def test_a_page_replaces_only_a_page_of_ours(runs, tmp_path):
    command = "report", runs / "green", "--out", (page := tmp_path / "index.html")
    assert [cubesmith(*command).returncode for _ in range(2)] == [0, 0]
    page.write_text("mine")
    assert (cubesmith(*command).returncode, page.read_text()) == (2, "mine")


def test_a_page_does_not_replace_that_of_another_campaign(runs, tmp_path):
    before = contents(red := shutil.copytree(runs / "red", tmp_path / "red"))
    done = cubesmith("report", runs / "green", "--out", red / "report.html")
    assert (done.returncode, contents(red)) == (2, before)
    assert cubesmith("report", red, "--out", red / "report.html").returncode == 1


def test_a_reproducer_replaces_only_a_reproducer_of_ours(tmp_path):
    command = "reproducer", shipped("negate-as-not"), "--targets", "cuda-host", "--out", tmp_path
    assert [cubesmith(*command).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "builtin-cuda-host/report.md").write_text("mine")
    before = contents(tmp_path)
    assert (cubesmith(*command).returncode, contents(tmp_path)) == (2, before)


def test_the_case_of_a_fixed_finding_outlives_every_later_report(runs, tmp_path):
    cubesmith("report", runs / "red", "--out", tmp_path)
    case = (tmp_path / "findings/001/kernel.case").read_bytes()
    for _ in range(2):
        assert cubesmith("report", runs / "green", "--since", tmp_path, "--out", tmp_path).returncode == 0
        assert list(contents(tmp_path / "fixed").values()) == [case]
    replay = "replay", tmp_path / "fixed", "--targets", "cuda-host"
    assert (cubesmith(*replay).returncode, cubesmith(*replay, "--inject", "negate-as-not").returncode) == (
        0,
        1,
    )


def test_a_report_that_lacks_a_shard_is_no_pass(runs, tmp_path):
    done = cubesmith("report", runs / "green/1", "--out", tmp_path)
    assert (done.returncode, "A shard is missing" in done.stdout) == (2, True)
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"


def test_a_campaign_that_has_lost_its_summary_is_named(runs, tmp_path):
    every = shutil.copytree(runs, tmp_path / "runs")
    (every / "red/summary.json").unlink()
    done = cubesmith("report", every, "--out", tmp_path / "out")
    assert (done.returncode, "red is a campaign that has lost" in done.stderr) == (2, True)


def test_a_corpus_folder_that_has_lost_its_entry_is_named_and_still_replayed(tmp_path):
    (lost := tmp_path / "cubesmith-corpus/lost").mkdir(parents=True)
    shutil.copy(shipped("negate-as-not") / "kernel.case", lost)
    assert "lost is no entry" in cubesmith("corpus", "list", cwd=tmp_path).stderr
    plugin = f"mine={ROOT}/examples/tiny_compiler.py:TinyCompiler"
    replayed = cubesmith("replay", "--plugin", plugin, "--targets", "mine:nvrtc", cwd=tmp_path)
    assert "ok       cubesmith-corpus/lost/kernel.case" in replayed.stdout


def test_a_limit_on_the_size_of_files_is_no_finding(tmp_path):
    stopped = with_largest_file(24 << 10, *SOUND, "--out", tmp_path)
    assert (stopped.returncode, "ulimit -f" in stopped.stderr) == (2, True), stopped.stderr
    assert cubesmith(*SOUND, "--out", tmp_path).returncode == 0
    assert summary_in(tmp_path)["programs"] == 4


def test_a_refusal_that_quotes_a_full_disk_is_a_refusal(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    name, version, features, own_runtimes = 'mine', '1', (), {'cpu': {'executes': True}}\n"
        "    def run(self, *_): return {'status': 'rejected', 'message': 'No space left on device'}\n"
    )
    (tmp_path / "one.case").write_text(case_text("out[0] = 1"))
    done = cubesmith("run", "one.case", "--plugin", "mine=mine.py:Mine", cwd=tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "mine:cpu: rejected")


def test_a_folder_whose_name_is_not_utf_8_takes_a_finding_whose_command_works(tmp_path):
    out = tmp_path / os.fsdecode(b"caf\xe9")
    assert cubesmith(*FAULTY, "--out", out).returncode == 1
    (finding,) = summary_in(out)["findings"]
    again = subprocess.run(finding["command"], shell=True, env=ENVIRONMENT, capture_output=True, text=True)
    assert (again.returncode, "wrong-result" in again.stdout) == (1, True)
    assert cubesmith("report", out, "--out", out.with_name(f"{out.name}-report")).returncode == 1

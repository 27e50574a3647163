"""1 is only ever a finding or a failing case, and 0 only a run that tested what it was asked to."""

import os
import subprocess
from xml.etree import ElementTree

import pytest

from cubesmith.harness.records.summary import InternalError, Summary
from cubesmith.harness.report.junit import junit_xml
from cubesmith.triage.storage import load
from support import COMMAND, ENVIRONMENT, ROOT, case_text, cubesmith, shipped, summary_in

STORED = ROOT / "tests/stored/campaign-format-1"


def judged(passed, unsupported):
    def change(summary):
        other = summary.targets["other:cpu"] = load(STORED / "summary.json", Summary).targets[
            "builtin:cuda-host"
        ]
        other.passed, other.failed, other.unsupported = passed, 0, unsupported

    return change


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (lambda summary: None, (0, "No new findings")),
        (lambda s: s.errors.append(InternalError(program=1, message="oops")), (3, "cubesmith itself failed")),
        (lambda summary: setattr(summary.parts[0], "finished", False), (2, "It was cut short")),
        (judged(0, 5), (2, "Next to nothing was judged on other:cpu")),
        (judged(10, 990), (2, "Next to nothing was judged on other:cpu")),
        (judged(0, 3), (0, "No new findings")),
        (judged(100, 900), (0, "No new findings")),
    ],
)
def test_what_is_no_pass_says_why_unless_there_is_a_finding(change, verdict):
    change(summary := load(STORED / "summary.json", Summary))
    assert summary.verdict == (1, "1 new finding")
    summary.findings = []
    assert summary.verdict == verdict
    assert ElementTree.fromstring(junit_xml(summary, STORED)).get("errors") == str(int(verdict[0] != 0))


def with_broken_generator(tmp_path, *arguments):
    """In every process, for every program but the first."""
    (tmp_path / "sitecustomize.py").write_text(
        "from cubesmith.generators import programs\n"
        "draw = programs.seeded_draw\n"
        "programs.seeded_draw = lambda *given: 1 / 0 if given[2] else draw(*given)\n"
    )
    return cubesmith(
        *arguments, cwd=tmp_path, PYTHONPATH=f"{tmp_path}{os.pathsep}{ENVIRONMENT['PYTHONPATH']}"
    )


@pytest.mark.slow
def test_a_fault_of_ours_has_a_status_of_its_own(tmp_path):
    campaign = "fuzz", "--targets", "cuda-host", "--seed", 1, "--programs", 3, "--jobs", 1, "--out", "out"
    for command in (campaign, ("report", "out"), ("generate", "--program", 1)):
        done = with_broken_generator(tmp_path, *command)
        assert (done.returncode, "cubesmith itself failed" in done.stderr) == (3, True), done.stderr
    assert len(summary_in(tmp_path / "out")["errors"]) == 2


@pytest.mark.slow
def test_a_reader_that_goes_away_does_not_change_the_status():
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([*COMMAND, "corpus", "list"], stdout=writing, env=ENVIRONMENT).returncode == 0
    os.close(writing)


@pytest.mark.slow
def test_a_pass_says_how_much_it_checked_and_where_its_entry_fails(tmp_path):
    text = case_text("out[0] = 1.0 / a\nout[1] = a", "out: Output[f32], a: f32", "out=unwritten(2), a=0.0")
    (tmp_path / "a.case").write_text(text)
    done = cubesmith("run", tmp_path / "a.case", "--targets", "cuda-host")
    assert "A run checks 1 value. 1 more may be anything." in done.stderr
    done = cubesmith("run", shipped("cubecl-constant-right-shift") / "kernel.case", "--targets", "cuda-host")
    assert "expects a failure with --targets cubecl:" in done.stderr

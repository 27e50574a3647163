"""Guided campaigns, on the example compiler with its own lines as counters."""

import json

import pytest

from cubesmith.harness.campaign.cores import available_cores
from support import ROOT, cubesmith, summary_in

pytestmark = pytest.mark.slow

COUNTING = """
import sys
from tiny_compiler import TinyCompiler

class Counting(TinyCompiler):
    counters = {"tiny.py": 150, "<b>unused</b>.py": 9}

    def compile(self, case, language):
        lines = set()

        def note(frame, event, argument):
            lines.add(frame.f_lineno)
            return note

        sys.settrace(lambda frame, *_: note if "tiny_compiler" in frame.f_code.co_filename else None)
        try:
            return {**super().compile(case, language), "reached": {"tiny.py": lines}}
        finally:
            sys.settrace(None)
"""


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "tiny_compiler.py").write_text((ROOT / "examples/tiny_compiler.py").read_text())
    (tmp_path / "counting.py").write_text(COUNTING)
    return "--plugin", f"tiny={tmp_path / 'counting.py'}:Counting", "--targets", "tiny:cuda-host"


def fuzz(out, *options, programs=30):
    return cubesmith("fuzz", "--seed", 1, "--jobs", 1, "--programs", programs, "--out", out, *options)


def test_the_next_night_starts_from_the_kept_cases(plugin, tmp_path):
    guided = "--guided", tmp_path / "kept"
    assert fuzz(tmp_path / "first", *plugin, *guided).returncode == 0
    first, kept = summary_in(tmp_path / "first")["coverage"], list((tmp_path / "kept").iterdir())
    assert 0 < len(kept) == first["kept"] < 30
    assert first["timeline"][-1][1] == first["files"]["tiny"]["tiny.py"]["reached"] > 20

    (tmp_path / "kept/broken.case").write_text("format = 1\nnonsense(\n")
    done = fuzz(tmp_path / "second", *plugin, *guided, programs=60)
    assert done.returncode == 0
    assert summary_in(tmp_path / "second")["coverage"]["programs"]["kept"] == len(kept)
    assert "broken.case: line 2" in done.stderr
    assert (tmp_path / "kept/broken.case").exists()

    assert (
        cubesmith("report", tmp_path / "first", tmp_path / "second", "--out", tmp_path / "both").returncode
        == 0
    )
    assert summary_in(tmp_path / "both")["programs"] == 90
    assert "--guided was on, and is now off" in fuzz(tmp_path / "second", *plugin).stderr


def test_a_blind_campaign_reports_the_files_that_it_never_reached(plugin, tmp_path):
    done = fuzz(tmp_path / "out", *plugin, programs=4)
    assert "of 159 branches of tiny, and none in 1 of its 2 files" in done.stdout
    assert cubesmith("report", tmp_path / "out", "--out", tmp_path / "merged").returncode == 0
    for folder in ("out", "merged"):
        page = (tmp_path / folder / "report.html").read_text()
        assert "1 file of tiny that no program reached" in page
        assert "&lt;b&gt;unused&lt;/b&gt;.py" in page

    before = summary_in(tmp_path / "out")["coverage"]["timeline"][-1][1]
    fuzz(tmp_path / "out", *plugin, programs=5)
    assert summary_in(tmp_path / "out")["coverage"]["files"]["tiny"]["tiny.py"]["reached"] >= before


def test_a_file_that_the_description_lacks_is_named(plugin, tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING.replace('{"tiny.py": lines}', '{"/tiny.py": lines}'))
    done = fuzz(tmp_path / "out", *plugin)
    assert (done.returncode, "'/tiny.py', which is no file of its `counters`" in done.stderr) == (2, True)


def test_a_finding_of_a_guided_campaign_replays_from_its_case(tmp_path):
    options = "--targets", "cuda-host", "--inject", "logical-right-shift"
    done = fuzz(tmp_path / "out", *options, "--guided", tmp_path / "kept", "--max-findings", 1, programs=200)
    assert (done.returncode, "pairs of features" in done.stdout) == (1, True)
    (finding,) = summary_in(tmp_path / "out")["findings"]
    assert cubesmith("run", tmp_path / "out" / finding["case"], *options).returncode == 1


def test_the_yardstick_compares_techniques(plugin):
    searches = json.loads(cubesmith("bench", *plugin, "--search", "2s", "--json").stdout)["searches"]
    assert [own["technique"] for own in searches] == ["blind", "guided"]
    assert all(own["branches"] > 20 and own["statements"] > 0 for own in searches)
    assert "unknown technique 'luck'" in cubesmith("bench", "--search", "1s", "--techniques", "luck").stderr


@pytest.mark.skipif(available_cores() < 2, reason="needs two cores")
def test_the_yardstick_takes_a_core_for_each_job(plugin):
    options = "bench", *plugin, "--search", "1s", "--techniques", "blind", "--jobs"
    assert "each of 1 s on 2 cores" in cubesmith(*options, 2).stdout
    assert "a core for each of its 9999 jobs" in cubesmith(*options, 9999).stderr
    assert "takes one number" in cubesmith(*options, "1,2").stderr

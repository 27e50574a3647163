"""Shards, merging and the reports, of real campaigns. The page is opened in Chromium."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from benchmarks.survival import outcome_in
from cubesmith.generators.programs import generated
from cubesmith.harness.campaign.earlier import combined
from cubesmith.harness.campaign.state import State
from cubesmith.harness.records.summary import EarlierFinding, Summary
from cubesmith.harness.report.files import write_results
from cubesmith.oracles.coverage import EXERCISABLE
from cubesmith.triage.storage import load
from support import ENVIRONMENT, ROOT, cubesmith, summary_in

pytestmark = pytest.mark.slow

SOUND = ("fuzz", "--targets", "cuda-host", "--profile", "control-flow", "--jobs", 1, "--seed", 8)
# These programs have no `face_forward`, which is lowered to a negation and would be a third finding.
FAULTY = (*SOUND, "--inject", "negate-as-not", "--inject", "floored-remainder-truncates", "--programs", 26)
HOSTILE = '</pre><script>alert(1)</script><img src=x onerror="alert(2)">]]>&amp;'
HOSTILE += "\x1b[2J\ufffe\n```\n# **a** | [b](c)"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    assert cubesmith(*FAULTY, "--out", folder / "whole").returncode == 1
    for shard in (1, 2):
        cubesmith(*FAULTY, "--shard", f"{shard}/2", "--out", folder / f"shards/{shard}")
    return folder


def causes(summary):
    return sorted(finding["trigger"][0].partition(":")[0] for finding in summary["findings"])


def test_shards_split_the_programs_and_merge_into_the_whole(runs, tmp_path):
    shards = [summary_in(runs / f"shards/{shard}") for shard in (1, 2)]
    assert [{n % 2 for finding in shard["findings"] for n in finding["programs"]} for shard in shards] == [
        {0},
        {1},
    ]
    assert sum(len(shard["findings"]) for shard in shards) > 2
    assert cubesmith("report", runs / "shards", "--out", tmp_path).returncode == 1
    assert outcome_in(tmp_path) | {"findings": 0} == outcome_in(runs / "whole") | {"findings": 0}
    merged = summary_in(tmp_path)
    assert causes(merged) == causes(summary_in(runs / "whole")) == ["floor_mod", "negate"]
    assert sum(f["count"] for f in merged["findings"]) == sum(
        f["count"] for s in shards for f in s["findings"]
    )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    again = subprocess.run(["sh", tmp_path / "findings/001/reproduce.sh"], env=ENVIRONMENT | {"PATH": path})
    assert again.returncode == 1


def test_a_missing_shard_is_named(runs, tmp_path):
    assert "Only 1 of the 2 shards" in cubesmith("report", runs / "shards/1", "--out", tmp_path).stderr


def test_a_case_is_fixed_once_it_has_passed_on_each_of_its_targets():
    def view(status, *unchecked):
        words = dict.fromkeys(("reason", "kind", "stage", "message", "case_text"), "")
        return EarlierFinding(
            status=status, known=None, fails_on={"a": "", "b": ""}, unchecked=[*unchecked], **words
        )

    cpu, gpu, failing = view("not-checked", "b"), view("not-checked", "a"), view("still-fails", "a", "b")
    statuses = [combined(views)[0].status for views in ([cpu, cpu], [cpu, gpu], [cpu, gpu, failing])]
    assert statuses == ["not-checked", "fixed", "still-fails"]


def test_no_program_is_counted_twice(runs, tmp_path):
    done = cubesmith("report", runs, runs / "whole", "--out", tmp_path)
    assert "which has the same programs" in done.stderr
    counts = [
        sorted(f["count"] for f in summary_in(folder)["findings"]) for folder in (tmp_path, runs / "whole")
    ]
    assert (summary_in(tmp_path)["programs"], counts[0]) == (26, counts[1])


def test_a_finding_that_only_a_repeated_run_has_keeps_its_programs(runs, tmp_path):
    summary = summary_in(shutil.copytree(runs / "whole", tmp_path / "runs/a"))
    (tmp_path / "runs/a/summary.json").write_text(json.dumps(summary | {"findings": []}))
    shutil.copytree(runs / "whole", tmp_path / "runs/b")
    cubesmith("report", tmp_path / "runs", "--out", tmp_path / "report")
    counts = [
        sorted(f["count"] for f in own["findings"]) for own in (summary, summary_in(tmp_path / "report"))
    ]
    assert counts[0] == counts[1] != []


def test_an_earlier_report_among_its_campaigns_adds_nothing(runs, tmp_path):
    shards = shutil.copytree(runs / "shards", tmp_path / "shards")
    cubesmith("report", shards, "--out", shards / "report")
    cubesmith(*FAULTY, "--programs", 34, "--shard", "1/2", "--out", shards / "1")
    cubesmith("report", shards, "--out", tmp_path / "again")
    assert summary_in(tmp_path / "again")["programs"] == 30


def test_a_finding_of_a_later_format_is_refused(runs, tmp_path):
    path = shutil.copytree(runs / "whole", tmp_path / "copy") / "findings/001/finding.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    for command in (["report", "copy"], ["corpus", "add", path.parent], ["reproducer", path.parent]):
        assert "finding.json: it has format 2" in cubesmith(*command, cwd=tmp_path).stderr


def test_a_report_overwrites_only_an_earlier_report(runs, tmp_path):
    assert [cubesmith("report", runs / "whole", cwd=tmp_path).returncode for _ in range(2)] == [1, 1]
    for out in (runs / "whole", runs / "shards/1", tmp_path):
        assert cubesmith("report", runs / "whole", "--out", out).returncode == 2


def test_a_summary_cannot_lead_out_of_its_folder(runs, tmp_path):
    summary = summary_in(shutil.copytree(runs / "whole", tmp_path / "copy"))
    summary["findings"][0]["case"] = str(runs / "whole/findings/001/kernel.case")
    (tmp_path / "copy/summary.json").write_text(json.dumps(summary))
    assert "outside its findings" in cubesmith("report", "copy", cwd=tmp_path).stderr


@pytest.fixture(scope="module")
def half_fixed(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("half-fixed")
    cubesmith(
        *SOUND, "--inject", "negate-as-not", "--programs", 1, "--since", runs / "whole", "--out", folder
    )
    return folder


def test_only_a_case_that_passes_now_is_fixed(runs, half_fixed, tmp_path):
    def statuses(folder):
        return {"floor_mod" in old["case_text"]: old["status"] for old in summary_in(folder)["earlier"]}

    assert statuses(half_fixed) == {True: "fixed", False: "still-fails"}
    cubesmith(*SOUND, "--programs", 1, "--since", half_fixed, "--out", tmp_path / "next")
    assert statuses(tmp_path / "next") == {False: "fixed"}
    cubesmith(
        *SOUND, "--targets", "nvrtc", "--programs", 1, "--since", runs / "whole", "--out", tmp_path / "other"
    )
    assert set(statuses(tmp_path / "other").values()) == {"not-checked"}
    cubesmith("report", tmp_path / "other", "--since", runs / "whole", "--out", tmp_path / "report")
    assert set(statuses(tmp_path / "report").values()) == {"fixed"}


@pytest.fixture(scope="module")
def hostile(runs, tmp_path_factory):
    """Every text that comes from a user or a toolchain tries to be markup."""
    folder = shutil.copytree(runs / "whole", tmp_path_factory.mktemp("hostile") / "run")
    summary = load(folder / "summary.json", Summary)
    first, second = summary.findings
    words = {
        "message": HOSTILE,
        "stage": HOSTILE,
        "command": HOSTILE,
        "options": HOSTILE,
        "trigger": [HOSTILE],
        "differences": [],
    }
    summary.findings = [replace(first, **words), replace(second, known=HOSTILE, **words)]
    for target in summary.targets.values():
        target.toolchain, target.unsupported_because = HOSTILE, {HOSTILE: 1}
    for file in (folder / "findings").glob("*/kernel.c*"):
        file.write_text(file.read_text() + HOSTILE)
    write_results(folder, summary)
    return folder


def test_junit_has_a_failure_for_each_new_finding_and_keeps_text_as_text(hostile):
    suite = ElementTree.parse(hostile / "junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["3", "1", "1", "0"]
    assert "<script>alert(1)</script>" in suite.find("testcase/failure").text


def test_markdown_keeps_text_as_text(hostile):
    html = MarkdownIt("commonmark").enable("table").render((hostile / "summary.md").read_text())
    assert "&lt;script&gt;" in html
    assert not [tag for tag in ("<script", "<img", "<a ", "<h1", "<strong>a", "\x1b") if tag in html]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # only `tox -e test-browser` installs it

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "these tests need Chromium or Chrome on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, folder, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := (folder / "report.html").as_uri())
    assert requests == [url]
    return page


@pytest.mark.parametrize("width", [360, 1400])
def test_the_page_opens_on_its_verdict_and_fits_its_window(browser, runs, width):
    page, finding = opened(browser, runs / "whole", width), summary_in(runs / "whole")["findings"][0]
    assert page.inner_text("h1") == "2 new findings: builtin:cuda-host"
    assert page.locator(".tiles").bounding_box()["y"] < 300
    kernel, source = (page.locator("#finding-001 pre.code").nth(n) for n in range(2))
    assert "@kernel" in kernel.inner_text()
    assert "__global__" in source.inner_text()
    assert (source.bounding_box()["x"] > kernel.bounding_box()["x"]) == (width > 1000)
    text = page.inner_text("#finding-001")
    command = "cubesmith run findings/001/kernel.case " + finding["options"]
    assert all(part in text for part in (finding["stage"], command, finding["differences"][0]["actual"]))
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("#features tr", has_text="argmax").first.inner_text().split()[-1] == "never"


def test_the_page_shows_what_is_fixed(browser, half_fixed):
    assert opened(browser, half_fixed, 1400).inner_text(".tiles a:last-child").startswith("1\nfixed")


def test_the_page_keeps_text_as_text(browser, hostile):
    page = opened(browser, hostile, 1400)
    assert page.locator("script, img").count() == 0
    assert all("<script>alert(1)</script>" in text for text in page.locator("pre").all_text_contents())


def test_the_table_of_features_has_a_row_for_all_that_the_oracle_sees():
    seen = {name for n in range(60) for name in generated(1, "default", n)[0].expectation.features}
    assert seen - set(EXERCISABLE) == set()


def test_a_stored_campaign_of_format_1_opens_whole(tmp_path):
    stored = ROOT / "tests/stored/campaign-format-1"
    assert cubesmith("report", stored, "--out", tmp_path).returncode == 1
    opened = outcome_in(tmp_path)
    assert [target.pop("statements") for target in opened["targets"].values()] == [0]  # it had no such count
    assert opened == outcome_in(stored)
    assert load(stored / "state.json", State).summary.programs == summary_in(stored)["programs"]


def test_bench_gives_rates_and_stages():
    done = cubesmith("bench", "--targets", "cuda-host", "--programs", 3, "--jobs", 2, "--json")
    (speed,) = json.loads(done.stdout)["targets"]
    assert (speed["target"], speed["programs"], list(speed["by_jobs"])) == (
        "builtin:cuda-host",
        3,
        ["1", "2"],
    )
    assert min(speed["baseline"], speed["seconds"]["toolchain"], speed["seconds"]["generate"]) > 0

"""From a finding to a test that fails if its bug comes back, and the commands that the reports print."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from projects import RIGHT, SETTINGS, WRONG_MAX, Project
from support import COMMAND, ENVIRONMENT, cubesmith, shipped

pytestmark = pytest.mark.slow

CAMPAIGN = ("fuzz", "--seed", 1, "--programs", 4, "--jobs", 1, "--focus", "max")


@pytest.fixture
def red(tmp_path):
    project = Project(tmp_path)
    project.commit("Wrong", WRONG_MAX)
    assert project.cubesmith(*CAMPAIGN).returncode == 1
    return project


def last_line_of_pytest(project):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=project.folder, env=ENVIRONMENT, capture_output=True, text=True)
    return done.stdout.splitlines()[-1].partition(" in ")[0]


def test_a_known_bug_that_is_closed_is_new_if_it_comes_back(red):
    assert red.cubesmith("corpus", "add", 1, "--name", "max", "--cause", "Wrong.").returncode == 0
    entry = red.folder / "cubesmith-corpus/max/entry.json"
    entry.write_text(json.dumps(json.loads(entry.read_text()) | {"notes": ["Mine."]}))
    assert (red.cubesmith(*CAMPAIGN).returncode, last_line_of_pytest(red)) == (0, "1 xfailed")
    assert red.cubesmith("corpus", "close", "max").returncode == 1
    red.write("mine.py", RIGHT)
    assert red.cubesmith("corpus", "close", "max").returncode == 0
    assert (json.loads(entry.read_text())["notes"], last_line_of_pytest(red)) == (["Mine."], "1 passed")
    red.write("mine.py", WRONG_MAX)
    assert (red.cubesmith(*CAMPAIGN).returncode, red.cubesmith("replay").returncode) == (1, 1)
    assert last_line_of_pytest(red) == "1 failed"
    (red.folder / "cubesmith.toml").unlink()
    assert last_line_of_pytest(red) == "no tests ran"


def test_a_finding_is_closed_once_from_any_folder_and_after_a_green_campaign(red):
    red.write("src/other.py", "")
    red.write("mine.py", RIGHT)
    assert red.cubesmith(*CAMPAIGN, within="src").returncode == 0
    assert [red.cubesmith("corpus", "close", 1, within="src").returncode for _ in range(2)] == [0, 0]
    assert len(list(red.folder.glob("cubesmith-corpus/*"))) == 1
    assert not (red.folder / "src/cubesmith-out").exists()


def every_third(trouble):
    """A compiler that is right on the first two cases that each of its processes gets."""
    counting = "        self.seen = getattr(self, 'seen', 0) + 1\n        CALLS['max'] = 'maximum'\n"
    start = "        launches = []\n"
    return RIGHT.replace(start, f"{counting}        if self.seen % 3 == 0: {trouble}\n{start}")


def test_a_known_race_that_passes_once_is_not_fixed(red):
    assert red.cubesmith("corpus", "add", 1, "--name", "max", "--cause", "A race.").returncode == 0
    entry = red.folder / "cubesmith-corpus/max/entry.json"
    fields = json.loads(entry.read_text())
    fields["origin"]["rule"]["flaky"] = True
    entry.write_text(json.dumps(fields))
    red.write("mine.py", every_third("CALLS['max'] = 'minimum'"))
    assert last_line_of_pytest(red) == "1 xfailed"
    assert red.cubesmith("corpus", "close", "max").returncode == 1


def test_a_flaky_crash_is_closed_only_when_it_is_gone_and_fails_its_test_if_it_comes_back(tmp_path):
    project, dying = Project(tmp_path), every_third("__import__('os').abort()")
    project.commit("Dies", dying)
    assert "crash (flaky)" in project.cubesmith(*CAMPAIGN, "--programs", 7).stdout
    assert project.cubesmith("corpus", "close", 1).returncode == 1
    project.write("mine.py", RIGHT)
    assert project.cubesmith("corpus", "close", 1).returncode == 0
    assert last_line_of_pytest(project) == "1 passed"
    project.write("mine.py", dying)
    assert last_line_of_pytest(project) == "1 failed"


def test_regression_tests_are_not_lost_to_a_slip_in_the_settings(red):
    red.write("mine.py", RIGHT)
    assert red.cubesmith("corpus", "close", 1).returncode == 0
    red.write("cubesmith.toml", SETTINGS.replace("mine =", "renamed ="))
    assert (red.cubesmith("replay").returncode, last_line_of_pytest(red)) == (1, "1 failed")
    red.write("cubesmith.toml", f'corpus = "cubesmith-corpsu"\n{SETTINGS}')
    assert "no such folder" in red.cubesmith("replay").stderr
    assert last_line_of_pytest(red) == "1 error"


def test_an_exported_test_fails_until_the_fix_which_the_next_night_names(red):
    assert red.cubesmith("export", 1).returncode == 0
    assert last_line_of_pytest(red) == "1 failed"
    red.write("mine.py", RIGHT)
    assert last_line_of_pytest(red) == "1 passed"
    night = red.cubesmith(*CAMPAIGN, "--since", "cubesmith-out")
    case = re.search(r"Fixed: finding 001, .* Its case is (.*):\n.*\n.*\n.*max\(", night.stdout)[1]
    values = red.cubesmith("run", case, "--values")
    assert re.search(r"element 0 +(\d+) +\1$", values.stdout, re.MULTILINE)


def test_the_first_night_has_nothing_to_compare_with(tmp_path):
    project = Project(tmp_path)
    project.commit("Right", RIGHT)
    assert project.cubesmith(*CAMPAIGN, "--since", "last-night").returncode == 0


def test_a_standalone_unittest_shows_a_real_bug(tmp_path):
    options = ("--targets", "builtin:wgpu", "--to", "unittest", "--out", tmp_path)
    assert cubesmith("export", "naga-mixed-sign-widening", *options).returncode == 0
    assert (
        cubesmith(
            "reproducer", shipped("naga-mixed-sign-widening"), *options[:2], "--out", tmp_path / "r"
        ).returncode
        == 0
    )
    report = (tmp_path / "r/builtin-wgpu/report.md").read_text()
    settings = " ".join(re.findall(r"^export .*$", report, re.MULTILINE)).replace("export ", "")
    script = f"{settings} XDG_RUNTIME_DIR=. {shlex.quote(sys.executable)} -m unittest"
    done = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ("The bug shows." in done.stdout, "FAILED (failures=1)" in done.stderr) == (True, True), done


def on_another_machine(folder, command, tmp_path):
    (program := tmp_path / "cubesmith").write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    program.chmod(0o755)
    environment = ENVIRONMENT | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("settings", [SETTINGS, None])
def test_the_commands_of_a_report_work_in_a_copy_of_the_project(tmp_path, settings):
    project = Project(tmp_path, settings)
    project.commit("Wrong", WRONG_MAX)
    plugin = () if settings else ("--plugin", "mine=mine.py:SelfRunning")
    assert project.cubesmith(*CAMPAIGN, *plugin, "--out", "runs/1").returncode == 1
    assert project.cubesmith("report", "runs", "--out", "merged").returncode == 1
    copy = shutil.move(project.folder, tmp_path / "elsewhere")
    for folder in (copy / "runs/1", copy / "merged"):
        page = (folder / "report.html").read_text()
        assert "<title>1 new finding: mine:cpu" in page
        assert (
            str(tmp_path)
            not in page + (folder / "summary.md").read_text() + (folder / "junit.xml").read_text()
        )
        printed = html.unescape(re.search(r'class="command">(.*?)<', page)[1])
        for command in (printed, "sh findings/001/reproduce.sh"):
            assert "mine:cpu: wrong-result" in on_another_machine(folder, command, tmp_path).stdout


def test_the_hint_of_check_plugin_works_as_printed(tmp_path):
    project = Project(tmp_path, settings=None)
    project.commit("Wrong", WRONG_MAX)
    hint = project.cubesmith("check-plugin", "--plugin", "mine=mine.py:SelfRunning", "--programs", 6).stdout
    assert "1 new finding" in on_another_machine(tmp_path, hint.splitlines()[-1], tmp_path).stdout


def asserting_on(*operations):
    check = f'    assert name not in {operations!r}, "cannot lower this operation"\n'
    return RIGHT.replace('    if kind == "operation":\n', check + '    if kind == "operation":\n')


def test_a_known_crash_hides_no_other_with_the_same_words(tmp_path):
    known = ("bit_not", "max")
    project, campaign = Project(tmp_path), ("fuzz", "--seed", 1, "--programs", 20, "--jobs", 1)
    project.commit("Known", asserting_on(*known))
    assert project.cubesmith(*campaign, "--max-findings", 1).returncode == 1
    assert project.cubesmith("corpus", "add", 1, "--name", "known", "--cause", "A check.").returncode == 0
    assert project.cubesmith(*campaign).returncode == 0
    project.commit("New", asserting_on(*known, "multiply"))
    done = project.cubesmith(*campaign, "--max-findings", 1)
    assert (done.returncode, " * " in done.stdout or " *= " in done.stdout) == (1, True)


def test_a_copy_of_the_project_reproduces_with_its_own_compiler(red, tmp_path):
    copy = shutil.copytree(red.folder, tmp_path / "a copy")
    (copy / "mine.py").write_text(RIGHT)
    (script,) = (found.relative_to(copy) for found in copy.glob("cubesmith-out/*/findings/001/reproduce.sh"))
    command = f"sh {script}"
    assert [on_another_machine(top, command, tmp_path).returncode for top in (red.folder, copy)] == [1, 0]


def test_an_edited_report_outlives_the_next_reproducer(red):
    assert red.cubesmith("reproducer", 1).returncode == red.cubesmith("reproducer", 1).returncode == 0
    (report,) = (red.folder / "cubesmith-reproducers").rglob("report.md")
    report.write_text(edited := (fresh := report.read_text()) + "My own note.\n")
    assert "earlier-1" in red.cubesmith("reproducer", 1).stderr
    assert (report.read_text(), (report.parent / "earlier-1/report.md").read_text()) == (fresh, edited)


def test_a_regression_test_that_cannot_run_says_why(red):
    red.write("mine.py", RIGHT)
    assert red.cubesmith("corpus", "close", 1).returncode == 0
    refusal = '        return {"status": "unsupported", "message": "no time today"}\n        launches = []\n'
    red.write("mine.py", RIGHT.replace("        launches = []\n", refusal))
    assert "mine:cpu: unsupported: mine says: no time today" in red.cubesmith("replay").stdout

"""`bisect` and `fuzz --base`, on real repositories."""

import os
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubesmith.harness.history.search import change_in
from projects import BROKEN, MAX, RIGHT, SETTINGS, WRONG_MAX, Project
from support import ROOT, cubesmith, summary_in

BISECT = ("bisect", "max.case", "--targets", "mine:cpu")
WRONG_MIN = ('"min": "minimum"', '"min": "maximum"')
SERVE = """
import json, sys
from cubesmith.compilers.plugins.hosts import ClassHost
host = ClassHost("built:SelfRunning")
for line in sys.stdin:
    print(host.ask(json.loads(line)).decode(), flush=True)
"""


@given(st.data(), st.integers(2, 200), st.booleans(), st.booleans())
def test_the_search_ends_between_the_last_old_and_the_first_new_that_can_be_tested(
    data, size, state, knows_first
):
    first_new = data.draw(st.integers(1, size - 1))
    skipped = data.draw(st.sets(st.integers(1, size - 1), max_size=8)) - {size - 1}
    asked = set()

    def test(revision):
        asked.add(at := int(revision))
        return None if at in skipped else (at >= first_new) == state

    change = change_in(list(map(str, range(size))), test, knows_first=knows_first)
    testable = set(range(size)) - skipped
    assert int(change.before) == max(at for at in testable if at < first_new)
    assert int(change.after) == min(at for at in testable if at >= first_new)
    assert len(asked) <= 2 * size.bit_length() + 2 + 3 * len(skipped)


def with_history(tmp_path, *compilers):
    project = Project(tmp_path)
    for number, compiler in enumerate(compilers, start=1):
        project.commit(f"Change {number}", compiler)
    return project


def named(done):
    return done.returncode, " ".join(done.stdout.splitlines()[0].split()[-2:])


@pytest.mark.slow
def test_the_first_bad_commit_is_found_past_broken_ones_and_nothing_is_touched(tmp_path):
    project = with_history(tmp_path, RIGHT, BROKEN, RIGHT, WRONG_MAX, WRONG_MAX, BROKEN, WRONG_MAX)
    project.write("mine.py", WRONG_MAX + "# not committed\n")
    before = project.contents()
    assert named(project.cubesmith(*BISECT)) == (0, "Change 4")
    assert project.contents() == before


@pytest.mark.slow
def test_skipped_commits_beside_the_change_leave_no_verdict(tmp_path):
    done = with_history(tmp_path, RIGHT, BROKEN, WRONG_MAX).cubesmith(*BISECT)
    assert (done.returncode, "Change 2" in done.stdout, "Change 3" in done.stdout) == (2, True, True)


@pytest.mark.slow
def test_a_case_that_passes_is_traced_to_its_fix_or_to_the_working_tree(tmp_path):
    project = with_history(tmp_path, WRONG_MAX, RIGHT, RIGHT)
    done = project.cubesmith(*BISECT)
    assert (named(done), "fixed it" in done.stdout) == ((0, "Change 2"), True)
    assert "passes wherever" in project.cubesmith(*BISECT, "--old", "HEAD~1").stderr
    project.write("mine.py", WRONG_MAX)
    assert "have not committed" in project.cubesmith(*BISECT).stdout


@pytest.mark.slow
def test_the_search_goes_into_a_merged_branch(tmp_path):
    project = with_history(tmp_path, RIGHT)
    project.git("switch", "-qc", "side")
    for title, compiler in (("Side 1", RIGHT), ("Side 2", WRONG_MAX), ("Side 3", WRONG_MAX)):
        project.commit(title, compiler)
    project.git("switch", "-q", "main")
    project.commit("Change 2")
    project.git("merge", "-q", "--no-edit", "side")
    assert named(project.cubesmith(*BISECT)) == (0, "Side 2")


@pytest.mark.slow
@pytest.mark.parametrize("what", ["adapter.py:SelfRunning", "adapter:SelfRunning"])
def test_a_young_plugin_imports_each_commits_own_compiler(tmp_path, what):
    project = Project(tmp_path, f'[plugins]\nmine = "{what}"')
    for number, compiler in enumerate((RIGHT, WRONG_MAX, WRONG_MAX), start=1):
        project.commit(f"Change {number}", compiler, "src/inner.py")
    project.write("adapter.py", "from inner import SelfRunning\n")
    assert named(project.cubesmith(*BISECT)) == (0, "Change 2")


@pytest.mark.slow
def test_what_git_ignores_is_built_for_each_commit(tmp_path):
    project = Project(tmp_path, '[plugins]\nmine = "built.py:SelfRunning"')
    project.write(".gitignore", "built.py")
    for number, compiler in enumerate((RIGHT, RIGHT, WRONG_MAX, WRONG_MAX), start=1):
        project.commit(f"Change {number}", compiler)
    project.write("built.py", WRONG_MAX)
    assert "give --build" in project.cubesmith(*BISECT).stderr
    assert named(project.cubesmith(*BISECT, "--build", "cp mine.py built.py")) == (0, "Change 3")


@pytest.mark.slow
def test_the_release_that_broke_a_package_is_found(tmp_path, wheels):
    project = Project(tmp_path, '[plugins]\nmine = "packaged:SelfRunning"')
    index = wheels({"1.0": RIGHT, "1.2": RIGHT, "1.10": WRONG_MAX, "2.0": WRONG_MAX})
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(index), "CUBESMITH_CACHE": str(project.cache)}
    done = cubesmith(*BISECT, "--package", "packaged", cwd=project.folder, **settings)
    assert named(done) == (0, "packaged 1.10"), done.stderr


@pytest.fixture
def wheels(tmp_path):
    def make(sources):
        (folder := tmp_path / "wheels").mkdir()
        for version, source in sources.items():
            with zipfile.ZipFile(folder / f"packaged-{version}-py3-none-any.whl", "w") as wheel:
                info = f"packaged-{version}.dist-info"
                wheel.writestr("packaged.py", source)
                wheel.writestr(
                    f"{info}/METADATA", f"Metadata-Version: 2.1\nName: packaged\nVersion: {version}\n"
                )
                wheel.writestr(
                    f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
                )
                wheel.writestr(f"{info}/RECORD", "")
        return folder

    return make


@pytest.mark.slow
def test_a_change_fails_only_on_what_its_base_does_not_also_do(tmp_path):
    project = with_history(tmp_path, WRONG_MAX)
    assert against_base(project, "--out", "same").returncode == 0
    assert [found["in_base"] for found in summary_in(project.folder / "same")["findings"]] == [True]
    assert project.cubesmith("report", "same", "--out", "merged").returncode == 0
    project.write("mine.py", WRONG_MAX.replace(*WRONG_MIN))
    assert against_base(project, "--out", "worse").returncode == 1
    new = [found for found in summary_in(project.folder / "worse")["findings"] if not found["in_base"]]
    assert any(need.startswith("min") for found in new for need in found["trigger"])


@pytest.mark.slow
def test_a_change_that_widens_a_bug_is_shown_by_a_case_that_the_base_passes(tmp_path):
    for_floats = 'CALLS.get("min" if (name, node["type"]) == ("max", "f32") else name, name)'
    project = with_history(tmp_path, RIGHT, RIGHT.replace("CALLS.get(name, name)", for_floats))
    project.commit("Change 3", WRONG_MAX)
    campaign = ("--seed", 1, "--programs", 8, "--jobs", 1, "--focus", "max", "--base", "HEAD~1")
    done = project.cubesmith("fuzz", *campaign)
    assert (done.returncode, "but passes a case of it" in done.stderr) == (1, True)
    assert named(project.cubesmith("bisect", 1)) == (0, "Change 3")


@pytest.mark.slow
def test_a_number_is_not_that_of_a_finding_which_the_base_excused(tmp_path):
    project = with_history(tmp_path, WRONG_MAX)
    campaign = ("fuzz", "--seed", 1, "--programs", 4, "--jobs", 1, "--focus", "max", "--out")
    assert project.cubesmith(*campaign, "cubesmith-out/red").returncode == 1
    assert project.cubesmith(*campaign, "cubesmith-out/green", "--base", "HEAD").returncode == 0
    assert "cubesmith-out/red/" in project.cubesmith("bisect", 1).stderr


@pytest.mark.slow
def test_the_change_is_built_like_its_base(tmp_path):
    project = Project(tmp_path, 'build = "cp mine.py built.py"\n[plugins]\nmine = "built.py:SelfRunning"')
    project.write(".gitignore", "built.py")
    project.commit("Change 1", RIGHT)
    project.write("built.py", RIGHT)
    project.write("mine.py", WRONG_MAX)
    assert against_base(project).returncode == 1


def against_base(project, *more, within="."):
    campaign = ("fuzz", "--seed", 1, "--programs", 8, "--jobs", 1, "--focus", "min,max", "--base", "HEAD")
    return project.cubesmith(*campaign, *more, within=within)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "is_added", "status"), [(RIGHT, True, 1), (RIGHT, False, 1), (WRONG_MAX, True, 0)]
)
def test_a_renamed_compiler_is_never_its_own_base(tmp_path, old, is_added, status):
    project = with_history(tmp_path, old)
    project.git("rm", "-q", "mine.py")
    project.write("renamed.py", WRONG_MAX)
    project.write("cubesmith.toml", SETTINGS.replace("mine.py", "renamed.py"))
    if is_added:
        project.git("add", "-A")
    assert against_base(project).returncode == status


@pytest.mark.slow
def test_the_search_follows_a_renamed_compiler(tmp_path):
    project = with_history(tmp_path, RIGHT, WRONG_MAX, WRONG_MAX)
    project.git("mv", "mine.py", "renamed.py")
    project.commit("Change 4", SETTINGS.replace("mine.py", "renamed.py"), "cubesmith.toml")
    assert named(project.cubesmith(*BISECT)) == (0, "Change 2")


@pytest.mark.slow
def test_a_base_whose_compiler_is_never_called_excuses_nothing(tmp_path):
    project = Project(tmp_path)
    (installed := tmp_path / "installed.py").write_text(WRONG_MAX)
    project.write("source/compiler.py", RIGHT)
    project.commit(
        "Change 1", f"import runpy\nSelfRunning = runpy.run_path({str(installed)!r})['SelfRunning']"
    )
    project.write("source/compiler.py", WRONG_MAX)
    done = against_base(project)
    assert (done.returncode, "uses none of its other files" in done.stderr) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(("old", "status"), [(RIGHT, 1), (WRONG_MAX, 0)])
def test_the_base_of_an_installed_package_is_its_source_wherever_that_lies(tmp_path, old, status):
    project, site = Project(tmp_path, '[plugins]\nmine = "inner:SelfRunning"'), tmp_path / "site-packages"
    project.commit("Change 1", old, "python/inner/__init__.py")
    project.write("python/inner/__init__.py", WRONG_MAX + "# changed\n")
    project.write(site / "inner/__init__.py", WRONG_MAX)
    project.write(site / "inner-1.dist-info/METADATA", "Name: inner\nVersion: 1\n")
    project.write(site / "inner-1.dist-info/top_level.txt", "inner\n")
    project.environment["PYTHONPATH"] = f"{site}:{ROOT}"
    done = against_base(project)
    assert (done.returncode, "cannot be tested" in done.stderr) == (status, False)


@pytest.mark.slow
def test_each_plugin_is_compared_with_its_own_repository(tmp_path):
    other = with_history(tmp_path / "other", RIGHT)
    other.write("mine.py", WRONG_MAX)
    project = Project(tmp_path, f'{SETTINGS}second = "{other.folder}/mine.py:SelfRunning"')
    project.commit("Change 1", RIGHT)
    assert against_base(project).returncode == 1
    other.commit("Change 2")
    assert against_base(project).returncode == 0


@pytest.mark.slow
def test_a_finding_that_the_base_has_does_not_count_towards_the_limit(tmp_path):
    project = with_history(tmp_path, WRONG_MAX)
    assert against_base(project, "--max-findings", 1, "--out", "out").returncode == 0
    assert summary_in(project.folder / "out")["programs"] == 8


@pytest.mark.slow
def test_a_project_in_a_subfolder_is_built_there_and_may_be_run_as_a_module(tmp_path):
    project = Project(tmp_path, settings=None)
    project.write(".gitignore", "built.py")
    project.write("sub/cubesmith.toml", 'build = "cp mine.py built.py"\n[plugins]\nmine = "python -m serve"')
    project.write("sub/serve.py", SERVE)
    project.write("sub/deeper/max.case", MAX)
    for number, compiler in enumerate((RIGHT, WRONG_MAX, WRONG_MAX), start=1):
        project.commit(f"Change {number}", compiler, "sub/mine.py")
    project.write("sub/built.py", WRONG_MAX)
    project.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    assert project.cubesmith("run", *BISECT[1:], within="sub/deeper").returncode == 1
    assert named(project.cubesmith(*BISECT, within="sub/deeper")) == (0, "Change 2")


def test_a_base_with_no_compiler_of_its_own_is_refused(tmp_path):
    done = Project(tmp_path, settings=None).cubesmith("fuzz", "--base", "HEAD")
    assert (done.returncode, "needs a plug-in" in done.stderr) == (2, True)

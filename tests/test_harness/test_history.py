"""`bisect` and `fuzz --base`, on real repositories."""

import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubesmith.harness.history.search import change_in
from projects import BROKEN, RIGHT, WRONG_MAX, Project
from support import cubesmith, summary_in

BISECT = ("bisect", "max.case", "--targets", "mine:cpu")
WRONG_MIN = ('"min": "minimum"', '"min": "maximum"')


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
    campaign = ("fuzz", "--seed", 1, "--programs", 8, "--jobs", 1, "--focus", "min,max", "--base", "HEAD")
    assert project.cubesmith(*campaign, "--out", "same").returncode == 0
    assert [found["in_base"] for found in summary_in(project.folder / "same")["findings"]] == [True]
    assert project.cubesmith("report", "same", "--out", "merged").returncode == 0
    project.write("mine.py", WRONG_MAX.replace(*WRONG_MIN))
    assert project.cubesmith(*campaign, "--out", "worse").returncode == 1
    new = [found for found in summary_in(project.folder / "worse")["findings"] if not found["in_base"]]
    assert any(need.startswith("min") for found in new for need in found["trigger"])


def test_a_base_with_no_compiler_of_its_own_is_refused(tmp_path):
    done = Project(tmp_path, settings=None).cubesmith("fuzz", "--base", "HEAD")
    assert (done.returncode, "needs a plug-in" in done.stderr) == (2, True)

import tomllib

import pytest

from cubesmith.harness.project.settings import project_at
from cubesmith.harness.records.plugin_paths import absolute, relative
from cubesmith.language.errors import UsageError
from projects import RIGHT, SETTINGS, Project
from support import summary_in

TEXT = 'targets = ["mine"]\ntime = "2m"\n' + SETTINGS
NESTED = "[tool.cubesmith]\n" + TEXT.replace("[plugins]", "[tool.cubesmith.plugins]")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("cubesmith.toml", TEXT.encode()),
        ("cubesmith.toml", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("cubesmith.toml", TEXT.replace('["mine"]', '"mine"').encode()),
        ("cubesmith.toml", NESTED.encode()),
        ("pyproject.toml", f"[project]\nname = 'x'\n{NESTED}".encode()),
    ],
)
def test_settings_read_alike_however_they_are_saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "below").mkdir()
    settings = project_at(tmp_path / "below").settings
    assert (settings.target_names, settings.time, list(settings.plugins)) == (["mine"], "2m", ["mine"])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b'target = ["a"]', "'target' is no setting; is it 'targets'"),
        (b"programs = 0", ">= 1 - at `programs`"),
        (b'[plugins]\ntime = "1m"', "move it above"),
        (b'corpus = "C:\\Users\\me"', "single quotes"),
        (b"time = 10m", "line 1"),
        (TEXT.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, data, words):
    (tmp_path / "cubesmith.toml").write_bytes(data)
    with pytest.raises(UsageError, match=words):
        project_at(tmp_path)


def test_other_peoples_files_are_not_taken_for_settings(tmp_path):
    (tmp_path / "cubesmith.toml").write_text(TEXT)
    (tmp_path / "inner/.git").mkdir(parents=True)
    (tmp_path / "inner/pyproject.toml").write_text("[not toml")
    assert project_at(tmp_path / "inner") is None
    (tmp_path / "pyproject.toml").write_text(NESTED)
    with pytest.raises(UsageError, match="keep one"):
        project_at(tmp_path)


@pytest.mark.parametrize(
    "option",
    [
        "a=x y.py:Class",
        "a=python3 'x y.py' --out sub",
        "a=./tool -v",
        "a=some.module:Class",
        "naga=sub",
        "naga=.",
    ],
)
def test_a_plugins_paths_go_there_and_back(tmp_path, option):
    for name in ("x y.py", "tool"):
        (tmp_path / name).touch()
    (tmp_path / "sub").mkdir()
    there = absolute(option, tmp_path)
    assert there.count(str(tmp_path)) == ("module" not in option)
    assert relative(there, tmp_path) == option


@pytest.mark.slow
def test_commands_need_no_options_and_an_option_comes_first(tmp_path):
    project = Project(tmp_path, f'programs = 3\ntime = "1h"\njobs = 1\n{SETTINGS}')
    project.commit("First", RIGHT)
    project.write("below/file", "")
    assert "mine:cpu: passed" in project.cubesmith("run", "../max.case", within="below").stdout
    for out, options, programs in (("a", (), 3), ("b", ("--programs", 2), 2)):
        assert project.cubesmith("fuzz", "--seed", 1, "--out", out, *options).returncode == 0
        assert summary_in(project.folder / out)["programs"] == programs
    assert (
        project.cubesmith("run", "max.case", "--plugin", "other=mine.py:SelfRunning").stdout
        == "other:cpu: passed\n"
    )


@pytest.mark.slow
def test_init_writes_a_project_that_works_and_replaces_nothing(tmp_path):
    project = Project(tmp_path, settings=None)
    assert project.cubesmith("init", "--plugin", "mine=missing.py:Class").returncode == 2
    assert project.cubesmith("init", "--targets", "nobody:wgpu").returncode == 2
    assert not (project.folder / "cubesmith.toml").exists()
    assert project.cubesmith("init", "--starter", "--action", "some/where@v1").returncode == 0
    assert list(tomllib.loads((project.folder / "cubesmith.toml").read_text())["plugins"]) == ["mine"]
    assert "uses: some/where@v1" in (project.folder / ".github/workflows/cubesmith.yml").read_text()
    assert "__global__" in project.cubesmith("emit", "max.case").stdout
    before = project.contents()
    assert [project.cubesmith("init", *more).returncode for more in ((), ["--starter"])] == [0, 2]
    assert project.contents() == before

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

from cubesmith.harness.project.starting import workflow_text
from cubesmith.runtimes.discovery.conda import Bundle, fetched
from projects import BROKEN, RIGHT, SETTINGS, WRONG_MAX, Project
from support import ENVIRONMENT, ROOT

pytestmark = pytest.mark.slow

LINTERS = Bundle("actionlint-1.7", ("actionlint 1.7.*", "shellcheck"), "actionlint and ShellCheck")
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def test_the_workflows_pass_actionlint(tmp_path):
    programs = fetched(LINTERS, "The workflows are linted", print) / "bin"
    environment = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}"}
    workflows = sorted((ROOT / ".github/workflows").glob("*.yml"))
    assert len(workflows) == 2
    # With the action from this checkout, its inputs are checked too.
    texts = [workflow_text(None, Path()), workflow_text("a/b@v1", Path("c")).replace("a/b@v1", "./")]
    commands = [(["actionlint", *workflows], ""), (["shellcheck", ".ci/run", ".github/fuzz.sh"], "")]
    commands += [(["actionlint", "-stdin-filename", workflows[0], "-"], text) for text in texts]
    for command, text in commands:
        done = subprocess.run(command, input=text, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_every_job_has_a_time_limit():
    texts = [file.read_text() for file in (ROOT / ".github/workflows").glob("*.yml")]
    jobs = (
        job for text in [*texts, workflow_text(None, Path())] for job in yaml.safe_load(text)["jobs"].values()
    )
    assert all("timeout-minutes" in job for job in jobs)


def run_action(project, steps=("Fuzz", "Give the verdict"), **given):
    """Its shell steps, as a runner would run them. Gives the last status, the verdict and all the text."""
    temporary = project.folder.parent
    inputs = {name: own.get("default", "") for name, own in ACTION["inputs"].items()}
    values = {
        f"inputs.{name}": value for name, value in (inputs | {"base": "", "nightly": "false"} | given).items()
    }
    files = {name: temporary / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    runner = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": temporary, **files}
    runner["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for file in files.values():
        file.write_text("")
    log = ""
    for step in (step for step in ACTION["runs"]["steps"] if step["name"] in steps):
        own = {name: values[re.fullmatch(r"\$\{\{ (.*) \}\}", text)[1]] for name, text in step["env"].items()}
        environment = ENVIRONMENT | {name: str(value) for name, value in (runner | own).items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=project.folder, env=environment, capture_output=True, text=True)
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        values |= {f"steps.fuzz.outputs.{name}": value for name, value in outputs.items()}
        log += done.stdout + done.stderr
    return done.returncode, outputs["verdict"], log + files["GITHUB_STEP_SUMMARY"].read_text()


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, f"programs = 4\njobs = 1\n{SETTINGS}")
    project.commit("Right", RIGHT)
    project.commit("Wrong", WRONG_MAX)
    return project


AIMED = "--seed 1 --focus 'max'"


def test_the_action_fails_a_pull_request_only_on_what_its_base_does_not_do(project, tmp_path):
    project.commit("Harmless")
    right, wrong = project.git("rev-parse", "HEAD~2", "HEAD~1").split()
    project.git("clone", "-q", "--depth", "1", project.folder.as_uri(), str(shallow := tmp_path / "shallow"))
    project.folder = shallow
    assert run_action(project, arguments=AIMED, base=wrong)[:2] == (0, "clean")
    status, verdict, text = run_action(project, arguments=AIMED, base=right)
    assert (status, verdict, "found a bug" in text, "max(" in text) == (1, "finding", True, True)


def test_the_action_tells_a_night_what_has_been_fixed_and_a_broken_job_from_a_finding(project):
    night = {"arguments": AIMED, "nightly": "true", "fail-on-finding": "false"}
    assert run_action(project, **night)[:2] == (0, "finding")
    project.write("mine.py", BROKEN)
    status, verdict, text = run_action(project, **night)
    assert (status, verdict, "no finding" in text) == (2, "broken", True)
    project.write("mine.py", RIGHT)
    status, verdict, text = run_action(project, **night)
    assert (status, verdict, "1 fixed" in text) == (0, "clean", True)


def test_the_oldest_dependencies_that_are_tested_are_the_lower_bounds():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = {
        own.name: str(min(own.specifier, key=lambda end: end.operator != ">=").version)
        for own in map(Requirement, listed)
    }
    pins = re.findall(r"^([\w-]+)==(.*?)(?:\.\*)?$", (ROOT / ".ci/oldest.txt").read_text(), re.MULTILINE)
    del bounds["wgpu"]  # its old releases have environments of their own
    assert dict(pins) == bounds

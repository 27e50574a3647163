"""Writes the reproducer of each known bug that should show here, and runs it with no cubesmith in reach."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import typer

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets
from cubesmith.harness.version import VERSION
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.runtimes.webgpu.dawn_package import dawn_package, node_environment
from cubesmith.triage.bug_report import REPORT_FILE, write_report
from cubesmith.triage.corpus import SHIPPED, entries_in
from cubesmith.triage.corpus_entry import PASS, Entry

_BUG_SHOWS = "The bug shows."  # an uncaught exception gives the same exit status


def run_as_reported(folder: Path, without: tuple[str, ...] = ("cubesmith", "numpy")) -> tuple[int, str]:
    """Follows the report's own instructions. Gives the exit status and the output."""
    report = (folder / REPORT_FILE).read_text()
    lines = (os.path.expandvars(shlex.split(line)[0]) for line in re.findall(r"^export (.*)", report, re.M))
    settings = dict(line.split("=", 1) for line in lines)
    (blocked := folder / "blocked").mkdir(exist_ok=True)
    for name in without:
        (blocked / f"{name}.py").write_text("raise ImportError('a reproducer must stand alone')")
    ((program, script),) = re.findall(r"^(python3|node) (\S+)$", report, re.M)
    if program == "node" and not (folder / "node_modules").exists():
        (folder / "node_modules").symlink_to(dawn_package(node_environment(True, print), True, print).parent)
    path = os.pathsep.join(filter(None, [str(blocked), (os.environ | settings).get("PYTHONPATH")]))
    settings["XDG_RUNTIME_DIR"] = str(folder.absolute())  # scripts run side by side would race to make Mesa's
    done = subprocess.run(
        [sys.executable if program == "python3" else program, script],
        cwd=folder,
        env={**os.environ, **settings, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    return done.returncode, done.stdout + done.stderr


def _shows(judge: Judge, entry: Entry, target: TargetName) -> bool:
    trial = Trial(ValidCase(entry.case))
    verdict = judge.judge([trial], [target])[0][target]
    if not isinstance(verdict, Failure):
        print(f"{entry.name} on {target}: the case gives {verdict or PASS}")
        return False
    with tempfile.TemporaryDirectory() as name:
        write_report(Path(name), trial, judge.target(target), verdict, judge.workers, VERSION, entry.cause)
        status, output = run_as_reported(Path(name))
    shows = status == 1 and _BUG_SHOWS in output
    print(f"{entry.name} on {target}: {verdict.kind}: {_BUG_SHOWS if shows else output}")
    return shows


def main(runtimes: str = "wgpu,dawn,nvrtc", prefix: str = "", timeout: float = 10) -> None:
    names = [f"{compiler}:{runtime}" for runtime in runtimes.split(",") for compiler in ("builtin", "direct")]
    results = []
    with closing(Judge(choose_targets(names, True, print), timeout)) as judge:
        for entry in entries_in(SHIPPED):
            targets = (
                target
                for target, found in judge.targets.items()
                if entry.expected.get(str(target), PASS) != PASS and entry.affects(target, found.versions)
            )
            if entry.name.startswith(prefix) and (target := next(targets, None)):
                results.append(_shows(judge, entry, target))
    print(f"{sum(results)} of {len(results)} reproducers show their bug")


if __name__ == "__main__":
    typer.run(main)

"""Kills one campaign again and again, at random moments, and compares its end with an unbroken run's."""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import typer

_FAULTS = ("--inject", "negate-as-not", "--inject", "lane-keeps-line-type")
_OF_FINDINGS = ("id", "kind", "count", "programs", "stage", "trigger", "known")


def outcome_in(folder: Path) -> dict[str, Any]:
    """All of a campaign's results that must not depend on how it was run."""
    summary = json.loads((folder / "summary.json").read_text())
    findings = [
        {key: finding[key] for key in _OF_FINDINGS} | {"text": (folder / finding["case"]).read_text()}
        for finding in summary["findings"]
    ]
    return {key: summary[key] for key in ("programs", "targets", "features", "errors")} | {
        "findings": findings
    }


def _is_killed(command: list[str], out: Path, seconds: float | None) -> bool:
    quiet = subprocess.DEVNULL
    with subprocess.Popen([*command, "--out", str(out)], stdout=quiet, stderr=quiet) as process:
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
            return False
        process.kill()
        return True


def main(kills: int = 20, programs: int = 80, seed: int = 1, jobs: int = 2) -> None:
    options = ["--targets", "cuda-host", "--seed", seed, "--programs", programs, "--jobs", jobs, *_FAULTS]
    command = [sys.executable, "-m", "cubesmith", "fuzz", *map(str, options), "--reduce-budget", "40"]
    moments = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken, started = Path(scratch, "whole"), Path(scratch, "broken"), time.monotonic()
        _is_killed(command, whole, None)
        longest = 5 * (time.monotonic() - started) / kills  # each restart repeats some work
        for number in range(1, kills + 1):
            if not _is_killed(command, broken, moments.uniform(0, longest)):
                sys.exit(f"The campaign ended before kill {number}: give it more --programs")
            with suppress(FileNotFoundError):
                state = json.loads((broken / "state.json").read_text())
                study = ", in a study" * bool(state["pending"])
                print(f"Kill {number}: {state['summary']['programs']} programs{study}", flush=True)
        _is_killed(command, broken, None)
        first, second = outcome_in(whole), outcome_in(broken)
    print(f"{first['programs']} programs and {len(first['findings'])} findings")
    print("The same after the kills" if first == second else f"They differ:\n{first}\n{second}")
    raise typer.Exit(first != second)


if __name__ == "__main__":
    typer.run(main)

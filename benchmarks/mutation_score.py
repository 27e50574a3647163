"""How many mutants of the built-in compiler the programs of a short campaign kill."""

import difflib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks.mutant_trial import KILLED, SURVIVED, UNCHANGED, record
from benchmarks.mutants import ROOT, sample

_SECONDS_FOR_A_PROGRAM, _MOST_BYTES = 0.6, 2 << 30


def _fate(tree: Path, recorded: Path, programs: int) -> str:
    deadline = time.monotonic() + 30 + _SECONDS_FOR_A_PROGRAM * programs
    command = [sys.executable, "-m", "benchmarks.mutant_trial", str(recorded)]
    environment = os.environ | {"PYTHONPATH": str(tree)}
    with tempfile.TemporaryFile("w+") as log:
        with psutil.Popen(command, cwd=tree, env=environment, stdout=log, stderr=subprocess.STDOUT) as trial:
            while trial.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    if time.monotonic() > deadline or trial.memory_info().rss > _MOST_BYTES:
                        trial.kill()
                        return f"{KILLED} by running out of time or memory"
                time.sleep(0.1)
        log.seek(0)
        last = log.read().splitlines()[-1]
    return f"{KILLED} by an error ({last[:80]})" if trial.returncode else last


def _replace(path: Path, text: str) -> None:
    path.write_text(text)
    # Cached bytecode is trusted if the size and the second of the last change agree.
    for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
        cached.unlink()


def main(
    mutants: int = 300,
    programs: int = 300,
    seed: int = 1,
    only: Annotated[str, typer.Option(help="Run just these mutants of the sample, as 3,17.")] = "",
) -> None:
    chosen = dict(enumerate(sample(mutants, seed)))
    if only:
        chosen = {int(number): chosen[int(number)] for number in only.split(",")}
    fates: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        tree, recorded = Path(scratch), Path(scratch, "programs")
        for package in ("cubesmith", "benchmarks"):
            shutil.copytree(ROOT / package, tree / package, ignore=shutil.ignore_patterns("__pycache__"))
        record(recorded, seed, programs)
        if (fate := _fate(tree, recorded, programs)) != UNCHANGED:
            sys.exit(f"With no mutation: {fate}")
        for number, (name, mutated) in chosen.items():
            original = (ROOT / name).read_text()
            _replace(tree / name, mutated)
            fate = _fate(tree, recorded, programs)
            _replace(tree / name, original)
            fates[fate.split()[0]] += 1
            print(number, fate, name, flush=True)
            if not fate.startswith(KILLED):
                changes = difflib.unified_diff(original.splitlines(), mutated.splitlines(), n=0, lineterm="")
                print(*list(changes)[2:], sep="\n", flush=True)
    print(f"{fates[KILLED]} killed, {fates[SURVIVED]} survived, and {fates[UNCHANGED]} changed no output")


if __name__ == "__main__":
    typer.run(main)

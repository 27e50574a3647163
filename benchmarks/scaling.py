"""How much faster many jobs are than one, beside what the machine gives to copies of a plain Python loop."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from cubesmith.harness.campaign.cores import available_cores

_LOOP = """
import time
passes, end = 0, time.monotonic() + 3
while time.monotonic() < end:
    passes += 1
    for number in range(10_000):
        number * number
print(passes)
"""
_FAULTS = ("atan2-exchanged", "packed-lanes-reversed", "narrow-widened-unsigned")


@dataclass(frozen=True)
class _Run:
    programs: int
    seconds: float
    testing: float  # over all processes, as is the next
    triage: float
    findings: int

    @property
    def rate(self) -> float:
        return self.programs / self.seconds

    @property
    def rate_of_work(self) -> float:
        """Triage counts as the programs that could have been tested in its time."""
        return self.rate * (1 + self.triage / self.testing)


def _passes(copies: int) -> int:
    loops = [subprocess.Popen([sys.executable, "-c", _LOOP], stdout=subprocess.PIPE) for _ in range(copies)]
    return sum(int(loop.communicate()[0]) for loop in loops)


def _campaign(targets: str, time: str, seed: int, jobs: int, faults: Sequence[str] = ()) -> _Run:
    with tempfile.TemporaryDirectory() as out:
        options = [
            "--targets",
            targets,
            "--time",
            time,
            "--seed",
            str(seed),
            "--jobs",
            str(jobs),
            "--out",
            out,
        ]
        options += [f"--inject={fault}" for fault in faults]
        done = subprocess.run([sys.executable, "-m", "cubesmith", "fuzz", *options], capture_output=True)
        if done.returncode > 1:
            sys.exit(done.stderr.decode())
        summary = json.loads(Path(out, "summary.json").read_text())
    triage = summary["seconds"].pop("reduce")
    testing, findings = sum(summary["seconds"].values()), len(summary["findings"])
    return _Run(summary["programs"], summary["wall_seconds"], testing, triage, findings)


def main(
    targets: str = "builtin:cuda-host", time: str = "40s", jobs: int = 0, seed: int = 1, runs: int = 5
) -> None:
    """The machine must be idle. `jobs` is the number of cores by default."""
    jobs, rows = jobs or available_cores(), []
    for own in range(seed, seed + runs):
        loop = _passes(jobs) / _passes(1)
        one, many = (_campaign(targets, time, own, count) for count in (1, jobs))
        failing = _campaign(targets, time, own, jobs, _FAULTS)
        gains = many.rate / one.rate, failing.rate / one.rate, failing.rate_of_work / one.rate
        rows.append((loop, *gains, *(gain / loop for gain in gains)))
        print(f"Seed {own}: the loop gains {loop:.1f}", one, many, failing, sep="\n    ", flush=True)
    loop, *medians = map(statistics.median, zip(*rows, strict=True))
    print(f"Medians for {jobs} jobs against one. The loop gains {loop:.1f}")
    for at, name in enumerate(("with no failure", "with failures", "with failures, counting triage as work")):
        print(f"    {name}: {medians[at]:.1f}, which is {medians[at + 3]:.0%} of the loop's gain")


if __name__ == "__main__":
    typer.run(main)

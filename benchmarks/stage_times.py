"""Our own stages against one unbatched NVRTC compile of the same case, in one process and one run."""

import statistics
import time

import typer

from harness.builtin import Compilation
from harness.runtimes.nvrtc import build_cubin
from harness.stopwatch import Stopwatch
from harness.subjects import generated
from kernel_compiler.stack import Stack
from oracles.comparison import compare


def main(programs: int = 200, seed: int = 1, profile: str = "default") -> None:
    build_cubin('extern "C" __global__ void warm_up() {}', "sm_90")
    stopwatch, ratios, totals = (
        Stopwatch(),
        [],
        dict.fromkeys(("generate", "oracle", "compile", "compare"), 0.0),
    )
    nvrtc = 0.0
    for program in range(programs):
        subject, _ = generated(seed, profile, program, stopwatch)
        with stopwatch.timing("compile"):
            compilation = Compilation(subject.case, Stack())
            artifact, _ = compilation.artifact("cuda"), compilation.artifact("wgsl")
        with stopwatch.timing("compare"):
            # Nothing has run, so these are mismatches: the comparison's slower path.
            for dispatch in artifact.dispatches:
                outputs = subject.expectation.launches[dispatch.launch]
                assert isinstance(outputs, dict)
                for name, expected in outputs.items():
                    compare(1, name, expected, dispatch.bindings[dispatch.outputs[name]].data)
        if not artifact.modules:  # it was refused, so there is nothing to compare with
            stopwatch.take()
            continue
        started = time.perf_counter()
        for module in artifact.modules:
            build_cubin(module.source, "sm_90")
        theirs, ours = time.perf_counter() - started, stopwatch.take()
        nvrtc += theirs
        ratios.append(sum(ours.values()) / theirs)
        totals = {stage: seconds + ours[stage] for stage, seconds in totals.items()}
    for stage, seconds in {**totals, "all ours": sum(totals.values())}.items():
        print(f"{stage:9} {seconds / nvrtc:.2f} of NVRTC's time")
    print(
        f"median case {statistics.median(ratios):.2f}; "
        f"below 1 in {sum(r < 1 for r in ratios)} of {len(ratios)} cases"
    )
    print(f"NVRTC took {1000 * nvrtc / len(ratios):.0f} ms a case")


if __name__ == "__main__":
    typer.run(main)

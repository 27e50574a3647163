"""On an NVIDIA GPU: what dropping atomics saves where that is safe, and what it breaks where it is not."""

import statistics
from dataclasses import replace

import cupy
import numpy as np
import typer

from harness.builtin import Compilation
from harness.faults.catalog import stack_with
from harness.runtimes.nvrtc import build_cubin
from kernel_compiler.gradient.injectivity import Injectivity
from kernel_compiler.stack import Stack
from kernel_language.case import Case, Contents
from kernel_language.text.reader import read_case
from oracles.values import Values

_CUBE = 256
_TEMPLATE = """format = 1
@gradient
def main(a: Input[f32], out: Output[f32]):
    i: u32 = ABSOLUTE_POS
    total: Mut[f32] = 0.0
    {body}
    out[i] = total
launch(main(a=[0], out=unwritten(1)), checked=False)
"""
# Each with the elements that it reads for one unit.
SAFE = {
    "a[i]": ("total += a[i] * a[i]", 1),
    "a[4i] to a[4i+3]": ("; ".join(f"total += a[4 * i + {k}] * a[4 * i + {k}]" for k in range(4)), 4),
    "grid-stride loop of 4": ("for k in range(i, len(a), CUBE_COUNT * CUBE_DIM): total += a[k] * 3.0", 4),
}
COLLIDING = "total += a[i / 8] * 3.0"


class AlwaysAtomic(Injectivity):
    def is_injective(self, buffer: str) -> bool:
        return buffer != "a"


def run(body: str, elements: int, units: int, stack: Stack, repeats: int) -> tuple[Values, float]:
    """The gradient after one launch, and the median time of a launch. No oracle could run one so large."""
    case = read_case(_TEMPLATE.format(body=body))
    assert isinstance(case, Case)
    arguments = {"a": Contents(elements, (1.5,) * elements), "out": Contents(units)}
    launch = replace(
        case.launches[0],
        cube_dim=(_CUBE, 1, 1),
        cube_count=(units // _CUBE, 1, 1),
        arguments=arguments,
        slab_size=4,
        tape_slabs=2,
    )
    artifact = Compilation(replace(case, launches=(launch,)), stack).artifact("cuda")
    (source,), (dispatch,) = artifact.modules, artifact.dispatches
    buffers = [cupy.asarray(np.frombuffer(binding.data, np.float32)) for binding in dispatch.bindings]
    module = cupy.cuda.function.Module()
    module.load(build_cubin(source.source, f"sm_{cupy.cuda.Device().compute_capability}"))
    kernel, times = module.get_function(source.entry_point), []
    gradients: list[Values] = []
    for _ in range(repeats):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        kernel(dispatch.cube_count, dispatch.cube_dim, tuple(buffers))
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end))
        gradients = gradients or [buffers[dispatch.outputs["d_a"]].get()]
    return gradients[0], statistics.median(times)


def main(units: int = 1 << 21, repeats: int = 51) -> None:
    for name, (body, each) in SAFE.items():
        (plain, dropped), (atomic, kept) = (
            run(body, each * units, units, stack, repeats)
            for stack in (Stack(), Stack(injectivity=AlwaysAtomic))
        )
        print(
            f"{name}: without atomics, {dropped / kept:.2f} of the time; "
            f"equal gradients: {np.array_equal(plain, atomic)}"
        )
    for label, faults in (("the analysis", []), ("never-atomic", ["never-atomic"])):
        gradient, _ = run(COLLIDING, units // 8, units, stack_with(faults), 1)
        print(f"a[i / 8] with {label}: {np.count_nonzero(gradient != 24)} of {gradient.size} are not 24")


if __name__ == "__main__":
    typer.run(main)

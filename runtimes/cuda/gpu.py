"""Builds CUDA with NVRTC and runs it on an NVIDIA GPU.

CuPy only loads and launches. Its own compile would force `-ftz=true` and keep every module for ever.
"""

import ctypes
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from cubesmith.runtimes.core.arena import Arena
from cubesmith.runtimes.core.artifact import Artifact, Dispatch, Outcome, Unsupported
from cubesmith.runtimes.core.devices import in_turn
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.core.runtime import Runtime, modules_of
from cubesmith.runtimes.cuda.batch import headers_of, joined
from cubesmith.runtimes.cuda.levels import NVRTC_LEVELS, level_entry
from cubesmith.runtimes.cuda.nvrtc import (
    BATCH_CHARACTERS,
    EXTRAS,
    build_cubin,
    empty_cubin,
    is_beside_us,
    missing_features,
    needs_a_newer_gpu,
    nvrtc_script,
    nvrtc_version,
)
from cubesmith.runtimes.discovery.kind import RuntimeKind, Search
from cubesmith.runtimes.reproducers.literals import Launch
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest

# By NVRTC's major version. Before 7.0, the units of a warp cannot wait for each other in a branch.
_OLDEST_GPUS = {"12": 70, "13": 75}


def check_age(capability: int, nvrtc: str) -> None:
    """Raises RuntimeError for a GPU that is too old."""
    if capability < (needed := _OLDEST_GPUS.get(nvrtc.partition(".")[0], 0)):
        advice = "; the extra `cuda12` takes it" * (capability >= _OLDEST_GPUS["12"])
        raise RuntimeError(
            f"the GPU has compute capability {capability / 10}, "
            f"and NVRTC {nvrtc} is used only from {needed / 10}{advice}"
        )


class CudaRuntime(Runtime[Any]):
    batch_characters = BATCH_CHARACTERS
    batch_of = staticmethod(headers_of)

    def __init__(self, level: str = "") -> None:
        super().__init__()
        self.level = level
        import cupy  # slow, and not needed by those who only import this module

        self.features -= missing_features()
        self.cupy = cupy
        runtime = cupy.cuda.runtime
        names = [runtime.getDeviceProperties(number)["name"] for number in range(runtime.getDeviceCount())]
        self.device = cupy.cuda.Device(in_turn(names, 0))
        check_age(int(self.device.compute_capability), nvrtc_version())
        self.device.use()
        self.device.synchronize()
        self.architecture = f"sm_{self.device.compute_capability}"
        # A driver that is too old for this NVRTC refuses to load anything that it builds.
        cupy.cuda.function.Module().load(empty_cubin(self.architecture, level))

    def versions(self) -> dict[str, str]:
        runtime = self.cupy.cuda.runtime
        driver = runtime.driverGetVersion()
        return {
            "nvrtc": nvrtc_version(),
            "cuda-driver": f"{driver // 1000}.{driver % 1000 // 10}",
            "cupy": self.cupy.__version__,
            "architecture": self.architecture,
            "device": runtime.getDeviceProperties(self.device.id)["name"].decode(),
            **level_entry(self.level),
        }

    def refusal(self, artifact: Artifact, message: str) -> Outcome:
        if needs_a_newer_gpu(artifact, self.architecture):
            return Unsupported(f"it needs a newer GPU than {self.architecture}", message.partition("\n")[0])
        return super().refusal(artifact, message)

    def compile(self, artifacts: Sequence[Artifact]) -> list[Any]:
        source, entry_points = joined(modules_of(artifacts))
        module = self.cupy.cuda.function.Module()
        module.load(build_cubin(source, self.architecture, level=self.level))
        return [module.get_function(entry.rpartition("::")[2]) for entry in entry_points]

    def launch(self, kernel: Any, dispatch: Dispatch, inputs: Arena, outputs: Arena) -> bytes:
        source, target = (
            self.cupy.asarray(np.frombuffer(arena.data, np.uint8)) for arena in (inputs, outputs)
        )
        addresses = inputs.addresses(source.data.ptr) | outputs.addresses(target.data.ptr)
        parameters = tuple(
            # CuPy passes a host array of one item by value.
            np.frombuffer(binding.data, f"V{len(binding.data)}")
            if binding.is_uniform
            else np.uint64(addresses[number])
            for number, binding in enumerate(dispatch.bindings)
        )
        kernel(dispatch.cube_count, dispatch.cube_dim, parameters, dispatch.shared_bytes)
        self.device.synchronize()  # a bad address would otherwise surface in some later case
        return bytes(target.get().tobytes())


def _find(level: str, search: Search) -> Installation:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise Unavailable("no NVIDIA driver is installed") from None
    if not (is_beside_us() and find_spec("cupy")):
        raise Unavailable(f"there is an NVIDIA driver, but {EXTRAS} is not installed")
    return probed(CudaRuntime, level)


def _script_fields(launch: Launch) -> dict[str, object]:
    dispatch = launch.dispatch
    return {"grid": dispatch.cube_count, "block": dispatch.cube_dim, "shared_bytes": dispatch.shared_bytes}


def _script(request: ScriptRequest) -> Script:
    return nvrtc_script(request, "cuda.py.in", _script_fields)


CUDA = RuntimeKind(
    "cuda",
    "cuda",
    _find,
    _script,
    "It needs an NVIDIA GPU of compute capability 7.5 with driver 580 and the extra `cuda13`, "
    "or one of 7.0 with driver 525 and `cuda12`, or anything later.",
    levels=NVRTC_LEVELS,
)

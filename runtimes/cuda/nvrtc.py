"""Builds CUDA to a cubin with NVIDIA's compiler, and runs nothing."""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

from cubesmith.runtimes.core.arena import Arena
from cubesmith.runtimes.core.artifact import Artifact, Dispatch
from cubesmith.runtimes.core.installation import probed
from cubesmith.runtimes.core.runtime import Rejected, Runtime, modules_of
from cubesmith.runtimes.cuda.batch import headers_of, joined
from cubesmith.runtimes.cuda.levels import NVRTC_LEVELS, level_entry, nvrtc_options
from cubesmith.runtimes.discovery.kind import RuntimeKind
from cubesmith.runtimes.reproducers.literals import Fields
from cubesmith.runtimes.reproducers.quoting import filled
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest

_DEFAULT_ARCHITECTURE = "sm_90"
BATCH_CHARACTERS = 250_000  # some ten kernels; in a longer source, each takes NVRTC longer


def _library() -> Any:
    """Only a worker loads it. It is not installed on every platform."""
    from cuda.bindings import nvrtc

    return nvrtc


def _checked(answer: tuple[Any, ...]) -> Any:
    status, *values = answer
    if status != _library().nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(f"NVRTC failed with {status.name}")
    return values[0] if len(values) == 1 else values


def nvrtc_version() -> str:
    return ".".join(map(str, _checked(_library().nvrtcVersion())))


@cache
def _header_folder() -> str | None:
    from cuda.pathfinder import find_nvidia_header_directory

    folder: str | None = find_nvidia_header_directory("cudart")
    return folder


def missing_features() -> set[str]:
    """NVRTC comes without `cuda_fp16.h` and `cuda_bf16.h`."""
    return set() if _header_folder() else {"f16", "bf16"}


def build_cubin(source: str, architecture: str, *more_options: bytes, level: str = "") -> bytes:
    nvrtc = _library()
    options = [*(option.encode() for option in nvrtc_options(architecture, level)), *more_options]
    options += [os.fsencode(f"-I{folder}") for folder in [_header_folder()] if folder]
    program = _checked(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(_checked(nvrtc.nvrtcGetProgramLogSize(program)))
            _checked(nvrtc.nvrtcGetProgramLog(program, log))
            message = log.rstrip(b"\0").decode(errors="replace")
            if status == nvrtc.nvrtcResult.NVRTC_ERROR_COMPILATION:
                raise Rejected(message)
            raise RuntimeError(f"NVRTC failed with {status.name}: {message}")
        cubin = bytearray(_checked(nvrtc.nvrtcGetCUBINSize(program)))
        _checked(nvrtc.nvrtcGetCUBIN(program, cubin))
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def empty_cubin(architecture: str, level: str) -> bytes:
    """An NVRTC that refuses the architecture or a level's option would otherwise fail on every case."""
    source = 'extern "C" __global__ void probe() {}'
    try:
        cubin = build_cubin(source, architecture)
    except (Rejected, RuntimeError) as error:
        raise RuntimeError(f"NVRTC {nvrtc_version()} cannot build for {architecture}: {error}") from None
    return build_cubin(source, architecture, level=level) if level else cubin


class NvrtcRuntime(Runtime[None]):
    executes = False
    batch_characters = BATCH_CHARACTERS
    batch_of = staticmethod(headers_of)

    def __init__(self, level: str = "") -> None:
        super().__init__()
        self.level = level
        self.features -= missing_features()
        empty_cubin(_DEFAULT_ARCHITECTURE, level)

    def versions(self) -> dict[str, str]:
        return {"nvrtc": nvrtc_version(), "architecture": _DEFAULT_ARCHITECTURE, **level_entry(self.level)}

    def compile(self, artifacts: Sequence[Artifact]) -> list[None]:
        modules = modules_of(artifacts)
        source, entry_points = joined(modules)
        cubin = build_cubin(source, _DEFAULT_ARCHITECTURE, level=self.level)
        for name in (entry.rpartition("::")[2] for entry in entry_points):
            if f".text.{name}\0".encode() not in cubin:  # each kernel has a section
                raise Rejected(f'error: the source has no `extern "C"` kernel called {name}')
        return [None] * len(modules)

    def launch(self, kernel: None, dispatch: Dispatch, inputs: Arena, outputs: Arena) -> bytes:
        raise AssertionError("a compile-only runtime is never asked to launch")


def nvrtc_script(
    request: ScriptRequest, template: str = "nvrtc.py.in", fields: Fields | None = None
) -> Script:
    versions = request.installation.versions
    architecture, *options = nvrtc_options(versions["architecture"], request.level)
    compiler = filled("nvrtc_build.py.in", options=json.dumps(options))
    toolchain = filled(template, compiler=compiler, architecture=json.dumps(architecture))
    bindings = f"cuda-bindings=={versions['nvrtc'].partition('.')[0]}.*"
    wheels = [f"nvidia-cuda-{name}=={versions['nvrtc']}.*" for name in ("nvrtc", "runtime")]
    return request.python(toolchain, fields, ["pip", "install", bindings, "cuda-pathfinder", *wheels])


NVRTC = RuntimeKind(
    "nvrtc",
    "cuda",
    lambda level, _: probed(NvrtcRuntime, level),
    nvrtc_script,
    "It needs Linux and the packages cuda-bindings and nvidia-cuda-nvrtc.",
    executes=False,
    levels=NVRTC_LEVELS,
    part_of="cuda",
)

"""Builds CUDA to a cubin with NVIDIA's compiler, and runs nothing."""

import json
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distributions
from typing import Any

from cubesmith.runtimes.core.arena import Arena
from cubesmith.runtimes.core.artifact import Artifact, Dispatch
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.core.runtime import Rejected, Runtime, modules_of
from cubesmith.runtimes.cuda.batch import headers_of, joined
from cubesmith.runtimes.cuda.levels import NVRTC_LEVELS, level_entry, nvrtc_options
from cubesmith.runtimes.discovery.fetch import FetchFailed
from cubesmith.runtimes.discovery.kind import RuntimeKind, Search
from cubesmith.runtimes.discovery.pip import fetched_wheels, has_wheels
from cubesmith.runtimes.reproducers.literals import Fields
from cubesmith.runtimes.reproducers.quoting import filled
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest

EXTRAS = "cubesmith's extra `cuda13` or `cuda12`"
_DEFAULT_ARCHITECTURE = "sm_90"
_FETCHED = "nvrtc-13"
_WHEELS = ("cuda-bindings==13.*", "cuda-pathfinder", "nvidia-cuda-nvrtc==13.*", "nvidia-cuda-runtime==13.*")
BATCH_CHARACTERS = 250_000  # some ten kernels; in a longer source, each takes NVRTC longer


def has_package(name: str) -> bool:
    return any(distributions(name=name))


def is_beside_us() -> bool:
    """As either extra installs it, or torch."""
    return has_package("cuda-bindings") and any(
        map(has_package, ("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12"))
    )


def nvrtc_environment(search: Search, why: str) -> dict[str, str]:
    """With which a worker finds NVRTC. Raises Unavailable."""
    if is_beside_us():
        return {}
    if not search.may_fetch or sys.platform == "darwin":
        raise Unavailable("NVRTC is not installed")
    try:
        folder = fetched_wheels(
            _FETCHED, ["--no-deps", *_WHEELS], "NVRTC 13 (about 100 MiB)", why, search.notify
        )
    except FetchFailed as failure:
        raise Unavailable(f"cubesmith {failure}") from None
    return {"PYTHONPATH": str(folder), "CUDA_PATH": str(folder / "nvidia/cu13")}


def _library() -> Any:
    """Only a worker loads it."""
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


def needs_a_newer_gpu(artifact: Artifact, architecture: str) -> bool:
    """For source that is refused for that architecture."""
    if int(architecture.removeprefix("sm_")) >= int(_DEFAULT_ARCHITECTURE.removeprefix("sm_")):
        return False
    try:
        build_cubin(joined(artifact.modules)[0], _DEFAULT_ARCHITECTURE)
    except Rejected:
        return False
    return True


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
    suffix = "-cu12" * versions["nvrtc"].startswith("12.")
    wheels = [f"nvidia-cuda-{name}{suffix}=={versions['nvrtc']}.*" for name in ("nvrtc", "runtime")]
    return request.python(toolchain, fields, ["pip", "install", bindings, "cuda-pathfinder", *wheels])


def _find(level: str, search: Search) -> Installation:
    return probed(NvrtcRuntime, level, **nvrtc_environment(search, "The nvrtc runtime needs NVRTC"))


NVRTC = RuntimeKind(
    "nvrtc",
    "cuda",
    _find,
    nvrtc_script,
    f"Name it in --targets to have NVRTC fetched, or install {EXTRAS}.",
    executes=False,
    levels=NVRTC_LEVELS,
    is_default=lambda: is_beside_us() or has_wheels(_FETCHED),
    part_of="cuda",
)

"""Runs CUDA text on the CPU: a C++ compiler builds it behind a small header, and each unit is a fiber."""

import ctypes
import itertools
import json
import math
import mmap
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cubesmith.language.violations import CUDA_VIOLATIONS
from cubesmith.runtimes.core.arena import Arena
from cubesmith.runtimes.core.artifact import Artifact, Dispatch, Outcome, Unsupported
from cubesmith.runtimes.core.commands import words_of
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.core.runtime import Rejected, Runtime, modules_of
from cubesmith.runtimes.cuda import libraries
from cubesmith.runtimes.cuda.batch import headers_of, joined
from cubesmith.runtimes.cuda.host_source import for_the_host, has_other_ptx, rounding_options
from cubesmith.runtimes.cuda.levels import HOST_LEVELS, level_entry
from cubesmith.runtimes.cuda.nvrtc import NvrtcRuntime, nvrtc_environment
from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed
from cubesmith.runtimes.discovery.kind import RuntimeKind, Search
from cubesmith.runtimes.reproducers.literals import Launch
from cubesmith.runtimes.reproducers.quoting import filled
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest

HOST_FOLDER = Path(__file__).with_name("include")
_CONDA_PLATFORM = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"
_GCC = Bundle("gcc-14.4.0", (f"gxx_impl_{_CONDA_PLATFORM} ==14.4.0",), "GCC 14.4.0 (about 170 MiB)")
_MOST_UNITS = 1024
_MOST_IN_A_LAUNCH = 1 << 18  # switching between more fibers would look like a hang

# A GPU compiler exploits undefined behaviour only now and then. Here fibers.cpp names it, and traps.
_TRAPS = (
    "-fsanitize=signed-integer-overflow,shift-exponent,integer-divide-by-zero,float-cast-overflow,bounds",
    "-fno-sanitize-recover=all",
)
_FLAGS = (
    *("-std=c++17", "-w", "-shared", "-fPIC", "-pipe", "-fno-strict-aliasing", "-fsigned-char"),
    *("-fno-exceptions", "-fno-threadsafe-statics"),  # nothing may need the C++ library, which is not linked
)

# Other fibers run inside each barrier's call, and reach the same shared arrays and buffers. So an optimizer
# must not take a static for the private property of its function, nor a buffer for that of one pointer.
_FOR_AN_OPTIMIZER = """
#undef __shared__
#define __shared__ __attribute__((used)) static
#define __restrict__
"""


def kernel_flags(level: str, sources: Iterable[str]) -> tuple[str, ...]:
    own = (*HOST_LEVELS[level], "-ffp-contract=off") if level else ("-O0", *_TRAPS)
    return (*_FLAGS, *rounding_options(sources), *own)


def _sources(artifact: Artifact) -> list[str]:
    return [module.source for module in artifact.modules]


def kernel_header(level: str) -> str:
    return (HOST_FOLDER / "cuda.h").read_text() + _FOR_AN_OPTIMIZER * bool(level)


def launcher(name: str, entry_point: str) -> str:
    return f'extern "C" void {name}(void** pointers) {{ host_call({entry_point}, pointers); }}'


def schedule_seed(inputs: Arena) -> int:
    """The order of units follows from the inputs, so that a failure repeats."""
    return zlib.crc32(inputs.data)


def _nvrtc_accepts(artifact: Artifact) -> bool:
    try:
        NvrtcRuntime().compile([artifact])
    except (Rejected, ImportError):
        return False
    return True


class CudaHostRuntime(Runtime[Any]):
    header_name = "cuda.h"

    def __init__(self, compiler: Sequence[str], level: str = "") -> None:
        super().__init__()
        self.compiler = compiler
        self.level = level
        self.paths = (
            Path(tempfile.gettempdir(), f"library_{number}{libraries.SUFFIX}") for number in itertools.count()
        )
        self.loaded: list[ctypes.CDLL] = []
        self.shared: list[ctypes.CDLL] = []
        libraries.share_math_library()
        self.header = kernel_header(level)
        self.fibers = self._load((HOST_FOLDER / "fibers.cpp").read_text(), _FLAGS, ctypes.RTLD_GLOBAL)
        self.shared.append(self.fibers)

    def versions(self) -> dict[str, str]:
        def ask(option: str) -> str:
            return subprocess.run(
                [*self.compiler, option], capture_output=True, text=True, check=True
            ).stdout.strip()

        if "clang" in ask("--version"):
            return {"clang": ask("-dumpversion"), **level_entry(self.level)}
        return {"gcc": ask("-dumpfullversion"), **level_entry(self.level)}

    def _load(self, source: str, flags: Sequence[str], mode: int) -> ctypes.CDLL:
        path = next(self.paths)
        linking = libraries.link_options([Path(library._name) for library in self.shared])
        command = [*self.compiler, *flags, f"-I{HOST_FOLDER}", "-x", "c++", "-", "-o", str(path), *linking]
        done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", errors="replace")
        if done.returncode:
            is_about_source = "<stdin>" in done.stderr or "undefined reference" in done.stderr
            is_verdict = done.returncode == 1 and is_about_source and "internal compiler" not in done.stderr
            raise (Rejected if is_verdict else RuntimeError)(
                done.stderr or f"the compiler ended with {done.returncode}"
            )
        try:
            return ctypes.CDLL(str(path), mode)
        except OSError as error:
            path.unlink()
            if "undefined symbol" not in str(error) and "symbol not found" not in str(error):
                raise
            raise Rejected(f"error: {str(error).removeprefix(f'{path}: ')}") from None

    def batch_of(self, artifact: Artifact) -> frozenset[str]:
        return headers_of(artifact) | rounding_options(_sources(artifact))

    def unreadable_spellings(self) -> frozenset[str]:
        """A C++ compiler does not know CUDA's rules."""
        return frozenset(CUDA_VIOLATIONS)

    def lacks(self, artifact: Artifact) -> str | None:
        if any(math.prod(dispatch.cube_dim) > _MOST_UNITS for dispatch in artifact.dispatches):
            return f"a cube of more than {_MOST_UNITS} units"
        if any(
            math.prod(d.cube_dim) * math.prod(d.cube_count) > _MOST_IN_A_LAUNCH for d in artifact.dispatches
        ):
            return f"a launch of more than {_MOST_IN_A_LAUNCH} units"
        if any(has_other_ptx(module.source) for module in artifact.modules):
            return "inline PTX"
        return super().lacks(artifact)

    def refusal(self, artifact: Artifact, message: str) -> Outcome:
        """The header has only part of CUDA, and a plug-in may use any of it."""
        if artifact.is_foreign and _nvrtc_accepts(artifact):
            complaints = (line for line in message.splitlines() if "error" in line)
            return Unsupported("it lacks a part of CUDA that NVRTC has", next(complaints, ""))
        return super().refusal(artifact, message)

    def compile(self, artifacts: Sequence[Artifact]) -> list[Any]:
        source, entry_points = joined(modules_of(artifacts))
        launchers = [launcher(f"launch_{number}", entry) for number, entry in enumerate(entry_points)]
        library = self._load(
            "\n".join(
                [
                    f'#line 1 "{self.header_name}"',
                    self.header,
                    '#line 1 "<stdin>"',
                    for_the_host(source),
                    *launchers,
                ]
            ),
            # A trap in a batch is tried again alone. Only then is its name worth a tenth more time to build.
            [
                *kernel_flags(self.level, _sources(artifacts[0])),
                *["-fsanitize-undefined-trap-on-error"] * (len(artifacts) > 1),
            ],
            ctypes.RTLD_LOCAL,
        )
        self.loaded.append(library)
        return [library[f"launch_{number}"] for number in range(len(entry_points))]

    def release(self) -> None:
        super().release()
        while self.loaded:
            libraries.unload(library := self.loaded.pop())
            Path(library._name).unlink()

    def launch(self, kernel: Any, dispatch: Dispatch, inputs: Arena, outputs: Arena) -> bytes:
        # Mappings are page-aligned, as the structs for lines need.
        with mmap.mmap(-1, len(inputs.data)) as source, mmap.mmap(-1, len(outputs.data)) as target:
            addresses: dict[int, int] = {}
            for arena, memory in ((inputs, source), (outputs, target)):
                memory.write(arena.data)
                addresses |= arena.addresses(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
            pointers = (ctypes.c_void_p * len(addresses))(
                *(addresses[number] for number in sorted(addresses))
            )
            extents = [(ctypes.c_uint * 3)(*extent) for extent in (dispatch.cube_dim, dispatch.cube_count)]
            self.fibers.run_grid(kernel, pointers, *extents, ctypes.c_uint(schedule_seed(inputs)))
            return target[:]


def with_cpp_compiler(
    search: Search, runtime: type[CudaHostRuntime], *arguments: str, **environment: str
) -> Installation:
    try:
        named = words_of(os.environ.get("CXX", ""))
    except ValueError as error:
        raise Unavailable(f"CXX cannot be read: {error}") from None
    compiler = named or [*filter(None, map(shutil.which, ("g++", "clang++")))][:1]
    if not compiler:
        if not search.may_fetch or sys.platform != "linux":
            raise Unavailable("there is no C++ compiler")
        try:
            prefix = fetched(_GCC, "There is no C++ compiler", search.notify)
        except FetchFailed as failure:
            raise Unavailable(f"there is no C++ compiler, and cubesmith {failure}") from None
        compiler = [str(path) for path in prefix.glob("bin/*-conda-linux-gnu-g++")]
    found = probed(runtime, compiler, *arguments, **environment)
    is_usual = compiler in ([shutil.which("g++")], [shutil.which("clang++")])
    return found if is_usual else replace(found, toolchain_environment={"CXX": shlex.join(compiler)})


def _find(level: str, search: Search) -> Installation:
    environment = {}
    if search.is_for_foreign_source:
        try:
            environment = nvrtc_environment(search, "NVRTC tells a plug-in's mistakes from gaps in cuda-host")
        except Unavailable as reason:
            search.notify(f"CUDA that cuda-host lacks will count as refused, since {reason}")
    return with_cpp_compiler(search, CudaHostRuntime, level, **environment)


def _script_fields(launch: Launch) -> dict[str, object]:
    dispatch = launch.dispatch
    seed = schedule_seed(Arena(dispatch.bindings, writable=False))
    return {"grid": dispatch.cube_count, "block": dispatch.cube_dim, "seed": seed}


def host_script(request: ScriptRequest, header: str, files: Mapping[str, str]) -> Script:
    """`files` are those of its folder `host`, with that header among them."""
    toolchain = filled(
        "cuda_host.py.in",
        compiler=json.dumps("clang++" if "clang" in request.installation.versions else "g++"),
        flags=json.dumps(shlex.join(kernel_flags(request.level, request.sources))),
        launcher=json.dumps(launcher("launch", "ENTRY_POINT")),
        header=header,
    )
    return request.python(toolchain, _script_fields, [], {f"host/{name}": files[name] for name in files})


def _script(request: ScriptRequest) -> Script:
    files = {path.name: path.read_text() for path in sorted(HOST_FOLDER.iterdir())}
    rewritten = request.rewritten(lambda module: for_the_host(module.source))
    return host_script(rewritten, "cuda.h", files | {"cuda.h": kernel_header(request.level)})


CUDA_HOST = RuntimeKind(
    "cuda-host",
    "cuda",
    _find,
    _script,
    "Install g++ or clang++, which on Windows must be MinGW's, or name a compiler in CXX.",
    levels=HOST_LEVELS,
    is_reference=True,  # an unoptimized build by the host's compiler is as near to one as CUDA has
)

"""The runtimes by name, and how each finds or fetches its toolchain on this machine."""

import os
import platform
import shlex
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.defaults import WARP_SIZE
from harness.plugins.plugin import Plugin
from harness.runtimes.adapters import NO_HARDWARE
from harness.runtimes.dawn_package import dawn_is_installed, dawn_package
from harness.runtimes.fetch import Bundle, FetchFailed, fetched
from harness.runtimes.levels import HOST_LEVELS, NVRTC_LEVELS
from harness.worker import Worker, WorkerLost, WorkerRaised

Notify = Callable[[str], None]

LAVAPIPE = Bundle(
    "lavapipe-26.2.3", ("mesa-lavapipe ==26.2.3", "libvulkan-loader 1.4.*"), "lavapipe 26.2.3 (about 75 MiB)"
)
_CONDA_PLATFORM = "linux-aarch64" if platform.machine() == "aarch64" else "linux-64"
GCC = Bundle("gcc-14.4.0", (f"gxx_impl_{_CONDA_PLATFORM} ==14.4.0",), "GCC 14.4.0 (about 170 MiB)")

# Fuzzed kernels never repeat, so a disk cache would only fill up.
_NO_CACHES = {
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
    "CUDA_CACHE_DISABLE": "1",
    "CUPY_CACHE_IN_MEMORY": "1",
    "CCACHE_DISABLE": "1",
}


class Unavailable(Exception):
    """Why a runtime does not work here."""


@dataclass(frozen=True, slots=True)
class Installation:
    """How to start a runtime that is known to work here."""

    factory: str
    arguments: tuple[object, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    toolchain: Mapping[str, str] = field(default_factory=dict)
    plane_size: int = WARP_SIZE
    # What makes any other program use the same driver or compiler, where that is not the system's own.
    toolchain_environment: Mapping[str, str] = field(default_factory=dict)
    plugin: Plugin | None = None  # the target's compiler, if that is one

    def behind(self, plugin: Plugin) -> "Installation":
        return replace(self, plugin=plugin, toolchain={plugin.product: plugin.version, **self.toolchain})

    def worker(self) -> Worker:
        # Messages are grouped by their text, so they must not depend on the user's language.
        return Worker(
            self.factory, *self.arguments, environment={**_NO_CACHES, "LC_ALL": "C", **self.environment}
        )

    @property
    def device(self) -> str:
        return self.toolchain.get("device", "")

    def describe(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.toolchain.items())


def _probed(factory: str, *arguments: object, **environment: str) -> Installation:
    installation = Installation(f"harness.runtimes.{factory}", arguments, environment)
    worker = installation.worker()
    try:
        toolchain, plane_size = (
            worker.call(question, timeout=60) for question in ("toolchain", "plane_size")
        )
        return replace(installation, toolchain=toolchain, plane_size=plane_size)
    except WorkerRaised as error:
        raise Unavailable(error.summary.strip().splitlines()[0]) from None
    except WorkerLost as error:
        raise Unavailable(str(error)) from None
    finally:
        worker.stop()


def _find_wgpu(level: str, may_fetch: bool, notify: Notify) -> Installation:
    try:
        return _probed("wgpu:WgpuRuntime", not may_fetch, None)
    except Unavailable as missing:
        if str(missing) != NO_HARDWARE:
            raise
    try:
        prefix = fetched(LAVAPIPE, "There is no hardware GPU adapter", notify)
    except FetchFailed as failure:
        notify(f"Trying the system's software driver, because cubesmith {failure}")
        return _probed("wgpu:WgpuRuntime", True, None)
    drivers = os.pathsep.join(map(str, (prefix / "share/vulkan/icd.d").glob("lvp_icd*.json")))
    # Two thirds of lavapipe's time goes to LLVM's x86 optimizer, which is no GPU compiler.
    llvm = os.environ.get("GALLIVM_PERF", "nopt")
    environment = {"VK_DRIVER_FILES": drivers, "GALLIVM_PERF": llvm}
    found = _probed("wgpu:WgpuRuntime", True, str(prefix / "lib/libvulkan.so.1"), **environment)
    return replace(
        found, toolchain_environment={**environment, "LD_LIBRARY_PATH": _search_path(prefix / "lib")}
    )


def _search_path(first: Path) -> str:
    return os.pathsep.join(filter(None, [str(first), os.environ.get("LD_LIBRARY_PATH")]))


def _find_dawn(level: str, may_fetch: bool, notify: Notify) -> Installation:
    if not (node := shutil.which("node")):
        raise Unavailable("there is no `node` on the PATH")
    try:
        package = dawn_package(may_fetch, notify)
    except FetchFailed as failure:
        raise Unavailable(str(failure)) from None
    # On one driver, a difference between the two is a difference between Tint and naga.
    wgpu = _find_wgpu(level, may_fetch, notify)
    driver = {name: value for name, value in wgpu.toolchain.items() if name != "wgpu-py"}
    found = _probed("dawn:DawnRuntime", node, str(package), driver, **wgpu.toolchain_environment)
    return replace(found, toolchain_environment=wgpu.toolchain_environment)


def _find_cuda_host(level: str, may_fetch: bool, notify: Notify) -> Installation:
    compiler = (
        shlex.split(os.environ.get("CXX", "")) or [*filter(None, map(shutil.which, ("g++", "clang++")))][:1]
    )
    if not compiler:
        if not may_fetch:
            raise Unavailable("there is no C++ compiler")
        try:
            prefix = fetched(GCC, "There is no C++ compiler", notify)
        except FetchFailed as failure:
            raise Unavailable(f"there is no C++ compiler, and cubesmith {failure}") from None
        compiler = [str(path) for path in prefix.glob("bin/*-conda-linux-gnu-g++")]
    found = _probed("cuda_host:CudaHostRuntime", compiler, level)
    is_usual = compiler in ([shutil.which("g++")], [shutil.which("clang++")])
    return found if is_usual else replace(found, toolchain_environment={"CXX": shlex.join(compiler)})


@dataclass(frozen=True, slots=True)
class RuntimeKind:
    language: str
    find: Callable[[str, bool, Notify], Installation]  # given a level; raises Unavailable
    advice: str
    executes: bool = True
    levels: Collection[str] = ()  # what may follow an @ in its name
    is_default: Callable[[], bool] = field(default=lambda: True)


# Quickest first: a failure on several targets is reported, and studied, on the earliest.
RUNTIMES = {
    "wgpu": RuntimeKind(
        "wgsl",
        _find_wgpu,
        "Install a Vulkan driver, or let cubesmith fetch lavapipe by leaving out --system-toolchains.",
    ),
    "dawn": RuntimeKind(
        "wgsl",
        _find_dawn,
        "It needs Node 20 or later and a recent GPU driver. With npm, `--targets dawn` fetches Dawn; "
        "or set CUBESMITH_DAWN to a folder in which you ran `npm install webgpu`.",
        is_default=dawn_is_installed,
    ),
    "cuda-host": RuntimeKind(
        "cuda", _find_cuda_host, "Install g++ or clang++, or name a compiler in CXX.", levels=HOST_LEVELS
    ),
    "cuda": RuntimeKind(
        "cuda",
        lambda level, *_: _probed("cuda:CudaRuntime", level),
        "It needs an NVIDIA GPU with driver 580 or later.",
        levels=NVRTC_LEVELS,
    ),
    "nvrtc": RuntimeKind(
        "cuda",
        lambda level, *_: _probed("nvrtc:NvrtcRuntime", level),
        "It needs Linux and the packages cuda-bindings and nvidia-cuda-nvrtc.",
        executes=False,
        levels=NVRTC_LEVELS,
    ),
}

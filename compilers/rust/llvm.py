"""The LLVM that CubeCL's CPU and CUDA runtimes compile with."""

import platform
from pathlib import Path

from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify

_BUNDLE = Bundle("llvm-23.1.3", ("libllvm23 ==23.1.3",), "LLVM 23 (about 70 MiB)")


def found_llvm(may_fetch: bool, notify: Notify) -> Path | None:
    """Its shared library."""
    if not may_fetch or (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return None
    try:
        return fetched(_BUNDLE, "CubeCL's CPU and CUDA runtimes need LLVM", notify) / "lib/libLLVM.so.23.1"
    except FetchFailed as failure:
        notify(f"Building the driver without LLVM, because cubesmith {failure}")
        return None

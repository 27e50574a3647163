"""The forms of test, and which one a toolchain's repository uses."""

from collections.abc import Callable

from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.exporting import cubecl, python, wgpu
from cubesmith.compilers.exporting.request import Exported, Request

FORMS: dict[str, Callable[[Request], Exported]] = {
    "gpu-test": wgpu.gpu_test,
    "cargo-test": cubecl.cargo_test,
    "unittest": python.standalone_test,
    "pytest": python.api_test,
}

_BY_COMPILER = {
    "naga": "gpu-test",
    **dict.fromkeys(("cubecl", "cubek"), "cargo-test"),
    **dict.fromkeys(("warp", "clad"), "unittest"),
}
_OF_OUR_SOURCE = {"wgpu": "gpu-test", "cuda": "unittest", "nvrtc": "unittest"}


def usual_form(target: TargetName, is_ours: bool) -> str:
    """Through our own compilers, it is the runtime that has the bug."""
    found = _OF_OUR_SOURCE.get(target.family) if is_ours else _BY_COMPILER.get(target.compiler)
    return found or "pytest"

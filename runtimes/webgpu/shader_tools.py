"""Khronos's tools that check SPIR-V and GLSL."""

import shutil

from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify

TOOLS = ("spirv-val", "spirv-dis", "glslang")

_BUNDLE = Bundle(
    "shader-tools-2026.4",
    ("spirv-tools ==2026.4", "glslang ==16.6.0"),
    "spirv-val and glslang (about 10 MiB)",
)


def found_tools(may_fetch: bool, notify: Notify) -> dict[str, str]:
    """The path of each one that is there."""
    try:
        folder = str(fetched(_BUNDLE, "SPIR-V is to be checked", notify) / "bin") if may_fetch else None
    except FetchFailed as failure:
        notify(f"Trying the system's validators, because cubesmith {failure}")
        folder = None
    return {tool: path for tool in TOOLS if (path := shutil.which(tool, path=folder))}

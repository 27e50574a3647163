"""The names of targets, written COMPILER:RUNTIME."""

import re
from dataclasses import dataclass

from cubesmith.language.errors import UsageError
from cubesmith.runtimes.catalog import RUNTIMES

DEFAULT_COMPILER = "builtin"
NAME = re.compile(r"[a-z][a-z0-9._-]{0,39}")  # of a compiler, or of a runtime of its own
# Of files, by stage.
SUFFIXES = {
    "gradient": "gradient",
    "ir": "ir",
    "cuda": "cu",
    "wgsl": "wgsl",
    "c++": "cpp",
    "slang": "slang",
    "python": "kernel.py",  # a file warp.py would import itself
    "glsl": "comp",
    "hlsl": "hlsl",
    "msl": "metal",
    "spirv": "spvasm",
}


@dataclass(frozen=True, slots=True)
class TargetName:
    """Findings and corpus entries hold names, since the target itself may not exist on this machine."""

    compiler: str
    runtime: str  # one of ours with any level, as cuda-host@O2, or one of the compiler's own

    def __str__(self) -> str:
        return f"{self.compiler}:{self.runtime}"

    @property
    def family(self) -> str:
        """The runtime at any level. One that a compiler brings along is like no other compiler's."""
        name = self.runtime.partition("@")[0]
        return name if name in RUNTIMES else str(self)

    @property
    def level(self) -> str:
        return self.runtime.partition("@")[2]

    @property
    def language(self) -> str:
        """What the compiler prints for the runtime. It is empty for a runtime of the compiler's own."""
        return RUNTIMES[self.family].language if self.family in RUNTIMES else ""

    def shares_runtime(self, other: "TargetName") -> bool:
        return (self.family, self.level) == (other.family, other.level)

    def source_file(self, stage: str) -> str:
        """What a finding's folder calls the text of one of the compiler's stages."""
        return f"{'kernel' if self.compiler == DEFAULT_COMPILER else self.compiler}.{SUFFIXES[stage]}"


def parse_target(text: str) -> TargetName:
    """Only the compiler can tell whether it has a runtime of its own by some name."""
    compiler, separator, runtime = text.strip().rpartition(":")
    if separator and not NAME.fullmatch(compiler):
        raise UsageError(f"unknown compiler {compiler!r}; a name has small letters, digits, dots and dashes")
    name = TargetName(compiler or DEFAULT_COMPILER, runtime)
    if name.family not in RUNTIMES:
        if not (separator and NAME.fullmatch(runtime)):
            raise UsageError(f"unknown runtime {runtime!r}; the runtimes are {', '.join(RUNTIMES)}")
    elif runtime != name.family and name.level not in (levels := RUNTIMES[name.family].levels):
        known = f"its levels are {', '.join(levels)}" if levels else "it has none"
        raise UsageError(f"{name.family} has no optimization level {name.level!r}; {known}")
    return name

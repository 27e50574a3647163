"""Warp as a compiler, and what its manual lets a kernel do."""

from dataclasses import dataclass
from typing import ClassVar

from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.core.errors import NotBuilt
from cubesmith.compilers.hosted import runtime
from cubesmith.compilers.hosted.compiler import SourceCompiler
from cubesmith.compilers.hosted.packages import Package
from cubesmith.compilers.warp.module import is_slow_to_build, print_warp
from cubesmith.language import exclusions
from cubesmith.language.case import Case
from cubesmith.language.errors import UsageError
from cubesmith.language.features import undeclared
from cubesmith.language.spellings import NO_IDIOMS
from cubesmith.runtimes.core.artifact import Artifact, Unsupported
from cubesmith.runtimes.discovery.fetch import Notify

_PACKAGE = Package("warp-lang", "1.20.1", "warp", "about 150 MiB")
_FEATURES = """
    i64 u64 f64 lines lines-of-3 lines-of-8 structs loops descending-ranges break continue switch return
    helpers references early-return atomics float-atomics gradients wide-gradients
    buffer-out-of-bounds atomic-out-of-bounds local-out-of-bounds ordered-atomics
    negate abs clamp bit_not floor ceil trunc round sqrt exp log sin cos tanh mix log2 pow
    cross length dot any all swizzle
    long-loops i8 u8 i16 u16 f64-functions tan asin acos atan atan2 sinh cosh degrees radians fmod normalize
"""
_NVRTC_SLOWNESS = 4  # a gradient of middling size takes it ten seconds on an idle machine
_EXCLUDED = (
    exclusions.OUTPUT_READS,
    exclusions.DYNAMIC_LOOPS,
    exclusions.REFERENCES,
    exclusions.EXTREME_DIVISORS,
    exclusions.ATOMIC_OVERFLOW,  # on the CPU, an atomic sum is a plain one of C++
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Warp(SourceCompiler):
    name = "warp"
    languages = ()
    source_language, comment = "python", "#"
    absent = undeclared(_FEATURES.split(), _EXCLUDED) | {NO_IDIOMS}

    def printed(self, case: Case, target: str) -> Artifact:
        if target != "cpu" and is_slow_to_build(case):  # NVRTC is slow even with no optimization
            raise NotBuilt(Unsupported("the unrolled gradient is too large to build for CUDA in time"))
        return print_warp(case)


class WarpDriver:
    name, package = Warp.name, _PACKAGE.name
    runtimes: ClassVar[tuple[str, ...]] = ("cpu", "gpu", "ptx")

    def status(self) -> str:
        return _PACKAGE.status()

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        devices = [
            runtime.Device(
                self.name,
                name,
                "cubesmith.compilers.warp.toolchain",
                _PACKAGE.install,
                name != "ptx",
                slowness=1 if name == "cpu" else _NVRTC_SLOWNESS,
            )
            for name in self.runtimes
        ]
        runtimes, hosts = runtime.found(devices, _PACKAGE.environment(given, may_fetch, notify))
        if reason := runtimes["cpu"].unavailable:
            raise UsageError(f"Warp does not start: {reason}")
        return Warp(versions=runtimes["cpu"].versions, own_runtimes=runtimes, hosts=hosts)

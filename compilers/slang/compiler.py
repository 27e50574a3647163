"""Slang as a compiler, and what its manual lets a kernel do."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from cubesmith.compilers.core.compiler import Build, Compiler
from cubesmith.compilers.core.errors import NotBuilt
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.hosted import runtime
from cubesmith.compilers.hosted.compiler import ENTRY_POINT, SourceBuild, SourceCompiler
from cubesmith.compilers.hosted.packages import Package
from cubesmith.compilers.slang.module import print_slang
from cubesmith.compilers.slang.translation import Translator
from cubesmith.language import exclusions
from cubesmith.language.case import Case
from cubesmith.language.errors import UsageError
from cubesmith.language.features import Features, undeclared
from cubesmith.language.spellings import NO_IDIOMS
from cubesmith.oracles.expectation import Expectation
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Artifact, Failure, Unsupported
from cubesmith.runtimes.core.client import RuntimeClient
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.webgpu.wgpu import vulkan_driver, vulkan_environment

PACKAGE = Package("slangpy", "0.43.1", "slangpy", "about 90 MiB")
_FEATURES = """
    i64 u64 f64 lines lines-of-3 arrays nested-arrays structs loops descending-ranges break continue switch
    return helpers references early-return shared-memory atomics gradients wide-gradients signed-overflow
    buffer-out-of-bounds atomic-out-of-bounds
    negate abs sign clamp bit_not count_ones reverse_bits first_leading_bit first_trailing_bit
    floor ceil trunc sqrt exp log sin cos tanh fma fract step saturate mix inverse_sqrt exp2 log2 pow
    cross length dot any all swizzle bitcast
    i8 u8 i16 u16 tan asin acos atan atan2 sinh cosh asinh acosh atanh degrees radians fmod smoothstep
    aggregates-in-memory long-loops ordered-atomics distance normalize reflect refract face_forward
"""
_EXCLUDED = (exclusions.OUTPUT_READS, exclusions.EXTREME_DIVISORS)
_NOT_IN_WGSL = frozenset(["i16", "u16", "i64", "u64", "f64"])


@dataclass(frozen=True, kw_only=True, eq=False)
class Slang(SourceCompiler):
    translator: Installation

    name = "slang"
    source_language = "slang"
    absent = undeclared(_FEATURES.split(), _EXCLUDED) | {NO_IDIOMS}
    unfit_runtimes: ClassVar = {"cuda-host": "Slang's CUDA starts with a prelude that needs all of CUDA"}

    def lacks_in(self, language: str) -> Features:
        return super().lacks_in(language).union(_NOT_IN_WGSL if language == "wgsl" else ())

    def printed(self, case: Case, target: str) -> Artifact:
        return print_slang(case, target)

    def client(self, workers: Workers) -> RuntimeClient:
        return workers.client(self.name, partial(RuntimeClient, self.translator))

    def connect(self, workers: Workers) -> None:
        self.client(workers)

    def new_build(self, trial: Trial, expectation: Expectation, plane_size: int, workers: Workers) -> Build:
        return _SlangBuild(self, trial.valid, expectation, plane_size, workers)


class _SlangBuild(SourceBuild):
    def __init__(
        self, slang: Slang, valid: ValidCase, expectation: Expectation, plane_size: int, workers: Workers
    ) -> None:
        super().__init__(slang, valid, expectation, plane_size)
        self._client, self._stopwatch = slang.client(workers), workers.stopwatch
        self._translated: dict[str, Artifact | Failure] = {}

    def artifact(self, language: str) -> Artifact:
        """Its own runtime compiles again. Asking first makes a failure look alike on every target."""
        printed, is_own = self.printed(language), language not in Slang.languages
        if language == "wgsl" and printed.needs & _NOT_IN_WGSL:
            raise NotBuilt(Unsupported("Slang's WGSL has no 64-bit types"))
        if language not in self._translated:
            self._translated[language] = self._translate((printed, "spirv" if is_own else language))
        if isinstance(outcome := self._translated[language], Failure):
            raise NotBuilt(outcome)
        return printed if is_own else outcome

    def _translate(self, request: Any) -> Artifact | Failure:
        with self._stopwatch.timing("toolchain"):
            (outcome,) = self._client.run([request])
        if isinstance(outcome, Failure):
            return replace(outcome, stage=Slang.name)
        assert isinstance(outcome, Artifact)
        return outcome

    def attachments(self, name: str) -> dict[str, str]:
        target = name if name in Slang.languages else "spirv"
        command = f"// slangc kernel.slang -entry {ENTRY_POINT} -target {target}"
        return {"kernel.slang": f"{command}\n{self.source(name)}"}


class SlangDriver:
    name, package = Slang.name, PACKAGE.name
    runtimes: ClassVar[tuple[str, ...]] = ("vulkan",)

    def status(self) -> str:
        return PACKAGE.status()

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        environment = PACKAGE.environment(given, may_fetch, notify)
        try:
            translator = probed(Translator, **environment)
        except Unavailable as reason:
            raise UsageError(f"Slang does not start: {reason}") from None
        environment |= vulkan_environment(may_fetch, notify)
        device = runtime.Device(self.name, "vulkan", "cubesmith.compilers.slang.toolchain", PACKAGE.install)
        runtimes, hosts = runtime.found([device], environment)
        own = runtimes["vulkan"]
        if not own.unavailable:  # slangpy does not tell the driver, which has bugs too
            driver = vulkan_driver(own.versions["device"], may_fetch, notify)
            runtimes["vulkan"] = replace(own, versions=own.versions | driver)
        return Slang(versions=translator.versions, own_runtimes=runtimes, hosts=hosts, translator=translator)

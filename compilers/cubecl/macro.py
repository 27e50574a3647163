"""The target `macro`, which tests the real `#[cube]` macro where the driver only imitates it.

If the macro makes CubeCL print what the driver does, the other targets speak for it. Otherwise the program
is launched, and the oracle decides.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

from cubesmith.compilers.core.compiler import Build, Executed, Outcome, OwnRuntime
from cubesmith.compilers.core.errors import NotBuilt
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.plugins.compiler import Plugin, PluginBuild
from cubesmith.compilers.rust import rustc
from cubesmith.compilers.rust.cargo import Project
from cubesmith.language.encoding import to_bytes
from cubesmith.language.types import BOOL, U32, scalar_of
from cubesmith.oracles.expectation import Expectation
from cubesmith.runtimes.core.artifact import CompiledOnly, Failure, Unsupported
from cubesmith.runtimes.core.client import PATIENT, Haste

MACRO = "macro"
_PREAMBLE = re.compile(r"#include|typedef|struct|using|template")  # of the next launch's source
_LANGUAGE, _RUNTIME, _FILE = "cuda", "native-wgpu", "kernel.rs"


def _lines(source: str) -> tuple[list[str], list[str]]:
    """The kernel's statements in their order, and the declarations, which come in that of a hash table."""
    numbers: dict[str, int] = {}
    source = re.sub(r"v\d+", lambda name: f"v{numbers.setdefault(name[0], len(numbers))}", source)
    statements, declarations, is_inside = list[str](), list[str](), False
    for line in re.sub(r"(?<=dynamic_shared_mem)\[\d+\]", "", source).splitlines():
        is_inside = "__global__" in line or "@compute" in line or (is_inside and not _PREAMBLE.match(line))
        (statements if is_inside and "dynamic_shared_mem" not in line else declarations).append(line)
    return statements, sorted(declarations)


def _words(message: str) -> str:
    return " ".join(re.findall(r"\w+", re.sub(r"v\d+", "v", message)))


def agrees(build: Build, language: str, printed: str | Failure) -> bool:
    """Whether a real program printed the driver's source, or failed in its words."""
    try:
        artifact = build.artifact(language)
    except NotBuilt as error:
        words = _words(error.outcome.message.splitlines()[0]) if isinstance(error.outcome, Failure) else None
        return isinstance(printed, Failure) and words is not None and words in _words(printed.message)
    source = "".join(artifact.modules[dispatch.module].source for dispatch in artifact.dispatches)
    return isinstance(printed, str) and _lines(printed) == _lines(source)


@dataclass(frozen=True, kw_only=True)
class WithMacro(Plugin):
    project: Project

    @staticmethod
    def of(plugin: Plugin, project: Project) -> "WithMacro":
        native = plugin.own_runtimes[_RUNTIME]
        macro = OwnRuntime(False, native.plane_size, unavailable=native.unavailable, is_usual=False)
        parts = {part.name: getattr(plugin, part.name) for part in fields(plugin)}
        return replace(
            WithMacro(**parts, project=project), own_runtimes={**plugin.own_runtimes, MACRO: macro}
        )

    def new_build(self, trial: Trial, expectation: Expectation, plane_size: int, workers: Workers) -> Build:
        return _MacroBuild(self, workers, trial, expectation, plane_size)

    def prepare(self, runtime: str, builds: Sequence[Build], workers: Workers) -> None:
        if runtime != MACRO:
            return
        pending = [build for build in builds if isinstance(build, _MacroBuild) and build.awaits_rustc()]
        printed = self._outputs(pending, _LANGUAGE, workers)
        differing = [
            own for own, text in zip(pending, printed, strict=True) if not agrees(own, _LANGUAGE, text)
        ]
        for build in pending:
            build.with_macro = CompiledOnly()
        for build, text in zip(differing, self._outputs(differing, _RUNTIME, workers), strict=True):
            build.with_macro = (
                replace(text, stage=self.name) if isinstance(text, Failure) else build.read(text)
            )

    def _outputs(self, builds: Sequence[Build], name: str, workers: Workers) -> list[str | Failure]:
        programs = [build.attachments(name)[_FILE] for build in builds]
        return rustc.outputs_of(programs, self.project, dict(self.source.environment), workers.timeout)


class _MacroBuild(PluginBuild):
    with_macro: Outcome | None = None

    def awaits_rustc(self) -> bool:
        if self.with_macro is None and _FILE not in self.attachments(_LANGUAGE):
            self.with_macro = Unsupported("the driver cannot write the case in Rust")
        return self.with_macro is None

    def run(self, runtime: str, haste: Haste = PATIENT) -> Outcome:
        if runtime != MACRO:
            return super().run(runtime, haste)
        self._plugin.prepare(runtime, [self], self._workers)
        assert self.with_macro is not None
        return self.with_macro

    def attachments(self, name: str) -> dict[str, str]:
        return super().attachments(_RUNTIME if name == MACRO else name)

    def read(self, printed: str) -> Executed:
        lines: Iterator[tuple[str, str]] = iter(re.findall(r"^(\w+) = \[(.*)\]$", printed, re.MULTILINE))
        outputs: dict[int, dict[str, bytes]] = {}
        for position, expected in enumerate(self.expectation.launches):
            assert isinstance(expected, dict)
            for name, text in (next(lines) for _ in expected):
                scalar = U32 if (own := scalar_of(expected[name].element)) is BOOL else own
                numbers = [
                    float(word) if scalar.is_float else int(word) for word in filter(None, text.split(", "))
                ]
                outputs.setdefault(position, {})[name] = to_bytes(scalar, numbers)
        return Executed(outputs)

"""The built-in compiler, as a maker of artifacts."""

from collections.abc import Iterable
from functools import cached_property

from harness.artifact import Artifact, Binding, Dispatch, Module
from harness.errors import UsageError
from kernel_compiler.emitters.printer import ENTRY_POINT
from kernel_compiler.ir_text import definition_text
from kernel_compiler.stack import SWITCHES, Kernel, KernelCache, Stack, running
from kernel_language.case import Case


def check_switches(names: Iterable[str]) -> None:
    for name in names:
        if name not in SWITCHES:
            raise UsageError(
                f"unknown pass {name!r}; those that can be switched off are {', '.join(SWITCHES)}"
            )


class Compilation:
    """One case through one stack. Every back end shares the stages before the emitter."""

    def __init__(self, case: Case, stack: Stack) -> None:
        self.case = case
        self.stack = stack
        self._artifacts: dict[str, Artifact] = {}

    @cached_property
    def cache(self) -> KernelCache:
        return KernelCache(self.case, self.stack)

    @cached_property
    def launched(self) -> list[Kernel]:
        """The kernel of each launch. This, and all that follows from it, may raise CompilerError."""
        return [self.cache.kernel_for(launch) for launch in self.case.launches]

    @cached_property
    def kernels(self) -> list[Kernel]:
        return list(dict.fromkeys(self.launched))

    @cached_property
    def dispatches(self) -> tuple[Dispatch, ...]:
        dispatches = []
        for launch, kernel in zip(self.case.launches, self.launched, strict=True):
            layout = kernel.layout
            packed = zip(layout.pack(launch), layout.bindings, strict=True)
            bindings = tuple(Binding(data, binding.type.writable) for data, binding in packed)
            outputs = {name: at for at, name in enumerate(layout.buffers) if bindings[at].writable}
            number = self.kernels.index(kernel)
            dispatches.append(Dispatch(number, launch.cube_dim, launch.cube_count, bindings, outputs))
        return tuple(dispatches)

    def sources(self, language: str) -> list[str]:
        """The text of each distinct kernel, in "ir", "cuda" or "wgsl"."""
        if language == "ir":
            return [definition_text(kernel.definition) for kernel in self.kernels]
        definitions = [kernel.definition for kernel in self.kernels]
        with running(f"{language} emitter"):
            return [self.stack.emitters[language](definition).source() for definition in definitions]

    def listing(self, language: str) -> str:
        """All the kernels in one text, for a reader. Of several, each says which launches use it."""
        sources = self.sources(language)
        if len(sources) == 1:
            return sources[0]
        parts = []
        for kernel, source in zip(self.kernels, sources, strict=True):
            numbers = [str(number) for number, used in enumerate(self.launched, 1) if used is kernel]
            parts.append(f"// launch {', '.join(numbers)}\n{source}")
        return "\n".join(parts)

    def artifact(self, language: str) -> Artifact:
        if language not in self._artifacts:
            modules = tuple(Module(source, ENTRY_POINT) for source in self.sources(language))
            self._artifacts[language] = Artifact(modules, self.dispatches)
        return self._artifacts[language]

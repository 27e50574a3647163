"""The built-in compiler, as a maker of artifacts."""

from collections.abc import Iterable
from functools import cached_property

from harness.artifact import Artifact, Binding, Dispatch, Module
from harness.errors import UsageError
from kernel_compiler.emitters.printer import ENTRY_POINT
from kernel_compiler.ir_text import definition_text
from kernel_compiler.needs import needs_of
from kernel_compiler.reduce.kernels import kernel_case
from kernel_compiler.stack import SWITCHES, Kernel, KernelCache, Stack, running
from kernel_compiler.validation import Refused
from kernel_language.case import Case, Launch
from kernel_language.problem import AnyCase
from oracles.expectation import PLANE_SIZES

REDUCE_ROUTINE = "reduce routine"  # as a stage


def check_switches(names: Iterable[str]) -> None:
    for name in names:
        if name not in SWITCHES:
            raise UsageError(
                f"unknown pass {name!r}; those that can be switched off are {', '.join(SWITCHES)}"
            )


class Compilation:
    """One case through one stack. Every back end shares the stages before the emitter.

    Anything here may raise CompilerError. Only a reduce problem's code depends on the plane size.
    """

    def __init__(self, case: AnyCase, stack: Stack, plane_size: int = PLANE_SIZES[0]) -> None:
        self.case = case
        self.stack = stack
        self.plane_size = plane_size
        self._artifacts: dict[str, Artifact] = {}

    @cached_property
    def program(self) -> Case | Refused:
        """The case itself, or what the reduce routine makes of it."""
        if isinstance(self.case, Case):
            return self.case
        try:
            with running(REDUCE_ROUTINE):
                return kernel_case(self.case, self.stack.reduce_planner(self.case, self.plane_size).prepare())
        except Refused as refusal:
            return refusal

    @cached_property
    def cache(self) -> KernelCache:
        assert isinstance(self.program, Case)
        return KernelCache(self.program, self.stack)

    @cached_property
    def outcomes(self) -> list[Kernel | Refused]:
        """One for each launch."""

        def outcome_of(launch: Launch) -> Kernel | Refused:
            try:
                return self.cache.kernel_for(launch)
            except Refused as refusal:
                return refusal

        return (
            [self.program]
            if isinstance(self.program, Refused)
            else list(map(outcome_of, self.program.launches))
        )

    @cached_property
    def accepted(self) -> dict[int, tuple[Launch, Kernel]]:
        """By position among the launches."""
        launches = self.program.launches if isinstance(self.program, Case) else ()
        return {
            at: (launches[at], kernel)
            for at, kernel in enumerate(self.outcomes)
            if isinstance(kernel, Kernel)
        }

    @cached_property
    def kernels(self) -> list[Kernel]:
        return list(dict.fromkeys(kernel for _, kernel in self.accepted.values()))

    @cached_property
    def dispatches(self) -> tuple[Dispatch, ...]:
        return tuple(self._dispatch(at, launch, kernel) for at, (launch, kernel) in self.accepted.items())

    def _dispatch(self, position: int, launch: Launch, kernel: Kernel) -> Dispatch:
        layout = kernel.layout
        with running("integrator"):
            packed = zip(layout.pack(launch), layout.bindings, strict=True)
        number_of = layout.bindings.index
        return Dispatch(
            self.kernels.index(kernel),
            launch.cube_dim,
            launch.cube_count,
            tuple(Binding(data, binding.type.writable) for data, binding in packed),
            outputs={
                name: number_of(layout.home(name)) for name in layout.expansion.buffer_names(writable=True)
            },
            launch=position,
            plane_report=number_of(layout.plane_size) if layout.plane_size else None,
        )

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
        parts = [
            f"// launch {number} is refused: {outcome}\n"
            for number, outcome in enumerate(self.outcomes, 1)
            if isinstance(outcome, Refused)
        ]
        if len(sources) == 1 and not parts:
            return sources[0]
        for kernel, source in zip(self.kernels, sources, strict=True):
            numbers = [str(number) for number, used in enumerate(self.outcomes, 1) if used is kernel]
            parts.append(f"// launch {', '.join(numbers)}\n{source}")
        return "\n".join(parts)

    def artifact(self, language: str) -> Artifact:
        if language not in self._artifacts:
            modules = tuple(Module(source, ENTRY_POINT) for source in self.sources(language))
            needs = frozenset().union(*(needs_of(kernel.definition) for kernel in self.kernels))
            self._artifacts[language] = Artifact(modules, self.dispatches, needs)
        return self._artifacts[language]

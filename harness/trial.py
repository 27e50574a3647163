"""A valid case and what one stack makes of it, and which stage first changed its meaning."""

from bisect import bisect_left
from dataclasses import replace
from functools import cached_property

from harness import heartbeat
from harness.builtin import Compilation
from harness.lifting import run_ir
from harness.subjects import Subject
from kernel_compiler import ir
from kernel_compiler.stack import Kernel, Stack
from kernel_language.case import Argument, Contents, Launch
from kernel_language.types import scalar_count
from oracles.expectation import ExpectedOutput
from oracles.invalid import InvalidCase, TooLong

# One step of the source is at most a checked access or a jump with its flags: some dozens of steps of IR.
_STEP_FACTOR = 60


class Trial:
    def __init__(self, subject: Subject, stack: Stack) -> None:
        self.subject = subject
        self.case = subject.case
        self.compilation = Compilation(subject.case, stack)

    @cached_property
    def _final_problem(self) -> InvalidCase | None:
        return self._problem_after("allocator")

    @property
    def never_ends(self) -> bool:
        return isinstance(self._final_problem, TooLong)

    @cached_property
    def wrong_stage(self) -> str | None:
        """Bisects the stages before the emitter. None if the IR that the emitter gets is right."""
        if self._final_problem is None:
            return None
        stages = ["lowering", *self.compilation.launched[0].stages]
        return stages[
            bisect_left(stages[:-1], True, key=lambda stage: self._problem_after(stage) is not None)
        ]

    def _problem_after(self, stage: str) -> InvalidCase | None:
        runs = zip(
            self.case.launches, self.compilation.launched, self.subject.expectation.launches, strict=True
        )
        for launch, kernel, expected in runs:
            heartbeat.beat()
            if not launch.units:
                continue
            try:
                actual = (
                    self._run_expansion(launch) if stage == "lowering" else self._run(kernel, stage, launch)
                )
            except InvalidCase as invalid:
                return invalid
            # An empty output is given one element, which the comparison leaves out.
            if any(
                output.written.size and output.contradicts(actual[name]) for name, output in expected.items()
            ):
                return InvalidCase("an output differs")
        return None

    @property
    def _step_limit(self) -> int:
        return _STEP_FACTOR * (self.subject.expectation.steps + 20)

    def _run_expansion(self, launch: Launch) -> dict[str, ExpectedOutput]:
        expansion = self.compilation.cache.expansion
        arguments: dict[ir.Root, Argument] = {
            local: launch.scalar(name) for name, local in expansion.scalars.items()
        }
        for name, buffer in expansion.buffers.items():
            arguments |= {
                buffer: launch.contents(name),
                expansion.lengths[buffer]: launch.contents(name).length,
            }
        outputs = run_ir(expansion.body, (), arguments, launch, self._step_limit)
        return {
            name: outputs[buffer.name] for name, buffer in expansion.buffers.items() if buffer.type.writable
        }

    def _run(self, kernel: Kernel, stage: str, launch: Launch) -> dict[str, ExpectedOutput]:
        definition, layout = kernel.stages[stage], kernel.layout
        arguments: dict[ir.Root, Argument] = {
            binding: contents if contents.length else Contents(1, (0,) * scalar_count(binding.type.element))
            for binding, contents in layout.contents(launch).items()
        }
        # From the integrator on, the IR carries its own bounds checks.
        outputs = run_ir(
            definition.body, definition.slots, arguments, replace(launch, checked=False), self._step_limit
        )
        return {
            name: outputs[binding.name] for name, binding in layout.buffers.items() if binding.type.writable
        }

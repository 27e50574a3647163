"""Holds a compiler's own work against the oracle, with no toolchain: its refusals, and each stage's IR."""

import operator
from bisect import bisect_left
from functools import cached_property

from harness import heartbeat
from harness.artifact import Failure
from harness.builtin import REDUCE_ROUTINE, Compilation
from harness.lifting import run_ir
from kernel_compiler import ir
from kernel_compiler.stack import Kernel
from kernel_compiler.validation import Refused
from kernel_language import limits
from kernel_language.case import Argument, Case, Contents, Launch
from kernel_language.problem import Problem
from kernel_language.types import scalar_count
from oracles.expectation import Expectation, expect
from oracles.invalid import InvalidCase, TooLong
from oracles.outputs import Outputs, Refusal

# One step of the source is at most a checked access or a jump with its flags: some dozens of steps of IR.
_STEP_FACTOR = 200
# Past this, running a reduce routine's kernel on the oracle takes too long, and no stage is blamed.
_MOST_UNITS = 4 * limits.LAUNCH_UNITS


class Audit:
    def __init__(self, compilation: Compilation, expectation: Expectation, plane_size: int) -> None:
        self.compilation = compilation
        self.expectation = expectation
        self.plane_size = plane_size
        self._source_steps = expectation.steps

    @cached_property
    def misjudged_launch(self) -> Failure | None:
        """A launch that the compiler should have refused, or accepted. Raises CompilerError."""
        case = self.compilation.case
        stage = REDUCE_ROUTINE if isinstance(case, Problem) else "integrator"
        pairs = zip(self.expectation.launches, self.compilation.outcomes, strict=True)
        for number, (expected, outcome) in enumerate(pairs, start=1):
            if isinstance(expected, Refusal) and isinstance(outcome, Kernel):
                return Failure(
                    "accepted-invalid", f"launch {number} must be refused: {expected.reason}", stage
                )
            if isinstance(outcome, Refused) and not isinstance(expected, Refusal):
                return Failure("rejected", f"launch {number} is valid, but was refused: {outcome}", stage)
        if isinstance(case, Problem):
            for launch, _ in self.compilation.accepted.values():
                grid, most = launch.cube_count, case.device.cube_count
                if any(map(operator.gt, grid, most)):
                    return Failure("rejected", f"the grid is past the device's limit: {grid} > {most}", stage)
        return None

    @property
    def never_ends(self) -> bool:
        return isinstance(self._final_flaw, TooLong)

    @cached_property
    def wrong_stage(self) -> str | None:
        """Bisects the stages before the emitter. None if the IR that the emitter gets is right."""
        compilation = self.compilation
        if any(
            k.settings != compilation.cache.settings_for(launch)
            for launch, k in compilation.accepted.values()
        ):
            return "kernel cache"
        if self._routine_flaw:
            return REDUCE_ROUTINE
        if self._final_flaw is None:
            return None
        stages = ["lowering", *compilation.kernels[0].stages]
        return stages[bisect_left(stages[:-1], True, key=lambda stage: self._flaw_after(stage) is not None)]

    @property
    def _is_too_large(self) -> bool:
        return any(launch.units > _MOST_UNITS for launch, _ in self.compilation.accepted.values())

    @cached_property
    def _routine_flaw(self) -> InvalidCase | None:
        program = self.compilation.program
        if program is self.compilation.case or not isinstance(program, Case) or self._is_too_large:
            return None
        try:
            made = expect(program, self.plane_size, _STEP_FACTOR * limits.STEPS)
        except InvalidCase as invalid:
            return invalid
        self._source_steps = made.steps
        return _difference(self.expectation.launches[0], made.launches[0])

    @cached_property
    def _final_flaw(self) -> InvalidCase | None:
        return None if self._is_too_large else self._routine_flaw or self._flaw_after("allocator")

    def _flaw_after(self, stage: str) -> InvalidCase | None:
        for position, (launch, kernel) in self.compilation.accepted.items():
            heartbeat.beat()
            if not launch.units:
                continue
            try:
                actual = (
                    self._run_expansion(launch) if stage == "lowering" else self._run(kernel, stage, launch)
                )
            except InvalidCase as invalid:
                return invalid
            if flaw := _difference(self.expectation.launches[position], actual):
                return flaw
        return None

    @property
    def _step_limit(self) -> int:
        return _STEP_FACTOR * (self._source_steps + 20)

    def _run_expansion(self, launch: Launch) -> Outputs:
        """Before the integrator, it is the oracle that carries out the settings."""
        expansion = self.compilation.cache.expansion
        arguments: dict[ir.Root, Argument] = {
            local: launch.scalar(name) for name, local in expansion.scalars.items()
        }
        for name, buffer in expansion.buffers.items():
            arguments |= {
                buffer: launch.contents(name),
                expansion.lengths[buffer]: launch.contents(name).length,
            }
        named = launch.renamed({name: buffer.name for name, buffer in expansion.buffers.items()})
        outputs = run_ir(
            expansion.body, expansion.shared, arguments, named, self.plane_size, self._step_limit
        )
        return {name: outputs[expansion.buffers[name].name] for name in expansion.buffer_names(writable=True)}

    def _run(self, kernel: Kernel, stage: str, launch: Launch) -> Outputs:
        definition, layout = kernel.stages[stage], kernel.layout
        arguments: dict[ir.Root, Argument] = {}
        for binding, contents in layout.contents(launch).items():
            # A checked read of an empty input loads its one spare element, and then drops the value.
            is_spare = contents.scalars is None and not binding.type.writable
            zeros = (0,) * (contents.length * scalar_count(binding.type.element))
            arguments[binding] = Contents(contents.length, zeros) if is_spare else contents
        # From the integrator on, the IR carries its own bounds checks and has the settings built in.
        plain = Launch(launch.cube_dim, launch.cube_count, False, {})
        declared: tuple[ir.Root, ...] = (*definition.shared, *definition.slots)
        outputs = run_ir(definition.body, declared, arguments, plain, self.plane_size, self._step_limit)
        names = layout.expansion.buffer_names(writable=True)
        return {name: outputs[layout.home(name).name] for name in names if layout.home(name).name in outputs}


def _difference(expected: Outputs | Refusal, actual: Outputs | Refusal) -> InvalidCase | None:
    if isinstance(expected, Refusal) or isinstance(actual, Refusal):
        return None  # `misjudged_launch` has dealt with these
    if any(name not in actual or output.contradicts(actual[name]) for name, output in expected.items()):
        return InvalidCase("an output differs")
    return None

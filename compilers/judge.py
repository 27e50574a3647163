"""Takes valid cases through targets, and compares what comes back with the oracle."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Self

from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.catalog import OUR_COMPILERS
from cubesmith.compilers.core.compiler import Build, Compiler, Executed, Outcome
from cubesmith.compilers.core.names import TargetName
from cubesmith.compilers.core.printing_target import PrintingTarget
from cubesmith.compilers.core.target import Target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.faults.catalog import stack_with
from cubesmith.compilers.plugins.compiler import Plugin, PluginBuild
from cubesmith.language.invalid import InvalidCase
from cubesmith.oracles.comparison import disorder, mismatches
from cubesmith.oracles.expectation import Expectation
from cubesmith.oracles.interpreter.outputs import Refusal
from cubesmith.runtimes.core.artifact import CompiledOnly, Difference, Failure, Unsupported
from cubesmith.runtimes.core.client import PATIENT, Haste
from cubesmith.runtimes.core.defaults import TIMEOUT_SECONDS
from cubesmith.runtimes.core.limits import check_limits

_FLAKY_TRIES = 10  # passes in a row, before a failure that comes and goes counts as gone
_MOST_DIFFERENCES = 16

# None is a pass.
Verdict = Failure | Unsupported | None
Verdicts = dict[TargetName, Verdict]


def failures(verdicts: Verdicts) -> dict[TargetName, Failure]:
    return {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, Failure)}


class Judge:
    """The `with_` methods give another judge that shares this one's workers."""

    def __init__(
        self,
        targets: Mapping[TargetName, Target],
        timeout: float = TIMEOUT_SECONDS,
        *,
        on_one_core: bool = False,
    ) -> None:
        """Runtimes build at the same time, unless it is to stay on one core."""
        self.targets = targets
        self.workers = Workers(timeout)
        self._on_one_core = on_one_core
        self.haste = PATIENT
        self._replaced: dict[str, Compiler] = {}
        self._ours = {
            TargetName(compiler.name, name.runtime): PrintingTarget.of(
                compiler, name.runtime, target.installation
            )
            for name, target in targets.items()
            if isinstance(target, PrintingTarget) and name.language
            for compiler in OUR_COMPILERS.values()
        }
        for target in targets.values():
            target.connect(self.workers)

    def close(self) -> None:
        self.workers.close()

    def with_compiler(self, compiler: Compiler) -> Self:
        """In place of the one of that name."""
        other = copy(self)
        other._replaced = self._replaced | {compiler.name: compiler}
        return other

    def with_faults(self, faults: Iterable[str]) -> Self:
        """Just these seeded faults, whichever this judge has."""
        return self.with_compiler(Builtin(stack_with(faults)))

    def with_haste(self, haste: Haste) -> Self:
        other = copy(self)
        other.haste = haste
        return other

    def second_opinions(self, name: TargetName) -> list[TargetName]:
        """Our own compilers on the target's runtime. They can be asked even if nobody named them."""
        return [other for other in self._ours if other.shares_runtime(name)]

    def target(self, name: TargetName) -> Target:
        target = self.targets.get(name) or self._ours[name]
        compiler = self._replaced.get(name.compiler)
        return replace(target, compiler=compiler) if compiler else target

    def build(self, trial: Trial, name: TargetName) -> Build:
        """Raises InvalidCase if the case means nothing with the target's plane size."""
        return self.target(name).build(trial, self.workers)

    def judge(self, trials: Sequence[Trial], names: Iterable[TargetName] | None = None) -> list[Verdicts]:
        wanted = list(self.targets if names is None else names)
        found: dict[TargetName, list[Verdict]] = {}
        with self.workers.hurrying(self.haste):
            for together in self._rounds(wanted):
                finishers = [self.target(name).begin(trials, self.workers, self.haste) for name in together]
                for name, finish in zip(together, finishers, strict=True):
                    found[name] = [self._verdict(*pair, name) for pair in zip(finish(), trials, strict=True)]
        return [{name: found[name][at] for name in wanted} for at in range(len(trials))]

    def until_failure(self, trial: Trial, names: Iterable[TargetName], *, is_flaky: bool) -> Verdicts:
        """Each target's first verdict that is no pass. A failure that comes and goes gets several tries."""
        if not is_flaky:
            return self.judge([trial], names)[0]
        verdicts: Verdicts = dict.fromkeys(names)
        for _ in range(_FLAKY_TRIES):
            passing = [name for name, verdict in verdicts.items() if verdict is None]
            again = Trial(trial.valid)  # a trial remembers what a plug-in answered
            verdicts |= self.judge([again], passing)[0] | self.flaky_crashes(again, passing)
            trial.outputs |= again.outputs
        return verdicts

    def flaky_crashes(self, trial: Trial, names: Iterable[TargetName] | None = None) -> Verdicts:
        """Where a plug-in died by itself over a trial that has been judged, and answered the second try."""
        crashes: Verdicts = {}
        asked = self.targets if names is None else names
        for name in (name for name in asked if isinstance(self.target(name).compiler, Plugin)):
            with suppress(InvalidCase):
                build = self.build(trial, name)
                assert isinstance(build, PluginBuild)
                if crash := build.flaky_crashes.get(name.language or name.runtime):
                    crashes[name] = crash
        return crashes

    def _rounds(self, names: Sequence[TargetName]) -> list[list[TargetName]]:
        """No round has a runtime twice."""
        queues: defaultdict[str, list[TargetName]] = defaultdict(list)
        for name in names:
            queues["" if self._on_one_core else name.runtime].append(name)
        return [list(filter(None, together)) for together in zip_longest(*queues.values())]

    def _verdict(self, outcome: Outcome, trial: Trial, name: TargetName) -> Verdict:
        if isinstance(outcome, Executed):
            with self.workers.stopwatch.timing("oracle"):
                expectation = self.target(name).expectation(trial.valid)
            with self.workers.stopwatch.timing("compare"):
                verdict = compared(outcome, expectation)
            trial.outputs[name] = outcome
            return verdict
        if isinstance(outcome, Failure):
            # A compiler that refuses a case has answered, whatever words it uses.
            check_limits("" if outcome.stage and outcome.kind != "crash" else outcome.message)
            if outcome.kind == "timeout" and self.haste.cuts_every_wait:
                return replace(outcome, was_hurried=True)
        return None if isinstance(outcome, CompiledOnly) else outcome


def compared(executed: Executed, expectation: Expectation) -> Verdict:
    for position, actual in executed.outputs.items():
        outputs = expectation.launches[position]
        assert not isinstance(outputs, Refusal)
        seen = {name: own for name, own in outputs.items() if name in actual or not executed.anomaly}
        checks = [mismatches(position + 1, name, expected, actual[name]) for name, expected in seen.items()]
        if len(seen) == len(outputs):
            checks += [disorder(position + 1, order, actual) for own in seen.values() for order in own.orders]
        for check in checks:
            if wrong := list(islice(check, _MOST_DIFFERENCES)):
                differences = tuple(Difference(*mismatch.in_words) for mismatch in wrong)
                return Failure("wrong-result", str(wrong[0]), unit=wrong[0].unit, differences=differences)
    return executed.anomaly

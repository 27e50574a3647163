"""Takes valid cases through compiler and runtimes, and compares what comes back with the oracle."""

from collections.abc import Iterable, Mapping, Sequence

from harness.artifact import Artifact, Failure, Outcome, Ran, Unsupported
from harness.runtimes.catalog import Installation
from harness.runtimes.client import RuntimeClient
from harness.stopwatch import Stopwatch
from harness.targets import Target
from harness.trial import Trial
from kernel_compiler.stack import CompilerError
from oracles.comparison import compare
from oracles.expectation import Expectation

DEFAULT_TIMEOUT = 30.0

# None is a pass.
Verdict = Failure | Unsupported | None
Verdicts = dict[Target, Verdict]


def failures(verdicts: Verdicts) -> dict[Target, Failure]:
    return {target: verdict for target, verdict in verdicts.items() if isinstance(verdict, Failure)}


class Judge:
    def __init__(
        self, installations: Mapping[Target, Installation], timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        self.installations = installations
        self.clients = {
            target.runtime: RuntimeClient(found, timeout) for target, found in installations.items()
        }
        self.stopwatch = Stopwatch()

    def close(self) -> None:
        for client in self.clients.values():
            client.close()

    def take_lost_workers(self) -> int:
        lost = sum(client.lost_workers for client in self.clients.values())
        for client in self.clients.values():
            client.lost_workers = 0
        return lost

    def judge(self, trials: Sequence[Trial], targets: Iterable[Target] | None = None) -> list[Verdicts]:
        verdicts: list[Verdicts] = [{} for _ in trials]
        for target in self.installations if targets is None else targets:
            for own, verdict in zip(verdicts, self._judge_on(target, trials), strict=True):
                own[target] = verdict
        return verdicts

    def _judge_on(self, target: Target, trials: Sequence[Trial]) -> list[Verdict]:
        verdicts: dict[Trial, Verdict] = {}
        artifacts: dict[Trial, Artifact] = {}
        with self.stopwatch.timing("compile"):
            for trial in trials:
                try:
                    artifacts[trial] = trial.compilation.artifact(target.language)
                except CompilerError as error:
                    verdicts[trial] = Failure("crash", str(error), error.stage)
        client, compiled = self.clients[target.runtime], list(artifacts)
        before = client.worker.busy_seconds
        outcomes = client.run(list(artifacts.values()), lambda position: compiled[position].never_ends)
        self.stopwatch.seconds["toolchain"] += client.worker.busy_seconds - before
        with self.stopwatch.timing("compare"):
            for (trial, artifact), outcome in zip(artifacts.items(), outcomes, strict=True):
                verdicts[trial] = verdict_on(outcome, artifact, trial.subject.expectation)
        return [verdicts[trial] for trial in trials]


def verdict_on(outcome: Outcome, artifact: Artifact, expectation: Expectation) -> Verdict:
    if isinstance(outcome, Failure | Unsupported):
        return outcome
    if isinstance(outcome, Ran):
        launches = zip(artifact.dispatches, outcome.buffers, expectation.launches, strict=True)
        for number, (dispatch, buffers, outputs) in enumerate(launches, start=1):
            for name, expected in outputs.items():
                if mismatch := compare(number, name, expected, buffers[dispatch.outputs[name]]):
                    return Failure("wrong-result", str(mismatch), unit=mismatch.unit)
    return None

"""Takes valid cases through compiler and runtimes, and compares what comes back with the oracle."""

from collections.abc import Iterable, Mapping, Sequence

from harness.artifact import Artifact, Failure, Outcome, Ran, Unsupported
from harness.builtin import Compilation
from harness.runtimes.catalog import Installation
from harness.runtimes.client import RuntimeClient
from harness.stopwatch import Stopwatch
from harness.subjects import Subject
from harness.targets import Target
from kernel_compiler.stack import Stack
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
        self.targets = list(installations)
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

    def judge(
        self, subjects: Sequence[Subject], stack: Stack, targets: Iterable[Target] | None = None
    ) -> list[Verdicts]:
        compilations = [Compilation(subject.case, stack) for subject in subjects]
        verdicts: list[Verdicts] = [{} for _ in subjects]
        for target in targets or self.targets:
            with self.stopwatch.timing("compile"):
                compiled = [_artifact(compilation, target) for compilation in compilations]
            outcomes = iter(self.run(target, [item for item in compiled if isinstance(item, Artifact)]))
            with self.stopwatch.timing("compare"):
                for subject, item, own in zip(subjects, compiled, verdicts, strict=True):
                    own[target] = (
                        verdict_on(next(outcomes), item, subject.expectation)
                        if isinstance(item, Artifact)
                        else item
                    )
        return verdicts

    def run(self, target: Target, artifacts: Sequence[Artifact]) -> list[Outcome]:
        client = self.clients[target.runtime]
        before = client.worker.busy_seconds
        outcomes = client.run(artifacts)
        self.stopwatch.seconds["toolchain"] += client.worker.busy_seconds - before
        return outcomes


def _artifact(compilation: Compilation, target: Target) -> Artifact | Failure:
    try:
        return compilation.artifact(target.language)
    except Exception as error:  # the compiler is under test, so whatever it raises is a finding
        return Failure("crash", f"the compiler raised {type(error).__name__}: {error}")


def verdict_on(outcome: Outcome, artifact: Artifact, expectation: Expectation) -> Verdict:
    if isinstance(outcome, Failure | Unsupported):
        return outcome
    if isinstance(outcome, Ran):
        launches = zip(artifact.dispatches, outcome.buffers, expectation.launches, strict=True)
        for number, (dispatch, buffers, outputs) in enumerate(launches, start=1):
            for name, expected in outputs.items():
                if mismatch := compare(number, name, expected, buffers[dispatch.outputs[name]]):
                    return Failure("wrong-result", str(mismatch))
    return None

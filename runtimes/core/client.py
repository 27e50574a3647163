"""Drives a runtime in its worker, and turns that worker's death into one artifact's outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cubesmith.runtimes.core.artifact import Artifact, Failure, Outcome
from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.workers.worker import WorkerLost, WorkerRaised, WorkerTimedOut

# Toolchains leak, so a worker is replaced after this many artifacts.
_ARTIFACTS_PER_WORKER = 2000
# A launch gets this share of the time limit at first, and all of it when it is tried again.
FIRST_TRY = 1 / 6
_WHEN_EXPECTED = 1 / 30
_BUILDS_IN_A_LIMIT = 8  # a batch that takes longer is only built again, one by one

_ENDLESS = Failure("timeout", "the compiler made a loop that runs far longer than the source does")


@dataclass(frozen=True, slots=True)
class Haste:
    """Which second tries a caller does without. By default, none."""

    may_hurry: bool = False  # once a hang is confirmed, second tries get the short limit too
    expects_hang: bool = False  # of IR that is known to be wrong, so it needs no second try
    expects_crash: bool = False  # while one is reduced; the result is tried in full afterwards
    expects_slow_build: bool = False  # likewise
    limit: float | None = None  # seconds for every step, with no second try, while a hang is not looked for

    @property
    def cuts_every_wait(self) -> bool:
        return self.expects_hang or self.expects_slow_build or self.limit is not None


PATIENT = Haste()


def _none_endless(position: int) -> bool:
    return False


class RuntimeClient:
    def __init__(self, installation: Installation, timeout: float) -> None:
        self.worker = installation.worker()
        self.timeout = timeout
        self._slowness = installation.slowness
        self._is_launch_slow = installation.builds_at_launch
        self.lost_workers = 0  # to causes that did not recur, such as a kill from outside
        self._served = 0
        self._begun: Sequence[Artifact] | None = None
        self._start_error: WorkerLost | WorkerRaised | None = None
        self._has_hung = False
        self._hang_confirmed = False

    def begin(self, artifacts: Sequence[Artifact]) -> None:
        """Starts the build that `run` would, if it is given this very sequence next."""
        if self._served >= _ARTIFACTS_PER_WORKER or self.worker.has_leaked:
            self.worker.stop()
            self._served = 0
        self._begun, self._start_error = artifacts, None
        try:
            self.worker.send("build", artifacts, timeout=self.timeout)
        except (WorkerLost, WorkerRaised) as error:
            self._start_error = error

    def _build(self, artifacts: Sequence[Artifact]) -> None:
        if artifacts is not self._begun:
            self.begin(artifacts)
        self._begun = None
        if self._start_error:
            raise self._start_error
        self.worker.answer(self.timeout * max(1, len(artifacts) / _BUILDS_IN_A_LIMIT))

    def run(
        self,
        artifacts: Sequence[Artifact],
        never_ends: Callable[[int], bool] = _none_endless,
        haste: Haste = PATIENT,
    ) -> list[Outcome]:
        """A crash or a timeout counts only if it happens again, alone in a fresh worker.

        Once a kernel has hung, `never_ends` is asked about each artifact, by its position, so that a
        compiler that makes endless loops does not cost a timeout for every one.
        """
        self._served += len(artifacts)
        outcomes: list[Outcome] = []
        while pending := artifacts[len(outcomes) :] if outcomes else artifacts:
            built = False
            try:
                self._build(pending)
                built = True
                for number in range(len(pending)):
                    if self._has_hung and never_ends(len(outcomes)):
                        outcomes.append(_ENDLESS)
                    else:
                        limit = self._short_limit(_WHEN_EXPECTED if haste.expects_hang else FIRST_TRY)
                        outcomes.append(self.worker.call("run", number, timeout=limit))
            except (WorkerLost, WorkerRaised) as error:
                self.worker.stop()
                if built and isinstance(error, WorkerTimedOut):
                    self._has_hung = True
                    if never_ends(len(outcomes)):
                        outcomes.append(_ENDLESS)
                        continue
                    if haste.expects_hang:
                        outcomes.append(Failure("timeout", f"while launching: {error}"))
                        continue
                is_late = isinstance(error, WorkerTimedOut)
                waits_once = haste.limit is not None or (haste.expects_slow_build and not built)
                is_expected = waits_once if is_late else haste.expects_crash
                if is_expected and len(artifacts) == 1:
                    return [_failure(error, "launching" if built else "building")]
                suspects = [artifacts[len(outcomes)]] if built else pending
                tries = 1 if is_late else min(len(suspects), 2)
                retried = [self._run_alone(artifact, tries, haste) for artifact in suspects]
                self.lost_workers += not any(map(_is_fatal, retried))
                self._hang_confirmed |= built and getattr(retried[0], "kind", "") == "timeout"
                outcomes += retried
        return outcomes

    def _short_limit(self, share: float) -> float:
        return self.timeout * (1 if self._is_launch_slow else share)

    def _run_alone(self, artifact: Artifact, tries: int, haste: Haste) -> Outcome:
        step, hurries = "building", haste.may_hurry and self._hang_confirmed
        try:
            self.worker.call("build", [artifact], timeout=self.timeout * self._slowness)
            step, limit = "launching", self._short_limit(FIRST_TRY if hurries else 1)
            outcome: Outcome = self.worker.call("run", 0, timeout=limit)
        except (WorkerLost, WorkerRaised) as error:
            self.worker.stop()
            if tries > 1 and "panicked at" not in str(error):  # a panic is no accident of the machine
                return self._run_alone(artifact, tries - 1, haste)
            failure = _failure(error, step)
            return replace(failure, was_hurried=hurries and step == "launching" and failure.kind == "timeout")
        return outcome

    def close(self) -> None:
        self.worker.stop()


def _failure(error: WorkerLost | WorkerRaised, step: str) -> Failure:
    message = error.summary if isinstance(error, WorkerRaised) else str(error)
    return Failure("timeout" if isinstance(error, WorkerTimedOut) else "crash", f"while {step}: {message}")


def _is_fatal(outcome: Outcome) -> bool:
    return isinstance(outcome, Failure) and outcome.kind in ("crash", "timeout")

"""A place where a campaign's batches run, one at a time."""

from typing import Protocol

from cubesmith.guidance.recipes import NO_RECIPES, Recipes
from cubesmith.harness.campaign.job import Batch, Look
from cubesmith.harness.campaign.plan import Plan
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.devices import GPU_TURN
from cubesmith.runtimes.core.limits import check_limits
from cubesmith.runtimes.workers.worker import Worker, WorkerLost, WorkerRaised
from cubesmith.triage.forecast import Reduction

_LEAST_JOB_TIMEOUT = 20.0
_PROGRAMS_PER_JOB = 4000  # then it is replaced, with its caches and its temporary files


class Slot(Protocol):
    def run(self, programs: range, recipes: Recipes) -> Batch:
        """Raises UsageError if the campaign cannot go on."""

    def interrupt(self) -> None:
        """Safe from another thread. `run` then returns soon, with nothing that counts."""

    def close(self) -> None: ...


class LocalSlot:
    """A job on this machine. Jobs take turns at its GPUs, by their number."""

    def __init__(self, plan: Plan, number: int) -> None:
        self._worker = Worker("cubesmith.harness.campaign.job:Job", plan, environment={GPU_TURN: str(number)})
        # A job that waits on a toolchain says so, which leaves only its own quick stages to time.
        self._timeout = max(plan.timeout, _LEAST_JOB_TIMEOUT)
        self._served = 0
        self._is_interrupted = False

    def run(self, programs: range, recipes: Recipes = NO_RECIPES, *, retrying: bool = False) -> Batch:
        if self._is_interrupted:
            return Batch()
        if self._served >= _PROGRAMS_PER_JOB or self._worker.has_leaked:
            self.close()
        self._served += len(programs)
        try:
            batch: Batch | UsageError = self._worker.call("run", programs, recipes, timeout=self._timeout)
        except (WorkerLost, WorkerRaised) as error:
            self.close()
            check_limits(str(error))
            if retrying:
                return Batch(errors={programs.start: str(error)})
            batch = Batch(lost_workers=1)
            for program in programs:
                batch.absorb(self.run(range(program, program + 1), recipes, retrying=True))
        if isinstance(batch, UsageError):
            raise batch
        return batch

    def run_errand(self, errand: Reduction | Look) -> object:
        """Whatever goes wrong is left for triage to meet again."""
        try:
            return self._worker.call("run_errand", errand, timeout=self._timeout)
        except (WorkerLost, WorkerRaised):
            self.close()
            return None

    def give_up(self) -> None:
        """Safe from another thread. `run_errand` then returns soon."""
        self._worker.interrupt()

    def interrupt(self) -> None:
        self._is_interrupted = True
        self.give_up()

    def close(self) -> None:
        self._worker.stop()
        self._served = 0

"""Slots on a Dask cluster. Dask gives a dead worker's batch to another, and a result is taken only once."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

from cubesmith.guidance.recipes import Recipes
from cubesmith.harness.campaign.cluster_worker import finish, run_batch
from cubesmith.harness.campaign.job import Batch
from cubesmith.harness.campaign.plan import Plan
from cubesmith.harness.campaign.slots import Slot
from cubesmith.harness.version import VERSION
from cubesmith.language.errors import UsageError

_CONNECT_SECONDS = 15
_SECONDS_WITHOUT_WORKERS = 300
_POLL_SECONDS = 1
_RESUME = "The same command goes on from here"


def _dask() -> Any:
    try:
        import distributed
    except ImportError:
        raise UsageError(
            "--scheduler needs Dask: install cubesmith with its extra, `cubesmith[dask]`"
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    return distributed


class Cluster:
    def __init__(self, plan: Plan, notify: Callable[[str], None]) -> None:
        self.dask, self.name, self.notify = _dask(), uuid.uuid4().hex, notify
        self.plan = replace(plan, earlier=None)
        try:
            self.client = self.dask.Client(plan.scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"there is no Dask scheduler at {plan.scheduler}: {error}") from None
        self._seen_workers = time.monotonic()

    def threads(self) -> int:
        """Raises UsageError if the scheduler is gone, or has had no workers for long."""
        try:
            count = sum(self.client.nthreads().values())
        except Exception as error:  # Dask's errors share no base class
            raise UsageError(f"the scheduler at {self.plan.scheduler} is gone: {error}. {_RESUME}") from None
        if count:
            self._seen_workers = time.monotonic()
        elif time.monotonic() - self._seen_workers > _SECONDS_WITHOUT_WORKERS:
            raise UsageError(f"the cluster has had no workers for {_SECONDS_WITHOUT_WORKERS} s. {_RESUME}")
        return int(count)

    def slots(self) -> list[Slot]:
        if not self.threads():
            self.notify("Waiting for the cluster's first worker")
        while not (threads := self.threads()):
            time.sleep(_POLL_SECONDS)
        self._check_workers()
        self.notify(f"Running {self.plan.jobs or threads} jobs on the cluster")
        return [_ClusterSlot(self) for _ in range(self.plan.jobs or threads)]

    def _check_workers(self) -> None:
        """By value, since a worker that lacks cubesmith could not load a function of ours."""
        versions = self.client.run(lambda: __import__("cubesmith").__version__, on_error="return")
        for address, version in versions.items():
            if version != VERSION:
                raise UsageError(f"the Dask worker {address} needs cubesmith {VERSION}, and has: {version}")

    def close(self) -> None:
        try:
            if self.client.status == "running":
                self.client.run(finish, self.name, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        except OSError:
            pass  # the workers then stop their idle jobs by themselves
        finally:
            self.client.close()


class _ClusterSlot:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._is_interrupted = False

    def run(self, programs: range, recipes: Recipes, *, retrying: bool = False) -> Batch:
        cluster = self._cluster
        try:
            future = cluster.client.submit(
                run_batch, cluster.name, VERSION, cluster.plan, programs, recipes, pure=False
            )
            while not self._is_interrupted:
                try:
                    batch: Batch = future.result(timeout=_POLL_SECONDS)
                    return batch
                except TimeoutError:
                    cluster.threads()
            return Batch()
        except UsageError:
            raise
        except (cluster.dask.KilledWorker, CancelledError) as error:
            cluster.threads()
            if retrying:
                raise UsageError(
                    f"the cluster keeps losing programs from {programs.start}: {error}"
                ) from None
            batch = self.run(programs, recipes, retrying=True)
            batch.lost_workers += 1
            return batch
        except Exception as error:
            cluster.threads()
            raise UsageError(f"a Dask worker failed: {type(error).__name__}: {error}. {_RESUME}") from None

    def interrupt(self) -> None:
        self._is_interrupted = True

    def close(self) -> None:
        pass

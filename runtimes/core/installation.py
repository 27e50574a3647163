"""A runtime that is known to work here, and the probe that finds that out."""

import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pkgutil import resolve_name

from cubesmith.runtimes.core.defaults import WARP_SIZE
from cubesmith.runtimes.core.limits import limit_stack
from cubesmith.runtimes.workers.worker import Worker, WorkerLost, WorkerRaised

# Fuzzed kernels never repeat, so a disk cache would only fill up.
NO_CACHES = {
    "MESA_SHADER_CACHE_DISABLE": "true",
    "__GL_SHADER_DISK_CACHE": "0",
    "CUDA_CACHE_DISABLE": "1",
    "CUPY_CACHE_IN_MEMORY": "1",
    "CCACHE_DISABLE": "1",
}
_USUAL_STACK_BYTES = 8 << 20


class Unavailable(Exception):
    """Why a runtime does not work here."""


class _Spare:
    """The worker that answered the probe, for whoever first needs one. A toolchain takes seconds to load."""

    def __init__(self, worker: Worker | None = None) -> None:
        self._worker = worker
        self._stop = weakref.finalize(self, worker.stop) if worker else None

    def take(self) -> Worker | None:
        return self._worker if self._stop and self._stop.detach() else None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Spare, ()  # it is of no use to another process


@dataclass(frozen=True, slots=True)
class Installation:
    factory: str
    arguments: tuple[object, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    plane_size: int = WARP_SIZE
    # What makes any other program use the same driver or compiler, where that is not the system's own.
    toolchain_environment: Mapping[str, str] = field(default_factory=dict)
    builds_at_launch: bool = False  # so a launch needs as much time as a build
    slowness: int = 1  # before a build is called a hang, it gets so many times the time limit
    unreadable_spellings: frozenset[str] = frozenset()
    missing_types: frozenset[str] = frozenset()
    counters: Mapping[str, int] = field(default_factory=dict)  # of a compiler's branches, by file
    spare: _Spare = field(default_factory=_Spare, compare=False, repr=False)

    def worker(self) -> Worker:
        # Messages are grouped by their text, so they must not depend on the user's language.
        environment = {**NO_CACHES, "LC_ALL": "C", **self.environment}
        return self.spare.take() or Worker(
            f"{__name__}:with_usual_stack", self.factory, *self.arguments, environment=environment
        )

    def release(self) -> None:
        """Stops the probe's worker, if nobody has taken it."""
        if worker := self.spare.take():
            worker.stop()


def with_usual_stack(factory: str, *arguments: object) -> object:
    """With a larger one, a known crash by endless recursion would show as a new hang."""
    limit_stack(_USUAL_STACK_BYTES)
    return resolve_name(factory)(*arguments)


def described(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def probed(runtime: type, *arguments: object, **environment: str) -> Installation:
    """Starts a subclass of Runtime in a worker, and asks what it is. Raises Unavailable."""
    installation = Installation(f"{runtime.__module__}:{runtime.__name__}", arguments, environment)
    worker = installation.worker()
    try:
        versions, plane_size = (worker.call(question, timeout=60) for question in ("versions", "plane_size"))
        for question in filter(
            partial(hasattr, runtime), ("unreadable_spellings", "missing_types", "counters")
        ):
            installation = replace(installation, **{question: worker.call(question, timeout=60)})
    except WorkerRaised as error:
        worker.stop()
        raise Unavailable(error.summary.strip().splitlines()[0]) from None
    except WorkerLost as error:
        raise Unavailable(str(error)) from None
    return replace(installation, versions=versions, plane_size=plane_size, spare=_Spare(worker))

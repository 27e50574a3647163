"""The live side of targets: the worker processes that one process has started for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from cubesmith.compilers.core.branches import Branch
from cubesmith.runtimes.core.client import Haste
from cubesmith.runtimes.core.defaults import TIMEOUT_SECONDS
from cubesmith.runtimes.core.stopwatch import Stopwatch
from cubesmith.runtimes.workers.worker import Worker


class Client(Protocol):
    worker: Worker
    lost_workers: int  # to causes that did not recur


AnyClient = TypeVar("AnyClient", bound=Client)


class Workers:
    """Targets are plain data that can be sent to another process. Each process keeps its own of these."""

    def __init__(self, timeout: float = TIMEOUT_SECONDS) -> None:
        self.timeout = timeout
        self.stopwatch = Stopwatch()
        self.clients: dict[str, Any] = {}  # by the name of a runtime or of a compiler
        self.reached: set[Branch] = set()  # by any case, since `take_reached`

    def client(self, name: str, make: Callable[[float], AnyClient]) -> AnyClient:
        if name not in self.clients:
            self.clients[name] = make(self.timeout)
        client: AnyClient = self.clients[name]
        return client

    def start(self) -> None:
        """Lets all the workers load their toolchains at once, and not each when it is first needed."""
        for client in self.clients.values():
            client.worker.start()

    @contextmanager
    def hurrying(self, haste: Haste) -> Iterator[None]:
        """Shortens their time limits. This reaches compilers too, which may run in any step of a build."""
        workers = [client.worker for client in self.clients.values()]
        for worker in workers:
            worker.expects_hang, worker.limit = haste.expects_slow_build, haste.limit
        try:
            yield
        finally:
            for worker in workers:
                worker.expects_hang, worker.limit = False, None

    def note(self, of_trial: set[Branch], branches: set[Branch]) -> None:
        """A build holds only its trial's set, since a cycle would keep a batch's trees alive."""
        of_trial |= branches
        self.reached |= branches

    def take_reached(self) -> set[Branch]:
        reached, self.reached = self.reached, set()
        return reached

    def take_lost(self) -> int:
        lost = 0
        for client in self.clients.values():
            lost, client.lost_workers = lost + client.lost_workers, 0
        return lost

    def close(self) -> None:
        for client in self.clients.values():
            client.worker.stop()

"""Asks a plug-in in its worker, and turns that worker's death into one case's verdict."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.artifact import Failure
from harness.plugins.answers import answer_in
from harness.plugins.plugin import Plugin, ProtocolError
from harness.plugins.requests import Json
from harness.worker import WorkerLost, WorkerRaised, WorkerTimedOut

# Compilers leak, so a worker is replaced after this many requests.
_REQUESTS_PER_WORKER = 2000


@contextmanager
def reading_answers(name: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, WorkerRaised) as error:
        cause = error.summary if isinstance(error, WorkerRaised) else error
        raise ProtocolError(f"the plug-in {name} broke the protocol: {cause}") from None


class PluginClient:
    def __init__(self, plugin: Plugin, timeout: float) -> None:
        self.plugin = plugin
        self.worker = plugin.source.worker()
        self.timeout = timeout
        self.lost_workers = 0  # to causes that did not recur
        self._toolchain_seconds = 0.0
        self._requests = 0

    def compile(self, case: Json, language: str, *, attachments: bool = False) -> Json | Failure:
        """A death or a timeout counts only if it happens in a fresh worker."""
        self._requests += 1
        if self._requests % _REQUESTS_PER_WORKER == 0 or self.worker.is_swollen:
            self.worker.stop()
        request = {
            "request": "compile",
            "id": self._requests,
            "language": language,
            "attachments": attachments,
            "case": case,
        }
        outcome = self._ask(request)
        if isinstance(outcome, Failure):
            outcome = self._ask(request)
            self.lost_workers += not isinstance(outcome, Failure)
        return outcome

    def _ask(self, request: Json) -> Json | Failure:
        try:
            with reading_answers(self.plugin.name):
                answer = answer_in(self.worker.call("ask", request, timeout=self.timeout), request["id"])
        except WorkerLost as error:
            kind = "timeout" if isinstance(error, WorkerTimedOut) else "crash"
            return Failure(kind, str(error).replace("the worker process", "the compiler"), self.plugin.name)
        self._toolchain_seconds += answer.get("toolchain_seconds", 0.0)
        return answer

    def take_toolchain_seconds(self) -> float:
        """What the plug-in says that the compiler behind it has taken, since the last call."""
        seconds, self._toolchain_seconds = self._toolchain_seconds, 0.0
        return seconds

    def close(self) -> None:
        self.worker.stop()

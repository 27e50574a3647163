"""A runtime's row in the catalog, and the search for those that work on this machine."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import dataclass

from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest


@dataclass(frozen=True, slots=True, eq=False)
class RuntimeKind:
    name: str
    language: str
    find: Callable[[str, "Search"], Installation]  # given a level; raises Unavailable
    script: Callable[[ScriptRequest], Script]  # writes a reproducer that needs only the toolchain
    advice: str  # for a user on whose machine it does not work
    executes: bool = True
    levels: Collection[str] = ()  # what may follow an @ in its name
    is_default: Callable[[], bool] = lambda: True
    is_reference: bool = False  # with no level, it is trusted to give the source's own meaning
    is_strict: bool = True  # source that it accepts is valid
    package: str = ""  # the Python package whose releases `bisect` searches
    part_of: str = ""  # a runtime that does all that this one does


class Search:
    """Looks for each runtime once, however many threads and other runtimes ask for it."""

    def __init__(self, may_fetch: bool, notify: Notify, *, is_for_foreign_source: bool = False) -> None:
        self.may_fetch = may_fetch
        self.is_for_foreign_source = is_for_foreign_source  # which other compilers than ours print
        self.notify = notify
        self._results: dict[tuple[str, str], Future[Installation]] = {}

    def find(self, kind: RuntimeKind, level: str = "") -> Installation:
        """Raises Unavailable."""
        result = self._results.setdefault((kind.name, level), fresh := Future[Installation]())
        if result is fresh:
            try:
                result.set_result(kind.find(level, self))
            except BaseException as error:
                result.set_exception(error)
        return result.result()

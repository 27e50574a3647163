"""Targets, written COMPILER:RUNTIME, and which of them work on this machine."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.errors import UsageError
from harness.runtimes.catalog import RUNTIMES, Installation, Notify, Unavailable

COMPILERS = ("builtin", "direct")


@dataclass(frozen=True, slots=True)
class Target:
    compiler: str
    runtime: str

    def __str__(self) -> str:
        return f"{self.compiler}:{self.runtime}"

    @property
    def language(self) -> str:
        return RUNTIMES[self.runtime].language

    @property
    def executes(self) -> bool:
        return RUNTIMES[self.runtime].executes


DEFAULT_TARGETS = tuple(Target("builtin", runtime) for runtime in RUNTIMES)


def check_compiler(name: str) -> None:
    if name not in COMPILERS:
        raise UsageError(f"unknown compiler {name!r}; the compilers are {', '.join(COMPILERS)}")


def parse_target(name: str) -> Target:
    compiler, separator, runtime = name.strip().rpartition(":")
    if separator:
        check_compiler(compiler)
    if runtime not in RUNTIMES:
        raise UsageError(f"unknown runtime {runtime!r}; the runtimes are {', '.join(RUNTIMES)}")
    return Target(compiler or "builtin", runtime)


def survey(
    targets: Iterable[Target], may_fetch: bool, notify: Notify
) -> dict[Target, Installation | Unavailable]:
    def find(runtime: str) -> Installation | Unavailable:
        try:
            return RUNTIMES[runtime].find(may_fetch, notify)
        except Unavailable as reason:
            return reason

    ordered = sorted(set(targets), key=lambda target: (list(RUNTIMES).index(target.runtime), target.compiler))
    runtimes = list(dict.fromkeys(target.runtime for target in ordered))
    with ThreadPoolExecutor() as pool:
        found = dict(zip(runtimes, pool.map(find, runtimes), strict=True))
    return {target: found[target.runtime] for target in ordered}


def explain(target: Target, reason: Unavailable) -> str:
    return f"{str(reason).rstrip('.')}. {RUNTIMES[target.runtime].advice}"


def choose_targets(
    names: Sequence[str] | None, may_fetch: bool, notify: Notify
) -> dict[Target, Installation]:
    """The named targets, all of which must work; or, with no names, every default target that does."""
    chosen = {}
    wanted = DEFAULT_TARGETS if names is None else [parse_target(name) for name in names]
    for target, found in survey(wanted, may_fetch, notify).items():
        if isinstance(found, Installation):
            chosen[target] = found
        elif names is None:
            notify(f"Leaving out {target}: {explain(target, found)}")
        else:
            raise UsageError(f"{target} cannot run here: {explain(target, found)}")
    if not chosen:
        raise UsageError("no target can run here; `cubesmith doctor` says what each one needs")
    return chosen

"""Targets, written COMPILER:RUNTIME, and which of them work on this machine."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness.errors import UsageError
from harness.runtimes.catalog import RUNTIMES, Installation, Notify, Unavailable

BUILTIN = "builtin"
COMPILERS = (BUILTIN, "direct")


@dataclass(frozen=True, slots=True)
class Target:
    compiler: str
    runtime: str  # in full, as cuda-host@O2

    def __str__(self) -> str:
        return f"{self.compiler}:{self.runtime}"

    @property
    def family(self) -> str:
        """The runtime's name without its level."""
        return self.runtime.partition("@")[0]

    @property
    def level(self) -> str:
        return self.runtime.partition("@")[2]

    @property
    def language(self) -> str:
        return RUNTIMES[self.family].language

    @property
    def executes(self) -> bool:
        return RUNTIMES[self.family].executes


DEFAULT_TARGETS = tuple(Target(compiler, runtime) for runtime in RUNTIMES for compiler in COMPILERS)


def check_compiler(name: str) -> None:
    if name not in COMPILERS:
        raise UsageError(f"unknown compiler {name!r}; the compilers are {', '.join(COMPILERS)}")


def parse_target(name: str) -> Target:
    compiler, separator, runtime = name.strip().rpartition(":")
    if separator:
        check_compiler(compiler)
    target = Target(compiler or "builtin", runtime)
    if target.family not in RUNTIMES:
        raise UsageError(f"unknown runtime {target.family!r}; the runtimes are {', '.join(RUNTIMES)}")
    levels = RUNTIMES[target.family].levels
    if runtime != target.family and target.level not in levels:
        known = f"its levels are {', '.join(levels)}" if levels else "it has none"
        raise UsageError(f"{target.family} has no optimization level {target.level!r}; {known}")
    return target


def _place(target: Target) -> tuple[int, int, str]:
    levels = ["", *RUNTIMES[target.family].levels]
    return list(RUNTIMES).index(target.family), levels.index(target.level), target.compiler


def survey(
    targets: Iterable[Target], may_fetch: bool, notify: Notify
) -> dict[Target, Installation | Unavailable]:
    def find(target: Target) -> Installation | Unavailable:
        try:
            return RUNTIMES[target.family].find(target.level, may_fetch, notify)
        except Unavailable as reason:
            return reason

    ordered = sorted(set(targets), key=_place)
    by_runtime = {target.runtime: target for target in ordered}
    with ThreadPoolExecutor() as pool:
        found = dict(zip(by_runtime, pool.map(find, by_runtime.values()), strict=True))
    return {target: found[target.runtime] for target in ordered}


def explain(target: Target, reason: Unavailable) -> str:
    return f"{str(reason).rstrip('.')}. {RUNTIMES[target.family].advice}"


def choose_targets(
    names: Sequence[str] | None, may_fetch: bool, notify: Notify
) -> dict[Target, Installation]:
    """The named targets, all of which must work; or, with no names, every default target that does."""
    chosen, left_out = {}, set()
    defaults = [target for target in DEFAULT_TARGETS if RUNTIMES[target.family].is_default()]
    wanted = defaults if names is None else [parse_target(name) for name in names]
    for target, found in survey(wanted, may_fetch, notify).items():
        if isinstance(found, Installation):
            chosen[target] = found
        elif names is not None:
            raise UsageError(f"{target} cannot run here: {explain(target, found)}")
        elif target.runtime not in left_out:
            left_out.add(target.runtime)
            alike = " and ".join(str(other) for other in wanted if other.runtime == target.runtime)
            notify(f"Leaving out {alike}: {explain(target, found)}")
    if not chosen:
        raise UsageError("no target can run here; `cubesmith doctor` says what each one needs")
    return chosen

"""The compilers by name: ours, those that we ship a driver for, installed plug-ins, and `--plugin`."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.clad.compiler import CladDriver
from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.core.names import NAME, parse_target
from cubesmith.compilers.cubecl.releases import RELEASES
from cubesmith.compilers.cubek.compiler import CubekDriver
from cubesmith.compilers.direct.compiler import Direct
from cubesmith.compilers.naga.compiler import NagaDriver
from cubesmith.compilers.plugins.loading import given_plugin, started, with_files
from cubesmith.compilers.plugins.source import Source
from cubesmith.compilers.slang.compiler import SlangDriver
from cubesmith.compilers.warp.compiler import WarpDriver
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.catalog import RUNTIMES
from cubesmith.runtimes.discovery.fetch import Notify

ENTRY_POINTS = "cubesmith.compilers"


class Driver(Protocol):
    """For somebody else's compiler. Nothing is built or fetched until it is named."""

    @property
    def name(self) -> str: ...

    @property
    def runtimes(self) -> tuple[str, ...]:
        """Those of its own."""

    def status(self) -> str:
        """For `cubesmith doctor`."""

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        """`given` is what follows its name in `--plugin`, such as a checkout."""


OUR_COMPILERS: Mapping[str, Compiler] = {compiler.name: compiler for compiler in (Builtin(), Direct())}
_DRIVERS: tuple[Driver, ...] = (
    *RELEASES,
    CubekDriver(),
    NagaDriver(),
    CladDriver(),
    SlangDriver(),
    WarpDriver(),
)
DRIVERS: Mapping[str, Driver] = {driver.name: driver for driver in _DRIVERS}


@cache
def installed_plugins() -> dict[str, str]:
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINTS)}


def given_plugins(options: Iterable[str]) -> dict[str, str]:
    """From the values of `--plugin`."""
    given: dict[str, str] = {}
    for option in options:
        name, _, what = option.partition("=")
        if not (NAME.fullmatch(name) and what.strip()):
            raise UsageError(
                f"--plugin takes NAME=MODULE:CLASS, NAME=FILE.py:CLASS or NAME=COMMAND, not {option!r}. "
                "A name has small letters, digits, dots and dashes"
            )
        if name in (*OUR_COMPILERS, *RUNTIMES, *given):
            raise UsageError(f"--plugin cannot use the name {name!r}, which is taken")
        given[name] = what.strip()
    return given


def with_paths(option: str, change: Callable[[Path], Path], folder: Path) -> str:
    """A value of `--plugin`, with each path in it changed. `folder` is what a relative one starts from."""
    name, _, what = option.partition("=")
    if name in DRIVERS and what.strip() and (folder / (path := Path(what.strip()).expanduser())).is_dir():
        return f"{name}={change(path).as_posix()}"
    return f"{name}={with_files(what.strip(), change, folder)}" if what.strip() else option


def package_behind(target: str, is_plugin: bool) -> str | None:
    """The Python package of the target's compiler, or of its runtime if the compiler is ours."""
    name = parse_target(target)
    if name.compiler in OUR_COMPILERS and name.language:
        return RUNTIMES[name.family].package or None
    return None if is_plugin else getattr(DRIVERS.get(name.compiler), "package", None)


def compiler_names(given: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*OUR_COMPILERS, *DRIVERS, *installed_plugins(), *given]))


def compiler_statuses() -> dict[str, str]:
    return (
        dict.fromkeys(OUR_COMPILERS, "works    it is part of cubesmith")
        | {name: driver.status() for name, driver in DRIVERS.items()}
        | {name: f"plug-in  {what}" for name, what in installed_plugins().items()}
    )


def find_compiler(
    name: str, given: Mapping[str, str], notify: Notify, *, may_fetch: bool = True, counting: bool = False
) -> Compiler:
    if name in OUR_COMPILERS:
        return OUR_COMPILERS[name]
    if name in DRIVERS:
        return DRIVERS[name].find(given.get(name), may_fetch, notify, counting)
    if name in given:
        return given_plugin(name, given[name])
    if name in (installed := installed_plugins()):
        return started(name, Source(installed[name]))
    raise unknown_compiler(name, compiler_names(given))


def unknown_compiler(name: str, names: Iterable[str]) -> UsageError:
    return UsageError(
        f"unknown compiler {name!r}; the compilers are {', '.join(names)}. --plugin names your own"
    )

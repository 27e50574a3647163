"""Clad as a compiler: the one inside conda-forge's ROOT, or a user's own build."""

import hashlib
import os
import re
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from cubesmith.compilers.clad.module import print_clad
from cubesmith.compilers.core.compiler import Compiler
from cubesmith.compilers.hosted import runtime
from cubesmith.compilers.hosted.compiler import SourceCompiler
from cubesmith.compilers.hosted.packages import needs_linux
from cubesmith.language import exclusions
from cubesmith.language.case import Case
from cubesmith.language.errors import UsageError
from cubesmith.language.features import undeclared
from cubesmith.language.spellings import NO_IDIOMS
from cubesmith.runtimes.core.artifact import Artifact
from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify, is_installed, search_path

# ROOT's interpreter needs only these. Its full set of dependencies is several times as large.
_ROOT = Bundle(
    "root-6.40.04",
    (
        "libstdcxx",
        "tbb",
        "pcre2",
        "zstd",
        "lz4-c",
        "liblzma",
        "libzlib",
        "gxx_impl_linux-64 15.*",
        "sysroot_linux-64",
    ),
    "ROOT 6.40.04 with Clad 2.3 (about 450 MiB)",
    bare_packages=("root_base ==6.40.04",),
)
_FEATURES = """
    i64 u64 f64 arrays nested-arrays structs loops descending-ranges break continue switch return
    helpers references early-return gradients wide-gradients buffer-out-of-bounds local-out-of-bounds
    negate abs clamp floor ceil sqrt exp log sin cos tanh fma exp2 log2 pow
    f64-functions tan asin acos atan atan2 sinh cosh asinh acosh atanh fmod
"""
_EXCLUDED = (exclusions.PLAIN_KERNELS, exclusions.ARRAY_VALUES, exclusions.EXTREME_DIVISORS)


@dataclass(frozen=True, kw_only=True, eq=False)
class Clad(SourceCompiler):
    name = "clad"
    languages = ()
    source_language = "c++"
    absent = undeclared(_FEATURES.split(), _EXCLUDED) | {NO_IDIOMS}

    def printed(self, case: Case, target: str) -> Artifact:
        return print_clad(case, is_kernel=target == "kernel")


def _root_environment(may_fetch: bool, notify: Notify) -> dict[str, str]:
    if not may_fetch:
        return {}
    try:
        prefix = fetched(_ROOT, "Clad is named", notify)
    except FetchFailed as failure:
        raise UsageError(f"cubesmith {failure}. `--plugin clad=DIR` uses your own build") from None
    return {
        "ROOTSYS": str(prefix),
        "CONDA_BUILD_SYSROOT": str(prefix / "x86_64-conda-linux-gnu/sysroot"),
        "LD_LIBRARY_PATH": search_path("LD_LIBRARY_PATH", prefix / "lib"),
        "PATH": search_path("PATH", prefix / "bin"),
    }


def _command_for(folder: Path) -> tuple[list[str], Path]:
    """And the plug-in. The folder is where CMake built Clad, or where that was installed."""
    if not (plugin := folder / "lib/clad.so").is_file():
        raise UsageError(f"{folder} is no build of Clad: it has no lib/clad.so")
    cache = folder / "CMakeCache.txt"
    settings = dict(
        re.findall(r"^(\w+):\w+=(.*)", cache.read_text(errors="replace") if cache.is_file() else "", re.M)
    )
    sources = [Path(settings[name]) for name in ["CMAKE_HOME_DIRECTORY"] if name in settings]
    llvm = [Path(settings[name]) for name in ("LLVM_DIR", "Clang_DIR") if name in settings]
    beside = (str(parent / "bin/clang++") for each in llvm for parent in (each, *each.parents[:3]))
    if (named := os.environ.get("CLAD_CLANG")) and not shutil.which(named):
        raise UsageError(f"CLAD_CLANG is {named}, which is no program")
    candidates = [named] if named else [*beside, str(folder / "bin/clang++"), "clang++"]
    if not (clang := next(filter(None, map(shutil.which, candidates)), None)):
        raise UsageError(f"the clang++ that {plugin} was built for cannot be found; name it in CLAD_CLANG")
    return [clang, f"-fplugin={plugin}", *(f"-I{root / 'include'}" for root in (folder, *sources))], plugin


class CladDriver:
    name = Clad.name
    runtimes: ClassVar[tuple[str, ...]] = ("cpu", "kernel")

    def status(self) -> str:
        if reason := needs_linux():
            return f"missing  {reason}"
        if is_installed(_ROOT.folder):
            return "works    ROOT's Clad has been fetched; `--plugin clad=DIR` uses your own build"
        return (
            f"works    {_ROOT.description} is fetched on first use; `--plugin clad=DIR` uses your own build"
        )

    def find(self, given: str | None, may_fetch: bool, notify: Notify, counting: bool = False) -> Compiler:
        if reason := needs_linux():
            raise UsageError(f"Clad cannot be used: {reason}")
        option = build = ""
        if given is None:
            environment = _root_environment(may_fetch, notify) | {"CLAD_COMMAND": ""}
        else:
            command, plugin = _command_for(folder := Path(given).expanduser().resolve())
            environment, option = {"CLAD_COMMAND": shlex.join(command)}, f"{self.name}={folder}"
            # A build changes without its version changing, and a campaign must not go on across that.
            build = f"+{hashlib.sha256(plugin.read_bytes()).hexdigest()[:8]}"
        devices = [
            runtime.Device(self.name, name, "cubesmith.compilers.clad.toolchain", (), builds_at_launch=True)
            for name in self.runtimes
        ]
        runtimes, hosts = runtime.found(devices, environment)
        if reason := runtimes["cpu"].unavailable:
            raise UsageError(f"Clad does not start: {reason}")
        versions = {self.name: runtimes["cpu"].versions[self.name] + build}
        runtimes = {name: replace(own, versions=versions) for name, own in runtimes.items()}
        return Clad(versions=versions, own_runtimes=runtimes, hosts=hosts, option=option)

"""A driver that is a plug-in, and that may run kernels on a Vulkan device."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cubesmith.compilers.plugins.compiler import Plugin
from cubesmith.compilers.plugins.loading import given_plugin, started
from cubesmith.compilers.plugins.source import Source
from cubesmith.compilers.rust.building import RustDriver
from cubesmith.compilers.rust.cargo import Project
from cubesmith.compilers.rust.llvm import found_llvm
from cubesmith.runtimes.core.installation import NO_CACHES
from cubesmith.runtimes.discovery.fetch import Notify
from cubesmith.runtimes.webgpu.wgpu import vulkan_environment

NATIVE_RUNTIMES = ("native-wgpu", "native-spirv", "native-cpu", "native-cuda")  # CubeCL's own

# CubeCL compiles on a thread of its own, and its passes recurse over nested blocks.
_STACK = {"RUST_MIN_STACK": str(256 << 20)}
_LIBRARIES = "LD_LIBRARY_PATH"
# These have LLVM optimize each kernel, which may take minutes and is no fault of the driver's compiler.
_SLOWNESS = dict.fromkeys(["native-cpu", "native-cuda", "hip"], 6)


def checkout_named(given: str | None) -> Path | None:
    return folder if given and (folder := Path(given).expanduser().resolve()).is_dir() else None


def driver_plugin(
    driver: RustDriver,
    name: str,
    given: str | None,
    may_fetch: bool,
    notify: Notify,
    counting: bool,
    settings: Mapping[str, str] = {},
) -> tuple[Plugin, Project | None]:
    """`given` is a checkout, or the command of a driver from elsewhere, which has no project here."""
    if checkout := checkout_named(given):
        driver.checkout_in(checkout)  # before anything is fetched
    llvm = found_llvm(may_fetch, notify) if driver.may_link_llvm else None
    built = driver.built(name, checkout, notify, llvm, counting) if checkout or given is None else None
    environment = {**NO_CACHES, **_STACK, **settings, **vulkan_environment(may_fetch, notify)}
    if llvm:
        earlier = environment.get(_LIBRARIES) or os.environ.get(_LIBRARIES)
        environment[_LIBRARIES] = os.pathsep.join(filter(None, [earlier, str(llvm.parent)]))
    if built is None:
        return _patient(given_plugin(name, str(given), tuple(environment.items()))), None
    plugin = started(
        name, Source(command=(str(built.program),), environment=tuple(environment.items())), built.option
    )
    versions = {own: found + built.version_suffix for own, found in plugin.versions.items()}
    project = built.project and replace(built.project, counted=())  # other programs lack what reads counters
    return _patient(replace(plugin, versions=versions)), project


def _patient(plugin: Plugin) -> Plugin:
    runtimes = {
        name: replace(own, slowness=_SLOWNESS.get(name, 1)) for name, own in plugin.own_runtimes.items()
    }
    return replace(plugin, own_runtimes=runtimes)

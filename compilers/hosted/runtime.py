"""Runs a compiler's own toolchain in a worker, and writes reproducers with the very same code.

A toolchain is a module that needs nothing of cubesmith, with a class `Toolchain`. Its `build` takes source
and gives a kernel, and its `launch` runs one on the bytes of each binding, with a guard on both sides.
An exception with a `kind` is a failure of that kind. Any other is a refusal if it comes from `build`.
"""

import importlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cubesmith.compilers.core.compiler import Host, OwnRuntime
from cubesmith.runtimes.core.artifact import (
    Artifact,
    CompiledOnly,
    Dispatch,
    Failure,
    Outcome,
    Ran,
    Unsupported,
)
from cubesmith.runtimes.core.defaults import WARP_SIZE
from cubesmith.runtimes.core.installation import Unavailable, probed
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest

_GUARD = b"\xa5" * 256  # as in a reproducer


@dataclass(frozen=True, slots=True)
class Device:
    """One of a compiler's own runtimes."""

    compiler: str
    name: str
    toolchain: str  # the module
    install: tuple[str, ...]  # the command that gives a reproducer the compiler
    executes: bool = True
    builds_at_launch: bool = False
    slowness: int = 1


def _fields(dispatch: Dispatch) -> dict[str, object]:
    return {"grid": dispatch.cube_count, "block": dispatch.cube_dim}


class HostedRuntime:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.toolchain = importlib.import_module(device.toolchain).Toolchain(device.name)
        self._built: list[tuple[Artifact, list[Any] | Outcome]] = []

    def versions(self) -> dict[str, str]:
        return dict(self.toolchain.versions)

    def plane_size(self) -> int:
        return WARP_SIZE

    def build(self, artifacts: Sequence[Artifact]) -> None:
        self._built = [(artifact, self._kernels(artifact)) for artifact in artifacts]

    def _kernels(self, artifact: Artifact) -> list[Any] | Outcome:
        try:
            return [self.toolchain.build(module.source) for module in artifact.modules]
        except (OSError, MemoryError):
            raise
        except Exception as error:
            return self._outcome(getattr(error, "kind", "rejected"), str(error).strip())

    def _outcome(self, kind: str, message: str) -> Outcome:
        if kind == "unsupported":
            reason, _, detail = message.partition("\n")
            return Unsupported(reason, detail)
        return Failure(kind, message, "" if message.startswith("while launching") else self.device.compiler)

    def run(self, number: int) -> Outcome:
        artifact, kernels = self._built[number]
        if not isinstance(kernels, list):
            return kernels
        if not self.device.executes:
            return CompiledOnly()
        buffers = []
        for dispatch in artifact.dispatches:
            names = [{"name": binding.declared and binding.declared[0]} for binding in dispatch.bindings]
            contents = [_GUARD + binding.data + _GUARD for binding in dispatch.bindings]
            try:
                launch = {**_fields(dispatch), "bindings": names}
                if all(dispatch.cube_count):
                    contents = self.toolchain.launch(kernels[dispatch.module], launch, contents)
            except Exception as error:
                if not hasattr(error, "kind"):
                    raise
                return self._outcome(error.kind, str(error).strip())
            for at in (
                at
                for at, data in enumerate(contents)
                if not data[: len(_GUARD)] == data[-len(_GUARD) :] == _GUARD
            ):
                return Failure("wrong-result", f"launch {dispatch.launch + 1} wrote outside binding {at}")
            buffers.append({at: data[len(_GUARD) : -len(_GUARD)] for at, data in enumerate(contents)})
        return Ran(tuple(buffers))


def _script(device: Device, request: ScriptRequest) -> Script:
    _, _, module = inspect.getsource(importlib.import_module(device.toolchain)).partition('"""\n\n')
    runs = "self.launch(kernel, launch, contents)" if device.executes else "contents"
    toolchain = f"""{module}

class Toolchain(Toolchain):
    def __init__(self):
        super().__init__("{device.name}")
        print(self.versions)

    def run(self, launch, contents):
        kernel = self.build(launch["source"])
        return {runs}
"""
    fields = (lambda launch: _fields(launch.dispatch)) if device.executes else None
    return request.python(toolchain, fields, list(device.install))


def found(
    devices: Sequence[Device], environment: Mapping[str, str]
) -> tuple[dict[str, OwnRuntime], dict[str, Host]]:
    """Starts each. `environment` is what makes any program find the toolchain."""
    runtimes, hosts = {}, {}
    for device in devices:
        try:
            installation = probed(HostedRuntime, device, **environment)
        except Unavailable as reason:
            runtimes[device.name] = OwnRuntime(device.executes, unavailable=str(reason))
            continue
        runtimes[device.name] = OwnRuntime(device.executes, versions=dict(installation.versions))
        installation = replace(
            installation,
            toolchain_environment=environment,
            builds_at_launch=device.builds_at_launch,
            slowness=device.slowness,
        )
        hosts[device.name] = Host(installation, partial(_script, device))
    return runtimes, hosts

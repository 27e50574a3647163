"""Runs WGSL through wgpu, whose compiler is naga. Every wgpu-py from 0.19.3 on takes these calls."""

import ctypes
import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cubesmith.language.features import PLANES_APART
from cubesmith.language.spellings import EXTENSION_SPELLINGS
from cubesmith.runtimes.core.arena import Arena
from cubesmith.runtimes.core.artifact import WGSL_EXTENSIONS, Artifact, Dispatch, Module
from cubesmith.runtimes.core.installation import Installation, Unavailable, probed
from cubesmith.runtimes.core.runtime import Rejected
from cubesmith.runtimes.discovery.conda import Bundle, fetched
from cubesmith.runtimes.discovery.fetch import FetchFailed, Notify, search_path
from cubesmith.runtimes.discovery.kind import RuntimeKind, Search
from cubesmith.runtimes.reproducers.quoting import filled
from cubesmith.runtimes.reproducers.scripts import Script, ScriptRequest
from cubesmith.runtimes.webgpu.adapters import NO_HARDWARE, choose_adapter, needs_lavapipe
from cubesmith.runtimes.webgpu.base import WebGpuRuntime, layout_of, probe_of, script_fields
from cubesmith.runtimes.webgpu.naga_probes import CONTROL, PROBES

LAVAPIPE = Bundle(
    "lavapipe-26.2.3", ("mesa-lavapipe ==26.2.3", "libvulkan-loader 1.4.*"), "lavapipe 26.2.3 (about 75 MiB)"
)
FEATURE_NAMES = {
    "planes": "subgroup",
    PLANES_APART: "subgroup",
    "f16": "shader-f16",
    "i64": "shader-int64",
    "u64": "shader-int64",
    "f64": "shader-f64",
    "i16": "shader-i16",
    "u16": "shader-i16",
}


class WgpuRuntime(WebGpuRuntime[Any]):
    def __init__(self, allow_software: bool, vulkan_loader: str | None) -> None:
        super().__init__()
        if vulkan_loader:
            ctypes.CDLL(vulkan_loader, ctypes.RTLD_GLOBAL)  # before wgpu looks for one by name
        import wgpu

        self.wgpu = wgpu
        adapters = wgpu.gpu.enumerate_adapters_sync()
        self.adapter = adapters[choose_adapter([adapter.info for adapter in adapters], allow_software)]
        offered = {feature: name for feature, name in FEATURE_NAMES.items() if name in self.adapter.features}
        self.device = self.adapter.request_device_sync(required_features=sorted(set(offered.values())))
        self.limits = self.device.limits
        # wgpu-native always tells wgpu to leave workgroup memory as it finds it.
        self.features = {*offered, *WGSL_EXTENSIONS} - {EXTENSION_SPELLINGS["cleared_memory"]}
        self._parses: dict[str, bool] = {}

    def has(self, feature: str) -> bool:
        """wgpu lists no language extensions, and old releases offer features that their naga cannot read."""
        if feature in self.features and feature not in self._parses:
            try:
                self.compile([probe_of(PROBES[feature])])
                self._parses[feature] = True
            except Rejected:
                # A device that refuses everything lacks nothing: it is broken.
                self.compile([probe_of(CONTROL)])
                self._parses[feature] = False
        return self._parses.get(feature, False)

    def versions(self) -> dict[str, str]:
        info = self.adapter.info
        driver = f"{info.get('vendor', '')} {info.get('description', '')}"
        name = "mesa" if "Mesa" in driver else "nvidia-driver" if "NVIDIA" in driver else "driver"
        version = re.search(r"\d+(\.\d+)+", driver.rpartition("Mesa")[2])  # OpenGL's own comes first
        return {
            "wgpu-py": self.wgpu.__version__,
            name: version[0] if version else driver.strip(),
            "back-end": info["backend_type"],
            "device": info["device"],
            **{key: os.environ[key] for key in ["GALLIVM_PERF"] if name == "mesa" and os.environ.get(key)},
        }

    def compile(self, artifacts: Sequence[Artifact]) -> list[Any]:
        return [
            self._pipeline(module, layout_of(artifact, number))
            for artifact in artifacts
            for number, module in enumerate(artifact.modules)
        ]

    def _pipeline(self, module: Module, buffer_types: Sequence[str]) -> tuple[Any, Any]:
        device, wgpu = self.device, self.wgpu
        layout = device.create_bind_group_layout(
            entries=[
                {"binding": number, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": buffer_type}}
                for number, buffer_type in enumerate(buffer_types)
            ]
        )
        try:
            pipeline = device.create_compute_pipeline(
                layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
                compute={
                    "module": device.create_shader_module(code=module.source),
                    "entry_point": module.entry_point,
                    "constants": dict(module.constants),
                },
            )
        except (wgpu.GPUValidationError, wgpu.GPUPipelineError) as error:
            if re.search(r"device is lost|device lost", str(error), re.IGNORECASE):
                raise
            raise Rejected(str(error)) from None
        return pipeline, layout

    def launch(self, kernel: Any, dispatch: Dispatch, inputs: Arena, outputs: Arena) -> bytes:
        commands, target = self.record(kernel, dispatch, inputs, outputs)
        self.device.queue.submit([commands])
        return bytes(self.device.queue.read_buffer(target))

    def record(
        self, kernel: Any, dispatch: Dispatch, inputs: Arena, outputs: Arena, repeats: int = 1
    ) -> tuple[Any, Any]:
        """The commands that run the dispatch, and the buffer of its outputs."""
        device, usage = self.device, self.wgpu.BufferUsage
        pipeline, layout = kernel
        source, target = (
            device.create_buffer_with_data(data=arena.data, usage=usage.STORAGE | further)
            for arena, further in ((inputs, usage.UNIFORM), (outputs, usage.COPY_SRC))
        )
        entries = [
            {
                "binding": number,
                "resource": {"buffer": buffer, "offset": span.start, "size": span.stop - span.start},
            }
            for arena, buffer in ((inputs, source), (outputs, target))
            for number, span in arena.spans.items()
        ]
        encoder = device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
        for _ in range(repeats):
            compute.dispatch_workgroups(*dispatch.cube_count)
        compute.end()
        return encoder.finish(), target


def _find(level: str, search: Search) -> Installation:
    try:
        if not (search.may_fetch and needs_lavapipe()):
            return probed(WgpuRuntime, not search.may_fetch or sys.platform != "linux", None)
    except Unavailable as missing:
        if str(missing) != NO_HARDWARE:
            raise
    try:
        prefix = fetched(LAVAPIPE, "There is no hardware GPU adapter", search.notify)
    except FetchFailed as failure:
        search.notify(f"Trying the system's software driver, because cubesmith {failure}")
        return probed(WgpuRuntime, True, None)
    environment = lavapipe_environment(prefix)
    for_workers = {name: value for name, value in environment.items() if name != "LD_LIBRARY_PATH"}
    found = probed(WgpuRuntime, True, str(prefix / "lib/libvulkan.so.1"), **for_workers)
    return replace(found, toolchain_environment=environment)


def lavapipe_environment(prefix: Path) -> dict[str, str]:
    """Makes any Vulkan program use the lavapipe that was fetched."""
    return {
        "VK_DRIVER_FILES": os.pathsep.join(map(str, (prefix / "share/vulkan/icd.d").glob("lvp_icd*.json"))),
        # Two thirds of lavapipe's time goes to LLVM's x86 optimizer, which is no GPU compiler.
        "GALLIVM_PERF": os.environ.get("GALLIVM_PERF", "nopt"),
        "LD_LIBRARY_PATH": search_path("LD_LIBRARY_PATH", prefix / "lib"),
    }


def vulkan_environment(may_fetch: bool, notify: Notify) -> dict[str, str]:
    """With which any program finds a Vulkan driver, also where there is no GPU."""
    try:
        if may_fetch and needs_lavapipe():
            return lavapipe_environment(fetched(LAVAPIPE, "There is no GPU", notify))
    except FetchFailed as failure:
        notify(f"Trying the system's Vulkan driver, because cubesmith {failure}")
    return {}


def vulkan_driver(device: str, may_fetch: bool, notify: Notify) -> dict[str, str]:
    """Its versions, if that is the device that wgpu uses through Vulkan."""
    try:
        found = _find("", Search(may_fetch, notify))
    except Unavailable:
        return {}
    found.release()
    is_it = (found.versions["device"], found.versions["back-end"]) == (device, "Vulkan")
    return {name: version for name, version in found.versions.items() if is_it and name != "wgpu-py"}


def _script(request: ScriptRequest) -> Script:
    versions = request.installation.versions
    toolchain = filled(
        "wgpu.py.in",
        features=request.features(FEATURE_NAMES),
        back_end=json.dumps(versions["back-end"]),
        device=json.dumps(versions["device"]),
    )
    return request.python(toolchain, script_fields, ["pip", "install", f"wgpu=={versions['wgpu-py']}"])


WGPU = RuntimeKind(
    "wgpu",
    "wgsl",
    _find,
    _script,
    "Install a Vulkan driver, or let cubesmith fetch lavapipe by leaving out --system-toolchains.",
    package="wgpu",
    is_strict=False,  # naga accepts much that is not WGSL
)

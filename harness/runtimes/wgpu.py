"""Runs WGSL through wgpu, whose compiler is naga, on a Vulkan, Metal or D3D12 adapter."""

import ctypes
import math
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from harness.artifact import Artifact, Binding, Dispatch, Module
from harness.runtimes.arena import Arena
from harness.runtimes.base import Rejected, Runtime

# wgpu also offers OpenGL, where a software driver gives wrong results on simple shaders.
_BACK_ENDS = ("Vulkan", "Metal", "D3D12")
_PREFERENCE = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")
_FEATURE_NAMES = {
    "planes": "subgroup",
    "f16": "shader-f16",
    "i64": "shader-int64",
    "u64": "shader-int64",
    "f64": "shader-f64",
}

_PLANE_PROBE = """
@group(0) @binding(0) var<storage, read_write> report: array<vec4<u32>>;

@compute @workgroup_size(UNITS)
fn probe(
    @builtin(local_invocation_index) unit: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) size: u32,
) {
    report[unit] = vec4<u32>(size, lane, subgroupBroadcastFirst(unit), subgroupAdd(1u));
}
"""


class WgpuRuntime(Runtime[Any]):
    batches = False

    def __init__(self, allow_software: bool, vulkan_loader: str | None) -> None:
        super().__init__()
        if vulkan_loader:
            ctypes.CDLL(vulkan_loader, ctypes.RTLD_GLOBAL)  # before wgpu looks for one by name
        import wgpu

        self.wgpu = wgpu
        adapters = [
            adapter
            for adapter in wgpu.gpu.enumerate_adapters_sync()
            if adapter.info["backend_type"] in _BACK_ENDS
            and (allow_software or adapter.info["adapter_type"] != "CPU")
        ]
        if not adapters:
            raise RuntimeError(
                f"there is no {'' if allow_software else 'hardware '}Vulkan, Metal or D3D12 adapter"
            )
        self.adapter = min(
            adapters, key=lambda adapter: (*_PREFERENCE, kind := adapter.info["adapter_type"]).index(kind)
        )
        self.features = {feature for feature, name in _FEATURE_NAMES.items() if name in self.adapter.features}
        self.device = self.adapter.request_device_sync(
            required_features=sorted({_FEATURE_NAMES[feature] for feature in self.features})
        )
        self._planes: dict[int, list[list[int]]] = {}  # by the size of the cube

    def _probe_planes(self, units: int) -> list[list[int]]:
        """For each unit: the plane size, its lane, and the first unit and the width of its plane."""
        if units not in self._planes:
            dispatch = Dispatch(0, (units, 1, 1), (1, 1, 1), (Binding(bytes(16 * units), writable=True),))
            (kernel,) = self.compile(
                [Artifact((Module(_PLANE_PROBE.replace("UNITS", str(units)), "probe"),), (dispatch,))]
            )
            inputs, outputs = (Arena(dispatch.bindings, writable=writable) for writable in (False, True))
            report = outputs.split(self.launch(kernel, dispatch, inputs, outputs))[0]
            self._planes[units] = np.frombuffer(report, "<u4").reshape(-1, 4).tolist()
        return self._planes[units]

    def plane_size(self) -> int:
        return self._probe_planes(128)[0][0] if "planes" in self.features else super().plane_size()

    def _keeps_lanes_in_order(self, units: int) -> bool:
        """WGSL promises no link between a unit's index and its lane."""
        size = self.plane_size()
        firsts = [unit - unit % size for unit in range(units)]
        wanted = [[size, unit - first, first, min(size, units - first)] for unit, first in enumerate(firsts)]
        return self._probe_planes(units) == wanted

    def toolchain(self) -> dict[str, str]:
        info = self.adapter.info
        driver = f"{info.get('vendor', '')} {info.get('description', '')}"
        name = "mesa" if "Mesa" in driver else "nvidia-driver" if "NVIDIA" in driver else "driver"
        version = re.search(r"\d+(\.\d+)+", driver)
        return {
            "wgpu-py": self.wgpu.__version__,
            name: version[0] if version else driver.strip(),
            "back-end": info["backend_type"],
            "device": info["device"],
            **{key: os.environ[key] for key in ["GALLIVM_PERF"] if name == "mesa" and os.environ.get(key)},
        }

    def lacks(self, artifact: Artifact) -> str | None:
        limit = self.device.limits["max-storage-buffers-per-shader-stage"]
        if any(len(dispatch.bindings) > limit for dispatch in artifact.dispatches):
            return f"more than {limit} storage buffers"
        if missing := super().lacks(artifact):
            return missing
        for units in (
            math.prod(dispatch.cube_dim) for dispatch in artifact.dispatches if "planes" in artifact.needs
        ):
            if not self._keeps_lanes_in_order(units):
                return f"its planes are not runs of consecutive units in a cube of {units}"
        return None

    def compile(self, artifacts: Sequence[Artifact]) -> list[Any]:
        device, kernels = self.device, []
        for artifact in artifacts:
            for number, module in enumerate(artifact.modules):
                dispatch = next(dispatch for dispatch in artifact.dispatches if dispatch.module == number)
                layout = self._layout(dispatch)
                try:
                    pipeline = device.create_compute_pipeline(
                        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
                        compute={
                            "module": device.create_shader_module(code=module.source),
                            "entry_point": module.entry_point,
                        },
                    )
                except self.wgpu.GPUValidationError as error:
                    if re.search(r"device is lost|device lost", str(error), re.IGNORECASE):
                        raise
                    raise Rejected(str(error)) from None
                kernels.append((pipeline, layout))
        return kernels

    def _layout(self, dispatch: Dispatch) -> Any:
        """Explicit, because an automatic layout leaves out the bindings that a shader does not use."""
        return self.device.create_bind_group_layout(
            entries=[
                {
                    "binding": number,
                    "visibility": self.wgpu.ShaderStage.COMPUTE,
                    "buffer": {"type": "storage" if binding.writable else "read-only-storage"},
                }
                for number, binding in enumerate(dispatch.bindings)
            ]
        )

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
            device.create_buffer_with_data(data=arena.data, usage=usage.STORAGE | usage.COPY_SRC)
            for arena in (inputs, outputs)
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

"""Runs WGSL through wgpu, whose compiler is naga, on a Vulkan, Metal or D3D12 adapter."""

import ctypes
import os
import re
from collections.abc import Sequence
from typing import Any

from harness.artifact import Artifact, Dispatch
from harness.runtimes.arena import Arena
from harness.runtimes.base import Rejected, Runtime

# wgpu also offers OpenGL, where a software driver gives wrong results on simple shaders.
_BACK_ENDS = ("Vulkan", "Metal", "D3D12")
_PREFERENCE = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")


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
        self.device = self.adapter.request_device_sync()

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
        compute.dispatch_workgroups(*dispatch.cube_count)
        compute.end()
        device.queue.submit([encoder.finish()])
        return bytes(device.queue.read_buffer(target))

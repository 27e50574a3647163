"""Runs Slang's SPIR-V on Vulkan. A reproducer holds all that follows, so it may use nothing of ours."""

import itertools
import os
import re
from typing import Any

GUARD_BYTES = 256


class Toolchain:
    def __init__(self, device: str) -> None:
        import slangpy

        # A crash is told by the last words of its process, and warnings would make each another one.
        slangpy.Logger.get().level = slangpy.LogLevel.error
        self.slangpy, self.numbers = slangpy, itertools.count()
        vulkan, luid = slangpy.DeviceType.vulkan, None
        if wanted := os.environ.get("CUBESMITH_ADAPTER", "").strip().lower():
            named = [
                each for each in slangpy.Device.enumerate_adapters(vulkan) if wanted in each.name.lower()
            ]
            if not named:
                raise RuntimeError(f"there is no Vulkan device for CUBESMITH_ADAPTER={wanted!r}")
            luid = named[0].luid
        self.device = slangpy.Device(type=vulkan, enable_hot_reload=False, adapter_luid=luid)
        self.versions = {"slang": slangpy.SLANG_BUILD_TAG, "device": self.device.info.adapter_name}

    def build(self, source: str) -> Any:
        try:
            session = self.device.create_slang_session()
            module = session.load_module_from_source(f"kernel{next(self.numbers)}", source)
            program = session.link_program([module], [module.entry_point("cubesmith_kernel")])
            return self.device.create_compute_pipeline(program)
        except Exception as error:
            first = re.search(r"error\[\w+\]: .*", str(error))
            raise RuntimeError(f"{first[0] if first else 'the driver refuses the SPIR-V'}\n{error}") from None

    def launch(self, pipeline: Any, launch: dict[str, Any], contents: list[bytes]) -> list[bytes]:
        import numpy as np

        slangpy, device = self.slangpy, self.device
        usage = slangpy.BufferUsage.shader_resource | slangpy.BufferUsage.unordered_access
        inner = [np.frombuffer(data[GUARD_BYTES:-GUARD_BYTES], np.uint8).copy() for data in contents]
        buffers = [device.create_buffer(data=data, usage=usage) for data in inner]
        encoder = device.create_command_encoder()
        with encoder.begin_compute_pass() as compute:
            parameters = slangpy.ShaderCursor(compute.bind_pipeline(pipeline))
            for binding, buffer in zip(launch["bindings"], buffers, strict=True):
                parameters[binding["name"]] = buffer
            compute.dispatch_compute(launch["grid"])
        device.submit_command_buffer(encoder.finish())
        after = [buffer.to_numpy().tobytes() for buffer in buffers]
        return [
            old[:GUARD_BYTES] + new + old[-GUARD_BYTES:] for old, new in zip(contents, after, strict=True)
        ]

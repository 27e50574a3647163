"""A `#[gpu_test]` for wgpu's repository, which also holds naga."""

import json
import re
import textwrap
from pathlib import Path
from struct import iter_unpack

from cubesmith.compilers.core.compiler import Build
from cubesmith.compilers.core.errors import NotBuilt
from cubesmith.compilers.exporting.request import Exported, Request
from cubesmith.compilers.exporting.rust_checks import assertions, listed
from cubesmith.language.errors import UsageError
from cubesmith.runtimes.core.artifact import Artifact, Binding, Dispatch, Module
from cubesmith.runtimes.reproducers.quoting import filled_in
from cubesmith.runtimes.webgpu.wgpu import FEATURE_NAMES

_HERE = Path(__file__).parent
_TYPES = {
    "uniform": "Uniform",
    "storage": "Storage { read_only: false }",
    "read-only-storage": "Storage { read_only: true }",
}


def _string(text: str) -> str:
    """Rust refuses or changes some characters in a raw string, such as a carriage return."""
    if not text.replace("\n", "").isprintable():
        escaped = text.replace("\\", "\\\\").replace('"', '\\"')
        escaped = "".join(c if c.isprintable() or c == "\n" else f"\\u{{{ord(c):x}}}" for c in escaped)
        return f'"{escaped}"'
    marks = "#" * (1 + max(map(len, re.findall(r'(?<=")#*', text)), default=-1))
    return f'r{marks}"\n{text}"{marks}'


def _binding(binding: Binding) -> str:
    words = [f"{word:#010x}" for (word,) in iter_unpack("<I", binding.data + bytes(-len(binding.data) % 4))]
    return f"(wgpu::BufferBindingType::{_TYPES[binding.usage]}, &{listed(words)}),"


def _launch(request: Request, number: int, module: Module, dispatch: Dispatch) -> str:
    constants = [f"({json.dumps(key)}, {float(value)!r})" for key, value in module.constants]
    bindings = textwrap.indent("\n".join(map(_binding, dispatch.bindings)), " " * 8)
    checks = [
        f"let bytes = &results[{dispatch.outputs[name]}];\n"
        + assertions(name, output, dispatch.spacings.get(name))
        for name, output in request.outputs(dispatch.launch).items()
    ]
    call = (
        f"let results = dispatch(\n    (device, queue),\n"
        f"    (SHADER_{number}, {json.dumps(module.entry_point)}),\n"
        f"    &{listed(constants)},\n    {list(dispatch.cube_count)},\n    &[\n{bindings}\n    ],\n);"
    )
    return "\n".join([call, *checks])


def _refusal(number: int) -> str:
    source = f"wgpu::ShaderSource::Wgsl(SHADER_{number}.into())"
    return (
        f"let shader = wgpu::ShaderModuleDescriptor {{ label: None, source: {source} }};\n"
        "let _ = (queue, wgpu_test::fail(device, || device.create_shader_module(shader), None));"
    )


def _shaders_of(build: Build) -> Artifact:
    try:
        return build.input_shaders() or build.artifact("wgsl")
    except NotBuilt as error:
        raise UsageError(f"the compiler prints no WGSL for the case: {error}") from None


def gpu_test(request: Request) -> Exported:
    artifact = _shaders_of(request.target.build(request.trial, request.workers))
    names = {FEATURE_NAMES[need] for need in artifact.needs if need in FEATURE_NAMES}
    features = [f"wgpu::Features::{name.upper().replace('-', '_')}" for name in sorted(names)]
    steps = [
        _refusal(own.module + 1)
        if artifact.violation
        else _launch(request, own.module + 1, artifact.modules[own.module], own)
        for own in artifact.dispatches
    ]
    text = filled_in(
        (_HERE / "wgpu_test.rs.in").read_text(encoding="utf-8"),
        cause=request.comment,
        name=request.name.upper(),
        features=" | ".join(features) or "wgpu::Features::empty()",
        body=textwrap.indent("\n".join(steps), "    "),
    )
    shaders = [
        f"const SHADER_{at}: &str = {_string(own.source)};\n"
        for at, own in enumerate(artifact.modules, start=1)
    ]
    if artifact.violation:
        text = text.replace("use wgpu::util::DeviceExt;\n", "")
    helper = [(_HERE / "wgpu_dispatch.rs.in").read_text(encoding="utf-8")] * (not artifact.violation)
    return Exported(
        f"{request.name}.rs",
        "\n".join([text, *shaders, *helper]),
        "Put it in tests/tests/wgpu-gpu/regression/, and add its module and its `all_tests` to main.rs.",
    )

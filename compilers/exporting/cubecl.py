"""A `#[test]` for the repository of CubeCL or of cubek. It is the driver's program, with assertions."""

import re
import textwrap
from dataclasses import replace

from cubesmith.compilers.exporting.request import Exported, Request
from cubesmith.compilers.exporting.rust_checks import assertions
from cubesmith.language.errors import UsageError
from cubesmith.language.problem import Problem
from cubesmith.oracles.interpreter.outputs import ExpectedOutput

_PRINTED = re.compile(r'^    println!\("(?:(\w+) = )?\{:\?\}", \w+::from_bytes\(&(.*)\)\);$', re.MULTILINE)
_OWN_RUNTIMES = {"cuda": "native-cuda", "hip": "native-cuda", "spirv": "native-spirv"}


def _without_padding(output: ExpectedOutput) -> ExpectedOutput:
    """cubek's results, which its program prints with no name, are not padded to whole lines."""
    written = output.written
    return replace(
        output, values=output.values[written], radius=output.radius[written], written=written[written]
    )


def cargo_test(request: Request) -> Exported:
    name = request.target.name
    asked = name.language or name.runtime
    runtime = asked if asked.startswith("native-") else _OWN_RUNTIMES.get(asked, "native-wgpu")
    if runtime not in request.target.compiler.own_runtimes:
        raise UsageError(f"{name.compiler} has no runtime to launch a test on, so use --to pytest")
    files = request.target.build(request.trial, request.workers).attachments(runtime)
    if (program := next((text for file, text in files.items() if file.endswith(".rs")), None)) is None:
        raise UsageError(f"{name.compiler} cannot write the case in Rust for {runtime}, so use --to pytest")
    case = request.trial.case
    launches = [request.outputs(at) for at in range(1 if isinstance(case, Problem) else len(case.launches))]
    pending = iter([outputs for outputs in launches for _ in outputs])

    def checked(line: re.Match[str]) -> str:
        outputs = next(pending)
        name = line[1] or next(iter(outputs))
        output = outputs[name] if line[1] else _without_padding(outputs[name])
        return textwrap.indent(f"let bytes = {line[2]};\n{assertions(name, output)}", "    ")

    needs, _, rest = _PRINTED.sub(checked, program).partition("\n")
    return Exported(
        f"{request.name}.rs",
        f"//! {request.comment}\n{rest}".replace("pub fn main()", f"#[test]\npub fn {request.name}()", 1),
        f"Put it in the folder tests/ of a crate. {needs.partition('. ')[2]}",
    )

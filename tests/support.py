"""Short ways to write cases and to run the command line."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.builtin.stack import Stack
from cubesmith.compilers.core.printing_target import PrintingTarget
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.comparison import mismatches
from cubesmith.oracles.expectation import expect
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.installation import Installation
from cubesmith.triage.corpus import SHIPPED

ROOT = Path(__file__).parents[1]
ANY_TARGET = PrintingTarget.of(Builtin(), "wgpu", Installation(""))  # for what needs no toolchain
COMMAND = [sys.executable, "-m", "cubesmith"]
ENVIRONMENT = {
    **os.environ,
    "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    "PYTEST_ADDOPTS": "",  # some tests read what a project's own pytest prints
}


def case_text(body, parameters="out: Output[i32]", arguments="out=unwritten(1)", settings="", helpers=""):
    """Without helpers, the body starts on line 4."""
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    return (
        f"format = 1\n{textwrap.dedent(helpers)}@kernel\ndef main({parameters}):\n{body}\n"
        f"launch(main({arguments}), {settings})\n"
    )


def case_of(*parts, **named):
    return read_case(case_text(*parts, **named))


def gradient_of(body, values, results=1, settings="", helpers=""):
    """Of a kernel from the f32 input `a` to the f32 output `out`."""
    text = case_text(
        body, "a: Input[f32], out: Output[f32]", f"a={values}, out=[0] * {results}", settings, helpers
    )
    return read_case(text.replace("@kernel", "@gradient"))


def valid_case_of(*parts, **named):
    return validated(case_of(*parts, **named))


def output_of(*parts, **named):
    return expect(case_of(*parts, **named)).launches[0]["out"]


def cubesmith(*arguments, cwd=None, **environment):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=ENVIRONMENT | environment,
    )


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def children_of(pid):
    try:
        return [
            int(n)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for n in (task / "children").read_text().split()
        ]
    except OSError:
        return []


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_for(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


def first_mismatch(expected, data):
    return next(mismatches(1, "out", expected, data), None)


def shipped(name):
    """The folder of a shipped corpus entry."""
    (folder,) = SHIPPED.glob(f"*/{name}")
    return folder


def builtin_build(valid, stack=None, plane_size=32):
    return Builtin(stack or Stack()).build(Trial(valid), plane_size, Workers())


def client_of(judge, name):
    """What drives the worker of the target's runtime."""
    return judge.target(name).client(judge.workers)


def with_stack(judge, stack):
    return judge.with_compiler(Builtin(stack))


def program(*values, a=-20, b=3):
    """Stores each of these, which are written over the i32 arguments `a` and `b`."""
    body = "\n".join(f"out[{slot}] = {value}" for slot, value in enumerate(values))
    return valid_case_of(
        body, "out: Output[i32], a: i32, b: i32", f"out=unwritten({len(values)}), a={a}, b={b}"
    )

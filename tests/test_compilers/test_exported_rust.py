"""The Rust tests that `export` writes, built with rustc and run."""

import re
from itertools import islice

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.exporting.forms import FORMS
from cubesmith.compilers.exporting.request import Request
from cubesmith.compilers.rust import rustc
from cubesmith.compilers.selection import absent_in
from cubesmith.generators.programs import generated
from cubesmith.language.text.reader import read_case
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.corpus_entry import load_entry
from rust_drivers import DRIVERS, project_of, verdict_of
from support import case_text, shipped

pytestmark = pytest.mark.slow

ON_A_DEVICE = """
use cubecl_wgpu::wgpu;

pub fn main() {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = cubecl_core::future::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (required_features, required_limits) = (FEATURES, adapter.limits());
    let wanted = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    let (device, queue) = cubecl_core::future::block_on(adapter.request_device(&wanted)).unwrap();
    check(&device, &queue);
}
"""


# Results whose rows are padded, and a shader with a carriage return.
AWKWARD = {
    "cubek:native-wgpu": [
        "format = 1\nreduce(sum, u32, shape=(1, 2, 3), axis=0, values=[1, 2, 3, 4, 5, 6], input_line=4, "
        "output_line=1, routine=unit)\n"
    ],
    "naga:spirv": [
        case_text("out[0] = 1\nout[1] = 2", arguments="out=unwritten(2)") + "spell(odd_blankspace=9)\n"
    ],
}


def as_a_program(test):
    """wgpu's harness is not published, so a device of our own stands in for it."""
    if harness := re.search(r"use wgpu_test::.*\.features\((.*?)\)\n.*&ctx\.queue\)\);", test, re.DOTALL):
        return test.replace(harness[0], ON_A_DEVICE.replace("FEATURES", harness[1]))
    return test.replace("#[test]\npub fn exported()", "pub fn main()")


@pytest.mark.rust
@pytest.mark.parametrize(
    ("name", "form", "bug", "driver"),
    [
        ("naga:spirv", "gpu-test", "naga-zero-vector-as-one-lane", "cubecl"),
        ("cubecl:native-wgpu", "cargo-test", "cubecl-constant-round", "cubecl"),
        ("cubek:native-wgpu", "cargo-test", "cubek-lines-along-broadcast", "cubek"),
    ],
)
def test_an_exported_test_fails_on_its_bug_and_passes_on_right_cases(real, name, form, bug, driver):
    target, programs = real.target(parse_target(name)), []
    profile = "reduce" if driver == "cubek" else "layout" if form == "gpu-test" else "types"
    drawn = (
        generated(1, profile, number, absent=absent_in({target.name: target}))[0] for number in range(40)
    )
    kernels = (valid for valid in drawn if "invalid_" not in write_case(valid.case))
    kernels = (valid for valid in kernels if "atomic:ordered" not in valid.expectation.features)
    if form == "gpu-test":  # the stand-in has CubeCL's older wgpu, which does not know the directive for f64
        kernels = (valid for valid in kernels if "f64" not in valid.features)
    right = islice((valid for valid in kernels if verdict_of(real, name, valid) is None), 3)
    awkward = [ValidCase(read_case(text)) for text in AWKWARD.get(name, ())]
    for valid in (ValidCase(load_entry(shipped(bug)).case), *right, *awkward):
        request = Request("exported", "", Trial(valid), target, Failure("wrong-result", ""), real.workers, ())
        programs.append(as_a_program(FORMS[form](request).text))
    environment = dict(real.target(parse_target("cubecl:native-wgpu")).compiler.source.environment)
    wrong, *others = rustc.outputs_of(programs, project_of(DRIVERS[driver]), environment, 60)
    assert (", byte " in wrong.message, others) == (True, [""] * (3 + len(awkward))), wrong.message

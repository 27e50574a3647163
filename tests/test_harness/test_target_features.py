"""What differs between targets: plane sizes, optional features, and the host's stand-in for a GPU."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from harness.artifact import Artifact, Binding, Dispatch, Module
from harness.campaign.job import Judged
from harness.campaign.plan import Plan
from harness.campaign.summary import Summary
from harness.judge import Judge
from harness.targets import parse_target
from harness.trial import Trial
from kernel_compiler.stack import Stack
from support import subject_of

HOST = parse_target("cuda-host")
HEADER = 'extern "C" __global__ void entry(const unsigned* seed, unsigned* data)'


def on_host(judge, body, data, units=1, seed=0):
    source = f"#include <cuda_fp16.h>\n{HEADER} {{ {body} }}"
    bindings = (Binding(np.uint32(seed).tobytes(), False), Binding(np.asarray(data, "<u4").tobytes(), True))
    dispatch = Dispatch(0, (units, 1, 1), (1, 1, 1), bindings)
    (outcome,) = judge.clients[HOST.runtime].run([Artifact((Module(source, "entry"),), (dispatch,))])
    return np.frombuffer(outcome.buffers[0][1], "<u4") if hasattr(outcome, "buffers") else outcome


def test_the_host_orders_units_by_a_seed_that_follows_from_the_inputs(judge):
    tickets = "data[1 + atomicAdd(data, 1u)] = threadIdx.x;"
    first, again, other = (on_host(judge, tickets, [0] * 41, 40, seed)[1:].tolist() for seed in (1, 1, 2))
    assert first == again != other
    assert sorted(first) == sorted(other) == list(range(40)) != first


def test_the_host_reports_a_warp_that_waits_for_ever(judge):
    outcome = on_host(judge, "if (threadIdx.x) __syncthreads(); else __ballot_sync(3u, 1);", [0], 2)
    assert (outcome.kind, "deadlock" in outcome.message) == ("crash", True)


def test_the_host_rounds_to_half_as_numpy_does(judge):
    halves = np.arange(0x7C00, dtype="<u2").view("<f2").astype("<f4")
    ties = (halves[:-1] + halves[1:]) / 2
    values = np.concatenate(
        [-halves, ties, np.nextafter(ties, np.float32(0)), np.float32([65519, 65520, 1e9])]
    )
    rounded = "__float_as_uint(__half2float(__float2half(__uint_as_float(data[at]))))"
    body = f"for (int at = 0; at < {len(values)}; ++at) data[at] = {rounded};"
    with np.errstate(over="ignore"):
        assert np.array_equal(
            on_host(judge, body, values.view("<u4")), values.astype("<f2").astype("<f4").view("<u4")
        )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("out[32 - PLANE_DIM] = 1", "the case is invalid with planes of 16"),
        ("out[0] = i32(PLANE_DIM)", "the driver chose planes of 32, not its usual 16"),
    ],
)
def test_another_plane_size_gives_no_false_finding(installations, body, reason):
    with closing(Judge({HOST: replace(installations[HOST], plane_size=16)})) as judge:
        (verdicts,) = judge.judge([Trial(subject_of(body, settings="checked=False"), Stack())])
    assert verdicts[HOST].reason == reason


def test_a_feature_that_a_runtime_lacks_is_unsupported_and_is_counted(judge, tmp_path):
    artifact = Trial(subject_of("out[0] = i32(plane_sum(f16(UNIT_POS)))"), Stack()).compilation.artifact(
        "cuda"
    )
    assert artifact.needs == {"planes", "f16"}
    (outcome,) = judge.clients[HOST.runtime].run([replace(artifact, needs=frozenset(["f128"]))])
    summary = Summary(Plan(1, "default", judge.installations, tmp_path, 1, None, 1, 30))
    summary.add_program(Judged(0, 0, frozenset(), {HOST: outcome}, None))
    assert (summary.verdicts[HOST]["unsupported"], summary.unsupported[HOST]) == (1, {"it lacks f128": 1})

"""Choosing a runtime: adapters, optimization levels, and the optional Dawn."""

import copy
import os
import pickle
import shutil
import signal
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import pytest

from cooperation import COOPERATING, PLANE_CASES, plane_case
from cubesmith.compilers.builtin.compiler import Builtin
from cubesmith.compilers.catalog import OUR_COMPILERS
from cubesmith.compilers.core.names import parse_target
from cubesmith.compilers.core.printing_target import PrintingTarget
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.selection import choose_targets, without_repeats
from cubesmith.language.errors import UsageError
from cubesmith.language.text.reader import read_case
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.catalog import RUNTIMES, survey
from cubesmith.runtimes.core.artifact import Artifact, Module, Ran
from cubesmith.runtimes.core.client import RuntimeClient
from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.cuda.levels import NVRTC_LEVELS
from cubesmith.runtimes.cuda.nvrtc import build_cubin, needs_a_newer_gpu
from cubesmith.runtimes.webgpu.adapters import NO_HARDWARE, choose_adapter
from cubesmith.runtimes.webgpu.base import probe_of
from cubesmith.runtimes.webgpu.naga_probes import CONTROL
from support import ANY_TARGET, children_of, valid_case_of

pytestmark = pytest.mark.slow

ADAPTERS = [
    {"device": "llvmpipe", "backend_type": "Vulkan", "adapter_type": "CPU"},
    {"device": "Intel Iris", "backend_type": "Vulkan", "adapter_type": "IntegratedGPU"},
    {"device": "NVIDIA L4", "backend_type": "OpenGL", "adapter_type": "DiscreteGPU"},
    {"device": "NVIDIA L4", "backend_type": "Vulkan", "adapter_type": "DiscreteGPU"},
]


@pytest.mark.parametrize(
    ("name", "back_end", "position"), [("", "", 3), ("iris", "", 1), ("", "opengl", 2), ("LLVM", "Vulkan", 0)]
)
def test_the_best_allowed_adapter_is_chosen(monkeypatch, name, back_end, position):
    monkeypatch.setenv("CUBESMITH_ADAPTER", name)
    monkeypatch.setenv("CUBESMITH_BACK_END", back_end)
    assert choose_adapter(ADAPTERS, allow_software=True) == position
    if position == 0:
        with pytest.raises(RuntimeError, match=NO_HARDWARE):
            choose_adapter(ADAPTERS, allow_software=False)


def test_an_adapter_that_is_not_there_is_named_with_those_that_are(monkeypatch):
    monkeypatch.setenv("CUBESMITH_ADAPTER", "Voodoo")
    with pytest.raises(UsageError, match=r"no adapter for CUBESMITH_ADAPTER='Voodoo'\. This machine has: "):
        choose_targets(["wgpu"], True, print)
    with pytest.raises(RuntimeError, match="llvmpipe on Vulkan; Intel Iris on Vulkan; NVIDIA L4 on OpenGL"):
        choose_adapter(ADAPTERS, allow_software=False)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cuda-host@O9", "its levels are O1, O2, O3"), ("wgpu@O2", "it has none"), ("nvrtc@", "level ''")],
)
def test_an_unknown_level_is_refused(name, cause):
    with pytest.raises(UsageError, match=cause):
        parse_target(name)


def test_the_defaults_are_both_compilers_on_the_plain_runtimes():
    defaults = choose_targets(None, True, print)
    assert [name.compiler for name in defaults if name.runtime in ("cuda", "nvrtc")] == ["builtin", "direct"]
    assert all(target.runtime == target.family and target.compiler in OUR_COMPILERS for target in defaults)


def test_nvrtc_runs_beside_cuda_only_if_it_is_named():
    texts = [
        "builtin:cuda",
        "builtin:nvrtc",
        "direct:cuda",
        "direct:nvrtc",
        "cubecl:nvrtc",
        "cubecl:native-cpu",
    ]
    kept = without_repeats(
        dict.fromkeys(map(parse_target, texts), ANY_TARGET), [parse_target("direct:nvrtc")]
    )
    assert list(map(str, kept)) == [text for text in texts if text != "builtin:nvrtc"]


@pytest.mark.parametrize("runtime", ["cuda-host", "cuda-host@O2"])
def test_the_hosts_compiler_keeps_the_sign_of_a_difference_of_zeros(runtime):
    signature = "x: u32, out: Output[f32]", "x=0, out=unwritten(1)", "special_floats=True"
    with closing(Judge(found := choose_targets([f"direct:{runtime}"], True, print))) as judge:
        assert judge.judge([Trial(valid_case_of("out[0] = 0.0 - f32(x)", *signature))]) == [
            dict.fromkeys(found)
        ]


@pytest.mark.parametrize("compiler", ["builtin", "direct"])
def test_doubles_in_a_constant_line_keep_their_value_beside_a_signed_zero(compiler):
    signature = "x: u32, out: Output[f32]", "x=0, out=unwritten(1)", "special_floats=True"
    values = "dot(f32x2(f64x2(3.510623604265702)), f32x2(f32(x + 1)))", "f32(0.0 - f64(x))", "0.0 - f32(x)"
    with closing(Judge(found := choose_targets([f"{compiler}:cuda-host"], True, print))) as judge:
        trials = [Trial(valid_case_of(f"out[0] = {value}", *signature)) for value in values]
        assert judge.judge(trials) == [dict.fromkeys(found)] * 3


def test_units_still_cooperate_under_an_optimizer():
    found = choose_targets(["cuda-host@O3", "nvrtc@O0"], True, print)
    assert [(t.family, i.versions["level"]) for t, i in found.items()] == [
        ("cuda-host", "O3"),
        ("nvrtc", "O0"),
    ]
    texts = [*(text for text, _ in COOPERATING.values()), plane_case(PLANE_CASES, (32, 2, 1))]
    with closing(Judge(found)) as judge:
        verdicts = judge.judge([Trial(validated(read_case(text))) for text in texts])
    assert verdicts == [dict.fromkeys(found)] * len(texts)


def test_nvrtc_takes_each_level():
    source = 'extern "C" __global__ void k(float* a, int n) { for (int i = 0; i < n; ++i) a[i] *= a[i % 7]; }'
    sizes = {level: len(build_cubin(source, "sm_90", level=level)) for level in NVRTC_LEVELS}
    assert sizes["G"] > sizes["O0"] > sizes["O3"] != sizes["Ofc-max"]


def test_dawn_is_no_default_until_it_is_installed_and_says_what_it_needs(monkeypatch, tmp_path):
    monkeypatch.setenv("CUBESMITH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CUBESMITH_DAWN", raising=False)
    assert not RUNTIMES["dawn"].is_default()
    (tmp_path / "node").symlink_to(shutil.which("true"))
    for variable, value, may_fetch, cause in [
        ("PATH", "", False, "there is no `node` on the PATH"),
        ("PATH", tmp_path, False, "--system-toolchains is on"),
        ("CUBESMITH_DAWN", tmp_path, True, "does not hold node_modules/webgpu"),
    ]:
        monkeypatch.setenv(variable, str(value))
        with pytest.raises(UsageError, match=cause):
            choose_targets(["dawn"], may_fetch, print)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("blow", [signal.SIGSEGV, signal.SIGSTOP])
def test_a_node_that_dies_or_hangs_costs_only_its_worker(with_dawn, blow):
    with closing(RuntimeClient(with_dawn[parse_target("dawn")].installation, timeout=30)) as client:
        client.run([probe_of(CONTROL)])
        (node,) = children_of(client.worker.pid)
        os.kill(node, blow)
        client.timeout = 3
        assert isinstance(client.run([probe_of(CONTROL)])[0], Ran)
        assert client.lost_workers == 1


@pytest.mark.parametrize("name", ["wgpu", "dawn"])
@pytest.mark.parametrize("folder", [None, "", "/run/user/logged-out"])
def test_lavapipe_needs_no_runtime_folder_and_shares_none(with_dawn, monkeypatch, name, folder):
    monkeypatch.setenv("XDG_RUNTIME_DIR", folder or "")
    if folder is None:
        monkeypatch.delenv("XDG_RUNTIME_DIR")
    unstarted = copy.deepcopy(with_dawn[parse_target(name)].installation)  # a copy has no spare worker
    with closing(RuntimeClient(unstarted, timeout=30)) as client:
        assert isinstance(client.run([probe_of(CONTROL)])[0], Ran)
        for pid in (client.worker.pid, *children_of(client.worker.pid)):
            opened = [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
            assert not [path for path in opened if "xdg-runtime-mesa" in path]


STAND_IN_CUPY = """
from unittest.mock import MagicMock

__version__, cuda = "0", MagicMock()
cuda.runtime.getDeviceCount.return_value = 1
cuda.runtime.getDeviceProperties.return_value = dict(name=b"GPU")
cuda.runtime.driverGetVersion.return_value = 13000
cuda.Device.return_value.compute_capability = "{capability}"
cuda.function.Module.return_value.load.side_effect = {on_load}
"""


@pytest.mark.parametrize(
    ("capability", "on_load", "words"),
    [
        ("61", None, "capability 6.1, and NVRTC 13"),
        ("70", None, "used only from 7.5; the extra `cuda12` takes it"),
        ("990", None, "cannot build for sm_990"),
        ("75", "RuntimeError('CUDA_ERROR_INVALID_IMAGE')", "CUDA_ERROR_INVALID_IMAGE"),
        ("75", None, "'architecture': 'sm_75'"),
    ],
)
def test_a_gpu_is_offered_only_if_a_kernel_can_be_built_and_loaded(
    tmp_path, monkeypatch, capability, on_load, words
):
    (tmp_path / "cupy.py").write_text(STAND_IN_CUPY.format(capability=capability, on_load=on_load))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("cubesmith.runtimes.cuda.gpu.ctypes", Mock())
    assert words in str(survey(["cuda"], False, print)["cuda"])


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_target_on_any_runtime_can_be_sent_to_a_job(name):
    target = PrintingTarget.of(Builtin(), name, Installation(""))
    assert pickle.loads(pickle.dumps(target)).name == target.name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "architecture", "is_excused"),
    [("__reduce_add_sync(1, 1)", "sm_75", True), ("undeclared", "sm_75", False), ("1", "sm_100", False)],
)
def test_only_what_a_newer_gpu_takes_is_excused_on_an_old_one(value, architecture, is_excused):
    module = Module(f'extern "C" __global__ void k(int* out) {{ *out = {value}; }}', "k")
    assert needs_a_newer_gpu(Artifact((module,), ()), architecture) == is_excused

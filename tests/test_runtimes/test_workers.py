"""A lost worker costs at most one case."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import pytest

from cubesmith.compilers.core.names import parse_target
from cubesmith.runtimes.core.artifact import Artifact, Binding, Dispatch, Module, Ran
from cubesmith.runtimes.core.client import RuntimeClient
from cubesmith.runtimes.core.installation import Installation
from cubesmith.runtimes.workers.worker import Worker, WorkerTimedOut
from support import COMMAND, ENVIRONMENT, children_of, is_running, wait_for

pytestmark = pytest.mark.slow


def kernel(body, declarations=""):
    source = f'{declarations} extern "C" __global__ void entry(int* sink) {{ {body} }}'
    return Artifact(
        (Module(source, "entry"),), (Dispatch(0, (1, 1, 1), (1, 1, 1), (Binding(bytes(4), True),)),)
    )


GOOD = kernel("*sink = 1;")


@pytest.fixture
def client(targets):
    with closing(RuntimeClient(targets[parse_target("cuda-host")].installation, timeout=5)) as client:
        yield client


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("*sink = 2147483647; *sink += 1;", "crash"),
        ("*sink = 1 / *sink;", "crash"),
        ("while (*sink == 0) {}", "timeout"),
    ],
)
def test_a_kernel_that_traps_or_hangs_fails_alone(client, body, kind):
    first, bad, last = client.run([GOOD, kernel(body), GOOD])
    assert bad.kind == kind
    assert first == last == Ran(({0: b"\1\0\0\0"},))
    assert client.lost_workers == 0


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("*sink = -(*sink - 2147483647 - 1);", "signed overflow in a negation"),
        ("*sink = 1 << (*sink + 32);", "a shift by too many bits"),
        ("*sink = int(3e9f + *sink);", "a float outside an integer's range"),
        ("int own[2]; own[*sink + 2] = 1;", "an index outside an array"),
    ],
)
def test_a_trap_is_named_with_its_line(client, statement, words):
    _, trapped = client.run([GOOD, kernel(f"\n\n{statement}")])
    assert f"undefined behaviour: {words}, in line 3 of the source" in trapped.message


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_blow_from_outside_is_no_finding(client, blow):
    expected = client.run([GOOD, GOOD])
    os.kill(client.worker.pid, blow)
    assert client.run([GOOD, GOOD]) == expected
    assert client.lost_workers == 1


def test_a_stopped_worker_is_no_finding_even_after_a_real_hang(client):
    assert client.run([kernel("while (*sink == 0) {}"), GOOD])[0].message.startswith("while launching")
    stop_once = f'if (mkdir("{{}}", 0700) == 0) raise({int(signal.SIGSTOP)}); *sink = 1;'
    with tempfile.TemporaryDirectory() as folder:
        stalls = kernel(
            stop_once.format(f"{folder}/once"), 'extern "C" int mkdir(const char*, unsigned), raise(int);'
        )
        assert client.run([stalls]) == client.run([GOOD])


@pytest.fixture
def campaign(tmp_path):
    """A running campaign, with its job and that job's runtime worker."""
    arguments = [
        "fuzz",
        "--targets",
        "cuda-host",
        "--seed",
        "1",
        "--programs",
        "24",
        "--jobs",
        "1",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen([*COMMAND, *arguments], env=ENVIRONMENT) as process:
        wait_for((tmp_path / "summary.json").exists)
        job, runtime = wait_for(lambda: [(j, r) for j in children_of(process.pid) for r in children_of(j)])[0]
        yield process, job, runtime
        process.kill()


def test_a_campaign_survives_the_death_of_a_job(campaign, tmp_path):
    process, job, _ = campaign
    os.kill(job, signal.SIGKILL)
    assert process.wait() == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["programs"], summary["lost_workers"], summary["errors"]) == (24, 1, [])


def test_no_worker_outlives_a_killed_campaign(campaign):
    process, job, runtime = campaign
    process.kill()
    assert wait_for(lambda: not is_running(job) and not is_running(runtime))


def test_a_terminated_campaign_writes_its_summary(campaign, tmp_path):
    process, _, _ = campaign
    process.terminate()
    status = process.wait()
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert status == 2
    assert summary["programs"] < 24
    assert summary["wall_seconds"] > 0


def test_a_worker_that_leaks_is_replaced(client, monkeypatch):
    monkeypatch.setattr("cubesmith.runtimes.workers.worker._MOST_BYTES", 0)
    client.timeout = 120  # on a busy machine, a timeout would replace the worker too
    leak = kernel(
        "memset(malloc(1 << 28), 1, 1 << 28);",
        'extern "C" void *malloc(size_t), *memset(void*, int, size_t);',
    )
    pids = [client.run([artifact]) and client.worker.pid for artifact in (GOOD, GOOD, leak, GOOD)]
    assert pids[0] == pids[1] == pids[2] != pids[3]


def test_a_worker_is_as_large_as_the_program_that_it_keeps():
    program = (
        "import sys; sys.stdin.readline(); kept = b'x' * (200 << 20); print(flush=True); sys.stdin.read()"
    )
    worker = Worker("cubesmith.compilers.plugins.hosts:ProgramHost", (sys.executable, "-c", program))
    try:
        worker.call("ask", {}, timeout=30)
        assert worker.peak_bytes > 200 << 20
    finally:
        worker.stop()


def test_a_call_that_is_expected_to_hang_gets_less_time_unless_others_were_slow():
    worker = Worker("threading:Event")
    worker.expects_hang = True
    try:
        with pytest.raises(WorkerTimedOut, match="within 2 seconds"):
            worker.call("wait", timeout=12)
        worker.call("wait", 1, timeout=12)
        assert worker.call("wait", 3, timeout=12) is False
    finally:
        worker.stop()


def test_a_toolchain_gets_no_more_than_the_usual_stack():
    usual = resource.getrlimit(resource.RLIMIT_STACK)
    if usual[1] != resource.RLIM_INFINITY and usual[1] <= 8 << 20:
        pytest.skip("this machine allows no larger stack")
    resource.setrlimit(resource.RLIMIT_STACK, (usual[1], usual[1]))
    worker = Installation("resource:getrlimit", (resource.RLIMIT_STACK,)).worker()
    try:
        assert worker.call("__getitem__", 0, timeout=30) == 8 << 20
    finally:
        worker.stop()
        resource.setrlimit(resource.RLIMIT_STACK, usual)


class SlowBuilder:
    def build(self, artifacts):
        time.sleep(2)  # a limit is only checked twice a second

    def run(self, number):
        return "built"


def test_a_slow_toolchain_gets_longer_before_its_build_is_a_hang():
    def outcome(slowness):
        slow = Installation("test_runtimes.test_workers:SlowBuilder", slowness=slowness)
        with closing(RuntimeClient(slow, 0.2)) as client:
            return client.run([GOOD])[0]

    assert (outcome(1).kind, outcome(200)) == ("timeout", "built")

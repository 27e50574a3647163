import pytest

from cubesmith.runtimes.core import stopwatch


@pytest.fixture
def spend(monkeypatch):
    spent = []
    monkeypatch.setattr(stopwatch.time, "perf_counter", lambda: sum(spent))
    return spent.append


def test_each_second_is_charged_to_one_stage(spend):
    watch = stopwatch.Stopwatch()
    with watch.timing("generate"):
        spend(1)
        with watch.timing("oracle"):
            spend(2)
        with watch.timing_only("reduce"), watch.timing("toolchain"):
            spend(4)
    with watch.timing("compile"):
        spend(24)
        watch.move(16, "compile", "toolchain")
    assert watch.take() == dict(zip(stopwatch.STAGES, [1, 2, 8, 16, 0, 4], strict=True))

"""Plug-ins, through the example compiler and copies of it that each have one thing wrong."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import closing

import pytest

import cubesmith as api
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.core.workers import Workers
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.listing import one_compiler
from cubesmith.compilers.plugins.answers import validator
from cubesmith.compilers.plugins.requests import case_json
from cubesmith.compilers.plugins.source import ProtocolError
from cubesmith.compilers.selection import choose_targets
from cubesmith.generators.programs import generated
from cubesmith.language.errors import UsageError
from cubesmith.language.features import CONSTRUCTS, EDGES, FEATURES, SETTINGS, TYPES, undeclared
from cubesmith.runtimes.cuda.host_source import for_the_host, has_other_ptx
from cubesmith.triage.symptoms import symptom_of
from support import ROOT, case_text, cubesmith, program, valid_case_of

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/tiny_compiler.py"
AS_CLASS = f"tiny={EXAMPLE}:TinyCompiler"
AS_PROGRAM = f"tiny={shlex.join([sys.executable, str(EXAMPLE)])}"
HOST = ("--targets", "tiny:cuda-host")
START = '        parameters = case["kernel"]["parameters"]\n'
RECIPROCAL = (
    '"not": "!{0}",',
    '"not": "!{0}", "divide": "sizeof({0} + 0ll) == 4 ? {0} * (1 / {1}) : {0} / {1}",',
)


@pytest.fixture
def changed(tmp_path):
    def changed(old, new, *, as_class=False):
        text = EXAMPLE.read_text()
        assert old in text
        (path := tmp_path / "my compiler.py").write_text(text.replace(old, new))
        return f"tiny={path}:TinyCompiler" if as_class else f"tiny={shlex.join([sys.executable, str(path)])}"

    return changed


def verdicts_of(option, *valid_cases, timeout=30):
    with closing(Judge(choose_targets(["tiny:cuda-host"], True, print, [option]), timeout)) as judge:
        judged = judge.judge([Trial(valid) for valid in valid_cases])
    return [verdict for verdicts in judged for verdict in verdicts.values()]


@pytest.mark.parametrize("option", [AS_CLASS, AS_PROGRAM])
def test_the_example_conforms(option):
    done = cubesmith("check-plugin", "--plugin", option, *HOST, "--programs", 8)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 6


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ('{"bool": "unsigned"}', "{}", "buffers of bool"),
        ("({z} * {height} + {y}) * {width} + {x}", "{x}", "UNIT_POS"),
        ("Printer(launch)", 'Printer(case["launches"][0])', "launches with different settings"),
        (*RECIPROCAL, "keeps to the float rules"),
        (START, f"        assert len(case) == 4\n{START}", "ignores fields"),
        (
            START,
            f'        if "\'if\'" in str(case): return dict(status="unsupported", message="if")\n{START}',
            "takes",
        ),
        (
            START,
            "        self.seen = getattr(self, 'seen', 0) + 1\n"
            f"        if self.seen > 34: return dict(status='rejected', message='tired')\n{START}",
            "gives the same outcomes",
        ),
    ],
)
def test_each_check_of_conformance_can_fail(changed, old, new, check):
    done = cubesmith("check-plugin", "--plugin", changed(old, new), *HOST, "--programs", 6)
    assert done.returncode == 1
    assert f"FAILED  {check}" in done.stdout


def test_a_plugin_that_declares_no_float_rules_keeps_the_portable_ones(changed, tmp_path):
    valid = valid_case_of(
        "out[0] = a / b", "out: Output[f32], a: f32, b: f32", "out=unwritten(1), a=3.0, b=7.0"
    )
    option, path = changed(*RECIPROCAL, as_class=True), tmp_path / "my compiler.py"
    assert verdicts_of(option, valid)[0].kind == "wrong-result"
    path.write_text(path.read_text().replace("float_rules:", "unused:"))
    assert verdicts_of(option, valid) == [None]


@pytest.mark.parametrize(
    ("rules", "message"),
    [('{"wgsl": "cuda"}', "none of its languages"), ('{"cuda": "ieee"}', "the rules are portable, cuda")],
)
def test_float_rules_that_cannot_apply_are_refused(changed, rules, message):
    with pytest.raises(UsageError, match=message):
        verdicts_of(changed('{"cuda": "cuda"}', rules))


def test_a_plugins_bug_is_reduced_kept_and_then_known(changed, tmp_path):
    plugin = ("--plugin", changed('"!{0}"', '"{0}"', as_class=True), *HOST)
    campaign = ("fuzz", *plugin, "--seed", 1, "--jobs", 1, "--programs", 16, "--max-findings", 1)
    assert cubesmith(*campaign, "--out", "first", cwd=tmp_path).returncode == 1
    (finding,) = json.loads((tmp_path / "first/summary.json").read_text())["findings"]
    assert (finding["kind"], finding["stage"], finding["statements"]) == ("wrong-result", "tiny", 1)
    assert finding["trigger"] == ["not:bool"]
    moved = (tmp_path / "first").rename(tmp_path / "moved here") / "findings/001"
    assert subprocess.run(["sh", moved / "reproduce.sh"], cwd="/").returncode == 1
    adding = ("corpus", "add", moved, "--name", "not", "--cause", "It does nothing.")
    assert "--plugin names your own" in cubesmith(*adding, cwd=tmp_path).stderr
    assert cubesmith(*adding, *plugin[:2], cwd=tmp_path).returncode == 0
    forgotten = cubesmith("replay", "cubesmith-corpus", "--targets", "cuda-host", cwd=tmp_path)
    assert (forgotten.returncode, forgotten.stdout.split()[0]) == (2, "skipped")
    again = cubesmith(*campaign, cwd=tmp_path)
    assert (again.returncode, "Known bug not" in again.stdout) == (0, True)
    resumed = cubesmith(*campaign, "--out", "moved here", cwd=tmp_path)
    assert (resumed.returncode, "Known bug not" in resumed.stdout) == (0, True)
    mended = cubesmith("replay", "cubesmith-corpus", "--plugin", AS_CLASS, *HOST, cwd=tmp_path)
    assert mended.stdout.startswith("fixed")


def test_an_added_bug_is_known_with_any_type_and_hides_no_other_message(changed, tmp_path):
    def refusing(message):
        line = f"if \"'min'\" in str(case): return dict(status='rejected', message={message!r})"
        return "--plugin", changed(START, f"        {line}\n{START}", as_class=True), *HOST

    plugin = refusing("cannot print || here")
    for scalar in ("i32", "u32"):
        text = case_text("out[0] = min(a, 1)", f"out: Output[{scalar}], a: {scalar}", "out=[0], a=2")
        (tmp_path / f"{scalar}.case").write_text(text)
    cubesmith("corpus", "add", "i32.case", "--name", "min", "--cause", "No min.", *plugin, cwd=tmp_path)
    assert "known: min" in cubesmith("run", "u32.case", *plugin, cwd=tmp_path).stdout
    other = cubesmith("run", "u32.case", *refusing("out of registers"), cwd=tmp_path)
    assert ("out of registers" in other.stdout, "known" in other.stdout) == (True, False)


@pytest.mark.parametrize("as_class", [True, False])
@pytest.mark.parametrize(
    ("trouble", "kind", "words"),
    [
        ("raise KeyError('lost')", "crash", "KeyError: 'lost'"),
        ("import os; os.abort()", "crash", "SIGABRT"),
        ("import time; time.sleep(600)", "timeout", "no answer"),
        ("return dict(status='rejected', message='no')", "rejected", "no"),
    ],
)
def test_a_plugin_that_stops_costs_one_case(changed, as_class, trouble, kind, words):
    option = changed(START, f"        if '12345' in str(case): {trouble}\n{START}", as_class=as_class)
    valid_cases = valid_case_of("out[0] = 12345"), valid_case_of("out[0] = 1")
    with closing(Judge(choose_targets(["tiny:cuda-host"], True, print, [option]))) as judge:
        if kind == "timeout":
            judge.workers.clients["tiny"].timeout = 2
        (failure,), (passed,) = (v.values() for v in judge.judge([Trial(valid) for valid in valid_cases]))
    assert (failure.kind, failure.stage, passed) == (kind, "tiny", None)
    assert words in failure.message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (START, f"        print('hello', flush=True)\n{START}", "not JSON: 'hello'"),
        ('request["id"]}', "99}", "with the id 99"),
        ('"status": "compiled"', '"status": "fine"', "status must be one of"),
        ('"module": number', '"module": 7', r"launches\[0\].module is 7"),
        ('"outputs": outputs', '"outputs": {}', "which binding holds `out`"),
        ('launch["arguments"][parameter["name"]]["data"]', '"?"', "not base64"),
        ('"launches": launches', '"launches": []', "answered 1 launches with 0"),
        ('"status": "compiled"', '"status": "compiled", "toolchain_seconds": float("nan")', "must be number"),
        ('"status": "compiled"', '"status": "compiled", "toolchain_seconds": 10**400', "must be smaller"),
        ('{"protocol": 1}', '{"protocol": 2}', "speaks protocol 2"),
        ('"loops", ', '"loop", ', "'loop' is no feature; is it 'loops'"),
    ],
)
def test_a_broken_protocol_is_named(changed, old, new, cause):
    with pytest.raises(ProtocolError, match=f"tiny broke the protocol: .*{cause}"):
        verdicts_of(changed(old, new), valid_case_of("out[0] = 1"))


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        (START, f"        print('{{', end='', flush=True); sys.exit(3)\n{START}", "crash", "status 3"),
        (START, f"        import os; os.kill(os.getpid(), 40)\n{START}", "crash", "killed by SIG40"),
        ('"entry_point": "kernel"', '"entry_point": "other"', "rejected", "other"),
        ('launch["arguments"][parameter["name"]]["data"]', '""', "wrong-result", "its binding has 0"),
    ],
)
def test_a_compilers_own_mistake_is_a_failure_on_every_runtime(changed, old, new, kind, words):
    with api.Runner("tiny:cuda-host,tiny:nvrtc", plugins=dict([changed(old, new).split("=", 1)])) as runner:
        results = runner.run(api.Case.parse(case_text("out[0] = 1")))
    assert [(result.kind, words in result.message) for result in results] == [(kind, True)] * 2


def test_a_message_cannot_reverse_the_text_around_it(changed, tmp_path):
    option = changed(START, f"        return dict(status='rejected', message='a \\u202e b')\n{START}")
    done = cubesmith(
        "fuzz",
        "--plugin",
        option,
        *HOST,
        "--seed",
        1,
        "--programs",
        1,
        "--reduce-budget",
        0,
        "--out",
        tmp_path / "out",
    )
    reports = ("report.html", "junit.xml", "summary.md", "findings/001/report/report.md")
    for text in (done.stdout, *((tmp_path / "out" / name).read_text() for name in reports)):
        assert ("\u202e" in text, "u202e" in text) == (False, True)


def test_a_broken_protocol_ends_a_campaign_with_no_finding(changed, tmp_path):
    option = changed('"outputs": outputs', '"outputs": {}')
    done = cubesmith(
        "fuzz", "--plugin", option, *HOST, "--seed", 1, "--programs", 2, "--out", tmp_path / "out"
    )
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert json.loads((tmp_path / "out/summary.json").read_text())["findings"] == []
    assert cubesmith("run", tmp_path / "out/protocol-error.case", "--plugin", option, *HOST).returncode == 2


def test_deaths_are_told_apart_by_their_last_words_and_a_silent_one_names_no_cause(changed):
    deaths = {
        "11": "raise KeyError(1)",
        "22": "1 / 0",
        "33": "import os; os.write(2, b'hi'); os.kill(os.getpid(), 11)",
    }
    option = changed(
        START, f"        exec({deaths}[str(case['kernel']['body'][0]['value']['value'])])\n{START}"
    )
    failures = verdicts_of(option, *(valid_case_of(f"out[0] = {n}") for n in (11, 22, 33)))
    (target,) = choose_targets(["tiny:cuda-host"], True, print, [option]).values()
    symptoms = [symptom_of(None, target, failure) for failure in failures]
    assert [symptom.detail.split()[0] for symptom in symptoms] == ["KeyError:", "ZeroDivisionError:", "the"]
    assert [symptom.names_its_cause for symptom in symptoms] == [True, True, False]


def test_a_program_gets_the_users_python_path_and_time_to_start(changed, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/mine")
    slow = "import os, time\nassert os.environ['PYTHONPATH'] == '/mine'\ntime.sleep(3)\nJson = "
    plugin = one_compiler("tiny", print, [changed("Json = ", slow)])
    with closing(Workers(timeout=2.5)) as workers:
        assert (
            plugin.build(Trial(valid_case_of("out[0] = 1")), 32, workers).ask("cuda")["status"] == "compiled"
        )


def test_half_a_surrogate_pair_becomes_text(changed):
    option = changed(START, f"        return dict(status='rejected', message='a \\udcff')\n{START}")
    assert verdicts_of(option, valid_case_of("out[0] = 1"))[0].message == "a \\udcff"


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("tiny", "--plugin takes NAME="),
        ("direct=a:B", "is taken"),
        ("tiny=no_such_module:Compiler", "No module named"),
        ("tiny=no-such-program", "no-such-program: No such file"),
        ("tiny=sh -c 'echo why >&2; exit 1'", "does not describe itself: it exited with status 1\nwhy"),
        ("tiny=sh\N{NO-BREAK SPACE}-c 'exit 7'", "it exited with status 7"),
        (f"tiny={EXAMPLE}:Tiny", "has no class Tiny"),
        ("tiny=a 'b", "cannot be read"),
    ],
)
def test_a_plugin_that_cannot_start_is_a_wrong_call(option, cause):
    with pytest.raises(UsageError, match=cause):
        one_compiler("tiny", print, [option])


def test_a_case_outside_its_features_is_unsupported():
    verdicts = verdicts_of(
        AS_CLASS, valid_case_of("out[0] = abs(-1)"), valid_case_of("out[0] = i32(1) << 40")
    )
    assert [verdict.reason.split()[-1] for verdict in verdicts] == ["abs", "long-shifts"]


def test_an_installed_plugin_is_found_by_its_entry_point(tmp_path):
    (info := tmp_path / "tiny-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: tiny\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[cubesmith.compilers]\ntiny = mine:TinyCompiler\n")
    (tmp_path / "mine.py").write_text(EXAMPLE.read_text())
    (tmp_path / "one.case").write_text(case_text("out[0] = 1"))
    assert cubesmith("run", "one.case", *HOST, cwd=tmp_path).stdout == "tiny:cuda-host: passed\n"


def test_the_api_keeps_within_a_plugins_features():
    with api.Runner("tiny:cuda-host", plugins=dict([AS_CLASS.split("=", 1)])) as runner:
        results = [runner.run(api.generate(5, program=n, features=runner.features)) for n in range(3)]
    assert [result.status for (result,) in results] == ["passed"] * 3


def test_every_request_fits_the_published_schema():
    for number in range(40):
        case = case_json(generated(2, "default", number, absent=undeclared(FEATURES))[0].case, 32)
        request = {"request": "compile", "protocol": 1, "id": 1, "language": "cuda", "case": case}
        request["attachments"] = False
        validator("request")(json.loads(json.dumps(request, allow_nan=False)))
    with pytest.raises(ValueError, match="kernel"):
        validator("request")(request | {"case": case | {"kernel": {}}})


def test_the_guide_names_every_feature_but_the_operations():
    named = set(re.findall("`([^`\n]+)`", (ROOT / "docs/reference/plugins.md").read_text()))
    assert {*TYPES, *CONSTRUCTS, *SETTINGS, *EDGES} <= named


def test_the_host_gets_c_for_dynamic_shared_memory_and_atomic_ptx():
    atomic = 'asm volatile("atom.relaxed.max.s32 %0, [%1], %2;" : "=r"(old) : "l"(cell), "r"(value));'
    assert for_the_host(atomic) == "old = atomicMax((int*)(cell), (int)(value));"
    assert "extern" not in for_the_host("extern __shared__ __align__(16) unsigned char memory[];")
    assert (has_other_ptx(atomic), has_other_ptx('asm("trap;");')) == (False, True)


def every_third(trouble):
    counting = "        import os, sys; self.seen = getattr(self, 'seen', 0) + 1\n"
    return f"{counting}        if self.seen == 3: {trouble}\n{START}"


@pytest.mark.parametrize(
    ("trouble", "is_flaky"),
    [
        ("os._exit(0)", True),
        ("sys.exit('tired')", True),
        ("os.abort()", True),
        ("os.kill(os.getpid(), 11)", True),
        ("os.kill(os.getpid(), 9)", False),
        ("os.kill(os.getpid(), 15)", False),
        ("os._exit(128 + 9)", False),
        ("sys.exit('memory allocation of 8 bytes failed')", False),
    ],
)
def test_a_death_that_does_not_repeat_counts_only_if_it_is_the_plugins_own(changed, trouble, is_flaky):
    option = changed(START, every_third(trouble))
    trials = [Trial(valid_case_of(f"out[0] = {number}")) for number in range(4)]
    with closing(Judge(choose_targets(["tiny:cuda-host"], True, print, [option]))) as judge:
        assert [list(verdicts.values()) for verdicts in judge.judge(trials)] == [[None]] * 4
        assert [len(judge.flaky_crashes(trial)) for trial in trials] == [0, 0, is_flaky, 0]
        assert judge.workers.take_lost() == 1


def test_a_death_in_the_first_of_a_flaky_cases_tries_is_a_failure(changed, tmp_path):
    mark = str(tmp_path / "died")
    dying = (
        f"        import os\n        if not os.path.exists({mark!r}): os.mkdir({mark!r}); os.abort()\n{START}"
    )
    with closing(Judge(choose_targets(["tiny:cuda-host"], True, print, [changed(START, dying)]))) as judge:
        verdicts = judge.until_failure(Trial(valid_case_of("out[0] = 1")), judge.targets, is_flaky=True)
    assert [verdict.kind for verdict in verdicts.values()] == ["crash"]


def test_a_plugin_that_dies_now_and_then_is_in_every_report(changed, tmp_path):
    plugin = changed(START, every_third("os.abort()"), as_class=True)
    done = cubesmith(
        "fuzz",
        "--plugin",
        plugin,
        *HOST,
        "--seed",
        1,
        "--jobs",
        1,
        "--programs",
        7,
        "--out",
        tmp_path / "out",
    )
    (finding,) = json.loads((tmp_path / "out/summary.json").read_text())["findings"]
    assert (done.returncode, finding["kind"], finding["stage"], finding["flaky"]) == (
        1,
        "crash",
        "tiny",
        True,
    )
    reports = [(tmp_path / "out" / name).read_text() for name in ("summary.md", "junit.xml", "report.html")]
    assert all("crash (flaky)" in report for report in (done.stdout, *reports))


def test_two_bare_assertions_have_two_messages(changed):
    old = "    def expression(self, node: Json) -> str:\n"
    checks = '        assert node.get("name") != "max"\n        assert node.get("name") != "min"\n'
    verdicts = verdicts_of(
        changed(old, old + checks, as_class=True), program("max(a, b)"), program("min(a, b)")
    )
    assert len({verdict.message.splitlines()[0] for verdict in verdicts}) == 2

"""Plug-ins that run their own code or only compile, through the example and changed copies of it."""

import json
import shlex
import subprocess
import sys
import textwrap
from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import pytest

import cubesmith as api
from cubesmith.compilers.core.compiler import OwnRuntime
from cubesmith.compilers.core.trial import Trial
from cubesmith.compilers.judge import Judge
from cubesmith.compilers.plugins.source import ProtocolError
from cubesmith.compilers.selection import choose_targets
from cubesmith.language.errors import UsageError
from cubesmith.language.text.writer import write_case
from cubesmith.oracles.valid_case import ValidCase
from cubesmith.runtimes.core.client import Haste
from cubesmith.triage.examiner import Examiner
from cubesmith.triage.grouping import Grouping
from cubesmith.triage.screening import Screened
from support import ROOT, case_of, case_text, cubesmith, summary_in

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/self_running_compiler.py"
START = "        launches = []\n"
RUNTIMES = '{"cpu": {"executes": True}}'
ONE = api.Case.parse(case_text("out[0] = 1"))


@pytest.fixture
def changed(tmp_path):
    def changed(*pairs, more=""):
        text = EXAMPLE.read_text()
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / "mine.py").write_text(text + textwrap.dedent(more))
        return f"{path}:SelfRunning"

    return changed


def results_of(plugin, *cases, targets=None):
    with api.Runner(targets, plugins={"mine": plugin}) as runner:
        return [result for case in cases for result in runner.run(case)]


def test_the_example_is_short_and_conforms():
    assert len(EXAMPLE.read_text().splitlines()) <= 60
    done = cubesmith("check-plugin", "--plugin", f"mine={EXAMPLE}:SelfRunning", "--programs", 8)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 5, done.stdout + done.stderr


def test_a_planted_bug_is_found_reduced_kept_and_then_known(changed, tmp_path):
    plugin = "--plugin", f"mine={changed('bitwise_xor', 'bitwise_or')}"
    campaign = "fuzz", *plugin, "--seed", 1, "--jobs", 1, "--programs", 12, "--max-findings", 1
    assert cubesmith(*campaign, "--out", "first", cwd=tmp_path).returncode == 1
    (finding,) = summary_in(tmp_path / "first")["findings"]
    assert (finding["target"], finding["kind"], finding["stage"]) == ("mine:cpu", "wrong-result", "mine")
    assert (finding["statements"], [trait.partition(":")[0] for trait in finding["trigger"]]) == (
        1,
        ["bit_xor"],
    )
    folder = tmp_path / "first/findings/001"
    assert subprocess.run(["sh", folder / "reproduce.sh"], cwd="/").returncode == 1
    report = (folder / "report/report.md").read_text()
    assert report.startswith("# mine:cpu computes a wrong result")
    assert (folder / "kernel.case").read_text().strip() in report
    assert cubesmith("report", "first", cwd=tmp_path).returncode == 1

    adding = "corpus", "add", folder, *plugin, "--name", "xor", "--cause", "It is an or."
    assert cubesmith(*adding, cwd=tmp_path).returncode == 0
    entry = json.loads((tmp_path / "cubesmith-corpus/xor/entry.json").read_text())
    assert entry["origin"]["versions"] == {"self-running": ">=1.0"}
    assert entry["expected"] == {"mine:cpu": "wrong-result"}
    again = cubesmith(*campaign, cwd=tmp_path)
    assert (again.returncode, "Known bug xor" in again.stdout) == (0, True), again.stdout
    mended = cubesmith("replay", "cubesmith-corpus", "--plugin", f"mine={changed()}", cwd=tmp_path)
    assert mended.stdout.startswith("fixed")

    only_compiles = changed(
        RUNTIMES, '{"cpu": {"executes": False}}', '"ran", "launches": launches', '"compiled"'
    )
    plugin = "--plugin", f"mine={only_compiles}"
    assert cubesmith("replay", "cubesmith-corpus", *plugin, cwd=tmp_path).stdout.startswith("skipped")
    cubesmith(
        "fuzz", *plugin, "--seed", 1, "--programs", 1, "--since", "first", "--out", "later", cwd=tmp_path
    )
    assert [earlier["status"] for earlier in summary_in(tmp_path / "later")["earlier"]] == ["not-checked"]


def test_a_program_may_run_its_own_code(changed):
    serving = """
        import base64, json, sys
        for request in map(json.loads, sys.stdin):
            if request["request"] == "describe":
                answer = dict(protocol=1, name="p", version="1", features=[])
                answer["own_runtimes"] = SelfRunning.own_runtimes
            else:
                answer = SelfRunning().run(request["case"], request["runtime"]) | {"id": request["id"]}
            print(json.dumps(answer, default=lambda data: base64.b64encode(data).decode()), flush=True)
        """
    program = shlex.join([sys.executable, changed(more=serving).rpartition(":")[0]])
    assert [(result.target, result.status) for result in results_of(program, ONE)] == [("mine:cpu", "passed")]


def test_only_the_first_copy_of_a_program_must_describe_itself(changed):
    serving = """
        import json, sys
        for request in map(json.loads, sys.stdin):
            if request["request"] == "run":
                answer = dict(id=request["id"], status="rejected", message=f"{opened} is open")
            elif opened := request["next"]:
                answer = {}
            else:
                answer = dict(protocol=1, name="p", version="1", features=[])
                answer["own_runtimes"] = SelfRunning.own_runtimes
            print(json.dumps(answer), flush=True)
        """
    program = shlex.join([sys.executable, changed(more=serving).rpartition(":")[0]])
    assert [result.message for result in results_of(program, ONE)] == ["cpu is open"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ({"status": "rejected", "message": "it is invalid"}, "it is invalid"),
        ({"status": "rejected", "message": "a harmless slip"}, "the compiler's"),
        ({"status": "compiled"}, "the compiler's"),
    ],
)
def test_a_validator_says_why_a_runtime_died(changed, answer, words):
    trouble = f"        return {answer} if runtime == 'check' else __import__('signal').raise_signal(11)\n"
    plugin = changed(RUNTIMES, '{"cpu": {"executes": True}, "check": {"executes": False}}', START, trouble)
    ((name, target),) = choose_targets(["mine:cpu"], True, print, [f"mine={plugin}"]).items()
    target = replace(
        target, compiler=replace(target.compiler, validators={"cpu": "check"}, harmless=("harmless",))
    )
    with closing(Judge({name: target})) as judge:
        failure = judge.judge([Trial(ValidCase(case_of("out[0] = 1")))])[0][name]
    assert (failure.kind, failure.message.startswith(words)) == ("crash", True)


def test_a_runtime_that_only_compiles_passes_or_refuses(changed, tmp_path):
    checking = "if '12345' in str(case): return dict(status='rejected', message='too large')"
    plugin = changed(
        RUNTIMES,
        '{"hlsl": {"executes": False}}',
        START,
        f"        {checking}\n        return dict(status='compiled')\n",
    )
    results = results_of(plugin, ONE, api.Case.parse(case_text("out[0] = 12345")))
    assert [(result.status, result.kind) for result in results] == [("passed", None), ("failed", "rejected")]
    ONE.save(tmp_path / "one.case")
    done = cubesmith("run", tmp_path / "one.case", "--plugin", f"mine={plugin}")
    assert done.stdout == "mine:hlsl: passed (compile only)\n"


def test_a_bug_in_one_runtime_is_not_known_on_another(changed, tmp_path):
    def wrong_on(runtime):
        choice = f"        CALLS['min'] = 'maximum' if runtime == {runtime!r} else 'minimum'\n"
        both = '{"cpu": {"executes": True}, "gpu": {"executes": True}}'
        return "--plugin", f"mine={changed(RUNTIMES, both, START, choice + START)}"

    (tmp_path / "a.case").write_text(
        case_text("out[0] = min(a, 1)", "out: Output[i32], a: i32", "out=[0], a=2")
    )
    cubesmith(
        "corpus", "add", "a.case", "--name", "min", "--cause", "Swapped.", *wrong_on("cpu"), cwd=tmp_path
    )
    assert (
        "mine:cpu: wrong-result (known: min)"
        in cubesmith("run", "a.case", *wrong_on("cpu"), cwd=tmp_path).stdout
    )
    assert "mine:gpu: wrong-result\n" in cubesmith("run", "a.case", *wrong_on("gpu"), cwd=tmp_path).stdout


def test_an_error_that_spoils_the_process_costs_only_its_own_case(changed):
    spoiling = "self.spoilt = '12345' in str(case) or vars(self).get('spoilt'); assert not self.spoilt"
    results = results_of(
        changed(START, f"        {spoiling}\n{START}"), api.Case.parse(case_text("out[0] = 12345")), ONE
    )
    assert [result.kind for result in results] == ["crash", None]


def test_an_error_that_does_not_repeat_in_a_fresh_process_is_no_failure(changed, tmp_path):
    (flag := tmp_path / "flag").touch()
    once = f"import os; os.path.exists({str(flag)!r}) and (os.remove({str(flag)!r}), 1 / 0)"
    assert [result.status for result in results_of(changed(START, f"        {once}\n{START}"), ONE)] == [
        "passed"
    ]
    assert not flag.exists()


def test_only_a_hang_after_a_confirmed_one_is_hurried(changed):
    plugin = changed(START, f"        __import__('time').sleep(600)\n{START}")
    with closing(Judge(choose_targets(None, True, print, [f"mine={plugin}"]), timeout=1)) as judge:
        hasty = judge.with_haste(Haste(may_hurry=True))
        verdicts = [asked.judge([Trial(ONE._valid)])[0].popitem()[1] for asked in (hasty, hasty, judge)]
    assert [(v.kind, v.was_hurried) for v in verdicts] == [
        ("timeout", False),
        ("timeout", True),
        ("timeout", False),
    ]


def test_a_known_hang_needs_no_message(changed, tmp_path):
    hang = "        if 'bit_xor' in str(case): __import__('time').sleep(600)\n"
    options = "--plugin", f"mine={changed(START, hang + START)}", "--timeout", 1
    (path := tmp_path / "a.case").write_text(
        case_text("out[0] = k ^ k", "out: Output[i32], k: i32", "out=[0], k=1")
    )
    added = cubesmith("corpus", "add", path, *options, "--name", "hang", "--cause", "It hangs.", cwd=tmp_path)
    assert added.returncode == 0, added.stderr
    entry = json.loads((stored := tmp_path / "cubesmith-corpus/hang/entry.json").read_text())
    stored.write_text(json.dumps(entry | {"origin": entry["origin"] | {"messages": {}}}))
    assert "timeout (known: hang)" in cubesmith("run", path, *options, cwd=tmp_path).stdout


def test_a_runtime_that_is_unavailable_is_left_out_unless_it_is_named(changed):
    plugin = changed(
        RUNTIMES, '{"cpu": {"executes": True}, "gpu": {"executes": True, "unavailable": "no driver"}}'
    )
    assert [result.target for result in results_of(plugin, ONE)] == ["mine:cpu"]
    with pytest.raises(UsageError, match="mine:gpu cannot run here: no driver"):
        results_of(plugin, ONE, targets="mine:gpu")


def test_a_class_with_runtimes_must_have_run(changed):
    with pytest.raises(UsageError, match="does not start: its class has `own_runtimes`, but no method `run`"):
        results_of(changed("def run(", "def execute("), ONE)


def test_a_write_to_an_element_that_the_kernel_leaves_alone_is_wrong(changed):
    plugin = changed('b64decode(arg["data"])', 'len(b64decode(arg["data"]))')
    (result,) = results_of(plugin, api.Case.parse(case_text("out[0] = 1", arguments="out=unwritten(2)")))
    assert "element 1: expected no write, actual 0" in result.message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('{"outputs": memory}', '{"outputs": {}}', r"launches\[0\].outputs has no `out`"),
        ('{"outputs": memory}', '{"outputs": {"out": bytes(8)}}', "has 8 bytes, and the output takes 4"),
        ('{"outputs": memory}', '{"outputs": {"out": "?"}}', "out is not base64"),
        ('"launches": launches', '"launches": []', "answered 1 launches with 0"),
        ('"ran", "launches": launches', '"compiled"', "answered `compiled` for cpu, where .* promises `ran`"),
        (RUNTIMES, '{"cpu": {"executes": False}}', "answered `ran` for cpu"),
        (RUNTIMES, "{}", "must have `languages` or `own_runtimes`"),
        (RUNTIMES, '{"cuda": {"executes": True}}', "runtime called cuda, which is a name of cubesmith's"),
        (RUNTIMES, '{"CPU": {"executes": True}}', "called 'CPU'; a name has small letters"),
        (
            RUNTIMES,
            '{"cpu": {"executes": True, "lacks": ["lopos"]}}',
            "cpu lacks 'lopos', which is none of its",
        ),
        (RUNTIMES, '{"cpu": {}}', "must contain .*executes"),
    ],
)
def test_a_broken_protocol_is_named(changed, old, new, cause):
    with pytest.raises(ProtocolError, match=f"mine broke the protocol: .*{cause}"):
        results_of(changed(old, new), ONE)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("mine:gpu", "the runtimes of mine are cpu"),
        ("mine:nvrtc", "does not print cuda"),
        ("direct:cpu", "wgpu, dawn"),
        ("cubecl:wgp", "unknown runtime 'wgp'"),
    ],
)
def test_a_runtime_that_the_compiler_lacks_is_a_wrong_call(changed, target, cause):
    with pytest.raises(UsageError, match=cause):
        results_of(changed(), ONE, targets=target)


def test_a_plugin_that_declares_tapes_gets_them(changed):
    with_tapes = """
        plain_value, plain_execute = value, execute

        def value(node, names):
            if node["kind"] != "tape_operation":
                return plain_value(node, names)
            return names[node["tape"]["root"]].pop(END)

        def execute(block, names):
            for node in block:
                if node["kind"] == "declare" and node["value"]["type"]["kind"] == "tape":
                    names = names | {node["name"]: []}
                elif node["kind"] == "evaluate":
                    names[node["call"]["tape"]["root"]].append(value(*node["call"]["operands"], names))
                else:
                    plain_execute([node], names)
        """
    exhausted = 'np.uint32(launch["slab_size"] * launch["tape_slabs"] < 2).tobytes()'
    status = f"dict(outputs=memory | dict(tape_exhausted={exhausted}))"
    body = "t: Tape[i32]\npush(t, 1)\npush(t, 2)\nout[0] = pop(t)"
    cases = [api.Case.parse(case_text(body, settings=f"slab_size={size}, tape_slabs=1")) for size in (1, 2)]
    assert {result.status for result in results_of(changed(), *cases)} == {"unsupported"}
    for end, statuses in (("-1", ["passed", "passed"]), ("0", ["passed", "failed"])):
        declaring = '"1.0", ()', '"1.0", ("tapes",)', '{"outputs": memory}', status
        plugin = changed(*declaring, more=with_tapes.replace("END", end))
        assert [result.status for result in results_of(plugin, *cases)] == statuses


REDUCING = """
    FOLDS = {"sum": np.sum, "prod": np.prod, "mean": np.mean, "min": np.min, "max": np.max}
    FOLDS |= {"argmin": np.argmin, "argmax": np.argmax, "max_abs": lambda x, axis: np.abs(x).max(axis)}

    def reduced(self, case, runtime):
        problem = case["problem"]
        *outer, last = problem["shape"]
        padded = last + -last % problem["input_line"]
        tensor = np.frombuffer(b64decode(problem["input"]["data"]), TYPES[problem["type"]])
        tensor = tensor.reshape(*outer, padded)
        results = np.asarray(FOLDS[problem["instruction"]](tensor[..., :last], axis=problem["axis"]))
        scalar = np.uint32 if problem["instruction"].startswith("arg") else tensor.dtype
        output = np.frombuffer(bytearray(b64decode(problem["output"]["data"])), scalar)
        if problem["axis"] == len(outer):
            output[: results.size] = results.ravel()
        else:
            output.reshape(*results.shape[:-1], padded)[..., :last] = results
        return {"status": "ran", "launches": [{"outputs": {"output": output.tobytes()}}]}

    SelfRunning.run, SelfRunning.features = reduced, ["reduce-problems", "planes"]
    """


def test_a_plugin_that_declares_reduce_problems_gets_them_with_their_padding(changed):
    cases = [
        api.generate(3, profile="reduce", program=n, features=["reduce-problems", "planes"])
        for n in range(40)
    ]
    kinds = [result.kind for result in results_of(changed(more=REDUCING), *cases)]
    # It plans nothing, so it takes the problems that a routine must refuse.
    must_refuse = ["refused" in case.emit("ir") for case in cases]
    assert [kind is not None for kind in kinds] == must_refuse
    assert {None, "accepted-invalid"} <= set(kinds) <= {None, "accepted-invalid", "crash"}
    reads_padding = changed(more=REDUCING.replace("tensor[..., :last]", "tensor[..., -last or None :]"))
    assert "wrong-result" in [result.kind for result in results_of(reads_padding, *cases)]


def test_a_runtime_gets_no_case_that_needs_what_it_lacks(changed, tmp_path):
    both = '{"cpu": {"executes": True}, "gpu": {"executes": True, "lacks": ["negate"]}}'
    plugin = changed(RUNTIMES, both, '"1.0", ()', '"1.0", ("negate",)')
    negation = api.Case.parse(case_text("out[0] = -i32(UNIT_POS)"))
    assert [result.status for result in results_of(plugin, negation, targets=["mine:gpu"])] == ["unsupported"]
    campaign = "--plugin", f"mine={plugin}", "--targets", "mine:gpu", "--seed", 1, "--programs", 20
    assert cubesmith("fuzz", *campaign, "--jobs", 1, "--out", tmp_path / "out").returncode == 0
    assert summary_in(tmp_path / "out")["targets"]["mine:gpu"]["passed"] == 20


def test_a_slow_runtime_gets_its_longer_limit_before_it_is_said_to_hang(changed):
    plugin = changed(START, f"        __import__('time').sleep(2)\n{START}")
    ((name, target),) = choose_targets(None, True, print, [f"mine={plugin}"]).items()

    def kind_with(slowness):
        slow = replace(target.compiler, own_runtimes={"cpu": OwnRuntime(executes=True, slowness=slowness)})
        with closing(Judge({name: replace(target, compiler=slow)}, timeout=1)) as judge:
            return getattr(judge.judge([Trial(ONE._valid)])[0][name], "kind", None)

    assert (kind_with(1), kind_with(20)) == ("timeout", None)


def test_a_hang_is_not_reduced_to_a_case_that_is_only_slow(changed):
    """Smaller cases miss the short limit of a reduction, and not the whole one."""
    delay = "600 if 'bit_xor' in str(case) and 'bit_or' in str(case) else 1.5"
    plugin = changed(START, f"        __import__('time').sleep({delay})\n{START}")
    case = case_of("out[0] = k ^ k\nout[0] = k | k", "out: Output[i32], k: i32", "out=[0], k=1")
    with closing(Judge(choose_targets(None, True, print, [f"mine={plugin}"]), timeout=4)) as judge:
        examiner = Examiner(judge).hurried()
        evidence = examiner.examine(examiner.valid(case))
        reduced = examiner.reduce(evidence, *evidence.symptoms, budget=12)
    assert "^" in write_case(reduced.case) and "|" in write_case(reduced.case)


def test_a_part_that_hangs_gets_one_short_try_and_is_kept_for_later(changed, tmp_path):
    steps = [
        "import time",
        f"if 'bit_or' not in str(case): open({str(tmp_path / 'hangs')!r}, 'a').write('.'); time.sleep(600)",
        "if 'bit_xor' in str(case): time.sleep(0.7); 1 / 0",
    ]
    plugin = changed(START, "".join(f"        {step}\n" for step in steps) + START)
    body = "out[0] = k ^ k\nout[0] = k + k\nout[0] = k | k"
    case = case_of(body, "out: Output[i32], k: i32", "out=[0], k=1")
    with closing(Judge(choose_targets(None, True, print, [f"mine={plugin}"]), timeout=2)) as judge:
        examiner = Examiner(judge)
        evidence = examiner.examine(examiner.valid(case))
        asked = Mock(wraps=judge.workers.clients["mine"].ask)
        judge.workers.clients["mine"].ask = asked
        reduced = examiner.reduce(evidence, *evidence.symptoms, budget=8)
    # Each candidate that still fails is slower than the short limit, but no slower than the whole case.
    assert "+" not in write_case(reduced.case)
    assert [(m.failure(*m.symptoms).kind, m.failure(*m.symptoms).was_hurried) for m in reduced.others] == [
        ("timeout", True)
    ]
    assert len((tmp_path / "hangs").read_text()) == sum("bit_or" not in str(c) for c in asked.call_args_list)


def test_a_timeout_that_never_had_the_whole_limit_is_no_finding(changed):
    delay = "600 if 'bit_xor' in str(case) else 1.5"
    plugin = changed(START, f"        __import__('time').sleep({delay})\n{START}")
    hang = case_of("out[0] = k ^ k", "out: Output[i32], k: i32", "out=[0], k=1")
    with closing(Judge(choose_targets(None, True, print, [f"mine={plugin}"]), timeout=4)) as judge:
        grouping = Grouping(Examiner(judge), [], Mock(), budget=12, limit=None)
        _, slow = (grouping.examiner.examine(valid) for valid in (ValidCase(hang), ONE._valid))
        assert slow.failure(*slow.symptoms).was_hurried
        grouping.add(1, Screened(slow))
    assert not grouping.ledger.findings

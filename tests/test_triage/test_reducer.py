"""The reducer against stand-in failures, which need no compiler."""

from dataclasses import replace

import pytest

from cubesmith.compilers.faults.catalog import stack_with
from cubesmith.generators.programs import generated
from cubesmith.language import syntax as s
from cubesmith.language.text.writer import write_case
from cubesmith.language.traversal import rewrite, statements, structs_in
from cubesmith.oracles.valid_case import validated
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.examiner import last_that_fails
from cubesmith.triage.reduction.edits import nodes_of
from cubesmith.triage.reduction.expressions import isolate_operation
from cubesmith.triage.reduction.names import canonical
from cubesmith.triage.reduction.order import size_of
from cubesmith.triage.reduction.plain_forms import store_sum_of_reads
from cubesmith.triage.reduction.reducer import reduce
from cubesmith.triage.reduction.state import Reduction
from cubesmith.triage.reduction.statements import inline_locals
from cubesmith.triage.reduction.structs import split_structs
from support import builtin_build, case_of, valid_case_of

FAILURE = Failure("wrong-result", "stand-in")


def executes(*features):
    return lambda valid: FAILURE if set(features) <= valid.expectation.features else None


def first_case_that(test, profile="default"):
    return next(s.case for n in range(400) if test(s := generated(4, profile, n)[0]))


@pytest.mark.parametrize(
    ("features", "most"),
    [
        (["operation:tanh"], 1),
        (["operation:shift_right", "type:i32x4"], 2),
        (["statement:lane-compound"], 2),
        (["statement:continue"], 3),
        (["call:reference"], 3),
        (["index:out-of-bounds"], 2),
    ],
)
def test_a_case_shrinks_to_what_the_failure_needs(features, most):
    test = executes(*features)
    kept = [first_case_that(test)]
    reduction = reduce(kept[0], FAILURE, test, 1000, kept.append, 32)
    assert len(statements(reduction.case)) <= most, write_case(reduction.case)
    assert [launch.units for launch in reduction.case.launches] == [1]
    assert reduction.case == kept[-1] == canonical(reduction.case)
    assert all(test(validated(case)) for case in kept)
    assert list(map(size_of, kept)) == sorted(map(size_of, kept), reverse=True)


@pytest.mark.parametrize(
    ("profile", "features", "most"),
    [
        ("shared-memory", ["statement:barrier", "index:shared:run-time"], 3),
        ("atomics", ["atomic:shared", "atomic:atomic_max"], 4),
        ("planes", ["operation:plane_shuffle_up"], 1),
        ("integrator", ["launch:in-place", "tensor:read"], 1),
    ],
)
@pytest.mark.slow
def test_cooperation_and_settings_shrink_too(profile, features, most):
    test = executes(*features)
    reduced = reduce(first_case_that(test, profile), FAILURE, test, 1000, lambda _: None, 32).case
    (launch,) = reduced.launches
    assert len(statements(reduced)) <= most, write_case(reduced)
    assert (launch.units, launch.line_sizes, launch.read_as) == (1, {}, {})


def test_a_struct_goes_unless_the_failure_needs_it():
    start = first_case_that(executes("index:field", "statement:lane-write"))
    for feature, fields in (("statement:lane-write", []), ("index:field", [1])):
        reduced = reduce(start, FAILURE, executes(feature), 1000, lambda _: None, 32).case
        assert [len(struct.fields) for struct in structs_in(reduced)] == fields, write_case(reduced)


def test_a_struct_gives_way_to_the_fields_that_are_used():
    case = case_of(
        "p: Mut[Three] = Three(1, 2.5, 3)\np.a += 4\np.c *= 5\nout[0] = p.a * i32(p.c)",
        helpers="class Three:\n    a: i32\n    b: f32\n    c: u32\n",
    )
    reduction = Reduction(
        case,
        FAILURE,
        lambda valid: FAILURE if valid.expectation.launches[0]["out"].values[0] == 75 else None,
        100,
        lambda _: None,
        32,
    )
    split_structs(reduction)
    assert not structs_in(reduction.case)
    assert len(statements(reduction.case)) == 5


def test_an_optional_type_goes_unless_the_failure_needs_it():
    case = case_of(
        "out[0] = a[0] / a[1]", "out: Output[u64], a: Input[u64]", "out=unwritten(1), a=[99999999999, 7]"
    )
    assert "u64" not in write_case(
        reduce(case, FAILURE, executes("operation:divide"), 1000, lambda _: None, 32).case
    )


def test_the_budget_bounds_the_candidates_and_the_result_repeats():
    test, tried = executes("operation:fma"), []
    case = first_case_that(test)

    def counting(valid):
        tried.append(valid)
        return test(valid)

    first = reduce(case, FAILURE, counting, 12, lambda _: None, 32)
    assert len(tried) <= 12 + 1  # the final renaming is free
    assert size_of(first.case) < size_of(case)
    assert reduce(case, FAILURE, test, 12, lambda _: None, 32).case == first.case


def test_lines_narrow_and_values_shrink():
    def negates_to_a_negative(valid):
        outputs = valid.expectation.launches[0].values()
        negative = any((output.values[output.written] < 0).any() for output in outputs)
        return FAILURE if negative and "operation:negate" in valid.expectation.features else None

    parameters = "out: Output[i32x8], a: Input[i32x8]"
    case = case_of("out[3] = -a[1]", parameters, "out=unwritten(9), a=[(0, 0, 0, 0, 0, 777, 0, 0)] * 2")
    reduced = reduce(case, FAILURE, negates_to_a_negative, 1000, lambda _: None, 32).case
    assert reduced == case_of("out0[0] = -i32(1)", "out0: Output[i32]", "out0=unwritten(1)", "checked=False")


def test_a_line_that_is_needed_keeps_two_lanes():
    case = case_of("v: Mut[u32x4] = u32x4(7)\nv[2] = 1\nout[0] = i32(v[2])")
    reduced = reduce(case, FAILURE, executes("statement:lane-write"), 1000, lambda _: None, 32).case
    assert {feature for feature in validated(reduced).expectation.features if "32x" in feature} == {
        "type:u32x2"
    }


def test_renaming_keeps_the_meaning_of_shadowed_names():
    case = case_of("v1: i32 = 1\nif True:\n    v1: i32 = v1 + 1\n    out[0] = v1\nout[0] += v1")
    assert validated(canonical(case)).expectation.launches[0]["out0"].values.tolist() == [3]


def reduced_by(test, case, budget=1000):
    assert test(validated(case))
    kept = [case]
    reduction = reduce(case, FAILURE, test, budget, kept.append, 32)
    assert reduction.case == kept[-1]
    assert list(map(size_of, kept)) == sorted(map(size_of, kept), reverse=True)
    return reduction.case


def miscompiled_by(wrong):
    return lambda valid: (
        None if validated(wrong(valid.case)).expectation.is_like(valid.expectation) else FAILURE
    )


def with_stale_copies(case):
    """Reads a copy's source in its place, though that may have changed since."""
    locals_ = [local for local in nodes_of(s.Declare, case) if not local.mutable]
    sources = {d.name: d.value.root for d in locals_ if isinstance(d.value, s.Place) and not d.value.path}
    return rewrite(
        case, lambda n: replace(n, root=sources.get(n.root, n.root)) if isinstance(n, s.Place) else n
    )


def with_three_registers(case):
    """The first of four locals that are all used later is lost."""
    body = case.kernel.body
    used = {place.root for place in nodes_of(s.Place, case)}
    live = [local for local in body if isinstance(local, s.Declare) and local.name in used]
    lost = live[0] if len(live) > 3 else None
    return rewrite(
        case, lambda n: replace(n, value=s.filled(n.value.type, 0)) if n is lost else n, top_down=True
    )


STALE_COPIES = [
    case_of(
        "a: Mut[f32] = x\nb: f32 = a\na *= 2.5\nout[0] = b / a", "out: Output[f32], x: f32", "out=[0], x=3"
    ),
    case_of("a: Mut[bool] = True\nb: bool = a\na = not a\nif b:\n    out[0] = 4"),
    case_of(
        "a: Mut[i32] = 1\nb: i32 = a\nfor i in range(3):\n    a -= 1\nout[b & 1] = 0", arguments="out=[5, 6]"
    ),
]


@pytest.mark.parametrize("case", STALE_COPIES)
def test_one_stale_value_ends_as_one_case(case):
    body = "v0: Mut[u32] = 0\nv1: u32 = v0\nv0 = 1\nout0[0] = v1"
    normal = case_of(body, "out0: Output[u32]", "out0=unwritten(1)", "checked=False")
    assert reduced_by(miscompiled_by(with_stale_copies), case) == normal


@pytest.mark.parametrize("budget", range(5, 60, 9))
def test_a_step_aside_is_never_the_result_unless_it_is_the_best(budget):
    reduced_by(miscompiled_by(with_stale_copies), STALE_COPIES[1], budget)


@pytest.mark.parametrize(
    "body",
    [
        "a: bool = True\nb: bool = False\nc: u32 = 0\nd: u32 = 0\nout[c if b else d] = i32(a)",
        "a: i32 = 7\nb: f32 = 2.0\nc: i32 = 3\nd: u32 = 1\nout[0] = a * i32(b)\nout[0] -= c << d",
    ],
)
def test_a_bug_that_needs_live_values_ends_as_their_sum(body):
    normal = "v0: u32 = 1\nv1: u32 = 0\nv2: u32 = 0\nv3: u32 = 0\nout0[0] = v0 + v1 + v2 + v3"
    reduced = reduced_by(miscompiled_by(with_three_registers), case_of(body))
    assert reduced == case_of(normal, "out0: Output[u32]", "out0=unwritten(1)", "checked=False")


@pytest.mark.parametrize(
    ("body", "parameters", "arguments"),
    [
        (
            "p[0] = q[0]\nq[0] = True\nr[0] = q[0]",
            "p: Output[bool], q: Output[bool], r: Output[bool]",
            "p=[True], q=[False], r=[False]",
        ),
        (
            "v: Mut[Array[f32, 2]] = [x] * 2\nv[0] = 2.0\nv[1] -= 1.0\nout[0] = v[1]",
            "out: Output[f32], x: f32",
            "out=[0], x=4",
        ),
    ],
)
def test_a_load_that_is_reused_across_a_store_ends_as_one_case(body, parameters, arguments):
    stack = stack_with(["load-moved-past-store"])
    reduced = reduced_by(
        lambda valid: FAILURE if builtin_build(valid, stack).wrong_stage else None,
        case_of(body, parameters, arguments, "checked=False"),
    )
    assert reduced == case_of("out0[0] += 1\nout0[0] += 0", "out0: Output[u32]", "out0=[0]", "checked=False")


def test_statements_go_in_pairs_if_each_alone_hides_the_failure():
    def has_odd_barriers(valid):
        return (
            FAILURE if len(nodes_of(s.Barrier, valid.case)) % 2 and nodes_of(s.Assign, valid.case) else None
        )

    reduced = reduced_by(
        has_odd_barriers, case_of("sync_cube()\nout[0] = 1\nsync_cube()\nout[0] = 2\nsync_cube()")
    )
    assert len(statements(reduced)) == 2


def test_parameters_merge_if_only_their_uses_matter():
    def reads_three_arguments(valid):
        scalars = [place for place in nodes_of(s.Place, valid.case) if not place.path]
        return FAILURE if len(scalars) >= 3 else None

    case = case_of("out[0] = a * b - c", "out: Output[i32], a: i32, b: i32, c: i32", "out=[0], a=1, b=2, c=3")
    normal = case_of(
        "out0[0] = x0 + x0 + x0", "x0: u32, out0: Output[u32]", "x0=0, out0=unwritten(1)", "checked=False"
    )
    assert reduced_by(reads_three_arguments, case) == normal


@pytest.mark.parametrize(("feature", "left", "most"), [("operation:divide", 1, 10), ("statement:for", 2, 1)])
def test_one_kernel_clears_many_operations(feature, left, most):
    case = case_of("for i in range(1, 6):\n    out[0] = i32((i * 3 + 1 - i) / i)")
    reduction = Reduction(case, FAILURE, executes(feature), 100, lambda _: None, 32)
    isolate_operation(reduction)
    assert len(statements(reduction.case)) == left
    assert reduction.tested <= most


@pytest.mark.parametrize("other", [("multiply", "u32"), ("multiply", "i32"), ("add", "f32")])
def test_a_reduction_does_not_slip_to_the_bug_of_another_type_or_operation(other):
    def operations(case):
        return {(node.name, str(node.type)) for node in nodes_of(s.Operation, case)}

    def has_either_bug(valid):
        return FAILURE if operations(valid.case) & {("multiply", "f32"), other} else None

    case = case_of("out[0] = a * b", "out: Output[f32], a: f32, b: f32", "out=[0], a=2, b=3")
    assert operations(reduced_by(has_either_bug, case)) == {("multiply", "f32")}


def test_a_tail_that_reads_a_loops_counter_can_be_reduced():
    body = "v: Mut[u32] = 1\nfor i in range(3):\n    v += i\n    out[i] = v * i"
    case = valid_case_of(body, "out: Output[u32]", "out=unwritten(3)").case
    seen = []
    store_sum_of_reads(Reduction(case, Failure("wrong-result", ""), seen.append, 100, print, 32))
    assert any("= i\n" in write_case(valid.case) or "+ i" in write_case(valid.case) for valid in seen)


@pytest.mark.parametrize(("is_thorough", "left"), [(False, 1), (True, 0)])
def test_a_long_value_is_copied_into_its_uses_only_at_the_end(is_thorough, left):
    case = case_of(
        "x: u32 = ((a + 1) * (a + 2)) ^ ((a + 3) * (a + 4))\ny: u32 = a + 1\nout[0] = x * x + y * y",
        "out: Output[u32], a: u32",
        "out=[0], a=1",
    )
    reduction = Reduction(case, FAILURE, lambda _: FAILURE, 100, lambda _: None, 32, is_thorough=is_thorough)
    inline_locals(reduction)
    assert len(nodes_of(s.Declare, reduction.case)) == left


@pytest.mark.parametrize("last", range(6))
def test_a_hurried_reduction_goes_back_to_its_last_real_failure(last):
    assert last_that_fails(range(6), lambda step: step <= last) == last


@pytest.mark.parametrize(
    ("idle", "word"), [("k: i32 = abs(out[0])", "abs"), ("if out[0] > 1:\n    pass", "if")]
)
def test_a_failure_that_needs_an_idle_statement_is_reduced_in_few_candidates(idle, word):
    case = case_of(idle + "\nout[0] += out[1] * 3" * 30, arguments="out=[4, 5]")
    reduction = reduce(
        case, FAILURE, lambda v: FAILURE if word in write_case(v.case) else None, 15, print, 32
    )
    assert len(statements(reduction.case)) == 1


@pytest.mark.parametrize(
    "loop", ["for k in range(1000):", "k: Mut[u32] = 0\nwhile k < 1000:\n    k += 1"], ids=["for", "while"]
)
def test_a_long_loop_is_shortened_before_anything_else(loop):
    case = case_of(f"{loop}\n    out[0] += 1", arguments="out=[4, 5]")
    kept = []
    reduce(case, FAILURE, lambda _: FAILURE, 1, kept.append, 32)
    assert write_case(kept[0]) == write_case(case).replace("1000", "3")

"""Draws one statement, or one short run of them."""

from collections.abc import Callable

from cubesmith.generators.cooperation import atomics, planes, sharing, tickets, uniform_flow
from cubesmith.generators.core.draft import Draft
from cubesmith.generators.expressions import helpers
from cubesmith.generators.gradients import loop_sums, tapes
from cubesmith.generators.statements import (
    aggregates,
    assignments,
    boundaries,
    constants,
    control_flow,
    functions,
    indexing,
    long_loops,
    matrices,
    mutability,
    ordering,
    records,
    special_floats,
    widths,
)
from cubesmith.language.exclusions import DYNAMIC_LOOPS

STATEMENTS: dict[str, Callable[[Draft], object]] = {
    "declare": assignments.declare,
    "assign": assignments.assign,
    "compound": assignments.compound,
    "lane-write": assignments.lane_write,
    "store": assignments.store_expression,
    "constants": constants.store_constants,
    "declare-constant": constants.declare_constant,
    "boundaries": boundaries.operations_at_boundaries,
    "boundary-casts": boundaries.casts_at_boundaries,
    "declare-array": aggregates.declare_array,
    "declare-struct": aggregates.declare_struct,
    "field-write": aggregates.field_write,
    "whole-copy": aggregates.whole_copy,
    "whole-call": aggregates.whole_call,
    "packed": assignments.declare_packed,
    "function": functions.declare_function,
    "element-write": assignments.element_write,
    "call": helpers.call_statement,
    "if": control_flow.branch,
    "for": control_flow.for_loop,
    "while": control_flow.while_loop,
    "switch": control_flow.switch,
    "jump": control_flow.guarded_jump,
    "copy-then-write": mutability.copy_then_write,
    "call-beside-read": ordering.call_beside_read,
    "rotate": mutability.rotate,
    "short-lives": mutability.short_lifetimes,
    "branch-assigned": mutability.branch_assigned,
    "loop-carried": mutability.loop_carried,
    "scatter": indexing.scatter,
    "reload": indexing.reload,
    "counted-gather": indexing.counted_gather,
    "barrier": sharing.barrier,
    "publish": sharing.write_tile,
    "peek": sharing.read_tile,
    "exchange": sharing.exchange,
    "tree": sharing.tree_reduction,
    "scan": sharing.scan,
    "uniform-if": uniform_flow.branch,
    "uniform-loop": uniform_flow.loop,
    "uniform-jump": uniform_flow.jump,
    "collective-call": helpers.collective_call,
    "atomic": atomics.contended,
    "own-atomic": atomics.uncontended,
    "ticket": tickets.in_an_output,
    "special": special_floats.special_statement,
    "plane-split": uniform_flow.plane_split,
    "plane": planes.plane_statement,
    "plane-if": uniform_flow.plane_branch,
    "plane-loop": uniform_flow.plane_loop,
    "reinterpret": widths.declare_reinterpreted,
    "matrix": matrices.declare_matrix_result,
    "long-loop": long_loops.long_loop,
    "record-load": records.load,
    "record-store": records.store,
    "record-read-back": records.read_back,
    "record-borrow": records.borrow,
    "record-exchange": records.exchange,
    "record-atomic": records.atomic,
    "push": tapes.push,
    "pop": tapes.pop,
    "push-run": tapes.push_run,
    "pop-run": tapes.pop_run,
    "oscillate": tapes.oscillate,
    "hold": tapes.hold,
}


_CARRYING = ("while", "loop-carried", "counted-gather")


def add_statement(draft: Draft) -> None:
    kind = draft.draw("statement")
    needs_tape = kind in _CARRYING and draft.swarm.profile.is_gradient and DYNAMIC_LOOPS in draft.swarm.absent
    draft.attempt(
        loop_sums.loop_sum
        if needs_tape and (kind == "while" or draft.choices.chance(0.5))
        else STATEMENTS[kind]
    )

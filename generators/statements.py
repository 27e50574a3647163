"""Draws one statement, or one short run of them."""

from collections.abc import Callable

from generators import assignments, constants, control_flow, helpers, indexing, mutability
from generators.draft import Draft

STATEMENTS: dict[str, Callable[[Draft], object]] = {
    "declare": assignments.declare,
    "assign": assignments.assign,
    "compound": assignments.compound,
    "lane-write": assignments.lane_write,
    "store": assignments.store_expression,
    "constants": constants.store_constants,
    "declare-array": assignments.declare_array,
    "element-write": assignments.element_write,
    "call": helpers.call_statement,
    "if": control_flow.branch,
    "for": control_flow.for_loop,
    "while": control_flow.while_loop,
    "switch": control_flow.switch,
    "jump": control_flow.guarded_jump,
    "copy-then-write": mutability.copy_then_write,
    "rotate": mutability.rotate,
    "short-lives": mutability.short_lives,
    "branch-assigned": mutability.branch_assigned,
    "loop-carried": mutability.loop_carried,
    "scatter": indexing.scatter,
    "reload": indexing.reload,
}


def add_statement(draft: Draft) -> None:
    draft.attempt(STATEMENTS[draft.draw("statement")])

"""Runs the passes until none makes progress, or the budget of candidates is spent."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from cubesmith.language.case import Case
from cubesmith.language.errors import CaseError
from cubesmith.language.features import Features
from cubesmith.runtimes.core.artifact import Failure
from cubesmith.triage.reduction import (
    expressions,
    functions,
    launches,
    merging,
    names,
    plain_forms,
    retyping,
    settings,
    statements,
    structs,
    widths,
)
from cubesmith.triage.reduction.state import OutOfBudget, Pass, Reduction, Test
from cubesmith.triage.reduction.values import with_distinct_values

DEFAULT_BUDGET = 1000

# Cheap passes that remove a lot. They go first, because every later candidate is then quicker to compile.
INITIAL_PASSES: tuple[Pass, ...] = (
    launches.drop_launches,
    statements.shorten_loops,
    settings.drop_spellings,
    settings.spell_everywhere,
    names.rename_canonically,
    settings.drop_gradient,
    settings.shorten_slabs,
    settings.drop_settings,
    launches.keep_one_unit,
    statements.delete_unused_locals,
    statements.delete_effects,
    expressions.drop_idle_operations,
)

STRUCTURAL_PASSES: tuple[Pass, ...] = (
    statements.delete_unused_locals,
    statements.unwrap_blocks,
    statements.delete_statements,
    functions.inline_calls,
    structs.drop_fields,
    structs.split_structs,
    expressions.fix_indices,
    statements.inline_locals,
    expressions.replace_expressions,
    statements.hoist_statements,
    functions.drop_kernel_parameters,
    functions.drop_helper_parameters,
    widths.narrow_lines,
    retyping.narrow_scalars,
    settings.shorten_slabs,
    settings.drop_settings,
    launches.drop_launches,
    launches.keep_one_unit,
    settings.drop_spellings,
    settings.spell_everywhere,
)

LAUNCH_PASSES: tuple[Pass, ...] = (
    launches.flatten_cubes,
    launches.shrink_launches,
    retyping.simplify_buffer_types,
    settings.shrink_tensors,
    launches.shrink_buffers,
)

# These have many candidates and few successes, so they wait until the case is small.
NORMALIZING_PASSES: tuple[Pass, ...] = (
    retyping.use_u32,
    plain_forms.use_additions,
    merging.move_local_to_output,
    plain_forms.store_sum_of_reads,
    plain_forms.store_conditions,
    expressions.store_early,
    merging.merge_parameters,
    merging.merge_locals,
    plain_forms.use_plain_branches,
    plain_forms.use_plain_assignments,
    statements.fuse_or_swap,
    statements.move_out_of_blocks,
    statements.delete_pairs,
    statements.simplify_statements,
)

VALUE_PASSES: tuple[Pass, ...] = (launches.simplify_arguments, launches.simplify_literals)


def _improves(reduction: Reduction, passes: Iterable[Pass]) -> bool:
    before = reduction.size
    for run_pass in passes:
        run_pass(reduction)
    return reduction.size < before


def _exhaust(reduction: Reduction, *groups: Iterable[Pass]) -> bool:
    """Runs a group of passes only when those before it find nothing. Says whether the case shrank."""
    before = reduction.size
    reduction.forget_sites()
    while any(_improves(reduction, passes) for passes in groups):
        pass
    return reduction.size < before


def _plainer_forms(case: Case) -> Iterator[Case]:
    with suppress(CaseError):
        yield with_distinct_values(retyping.with_only_sums_of_u32(case))
    yield with_distinct_values(case)


def _shrinks_with_distinct_values(reduction: Reduction) -> bool:
    """Steps aside to plain types and distinct values, and shrinks from there. Says whether that did best."""
    if not any(map(reduction.step_aside, _plainer_forms(reduction.case))):
        return False
    reduction.adjust = with_distinct_values
    while _exhaust(reduction, STRUCTURAL_PASSES, LAUNCH_PASSES, NORMALIZING_PASSES):
        pass
    reduction.adjust = None
    _exhaust(reduction, (*LAUNCH_PASSES, *VALUE_PASSES))
    return not reduction.return_to_best()


def reduce(
    case: Case,
    failure: Failure,
    test: Test,
    budget: int,
    on_better: Callable[[Case], None],
    plane_size: int,
    absent: Features = frozenset(),
) -> Reduction:
    """`on_better` is called with each new best case, which has been seen to fail."""
    reduction = Reduction(case, failure, test, budget, on_better, plane_size, absent)
    with suppress(OutOfBudget):
        _improves(reduction, INITIAL_PASSES)
        _exhaust(reduction, (expressions.isolate_operation, *STRUCTURAL_PASSES), LAUNCH_PASSES)
        reduction.is_thorough = True
        groups = STRUCTURAL_PASSES, LAUNCH_PASSES, NORMALIZING_PASSES, VALUE_PASSES
        while not _shrinks_with_distinct_values(reduction) and _exhaust(reduction, *groups):
            pass
        names.order_parameters(reduction)
    reduction.return_to_best()
    names.rename_canonically(reduction)
    return reduction

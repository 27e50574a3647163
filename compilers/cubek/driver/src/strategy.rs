//! Turns what a problem asks for into a call that cubek's own rules allow.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::prelude::*;
use cubek_reduce::components::instructions::ReduceOperationConfig as Operation;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy, generate_vector_size};
use cubek_reduce::routines::BlueprintStrategy::{Forced, Inferred};
use cubek_reduce::routines::{CubeBlueprint, PlaneMergeStrategy, PlaneReduceBlueprint, UnitReduceBlueprint};
use cubek_reduce::routines::{cube::CubeStrategy, plane::PlaneStrategy, unit::UnitStrategy};
use cubek_reduce::{BoundChecks, IdleMode, ReduceStrategy, VectorizationMode};

use crate::call::{Call, Function};
use crate::problem::{self, Problem};

pub fn call_for(client: &Client, problem: &Problem) -> Call {
    let (hardware, [x, y, _]) = (&client.properties().hardware, problem.device.cube_count);
    let routine = match problem.routine.as_str() {
        "unit" => RoutineStrategy::Unit(Inferred(UnitStrategy)),
        "plane" => RoutineStrategy::Plane(Inferred(PlaneStrategy { independent: problem.has("merge_last") })),
        _ => RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: problem.has("with_planes") })),
    };
    let mut call = Call {
        function: function_for(problem),
        operation: problem.operation(),
        strategy: ReduceStrategy {
            routine,
            vectorization: VectorizationStrategy {
                parallel_output_vectorization: problem.has("output_lines"),
            },
            autotune_level: if problem.has("exact_fit") {
                AutotuneLevel::Full
            } else {
                AutotuneLevel::Balanced
            },
        },
        element: problem.r#type.element(),
        input: problem.input.data.0.clone(),
        shape: problem.shape.clone(),
        strides: problem.strides(),
        axis: problem.axis,
        result_shape: problem.result_shape(),
        max_cubes: (x, y),
        max_units: problem.device.cube_units.clamp(hardware.plane_size_max, hardware.max_units_per_cube),
    };
    if let Some(forced) = &problem.forced {
        call.strategy.routine = forced_routine(client, problem, forced, &call);
    }
    call
}

fn function_for(problem: &Problem) -> Function {
    let has_one_result = problem.result_shape().iter().all(|size| *size == 1);
    match problem.operation() {
        Operation::Sum if problem.has("atomic_sum") && has_one_result => {
            Function::SharedSum { cubes: problem.device.cube_count[0].min(8) }
        }
        Operation::Min | Operation::Max | Operation::TopK(_) if problem.has("with_indices") => {
            Function::ValuesOfBoth
        }
        _ if problem.has("with_indices") && problem.gives_indices() => Function::IndicesOfBoth,
        _ => Function::Reduce,
    }
}

/// How many units, planes or cubes have work, and how many steps each takes. cubek may fall back on scalars,
/// so there is an answer for those too.
fn work_of(client: &Client, call: &Call) -> [(usize, usize); 2] {
    let is_parallel = call.strides[call.axis] == 1;
    let mode = if is_parallel { VectorizationMode::Parallel } else { VectorizationMode::Perpendicular };
    let (input, (_, output)) = (call.input(client), call.results(client, call.element, 0));
    let sizes = generate_vector_size(
        client,
        &input,
        &output,
        call.axis,
        call.element,
        mode,
        &call.strategy.vectorization,
    );
    let length = call.shape[call.axis];
    let count = call.shape.iter().product::<usize>() / length;
    [sizes, (1, 1)].map(
        |(input, output)| {
            if is_parallel { (count / output, length / input) } else { (count / input, length) }
        },
    )
}

/// A check is left out only where the work fits exactly, since cubek takes the caller's word for that.
fn forced_routine(
    client: &Client,
    problem: &Problem,
    forced: &problem::Forced,
    call: &Call,
) -> RoutineStrategy {
    let (hardware, [x, y, z]) = (&client.properties().hardware, forced.cube_dim);
    let (plane, use_planes) = (hardware.plane_size_max, problem.has("with_planes"));
    let (planes, most) = ((x * y * z / plane).max(1), hardware.max_units_per_cube);
    let (cube_dim, workers, team) = match problem.routine.as_str() {
        "unit" => (CubeDim::new_3d(x, y, z), x * y * z, 1),
        "plane" => (CubeDim::new_2d(plane, planes), planes, plane),
        _ if use_planes => (CubeDim::new_2d(plane, planes), 1, plane * planes),
        // The CPU runtime takes larger cubes than it reports, but their barriers spin for a time slice a unit.
        _ if x * y * z > most => (CubeDim::new_1d(most), 1, most),
        _ => (CubeDim::new_3d(x, y, z), 1, x * y * z),
    };
    let (work, workers) = (work_of(client, call), workers as usize);
    let fits =
        |shares: usize| shares.is_multiple_of(workers) && shares / workers <= call.max_cubes.0 as usize;
    let idle = match forced.idle.as_str() {
        "none" if work.iter().all(|(shares, _)| fits(*shares)) => IdleMode::None,
        "terminate" => IdleMode::Terminate,
        _ => IdleMode::Mask,
    };
    let bound_checks = match work.iter().all(|(_, steps)| steps.is_multiple_of(team as usize)) {
        true if problem.has("exact_fit") => BoundChecks::None,
        _ if problem.has("branches") => BoundChecks::Branch,
        _ => BoundChecks::Mask,
    };
    match problem.routine.as_str() {
        "unit" => RoutineStrategy::Unit(Forced(UnitReduceBlueprint { unit_idle: idle }, cube_dim)),
        "plane" => {
            let merges_last = problem.has("merge_last");
            let blueprint = PlaneReduceBlueprint {
                plane_idle: idle,
                bound_checks,
                plane_merge_strategy: if merges_last {
                    PlaneMergeStrategy::Lazy
                } else {
                    PlaneMergeStrategy::Eager
                },
                plane_dim_ceil: hardware.plane_size_min != plane,
            };
            RoutineStrategy::Plane(Forced(blueprint, cube_dim))
        }
        _ => {
            let num_shared_accumulators = if use_planes { planes } else { team } as usize;
            let blueprint =
                CubeBlueprint { cube_idle: idle, bound_checks, num_shared_accumulators, use_planes };
            RoutineStrategy::Cube(Forced(blueprint, cube_dim))
        }
    }
}

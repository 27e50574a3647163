//! A program that makes the same call without cubesmith.

use cubek_reduce::launch::RoutineStrategy;
use cubek_reduce::routines::BlueprintStrategy::Forced;

use crate::call::Call;
use crate::runtimes::Runtime;

/// Rust prints a variant without its type, and a cube's size as the struct inside it.
fn routine_text(routine: &RoutineStrategy) -> String {
    let mut text = format!("RoutineStrategy::{routine:?}");
    if let RoutineStrategy::Unit(Forced(_, cube))
    | RoutineStrategy::Plane(Forced(_, cube))
    | RoutineStrategy::Cube(Forced(_, cube)) = routine
    {
        text = text
            .replace(&format!("{cube:?}"), &format!("CubeDim::new_3d({}, {}, {})", cube.x, cube.y, cube.z));
    }
    let types = [("_idle: ", "IdleMode"), ("checks: ", "BoundChecks"), ("strategy: ", "PlaneMergeStrategy")];
    types.iter().fold(text, |text, (field, name)| text.replace(field, &format!("{field}{name}::")))
}

pub fn standalone(call: &Call, runtime: Runtime) -> String {
    let Call { function, operation, strategy, element, input, shape, strides, axis, result_shape, .. } = call;
    let results = operation.precision(*element, Some(crate::problem::Scalar::U32.element())).output;
    let feature = if runtime == Runtime::Spirv { "wgpu-spirv" } else { runtime.family() };
    format!(
        "//! Prints what cubek-reduce gives. It needs cubek-reduce, half, and cubecl with `{feature}`.
#![allow(warnings)]
use cubecl::{{__private::Runtime, config::autotune::AutotuneLevel}};
use cubek_reduce::routines::{{BlueprintStrategy::*, cube::*, plane::*, unit::*, *}};
use cubek_reduce::{{BoundChecks, IdleMode, launch::*}};
use half::f16;

pub fn main() {{
    let call = Call {{
        function: Function::{function:?},
        operation: ReduceOperationConfig::{operation:?},
        strategy: ReduceStrategy {{
            routine: {},
            vectorization: {:?},
            autotune_level: AutotuneLevel::{:?},
        }},
        element: {element}::elem_type_native(),
        input: vec!{input:?},
        shape: vec!{shape:?},
        strides: vec!{strides:?},
        axis: {axis},
        result_shape: vec!{result_shape:?},
        max_cubes: {:?},
        max_units: {},
    }};
    let client = {}::client(&Default::default());
    println!(\"{{:?}}\", {results}::from_bytes(&call.run(&client).unwrap()));
}}

{}",
        routine_text(&strategy.routine),
        strategy.vectorization,
        strategy.autotune_level,
        call.max_cubes,
        call.max_units,
        runtime.path("cubecl::"),
        include_str!("call.rs")
    )
}

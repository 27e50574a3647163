//! The Rust that this release spells its own way.

use crate::kernel::{Container, ENTRY_POINT, Holding, Program, Settings, Type, Variable};
use crate::rust_text::{primitive_name, struct_name, turbofish};

pub const COMPILERS: &str = include_str!("compilers.rs");

pub fn type_name(r#type: Type) -> String {
    let name = primitive_name(r#type.element);
    let element = if r#type.atomic { format!("Atomic<{name}>") } else { name };
    match r#type.container {
        None => element,
        Some(Container::Array(_) | Container::Slice) => format!("Array<{element}>"),
        Some(Container::Shared(_)) => format!("SharedMemory<{element}>"),
        Some(Container::Tensor) => format!("Tensor<{element}>"),
        Some(Container::Struct(number)) => struct_name(number),
    }
}

pub fn constructor(r#type: Type) -> String {
    let name = turbofish(&type_name(r#type));
    match r#type.container {
        Some(Container::Array(length) | Container::Shared(length)) => format!("{name}::new({length}usize)"),
        _ => format!("{name}::empty()"),
    }
}

/// The macro would lose plain parentheses, and negate the method's result.
pub fn negative_receiver(literal: &str) -> String {
    format!("comptime!({literal})")
}

pub fn extract(vector: &str, _is_fixed: bool, lane: &str) -> String {
    format!("{vector}[{lane}]")
}

pub fn insert(vector: &Variable, _is_fixed: bool, lane: &str, value: &str) -> String {
    format!("{}[{lane}] = {value};", vector.name)
}

pub fn atomic_method(method: &str) -> &str {
    if method == "exchange" { "swap" } else { method }
}

fn argument(parameter: &Variable, alias: Option<usize>) -> String {
    let described = match parameter.r#type.container {
        None => "()".into(),
        Some(Container::Tensor) => format!("TensorCompilationArg {{ inplace: {alias:?} }}"),
        Some(_) => format!("ArrayCompilationArg {{ inplace: {alias:?} }}"),
    };
    let method = if parameter.holding == Holding::MutableReference { "expand_output" } else { "expand" };
    let r#type = type_name(parameter.r#type);
    format!("    let {} = <{type} as LaunchArg>::{method}(&{described}, &mut builder);\n", parameter.name)
}

pub fn compilation(program: &Program, settings: &Settings, compiler: &str) -> String {
    let parameters = &program.kernel.parameters;
    let [x, y, z] = settings.cube_dim;
    let mode = if settings.checked { "Checked" } else { "Unchecked" };
    let arguments: String =
        parameters.iter().zip(&settings.aliases).map(|(own, alias)| argument(own, *alias)).collect();
    let passed: String = parameters.iter().map(|parameter| format!(", {}", parameter.name)).collect();
    format!(
        "    let mut builder = KernelBuilder::default();
    AddressType::U32.register(&mut builder.scope);
{arguments}    {ENTRY_POINT}::expand(&mut builder.scope{passed});
    let settings = KernelSettings::default().cube_dim(CubeDim::new_3d({x}, {y}, {z})).kernel_name({ENTRY_POINT:?});
    let compiled = compilers::{compiler}(builder.build(settings), ExecutionMode::{mode});
    print!(\"{{}}\", compiled.unwrap_or_else(|error| panic!(\"{{error}}\")).source);
"
    )
}

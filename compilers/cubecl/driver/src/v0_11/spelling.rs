//! The Rust that this release spells its own way.

use crate::kernel::{Container, ENTRY_POINT, Holding, Program, Settings, Type, Variable};
use crate::rust_text::{primitive_name, struct_name, turbofish};

pub const COMPILERS: &str = include_str!("compilers.rs");

pub fn type_name(r#type: Type) -> String {
    let name = primitive_name(r#type.element);
    let element = if r#type.atomic { format!("Atomic<{name}>") } else { name };
    match r#type.container {
        None => element,
        Some(Container::Array(_)) => format!("Array<{element}>"),
        Some(Container::Shared(_)) => format!("Shared<[{element}]>"),
        Some(Container::Slice) => format!("[{element}]"),
        Some(Container::Tensor) => format!("Tensor<{element}>"),
        Some(Container::Struct(number)) => struct_name(number),
    }
}

pub fn constructor(r#type: Type) -> String {
    let name = turbofish(&type_name(r#type));
    match r#type.container {
        Some(Container::Array(length)) => format!("{name}::new({length}usize)"),
        Some(Container::Shared(length)) => format!("{name}::new_slice({length}usize)"),
        _ => format!("{name}::empty()"),
    }
}

pub fn negative_receiver(literal: &str) -> String {
    format!("({literal})")
}

pub fn extract(vector: &str, is_fixed: bool, lane: &str) -> String {
    format!("{vector}.extract{}({lane})", if is_fixed { "" } else { "_dynamic" })
}

pub fn insert(vector: &Variable, is_fixed: bool, lane: &str, value: &str) -> String {
    format!("{}.insert{}({lane}, {value});", vector.name, if is_fixed { "" } else { "_dynamic" })
}

pub fn atomic_method(method: &str) -> &str {
    method
}

fn argument(parameter: &Variable, alias: Option<usize>) -> String {
    let buffer = format!("BufferCompilationArg {{ inplace: {alias:?} }}");
    let described = match parameter.r#type.container {
        None => "()".into(),
        Some(Container::Tensor) => {
            format!(
                "TensorCompilationArg {{ meta: TensorMetaCompilationArg {{ len: (), rank: () }}, buffer: {buffer} }}"
            )
        }
        Some(_) => buffer,
    };
    let mutable = if parameter.holding == Holding::MutableReference { "mut " } else { "" };
    let r#type = type_name(parameter.r#type);
    format!(
        "    let {mutable}{} = <{type} as LaunchArg>::expand(&{described}, &mut builder);\n",
        parameter.name
    )
}

pub fn compilation(program: &Program, settings: &Settings, compiler: &str) -> String {
    let parameters = &program.kernel.parameters;
    let [x, y, z] = settings.cube_dim;
    let mode = if settings.checked { "Checked" } else { "Unchecked" };
    let arguments: String =
        parameters.iter().zip(&settings.aliases).map(|(own, alias)| argument(own, *alias)).collect();
    let passed = parameters.iter().map(|parameter| match parameter.holding {
        Holding::Reference => format!(", &{}", parameter.name),
        Holding::MutableReference => format!(", &mut {}", parameter.name),
        _ => format!(", {}", parameter.name),
    });
    format!(
        "    let settings = KernelSettings::new(({x}, {y}, {z}).into(), ExecutionMode::{mode}, AddressType::U32);
    let mut builder = KernelBuilder::new(settings.kernel_name({ENTRY_POINT:?}));
{arguments}    {ENTRY_POINT}::expand(&builder.scope{});
    print!(\"{{}}\", compilers::{compiler}(builder.build()).unwrap_or_else(|error| panic!(\"{{error}}\")).source);
",
        passed.collect::<String>()
    )
}

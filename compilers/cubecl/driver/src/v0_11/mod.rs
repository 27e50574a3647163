//! All that depends on the API of CubeCL 0.11.

pub mod abilities;
mod arguments;
mod compilers;
mod expansion;
mod expressions;
mod hip;
mod launching;
mod launching_text;
pub mod operations;
mod own_runtimes;
pub mod spelling;
mod spirv;
mod storing;
pub mod types;

pub use arguments::{expand, info};
pub use compilers::Compiled;
use cubecl_core::prelude::KernelDefinition;
pub use launching::launch_all;
pub use launching_text::launching_program;
pub use own_runtimes::{Own, descriptions, print_all, printed_source, printing_program};

use crate::kernel::Settings;
use crate::protocol::Language;

pub const FEATURES: &str = include_str!("features.txt");

pub fn compile(definition: KernelDefinition, _: &Settings, language: Language) -> Result<Compiled, String> {
    match language {
        Language::Cuda => compilers::cuda(definition),
        Language::Wgsl => compilers::wgsl(definition),
        Language::Metal => compilers::metal(definition),
    }
}

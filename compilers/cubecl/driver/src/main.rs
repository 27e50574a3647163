//! cubesmith's `cubecl` compiler. It builds each case through CubeCL's own frontend. It answers with what
//! CubeCL's compilers print, which needs no device, or launches the kernel on one of CubeCL's runtimes.

mod case;
#[path = "../../../rust/cubecl_errors.rs"]
mod errors;
mod kernel;
mod keywords;
mod launches;
mod operations;
mod protocol;
mod rust_text;
#[path = "../../../rust/serving.rs"]
mod serving;
mod standalone;
mod table;
mod translate;
mod types;

#[cfg_attr(feature = "v0_10", path = "v0_10/mod.rs")]
#[cfg_attr(feature = "v0_11", path = "v0_11/mod.rs")]
mod release;

#[cfg(feature = "v0_11")]
#[path = "../../../rust/drivers.rs"]
mod drivers;
#[cfg(feature = "v0_11")]
#[path = "../../../rust/cubecl_runtimes.rs"]
mod runtimes;

use std::collections::BTreeMap;

use serde_json::{Value, json};
#[cfg(feature = "v0_11")]
use {cubecl_core as core, cubecl_wgpu as wgpu_runtime};

use kernel::Program;
use protocol::{Answer, Outcome, PROTOCOL, Request};
use serving::{Served, serve, unless_it_panics};
use translate::{Unsupported, translate};

fn describe() -> Value {
    #[cfg(feature = "v0_11")]
    let own_runtimes = release::descriptions();
    #[cfg(feature = "v0_10")]
    let own_runtimes = json!({});
    json!({
        "protocol": PROTOCOL,
        "name": "cubecl",
        "version": env!("CUBESMITH_LOCKED_CUBECL_CORE"),
        "languages": ["cuda", "wgsl"],
        "own_runtimes": own_runtimes,
        "features": release::FEATURES.split_whitespace().collect::<Vec<_>>(),
        "excludes": ["arrays-of-structs"],
    })
}

/// `in_rust` writes the program that a maintainer can run.
fn answer(
    id: u64,
    case: &case::Case,
    in_rust: Option<impl FnOnce(&Program) -> String>,
    work: impl FnOnce(Program) -> Outcome,
) -> Value {
    let mut attachments = BTreeMap::new();
    let outcome = match translate(case) {
        Err(Unsupported(message)) => Outcome::Unsupported { message },
        Ok(program) => {
            attachments.extend(in_rust.map(|write| ("kernel.rs", write(&program))));
            unless_it_panics(|| work(program)).unwrap_or_else(|message| Outcome::Crashed { message })
        }
    };
    json!(Answer { id, outcome, attachments })
}

fn main() -> Served {
    serve(|request| match request {
        Request::Describe => describe(),
        Request::Compile { id, language, attachments, case } => answer(
            id,
            &case,
            attachments.then_some(|program: &Program| {
                standalone::standalone(program, &case.launches, language.name())
            }),
            |program| launches::compile_all(&program, &case.launches, language),
        ),
        #[cfg(feature = "v0_11")]
        Request::Run { id, runtime: release::Own::Printer(printer), attachments, case } => answer(
            id,
            &case,
            attachments
                .then_some(|program: &Program| release::printing_program(program, &case.launches, printer)),
            |program| release::print_all(program, &case.launches, printer),
        ),
        #[cfg(feature = "v0_11")]
        Request::Run { id, runtime: release::Own::Runtime(runtime), attachments, case } => answer(
            id,
            &case,
            attachments
                .then_some(|program: &Program| release::launching_program(program, &case.launches, runtime)),
            |program| release::launch_all(id, program, &case.launches, runtime),
        ),
    })
}

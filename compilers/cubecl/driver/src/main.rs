//! cubesmith's `cubecl` compiler. It builds each case through CubeCL's own frontend. It answers with what
//! CubeCL's compilers print, which needs no device, or launches the kernel on one of CubeCL's runtimes.

mod case;
#[path = "../../../rust/counters.rs"]
mod counters;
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
#[cfg(feature = "llvm")]
#[path = "../../../rust/llvm.rs"]
mod llvm;
#[cfg(feature = "v0_11")]
#[path = "../../../rust/cubecl_runtimes.rs"]
mod runtimes;

use std::collections::BTreeMap;

use serde_json::{Value, json};
#[cfg(feature = "v0_11")]
use {cubecl_core as core, cubecl_wgpu as wgpu_runtime};
#[cfg(feature = "llvm")]
use {cubecl_cpu as cpu_runtime, cubecl_cuda as cuda_runtime};

use case::Launch;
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

type Attachments = BTreeMap<&'static str, String>;

/// `attach` gives the files for a maintainer, among them a program that needs only CubeCL.
fn answer(
    id: u64,
    mut case: case::Case,
    attach: Option<impl FnOnce(&Program, &[Launch]) -> Attachments>,
    work: impl FnOnce(Program, &[Launch]) -> Outcome,
) -> Value {
    let mut attachments = BTreeMap::new();
    let outcome = match translate(&mut case) {
        Err(Unsupported(message)) => Outcome::Unsupported { message },
        Ok(program) => {
            attachments.extend(attach.into_iter().flat_map(|write| write(&program, &case.launches)));
            let done = unless_it_panics(|| work(program, &case.launches));
            done.unwrap_or_else(|message| Outcome::Crashed { message })
        }
    };
    counters::with_reached(json!(Answer { id, outcome, attachments }))
}

fn in_rust(program: String) -> Attachments {
    [("kernel.rs", program)].into()
}

fn main() -> Served {
    serve(|request| match request {
        #[cfg(feature = "v0_11")]
        Request::Describe { next: Some(name) } => {
            runtimes::open(if name == "spirv" { "native-spirv" } else { &name })
        }
        Request::Describe { .. } => counters::with_totals(describe()),
        Request::Compile { id, language, attachments, case } => answer(
            id,
            *case,
            attachments.then_some(|program: &Program, launches: &[Launch]| {
                in_rust(standalone::standalone(program, launches, language.name()))
            }),
            |program, launches| launches::compile_all(&program, launches, language),
        ),
        #[cfg(feature = "v0_11")]
        Request::Run { id, runtime: release::Own::Printer(printer), attachments, case } => answer(
            id,
            *case,
            attachments.then_some(|program: &Program, launches: &[Launch]| {
                let mut files = in_rust(release::printing_program(program, launches, printer));
                files.extend(release::printed_source(program, launches, printer));
                files
            }),
            |program, launches| release::print_all(program, launches, printer),
        ),
        #[cfg(feature = "v0_11")]
        Request::Run { id, runtime: release::Own::Runtime(runtime), attachments, case } => answer(
            id,
            *case,
            attachments.then_some(|program: &Program, launches: &[Launch]| {
                in_rust(release::launching_program(program, launches, runtime))
            }),
            |program, launches| release::launch_all(id, program, launches, runtime),
        ),
    })
}

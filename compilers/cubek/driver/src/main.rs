//! cubesmith's `cubek` compiler: it solves reduce problems with cubek-reduce, on CubeCL's own runtimes.

mod call;
#[path = "../../../rust/counters.rs"]
mod counters;
#[path = "../../../rust/drivers.rs"]
mod drivers;
#[path = "../../../rust/cubecl_errors.rs"]
mod errors;
#[cfg(feature = "llvm")]
#[path = "../../../rust/llvm.rs"]
mod llvm;
mod problem;
#[path = "../../../rust/cubecl_runtimes.rs"]
mod runtimes;
#[path = "../../../rust/serving.rs"]
mod serving;
mod standalone;
mod strategy;

use cubecl::{self as core, wgpu as wgpu_runtime};
#[cfg(feature = "llvm")]
use cubecl::{cpu as cpu_runtime, cuda as cuda_runtime};
use cubek_reduce::ReduceError;
use serde::Deserialize;
use serde_json::{Value, json};

use problem::Problem;
use runtimes::Runtime;
use serving::{Bytes, Served, serve, unless_it_panics};

const MOST_RESULTS_FOR_CUDA: usize = 8;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    Describe { next: Option<String> },
    Run { id: u64, runtime: Runtime, attachments: bool, case: Box<Case> },
}

#[derive(Deserialize)]
struct Case {
    problem: Problem,
}

fn describe() -> Value {
    let mut own_runtimes = runtimes::descriptions();
    for runtime in own_runtimes.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
        runtime["versions"]["cubecl"] = env!("CUBESMITH_LOCKED_CUBECL").into();
    }
    own_runtimes["native-cpu"]["lacks"] = json!(["planes"]);
    json!({
        "protocol": 1,
        "name": "cubek",
        "version": env!("CUBESMITH_LOCKED_CUBEK_REDUCE"),
        "own_runtimes": own_runtimes,
        "features": ["reduce-problems", "wide-reduce-problems", "planes", "f16", "i64", "u64", "f64"],
        "excludes": ["kernels", "refused-problems"],
    })
}

fn stopped(status: &str, message: impl ToString) -> Value {
    json!({"status": status, "message": message.to_string()})
}

fn run(problem: &Problem, runtime: Runtime, attachments: &mut Value) -> Value {
    let client = runtime.client();
    if !client.properties().supports_type(problem.r#type.element()) {
        return stopped("unsupported", format!("the runtime lacks the type {:?}", problem.r#type));
    }
    if problem.shape[problem.axis] == 0 {
        return stopped("unsupported", "cubek takes no empty axis");
    }
    if runtime == Runtime::Cuda && problem.k > MOST_RESULTS_FOR_CUDA {
        return stopped("unsupported", "LLVM unrolls so large a top-k for longer than a hang is given");
    }
    let call = strategy::call_for(&client, problem);
    if !attachments.is_null() {
        attachments["reduce.rs"] = standalone::standalone(&call, runtime).into();
    }
    match call.run(&client) {
        Ok(results) => {
            json!({"status": "ran", "launches": [{"outputs": {"output": Bytes(problem.padded(&results))}}]})
        }
        Err(error) => match error.downcast_ref() {
            Some(lack @ (ReduceError::PlanesUnavailable | ReduceError::ImprecisePlaneDim)) => {
                stopped("unsupported", lack)
            }
            Some(lack @ ReduceError::MissingAtomicAdd(_)) => stopped("unsupported", lack),
            Some(ReduceError::SharedMemoryOverflow { .. }) => {
                stopped("unsupported", "too little shared memory")
            }
            _ if !runtimes::has_survived(&client) => {
                stopped("crashed", format!("the device is lost: {error}"))
            }
            _ => stopped("rejected", errors::cause_of(&error.to_string())),
        },
    }
}

fn main() -> Served {
    serve(|request| match request {
        Request::Describe { next: Some(name) } => runtimes::open(&name),
        Request::Describe { .. } => counters::with_totals(describe()),
        Request::Run { id, runtime, attachments, case } => {
            let mut files = if attachments { json!({}) } else { Value::Null };
            let outcome = unless_it_panics(|| run(&case.problem, runtime, &mut files));
            let mut answer = outcome.unwrap_or_else(|message| stopped("crashed", message));
            answer["id"] = id.into();
            answer["attachments"] = if attachments { files } else { json!({}) };
            counters::with_reached(answer)
        }
    })
}

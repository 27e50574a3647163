//! cubesmith's driver for naga. It translates one shader at a time, and runs SPIR-V on Vulkan.

#[path = "../../../rust/counters.rs"]
mod counters;
#[path = "../../../rust/drivers.rs"]
mod drivers;
#[path = "../../../rust/serving.rs"]
mod serving;
mod translation;
mod vulkan;

use serde::Deserialize;
use serde_json::{Value, json};

use serving::{Bytes, Served, serve, unless_it_panics};

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
enum Request {
    Version,
    Translate(translation::Job),
    Device { name: String },
    Launch(vulkan::Launch),
}

fn answer(request: Request) -> Result<Value, String> {
    Ok(match request {
        Request::Version => {
            counters::with_totals(json!({"protocol": 1, "naga": env!("CUBESMITH_LOCKED_NAGA")}))
        }
        Request::Translate(job) => json!({"data": Bytes(job.run()?)}),
        Request::Device { name } => vulkan::open(&name)?,
        Request::Launch(launch) => {
            json!({"data": Bytes(vulkan::launch(&launch).map_err(|code| format!("Vulkan: {code:?}"))?)})
        }
    })
}

fn main() -> Served {
    serve(|request| {
        counters::with_reached(match unless_it_panics(|| answer(request)) {
            Ok(Ok(answer)) => answer,
            Ok(Err(message)) => json!({"error": message}),
            Err(message) => json!({"panic": message}),
        })
    })
}

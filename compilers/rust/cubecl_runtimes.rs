//! CubeCL's own runtimes, for the drivers of CubeCL and of cubek.

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::core::__private::Runtime as _;
use crate::core::future::block_on;
use crate::core::prelude::Client;
use crate::serving::unless_it_panics;
use crate::wgpu_runtime::{SpirvCompiler, WgpuDevice, WgpuRuntime, WgslCompiler, wgpu};

#[derive(Deserialize, Clone, Copy, PartialEq)]
pub enum Runtime {
    #[serde(rename = "native-wgpu")]
    Wgsl,
    #[serde(rename = "native-spirv")]
    Spirv,
    #[serde(rename = "native-cpu")]
    Cpu,
    #[serde(rename = "native-cuda")]
    Cuda,
}

impl Runtime {
    /// As a user's program gets it.
    pub fn client(self) -> Client {
        match self {
            Runtime::Wgsl => WgpuRuntime::<WgslCompiler>::client(&WgpuDevice::default()),
            Runtime::Spirv => WgpuRuntime::<SpirvCompiler>::client(&WgpuDevice::default()),
            #[cfg(feature = "llvm")]
            Runtime::Cpu => crate::cpu_runtime::CpuRuntime::client(&Default::default()),
            #[cfg(feature = "llvm")]
            Runtime::Cuda => crate::cuda_runtime::CudaRuntime::client(&Default::default()),
            #[cfg(not(feature = "llvm"))]
            _ => unreachable!("it is unavailable"),
        }
    }

    /// Its name among CubeCL's crates and features.
    pub fn family(self) -> &'static str {
        match self {
            Runtime::Wgsl | Runtime::Spirv => "wgpu",
            Runtime::Cpu => "cpu",
            Runtime::Cuda => "cuda",
        }
    }

    /// Its type in Rust. `prefix` is what stands before the family in a path.
    pub fn path(self, prefix: &str) -> String {
        let home = format!("{prefix}{}", self.family());
        match self {
            Runtime::Wgsl => format!("{home}::WgpuRuntime::<{home}::WgslCompiler>"),
            Runtime::Spirv => format!("{home}::WgpuRuntime::<{home}::SpirvCompiler>"),
            Runtime::Cpu => format!("{home}::CpuRuntime"),
            Runtime::Cuda => format!("{home}::CudaRuntime"),
        }
    }

    fn description(self) -> Result<Value, String> {
        let mut versions = match self {
            Runtime::Wgsl => json!({"naga": env!("CUBESMITH_LOCKED_NAGA")}),
            Runtime::Spirv => json!({}),
            #[cfg(feature = "llvm")]
            Runtime::Cpu => json!({"llvm": crate::llvm::version()?}),
            #[cfg(feature = "llvm")]
            Runtime::Cuda => {
                json!({"llvm": crate::llvm::version()?, "cuda-driver": crate::llvm::cuda_driver()?})
            }
            #[cfg(not(feature = "llvm"))]
            _ => return Err("the driver is built without LLVM".into()),
        };
        let client = unless_it_panics(|| self.client())?;
        let properties = client.properties();
        versions["device"] = properties.identity.name.as_str().into();
        if self == Runtime::Cpu {
            return Ok(json!({"executes": true, "versions": versions}));
        }
        if self != Runtime::Cuda {
            let adapter = adapter_of(&client).map(wgpu::Adapter::get_info);
            let (driver, version) =
                adapter.as_ref().map(|own| (&*own.driver, &*own.driver_info)).unwrap_or_default();
            let (driver, version) = crate::drivers::named(driver, version);
            versions[driver] = version.into();
            versions["back-end"] = adapter.map(|own| format!("{:?}", own.backend)).unwrap_or_default().into();
        }
        let plane_size = properties.hardware.plane_size_max.min(128);
        Ok(json!({"executes": true, "plane_size": plane_size, "versions": versions}))
    }
}

/// The one that the client has.
pub fn adapter_of(client: &Client) -> Option<&'static wgpu::Adapter> {
    static ADAPTERS: OnceLock<Vec<wgpu::Adapter>> = OnceLock::new();
    let adapters = ADAPTERS.get_or_init(|| {
        let (backends, usual) =
            (wgpu::Backends::PRIMARY, wgpu::InstanceDescriptor::new_without_display_handle());
        block_on(
            wgpu::Instance::new(wgpu::InstanceDescriptor { backends, ..usual }).enumerate_adapters(backends),
        )
    });
    adapters.iter().find(|adapter| adapter.get_info().name == client.properties().identity.name)
}

/// If not, every later case would fail too. cubesmith starts another process after an answer of `crashed`.
pub fn has_survived(client: &Client) -> bool {
    unless_it_panics(|| client.read_one(client.create_from_slice(&[1; 4])).is_ok()).unwrap_or(false)
}

/// In place of `descriptions`, which takes seconds on a busy GPU. Each crash needs a new process.
pub fn open(name: &str) -> Value {
    if let Ok(runtime) = serde_json::from_value::<Runtime>(name.into()) {
        _ = runtime.description();
    }
    json!({})
}

pub fn descriptions() -> Value {
    let described = |runtime: Runtime| {
        let unavailable = |reason: String| json!({"executes": true, "unavailable": reason.lines().next()});
        runtime.description().unwrap_or_else(unavailable)
    };
    json!({
        "native-wgpu": described(Runtime::Wgsl),
        "native-spirv": described(Runtime::Spirv),
        "native-cpu": described(Runtime::Cpu),
        "native-cuda": described(Runtime::Cuda),
    })
}

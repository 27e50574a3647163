//! The messages of cubesmith's plug-in protocol, version 1.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::serving::Bytes;

pub const PROTOCOL: u32 = 1;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    Describe {
        #[cfg(feature = "v0_11")]
        next: Option<String>,
    },
    Compile {
        id: u64,
        language: Language,
        attachments: bool,
        case: Box<Case>,
    },
    #[cfg(feature = "v0_11")]
    Run {
        id: u64,
        runtime: crate::release::Own,
        attachments: bool,
        case: Box<Case>,
    },
}

#[derive(Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Cuda,
    Wgsl,
    /// It is no language of the protocol. cubesmith asks for it to run it as the target `metal`.
    #[cfg(feature = "v0_11")]
    Metal,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Language::Cuda => "cuda",
            Language::Wgsl => "wgsl",
            #[cfg(feature = "v0_11")]
            Language::Metal => "metal",
        }
    }
}

#[derive(Serialize)]
pub struct Answer {
    pub id: u64,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub attachments: BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Compiled {
        modules: Vec<Module>,
        launches: Vec<Dispatch>,
        toolchain_seconds: f64,
    },
    #[cfg(feature = "v0_11")]
    Ran {
        launches: Vec<Launched>,
    },
    #[cfg(feature = "v0_11")]
    #[serde(rename = "compiled")]
    Printed,
    Unsupported {
        message: String,
    },
    Rejected {
        message: String,
    },
    Crashed {
        message: String,
    },
}

#[derive(Serialize)]
pub struct Module {
    pub source: String,
    pub entry_point: &'static str,
}

#[derive(Serialize)]
pub struct Dispatch {
    pub module: usize,
    pub cube_dim: [u32; 3],
    pub cube_count: [u32; 3],
    pub shared_bytes: usize,
    pub bindings: Vec<Binding>,
    pub outputs: BTreeMap<String, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plane_report: Option<usize>,
}

#[derive(Serialize)]
pub struct Binding {
    pub data: Bytes,
    pub writable: bool,
    pub uniform: bool,
}

#[cfg(feature = "v0_11")]
#[derive(Serialize)]
pub struct Launched {
    pub outputs: BTreeMap<String, Bytes>,
}

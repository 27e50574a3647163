//! A reduce problem as the protocol gives it.

use cubecl::ir::{ElemType, FloatKind, IntKind, UIntKind};
use cubek_reduce::components::instructions::ReduceOperationConfig as Operation;
use serde::Deserialize;

use crate::serving::Bytes;

#[derive(Deserialize)]
pub struct Problem {
    instruction: String,
    pub r#type: Scalar,
    pub shape: Vec<usize>,
    pub axis: usize,
    pub input: Buffer,
    output: Buffer,
    pub routine: String,
    input_line: usize,
    pub device: Device,
    pub forced: Option<Forced>,
    pub k: usize,
    options: Vec<String>,
}

#[derive(Deserialize)]
pub struct Buffer {
    pub data: Bytes,
    strides: Vec<usize>,
}

#[derive(Deserialize)]
pub struct Device {
    pub cube_count: [u32; 3],
    pub cube_units: u32,
}

#[derive(Deserialize)]
pub struct Forced {
    pub idle: String,
    pub cube_dim: [u32; 3],
}

#[derive(Deserialize, Clone, Copy, Debug)]
#[serde(rename_all = "lowercase")]
pub enum Scalar {
    I32,
    U32,
    F32,
    F16,
    I64,
    U64,
    F64,
}

impl Scalar {
    pub fn element(self) -> ElemType {
        match self {
            Scalar::I32 => ElemType::Int(IntKind::I32),
            Scalar::I64 => ElemType::Int(IntKind::I64),
            Scalar::U32 => ElemType::UInt(UIntKind::U32),
            Scalar::U64 => ElemType::UInt(UIntKind::U64),
            Scalar::F16 => ElemType::Float(FloatKind::F16),
            Scalar::F32 => ElemType::Float(FloatKind::F32),
            Scalar::F64 => ElemType::Float(FloatKind::F64),
        }
    }
}

impl Problem {
    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }

    pub fn operation(&self) -> Operation {
        match self.instruction.as_str() {
            "sum" => Operation::Sum,
            "prod" => Operation::Prod,
            "mean" => Operation::Mean,
            "min" => Operation::Min,
            "max" => Operation::Max,
            "max_abs" => Operation::MaxAbs,
            "argmin" => Operation::ArgMin,
            "argmax" => Operation::ArgMax,
            "topk" => Operation::TopK(self.k),
            "argtopk" => Operation::ArgTopK(self.k),
            "any" => Operation::Any,
            "all" => Operation::All,
            other => unreachable!("`{other}` is no instruction"),
        }
    }

    pub fn gives_indices(&self) -> bool {
        self.instruction.starts_with("arg")
    }

    /// Rows that are padded to whole lines are, to cubek, rows with a wider stride.
    pub fn strides(&self) -> Vec<usize> {
        if !self.input.strides.is_empty() {
            return self.input.strides.clone();
        }
        let mut padded = self.shape.clone();
        padded[self.shape.len() - 1] = self.shape[self.shape.len() - 1].next_multiple_of(self.input_line);
        crate::call::row_by_row(&padded)
    }

    pub fn result_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        shape[self.axis] = self.k;
        shape
    }

    /// cubek's results have no padding, and the problem's output may have.
    pub fn padded(&self, results: &[u8]) -> Vec<u8> {
        let mut output = self.output.data.0.clone();
        let last = self.shape.len() - 1;
        let rows = if self.axis == last { 1 } else { self.result_shape()[..last].iter().product() };
        for row in 0..rows {
            let (width, pitch) = (results.len() / rows, output.len() / rows);
            output[row * pitch..][..width].copy_from_slice(&results[row * width..][..width]);
        }
        output
    }
}

//! What is known about a device before it is used.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::capabilities::Capabilities;

/// The driver through which a device is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum BackendKind {
    Cuda,
    Cpu,
    OpenCl,
}

/// What sort of hardware a device is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum DeviceKind {
    Gpu,
    Accelerator,
    Cpu,
}

/// Whose code runs BLAS routines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Implementation {
    /// The fastest that honours the contract for edge cases.
    Auto,
    /// cuBLAS, with the bits of a local call.
    Vendor,
}

/// What a program is written in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Language {
    OpenClC,
    CudaCpp,
    Ptx,
}

/// An OpenCL platform, or the like for another backend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Platform {
    pub name: String,
    pub vendor: String,
    pub version: String,
    pub profile: String,
    pub extensions: Vec<String>,
}

/// A property's value. Booleans, enumerations and bit fields are numbers, as OpenCL defines them.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs)]
pub enum Property {
    Number(u64),
    Numbers(Vec<u64>),
    Text(String),
    /// A driver's own bytes, by the numbers of its queries.
    Answers(Vec<(u32, Vec<u8>)>),
}

/// What does not change about a device.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Description {
    /// For naming and choosing devices. How one behaves is in `capabilities`.
    pub backend: BackendKind,
    pub kind: DeviceKind,
    /// Its place among its platform's devices.
    pub ordinal: usize,
    /// Its place among its backend's, as a [`crate::DevicePattern`] counts.
    pub backend_ordinal: usize,
    pub name: String,
    pub platform: Platform,
    pub toolkit: String,
    pub compute_capability: Option<(i32, i32)>,
    /// Equal for one card seen through two backends.
    pub uuid: Option<[u8; 16]>,
    pub total_memory: u64,
    pub supports_double: bool,
    pub has_matrix_routines: bool,
    /// Whether its gemm takes float16, bfloat16 and int8.
    pub has_mixed_precision: bool,
    pub capabilities: Capabilities,
    /// The preferred one comes first.
    pub implementations: Vec<Implementation>,
    /// What its workers can build.
    pub languages: Vec<Language>,
    /// By the field names of the schema's `DeviceProperties` and `CudaProperties`. What the device
    /// does not have is absent.
    pub properties: HashMap<&'static str, Property>,
}

impl Description {
    /// A numeric property, if the device has it.
    pub fn number(&self, name: &str) -> Option<u64> {
        match self.properties.get(name)? {
            Property::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// A property that is a list of numbers. Empty if the device lacks it.
    pub fn numbers(&self, name: &str) -> &[u64] {
        match self.properties.get(name) {
            Some(Property::Numbers(numbers)) => numbers,
            _ => &[],
        }
    }
}

//! The host's processors as a device.

mod allocator;
mod array;
mod calculate;
mod dense;
mod element;
mod givens;
mod host;
mod level1;
mod loops;
mod memory;
mod mixed;
mod products;
mod reductions;
mod stream;
mod threads;

use std::sync::Arc;

use crate::address::{address, pointer};
use crate::backend::{Backend, Memory, Stream};
use crate::capabilities::{Capabilities, LaunchRules, MatrixLibrary, WorkerTraits};
use crate::description::{
    BackendKind, Description, DeviceKind, Implementation, Platform, Property,
};
use crate::error::Result;
use crate::memory::Budget;

pub use allocator::{keep_freed_memory, return_freed_memory};
pub(crate) use givens::by_value as givens_by_value;
pub(crate) use host::Host;
pub(crate) use memory::HostMemory;
pub(crate) use stream::CpuStream;
pub(crate) use threads::in_own_pool;

const CAPABILITIES: Capabilities = Capabilities {
    matrices: MatrixLibrary {
        name: "faer",
        takes_negative_strides: true,
        has_32_bit_offsets: false,
        has_gemm_options: false,
        needs_aligned_int8: false,
    },
    launches: LaunchRules::WorkGroups,
    workers: WorkerTraits {
        start_ahead: false,
        have_addresses: false,
        build_at_launch: false,
        keep_buffers_on_host: true,
        run_kernels_natively: false,
        move_files: false,
        take_compiled_kernels: false,
        report_on_stderr: false,
    },
    runs_loops: false,
    records_host_speed: true,
    has_solvers: false,
};

pub(crate) struct Cpu {
    pub description: Description,
    budget: Arc<Budget>,
}

impl Cpu {
    pub fn new(host: &Host, budget: Arc<Budget>) -> Self {
        let threads = rayon::current_num_threads() as u64;
        let total_memory = budget.total();
        let numbers = [
            ("address_bits", 64),
            ("available", 1),
            ("endian_little", 1),
            ("global_mem_size", total_memory),
            ("max_mem_alloc_size", total_memory),
            ("max_compute_units", threads),
        ];
        let texts = [("name", &host.processor), ("vendor", &host.vendor)];
        let description = Description {
            backend: BackendKind::Cpu,
            kind: DeviceKind::Cpu,
            ordinal: 0,
            backend_ordinal: 0,
            name: host.processor.clone(),
            platform: Platform {
                name: "Host".into(),
                vendor: "remgpu".into(),
                version: env!("CARGO_PKG_VERSION").into(),
                ..Platform::default()
            },
            toolkit: format!("{threads} threads"),
            compute_capability: None,
            uuid: None,
            total_memory,
            supports_double: true,
            has_matrix_routines: true,
            has_mixed_precision: true,
            capabilities: CAPABILITIES,
            implementations: vec![Implementation::Auto],
            languages: Vec::new(),
            properties: (numbers
                .into_iter()
                .map(|(name, number)| (name, Property::Number(number))))
            .chain(texts.map(|(name, text)| (name, Property::Text(text.clone()))))
            .collect(),
        };
        Self { description, budget }
    }
}

impl Backend for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn memory(&self) -> Arc<dyn Memory> {
        Arc::new(HostMemory::new(self.budget.clone(), None))
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        Ok(Box::new(CpuStream::default()))
    }
}

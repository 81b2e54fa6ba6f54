//! What a context is told of its own memory.

use remgpu_engine::Location;
use remgpu_proto::v1;

use super::Context;
use crate::describe::memory::{counters, totals};
use crate::fault::Result;

impl Context {
    /// May block.
    pub fn memory_info(&self, at: Location) -> Result<v1::GetMemoryInfoResponse> {
        // An overrun of the quota is for the supervisor to act on.
        let _ = self.measure_worker();
        let v1::LocationMemory { device, tenant, free_bytes, total_bytes, .. } =
            totals(&self.device.engine, &self.tenant.memory, at)?;
        Ok(v1::GetMemoryInfoResponse {
            context: counters(self.account.counters(at)),
            device,
            tenant,
            free_bytes,
            total_bytes,
            step_size_bytes: self.account.step(),
            driver_allocations: Some(self.account.driver_allocations(at)),
        })
    }
}

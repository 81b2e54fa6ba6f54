//! Factorisations and transforms: by the device's own libraries if they will, or else by the host's.

use super::{Lane, POLL_BEFORE_SLEEP};
use crate::error::Result;
use crate::host_libraries::HostTask;
use crate::op::Op;

impl Lane {
    /// It has finished when this returns. The operation's last allocation stands for the memory that
    /// the host's libraries take, and the others are those of its call to the device.
    pub(super) fn run_library(&mut self, op: &Op, task: &HostTask) -> Result<()> {
        self.catch_up(POLL_BEFORE_SLEEP)?;
        let Some((workspace, arrays)) = op.uses.split_last() else { return Ok(()) };
        if let Some((call, is_finite)) = &task.on_device
            && is_finite.read(0, 1)? != [0]
        {
            let memory = arrays.iter().map(|held| held.allocation.memory(None));
            let memory = memory.collect::<Result<Vec<_>>>()?;
            self.in_use.extend(arrays.iter().cloned());
            self.is_busy = true;
            let is_done = self.stream.run_library(call, &memory);
            self.catch_up(POLL_BEFORE_SLEEP)?;
            if is_done? {
                return Ok(());
            }
        }
        // Nothing can read or write it, so it needs no zeroing.
        if !workspace.allocation.reserve_from_cache(self.id) {
            workspace.allocation.reserve(self.id)?;
        }
        task.run()
    }
}

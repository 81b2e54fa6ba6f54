//! The matrix routines: by CLBlast, except where it does not behave as BLAS does.
//!
//! It takes scalars only by value, and lets NaN through a scalar of 0. Its trsm multiplies by
//! inverted blocks, which hides a zero pivot and is not backward stable. Its trmm and trmv fill a
//! triangle up with zeros, so that one infinity makes other rows NaN.

use opencl3::memory::CL_MEM_READ_WRITE;
use opencl3::types::CL_BLOCKING;

use super::clblast;
use super::queue::CommandQueue;
use super::raw::{Checked, enqueue};
use super::session::LazySession;
use crate::address::{address, pointer};
use crate::data_type::DataType;
use crate::error::Result;
use crate::kernels::{self, TriangularSystem};
use crate::task::dense::Dense;
use crate::task::{Coefficient, Packed, to_usize};

impl CommandQueue {
    pub fn run_dense(&mut self, session: &LazySession, task: &Dense, memory: &[u64]) -> Result<()> {
        let alpha = self.fetch(task.scalars[0], task.scale_type(), memory)?;
        let beta = self.fetch(task.scalars[1], task.scale_type(), memory)?;
        let is = |scalar: Packed<16>, real: f64| {
            let parts = task.scale_type().decode(&scalar.0).unwrap_or_default();
            parts[0] == real && parts[1..].iter().all(|&part| part == 0.0)
        };
        let adds_nothing = task.sizes[2] == 0 || is(alpha, 0.0);
        let triangular = TriangularSystem::of(task, memory, &session.geometry);
        // Taken first, so that a lack of memory leaves B as it was.
        let copy = match &triangular {
            Some(system) if !system.solves && !adds_nothing => {
                Some(session.buffer(CL_MEM_READ_WRITE, system.copy_bytes())?)
            }
            _ => None,
        };

        let factor = if triangular.is_some() { alpha } else { beta };
        let is_scaled_here = triangular.is_some() || adds_nothing || is(factor, 0.0);
        if is_scaled_here && !is(factor, 1.0) {
            let (program, launch) = kernels::scale_output(task, factor, memory, &session.geometry);
            self.launch(session, program, &[launch])?;
        }
        if adds_nothing {
            return Ok(());
        }
        let launches = match (triangular, &copy) {
            (None, _) => return self.run_clblast(session, task, [alpha, beta], memory),
            (Some(system), None) => system.solve(),
            // The driver keeps a released buffer until the work on it has finished.
            (Some(system), Some(copy)) => system.multiply(address(copy.raw)),
        };
        for (program, launch) in launches {
            self.launch(session, program, &[launch])?;
        }
        Ok(())
    }

    fn run_clblast(
        &mut self,
        session: &LazySession,
        task: &Dense,
        scalars: [Packed<16>; 2],
        memory: &[u64],
    ) -> Result<()> {
        session.precompiler.prepare(task);
        let queue = self.queue.raw;
        // SAFETY: the lane keeps the memory, and the checks give OpenCL only positive strides.
        unsafe {
            // The markers stand for however many kernels the routine is.
            let marker =
                || enqueue!(enqueue_marker_with_wait_list(queue)).checked("clEnqueueMarker");
            self.clblast.in_order(queue, || {
                self.events.push(marker()?);
                let outcome = clblast::enqueue(task, scalars, memory, queue);
                self.events.push(marker()?);
                outcome
            })
        }
    }

    /// Waits for the queue's work, if the scalar is on the device.
    fn fetch(
        &self,
        scalar: Coefficient,
        data_type: DataType,
        memory: &[u64],
    ) -> Result<Packed<16>> {
        let at = match scalar {
            Coefficient::Literal(value) => return Ok(value),
            Coefficient::Device(at) => at,
        };
        let mut value = Packed::new(&[]);
        let buffer = pointer(memory[at.allocation]);
        let bytes = to_usize(data_type.size());
        // SAFETY: the element is inside a live buffer, and the call blocks while it fills `value`.
        unsafe {
            enqueue!(enqueue_read_buffer(
                self.queue.raw,
                buffer,
                CL_BLOCKING,
                to_usize(at.offset),
                bytes,
                value.0.as_mut_ptr().cast()
            ))
        }
        .checked("clEnqueueReadBuffer")?;
        Ok(value)
    }
}

//! Runs passes of array expressions: in the interpreter or, once they are hot, in their own kernels.

use std::sync::Arc;

use parking_lot::Mutex;

use super::kernel_locks::KernelLock;
use super::queue::{CommandQueue, enqueue_launch};
use super::raw::{Checked, Owned, enqueue};
use super::session::{LazySession, kernel};
use crate::address::address;
use crate::array::{Pass, Program, block_threads};
use crate::description::{Description, DeviceKind};
use crate::error::Result;
use crate::kernels::array::{self, HotKernels};
use crate::kernels::{Dialect, Entry, GeneratedArgument};
use crate::task::Answer;

/// It holds its arguments, and so is locked from those to its launch.
struct ArrayKernel {
    kernel: Mutex<Owned>,
    lock: KernelLock,
}

/// One device's.
pub(super) struct ArrayKernels {
    threads: u64,
    /// Built at its first use. A failure leaves it empty, as the cause may pass.
    interpreter: Mutex<Option<Arc<ArrayKernel>>>,
    hot: Arc<HotKernels<ArrayKernel>>,
}

impl ArrayKernels {
    pub fn new(device: &Description) -> Self {
        // A driver for a CPU starts no other kernel while it compiles one.
        let hot = HotKernels::new(device.kind != DeviceKind::Cpu);
        Self { threads: block_threads(device), interpreter: Mutex::default(), hot }
    }
}

fn build(session: &LazySession, program: Option<&Program>) -> Result<ArrayKernel> {
    let source = array::source(Dialect::OpenCl, session.arrays.threads, program);
    let built = session.build_source(&source)?;
    let kernel = Mutex::new(kernel(&built, Entry::Main.name())?);
    Ok(ArrayKernel { kernel, lock: session.kernel_locks.of(|| source) })
}

fn interpreter(session: &LazySession) -> Result<Arc<ArrayKernel>> {
    match &mut *session.arrays.interpreter.lock() {
        Some(built) => Ok(built.clone()),
        unbuilt => Ok(unbuilt.insert(Arc::new(build(session, None)?)).clone()),
    }
}

impl CommandQueue {
    pub fn run_array(
        &mut self,
        session: &Arc<LazySession>,
        pass: &Pass,
        memory: &[u64],
    ) -> Result<()> {
        let owner = session.clone();
        let own = session.arrays.hot.get(pass, 1, move |program| build(&owner, Some(program)))?;
        let is_interpreted = own.is_none();
        let chosen = own.map_or_else(|| interpreter(session), Ok)?;
        // The driver keeps the plan and the kernel until the launch has finished.
        let plan =
            session.constant_buffer(bytemuck::cast_slice(&array::words(pass, is_interpreted)))?;
        let argument = GeneratedArgument::Memory(address(plan.raw));
        let launch =
            array::launch(pass, argument, address(self.answer.raw), memory, is_interpreted);
        let queue = self.queue.raw;
        // SAFETY: the buffer holds an `Answer`. The launch is this kernel's, and the lane keeps the
        // memory.
        unsafe {
            if pass.checks_indices() {
                let zero = [0u8];
                let bytes = size_of::<Answer>();
                let cleared = enqueue!(enqueue_fill_buffer(
                    queue,
                    self.answer.raw,
                    zero.as_ptr().cast(),
                    1,
                    0,
                    bytes
                ));
                self.events.push(cleared.checked("clEnqueueFillBuffer")?);
            }
            chosen.lock.in_order(queue, || {
                let launched = enqueue_launch(queue, chosen.kernel.lock().raw, &launch);
                self.events.push(session.acquired(launched, "launching a kernel")?);
                Ok(())
            })
        }
    }
}

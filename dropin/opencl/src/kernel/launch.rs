//! Running kernels.

use std::sync::Arc;

use opencl_sys::*;
use remgpu_client::proto::v1::{self, KernelAccess, argument::Kind};

use super::Kernel;
use super::arguments::Argument;
use crate::device::Device;
use crate::failure::{Result, require};
use crate::ffi::{Handle, In, Out};
use crate::memory::Storage;
use crate::queue::{Enqueue, Work};

/// A launch's sizes. Those that the program has left out are empty.
struct Range {
    global: Vec<u64>,
    local: Vec<u64>,
    offset: Vec<u64>,
}

impl Range {
    fn check(&self, kernel: &v1::Kernel, device: &Device) -> Result<()> {
        let mut work_items = 1u64;
        for (axis, global) in self.global.iter().enumerate() {
            let end = global.checked_add(self.offset.get(axis).copied().unwrap_or(0));
            work_items = work_items.saturating_mul(end.ok_or(CL_INVALID_GLOBAL_OFFSET)?);
        }
        require(i64::try_from(work_items).is_ok(), CL_INVALID_GLOBAL_WORK_SIZE)?;

        let required = &kernel.required_work_group_size;
        let local = if self.local.is_empty() { required } else { &self.local };
        if local.is_empty() {
            return Ok(());
        }
        let [local, global] = [local, &self.global]
            .map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)));
        let is_required = required.is_empty() || required[..] == local;
        let divides = (0..3).all(|axis| global[axis].is_multiple_of(local[axis]));
        let group = local.into_iter().fold(1, u64::saturating_mul);
        let is_allowed = (1..=kernel.max_work_group_size).contains(&group);
        require(is_required && divides && is_allowed, CL_INVALID_WORK_GROUP_SIZE)?;
        let fits =
            local.iter().zip(device.work_item_sizes()).all(|(&size, most)| size <= most as u64);
        require(fits, CL_INVALID_WORK_ITEM_SIZE)
    }
}

/// An argument as it was when its launch was enqueued.
enum Bound {
    Plain(Kind),
    Buffer(Arc<Storage>, usize),
    Image(Arc<Storage>),
}

impl Bound {
    fn on(self, place: usize) -> Result<v1::Argument> {
        let kind = match self {
            Self::Plain(kind) => kind,
            Self::Buffer(storage, offset) => Kind::UntypedBuffer(storage.element(place, offset)?),
            Self::Image(storage) => Kind::Image(storage.handle(place)?),
        };
        Ok(v1::Argument { kind: Some(kind) })
    }
}

fn launch(call: Enqueue, kernel: Handle, range: impl FnOnce() -> Result<Range>) -> Result<()> {
    let kernel = kernel.get::<Kernel>()?;
    let queue = &call.queue;
    queue.context.require_same(&kernel.program.context)?;
    let remote = kernel.on(queue.place).ok_or(CL_INVALID_PROGRAM_EXECUTABLE)?.clone();
    let range = range()?;

    let mut bound = Vec::new();
    let mut uses = Vec::new();
    for (argument, parameter) in kernel.arguments.lock().iter().zip(&remote.info.parameters) {
        let memory = match argument.as_ref().ok_or(CL_INVALID_KERNEL_ARGS)? {
            Argument::Plain(kind) => {
                bound.push(Bound::Plain(kind.clone()));
                continue;
            }
            Argument::Memory(memory) => memory.upgrade().ok_or(CL_INVALID_KERNEL_ARGS)?,
        };
        let is_aligned =
            memory.offset == 0 || memory.offset.is_multiple_of(queue.device().alignment());
        require(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
        bound.push(match memory.image {
            Some(_) => Bound::Image(memory.storage.clone()),
            None => Bound::Buffer(memory.storage.clone(), memory.offset),
        });
        let may_write =
            memory.flags.kernel_writes() && parameter.access() != KernelAccess::ReadOnly;
        uses.push((memory, may_write));
    }
    if range.global.is_empty() || range.global.contains(&0) {
        return call.submit(Work::nothing());
    }
    range.check(&remote.info, queue.device())?;
    let local_memory = queue.device().number(CL_DEVICE_LOCAL_MEM_SIZE) as u64;
    require(kernel.local_bytes(&remote) <= local_memory, CL_OUT_OF_RESOURCES)?;

    let timeout_seconds = Some(queue.context.links[queue.place].kernel_seconds);
    let untimed = !call.wants_event();
    let work = Work::on_device(move |port| {
        let arguments = bound.into_iter().map(|argument| argument.on(port.place));
        port.send(v1::LaunchKernelRequest {
            kernel: remote.info.handle,
            arguments: arguments.collect::<Result<_>>()?,
            global: range.global,
            local: range.local,
            offset: range.offset,
            timeout_seconds,
            untimed,
            ..Default::default()
        })
    });
    call.submit(uses.iter().fold(work, |work, (memory, may_write)| work.using(memory, *may_write)))
}

pub fn over_range(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: In<u64>,
    global: In<u64>,
    local: In<u64>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    launch(Enqueue::new(queue, CL_COMMAND_NDRANGE_KERNEL, count, waits, event)?, kernel, || {
        require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let [global, local, offset] =
            [global, local, offset].map(|sizes| sizes.values(dimensions as usize));
        Ok(Range { global, local, offset })
    })
}

pub fn task(
    queue: Handle,
    kernel: Handle,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let one = || Ok(Range { global: vec![1], local: vec![1], offset: Vec::new() });
    launch(Enqueue::new(queue, CL_COMMAND_TASK, count, waits, event)?, kernel, one)
}

//! Gives a client's kernel its arguments.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;

use cl3::sampler::{create_sampler, release_sampler};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, CL_FILTER_LINEAR, CL_FILTER_NEAREST};
use opencl3::memory::{create_sub_buffer, release_mem_object};

use super::image;
use super::raw::{Handle, Owned, Status};
use crate::address::pointer;
use crate::image::{ImageKind, Sampler};
use crate::task::{ImageRef, LaunchArgument, MemoryRef, Pixels, to_usize};

/// There are only twenty, so each is kept from its first use.
#[derive(Default)]
pub(super) struct Samplers(HashMap<Sampler, Owned>);

impl Samplers {
    fn get(&mut self, context: &Owned, sampler: Sampler) -> Status<Handle> {
        let slot = match self.0.entry(sampler) {
            Entry::Occupied(known) => return Ok(known.get().raw),
            Entry::Vacant(slot) => slot,
        };
        let Sampler { is_normalized, addressing, is_linear } = sampler;
        let filter = if is_linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
        let raw = create_sampler(context.raw, is_normalized.into(), addressing, filter)?;
        // SAFETY: it is a new sampler.
        Ok(slot.insert(unsafe { Owned::new(raw, release_sampler) }).raw)
    }
}

/// Gives one launch its buffers and images. Those made for it live on once it is queued.
pub(super) struct Objects<'a> {
    context: &'a Owned,
    memory: &'a [u64],
    made: Vec<Owned>,
}

impl<'a> Objects<'a> {
    /// # Safety
    /// The memory is alive and of this context, and whatever is asked for later lies inside it.
    pub unsafe fn new(context: &'a Owned, memory: &'a [u64]) -> Self {
        Self { context, memory, made: Vec::new() }
    }

    /// A buffer that starts at `at`.
    fn buffer(&mut self, at: MemoryRef, bytes: u64) -> Status<Handle> {
        let whole = pointer(self.memory[at.allocation]);
        if at.offset == 0 {
            return Ok(whole);
        }
        let region = [at.offset, bytes].map(to_usize);
        // SAFETY: `new`'s caller promised the range, and the result is a new buffer.
        let part = unsafe {
            let kind = CL_BUFFER_CREATE_TYPE_REGION;
            let raw = create_sub_buffer(whole, 0, kind, region.as_ptr().cast())?;
            Owned::new(raw, release_mem_object)
        };
        Ok(self.keep(part))
    }

    fn image(&mut self, ImageRef { at, shape }: ImageRef) -> Status<Handle> {
        if shape.format.kind != ImageKind::LineBuffer {
            return Ok(pointer(self.memory[at.allocation]));
        }
        let buffer = self.buffer(at, Pixels::all(shape).bytes())?;
        // SAFETY: the buffer has the image's bytes.
        let image = unsafe { image::create(self.context, shape, buffer)? };
        Ok(self.keep(image))
    }

    fn keep(&mut self, object: Owned) -> Handle {
        self.made.push_mut(object).raw
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        // An image goes before the buffer under it.
        self.made.reverse();
    }
}

/// # Safety
/// The kernel is alive, of the objects' context, and no other thread is using it.
pub(super) unsafe fn set(
    kernel: Handle,
    index: u32,
    argument: &LaunchArgument,
    objects: &mut Objects,
    samplers: &mut Samplers,
) -> Status<()> {
    // SAFETY: the caller's promise. The driver copies what it is pointed to.
    let set = |bytes, value| unsafe { set_kernel_arg(kernel, index, bytes, value) };
    let object: Handle = match *argument {
        LaunchArgument::Value(ref bytes) => return set(bytes.len(), bytes.as_ptr().cast()),
        LaunchArgument::Local { bytes } => return set(to_usize(bytes), ptr::null()),
        LaunchArgument::Null => ptr::null_mut(),
        LaunchArgument::Image(image) => objects.image(image)?,
        LaunchArgument::Sampler(sampler) => samplers.get(objects.context, sampler)?,
        LaunchArgument::Buffer { at, bytes } => objects.buffer(at, bytes)?,
    };
    set(size_of::<Handle>(), (&raw const object).cast())
}

//! Buffers and images.

mod area;
pub mod buffer;
pub mod buffer_commands;
mod flags;
pub mod formats;
pub mod image;
pub mod image_commands;
pub mod map;
pub mod rectangles;
mod storage;

use std::sync::{Arc, OnceLock};

use memmap2::MmapRaw;
use opencl_sys::*;
use parking_lot::Mutex;

pub use flags::Flags;
pub use storage::Storage;

use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, HostPointer, In, Info, Out};
use crate::object::{Kind, Shared};
use crate::queue::{Enqueue, Work};

pub struct Memory {
    pub context: Shared<Context>,
    pub flags: Flags,
    /// A part of a buffer shares the whole's.
    pub storage: Arc<Storage>,
    /// Where a part starts in its buffer.
    pub offset: usize,
    bytes: usize,
    pub image: Option<image::Shape>,
    /// The buffer that a part, or an image, is made from.
    parent: Option<Shared<Memory>>,
    /// The program's own memory, with `CL_MEM_USE_HOST_PTR`.
    host: HostPointer,
    /// Otherwise what maps go to, from the first of them.
    shadow: OnceLock<MmapRaw>,
    maps: Mutex<Vec<map::Mapping>>,
    properties: Vec<u64>,
}

impl Kind for Memory {
    const INVALID: i32 = CL_INVALID_MEM_OBJECT;
}

impl Memory {
    /// A whole buffer. The other kinds differ from it in a few fields.
    fn new(context: Shared<Context>, flags: Flags, storage: Arc<Storage>, bytes: usize) -> Self {
        Self {
            context,
            flags,
            storage,
            offset: 0,
            bytes,
            image: None,
            parent: None,
            host: HostPointer::NULL,
            shadow: OnceLock::new(),
            maps: Mutex::default(),
            properties: Vec::new(),
        }
    }

    /// Refuses bytes that are not all inside it.
    fn check_range(&self, offset: usize, bytes: usize) -> Result<()> {
        let end = offset.checked_add(bytes);
        require(bytes > 0 && end.is_some_and(|end| end <= self.bytes), CL_INVALID_VALUE)
    }
}

impl Enqueue {
    fn buffer(&self, handle: Handle) -> Result<Shared<Memory>> {
        Ok(Some(self.memory(handle)?)
            .filter(|memory| memory.image.is_none())
            .ok_or(CL_INVALID_MEM_OBJECT)?)
    }

    fn image(&self, handle: Handle) -> Result<(Shared<Memory>, image::Shape)> {
        let memory = self.memory(handle)?;
        let shape = memory.image.ok_or(CL_INVALID_MEM_OBJECT)?;
        Ok((memory, shape))
    }
}

/// OpenCL 3.0 defines no property of a memory object.
fn no_properties(given: In<u64>) -> Result<Vec<u64>> {
    let properties = given.properties();
    require(properties.len() <= 1, CL_INVALID_PROPERTY)?;
    Ok(properties)
}

pub fn info(
    memory: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let memory = memory.get::<Memory>()?;
    Answer::new(room, value, size).give(match name {
        CL_MEM_TYPE => memory.image.map_or(CL_MEM_OBJECT_BUFFER, |shape| shape.kind).into(),
        CL_MEM_FLAGS => memory.flags.bits().into(),
        CL_MEM_SIZE => memory.bytes.into(),
        CL_MEM_HOST_PTR => memory.host.address().into(),
        CL_MEM_MAP_COUNT => Info::count(memory.maps.lock().len()),
        CL_MEM_REFERENCE_COUNT => memory.references().into(),
        CL_MEM_CONTEXT => memory.context.handle().into(),
        CL_MEM_ASSOCIATED_MEMOBJECT => {
            memory.parent.as_ref().map_or(Handle::NULL, |parent| parent.handle()).into()
        }
        CL_MEM_OFFSET => memory.offset.into(),
        CL_MEM_USES_SVM_POINTER => false.into(),
        CL_MEM_PROPERTIES => memory.properties.iter().copied().collect(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

/// Nothing is kept on the host, so a move there does nothing.
pub fn migrate(
    queue: Handle,
    memory_count: u32,
    memories: In<Handle>,
    flags: u64,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Result<()> {
    let call = Enqueue::new(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, waits, event)?;
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    require(memory_count > 0 && flags & !known == 0, CL_INVALID_VALUE)?;
    let mut work = Work::nothing();
    for handle in memories.list(memory_count, CL_INVALID_VALUE)? {
        let memory = call.memory(handle)?;
        if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 {
            work = work.using(&memory, false);
        }
    }
    call.submit(work)
}

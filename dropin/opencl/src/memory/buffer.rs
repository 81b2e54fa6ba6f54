//! Making buffers, and parts of them.

use opencl_sys::*;

use super::storage::{Layout, Storage};
use super::{Flags, Memory, no_properties};
use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Handle, HostPointer, HostRows, In};
use crate::object::Object;

pub fn create(context: Handle, flags: u64, bytes: usize, host: HostPointer) -> Result<Handle> {
    create_with_properties(context, In::NOTHING, flags, bytes, host)
}

pub fn create_with_properties(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    bytes: usize,
    host: HostPointer,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    let properties = no_properties(properties)?;
    let flags = Flags::with_content(flags, host)?;
    let largest = context.largest(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    require((1..=largest).contains(&bytes), CL_INVALID_BUFFER_SIZE)?;
    let content = (host != HostPointer::NULL).then(|| HostRows::line(host, bytes));
    let storage = Storage::new(&context, Layout::Bytes(bytes), content)?;
    let plain = Memory::new(context, flags, storage, bytes);
    Ok(Object::new(Memory { host: flags.kept(host), properties, ..plain }).hand_out())
}

pub fn create_part(
    buffer: Handle,
    flags: u64,
    kind: u32,
    region: In<cl_buffer_region>,
) -> Result<Handle> {
    let whole = buffer.get::<Memory>()?;
    require(whole.image.is_none() && whole.parent.is_none(), CL_INVALID_MEM_OBJECT)?;
    let flags = whole.flags.narrowed(flags)?;
    require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
    let cl_buffer_region { origin: offset, size: bytes } = region.get().ok_or(CL_INVALID_VALUE)?;
    require(bytes > 0, CL_INVALID_BUFFER_SIZE)?;
    whole.check_range(offset, bytes)?;
    let is_aligned =
        whole.context.devices.iter().any(|device| offset.is_multiple_of(device.alignment()));
    require(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET)?;
    let host = flags.kept(whole.host.plus(offset));
    let plain = Memory::new(whole.context.clone(), flags, whole.storage.clone(), bytes);
    Ok(Object::new(Memory { offset, host, parent: Some(whole), ..plain }).hand_out())
}

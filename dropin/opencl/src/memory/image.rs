//! Making images, and their shapes.

use opencl_sys::*;

use super::storage::{Layout, Storage};
use super::{Flags, Memory, formats, no_properties};
use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, HostPointer, HostRows, In, Out};
use crate::object::{Object, Shared};

#[derive(Clone, Copy)]
pub struct Shape {
    pub kind: u32,
    pub(super) format: cl_image_format,
    pub(super) pixel_bytes: usize,
    /// As a command's region counts: an array's layers are the axis after its images' last.
    pub(super) size: [usize; 3],
    /// Of its pixels in the host's memory, along y and z.
    pub(super) pitches: [usize; 2],
}

/// A `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Description {
    kind: u32,
    width: usize,
    height: usize,
    depth: usize,
    layers: usize,
    pitches: [usize; 2],
    mip_levels: u32,
    samples: u32,
    buffer: usize,
}

impl Description {
    /// Its size along each axis that it has, with the query for the limit of that.
    fn axes(&self) -> Vec<(usize, u32)> {
        let width = (self.width, CL_DEVICE_IMAGE2D_MAX_WIDTH);
        let height = (self.height, CL_DEVICE_IMAGE2D_MAX_HEIGHT);
        let layers = (self.layers, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D => vec![width],
            CL_MEM_OBJECT_IMAGE1D_BUFFER => vec![(self.width, CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)],
            CL_MEM_OBJECT_IMAGE1D_ARRAY => vec![width, layers],
            CL_MEM_OBJECT_IMAGE2D => vec![width, height],
            CL_MEM_OBJECT_IMAGE2D_ARRAY => vec![width, height, layers],
            _ => vec![
                (self.width, CL_DEVICE_IMAGE3D_MAX_WIDTH),
                (self.height, CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                (self.depth, CL_DEVICE_IMAGE3D_MAX_DEPTH),
            ],
        }
    }

    fn shape(&self, context: &Object<Context>, format: cl_image_format) -> Result<Shape> {
        let is_plain = self.mip_levels == 0 && self.samples == 0;
        let has_buffer = self.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER;
        let is_valid = formats::is_kind(self.kind) && is_plain && has_buffer == (self.buffer != 0);
        require(is_valid, CL_INVALID_IMAGE_DESCRIPTOR)?;
        let mut size = [1; 3];
        for (axis, (extent, limit)) in self.axes().into_iter().enumerate() {
            require((1..=context.largest(limit)).contains(&extent), CL_INVALID_IMAGE_SIZE)?;
            size[axis] = extent;
        }
        let pixel_bytes = formats::pixel_bytes(context, self.kind, format)?;
        let shape = Shape { kind: self.kind, format, pixel_bytes, size, pitches: [0; 2] };
        let pitches = shape.host_pitches(size, self.pitches).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        Ok(Shape { pitches, ..shape })
    }
}

impl Shape {
    /// Turns a call's row pitch and slice pitch into steps along y and z, if the region fits them.
    pub(super) fn host_pitches(
        self,
        region: [usize; 3],
        [row, slice]: [usize; 2],
    ) -> Option<[usize; 2]> {
        let given = |pitch, least| {
            Some(if pitch == 0 { least } else { pitch }).filter(|&pitch| pitch >= least)
        };
        let row = given(row, region[0] * self.pixel_bytes)?;
        // OpenCL calls the step from one line of an array to the next a slice.
        let y = if self.kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { given(slice, row)? } else { row };
        let plane = y.checked_mul(region[1])?;
        let z = if self.has_planes() { given(slice, plane)? } else { plane };
        z.checked_mul(region[2]).map(|_| [y, z])
    }

    fn has_planes(self) -> bool {
        [CL_MEM_OBJECT_IMAGE3D, CL_MEM_OBJECT_IMAGE2D_ARRAY].contains(&self.kind)
    }

    /// The reverse of `host_pitches`, for its own pixels. A kind without slices has a pitch of 0.
    pub(super) fn reported_pitches(self) -> [usize; 2] {
        let [y, z] = self.pitches;
        match self.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => [y, y],
            _ if self.has_planes() => [y, z],
            _ => [y, 0],
        }
    }

    /// Pixels in the host's memory, from `start` on.
    pub(super) fn host_rows(
        self,
        start: HostPointer,
        [width, rows, slices]: [usize; 3],
    ) -> HostRows {
        HostRows { start, pitches: self.pitches, size: [width * self.pixel_bytes, rows, slices] }
    }

    /// A command's origin and region, which must be inside it.
    pub(super) fn pixels(self, origin: In<usize>, region: In<usize>) -> Result<[[usize; 3]; 2]> {
        let (origin, region) =
            origin.array::<3>().zip(region.array::<3>()).ok_or(CL_INVALID_VALUE)?;
        let fits = |axis: usize| {
            (1..=self.size[axis].saturating_sub(origin[axis])).contains(&region[axis])
        };
        require((0..3).all(fits), CL_INVALID_VALUE)?;
        Ok([origin, region])
    }

    fn bytes(self) -> usize {
        self.pitches[1] * self.size[2]
    }
}

fn over_buffer(
    context: Shared<Context>,
    flags: u64,
    shape: Shape,
    buffer: Handle,
) -> Result<Memory> {
    let is_fit = |buffer: &Shared<Memory>| {
        buffer.image.is_none() && buffer.context.require_same(&context).is_ok()
    };
    let buffer = buffer.get().ok().filter(is_fit).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let flags = buffer.flags.narrowed(flags)?;
    require(shape.bytes() <= buffer.bytes, CL_INVALID_IMAGE_SIZE)?;
    let layout = Layout::InBuffer(shape, buffer.storage.clone(), buffer.offset);
    let storage = Storage::new(&context, layout, None)?;
    Ok(Memory {
        host: buffer.host,
        parent: Some(buffer),
        ..Memory::new(context, flags, storage, shape.bytes())
    })
}

fn new(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    format: In<cl_image_format>,
    description: Option<Description>,
    host: HostPointer,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    let properties = no_properties(properties)?;
    let own_flags = Flags::with_content(flags, host)?;
    require(context.largest(CL_DEVICE_IMAGE_SUPPORT) != 0, CL_INVALID_OPERATION)?;
    let format = format.get().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let description = description.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let has_content = host != HostPointer::NULL;
    require(has_content || description.pitches == [0; 2], CL_INVALID_IMAGE_DESCRIPTOR)?;
    let shape = description.shape(&context, format)?;
    let plain = if shape.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER {
        over_buffer(context, flags, shape, Handle(description.buffer))?
    } else {
        let content = has_content.then(|| shape.host_rows(host, shape.size));
        let storage = Storage::new(&context, Layout::Image(shape), content)?;
        Memory {
            host: own_flags.kept(host),
            ..Memory::new(context, own_flags, storage, shape.bytes())
        }
    };
    Ok(Object::new(Memory { image: Some(shape), properties, ..plain }).hand_out())
}

pub fn create_with_properties(
    context: Handle,
    properties: In<u64>,
    flags: u64,
    format: In<cl_image_format>,
    description: In<Description>,
    host: HostPointer,
) -> Result<Handle> {
    new(context, properties, flags, format, description.get(), host)
}

pub fn create(
    context: Handle,
    flags: u64,
    format: In<cl_image_format>,
    description: In<Description>,
    host: HostPointer,
) -> Result<Handle> {
    new(context, In::NOTHING, flags, format, description.get(), host)
}

pub fn create_2d(
    context: Handle,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: HostPointer,
) -> Result<Handle> {
    let kind = CL_MEM_OBJECT_IMAGE2D;
    let description =
        Description { kind, width, height, pitches: [row_pitch, 0], ..Default::default() };
    create_as_in_1_1(context, flags, format, description, host)
}

pub fn create_3d(
    context: Handle,
    flags: u64,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: HostPointer,
) -> Result<Handle> {
    let kind = CL_MEM_OBJECT_IMAGE3D;
    let pitches = [row_pitch, slice_pitch];
    let description = Description { kind, width, height, depth, pitches, ..Default::default() };
    create_as_in_1_1(context, flags, format, description, host)
}

/// Those calls have no descriptor to blame for a pitch.
fn create_as_in_1_1(
    context: Handle,
    flags: u64,
    format: In<cl_image_format>,
    description: Description,
    host: HostPointer,
) -> Result<Handle> {
    new(context, In::NOTHING, flags, format, Some(description), host).map_err(|failure| {
        match failure.code {
            CL_INVALID_IMAGE_DESCRIPTOR => CL_INVALID_IMAGE_SIZE.into(),
            _ => failure,
        }
    })
}

pub fn info(image: Handle, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result<()> {
    let image = image.get::<Memory>()?;
    let shape = image.image.ok_or(CL_INVALID_MEM_OBJECT)?;
    let [width, y, z] = shape.size;
    let [height, depth, layers] = match shape.kind {
        CL_MEM_OBJECT_IMAGE1D_ARRAY => [0, 0, y],
        CL_MEM_OBJECT_IMAGE2D => [y, 0, 0],
        CL_MEM_OBJECT_IMAGE2D_ARRAY => [y, 0, z],
        CL_MEM_OBJECT_IMAGE3D => [y, z, 0],
        _ => [0; 3],
    };
    let cl_image_format { image_channel_order, image_channel_data_type } = shape.format;
    Answer::new(room, value, size).give(match name {
        CL_IMAGE_FORMAT => [image_channel_order, image_channel_data_type].into_iter().collect(),
        CL_IMAGE_ELEMENT_SIZE => shape.pixel_bytes.into(),
        CL_IMAGE_ROW_PITCH => shape.reported_pitches()[0].into(),
        CL_IMAGE_SLICE_PITCH => shape.reported_pitches()[1].into(),
        CL_IMAGE_WIDTH => width.into(),
        CL_IMAGE_HEIGHT => height.into(),
        CL_IMAGE_DEPTH => depth.into(),
        CL_IMAGE_ARRAY_SIZE => layers.into(),
        CL_IMAGE_BUFFER => {
            image.parent.as_ref().map_or(Handle::NULL, |buffer| buffer.handle()).into()
        }
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0u32.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

//! Samplers. The server takes one by value, with each launch.

use opencl_sys::*;
use remgpu_client::proto::v1;

use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, In, Out};
use crate::object::{Kind, Object, Shared};

pub struct Sampler {
    pub context: Shared<Context>,
    pub settings: v1::Sampler,
    properties: Vec<u64>,
}

impl Kind for Sampler {
    const INVALID: i32 = CL_INVALID_SAMPLER;
}

fn new(
    context: Handle,
    [normalized_coordinates, addressing, filter]: [u32; 3],
    properties: Vec<u64>,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    require(context.largest(CL_DEVICE_IMAGE_SUPPORT) != 0, CL_INVALID_OPERATION)?;
    require(normalized_coordinates <= CL_TRUE, CL_INVALID_VALUE)?;
    require(
        (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing),
        CL_INVALID_VALUE,
    )?;
    require([CL_FILTER_NEAREST, CL_FILTER_LINEAR].contains(&filter), CL_INVALID_VALUE)?;
    let settings = v1::Sampler {
        normalized_coordinates: normalized_coordinates == CL_TRUE,
        addressing: addressing.cast_signed(),
        linear_filter: filter == CL_FILTER_LINEAR,
    };
    Ok(Object::new(Sampler { context, settings, properties }).hand_out())
}

pub fn create(
    context: Handle,
    normalized_coordinates: u32,
    addressing: u32,
    filter: u32,
) -> Result<Handle> {
    new(context, [normalized_coordinates, addressing, filter], Vec::new())
}

pub fn create_with_properties(context: Handle, properties: In<u64>) -> Result<Handle> {
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    let properties = properties.properties();
    let mut given = [None; 3];
    for &[name, value] in properties.as_chunks().0 {
        let place = names.iter().position(|&known| u64::from(known) == name);
        let value = u32::try_from(value).map_err(|_| CL_INVALID_VALUE)?;
        let earlier = given[place.ok_or(CL_INVALID_VALUE)?].replace(value);
        require(earlier.is_none(), CL_INVALID_VALUE)?;
    }
    let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    new(context, [0, 1, 2].map(|place| given[place].unwrap_or(defaults[place])), properties)
}

pub fn info(
    sampler: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let sampler = sampler.get::<Sampler>()?;
    let v1::Sampler { normalized_coordinates, addressing, linear_filter } = sampler.settings;
    Answer::new(room, value, size).give(match name {
        CL_SAMPLER_REFERENCE_COUNT => sampler.references().into(),
        CL_SAMPLER_CONTEXT => sampler.context.handle().into(),
        CL_SAMPLER_NORMALIZED_COORDS => normalized_coordinates.into(),
        CL_SAMPLER_ADDRESSING_MODE => addressing.into(),
        CL_SAMPLER_FILTER_MODE if linear_filter => CL_FILTER_LINEAR.into(),
        CL_SAMPLER_FILTER_MODE => CL_FILTER_NEAREST.into(),
        CL_SAMPLER_PROPERTIES => sampler.properties.iter().copied().collect(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

//! Contexts. Within one, a device is known by its place in the context's list.

use std::sync::Arc;

use opencl_sys::*;
use parking_lot::Mutex;

use crate::device::{self, Device};
use crate::failure::{Failure, Result, require};
use crate::ffi::{Answer, ErrorCallback, Handle, In, Info, Out, UserData};
use crate::object::{Kind, Object, Shared};
use crate::platform::Platform;
use crate::server::Link;

pub type ErrorListener = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub devices: Vec<Shared<Device>>,
    /// One for each device.
    pub links: Vec<Arc<Link>>,
    pub on_error: ErrorListener,
    /// With several devices, held from moving a command's memory to its device until it is sent.
    pub migration: Arc<Mutex<()>>,
    properties: Vec<u64>,
}

impl Kind for Context {
    const INVALID: i32 = CL_INVALID_CONTEXT;
}

impl Object<Context> {
    pub fn place_of(&self, device: Handle) -> Result<usize> {
        Ok(self.devices.iter().position(|own| own.handle() == device).ok_or(CL_INVALID_DEVICE)?)
    }

    /// Objects of two contexts cannot be used together.
    pub fn require_same(&self, other: &Self) -> Result<()> {
        require(self.handle() == other.handle(), CL_INVALID_CONTEXT)
    }

    /// The largest of its devices' answers to a query.
    pub fn largest(&self, query: u32) -> usize {
        self.devices.iter().map(|device| device.number(query)).max().unwrap_or(0)
    }
}

fn checked_properties(given: In<u64>) -> Result<Vec<u64>> {
    let properties = given.properties();
    let pairs = properties.as_chunks().0;
    for (index, &[name, value]) in pairs.iter().enumerate() {
        require(pairs[..index].iter().all(|&[earlier, _]| earlier != name), CL_INVALID_PROPERTY)?;
        match isize::try_from(name) {
            Ok(CL_CONTEXT_PLATFORM) => {
                Handle(usize::try_from(value).unwrap_or(0)).get::<Platform>()?;
            }
            Ok(CL_CONTEXT_INTEROP_USER_SYNC) => require(value <= 1, CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY.into()),
        }
    }
    Ok(properties)
}

fn open(
    properties: Vec<u64>,
    devices: Vec<Shared<Device>>,
    on_error: ErrorListener,
) -> Result<Handle> {
    let links = devices.iter().map(|device| device.served.link()).collect::<Result<_, _>>();
    let links = links.map_err(|cause| Failure::because(CL_DEVICE_NOT_AVAILABLE, cause))?;
    let migration = Arc::default();
    Ok(Object::new(Context { devices, links, on_error, migration, properties }).hand_out())
}

pub fn create(
    properties: In<u64>,
    count: u32,
    listed: In<Handle>,
    callback: ErrorCallback,
    data: UserData,
) -> Result<Handle> {
    let properties = checked_properties(properties)?;
    let on_error = Arc::new(callback.with(data)?);
    require(count > 0, CL_INVALID_VALUE)?;
    let mut devices = Vec::<Shared<Device>>::new();
    for handle in listed.list(count, CL_INVALID_VALUE)? {
        if devices.iter().all(|earlier| earlier.handle() != handle) {
            devices.push(handle.get()?);
        }
    }
    open(properties, devices, on_error)
}

pub fn create_from_type(
    properties: In<u64>,
    wanted: u64,
    callback: ErrorCallback,
    data: UserData,
) -> Result<Handle> {
    let properties = checked_properties(properties)?;
    let on_error = Arc::new(callback.with(data)?);
    open(properties, device::of_type(wanted)?, on_error)
}

pub fn info(
    context: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let context = context.get::<Context>()?;
    Answer::new(room, value, size).give(match name {
        CL_CONTEXT_REFERENCE_COUNT => context.references().into(),
        CL_CONTEXT_NUM_DEVICES => Info::count(context.devices.len()),
        CL_CONTEXT_DEVICES => context.devices.iter().map(|device| device.handle()).collect(),
        CL_CONTEXT_PROPERTIES => context.properties.iter().copied().collect(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

//! The server's OpenCL devices.

mod answers;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use opencl_sys::*;
use parking_lot::Mutex;

use crate::failure::{Failure, Result, require};
use crate::ffi::{Answer, Handle, Info, Out};
use crate::object::{Kind, Object, Shared};
use crate::platform::Platform;
use crate::server::{self, ServedDevice};

pub struct Device {
    pub served: ServedDevice,
    answers: BTreeMap<u32, Info>,
}

impl Kind for Device {
    const INVALID: i32 = CL_INVALID_DEVICE;
}

impl Device {
    /// The answer to a query that gives one number, or 0.
    pub fn number(&self, query: u32) -> usize {
        let bytes = self.answers.get(&query).map_or(&[][..], |answer| &answer.0);
        bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// The most work-items that a group has along each axis.
    pub fn work_item_sizes(&self) -> impl Iterator<Item = usize> {
        let answer = self.answers.get(&CL_DEVICE_MAX_WORK_ITEM_SIZES);
        answer
            .into_iter()
            .flat_map(|sizes| sizes.0.as_chunks().0)
            .copied()
            .map(usize::from_ne_bytes)
    }

    /// A part of a buffer must start at a multiple of this.
    pub fn alignment(&self) -> usize {
        (self.number(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8).max(1)
    }
}

/// The server is asked until it has answered once.
fn all() -> Result<&'static [Shared<Device>]> {
    static DEVICES: OnceLock<Vec<Shared<Device>>> = OnceLock::new();
    static ASKING: Mutex<()> = Mutex::new(());
    let _alone = ASKING.lock();
    if let Some(devices) = DEVICES.get() {
        return Ok(devices);
    }
    let found = server::devices().map_err(|cause| Failure::because(CL_DEVICE_NOT_FOUND, cause))?;
    let device = |(served, real)| Object::new(Device { served, answers: answers::honoured(real) });
    Ok(DEVICES.get_or_init(|| found.into_iter().map(device).collect()))
}

/// There is at least one.
pub fn of_type(wanted: u64) -> Result<Vec<Shared<Device>>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    let is_valid = wanted == CL_DEVICE_TYPE_ALL || wanted != 0 && wanted & !known == 0;
    require(is_valid, CL_INVALID_DEVICE_TYPE)?;
    let is_wanted = |&(place, device): &(usize, &Shared<Device>)| {
        let default = if place == 0 { CL_DEVICE_TYPE_DEFAULT } else { 0 };
        (device.number(CL_DEVICE_TYPE) as u64 & !CL_DEVICE_TYPE_DEFAULT | default) & wanted != 0
    };
    let found = all()?.iter().enumerate().filter(is_wanted);
    let found: Vec<_> = found.map(|(_, device)| device.clone()).collect();
    require(!found.is_empty(), CL_DEVICE_NOT_FOUND)?;
    Ok(found)
}

pub fn ids(
    platform: Handle,
    wanted: u64,
    room: u32,
    devices: Out<Handle>,
    count: Out<u32>,
) -> Result<()> {
    platform.get::<Platform>()?;
    require(if devices.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
    let found = of_type(wanted).inspect_err(|_| count.set(0))?;
    devices.set_list(room, count, &Vec::from_iter(found.iter().map(|device| device.handle())))
}

pub fn info(
    device: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let device = device.get::<Device>()?;
    Answer::new(room, value, size).give(device.answers.get(&name).ok_or(CL_INVALID_VALUE)?.clone())
}

/// A root device counts no references.
pub fn check(device: Handle) -> Result<()> {
    device.get::<Device>().map(drop)
}

//! The one platform. Its own queries never reach the server.

use std::sync::LazyLock;

use opencl_sys::*;

use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, Info, Out};
use crate::object::{Kind, Object, Shared};

/// Servers know the platform by this, and do not serve its devices.
const NAME: &str = "remgpu";
pub const VERSION: &str = concat!("OpenCL 3.0 remgpu ", env!("CARGO_PKG_VERSION"));
pub const NUMERIC_VERSION: u32 = 3 << 22;
const EXTENSION: &str = "cl_khr_icd";

pub struct Platform;

impl Kind for Platform {
    const INVALID: i32 = CL_INVALID_PLATFORM;
}

static PLATFORM: LazyLock<Shared<Platform>> = LazyLock::new(|| Object::new(Platform));

pub fn handle() -> Handle {
    PLATFORM.handle()
}

/// A `cl_name_version`.
pub fn versioned(name: &str, version: u32) -> Info {
    let mut padded = name.as_bytes().to_vec();
    padded.truncate(CL_NAME_VERSION_MAX_NAME_SIZE - 1);
    padded.resize(CL_NAME_VERSION_MAX_NAME_SIZE, 0);
    [version.into(), Info(padded)].into_iter().collect()
}

/// An installed driver stays out of the way of programs that have not been given a server.
pub fn ids(room: u32, platforms: Out<Handle>, count: Out<u32>) -> Result<()> {
    require(!platforms.is_null() || !count.is_null(), CL_INVALID_VALUE)?;
    if std::env::var_os("REMGPU_SERVER").is_none_or(|server| server.is_empty()) {
        count.set(0);
        return Err(CL_PLATFORM_NOT_FOUND_KHR.into());
    }
    platforms.set_list(room, count, &[handle()])
}

pub fn info(
    platform: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    platform.get::<Platform>()?;
    Answer::new(room, value, size).give(match name {
        CL_PLATFORM_PROFILE => "FULL_PROFILE".into(),
        CL_PLATFORM_VERSION => VERSION.into(),
        CL_PLATFORM_NUMERIC_VERSION => NUMERIC_VERSION.into(),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => NAME.into(),
        CL_PLATFORM_EXTENSIONS => EXTENSION.into(),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => versioned(EXTENSION, 1 << 22),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => 0u64.into(),
        CL_PLATFORM_ICD_SUFFIX_KHR => "REMGPU".into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

/// It is only a hint.
pub fn unload_compiler() -> Result<()> {
    Ok(())
}

pub fn unload_own_compiler(platform: Handle) -> Result<()> {
    platform.get::<Platform>().map(drop)
}

//! What a program tells of itself and its builds.

use opencl_sys::*;
use remgpu_client::proto::v1::BuildProduct;

use super::Program;
use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, Info, Out};

impl Program {
    /// For each of its devices. One without a binary has no bytes.
    fn binaries<T>(&self, read: impl Fn(&[u8]) -> T) -> Result<Vec<T>> {
        let of_place = |&place| match self.build_on(place).built {
            Some(built) => built.binary().map(&read),
            None => Ok(read(&[])),
        };
        self.places.iter().map(of_place).collect()
    }
}

pub fn info(
    program: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let program = program.get::<Program>()?;
    let answer = Answer::new(room, value, size);
    let kernels = || program.executables().map(|built| built[0].1.info.kernels.clone());
    let devices = program.places.iter().map(|&place| program.context.devices[place].handle());
    let info = match name {
        CL_PROGRAM_REFERENCE_COUNT => program.references().into(),
        CL_PROGRAM_CONTEXT => program.context.handle().into(),
        CL_PROGRAM_NUM_DEVICES => Info::count(program.places.len()),
        CL_PROGRAM_DEVICES => devices.collect(),
        CL_PROGRAM_SOURCE => program.source().unwrap_or_default().into(),
        CL_PROGRAM_IL => Info(Vec::new()),
        CL_PROGRAM_BINARY_SIZES => program.binaries(<[u8]>::len)?.into_iter().collect(),
        CL_PROGRAM_BINARIES => {
            answer.measure(program.places.len() * size_of::<usize>())?;
            let destinations = value.destinations(program.places.len());
            for (to, binary) in destinations.into_iter().zip(program.binaries(<[u8]>::to_vec)?) {
                to.set_all(&binary);
            }
            return Ok(());
        }
        CL_PROGRAM_NUM_KERNELS => kernels()?.len().into(),
        CL_PROGRAM_KERNEL_NAMES => kernels()?.join(";").as_str().into(),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            false.into()
        }
        _ => return Err(CL_INVALID_VALUE.into()),
    };
    answer.give(info)
}

pub fn build_info(
    program: Handle,
    device: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let program = program.get::<Program>()?;
    let place = program.context.place_of(device)?;
    require(program.places.contains(&place), CL_INVALID_DEVICE)?;
    let build = program.build_on(place);
    let binary_type = match build.built.map(|built| built.info.product()) {
        Some(BuildProduct::Object) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        Some(BuildProduct::Library) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
        Some(_) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        None => CL_PROGRAM_BINARY_TYPE_NONE,
    };
    Answer::new(room, value, size).give(match name {
        CL_PROGRAM_BUILD_STATUS => build.status.into(),
        CL_PROGRAM_BUILD_OPTIONS => build.options.as_str().into(),
        CL_PROGRAM_BUILD_LOG => build.log.as_str().into(),
        CL_PROGRAM_BINARY_TYPE => binary_type.into(),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => 0usize.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

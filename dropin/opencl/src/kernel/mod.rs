//! Kernels. Their arguments stay here, and travel with each launch.

pub mod arguments;
pub mod launch;

use std::sync::Arc;

use opencl_sys::*;
use parking_lot::Mutex;
use remgpu_client::proto::v1;

use crate::failure::{Result, require};
use crate::ffi::{Answer, Handle, Info, Out, Text};
use crate::object::{Kind, Object, Shared};
use crate::program::{Program, RemoteKernel};
use arguments::Argument;

pub struct Kernel {
    program: Shared<Program>,
    /// Keeps the program from being built again.
    _attached: Arc<()>,
    /// With each one's device's place. There is at least one.
    remotes: Vec<(usize, Arc<RemoteKernel>)>,
    arguments: Mutex<Vec<Option<Argument>>>,
}

impl Kind for Kernel {
    const INVALID: i32 = CL_INVALID_KERNEL;
}

impl Kernel {
    fn new(program: &Shared<Program>, name: &str) -> Result<Shared<Self>> {
        let executables = program.executables()?;
        let remotes = executables.iter().map(|(place, built)| Ok((*place, built.kernel(name)?)));
        let remotes = remotes.collect::<Result<Vec<_>>>()?;
        let kinds = |remote: &RemoteKernel| {
            Vec::from_iter(remote.info.parameters.iter().map(|each| each.kind))
        };
        let first = kinds(&remotes[0].1);
        require(
            remotes.iter().all(|(_, remote)| kinds(remote) == first),
            CL_INVALID_KERNEL_DEFINITION,
        )?;
        Ok(Object::new(Self {
            program: program.clone(),
            _attached: program.attached.clone(),
            remotes,
            arguments: Mutex::new(vec![None; first.len()]),
        }))
    }

    /// What is the same on all its devices.
    fn signature(&self) -> &v1::Kernel {
        &self.remotes[0].1.info
    }

    fn parameter(&self, index: u32) -> Result<&v1::Parameter> {
        Ok(self.signature().parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?)
    }

    fn on(&self, place: usize) -> Option<&Arc<RemoteKernel>> {
        self.remotes.iter().find(|(own, _)| *own == place).map(|(_, remote)| remote)
    }

    /// What it declares, and what its arguments ask for.
    fn local_bytes(&self, remote: &RemoteKernel) -> u64 {
        let arguments = self.arguments.lock();
        let asked = arguments.iter().flatten().map(Argument::local_bytes);
        asked.fold(remote.info.local_bytes, u64::saturating_add)
    }
}

pub fn create(program: Handle, name: Text) -> Result<Handle> {
    let program = program.get::<Program>()?;
    Ok(Kernel::new(&program, &name.get().ok_or(CL_INVALID_VALUE)?)?.hand_out())
}

pub fn create_all(program: Handle, room: u32, kernels: Out<Handle>, count: Out<u32>) -> Result<()> {
    let program = program.get::<Program>()?;
    let names = program.executables()?[0].1.info.kernels.clone();
    if !kernels.is_null() {
        require(room as usize >= names.len(), CL_INVALID_VALUE)?;
        let made =
            names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<Vec<_>>>()?;
        kernels.set_all(&Vec::from_iter(made.iter().map(Object::hand_out)));
    }
    count.set(u32::try_from(names.len()).unwrap_or(u32::MAX));
    Ok(())
}

pub fn duplicate(kernel: Handle) -> Result<Handle> {
    let kernel = kernel.get::<Kernel>()?;
    let copy = Kernel::new(&kernel.program, &kernel.signature().name)?;
    copy.arguments.lock().clone_from(&kernel.arguments.lock());
    Ok(copy.hand_out())
}

pub fn info(
    kernel: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let kernel = kernel.get::<Kernel>()?;
    let signature = kernel.signature();
    Answer::new(room, value, size).give(match name {
        CL_KERNEL_FUNCTION_NAME => signature.name.as_str().into(),
        CL_KERNEL_NUM_ARGS => Info::count(signature.parameters.len()),
        CL_KERNEL_REFERENCE_COUNT => kernel.references().into(),
        CL_KERNEL_CONTEXT => kernel.program.context.handle().into(),
        CL_KERNEL_PROGRAM => kernel.program.handle().into(),
        CL_KERNEL_ATTRIBUTES => signature.attributes.as_str().into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

pub fn argument_info(
    kernel: Handle,
    index: u32,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let kernel = kernel.get::<Kernel>()?;
    let parameter = kernel.parameter(index)?;
    require(kernel.program.describes_arguments(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE)?;
    Answer::new(room, value, size).give(match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => parameter.address_qualifier.into(),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => parameter.access_qualifier.into(),
        CL_KERNEL_ARG_TYPE_NAME => parameter.type_name.as_str().into(),
        CL_KERNEL_ARG_TYPE_QUALIFIER => parameter.type_qualifiers.into(),
        CL_KERNEL_ARG_NAME => parameter.name.as_str().into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

pub fn work_group_info(
    kernel: Handle,
    device: Handle,
    name: u32,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result<()> {
    let kernel = kernel.get::<Kernel>()?;
    let remote = match &kernel.remotes[..] {
        [(_, only)] if device == Handle::NULL => only,
        _ => kernel.on(kernel.program.context.place_of(device)?).ok_or(CL_INVALID_DEVICE)?,
    };
    let required = |axis| remote.info.required_work_group_size.get(axis).copied().unwrap_or(0u64);
    // A `size_t` has 64 bits wherever remgpu runs.
    Answer::new(room, value, size).give(match name {
        CL_KERNEL_WORK_GROUP_SIZE => remote.info.max_work_group_size.into(),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => (0..3).map(required).collect(),
        CL_KERNEL_LOCAL_MEM_SIZE => kernel.local_bytes(remote).into(),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            remote.info.preferred_work_group_multiple.into()
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => remote.info.private_bytes.into(),
        _ => return Err(CL_INVALID_VALUE.into()),
    })
}

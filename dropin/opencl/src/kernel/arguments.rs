//! Checking and keeping a kernel's arguments.

use std::sync::{Arc, Weak};

use opencl_sys::*;
use remgpu_client::proto::v1::{self, KernelAccess, ParameterKind, argument::Kind};

use super::Kernel;
use crate::failure::{Result, require};
use crate::ffi::{Handle, In};
use crate::memory::Memory;
use crate::object::Object;
use crate::sampler::Sampler;

const IMAGE_TYPES: [(&str, u32); 6] = [
    ("image1d_t", CL_MEM_OBJECT_IMAGE1D),
    ("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY),
    ("image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER),
    ("image2d_t", CL_MEM_OBJECT_IMAGE2D),
    ("image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY),
    ("image3d_t", CL_MEM_OBJECT_IMAGE3D),
];

#[derive(Clone)]
pub(super) enum Argument {
    /// The same on every device.
    Plain(Kind),
    /// A kernel does not keep memory from being freed.
    Memory(Weak<Object<Memory>>),
}

impl Argument {
    pub fn local_bytes(&self) -> u64 {
        match self {
            Self::Plain(Kind::LocalBytes(bytes)) => *bytes,
            _ => 0,
        }
    }
}

/// The handle that an argument's value is, if it has a value.
fn handle(bytes: usize, value: In<u8>) -> Result<Option<Handle>> {
    require(bytes == size_of::<Handle>(), CL_INVALID_ARG_SIZE)?;
    Ok(value.cast().get())
}

impl Kernel {
    fn memory(&self, handle: Handle, parameter: &v1::Parameter) -> Result<Argument> {
        let memory = handle.get::<Memory>()?;
        let is_own = self.program.context.require_same(&memory.context).is_ok();
        let wants_image = parameter.kind() == ParameterKind::Image;
        require(is_own && memory.image.is_some() == wants_image, CL_INVALID_MEM_OBJECT)?;
        if let Some(shape) = memory.image {
            let declared = IMAGE_TYPES.iter().find(|(name, _)| *name == parameter.type_name);
            require(declared.is_none_or(|&(_, kind)| kind == shape.kind), CL_INVALID_MEM_OBJECT)?;
            let may_read =
                parameter.access() == KernelAccess::WriteOnly || memory.flags.kernel_reads();
            let may_write =
                parameter.access() == KernelAccess::ReadOnly || memory.flags.kernel_writes();
            require(may_read && may_write, CL_INVALID_ARG_VALUE)?;
        }
        Ok(Argument::Memory(Arc::downgrade(&memory)))
    }

    fn scalar(&self, parameter: &v1::Parameter, bytes: usize, value: In<u8>) -> Result<Kind> {
        require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
        let fits = match parameter.size_bytes {
            Some(declared) => declared == bytes as u64,
            None => {
                (1..=self.program.context.largest(CL_DEVICE_MAX_PARAMETER_SIZE)).contains(&bytes)
            }
        };
        require(fits, CL_INVALID_ARG_SIZE)?;
        Ok(Kind::Scalar(v1::ScalarArgument { data: value.values(bytes), ..Default::default() }))
    }

    fn argument(&self, parameter: &v1::Parameter, bytes: usize, value: In<u8>) -> Result<Argument> {
        Ok(Argument::Plain(match parameter.kind() {
            ParameterKind::Buffer => match handle(bytes, value)? {
                None | Some(Handle::NULL) => Kind::NullPointer(v1::NullPointer {}),
                Some(buffer) => return self.memory(buffer, parameter),
            },
            ParameterKind::Image => {
                return self.memory(handle(bytes, value)?.ok_or(CL_INVALID_ARG_VALUE)?, parameter);
            }
            ParameterKind::Sampler => {
                let sampler = handle(bytes, value)?.ok_or(CL_INVALID_ARG_VALUE)?;
                Kind::Sampler(sampler.get::<Sampler>()?.settings)
            }
            ParameterKind::Local => {
                require(value.is_null(), CL_INVALID_ARG_VALUE)?;
                require(bytes > 0, CL_INVALID_ARG_SIZE)?;
                Kind::LocalBytes(bytes as u64)
            }
            ParameterKind::Scalar => self.scalar(parameter, bytes, value)?,
            _ => return Err(CL_INVALID_ARG_VALUE.into()),
        }))
    }
}

pub fn set(kernel: Handle, index: u32, bytes: usize, value: In<u8>) -> Result<()> {
    let kernel = kernel.get::<Kernel>()?;
    let argument = kernel.argument(kernel.parameter(index)?, bytes, value)?;
    kernel.arguments.lock()[index as usize] = Some(argument);
    Ok(())
}

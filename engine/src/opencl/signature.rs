//! Asks the driver what a kernel takes.

use opencl3::kernel::*;

use super::properties::text;
use super::raw::{Checked, Handle, Owned, Status};
use crate::error::Result;
use crate::kernel_access::KernelAccess;
use crate::program::{Parameter, ParameterKind, Signature, c_type};

/// The kernel's program must have been built from source, with `-cl-kernel-arg-info`.
pub(super) fn read(name: &str, kernel: &Owned, device: Handle) -> Result<Signature> {
    let ask = |query| {
        get_kernel_work_group_info(kernel.raw, device, query).checked("clGetKernelWorkGroupInfo")
    };
    let count =
        get_kernel_info(kernel.raw, CL_KERNEL_NUM_ARGS).checked("clGetKernelInfo")?.to_uint();
    Ok(Signature {
        name: name.into(),
        symbol: name.into(),
        aliases: Vec::new(),
        parameters: (0..count)
            .map(|index| parameter(kernel, index).checked("clGetKernelArgInfo"))
            .collect::<Result<_>>()?,
        max_work_group_size: ask(CL_KERNEL_WORK_GROUP_SIZE)?.to_size() as u64,
        required_work_group_size: required_work_group_size(kernel, device)?,
        local_bytes: ask(CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong(),
    })
}

pub(super) fn required_work_group_size(kernel: &Owned, device: Handle) -> Result<Option<[u64; 3]>> {
    let sizes = get_kernel_work_group_info(kernel.raw, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
        .checked("clGetKernelWorkGroupInfo")?;
    let sizes: Vec<_> = sizes.to_vec_size().into_iter().map(|size| size as u64).collect();
    Ok(sizes.try_into().ok().filter(|sizes| *sizes != [0; 3]))
}

fn parameter(kernel: &Owned, index: u32) -> Status<Parameter> {
    let ask = |query| get_kernel_arg_info(kernel.raw, index, query);
    let ask_text = |query| get_kernel_arg_data(kernel.raw, index, query).map(text);
    let type_name = ask_text(CL_KERNEL_ARG_TYPE_NAME)?;
    let space = ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint();
    // Only an image has an access qualifier, so that tells one behind a typedef.
    let qualifier = ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.to_uint();
    let is_image_alias = qualifier != CL_KERNEL_ARG_ACCESS_NONE
        && !type_name.starts_with("image")
        && !type_name.ends_with('*')
        && space == CL_KERNEL_ARG_ADDRESS_GLOBAL;
    let kind = match (type_name.ends_with('*'), space) {
        _ if type_name.ends_with("image2d_t") || is_image_alias => ParameterKind::Image,
        (_, CL_KERNEL_ARG_ADDRESS_LOCAL) => ParameterKind::Local,
        (true, _) => ParameterKind::Buffer,
        _ if type_name.starts_with("image") && type_name.ends_with("_t")
            || type_name == "sampler_t" =>
        {
            ParameterKind::Other
        }
        (_, CL_KERNEL_ARG_ADDRESS_PRIVATE) => ParameterKind::Scalar,
        // A pointer behind a typedef.
        _ => ParameterKind::Buffer,
    };
    let is_const =
        ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong() & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
    let access = match (kind, qualifier) {
        (ParameterKind::Image, CL_KERNEL_ARG_ACCESS_READ_ONLY) => KernelAccess::ReadOnly,
        (ParameterKind::Image, CL_KERNEL_ARG_ACCESS_WRITE_ONLY) => KernelAccess::WriteOnly,
        (ParameterKind::Buffer, _) if is_const || space == CL_KERNEL_ARG_ADDRESS_CONSTANT => {
            KernelAccess::ReadOnly
        }
        _ => KernelAccess::ReadWrite,
    };
    let known = c_type(type_name.strip_suffix('*').unwrap_or(&type_name));
    Ok(Parameter {
        name: ask_text(CL_KERNEL_ARG_NAME)?,
        kind,
        data_type: known.map(|(data_type, _)| data_type),
        parts: known.map(|(_, parts)| parts),
        is_alias: false,
        // A vector of three has the size of four.
        bytes: known
            .filter(|_| kind == ParameterKind::Scalar)
            .map(|(data_type, parts)| data_type.size() * parts.next_power_of_two()),
        access,
        type_name,
    })
}

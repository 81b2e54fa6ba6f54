//! Asks the driver what a kernel takes.

use opencl3::kernel::*;

use super::properties::text;
use super::raw::{Checked, Handle, Owned, Status};
use crate::error::Result;
use crate::image::ImageKind;
use crate::kernel_access::KernelAccess;
use crate::program::{Parameter, ParameterKind, Signature, c_type};

/// Every device takes this much in arguments.
const LARGEST_SCALAR: usize = 1024;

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
        preferred_work_group_multiple: ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)
            .map_or(1, |multiple| multiple.to_size() as u64),
        private_bytes: ask(CL_KERNEL_PRIVATE_MEM_SIZE).map_or(0, |bytes| bytes.to_ulong()),
        attributes: get_kernel_data(kernel.raw, CL_KERNEL_ATTRIBUTES).map(text).unwrap_or_default(),
    })
}

/// Finds the size of each scalar whose type does not tell it, if the driver takes just one size.
pub(super) fn try_sizes(signature: &mut Signature, kernel: &Owned) {
    let zeros = [0u8; LARGEST_SCALAR];
    for (index, parameter) in (0..).zip(&mut signature.parameters) {
        if parameter.kind != ParameterKind::Scalar || parameter.bytes.is_some() {
            continue;
        }
        // SAFETY: the kernel is new, and the driver copies at most all of `zeros`.
        let is_taken = |&bytes: &usize| unsafe {
            set_kernel_arg(kernel.raw, index, bytes, zeros.as_ptr().cast()).is_ok()
        };
        let mut taken = (1..=LARGEST_SCALAR).filter(is_taken);
        parameter.bytes = taken.next().filter(|_| taken.next().is_none()).map(|bytes| bytes as u64);
    }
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
    let is_image =
        enum_iterator::all().any(|kind: ImageKind| type_name.ends_with(kind.type_name()));
    let kind = match (type_name.ends_with('*'), space) {
        _ if is_image || is_image_alias => ParameterKind::Image,
        (_, CL_KERNEL_ARG_ADDRESS_LOCAL) => ParameterKind::Local,
        (true, _) => ParameterKind::Buffer,
        _ if type_name == "sampler_t" => ParameterKind::Sampler,
        _ if type_name.starts_with("image") && type_name.ends_with("_t") => ParameterKind::Other,
        (_, CL_KERNEL_ARG_ADDRESS_PRIVATE) => ParameterKind::Scalar,
        // A pointer behind a typedef.
        _ => ParameterKind::Buffer,
    };
    let type_qualifiers = ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong();
    let is_const = type_qualifiers & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0;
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
        qualifiers: [space.into(), qualifier.into(), type_qualifiers]
            .map(|number| u16::try_from(number).unwrap_or(0)),
        type_name,
    })
}

//! Kernels and images.

use remgpu_engine::{Image, ImageFormat, Parameter, ParameterKind, Printed, Signature};
use remgpu_proto::v1;

/// Without a handle.
pub fn kernel(signature: &Signature) -> v1::Kernel {
    v1::Kernel {
        handle: 0,
        name: signature.name.clone(),
        parameters: signature.parameters.iter().map(parameter).collect(),
        max_work_group_size: signature.max_work_group_size,
        required_work_group_size: signature
            .required_work_group_size
            .into_iter()
            .flatten()
            .collect(),
        local_bytes: signature.local_bytes,
        preferred_work_group_multiple: signature.preferred_work_group_multiple,
        private_bytes: signature.private_bytes,
        attributes: signature.attributes.clone(),
    }
}

fn parameter(parameter: &Parameter) -> v1::Parameter {
    let kind = match parameter.kind {
        ParameterKind::Buffer => v1::ParameterKind::Buffer,
        ParameterKind::Image => v1::ParameterKind::Image,
        ParameterKind::Local => v1::ParameterKind::Local,
        ParameterKind::Scalar => v1::ParameterKind::Scalar,
        ParameterKind::BufferOrInteger => v1::ParameterKind::BufferOrInteger,
        ParameterKind::Sampler => v1::ParameterKind::Sampler,
        ParameterKind::Other => v1::ParameterKind::Unspecified,
    };
    let [address_qualifier, access_qualifier, type_qualifiers] = parameter.qualifiers;
    v1::Parameter {
        name: parameter.name.clone(),
        type_name: parameter.type_name.clone(),
        kind: kind.into(),
        r#type: parameter.data_type.map_or(0, super::data_type),
        size_bytes: parameter.bytes,
        access: super::access(parameter.access),
        address_qualifier: address_qualifier.into(),
        access_qualifier: access_qualifier.into(),
        type_qualifiers: type_qualifiers.into(),
    }
}

pub fn printed(Printed { offset, text, dropped_bytes }: Printed) -> v1::PrintfOutput {
    v1::PrintfOutput { offset, text, dropped_bytes }
}

pub fn image_format(format: &ImageFormat) -> v1::ImageFormat {
    v1::ImageFormat { order: format.order.cast_signed(), r#type: format.channel_type.cast_signed() }
}

/// Without a handle.
pub fn image(image: &Image) -> v1::Image {
    let shape = image.shape();
    let [width, height, depth] = shape.size;
    v1::Image {
        handle: 0,
        format: Some(image_format(&shape.format)),
        kind: shape.format.kind as i32,
        width,
        height,
        depth,
        pixel_bytes: shape.format.pixel_bytes().unwrap_or(0),
        access: super::access(image.kernel_access()),
        allocated_bytes: image.allocated_bytes(),
    }
}

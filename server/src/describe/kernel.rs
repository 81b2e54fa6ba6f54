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
    }
}

fn parameter(parameter: &Parameter) -> v1::Parameter {
    let kind = match parameter.kind {
        ParameterKind::Buffer => v1::ParameterKind::Buffer,
        ParameterKind::Image => v1::ParameterKind::Image,
        ParameterKind::Local => v1::ParameterKind::Local,
        ParameterKind::Scalar => v1::ParameterKind::Scalar,
        ParameterKind::BufferOrInteger => v1::ParameterKind::BufferOrInteger,
        ParameterKind::Other => v1::ParameterKind::Unspecified,
    };
    v1::Parameter {
        name: parameter.name.clone(),
        type_name: parameter.type_name.clone(),
        kind: kind.into(),
        r#type: parameter.data_type.map_or(0, super::data_type),
        size_bytes: parameter.bytes,
        access: super::access(parameter.access),
    }
}

pub fn printed(Printed { offset, text, dropped_bytes }: Printed) -> v1::Printed {
    v1::Printed { offset, text, dropped_bytes }
}

pub fn image_format(format: &ImageFormat) -> v1::ImageFormat {
    v1::ImageFormat { order: format.order.cast_signed(), r#type: format.channel_type.cast_signed() }
}

/// Without a handle.
pub fn image(image: &Image) -> v1::Image {
    let shape = image.shape();
    v1::Image {
        handle: 0,
        format: Some(image_format(&shape.format)),
        width: shape.width,
        height: shape.height,
        pixel_bytes: shape.format.pixel_bytes().unwrap_or(0),
        access: super::access(image.kernel_access()),
        allocated_bytes: image.allocated_bytes(),
    }
}

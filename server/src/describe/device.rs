//! Devices.

use remgpu_cuda_calls::Library;
use remgpu_engine::guest::GuestLibraries;
use remgpu_engine::{BackendKind, Description, DeviceKind, Implementation, Telemetry};
use remgpu_proto::v1;

use super::{implementation, language, properties};

/// What does not change.
pub fn fixed(
    index: u32,
    hardware: u32,
    description: &Description,
    can_isolate: bool,
) -> v1::Device {
    let backend = match description.backend {
        BackendKind::Cuda => v1::Backend::Cuda,
        BackendKind::OpenCl => v1::Backend::Opencl,
        BackendKind::Cpu => v1::Backend::Cpu,
    };
    let kind = match description.kind {
        DeviceKind::Gpu => v1::DeviceType::Gpu,
        DeviceKind::Accelerator => v1::DeviceType::Accelerator,
        DeviceKind::Cpu => v1::DeviceType::Cpu,
    };
    let isolation = (["isolated"].into_iter())
        .chain(description.languages.iter().map(|&built| language(built).1))
        .chain((description.number("image_support") == Some(1)).then_some("images"));
    let capabilities = (description.supports_double.then_some("float64").into_iter())
        .chain(["blas.level1"])
        .chain(
            description
                .implementations
                .contains(&Implementation::Auto)
                .then_some(["blas.elementwise", "blas.scalars"])
                .into_iter()
                .flatten(),
        )
        .chain(description.has_matrix_routines.then_some("blas.matrix"))
        .chain(description.has_mixed_precision.then_some("blas.gemm_ex"))
        .chain(description.implementations.iter().map(|&blas| implementation(blas).1))
        .chain(isolation.filter(|_| can_isolate));
    v1::Device {
        index: Some(index),
        hardware: Some(hardware),
        backend: backend.into(),
        r#type: kind.into(),
        name: description.name.clone(),
        platform: description.platform.name.clone(),
        toolkit: description.toolkit.clone(),
        compute_capability: (description.compute_capability)
            .map_or_else(String::new, |(major, minor)| format!("{major}.{minor}")),
        uuid: description
            .uuid
            .map_or_else(String::new, |id| uuid::Uuid::from_bytes(id).to_string()),
        total_memory_bytes: description.total_memory,
        available_memory_bytes: None,
        node: None,
        supports_double: Some(description.supports_double),
        capabilities: capabilities.map(String::from).collect(),
        properties: Some(properties::common(description, kind)),
        cuda: (backend == v1::Backend::Cuda).then(|| properties::cuda(description)),
        free_memory_bytes: None,
        telemetry: None,
        draining: false,
    }
}

/// For a device that runs unmodified CUDA programs.
pub fn guest_capabilities(libraries: &GuestLibraries) -> impl Iterator<Item = String> {
    let versions = libraries.files.keys().filter_map(|file| Library::of_file(file));
    let named = versions.map(|(library, major)| format!("cuda.{}.{major}", library.stem()));
    ["cuda.calls".into()].into_iter().chain(named)
}

pub fn telemetry(now: Telemetry) -> v1::Telemetry {
    v1::Telemetry {
        utilization_percent: now.utilization_percent,
        memory_utilization_percent: now.memory_utilization_percent,
        temperature_celsius: now.temperature_celsius,
        power_watts: now.power_watts,
        power_limit_watts: now.power_limit_watts,
        ecc_enabled: now.ecc_enabled,
        corrected_ecc_errors: now.corrected_ecc_errors,
        uncorrected_ecc_errors: now.uncorrected_ecc_errors,
    }
}

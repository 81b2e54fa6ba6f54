//! Asks a device for its properties.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use opencl3::device::*;
use opencl3::platform::platform::{self, get_platform_data};

use super::raw::{Checked, Handle};
use crate::capabilities::{Capabilities, LaunchRules, MatrixLibrary, WorkerTraits};
use crate::description::{
    BackendKind, Description, DeviceKind, Implementation, Language, Platform, Property,
};
use crate::error::{Result, error};

/// OpenCL 2.0 renamed the query for queue properties, and kept its value.
const QUEUE_PROPERTIES: u32 = 0x102A;
const UUID_KHR: u32 = 0x106A;
/// The name of PoCL's platform.
pub(super) const POCL: &str = "Portable Computing Language";
/// The name of the platform that remgpu's own client driver offers.
const OWN_PLATFORM: &str = "remgpu";
/// The device queries of OpenCL 3.0, and those of NVIDIA's extension.
const ALL_QUERIES: [RangeInclusive<u32>; 2] = [0x1000..=0x1072, 0x4000..=0x4009];

const NUMBERS: &[(&str, u32)] = &[
    ("address_bits", CL_DEVICE_ADDRESS_BITS),
    ("available", CL_DEVICE_AVAILABLE),
    ("compiler_available", CL_DEVICE_COMPILER_AVAILABLE),
    ("endian_little", CL_DEVICE_ENDIAN_LITTLE),
    ("error_correction_support", CL_DEVICE_ERROR_CORRECTION_SUPPORT),
    ("execution_capabilities", CL_DEVICE_EXECUTION_CAPABILITIES),
    ("global_mem_cache_type", CL_DEVICE_GLOBAL_MEM_CACHE_TYPE),
    ("global_mem_size", CL_DEVICE_GLOBAL_MEM_SIZE),
    ("image_support", CL_DEVICE_IMAGE_SUPPORT),
    ("local_mem_size", CL_DEVICE_LOCAL_MEM_SIZE),
    ("local_mem_type", CL_DEVICE_LOCAL_MEM_TYPE),
    ("max_compute_units", CL_DEVICE_MAX_COMPUTE_UNITS),
    ("max_constant_args", CL_DEVICE_MAX_CONSTANT_ARGS),
    ("max_constant_buffer_size", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE),
    ("max_mem_alloc_size", CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    ("max_parameter_size", CL_DEVICE_MAX_PARAMETER_SIZE),
    ("max_work_group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE),
    ("max_work_item_dimensions", CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS),
    ("mem_base_addr_align", CL_DEVICE_MEM_BASE_ADDR_ALIGN),
    ("min_data_type_align_size", CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE),
    ("profiling_timer_resolution", CL_DEVICE_PROFILING_TIMER_RESOLUTION),
    ("queue_properties", QUEUE_PROPERTIES),
    ("vendor_id", CL_DEVICE_VENDOR_ID),
];

/// For these, a driver says 0 where the device has no such thing.
const NUMBERS_IF_SUPPORTED: &[(&str, u32)] = &[
    ("single_fp_config", CL_DEVICE_SINGLE_FP_CONFIG),
    ("double_fp_config", CL_DEVICE_DOUBLE_FP_CONFIG),
    ("half_fp_config", CL_DEVICE_HALF_FP_CONFIG),
    ("global_mem_cache_size", CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
    ("global_mem_cacheline_size", CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE),
    ("image2d_max_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT),
    ("image2d_max_width", CL_DEVICE_IMAGE2D_MAX_WIDTH),
    ("image3d_max_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH),
    ("image3d_max_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT),
    ("image3d_max_width", CL_DEVICE_IMAGE3D_MAX_WIDTH),
    ("image_max_array_size", CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
    ("image_max_buffer_size", CL_DEVICE_IMAGE_MAX_BUFFER_SIZE),
    ("max_clock_frequency", CL_DEVICE_MAX_CLOCK_FREQUENCY),
    ("max_read_image_args", CL_DEVICE_MAX_READ_IMAGE_ARGS),
    ("max_samplers", CL_DEVICE_MAX_SAMPLERS),
    ("max_write_image_args", CL_DEVICE_MAX_WRITE_IMAGE_ARGS),
    ("preferred_vector_width_char", CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR),
    ("preferred_vector_width_short", CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT),
    ("preferred_vector_width_int", CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT),
    ("preferred_vector_width_long", CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG),
    ("preferred_vector_width_float", CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT),
    ("preferred_vector_width_double", CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE),
];

const TEXTS: &[(&str, u32)] = &[
    ("name", CL_DEVICE_NAME),
    ("vendor", CL_DEVICE_VENDOR),
    ("version", CL_DEVICE_VERSION),
    ("driver_version", CL_DRIVER_VERSION),
    ("profile", CL_DEVICE_PROFILE),
    ("extensions", CL_DEVICE_EXTENSIONS),
];

pub(super) fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).trim_matches(['\0', ' ']).into()
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(super) fn describe(platform: Handle, ordinal: usize, device: Handle) -> Result<Description> {
    let ask = |query| get_device_data(device, query).ok().filter(|bytes| !bytes.is_empty());
    let ask_number = |query| ask(query).map(|bytes| number(&bytes));
    let ask_text = |query| ask(query).map(text).unwrap_or_default();

    let usable = [CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_ENDIAN_LITTLE];
    let name = text(get_device_data(device, CL_DEVICE_NAME).checked("clGetDeviceInfo")?);
    if usable.into_iter().any(|query| ask_number(query) != Some(1)) {
        return Err(error!(Unsupported, "{name} is unavailable, big-endian or without a compiler"));
    }

    let mut properties = HashMap::new();
    for (table, least) in [(NUMBERS, 0), (NUMBERS_IF_SUPPORTED, 1)] {
        let found = table
            .iter()
            .filter_map(|&(name, query)| Some((name, ask_number(query).filter(|&n| n >= least)?)));
        properties.extend(found.map(|(name, number)| (name, Property::Number(number))));
    }
    properties.extend(
        TEXTS.iter().filter_map(|&(name, query)| Some((name, Property::Text(text(ask(query)?))))),
    );
    let sizes = ask(CL_DEVICE_MAX_WORK_ITEM_SIZES)
        .map(|bytes| bytes.chunks(size_of::<usize>()).map(number).collect());
    properties.extend(sizes.map(|sizes| ("max_work_item_sizes", Property::Numbers(sizes))));

    // Handles are addresses in this process.
    let is_handle = |query: &u32| [CL_DEVICE_PLATFORM, CL_DEVICE_PARENT_DEVICE].contains(query);
    let queries = ALL_QUERIES.into_iter().flatten().filter(|query| !is_handle(query));
    let answers = queries.filter_map(|query| Some((query, get_device_data(device, query).ok()?)));
    properties.insert("opencl_answers", Property::Answers(answers.collect()));

    let extensions = ask_text(CL_DEVICE_EXTENSIONS);
    if !extensions.contains("cl_khr_fp16") {
        properties.remove("half_fp_config");
    }
    let uuid =
        extensions.contains("cl_khr_device_uuid").then(|| ask(UUID_KHR)?.try_into().ok()).flatten();
    let kind = match ask_number(CL_DEVICE_TYPE).unwrap_or(0) {
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Accelerator,
    };
    let platform = describe_platform(platform)?;
    let capabilities = capabilities(kind, &platform);
    Ok(Description {
        backend: BackendKind::OpenCl,
        kind,
        ordinal,
        backend_ordinal: ordinal,
        name,
        platform,
        toolkit: format!("{}, driver {}", ask_text(CL_DEVICE_VERSION), ask_text(CL_DRIVER_VERSION)),
        compute_capability: None,
        uuid: uuid.filter(|uuid| *uuid != [0; 16]),
        total_memory: ask_number(CL_DEVICE_GLOBAL_MEM_SIZE).unwrap_or(0),
        supports_double: properties.contains_key("double_fp_config"),
        has_matrix_routines: super::clblast::is_installed(),
        has_mixed_precision: false,
        capabilities,
        implementations: vec![Implementation::Auto],
        languages: vec![Language::OpenClC],
        properties,
    })
}

fn capabilities(kind: DeviceKind, platform: &Platform) -> Capabilities {
    Capabilities {
        matrices: MatrixLibrary {
            name: "CLBlast",
            takes_negative_strides: false,
            has_32_bit_offsets: true,
            has_gemm_options: false,
            needs_aligned_int8: false,
        },
        launches: LaunchRules::WorkGroups,
        workers: WorkerTraits {
            start_ahead: false,
            have_addresses: false,
            build_at_launch: true,
            keep_buffers_on_host: true,
            run_kernels_natively: kind == DeviceKind::Cpu,
            move_files: platform.name == POCL,
            take_compiled_kernels: false,
            report_on_stderr: false,
        },
        runs_loops: false,
        records_host_speed: false,
        has_solvers: false,
    }
}

/// Its devices are some server's, perhaps this one's.
pub(super) fn is_own_platform(id: Handle) -> bool {
    get_platform_data(id, platform::CL_PLATFORM_NAME).is_ok_and(|name| text(name) == OWN_PLATFORM)
}

fn describe_platform(id: Handle) -> Result<Platform> {
    let ask = |query| get_platform_data(id, query).checked("clGetPlatformInfo").map(text);
    Ok(Platform {
        name: ask(platform::CL_PLATFORM_NAME)?,
        vendor: ask(platform::CL_PLATFORM_VENDOR)?,
        version: ask(platform::CL_PLATFORM_VERSION)?,
        profile: ask(platform::CL_PLATFORM_PROFILE)?,
        extensions: ask(platform::CL_PLATFORM_EXTENSIONS)?
            .split_whitespace()
            .map(String::from)
            .collect(),
    })
}

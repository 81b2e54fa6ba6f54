//! The variables that a worker inherits. Clients' kernels can read them, so they are named one by one.

use std::env;
use std::ffi::OsString;
use std::sync::LazyLock;

/// These say where drivers are, and which devices they show. Without them a worker could find no
/// device, or count the host's differently from the server.
#[rustfmt::skip]
const DRIVERS_VARIABLES: &[&str] = &[
    "LD_LIBRARY_PATH",
    // NVIDIA
    "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
    // OpenCL's loaders
    "OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OCL_ICD_PLATFORM_SORT", "OPENCL_VENDOR_PATH",
    // PoCL
    "POCL_DEVICES",
    // Mesa
    "RUSTICL_ENABLE", "RUSTICL_FEATURES", "RUSTICL_DEVICE_TYPE", "RUSTICL_CL_VERSION", "DRI_PRIME",
    // ROCm
    "ROCM_PATH", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
    "HSA_OVERRIDE_GFX_VERSION", "GPU_MAX_HEAP_SIZE", "GPU_MAX_ALLOC_PERCENT", "GPU_SINGLE_ALLOC_PERCENT",
    // Intel
    "ZE_AFFINITY_MASK", "OverrideDefaultFP64Settings", "IGC_EnableDPEmulation",
];

/// Must be read before any driver loads: OpenCL's loader cuts its list of files up in place.
pub(crate) static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| env::vars_os().collect());

/// The drivers' variables and those named in `more`, as the server was started with them.
pub(crate) fn inherited(more: &[String]) -> Vec<(OsString, OsString)> {
    let is_wanted =
        |name: &str| DRIVERS_VARIABLES.contains(&name) || more.iter().any(|own| own == name);
    let wanted = ENVIRONMENT.iter().filter(|(name, _)| name.to_str().is_some_and(is_wanted));
    wanted.cloned().collect()
}

//! The last error, and the names of errors.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use super::entry::LAST_ERROR;
use super::export;
use crate::host::Out;

/// The statuses that this library and a worker's driver give: each one's name in the driver, less
/// `CUDA_ERROR_`, and in the runtime, less `cudaError`.
#[rustfmt::skip]
const ERRORS: &[(i32, &str, &str)] = &[
    (1, "INVALID_VALUE", "InvalidValue"),
    (2, "OUT_OF_MEMORY", "MemoryAllocation"),
    (3, "NOT_INITIALIZED", "InitializationError"),
    (4, "DEINITIALIZED", "CudartUnloading"),
    (12, "INVALID_PITCH", "InvalidPitchValue"),
    (13, "INVALID_SYMBOL", "InvalidSymbol"),
    (21, "INVALID_COPY_DIRECTION", "InvalidMemcpyDirection"),
    (46, "DEVICE_UNAVAILABLE", "DevicesUnavailable"),
    (52, "MISSING_CONFIGURATION", "MissingConfiguration"),
    (100, "NO_DEVICE", "NoDevice"),
    (101, "INVALID_DEVICE", "InvalidDevice"),
    (200, "INVALID_IMAGE", "InvalidKernelImage"),
    (201, "INVALID_CONTEXT", "DeviceUninitialized"),
    (209, "NO_BINARY_FOR_GPU", "NoKernelImageForDevice"),
    (214, "ECC_UNCORRECTABLE", "ECCUncorrectable"),
    (215, "UNSUPPORTED_LIMIT", "UnsupportedLimit"),
    (217, "PEER_ACCESS_UNSUPPORTED", "PeerAccessUnsupported"),
    (218, "INVALID_PTX", "InvalidPtx"),
    (220, "NVLINK_UNCORRECTABLE", "NvlinkUncorrectable"),
    (221, "JIT_COMPILER_NOT_FOUND", "JitCompilerNotFound"),
    (222, "UNSUPPORTED_PTX_VERSION", "UnsupportedPtxVersion"),
    (300, "INVALID_SOURCE", "InvalidSource"),
    (301, "FILE_NOT_FOUND", "FileNotFound"),
    (400, "INVALID_HANDLE", "InvalidResourceHandle"),
    (401, "ILLEGAL_STATE", "IllegalState"),
    (500, "NOT_FOUND", "SymbolNotFound"),
    (600, "NOT_READY", "NotReady"),
    (700, "ILLEGAL_ADDRESS", "IllegalAddress"),
    (701, "LAUNCH_OUT_OF_RESOURCES", "LaunchOutOfResources"),
    (702, "LAUNCH_TIMEOUT", "LaunchTimeout"),
    (709, "CONTEXT_IS_DESTROYED", "ContextIsDestroyed"),
    (710, "ASSERT", "Assert"),
    (712, "HOST_MEMORY_ALREADY_REGISTERED", "HostMemoryAlreadyRegistered"),
    (713, "HOST_MEMORY_NOT_REGISTERED", "HostMemoryNotRegistered"),
    (714, "HARDWARE_STACK_ERROR", "HardwareStackError"),
    (715, "ILLEGAL_INSTRUCTION", "IllegalInstruction"),
    (716, "MISALIGNED_ADDRESS", "MisalignedAddress"),
    (717, "INVALID_ADDRESS_SPACE", "InvalidAddressSpace"),
    (718, "INVALID_PC", "InvalidPc"),
    (719, "LAUNCH_FAILED", "LaunchFailure"),
    (720, "COOPERATIVE_LAUNCH_TOO_LARGE", "CooperativeLaunchTooLarge"),
    (800, "NOT_PERMITTED", "NotPermitted"),
    (801, "NOT_SUPPORTED", "NotSupported"),
    (900, "STREAM_CAPTURE_UNSUPPORTED", "StreamCaptureUnsupported"),
    (901, "STREAM_CAPTURE_INVALIDATED", "StreamCaptureInvalidated"),
    (902, "STREAM_CAPTURE_MERGE", "StreamCaptureMerge"),
    (903, "STREAM_CAPTURE_UNMATCHED", "StreamCaptureUnmatched"),
    (904, "STREAM_CAPTURE_UNJOINED", "StreamCaptureUnjoined"),
    (905, "STREAM_CAPTURE_ISOLATION", "StreamCaptureIsolation"),
    (906, "STREAM_CAPTURE_IMPLICIT", "StreamCaptureImplicit"),
    (907, "CAPTURED_EVENT", "CapturedEvent"),
    (910, "GRAPH_EXEC_UPDATE_FAILURE", "GraphExecUpdateFailure"),
    (912, "INVALID_CLUSTER_SIZE", "InvalidClusterSize"),
    (999, "UNKNOWN", "Unknown"),
];

struct Texts {
    status: i32,
    in_driver: CString,
    in_runtime: CString,
    in_words: CString,
}

impl Texts {
    fn new(status: i32, names: [String; 3]) -> Self {
        let [in_driver, in_runtime, in_words] =
            names.map(|name| CString::new(name).unwrap_or_default());
        Self { status, in_driver, in_runtime, in_words }
    }
}

/// The driver's name in words, except where programs search for CUDA's own.
fn in_words(status: i32, name: &str) -> String {
    match status {
        1 => "invalid argument".into(),
        3 => "initialization error".into(),
        700 => "an illegal memory access was encountered".into(),
        710 => "device-side assert triggered".into(),
        _ => name.to_lowercase().replace('_', " "),
    }
}

/// Callers print what they get, so a status that is not listed gets the texts of the last.
fn texts(status: i32) -> &'static Texts {
    static ALL: LazyLock<Vec<Texts>> = LazyLock::new(|| {
        let mut all =
            vec![Texts::new(0, ["CUDA_SUCCESS", "cudaSuccess", "no error"].map(String::from))];
        for &(status, driver, runtime) in ERRORS {
            let names = [
                format!("CUDA_ERROR_{driver}"),
                format!("cudaError{runtime}"),
                in_words(status, driver),
            ];
            all.push(Texts::new(status, names));
        }
        all
    });
    ALL.iter().find(|texts| texts.status == status).unwrap_or(&ALL[ERRORS.len()])
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(status: i32) -> *const c_char {
    texts(status).in_runtime.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(status: i32) -> *const c_char {
    texts(status).in_words.as_ptr()
}

export! {
    fn cuGetErrorName(status: i32, text: Out<*const c_char>) {
        text.set(texts(status).in_driver.as_ptr())
    }

    fn cuGetErrorString(status: i32, text: Out<*const c_char>) {
        text.set(texts(status).in_words.as_ptr())
    }

    fn cudaGetLastError() {
        Ok(LAST_ERROR.replace(0))
    }

    fn cudaPeekAtLastError() {
        Ok(LAST_ERROR.get())
    }
}

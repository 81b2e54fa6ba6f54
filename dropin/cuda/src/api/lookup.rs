//! Finding the driver's functions by name.

use std::ffi::{CStr, CString, c_void};
use std::mem::MaybeUninit;
use std::sync::LazyLock;

use super::entry::unsupported;
use super::export;
use crate::host::{Out, Pointer};
use crate::status::{Result, Status};

const PER_THREAD_DEFAULT: u64 = 2;
const NEWEST_VERSION: u32 = 13_000;

/// The CUDA version from which a name means one of its later forms. Any other `_v2` is older than
/// CUDA 12, and so is always meant.
const LATER_FORMS: [(&str, u32); 7] = [
    ("cuCtxCreate_v3", 11_040),
    ("cuCtxCreate_v4", 12_050),
    ("cuCtxGetDevice_v2", 13_000),
    ("cuCtxSynchronize_v2", 13_000),
    ("cuGetProcAddress_v2", 12_000),
    ("cuStreamGetCaptureInfo_v3", 12_030),
    ("cuStreamGetCtx_v2", 12_050),
];

/// The loaded file that an address lies in.
fn file_of(address: *const c_void) -> Option<&'static CStr> {
    let mut found = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: any address may be asked about. The name lasts while the file is loaded, and the
    // callers' addresses are in use.
    unsafe {
        (libc::dladdr(address, found.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(found.assume_init().dli_fname))
    }
}

/// One of this library's own exports.
fn exported(name: &str) -> Option<u64> {
    static OWN: LazyLock<usize> = LazyLock::new(|| {
        let file = file_of((&raw const OWN).cast()).unwrap_or_default();
        // SAFETY: the name is a C string, and with this flag nothing is loaded or run.
        unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
            .expose_provenance()
    });
    let name = CString::new(name).ok()?;
    // SAFETY: the handle is the loader's, and the name is a C string.
    let address =
        unsafe { libc::dlsym(std::ptr::with_exposed_provenance_mut(*OWN), name.as_ptr()) };
    Some(address.expose_provenance() as u64).filter(|&address| address != 0)
}

fn find(name: &CStr, version: u32, flags: u64) -> Option<u64> {
    let name = name.to_str().ok().filter(|name| name.starts_with("cu"))?;
    let is_due =
        |form: &String| LATER_FORMS.iter().all(|&(later, since)| later != form || version >= since);
    let endings: &[&str] =
        if flags == PER_THREAD_DEFAULT { &["_ptsz", "_ptds", ""] } else { &[""] };
    let mut forms = ["_v4", "_v3", "_v2", ""]
        .into_iter()
        .map(|suffix| format!("{name}{suffix}"))
        .filter(is_due);
    forms.find_map(|form| endings.iter().find_map(|ending| exported(&format!("{form}{ending}"))))
}

/// `verdict` gets 0 if the function was found, and 1 if not.
fn look_up(
    name: Pointer,
    function: &Out<u64>,
    version: u32,
    flags: u64,
    verdict: &Out<i32>,
) -> Result {
    let found = find(name.text()?, version, flags);
    verdict.offer(found.is_none().into());
    function.set(found.unwrap_or(0))
}

/// Whether one of NVIDIA's compilers has made the current call.
fn is_called_by_a_compiler() -> bool {
    let mut frames = [std::ptr::null_mut(); 32];
    // SAFETY: there is room for that many frames.
    unsafe { libc::backtrace(frames.as_mut_ptr(), 32) };
    let is_compiler = |file: &CStr| {
        ["libnvrtc", "libnvJitLink"].iter().any(|name| file.to_string_lossy().contains(name))
    };
    frames.into_iter().filter_map(|frame| file_of(frame)).any(is_compiler)
}

export! {
    fn cuGetExportTable() {
        // The compilers ask only for the sake of a cache, and do without.
        Err::<(), _>(if is_called_by_a_compiler() { Status::NOT_SUPPORTED } else { unsupported("cuGetExportTable") })
    }

    fn cuGetProcAddress(name: Pointer, function: Out<u64>, version: u32, flags: u64) {
        function.set(find(name.text()?, version, flags).ok_or(Status::NOT_FOUND)?)
    }

    fn cuGetProcAddress_v2 | cudaGetDriverEntryPointByVersion(
        name: Pointer, function: Out<u64>, version: u32, flags: u64, verdict: Out<i32>,
    ) {
        look_up(name, &function, version, flags, &verdict)
    }

    fn cudaGetDriverEntryPoint(name: Pointer, function: Out<u64>, flags: u64, verdict: Out<i32>) {
        look_up(name, &function, NEWEST_VERSION, flags, &verdict)
    }
}

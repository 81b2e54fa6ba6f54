//! Compiles CUDA C++ with NVRTC.

use std::ffi::CStr;
use std::ptr;

use cudarc::nvrtc::sys::nvrtcProgram;

use super::library::Library;
use super::nvrtc_library::{Nvrtc, nvrtc_call};
use crate::program::c_string;
use crate::{Reason, Result};

pub(super) struct Compilation {
    pub log: String,
    /// `None` if the source or an option was refused.
    pub output: Option<Output>,
}

pub(super) struct Output {
    /// Machine code, which loads even where the driver is older than NVRTC. Empty if the options
    /// named a virtual architecture.
    pub cubin: Vec<u8>,
    pub ptx: String,
}

struct Program {
    library: Library,
    raw: nvrtcProgram,
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        let _ = unsafe { nvrtc_call!(self.library, nvrtcDestroyProgram(&mut self.raw)) };
    }
}

/// One of a program's outputs, by the functions that measure and fetch it. Needs an `unsafe` block
/// around it.
macro_rules! output {
    ($program:ident, $measure:ident, $fetch:ident) => {{
        let mut size = 0;
        nvrtc_call!($program.library, $measure($program.raw, &mut size))?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            nvrtc_call!($program.library, $fetch($program.raw, bytes.as_mut_ptr().cast()))?;
        }
        bytes
    }};
}

impl Nvrtc {
    pub fn compile(&self, source: &str, options: &[String]) -> Result<Compilation> {
        let source = c_string(source)?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let count = i32::try_from(options.len()).unwrap_or(0);
        let library = self.library;
        let name = c"program.cu".as_ptr();
        let no_headers = ptr::null();
        let mut raw = ptr::null_mut();
        // SAFETY: the strings outlive the calls, and each pair of functions is for one output.
        unsafe {
            nvrtc_call!(
                library,
                nvrtcCreateProgram(&mut raw, source.as_ptr(), name, 0, no_headers, no_headers)
            )?;
            let program = Program { library, raw };
            let status = nvrtc_call!(library, nvrtcCompileProgram(raw, count, options.as_ptr()));
            let log = text(&output!(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
            match status {
                Ok(()) => {}
                // The source is not to blame.
                Err(error) if error.reason == Reason::OutOfMemory => return Err(error),
                Err(error) => {
                    let log = if log.is_empty() { error.message } else { log };
                    return Ok(Compilation { log, output: None });
                }
            }
            let cubin = output!(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
            let ptx = text(&output!(program, nvrtcGetPTXSize, nvrtcGetPTX));
            Ok(Compilation { log, output: Some(Output { cubin, ptx }) })
        }
    }
}

pub(super) fn text(terminated: &[u8]) -> String {
    CStr::from_bytes_until_nul(terminated).unwrap_or_default().to_string_lossy().into()
}

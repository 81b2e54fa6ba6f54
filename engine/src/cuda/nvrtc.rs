use std::ffi::{CStr, c_char};
use std::ptr;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use crate::Result;
use crate::error::error;
use crate::program::c_string;

/// Proof that NVRTC is installed.
pub(super) struct Nvrtc {
    pub version: String,
}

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

struct Program(nvrtcProgram);

impl Program {
    /// # Safety
    /// `fetch` writes no more bytes than `measure` gives.
    unsafe fn output(
        &self,
        measure: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        fetch: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller's promise, and the program is alive.
        unsafe {
            checked(measure(self.0, &mut size))?;
            let mut bytes = vec![0u8; size];
            if size > 0 {
                checked(fetch(self.0, bytes.as_mut_ptr().cast()))?;
            }
            Ok(bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn checked(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| error!(DeviceFailure, "NVRTC failed with {status:?}"))
}

impl Nvrtc {
    pub fn load() -> Result<Self> {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is probed before its first use, and the pointers are to locals.
        unsafe {
            if !sys::is_culib_present() {
                return Err(error!(Unsupported, "NVRTC (libnvrtc) is not installed"));
            }
            checked(sys::nvrtcVersion(&mut major, &mut minor))?;
        }
        Ok(Self { version: format!("{major}.{minor}") })
    }

    /// Compiles remgpu's own source.
    pub fn cubin(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let Compilation { log, output } = self.compile(source, options)?;
        output
            .map(|output| output.cubin)
            .ok_or_else(|| error!(DeviceFailure, "NVRTC failed: {log}"))
    }

    pub fn compile(&self, source: &str, options: &[String]) -> Result<Compilation> {
        let source = c_string(source)?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (count, mut raw) = (i32::try_from(options.len()).unwrap_or(0), ptr::null_mut());
        // SAFETY: the strings outlive the calls, and each pair of functions is for one output.
        unsafe {
            let (name, no_headers) = (c"program.cu".as_ptr(), ptr::null());
            checked(sys::nvrtcCreateProgram(
                &mut raw,
                source.as_ptr(),
                name,
                0,
                no_headers,
                no_headers,
            ))?;
            let program = Program(raw);
            let status = checked(sys::nvrtcCompileProgram(program.0, count, options.as_ptr()));
            let log = text(&program.output(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?);
            if let Err(error) = status {
                return Ok(Compilation {
                    log: if log.is_empty() { error.message } else { log },
                    output: None,
                });
            }
            let cubin = program.output(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN)?;
            let ptx = text(&program.output(sys::nvrtcGetPTXSize, sys::nvrtcGetPTX)?);
            Ok(Compilation { log, output: Some(Output { cubin, ptx }) })
        }
    }
}

pub(super) fn text(terminated: &[u8]) -> String {
    CStr::from_bytes_until_nul(terminated).unwrap_or_default().to_string_lossy().into()
}

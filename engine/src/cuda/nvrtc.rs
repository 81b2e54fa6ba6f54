use std::ffi::{CStr, CString};
use std::ptr;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use crate::Result;
use crate::error::error;

/// Proof that NVRTC is installed.
pub(super) struct Nvrtc {
    pub version: String,
}

struct Program(nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program was created, and is destroyed once.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn checked(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| error!(DeviceFailure, "NVRTC failed with {status:?}"))
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(InvalidValue, "source or an option holds a NUL byte"))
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

    /// Compiles to machine code, which loads even where the driver is older than NVRTC.
    pub fn cubin(&self, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let source = c_string(source)?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let count = i32::try_from(options.len()).unwrap_or(0);
        let (mut raw, mut size) = (ptr::null_mut(), 0);
        // SAFETY: the strings outlive the calls, and each output has the size that NVRTC gave.
        unsafe {
            let name = c"remgpu.cu".as_ptr();
            checked(sys::nvrtcCreateProgram(
                &mut raw,
                source.as_ptr(),
                name,
                0,
                ptr::null(),
                ptr::null(),
            ))?;
            let program = Program(raw);
            if let Err(error) =
                checked(sys::nvrtcCompileProgram(program.0, count, options.as_ptr()))
            {
                checked(sys::nvrtcGetProgramLogSize(program.0, &mut size))?;
                let mut log = vec![0u8; size];
                checked(sys::nvrtcGetProgramLog(program.0, log.as_mut_ptr().cast()))?;
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                return Err(error!(DeviceFailure, "{error}: {log}"));
            }
            checked(sys::nvrtcGetCUBINSize(program.0, &mut size))?;
            let mut cubin = vec![0u8; size];
            checked(sys::nvrtcGetCUBIN(program.0, cubin.as_mut_ptr().cast()))?;
            Ok(cubin)
        }
    }
}

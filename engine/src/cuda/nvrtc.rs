//! Compiles CUDA C++ with NVRTC.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use cudarc::nvrtc::sys::nvrtcProgram;

use super::library::Library;
use super::nvrtc_library::{Nvrtc, nvrtc_call};
use crate::error::{Reason, Result};
use crate::program::c_string;

/// What NVRTC is to compile.
pub(super) struct Unit<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub text: &'a str,
    /// Each with its name and its text.
    pub headers: &'a [(&'a str, &'a str)],
    /// Kernels to instantiate, as C++ names them.
    pub expressions: &'a [String],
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
    /// The symbol of each of the unit's expressions.
    pub lowered: Vec<String>,
}

impl Output {
    /// Whether it calls the driver's functions behind `printf` or `assert`.
    pub fn may_print(&self) -> bool {
        ["vprintf", "__assertfail"].iter().any(|function| self.ptx.contains(function))
    }
}

/// An array of C strings.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let owned = texts.into_iter().map(|text| c_string(text.as_ref()));
        let owned = owned.collect::<Result<Vec<_>>>()?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }

    fn count(&self) -> i32 {
        i32::try_from(self.pointers.len()).unwrap_or(0)
    }

    fn as_ptr(&self) -> *const *const c_char {
        if self.pointers.is_empty() { ptr::null() } else { self.pointers.as_ptr() }
    }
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
        let unit = Unit { name: "program.cu", text: source, headers: &[], expressions: &[] };
        self.compile_unit(&unit, options)
    }

    pub fn compile_unit(&self, unit: &Unit<'_>, options: &[String]) -> Result<Compilation> {
        let source = c_string(unit.text)?;
        let name = c_string(unit.name)?;
        let header_names = Strings::new(unit.headers.iter().map(|header| header.0))?;
        let headers = Strings::new(unit.headers.iter().map(|header| header.1))?;
        let expressions = Strings::new(unit.expressions)?;
        let options = Strings::new(options)?;
        let library = self.library;
        let mut raw = ptr::null_mut();
        // SAFETY: the strings outlive the calls, and each pair of functions is for one output.
        unsafe {
            nvrtc_call!(
                library,
                nvrtcCreateProgram(
                    &mut raw,
                    source.as_ptr(),
                    name.as_ptr(),
                    headers.count(),
                    headers.as_ptr(),
                    header_names.as_ptr()
                )
            )?;
            let program = Program { library, raw };
            for &expression in &expressions.pointers {
                nvrtc_call!(library, nvrtcAddNameExpression(raw, expression))?;
            }
            let status =
                nvrtc_call!(library, nvrtcCompileProgram(raw, options.count(), options.as_ptr()));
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
            let mut lowered = Vec::new();
            for &expression in &expressions.pointers {
                let mut symbol = ptr::null();
                nvrtc_call!(library, nvrtcGetLoweredName(raw, expression, &mut symbol))?;
                lowered.push(CStr::from_ptr(symbol).to_string_lossy().into());
            }
            Ok(Compilation { log, output: Some(Output { cubin, ptx, lowered }) })
        }
    }
}

pub(super) fn text(terminated: &[u8]) -> String {
    CStr::from_bytes_until_nul(terminated).unwrap_or_default().to_string_lossy().into()
}

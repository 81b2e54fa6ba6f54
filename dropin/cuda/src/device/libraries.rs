//! Matching the libraries that the program was built for with those that the server has.

use std::ffi::CString;
use std::sync::OnceLock;

use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::Record;

use super::{Line, out_of_order};
use crate::status::{Result, Status};

/// Those of CUDA 11 and later, with room to spare.
const MAJOR_VERSIONS: std::ops::Range<u32> = 8..20;

pub(super) struct Libraries {
    /// The server's files, such as `libcudnn.so.9`.
    installed: Vec<String>,
    /// As [`Library::OPTIONAL`] orders them.
    loaded: [OnceLock<Result>; Library::OPTIONAL.len()],
}

/// The major versions of a library that this process has loaded. The program links against them,
/// although this library takes all their calls.
pub fn own_versions(stem: &str) -> Vec<u32> {
    let is_loaded = |major: &u32| {
        let name = CString::new(format!("lib{stem}.so.{major}")).unwrap_or_default();
        // SAFETY: the name is a C string, and with this flag nothing is loaded or run.
        !unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_null()
    };
    MAJOR_VERSIONS.filter(is_loaded).collect()
}

impl Libraries {
    pub fn new(installed: Vec<String>) -> Self {
        Self { installed, loaded: Default::default() }
    }

    pub fn require(&self, library: Library, line: &Line) -> Result {
        match Library::OPTIONAL.iter().position(|&optional| optional == library) {
            Some(index) => *self.loaded[index].get_or_init(|| self.load(library, line)),
            None => Ok(()),
        }
    }

    fn load(&self, library: Library, line: &Line) -> Result {
        let stem = library.stem();
        let own = own_versions(stem);
        let versions = self.installed.iter().filter_map(|file| Library::of_file(file));
        let offered: Vec<_> =
            versions.filter(|&(each, _)| each == library).map(|(_, major)| major).collect();
        let suitable = offered.iter().filter(|major| own.is_empty() || own.contains(major));
        let Some(major) = suitable.max() else {
            let names = |majors: &[u32], none: &str| match majors {
                [] => format!("{none}lib{stem}"),
                _ => majors
                    .iter()
                    .map(|major| format!("lib{stem}.so.{major}"))
                    .collect::<Vec<_>>()
                    .join(" and "),
            };
            return Err(Status::NOT_SUPPORTED.because(format_args!(
                "the program uses {}, but the server has {}; its operator can add one with workers.cuda_library_paths",
                names(&own, ""),
                names(&offered, "no "),
            )));
        };
        let file = format!("lib{stem}.so.{major}");
        let outcome = out_of_order(|| line.ask(&[Record::Use { file: &file }]))?.pop();
        match outcome.filter(|outcome| outcome.status != 0) {
            Some(failed) => Err(Status::NOT_SUPPORTED.because(format_args!(
                "the server cannot load its {file}: {}",
                String::from_utf8_lossy(failed.output(0))
            ))),
            None => Ok(()),
        }
    }
}

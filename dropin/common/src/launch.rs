//! The environment in which `remgpu run` starts a program.

use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::settings::{self, Devices};

const CUDA_LIBRARY: &str = "libremgpu_cuda.so";
/// The driver and NVML are opened by name, and Triton links against the first.
const CUDA_NAMES: [&str; 4] =
    ["libcuda.so", "libcuda.so.1", "libnvidia-ml.so", "libnvidia-ml.so.1"];
const OPENCL_LIBRARY: &str = "libremgpu_opencl.so";
/// Where the libraries are, if not in one of the usual places.
const LIBRARY_DIRECTORY: &str = "REMGPU_LIBRARY_DIR";
/// PyTorch's other choice for linear algebra, MAGMA, has kernels that read the host's memory.
const PREFER_CUSOLVER: &str = "TORCH_LINALG_PREFER_CUSOLVER";

/// A user's choices for one program.
#[derive(Debug, Clone, Default)]
pub struct Launch {
    /// Where the drop-in libraries may be.
    pub directories: Vec<PathBuf>,
    /// As [`Devices`] reads it.
    pub devices: Option<String>,
    /// What to count the use under.
    pub labels: Vec<(String, String)>,
    /// Whether each process ends with a table of its calls.
    pub wants_stats: bool,
}

impl Launch {
    /// The variables to set, besides those of the server and the credentials.
    pub fn environment(&self) -> io::Result<Vec<(&'static str, OsString)>> {
        let mut variables = self.choices()?;
        let cuda = self.find(CUDA_LIBRARY);
        if let Ok(opencl) = self.find(OPENCL_LIBRARY) {
            // ocl-icd takes a library in the first, and Khronos's loader in the second. The first
            // is no directory, so neither finds the machine's own drivers.
            let names = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];
            variables.extend(names.map(|name| (name, opencl.clone().into())));
            // The driver offers no platform unless a server is named.
            let is_named = env::var_os(settings::SERVER).is_some_and(|url| !url.is_empty());
            variables
                .extend((!is_named).then(|| (settings::SERVER, settings::DEFAULT_SERVER.into())));
            if cuda.is_err() {
                return Ok(variables);
            }
        }
        let links = links_to(&cuda?, &CUDA_NAMES)?;
        // By its link, since the loader would cut a path at a space. A sanitiser must stay first.
        let preloaded = links.join(CUDA_NAMES[1]);
        variables.extend([
            ("LD_PRELOAD", joined([env::var_os("LD_PRELOAD"), Some(preloaded.into())])),
            (
                "LD_LIBRARY_PATH",
                joined([Some(links.clone().into()), env::var_os("LD_LIBRARY_PATH")]),
            ),
            ("TRITON_LIBCUDA_PATH", links.into()),
        ]);
        if env::var_os(PREFER_CUSOLVER).is_none() {
            variables.push((PREFER_CUSOLVER, "1".into()));
        }
        Ok(variables)
    }

    fn choices(&self) -> io::Result<Vec<(&'static str, OsString)>> {
        let mut variables = Vec::new();
        if let Some(devices) = &self.devices {
            devices.parse::<Devices>().map_err(io::Error::other)?;
            variables.push((settings::DEVICE, devices.into()));
        }
        let lines: Vec<_> =
            self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        if let Some(line) = lines.iter().find(|line| line.contains(char::is_control)) {
            return Err(io::Error::other(format!("the label {line:?} has a control character")));
        }
        variables.extend((!lines.is_empty()).then(|| (settings::LABELS, lines.join("\n").into())));
        variables.extend(self.wants_stats.then(|| (settings::STATS, "1".into())));
        Ok(variables)
    }

    fn find(&self, library: &str) -> io::Result<PathBuf> {
        let directories = match env::var_os(LIBRARY_DIRECTORY).filter(|named| !named.is_empty()) {
            Some(named) => vec![named.into()],
            None => self.directories.clone(),
        };
        let found =
            directories.iter().find_map(|directory| directory.join(library).canonicalize().ok());
        found.ok_or_else(|| {
            let places: Vec<_> = directories.iter().map(|place| place.display().to_string()).collect();
            io::Error::other(format!(
                "{library} is not in {}. It comes with the Python wheel, the .deb and the images. In a checkout, \
                 `cargo build --release --workspace` builds it. {LIBRARY_DIRECTORY} names another directory.",
                places.join(" or ")
            ))
        })
    }
}

fn joined(parts: [Option<OsString>; 2]) -> OsString {
    let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
    parts.join(OsStr::new(":"))
}

/// A directory in which each name leads to the library. It outlives the program, whose process
/// takes this one's place, and so it is used again by the same user's later runs.
fn links_to(library: &Path, names: &[&str]) -> io::Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    let name = format!("remgpu-run-{user}-{:016x}", hasher.finish());
    let directory = std::path::absolute(env::temp_dir().join(name))?;
    let failed = |cause: &dyn std::fmt::Display| {
        io::Error::other(format!(
            "{}: {cause}; set TMPDIR to another directory",
            directory.display()
        ))
    };
    let unless_there = |made: io::Result<()>| match made {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => Err(failed(&cause)),
        _ => Ok(()),
    };
    if directory.to_string_lossy().contains([' ', ':']) {
        return Err(failed(&"the loader takes no path with a space or a colon"));
    }
    unless_there(fs::DirBuilder::new().mode(0o700).create(&directory))?;
    // Whoever can write there chooses the code that the program runs.
    let status = fs::symlink_metadata(&directory)?;
    if !status.is_dir() || status.uid() != user || status.mode() & 0o022 != 0 {
        return Err(failed(&"it is not this user's own"));
    }
    for name in names {
        unless_there(symlink(library, directory.join(name)))?;
    }
    Ok(directory)
}

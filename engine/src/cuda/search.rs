//! Finds the libraries that guests use, without loading any into the server.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use remgpu_cuda_calls::Library;
use sha2::{Digest, Sha256};

use super::library::preferred_directories;
use crate::guest::GuestLibraries;
use crate::host_files::{entries, loaded_libraries, name};

const SYSTEM_DIRECTORIES: [&str; 4] = [
    "/usr/local/cuda/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
];

/// The first copy of each version of each library. Devices must have been opened before.
pub fn find_guest_libraries() -> GuestLibraries {
    let mut found = GuestLibraries::default();
    let mut sizes = Sha256::new();
    for directory in directories() {
        let mut files: Vec<_> = entries(&directory).filter(|file| file.is_file()).collect();
        files.retain(|file| name(file).starts_with("libcu"));
        files.sort();
        let known = found.files.len();
        for file in files.iter().filter(|file| Library::of_file(name(file)).is_some()) {
            found.files.entry(name(file).into()).or_insert_with(|| file.clone());
        }
        if found.files.len() > known {
            // cuDNN is a small front for the files beside it, so those count too.
            for file in &files {
                sizes.update(name(file));
                sizes.update(file.metadata().map_or(0, |status| status.len()).to_le_bytes());
            }
        }
    }
    found.fingerprint = hex::encode(&sizes.finalize()[..16]);
    found
}

/// A worker cannot load a second copy of what it has already, so those directories come early.
fn directories() -> Vec<PathBuf> {
    let mut all = preferred_directories();
    let loaded = loaded_libraries().filter(|file| name(file).starts_with("libcublas"));
    all.extend(loaded.filter_map(|file| Some(file.parent()?.into())));
    all.extend(env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()));
    all.extend(env::var_os("CUDA_HOME").map(|home| Path::new(&home).join("lib64")));
    all.extend(SYSTEM_DIRECTORIES.map(PathBuf::from));
    all.extend(wheel_directories());
    all.retain(|directory| directory.is_absolute());
    all
}

/// NVIDIA's wheels each add a directory to the package `nvidia`.
fn wheel_directories() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", "import nvidia; print(*nvidia.__path__, sep='\\n')"]);
    // Python also imports from its current directory.
    python.current_dir("/").stdin(Stdio::null());
    let printed = python.output().map(|output| output.stdout).unwrap_or_default();
    let packages = String::from_utf8_lossy(&printed);
    let wheels = packages.lines().flat_map(|package| entries(package.as_ref()));
    let mut directories: Vec<_> = wheels.map(|wheel| wheel.join("lib")).collect();
    directories.sort();
    directories
}

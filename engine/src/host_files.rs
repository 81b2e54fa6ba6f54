//! Looking through the host's directories for devices and libraries.

use std::fs;
use std::path::{Path, PathBuf};

/// Nothing, for a directory that cannot be read.
pub(crate) fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}

pub(crate) fn is_library(path: &Path) -> bool {
    name(path).ends_with(".so") || name(path).contains(".so.")
}

/// The files of the libraries in this process, each several times.
pub(crate) fn loaded_libraries() -> impl Iterator<Item = PathBuf> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let mapped = maps.lines().filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    mapped.filter(|path| is_library(path)).collect::<Vec<_>>().into_iter()
}

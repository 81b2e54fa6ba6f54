//! Which files a worker can reach.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, io};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
};
use landlock::{CompatLevel, Compatible, RulesetCreatedAttr, RulesetStatus, Scope};
use serde::{Deserialize, Serialize};

use crate::host_files::{entries, is_library, loaded_libraries, name};

/// An older kernel enforces what it can of this. seccomp covers the rest.
const NEWEST_ABI: ABI = ABI::V6;

/// Libraries, compilers and their headers, and what drivers ask of the kernel.
const SYSTEM: &[&str] = &[
    "/usr",
    "/lib",
    "/lib64",
    "/bin",
    "/etc/ld.so.cache",
    "/etc/OpenCL",
    "/sys/devices",
    "/sys/bus",
    "/sys/module",
    "/sys/kernel/mm",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/devices",
    "/proc/modules",
    "/proc/filesystems",
    "/proc/driver",
    "/proc/sys/vm",
    "/dev/urandom",
];
/// Beginnings of names in `/dev`.
const GPU_NODES: &[&str] = &["nvidia", "dri", "kfd", "dxg"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Files {
    readable: BTreeSet<PathBuf>,
    /// Files that may also be written, though not made or removed.
    writable: BTreeSet<PathBuf>,
    /// The one directory where it may do as it likes.
    scratch: Option<PathBuf>,
}

/// The libraries beside those that this process has loaded, in its search path, and beside `wanted`.
/// They may share a directory with anything, so they are named one by one.
pub(crate) fn libraries(wanted: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    let known = loaded_libraries().chain(wanted);
    let mut directories: BTreeSet<PathBuf> =
        known.filter_map(|file| Some(file.parent()?.into())).collect();
    directories.extend(env::split_paths(&env::var_os("LD_LIBRARY_PATH").unwrap_or_default()));
    directories.retain(|directory| directory.is_absolute() && !directory.starts_with("/usr"));
    directories
        .into_iter()
        .flat_map(|directory| entries(&directory))
        .filter(|path| is_library(path) && path.is_file())
}

/// Whether a confined process can move a file from one directory to another. The first version of
/// Landlock always forbids that.
pub(crate) fn allows_moves() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::Refer).is_ok()
}

impl Files {
    /// The system's files and `extra`, less `hidden`. A path within that stays if it is itself named.
    pub fn readable(extra: impl IntoIterator<Item = PathBuf>, hidden: &[PathBuf]) -> Self {
        let hidden: Vec<_> = hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut files = Self::default();
        for wanted in SYSTEM.iter().map(PathBuf::from).chain(extra) {
            if let Ok(path) = wanted.canonicalize() {
                files.allow(path, &hidden);
            }
        }
        files
    }

    /// Landlock cannot take back part of a directory, so one that holds something hidden is
    /// allowed entry by entry.
    fn allow(&mut self, path: PathBuf, hidden: &[PathBuf]) {
        if !hidden.iter().any(|secret| secret.starts_with(&path)) {
            self.readable.insert(path);
        } else if !hidden.contains(&path) {
            for entry in entries(&path).filter(|entry| !entry.is_symlink()) {
                self.allow(entry, hidden);
            }
        }
    }

    pub fn for_worker(&self, scratch: &Path, needs_gpu: bool) -> Self {
        let is_wanted = |node: &PathBuf| {
            needs_gpu && GPU_NODES.iter().any(|start| name(node).starts_with(start))
        };
        let mut files = Self { scratch: Some(scratch.into()), ..self.clone() };
        // NVIDIA's driver names its threads through /proc, and does not start if it cannot.
        files.writable.extend(["/dev/null", "/proc/self/task"].map(PathBuf::from));
        files.writable.extend(entries("/dev".as_ref()).filter(is_wanted));
        files.readable.insert("/proc/self".into());
        files
    }

    /// Binds the calling thread. Returns the open directories in `/proc`.
    pub(super) fn enforce(&self) -> io::Result<Vec<PathFd>> {
        let fail = |error| io::Error::other(format!("Landlock failed: {error}"));
        let all = AccessFs::from_all(NEWEST_ABI);
        let read = AccessFs::from_read(NEWEST_ABI);
        let write = read | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
        let own: BitFlags<_> =
            all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::MakeSock);
        let mut ruleset = Ruleset::default()
            .handle_access(all)
            .and_then(|rules| {
                rules
                    .handle_access(AccessNet::from_all(NEWEST_ABI))?
                    .scope(Scope::from_all(NEWEST_ABI))?
                    .create()
            })
            .map_err(fail)?;

        let grants = (self.readable.iter().map(|path| (path, read)))
            .chain(self.writable.iter().map(|path| (path, write)))
            .chain(self.scratch.iter().map(|path| (path, own)));
        let mut kept = Vec::new();
        for (path, access) in grants {
            let Ok(opened) = PathFd::new(path) else { continue };
            let access =
                if path.is_dir() { access } else { access & AccessFs::from_file(NEWEST_ABI) };
            ruleset = ruleset.add_rule(PathBeneath::new(&opened, access)).map_err(fail)?;
            kept.extend(path.starts_with("/proc").then_some(opened));
        }
        match ruleset.restrict_self().map_err(fail)?.ruleset {
            RulesetStatus::NotEnforced => {
                Err(io::Error::other("the kernel lacks Landlock, or a seccomp profile blocks it"))
            }
            _ => Ok(kept),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_hidden_directory_is_cut_out_of_a_readable_one() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().canonicalize().unwrap().join(name);
        for directory in ["lib", "etc/remgpu", "etc/other"] {
            fs::create_dir_all(path(directory)).unwrap();
        }
        std::os::unix::fs::symlink(path("etc/remgpu"), path("link")).unwrap();
        let files = Files::readable([root.path().into()], &[path("etc/remgpu")]);
        let allowed: Vec<_> =
            files.readable.into_iter().filter(|found| found.starts_with(path(""))).collect();
        assert_eq!(allowed, [path("etc/other"), path("lib")]);
    }
}

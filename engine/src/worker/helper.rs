//! The start of a process that the server has made from its own binary.

use std::collections::HashSet;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;
use std::{fs, io, thread};

use super::messages::{Groups, HelperRole};
use super::process::kill_group;
use super::serve;
use crate::channel::Channel;
use crate::{opencl, sandbox};

/// Does what the server on standard input asks. It must come first in `main`.
pub fn run_worker() -> io::Result<()> {
    sandbox::close_inherited()?;
    if opencl::is_precompiling_helper() {
        return opencl::precompile();
    }
    let mut control = Channel::new(io::stdin().as_fd().try_clone_to_owned()?);
    let descriptors = control.receive_descriptors()?;
    match control.receive()? {
        HelperRole::Keeper { scratch } => keep(control, &scratch),
        HelperRole::Worker(setup) => serve::run(control, descriptors, *setup),
    }
}

/// Ends the workers and removes their files once the server is gone, however it went. A parent's
/// death signal would not do: a worker's own children do not inherit it.
fn keep(mut server: Channel, scratch: &Path) -> io::Result<()> {
    let mut groups = HashSet::new();
    while let Ok(change) = server.receive() {
        match change {
            Groups::Add(group) => groups.insert(group),
            Groups::Remove(group) => groups.remove(&group),
        };
    }
    for group in groups {
        kill_group(group);
    }
    // A dying compiler may still write a file.
    fs::remove_dir_all(scratch).or_else(|_| {
        thread::sleep(Duration::from_secs(1));
        fs::remove_dir_all(scratch)
    })
}

//! A job's bulk data. A file is whole and on disk before the database says that it exists.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::{Error, Result, Store};

/// Left free by new jobs, so that those already accepted can still record how they end.
const HEADROOM_BYTES: u64 = 16 << 20;

/// A job's inputs, or its outputs, one after another.
#[derive(Clone, Copy)]
pub enum Part {
    Inputs,
    Outputs,
}

impl Part {
    fn extension(self) -> &'static str {
        match self {
            Self::Inputs => "in",
            Self::Outputs => "out",
        }
    }
}

/// A file that is removed again unless it is kept.
pub struct Writer {
    file: File,
    path: PathBuf,
    is_kept: bool,
}

impl Writer {
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        Ok(self.file.write_all(data)?)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all()?;
        Ok(File::open(self.path.with_file_name(""))?.sync_all()?)
    }

    pub fn keep(mut self) {
        self.is_kept = true;
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl Store {
    /// Refuses a new job of this size unless the disk has room for it.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        self.check_room_for_outputs(bytes.saturating_add(HEADROOM_BYTES))
    }

    pub fn check_room_for_outputs(&self, bytes: u64) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.job_files).map_err(std::io::Error::from)?;
        if disk.f_bavail.saturating_mul(disk.f_frsize) < bytes { Err(Error::Full) } else { Ok(()) }
    }

    /// `id` is always the server's own, and never a client's text.
    pub fn create(&self, id: &str, part: Part) -> Result<Writer> {
        let path = self.path(id, part);
        Ok(Writer { file: File::create(&path)?, path, is_kept: false })
    }

    pub fn read(&self, id: &str, part: Part, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        let mut data = vec![0; bytes];
        File::open(self.path(id, part))?.read_exact_at(&mut data, offset)?;
        Ok(data)
    }

    /// What cannot be removed now is tried again at the next start.
    pub(super) fn remove(&self, id: &str, part: Part) {
        let _ = fs::remove_file(self.path(id, part));
    }

    /// Removes the files that a crash left without a job.
    pub(super) fn keep_only(&self, is_wanted: impl Fn(&str, Part) -> bool) -> Result<()> {
        for entry in fs::read_dir(&self.job_files)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            for part in [Part::Inputs, Part::Outputs] {
                let id = name.rsplit_once('.').filter(|&(id, extension)| {
                    extension == part.extension() && !is_wanted(id, part)
                });
                id.inspect(|(id, _)| self.remove(id, part));
            }
        }
        Ok(())
    }

    fn path(&self, id: &str, part: Part) -> PathBuf {
        self.job_files.join(id).with_extension(part.extension())
    }
}

//! A job's bulk data. A file is whole and on disk before the database claims it.
//!
//! A file and its row cannot change in one step. While they differ, an empty marker `NAME.pending`
//! stands beside the file, and lets the next server remove it if the database has no row for it.
//! A file with neither a row nor a marker is never removed.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::checksums::{BLOCK_BYTES, Checksums};
use super::{Error, Result, Store};

/// Left free by new jobs, so that those already accepted can still record how they end.
const HEADROOM_BYTES: u64 = 16 << 20;
pub const PENDING: &str = ".pending";
/// After a job's id: it was cancelled while the database could not be written.
pub const CANCELLED: &str = ".cancelled";

/// A job's inputs, or its outputs, one after another.
#[derive(Clone, Copy)]
pub enum Part {
    Inputs,
    Outputs,
}

impl Part {
    pub(super) const ALL: [Self; 2] = [Self::Inputs, Self::Outputs];

    /// `id` is always the server's own, and never a client's text.
    pub(super) fn file_name(self, id: &str) -> String {
        match self {
            Self::Inputs => format!("{id}.in"),
            Self::Outputs => format!("{id}.out"),
        }
    }
}

pub fn is_job_file(name: &str) -> bool {
    Part::ALL.iter().any(|part| name.ends_with(&part.file_name("")))
}

pub fn names_in(folder: &Path) -> Result<HashSet<String>> {
    let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
    fs::read_dir(folder)?.map(name).collect()
}

pub fn sync(path: &Path) -> Result<()> {
    Ok(File::open(path)?.sync_all()?)
}

/// Keeps a server from removing any file that has been committed, until the result is dropped.
pub fn hold_removals(folder: &Path) -> Result<File> {
    let handle = File::open(folder)?;
    handle.lock_shared()?;
    Ok(handle)
}

fn marker(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{PENDING}"))
}

/// If the file cannot be removed its marker stays, and the next server tries again.
fn unlink(folder: &Path, name: &str) {
    match fs::remove_file(folder.join(name)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            tracing::warn!(file = name, "a job's file was not removed: {error}");
        }
        _ => drop(fs::remove_file(marker(folder, name))),
    }
}

/// The folder of a running server.
pub struct Files {
    pub folder: PathBuf,
    /// For a look at the lock that [`hold_removals`] takes.
    handle: Mutex<File>,
    /// Files to remove once a backup or a check has ended.
    postponed: Mutex<HashSet<String>>,
}

impl Files {
    pub fn open(folder: &Path) -> Result<Self> {
        let handle = Mutex::new(File::open(folder)?);
        Ok(Self { folder: folder.into(), handle, postponed: Mutex::default() })
    }

    /// Comes before a file's row is deleted. Should it fail, a crash can leave a stray file.
    pub fn mark(&self, name: &str) {
        if self.folder.join(name).exists() {
            let _ = File::create(marker(&self.folder, name));
        }
    }

    pub fn unmark(&self, name: &str) {
        let _ = fs::remove_file(marker(&self.folder, name));
    }

    /// Removes a file and its marker, now or when nobody is copying the store.
    pub fn remove(&self, name: &str) {
        if self.are_removals_held() {
            self.postponed.lock().insert(name.into());
        } else {
            unlink(&self.folder, name);
        }
    }

    fn are_removals_held(&self) -> bool {
        let handle = self.handle.lock();
        let outcome = handle.try_lock();
        let _ = handle.unlock();
        matches!(outcome, Err(TryLockError::WouldBlock))
    }
}

/// A new file, which is removed again unless it is committed.
pub struct Writer {
    file: File,
    folder: PathBuf,
    name: String,
    checksums: Checksums,
    is_kept: AtomicBool,
}

impl Writer {
    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        self.checksums.append(data);
        Ok(self.file.write_all(data)?)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync_all()?;
        sync(&self.folder)
    }

    /// Leaves it with its marker, for the next server to keep or remove as the database says.
    pub fn leave(&self) {
        self.is_kept.store(true, Ordering::Relaxed);
    }

    pub(super) fn claim(&self, transaction: &Connection) -> Result<()> {
        self.checksums.save(transaction, &self.name)
    }

    /// Once the transaction that claims it has been committed.
    pub(super) fn keep(&self) {
        self.leave();
        let _ = fs::remove_file(marker(&self.folder, &self.name));
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if !*self.is_kept.get_mut() {
            unlink(&self.folder, &self.name);
        }
    }
}

/// Reads a file, and verifies all that it returns. It holds no descriptor between reads, since a
/// client can take as long as it likes over a download.
pub struct Reader {
    path: PathBuf,
    name: String,
    checksums: Checksums,
}

impl Reader {
    pub(super) fn new(database: &Connection, folder: &Path, name: String) -> Result<Self> {
        let checksums = Checksums::load(database, &name)?.ok_or_else(|| missing(&name))?;
        Ok(Self { path: folder.join(&name), name, checksums })
    }

    pub(super) fn size(&self) -> u64 {
        self.checksums.size
    }

    pub fn read(&self, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        if offset + bytes as u64 > self.size() {
            return Err(self.damaged("it is too short"));
        }
        // Whole blocks are read, and then cut down to what was asked for.
        let before = usize::try_from(offset % BLOCK_BYTES as u64).unwrap_or_default();
        let start = offset - before as u64;
        let left = usize::try_from(self.size() - start).unwrap_or(usize::MAX);
        let mut data = vec![0; (before + bytes).next_multiple_of(BLOCK_BYTES).min(left)];
        let read = File::open(&self.path).and_then(|file| file.read_exact_at(&mut data, start));
        read.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => missing(&self.name),
            io::ErrorKind::UnexpectedEof => self.damaged("it is too short"),
            _ => Error::Other(format!("cannot read {}: {error}", self.name)),
        })?;
        for (first, block) in (start..).step_by(BLOCK_BYTES).zip(data.chunks(BLOCK_BYTES)) {
            if !self.checksums.matches(first, block) {
                let last = first + block.len() as u64 - 1;
                return Err(self.damaged(&format!("bytes {first} to {last} fail their checksum")));
            }
        }
        data.truncate(before + bytes);
        data.drain(..before);
        Ok(data)
    }

    fn damaged(&self, how: &str) -> Error {
        Error::Damaged(format!("the file {} is damaged: {how}", self.name))
    }
}

pub fn missing(name: &str) -> Error {
    Error::Damaged(format!("the file {name} is missing"))
}

impl Store {
    /// Refuses a new job of this size unless the disk has room for it.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        self.check_room_for_outputs(bytes.saturating_add(HEADROOM_BYTES))
    }

    pub fn check_room_for_outputs(&self, bytes: u64) -> Result<()> {
        let disk = rustix::fs::statvfs(&self.files.folder).map_err(io::Error::from)?;
        if disk.f_bavail.saturating_mul(disk.f_frsize) < bytes { Err(Error::Full) } else { Ok(()) }
    }

    pub fn writer(&self, id: &str, part: Part) -> Result<Writer> {
        let folder = self.files.folder.clone();
        let name = part.file_name(id);
        // What an attempt left before a crash must not take this file with it later.
        let mut postponed = self.files.postponed.lock();
        if postponed.remove(&name) {
            unlink(&folder, &name);
        }
        drop(postponed);
        // This fails while an attempt that was stopped still has its writer.
        File::create_new(marker(&folder, &name))?;
        let file = File::create(folder.join(&name)).inspect_err(|_| self.files.unmark(&name))?;
        Ok(Writer { file, folder, name, checksums: Checksums::default(), is_kept: false.into() })
    }

    pub fn reader(&self, id: &str, part: Part) -> Result<Reader> {
        Reader::new(&self.database.lock(), &self.files.folder, part.file_name(id))
    }

    /// Removes the files that were left for a backup or a check, if it has ended.
    pub fn remove_postponed(&self) {
        let mut postponed = self.files.postponed.lock();
        if !postponed.is_empty() && !self.files.are_removals_held() {
            for name in postponed.drain() {
                unlink(&self.files.folder, &name);
            }
        }
    }
}

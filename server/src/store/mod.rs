//! The state directory: a SQLite database of jobs and usage, and a file for each job's inputs and
//! outputs. docs/store.md describes the format. Every call here may block.
//!
//! Two rules hold throughout. Nothing is deleted unless the store can tell that it is its own and
//! unwanted, and nothing is returned before its checksum has been verified.

mod backup;
mod check;
mod checksums;
mod control;
mod deletion;
mod error;
mod files;
mod format;
mod jobs;
mod records;
mod recovery;
mod usage;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use parking_lot::Mutex;
use rusqlite::{Connection, Transaction};
use tempfile::TempDir;

pub use backup::back_up_store;
pub use check::{StoreReport, check_store};
pub use control::Hold;
pub use error::is_damage;
use error::{Error, Result};
use files::Files;
pub use files::{Part, Reader, Writer};
pub use jobs::{End, Search, Submission, submission_id, sweep_job_id};
pub use usage::{Amount, Key};

/// The store's own folder in the state directory, which may have been made for all to read.
const FOLDER: &str = "store";

pub struct Store {
    /// For everything but usage reports, which are long and have connections of their own.
    database: Mutex<Connection>,
    files: Files,
    _lock: File,
    _temporary: Option<TempDir>,
}

impl Store {
    /// Without a directory, it uses a temporary one.
    pub fn open(state_dir: Option<&Path>) -> io::Result<Self> {
        let Some(state_dir) = state_dir else {
            let temporary = tempfile::tempdir()?;
            let store = Self::open(Some(temporary.path()))?;
            return Ok(Self { _temporary: Some(temporary), ..store });
        };
        Self::open_folder(&state_dir.join(FOLDER)).map_err(|error| {
            let state_dir = state_dir.display();
            io::Error::other(format!("cannot use the state directory {state_dir}: {error}"))
        })
    }

    fn open_folder(folder: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Other(
                "another server is using it; give this one its own with --state-dir".into(),
            ),
            TryLockError::Error(error) => error.into(),
        })?;
        let database = format::open(folder).map_err(Error::with_advice)?;
        control::extend(&database).map_err(Error::with_advice)?;
        Ok(Self {
            database: Mutex::new(database),
            files: Files::open(folder)?,
            _lock: lock,
            _temporary: None,
        })
    }

    /// Makes a change in one transaction. It is on disk when this returns.
    fn write<T>(&self, change: impl Fn(&Transaction) -> Result<T>) -> Result<T> {
        let mut database = self.database.lock();
        let attempt = |database: &mut Connection| -> Result<T> {
            let transaction = database.transaction()?;
            let outcome = change(&transaction)?;
            transaction.commit()?;
            Ok(outcome)
        };
        match attempt(&mut database) {
            // After a checkpoint the write-ahead log starts over, in the space that it has already.
            Err(Error::Full) => {
                database.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
                attempt(&mut database)
            }
            outcome => outcome,
        }
    }
}

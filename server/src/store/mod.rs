//! The state directory: a SQLite database of jobs and usage, and a file for each job's inputs and
//! outputs. docs/jobs.md describes the format. Every call here may block.

mod files;
mod jobs;
mod usage;

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use remgpu_proto::v1::{ErrorReason, Failure};
use rusqlite::{Connection, ErrorCode};
use tempfile::TempDir;

pub use files::{Part, Writer};
pub use jobs::Submission;
pub use usage::{Amount, Key};

/// Entry N takes the database from format N to N + 1. A released entry never changes.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE jobs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        tenant TEXT NOT NULL,
        idempotency_key TEXT,
        digest BLOB NOT NULL,
        state INTEGER NOT NULL,
        ended INTEGER,
        job BLOB NOT NULL,
        UNIQUE (tenant, idempotency_key)
    ) STRICT;
    CREATE INDEX jobs_by_tenant ON jobs (tenant, number);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE TABLE specs (id TEXT PRIMARY KEY, spec BLOB NOT NULL) STRICT;
    CREATE TABLE usage (
        hour INTEGER NOT NULL,
        tenant TEXT NOT NULL,
        device INTEGER NOT NULL,
        labels TEXT NOT NULL,
        device_seconds REAL NOT NULL,
        memory_byte_seconds REAL NOT NULL,
        PRIMARY KEY (hour, tenant, device, labels)
    ) STRICT, WITHOUT ROWID;
"];

pub struct Store {
    database: Mutex<Connection>,
    job_files: PathBuf,
    _lock: File,
    _temporary: Option<TempDir>,
}

/// What goes wrong with a store.
#[derive(Debug)]
pub enum Error {
    Full,
    Other(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::Full,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<prost::DecodeError> for Error {
    fn from(error: prost::DecodeError) -> Self {
        Self::Other(format!("a stored job is damaged: {error}"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Full => Self::new(ErrorReason::StorageFull, "the server's disk is full"),
            Error::Other(cause) => Self::new(
                ErrorReason::StorageFailure,
                format!("the server's store failed: {cause}"),
            ),
        }
    }
}

impl Store {
    /// Without a directory, it uses a temporary one.
    pub fn open(directory: Option<&Path>) -> io::Result<Self> {
        let temporary = directory.is_none().then(tempfile::tempdir).transpose()?;
        let directory =
            directory.or(temporary.as_ref().map(TempDir::path)).unwrap_or("".as_ref()).to_owned();
        Self::open_in(&directory, temporary).map_err(|error| {
            let cause =
                if let Error::Other(cause) = error { cause } else { "the disk is full".into() };
            io::Error::other(format!(
                "cannot use the state directory {}: {cause}",
                directory.display()
            ))
        })
    }

    fn open_in(directory: &Path, temporary: Option<TempDir>) -> Result<Self> {
        // The database is in here too, since the state directory may have been made for all to read.
        let job_files = directory.join("store");
        DirBuilder::new().recursive(true).mode(0o700).create(&job_files)?;
        let lock = File::create(job_files.join("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Other(
                "another server is using it; give this one its own with --state-dir".into(),
            ),
            TryLockError::Error(error) => error.into(),
        })?;

        let mut database = Connection::open(job_files.join("remgpu.sqlite"))?;
        let found =
            database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
        let known = MIGRATIONS.len();
        if found > known {
            return Err(Error::Other(format!(
                "a later remgpu wrote it in format {found}, and this one reads up to {known}"
            )));
        }
        database.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        for (from, migration) in MIGRATIONS.iter().enumerate().skip(found) {
            let transaction = database.transaction()?;
            transaction
                .execute_batch(&format!("{migration}; PRAGMA user_version = {}", from + 1))?;
            transaction.commit()?;
        }
        Ok(Self { database: Mutex::new(database), job_files, _lock: lock, _temporary: temporary })
    }
}

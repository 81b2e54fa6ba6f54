//! What goes wrong with a store, and what a client is told of it.

use std::{fmt, io};

use remgpu_proto::v1::{ErrorReason, Failure};
use rusqlite::{ErrorCode, ffi};

/// The key in a failure's metadata that tells damage from a disk that does not answer.
const DAMAGED: &str = "damaged";

#[derive(Debug)]
pub enum Error {
    Full,
    /// What was stored is not what is there. Trying again will not help.
    Damaged(String),
    Other(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn is_damage(failure: &Failure) -> bool {
    failure.metadata.contains_key(DAMAGED)
}

impl Error {
    /// For damage that keeps a server from starting: tells its operator what to do.
    pub(super) fn with_advice(self) -> Self {
        let Self::Damaged(cause) = self else { return self };
        Self::Damaged(format!(
            "{cause}. Nothing has been deleted. Put the database back, or restore a backup; or, to \
             start with no jobs and no usage, move the whole `store` folder aside"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => f.write_str("the disk is full"),
            Self::Damaged(cause) | Self::Other(cause) => f.write_str(cause),
        }
    }
}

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
        use rusqlite::Error::{IntegralValueOutOfRange, InvalidColumnType};
        let damaged = || Self::Damaged(format!("the database is damaged: {error}"));
        match error.sqlite_error() {
            Some(cause) if cause.extended_code.get() == ffi::SQLITE_IOERR_SHMSIZE => Self::Full,
            Some(cause) => match cause.code {
                ErrorCode::DiskFull => Self::Full,
                ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => damaged(),
                _ => Self::Other(error.to_string()),
            },
            // The tables are strict, so no such value was ever written.
            None if matches!(error, InvalidColumnType(..) | IntegralValueOutOfRange(..)) => {
                damaged()
            }
            None => Self::Other(error.to_string()),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Full => Self::new(ErrorReason::StorageFull, "the server's disk is full"),
            Error::Damaged(cause) => {
                Self::new(ErrorReason::StorageFailure, format!("in the server's store, {cause}"))
                    .with(DAMAGED, true)
            }
            Error::Other(cause) => Self::new(
                ErrorReason::StorageFailure,
                format!("the server's store failed: {cause}"),
            ),
        }
    }
}

//! Opens the database, and brings it to the present format.
//!
//! A step changes `user_version` in its last transaction, and never changes a job's file. So after
//! a crash at any point the store is whole, in one format or the next.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use rusqlite::{Connection, OpenFlags, params};

use super::checksums::{BLOCK_BYTES, Checksums};
use super::files::{is_job_file, names_in};
use super::records::needed_files;
use super::{Error, Result};

pub const DATABASE: &str = "remgpu.sqlite";
/// What a backup calls its database until all else has been copied.
pub const UNFINISHED_DATABASE: &str = "remgpu.sqlite.partial";
pub const PRESENT_FORMAT: usize = MIGRATIONS.len();
/// An upgrade commits its checksums after this much data, so that the next can go on from there.
const BYTES_PER_COMMIT: u64 = 16 << 20;

type Migration = fn(&Connection, &Path) -> Result<()>;

/// Entry N takes a store from format N to N + 1, inside a transaction. A released one never changes.
const MIGRATIONS: [Migration; 2] = [create_tables, add_checksums];

pub fn open(folder: &Path) -> Result<Connection> {
    // SQLite would make a new database, and delete the old one's write-ahead log.
    if is_absent_or_empty(&folder.join(DATABASE))? {
        check_is_new(folder)?;
    }
    let database = Connection::open(folder.join(DATABASE))?;
    let found = format_of(&database)?;
    if found == 0 {
        check_has_no_job_files(folder)?;
    }
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216",
    )?;
    if (1..PRESENT_FORMAT).contains(&found) {
        tracing::info!(from = found, to = PRESENT_FORMAT, "upgrading the store");
    }
    for (from, migrate) in MIGRATIONS.iter().enumerate().skip(found) {
        database.execute_batch("BEGIN")?;
        migrate(&database, folder)?;
        database.execute_batch(&format!("PRAGMA user_version = {}; COMMIT", from + 1))?;
    }
    database.execute_batch(super::jobs::UNENDED_INDEX)?;
    Ok(database)
}

/// A connection that changes nothing and holds up no writer, and the format that it finds.
pub fn open_to_read(path: &Path) -> Result<(Connection, usize)> {
    let lost = || Error::Damaged(format!("{DATABASE} is missing or empty"));
    if is_absent_or_empty(path)? {
        return Err(lost());
    }
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    match format_of(&database)? {
        0 => Err(lost()),
        format => Ok((database, format)),
    }
}

/// From here on, the connection sees the database as it is now.
pub fn freeze_view(database: &Connection) -> Result<()> {
    database.execute_batch("BEGIN")?;
    // A transaction takes its snapshot at its first read.
    Ok(database.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?)
}

fn format_of(database: &Connection) -> Result<usize> {
    let found = database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    if found as usize > PRESENT_FORMAT {
        return Err(Error::Other(format!(
            "a later remgpu wrote it in format {found}, and this one reads up to {PRESENT_FORMAT}"
        )));
    }
    Ok(found as usize)
}

fn is_absent_or_empty(path: &Path) -> Result<bool> {
    Ok(!path.try_exists()? || fs::metadata(path)?.len() == 0)
}

/// Refuses a folder that shows signs of having had a database.
fn check_is_new(folder: &Path) -> Result<()> {
    if folder.join(UNFINISHED_DATABASE).try_exists()? {
        return Err(Error::Other("it holds a backup that was not finished".into()));
    }
    check_has_no_job_files(folder)?;
    if !is_absent_or_empty(&folder.join(format!("{DATABASE}-wal")))? {
        return Err(lost_beside("its write-ahead log"));
    }
    Ok(())
}

fn check_has_no_job_files(folder: &Path) -> Result<()> {
    match names_in(folder)?.iter().filter(|name| is_job_file(name)).count() {
        0 => Ok(()),
        count => Err(lost_beside(&format!("jobs' files ({count})"))),
    }
}

fn lost_beside(what: &str) -> Error {
    Error::Damaged(format!("store/{DATABASE} is missing or empty, but the folder holds {what}"))
}

fn create_tables(database: &Connection, _folder: &Path) -> Result<()> {
    Ok(database.execute_batch(
        "CREATE TABLE jobs (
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
        ) STRICT, WITHOUT ROWID;",
    )?)
}

fn add_checksums(database: &Connection, folder: &Path) -> Result<()> {
    add_file_checksums(database, folder)?;
    for (table, column) in [("jobs", "job"), ("specs", "spec")] {
        database.execute_batch(&format!("ALTER TABLE {table} ADD COLUMN checksum INTEGER"))?;
        let mut list = database.prepare(&format!("SELECT rowid FROM {table}"))?;
        let mut read =
            database.prepare(&format!("SELECT {column} FROM {table} WHERE rowid = ?"))?;
        let mut write =
            database.prepare(&format!("UPDATE {table} SET checksum = ? WHERE rowid = ?"))?;
        let rows: Vec<i64> =
            list.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        for row in rows {
            let bytes: Vec<u8> = read.query_row([row], |row| row.get(0))?;
            write.execute(params![crc32fast::hash(&bytes), row])?;
        }
    }
    Ok(())
}

/// This reads every file, so it commits as it goes. The store stays in format 1 meanwhile: a server
/// of that format ignores the table, and never changes a file that a job needs.
fn add_file_checksums(database: &Connection, folder: &Path) -> Result<()> {
    database.execute_batch(
        "CREATE TABLE IF NOT EXISTS files (
            name TEXT PRIMARY KEY, size INTEGER NOT NULL, checksums BLOB NOT NULL
        ) STRICT",
    )?;
    let present = names_in(folder)?;
    let mut uncommitted = 0;
    for name in needed_files(database)?.intersection(&present) {
        if Checksums::exist(database, name)? {
            continue;
        }
        let mut checksums = Checksums::default();
        File::open(folder.join(name))
            .and_then(|file| {
                io::copy(&mut BufReader::with_capacity(BLOCK_BYTES, file), &mut checksums)
            })
            .map_err(|error| Error::Other(format!("cannot read store/{name}: {error}")))?;
        checksums.save(database, name)?;
        uncommitted += checksums.size;
        if uncommitted >= BYTES_PER_COMMIT {
            database.execute_batch("COMMIT; BEGIN")?;
            uncommitted = 0;
        }
    }
    Ok(())
}

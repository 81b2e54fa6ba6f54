//! Copies a store as it is at one moment, while its server goes on.
//!
//! The server removes no file while the copy is made, and never changes one that the database
//! claims. So every file that a snapshot of the database names is there to be copied.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use super::files::{CANCELLED, hold_removals, names_in, sync};
use super::format::{DATABASE, UNFINISHED_DATABASE, open_to_read};
use super::records::claimed_files;
use super::{Error, FOLDER, Result, StoreReport, check_store};

/// Makes `destination` a state directory with the jobs and usage that `state_dir` has now, and
/// checks the copy. It must not hold a store already.
pub fn back_up_store(state_dir: &Path, destination: &Path) -> io::Result<StoreReport> {
    let source = state_dir.join(FOLDER);
    copy(&source, destination).map_err(|error| {
        let source = source.display();
        io::Error::other(format!("cannot back up {source} to {}: {error}", destination.display()))
    })?;
    check_store(destination)
}

fn copy(source: &Path, destination: &Path) -> Result<()> {
    let _removals = hold_removals(source)?;
    let (database, _) = open_to_read(&source.join(DATABASE))?;
    // Absolute, so that SQLite cannot take its start for a URI's.
    let folder = std::path::absolute(destination)?.join(FOLDER);
    if folder.try_exists()? {
        return Err(Error::Other("that holds a store already; give a new directory".into()));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;

    // Listed before the snapshot: such a marker goes once the database has the job's end.
    let cancellations = names_in(source)?.into_iter().filter(|name| name.ends_with(CANCELLED));
    let snapshot = folder.join(UNFINISHED_DATABASE);
    let path = snapshot.as_os_str().as_encoded_bytes();
    database.execute("VACUUM INTO CAST(? AS TEXT)", [path])?;
    drop(database);
    for name in cancellations {
        fs::write(folder.join(name), [])?;
    }
    let (database, format) = open_to_read(&snapshot)?;
    let claimed = claimed_files(&database, format)?;
    drop(database);
    // The check of the copy names any file that is missing.
    for name in claimed.intersection(&names_in(source)?) {
        fs::copy(source.join(name), folder.join(name))
            .map_err(|error| Error::Other(format!("cannot copy {name}: {error}")))?;
        sync(&folder.join(name))?;
    }

    // The database gets its name last, so that no server starts on half a backup.
    sync(&snapshot)?;
    sync(&folder)?;
    fs::rename(&snapshot, folder.join(DATABASE))?;
    sync(&folder)?;
    sync(destination)
}

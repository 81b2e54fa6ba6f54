//! Deleting jobs that have ended.

use std::collections::BTreeSet;

use super::checksums::Checksums;
use super::jobs::{has_unended_sibling, submission_id};
use super::{Error, Part, Result, Store};

impl Store {
    /// The ids of the jobs that ended before this second.
    pub fn ended_before(&self, second: i64) -> Result<Vec<String>> {
        let database = self.database.lock();
        let mut statement = database.prepare("SELECT id FROM jobs WHERE ended < ?")?;
        Ok(statement.query_map([second], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Deletes these at once, with the files that the database claims for them.
    pub fn delete(&self, ids: &[String]) -> Result<()> {
        // A job that was set aside, or cancelled on a full disk, still has its spec and inputs.
        let mut submissions = BTreeSet::new();
        for id in ids {
            if !has_unended_sibling(&self.database.lock(), id)? {
                submissions.insert(submission_id(id));
            }
        }
        let inputs = submissions.iter().map(|id| Part::Inputs.file_name(id));
        let mut files = Vec::new();
        for name in inputs.chain(ids.iter().map(|id| Part::Outputs.file_name(id))) {
            if Checksums::exist(&self.database.lock(), &name)? {
                files.push(name);
            }
        }
        for name in &files {
            self.files.mark(name);
        }
        let delete_rows = || {
            self.write(|transaction| {
                for id in ids {
                    transaction.execute("DELETE FROM jobs WHERE id = ?", [id])?;
                }
                for id in &submissions {
                    transaction.execute("DELETE FROM specs WHERE id = ?", [id])?;
                }
                files.iter().try_for_each(|name| Checksums::delete(transaction, name))
            })
        };
        let deleted = delete_rows();
        if !matches!(deleted, Ok(()) | Err(Error::Full)) {
            return deleted;
        }
        for name in &files {
            self.files.remove(name);
        }
        // Deleting is how a full disk is emptied, and the files have now made room for it.
        deleted.or_else(|_| delete_rows())?;
        for id in ids {
            self.forget_cancellation(id);
        }
        Ok(())
    }
}

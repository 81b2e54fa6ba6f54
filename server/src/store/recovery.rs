//! What a server does with its store when it starts: finishes what a crash cut short, and names
//! what it cannot account for.

use std::collections::HashSet;

use remgpu_proto::v1::Job;

use super::files::{CANCELLED, PENDING, is_job_file, names_in};
use super::format::PRESENT_FORMAT;
use super::jobs::{records, set_aside};
use super::records::{Record, claimed_files};
use super::{Error, Result, Store};

impl Store {
    /// Shows `visit` every job, oldest first, and whether it is still to be stored as cancelled.
    pub fn recover(&self, mut visit: impl FnMut(Job, bool)) -> Result<()> {
        let names = names_in(&self.files.folder)?;
        let mut damaged = Vec::new();
        let take_up = |Record { number, job, is_damaged }| {
            if is_damaged {
                damaged.push((number, job.id.clone()));
            }
            let is_cancelled = names.contains(&format!("{}{CANCELLED}", job.id));
            if is_cancelled && job.ended.is_some() {
                self.forget_cancellation(&job.id);
            }
            visit(job, is_cancelled);
            true
        };
        records(&self.database.lock())
            .each("ORDER BY number", [], take_up)
            .map_err(Error::with_advice)?;
        for (number, id) in damaged {
            tracing::error!(job = id, "a job's record is damaged: it is set aside, with its files");
            // It reads as failed whether or not this can be written.
            let _ = self.write(|transaction| set_aside(transaction, number));
        }
        self.settle_files(&names).map_err(Error::with_advice)
    }

    fn settle_files(&self, names: &HashSet<String>) -> Result<()> {
        let claimed = claimed_files(&self.database.lock(), PRESENT_FORMAT)?;
        let marked = names.iter().filter_map(|name| name.strip_suffix(PENDING));
        for name in marked.filter(|name| is_job_file(name)) {
            if claimed.contains(name) {
                self.files.unmark(name);
            } else {
                self.files.remove(name);
            }
        }
        let unclaimed = unclaimed(names, &claimed);
        if let Some(first) = unclaimed.first() {
            tracing::warn!(
                files = unclaimed.len(),
                first,
                "the store has files that its database does not know, as when that is older than \
                 they are. They are kept, and `remgpu store check` lists them"
            );
        }
        Ok(())
    }
}

/// Those of the folder's `names` that look like a job's file, and have neither a row nor a marker.
pub(super) fn unclaimed(names: &HashSet<String>, claimed: &HashSet<String>) -> Vec<String> {
    let is_stray =
        |name: &&String| is_job_file(name) && !names.contains(&format!("{name}{PENDING}"));
    let mut found: Vec<_> = names.difference(claimed).filter(is_stray).cloned().collect();
    found.sort();
    found
}

//! Adding, changing and finding jobs.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use prost::Message;
use remgpu_proto::v1::{Job, JobSpec, JobState};
use rusqlite::{Connection, params};

use super::checksums::Checksums;
use super::files::{CANCELLED, sync};
use super::format::PRESENT_FORMAT;
use super::records::{Record, Records};
use super::{Part, Result, Store, Writer};

/// Keeps a page within one message.
const PAGE_BYTES: usize = 2 << 20;

/// A search reads no more rows than this at a time, so that it holds up no writer for long.
const PAGE_ROWS: usize = 2000;
/// Between a sweep's id and the index of one of its jobs. No other id has it.
const SWEEP_SEPARATOR: char = '-';
/// In SQL: the jobs that `?1` names, as a job's id or a sweep's. '.' sorts just after the separator.
const NAMED: &str = "(id = ?1 OR id > ?1 || '-' AND id < ?1 || '.')";
/// Finds out at once whether any job of a sweep is queued or running. No format requires it.
pub(super) const UNENDED_INDEX: &str =
    "CREATE INDEX IF NOT EXISTS unended_jobs ON jobs (id) WHERE state <= 2";

/// A job, or a sweep, on its way in.
pub struct Submission {
    pub jobs: Vec<Job>,
    pub spec: JobSpec,
    /// Of the spec and the inputs, to tell a repeat from another job with the same key.
    pub digest: Vec<u8>,
    pub inputs: Option<Writer>,
}

/// A job's last record, and the file that is committed with it, which must have been synced.
#[derive(Clone)]
pub struct End {
    pub job: Job,
    pub outputs: Option<Arc<Writer>>,
}

/// What a search can leave to the database.
#[derive(Default)]
pub struct Search {
    pub tenant: Option<String>,
    /// Of a job or a sweep.
    pub id: Option<String>,
    /// Empty is any.
    pub states: Vec<i32>,
}

pub fn sweep_job_id(sweep: &str, index: u32) -> String {
    format!("{sweep}{SWEEP_SEPARATOR}{index}")
}

/// The id under which a job's spec and inputs are stored: its sweep's, or else its own.
pub fn submission_id(job: &str) -> &str {
    job.split_once(SWEEP_SEPARATOR).map_or(job, |(sweep, _)| sweep)
}

pub(super) fn records(database: &Connection) -> Records<'_> {
    Records { database, format: PRESENT_FORMAT }
}

impl Store {
    /// Stores all of its jobs. If its key is taken, returns that job instead, and whether it is the same.
    pub fn insert(&self, submission: &Submission) -> Result<Option<(Job, bool)>> {
        let Submission { jobs, spec, digest, inputs } = submission;
        let Some(first) = jobs.first() else { return Ok(None) };
        if let Some(inputs) = inputs {
            inputs.sync()?;
        }
        let (encoded_spec, spec_checksum) = encode(spec);
        let earlier = self.write(|transaction| {
            if let Some((earlier, known)) =
                by_key(transaction, &first.tenant, &spec.idempotency_key)?
            {
                return Ok(Some((earlier, known == *digest)));
            }
            let mut insert = transaction.prepare(
                "INSERT INTO jobs (id, tenant, idempotency_key, digest, state, job, checksum)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
            )?;
            // Only a sweep's first job has the key.
            let mut key = Some(&spec.idempotency_key).filter(|key| !key.is_empty());
            for job in jobs {
                let (record, checksum) = encode(job);
                let key = key.take();
                insert.execute(params![
                    job.id, job.tenant, key, digest, job.state, record, checksum
                ])?;
            }
            transaction.execute(
                "INSERT INTO specs VALUES (?, ?, ?)",
                params![submission_id(&first.id), encoded_spec, spec_checksum],
            )?;
            if let Some(inputs) = inputs {
                inputs.claim(transaction)?;
            }
            Ok(None)
        })?;
        if let (Some(inputs), None) = (inputs, &earlier) {
            inputs.keep();
        }
        Ok(earlier)
    }

    /// With its digest.
    pub fn job_by_key(&self, tenant: &str, key: &str) -> Result<Option<(Job, Vec<u8>)>> {
        by_key(&self.database.lock(), tenant, key)
    }

    /// For a job that has not ended.
    pub fn update(&self, job: &Job) -> Result<()> {
        self.write(|transaction| update_row(transaction, job))
    }

    /// Stores these at once. A submission's spec and inputs go with the last of its jobs.
    pub fn end(&self, ends: &[End]) -> Result<()> {
        let unneeded = self.write(|transaction| {
            let mut unneeded = Vec::new();
            for End { job, outputs } in ends {
                update_row(transaction, job)?;
                if let Some(outputs) = outputs {
                    outputs.claim(transaction)?;
                }
                if !has_unended_sibling(transaction, &job.id)? {
                    let id = submission_id(&job.id);
                    let inputs = unneeded.push_mut(Part::Inputs.file_name(id));
                    self.files.mark(inputs);
                    transaction.execute("DELETE FROM specs WHERE id = ?", [id])?;
                    Checksums::delete(transaction, inputs)?;
                }
            }
            Ok(unneeded)
        })?;
        for outputs in ends.iter().filter_map(|end| end.outputs.as_ref()) {
            outputs.keep();
        }
        for inputs in unneeded {
            self.files.remove(&inputs);
        }
        for end in ends {
            self.forget_cancellation(&end.job.id);
        }
        Ok(())
    }

    /// Keeps a job from ever running, without the database. An empty file fits on a full disk, and
    /// the inputs may then make room for [`Store::end`].
    pub fn note_cancellation(&self, id: &str) -> Result<()> {
        File::create(self.cancellation(id))?;
        sync(&self.files.folder)?;
        self.files.remove(&Part::Inputs.file_name(id));
        Ok(())
    }

    pub(super) fn forget_cancellation(&self, id: &str) {
        let _ = fs::remove_file(self.cancellation(id));
    }

    fn cancellation(&self, id: &str) -> PathBuf {
        self.files.folder.join(format!("{id}{CANCELLED}"))
    }

    pub fn job(&self, id: &str) -> Result<Option<Job>> {
        let found = records(&self.database.lock()).first("WHERE id = ?", [id])?;
        Ok(found.map(|record| record.job))
    }

    pub fn spec(&self, id: &str) -> Result<JobSpec> {
        records(&self.database.lock()).spec(submission_id(id))
    }

    /// Jobs numbered below `before`, newest first, as `pick` returns them, and where the next page
    /// starts if there may be one.
    pub fn page(
        &self,
        Search { tenant, id, states }: &Search,
        before: i64,
        size: usize,
        mut pick: impl FnMut(Job) -> Option<Job>,
    ) -> Result<(Vec<Job>, Option<i64>)> {
        // With a plain comparison SQLite uses the index, and passes over no other tenant's jobs.
        let whose = if tenant.is_some() { "tenant = ?2" } else { "?2 IS NULL" };
        let which = if id.is_some() { NAMED } else { "?1 IS NULL" };
        let listed: Vec<_> = states.iter().map(i32::to_string).collect();
        let state = if states.is_empty() {
            "true".into()
        } else {
            format!("state IN ({})", listed.join(","))
        };
        let clause =
            format!("WHERE {which} AND {whose} AND {state} AND number < ?3 ORDER BY number DESC");
        let mut jobs = Vec::new();
        let mut rows = 0;
        let mut bytes = 0;
        let mut next = None;
        let add = |Record { number, job, .. }| {
            if jobs.len() == size || bytes > PAGE_BYTES || rows == PAGE_ROWS {
                next = Some(number + 1);
            } else if let Some(job) = pick(job) {
                bytes += jobs.push_mut(job).encoded_len();
            }
            rows += 1;
            next.is_none()
        };
        records(&self.database.lock()).each(&clause, params![id, tenant, before], add)?;
        Ok((jobs, next))
    }

    /// The id and state of a tenant's job, or of each job of its sweep, oldest first.
    pub fn states(&self, tenant: &str, id: &str) -> Result<Vec<(String, i32)>> {
        let database = self.database.lock();
        // The `+` keeps SQLite from reading all of the tenant's jobs by their index.
        let query =
            format!("SELECT id, state FROM jobs WHERE {NAMED} AND +tenant = ?2 ORDER BY +number");
        let mut statement = database.prepare(&query)?;
        Ok(statement
            .query_map([id, tenant], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?)
    }
}

fn encode(message: &impl Message) -> (Vec<u8>, u32) {
    let bytes = message.encode_to_vec();
    let checksum = crc32fast::hash(&bytes);
    (bytes, checksum)
}

/// Whether another job of this one's sweep is queued or running.
pub(super) fn has_unended_sibling(database: &Connection, id: &str) -> Result<bool> {
    let query = "SELECT 1 FROM jobs INDEXED BY unended_jobs
        WHERE state <= 2 AND id > ?1 || '-' AND id < ?1 || '.' AND id != ?2";
    let sweep = submission_id(id);
    Ok(sweep != id && database.prepare(query)?.exists([sweep, id])?)
}

fn update_row(transaction: &Connection, job: &Job) -> Result<()> {
    let (record, checksum) = encode(job);
    transaction.execute(
        "UPDATE jobs SET state = ?, ended = ?, job = ?, checksum = ? WHERE id = ?",
        params![job.state, job.ended.map(|time| time.seconds), record, checksum, job.id],
    )?;
    Ok(())
}

/// Lists a damaged job among the failed, and keeps it from expiring. Its record stays as it is.
pub(super) fn set_aside(transaction: &Connection, number: i64) -> Result<()> {
    let row = params![i32::from(JobState::Failed), number];
    transaction.execute("UPDATE jobs SET state = ?, ended = NULL WHERE number = ?", row)?;
    Ok(())
}

fn by_key(database: &Connection, tenant: &str, key: &str) -> Result<Option<(Job, Vec<u8>)>> {
    let clause = "WHERE tenant = ? AND idempotency_key = ?";
    let Some(Record { number, job, .. }) = records(database).first(clause, [tenant, key])? else {
        return Ok(None);
    };
    let query = "SELECT digest FROM jobs WHERE number = ?";
    Ok(Some((job, database.query_row(query, [number], |row| row.get(0))?)))
}

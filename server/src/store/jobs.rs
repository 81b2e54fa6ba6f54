//! Adding, changing, finding and deleting jobs.

use std::fs::{self, File};
use std::path::PathBuf;

use prost::Message;
use remgpu_proto::v1::{Job, JobSpec, JobState};
use rusqlite::{Connection, params};

use super::checksums::Checksums;
use super::files::{CANCELLED, sync};
use super::format::PRESENT_FORMAT;
use super::records::{Record, Records};
use super::{Error, Part, Result, Store, Writer};

/// Keeps a page within one message.
const PAGE_BYTES: usize = 2 << 20;

/// A job on its way in.
pub struct Submission {
    pub job: Job,
    pub spec: JobSpec,
    /// Of the spec and the inputs, to tell a repeat from another job with the same key.
    pub digest: Vec<u8>,
    pub inputs: Option<Writer>,
}

pub(super) fn records(database: &Connection) -> Records<'_> {
    Records { database, format: PRESENT_FORMAT }
}

impl Store {
    /// Stores a job. If its key is taken, returns that job instead, and whether it is the same.
    pub fn insert(&self, submission: &Submission) -> Result<Option<(Job, bool)>> {
        let Submission { job, spec, digest, inputs } = submission;
        if let Some(inputs) = inputs {
            inputs.sync()?;
        }
        let key = Some(&spec.idempotency_key).filter(|key| !key.is_empty());
        let (record, record_checksum) = encode(job);
        let (encoded_spec, spec_checksum) = encode(spec);
        let earlier = self.write(|transaction| {
            if let Some((earlier, known)) = by_key(transaction, &job.tenant, &spec.idempotency_key)?
            {
                return Ok(Some((earlier, known == *digest)));
            }
            transaction.execute(
                "INSERT INTO jobs (id, tenant, idempotency_key, digest, state, job, checksum)
                 VALUES (?, ?, ?, ?, ?, ?, ?)",
                params![job.id, job.tenant, key, digest, job.state, record, record_checksum],
            )?;
            transaction.execute(
                "INSERT INTO specs VALUES (?, ?, ?)",
                params![job.id, encoded_spec, spec_checksum],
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

    /// A job that has ended loses its spec and inputs. Its outputs must have been synced.
    pub fn end(&self, job: &Job, outputs: Option<&Writer>) -> Result<()> {
        let inputs = Part::Inputs.file_name(&job.id);
        self.files.mark(&inputs);
        self.write(|transaction| {
            update_row(transaction, job)?;
            transaction.execute("DELETE FROM specs WHERE id = ?", [&job.id])?;
            Checksums::delete(transaction, &inputs)?;
            outputs.map_or(Ok(()), |outputs| outputs.claim(transaction))
        })?;
        if let Some(outputs) = outputs {
            outputs.keep();
        }
        self.files.remove(&inputs);
        self.forget_cancellation(&job.id);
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
        records(&self.database.lock()).spec(id)
    }

    /// Jobs numbered below `before`, newest first and without their results, and where the next
    /// page starts if there is one. A `state` of 0 is any.
    pub fn page(
        &self,
        tenant: Option<&str>,
        state: i32,
        before: i64,
        size: usize,
    ) -> Result<(Vec<Job>, Option<i64>)> {
        // With a plain comparison SQLite uses the index, and passes over no other tenant's jobs.
        let whose = if tenant.is_some() { "tenant = ?2" } else { "?2 IS NULL" };
        let clause =
            format!("WHERE number < ?1 AND {whose} AND ?3 IN (0, state) ORDER BY number DESC");
        let mut jobs = Vec::new();
        let mut bytes = 0;
        let mut next = None;
        let add = |Record { number, job, .. }| {
            if jobs.len() == size || bytes > PAGE_BYTES {
                next = Some(number + 1);
            } else {
                bytes += jobs.push_mut(Job { results: Vec::new(), ..job }).encoded_len();
            }
            next.is_none()
        };
        records(&self.database.lock()).each(&clause, params![before, tenant, state], add)?;
        Ok((jobs, next))
    }

    /// The ids of the jobs that ended before this second.
    pub fn ended_before(&self, second: i64) -> Result<Vec<String>> {
        let database = self.database.lock();
        let mut statement = database.prepare("SELECT id FROM jobs WHERE ended < ?")?;
        Ok(statement.query_map([second], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Only for a job that has ended. It takes with it the files that the database claims for it.
    pub fn delete(&self, id: &str) -> Result<()> {
        let mut files = Vec::new();
        for name in Part::ALL.map(|part| part.file_name(id)) {
            if Checksums::exist(&self.database.lock(), &name)? {
                files.push(name);
            }
        }
        for name in &files {
            self.files.mark(name);
        }
        let delete_rows = || {
            self.write(|transaction| {
                transaction.execute("DELETE FROM jobs WHERE id = ?", [id])?;
                transaction.execute("DELETE FROM specs WHERE id = ?", [id])?;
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
        self.forget_cancellation(id);
        Ok(())
    }
}

fn encode(message: &impl Message) -> (Vec<u8>, u32) {
    let bytes = message.encode_to_vec();
    let checksum = crc32fast::hash(&bytes);
    (bytes, checksum)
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

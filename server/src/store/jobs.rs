//! The table of jobs.

use std::collections::HashMap;

use prost::Message;
use remgpu_proto::v1::{Job, JobSpec, JobState};
use rusqlite::{OptionalExtension, Params, params};

use super::{Part, Result, Store};

/// Keeps a page within one message.
const PAGE_BYTES: usize = 2 << 20;

/// A job on its way in.
pub struct Submission {
    pub job: Job,
    pub spec: JobSpec,
    /// Of the spec and the inputs, to tell a repeat from another job with the same key.
    pub digest: Vec<u8>,
}

impl Store {
    /// Stores a job. If its key is taken, returns that job instead, and whether it is the same.
    pub fn insert(
        &self,
        Submission { job, spec, digest }: &Submission,
    ) -> Result<Option<(Job, bool)>> {
        let mut database = self.database.lock();
        if let Some((earlier, known)) = by_key(&database, &job.tenant, &spec.idempotency_key)? {
            return Ok(Some((earlier, known == *digest)));
        }
        let transaction = database.transaction()?;
        let key = Some(&spec.idempotency_key).filter(|key| !key.is_empty());
        transaction.execute(
            "INSERT INTO jobs (id, tenant, idempotency_key, digest, state, job) VALUES (?, ?, ?, ?, ?, ?)",
            params![job.id, job.tenant, key, digest, job.state, job.encode_to_vec()],
        )?;
        transaction
            .execute("INSERT INTO specs VALUES (?, ?)", params![job.id, spec.encode_to_vec()])?;
        Ok(transaction.commit().map(|()| None)?)
    }

    /// With its digest.
    pub fn job_by_key(&self, tenant: &str, key: &str) -> Result<Option<(Job, Vec<u8>)>> {
        by_key(&self.database.lock(), tenant, key)
    }

    /// A job that has ended loses its spec and inputs.
    pub fn update(&self, job: &Job) -> Result<()> {
        let mut database = self.database.lock();
        let ended = job.ended.map(|time| time.seconds);
        let transaction = database.transaction()?;
        transaction.execute(
            "UPDATE jobs SET state = ?, ended = ?, job = ? WHERE id = ?",
            params![job.state, ended, job.encode_to_vec(), job.id],
        )?;
        transaction
            .execute("DELETE FROM specs WHERE id = ? AND ? IS NOT NULL", params![job.id, ended])?;
        transaction.commit()?;
        drop(database);
        if ended.is_some() {
            self.remove(&job.id, Part::Inputs);
        }
        Ok(())
    }

    pub fn job(&self, id: &str) -> Result<Option<Job>> {
        let mut found = None;
        self.each_job("SELECT number, job FROM jobs WHERE id = ?", [id], |_, job| {
            found.replace(job).is_none()
        })?;
        Ok(found)
    }

    pub fn spec(&self, id: &str) -> Result<JobSpec> {
        let bytes: Vec<u8> =
            self.database
                .lock()
                .query_row("SELECT spec FROM specs WHERE id = ?", [id], |row| row.get(0))?;
        Ok(JobSpec::decode(&bytes[..])?)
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
        let query = "SELECT number, job FROM jobs WHERE number < ?1 AND (?2 IS NULL OR tenant = ?2) AND ?3 IN (0, state) ORDER BY number DESC";
        let mut jobs = Vec::new();
        let mut bytes = 0;
        let mut next = None;
        self.each_job(query, params![before, tenant, state], |number, job| {
            if jobs.len() == size || bytes > PAGE_BYTES {
                next = Some(number + 1);
            } else {
                bytes += jobs.push_mut(Job { results: Vec::new(), ..job }).encoded_len();
            }
            next.is_none()
        })?;
        Ok((jobs, next))
    }

    /// Shows `visit` every job, oldest first, and then removes the files that none of them needs.
    pub fn recover(&self, mut visit: impl FnMut(Job)) -> Result<()> {
        let mut states = HashMap::new();
        self.each_job("SELECT number, job FROM jobs ORDER BY number", [], |_, job| {
            states.insert(job.id.clone(), job.state());
            visit(job);
            true
        })?;
        self.keep_only(|id, part| {
            matches!(
                (states.get(id), part),
                (Some(JobState::Queued | JobState::Running), Part::Inputs)
                    | (Some(JobState::Succeeded), Part::Outputs)
            )
        })
    }

    /// The ids of the jobs that ended before this second.
    pub fn ended_before(&self, second: i64) -> Result<Vec<String>> {
        let database = self.database.lock();
        let mut statement = database.prepare("SELECT id FROM jobs WHERE ended < ?")?;
        Ok(statement.query_map([second], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
    }

    /// Only for a job that has ended.
    pub fn delete(&self, id: &str) -> Result<()> {
        let attempt =
            || Ok(self.database.lock().execute("DELETE FROM jobs WHERE id = ?", [id]).map(drop)?);
        let deleted = attempt();
        if !matches!(deleted, Err(super::Error::Other(_))) {
            self.remove(id, Part::Outputs);
        }
        // Deleting is how a full disk is emptied, and the outputs have now made room for it.
        deleted.or_else(|_| attempt())
    }

    /// Stops when `visit` returns false.
    fn each_job(
        &self,
        query: &str,
        parameters: impl Params,
        mut visit: impl FnMut(i64, Job) -> bool,
    ) -> Result<()> {
        let database = self.database.lock();
        let mut statement = database.prepare(query)?;
        let mut rows = statement.query(parameters)?;
        while let Some(row) = rows.next()?
            && visit(row.get(0)?, Job::decode(&row.get::<_, Vec<u8>>(1)?[..])?)
        {}
        Ok(())
    }
}

fn by_key(
    database: &rusqlite::Connection,
    tenant: &str,
    key: &str,
) -> Result<Option<(Job, Vec<u8>)>> {
    let query = "SELECT job, digest FROM jobs WHERE tenant = ? AND idempotency_key = ?";
    let found: Option<(Vec<u8>, Vec<u8>)> =
        database.query_row(query, [tenant, key], |row| row.try_into()).optional()?;
    found.map(|(job, digest)| Ok((Job::decode(&job[..])?, digest))).transpose()
}

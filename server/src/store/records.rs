//! Reads jobs' rows, in any format. One that is damaged costs that job alone.

use std::collections::HashSet;
use std::time::SystemTime;

use prost::Message;
use remgpu_proto::v1::{Job, JobSpec, JobState};
use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::{Error, Part, Result};

pub struct Record {
    pub number: i64,
    /// For a damaged row, a failed job that has only its id, its tenant and the cause.
    pub job: Job,
    pub is_damaged: bool,
}

/// An encoded message, and its checksum.
type Stored = (Vec<u8>, Option<u32>);

pub struct Records<'a> {
    pub database: &'a Connection,
    pub format: usize,
}

impl Records<'_> {
    /// Shows `visit` the jobs that an SQL `clause` picks, until it returns false.
    pub fn each(
        &self,
        clause: &str,
        parameters: impl Params,
        mut visit: impl FnMut(Record) -> bool,
    ) -> Result<()> {
        // The message is read apart from the names, which thus outlive damage to its pages.
        let checksum = self.checksum_column();
        let mut content =
            self.database.prepare(&format!("SELECT job, {checksum} FROM jobs WHERE number = ?"))?;
        let mut names =
            self.database.prepare(&format!("SELECT number, id, tenant FROM jobs {clause}"))?;
        let mut rows = names.query(parameters)?;
        while let Some(row) = rows.next()? {
            let number = row.get(0)?;
            let id = text(row, 1)?;
            let tenant = text(row, 2)?;
            let stored = content.query_row([number], |row| row.try_into()).map_err(Error::from);
            let decoded = stored.and_then(|stored| self.decode::<Job>(stored));
            let job = match decoded {
                Ok(job) if job.id == id && job.tenant == tenant => Some(job),
                Ok(_) | Err(Error::Damaged(_)) => None,
                Err(error) => return Err(error),
            };
            let is_damaged = job.is_none();
            let job = job.unwrap_or_else(|| stand_in(id, tenant));
            if !visit(Record { number, job, is_damaged }) {
                break;
            }
        }
        Ok(())
    }

    pub fn first(&self, clause: &str, parameters: impl Params) -> Result<Option<Record>> {
        let mut found = None;
        self.each(clause, parameters, |record| {
            found = Some(record);
            false
        })?;
        Ok(found)
    }

    pub fn spec(&self, id: &str) -> Result<JobSpec> {
        let query = format!("SELECT spec, {} FROM specs WHERE id = ?", self.checksum_column());
        let stored = self.database.query_row(&query, [id], |row| row.try_into()).optional()?;
        stored
            .and_then(|stored| self.decode(stored).ok())
            .ok_or_else(|| Error::Damaged(format!("the spec of job {id} is damaged")))
    }

    fn checksum_column(&self) -> &'static str {
        if self.format >= 2 { "checksum" } else { "NULL" }
    }

    fn decode<M: Message + Default>(&self, (bytes, checksum): Stored) -> Result<M> {
        if self.format >= 2 && checksum != Some(crc32fast::hash(&bytes)) {
            return Err(Error::Damaged("a row fails its checksum".into()));
        }
        M::decode(&bytes[..]).map_err(|error| Error::Damaged(error.to_string()))
    }
}

/// Even a damaged name is good enough to report.
fn text(row: &Row, column: usize) -> Result<String> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()).into())
}

fn stand_in(id: String, tenant: String) -> Job {
    let cause = Error::Damaged(format!("the record of job {id} is damaged"));
    Job {
        id,
        tenant,
        state: JobState::Failed.into(),
        ended: Some(SystemTime::now().into()),
        failure: Some(cause.into()),
        ..Default::default()
    }
}

/// The names of the files that jobs in their states may have. Format 1 knows no more than this.
pub fn needed_files(database: &Connection) -> Result<HashSet<String>> {
    let mut statement = database.prepare("SELECT id, state FROM jobs")?;
    let mut rows = statement.query([])?;
    let mut names = HashSet::new();
    while let Some(row) = rows.next()? {
        let part = match JobState::try_from(row.get::<_, i32>(1)?) {
            Ok(JobState::Queued | JobState::Running) => Part::Inputs,
            Ok(JobState::Succeeded) => Part::Outputs,
            _ => continue,
        };
        names.insert(part.file_name(&text(row, 0)?));
    }
    Ok(names)
}

/// The names of the files that the database claims.
pub fn claimed_files(database: &Connection, format: usize) -> Result<HashSet<String>> {
    if format < 2 {
        return needed_files(database);
    }
    let mut statement = database.prepare("SELECT name FROM files")?;
    statement.query_and_then([], |row| text(row, 0))?.collect()
}

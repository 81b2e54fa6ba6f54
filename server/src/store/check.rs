//! Reads a whole store and says what is wrong with it. It changes nothing, and a server may be
//! running meanwhile.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use remgpu_proto::v1::{Job, JobInput, JobState};

use super::checksums::BLOCK_BYTES;
use super::files::{CANCELLED, PENDING, hold_removals, missing, names_in};
use super::format::{DATABASE, freeze_view, open_to_read};
use super::jobs::submission_id;
use super::records::{Record, Records, claimed_files};
use super::recovery::unclaimed;
use super::{Error, FOLDER, Part, Reader, Result};

/// What [`check_store`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct StoreReport {
    /// Format 1 has no checksums, so only the sizes of its outputs are checked.
    pub format: usize,
    /// How many jobs it holds.
    pub jobs: u64,
    /// The size of their inputs' and outputs' files.
    pub file_bytes: u64,
    /// A line for each thing that is damaged or missing.
    pub damage: Vec<String>,
    /// The names of files that look like a job's, but that the database does not know.
    pub unclaimed: Vec<String>,
}

/// Verifies the database, and every job's record and files, in a server's state directory.
pub fn check_store(state_dir: &Path) -> io::Result<StoreReport> {
    let folder = state_dir.join(FOLDER);
    check(&folder).map_err(|error| {
        io::Error::other(format!("cannot check the store {}: {error}", folder.display()))
    })
}

fn check(folder: &Path) -> Result<StoreReport> {
    let _removals = hold_removals(folder)?;
    // Listed first: a file that a server adds later is then no part of the check.
    let names = names_in(folder)?;
    let (database, format) = open_to_read(&folder.join(DATABASE))?;
    freeze_view(&database)?;
    let mut check = Check {
        folder,
        names: &names,
        records: &Records { database: &database, format },
        submissions: HashSet::new(),
        report: StoreReport { format, ..Default::default() },
    };
    for step in [Check::database, Check::jobs, Check::strays] {
        if let Err(error) = step(&mut check) {
            check.report.damage.push(error.to_string());
        }
    }
    Ok(check.report)
}

struct Check<'a> {
    folder: &'a Path,
    names: &'a HashSet<String>,
    records: &'a Records<'a>,
    /// Those whose spec and inputs have been checked.
    submissions: HashSet<String>,
    report: StoreReport,
}

impl Check<'_> {
    fn database(&mut self) -> Result<()> {
        let database = self.records.database;
        let mut statement = database.prepare("PRAGMA integrity_check")?;
        for finding in statement.query_map([], |row| row.get::<_, String>(0))? {
            let finding = finding?.replace('\n', " ");
            if finding != "ok" {
                self.report.damage.push(format!("the database is damaged: {finding}"));
            }
        }
        let query = "SELECT count(*) FROM usage WHERE NOT json_valid(labels)";
        match database.query_row(query, [], |row| row.get::<_, i64>(0))? {
            0 => Ok(()),
            rows => Err(Error::Damaged(format!("rows of usage have damaged labels: {rows}"))),
        }
    }

    fn jobs(&mut self) -> Result<()> {
        let records = self.records;
        records.each("ORDER BY number", [], |Record { job, is_damaged, .. }| {
            self.report.jobs += 1;
            let outcome = match is_damaged {
                true => Err(Error::Damaged("its record is damaged".into())),
                false => self.job(&job),
            };
            if let Err(error) = outcome {
                let line = format!("job {} of tenant {}: {error}", job.id, job.tenant);
                self.report.damage.push(line);
            }
            true
        })
    }

    fn job(&mut self, job: &Job) -> Result<()> {
        let is_cancelled = self.names.contains(&format!("{}{CANCELLED}", job.id));
        if job.ended.is_none() && !is_cancelled {
            // A sweep's jobs share these, and the first of them stands for all.
            let id = submission_id(&job.id);
            let is_new = self.submissions.insert(id.into());
            if is_new && self.records.spec(id)?.inputs.iter().any(is_in_file) {
                self.file(Part::Inputs.file_name(id), 1)?;
            }
        } else if job.state() == JobState::Succeeded {
            let bytes = job.outputs.iter().map(|output| output.size_bytes).sum();
            if bytes > 0 {
                self.file(Part::Outputs.file_name(&job.id), bytes)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, name: String, least_bytes: u64) -> Result<()> {
        let path = self.folder.join(&name);
        if !path.try_exists()? {
            return Err(missing(&name));
        }
        let size = path.metadata()?.len();
        self.report.file_bytes += size;
        if size < least_bytes {
            return Err(Error::Damaged(format!("the file {name} is damaged: it is too short")));
        }
        if self.records.format >= 2 {
            let reader = Reader::new(self.records.database, self.folder, name)?;
            for offset in (0..reader.size()).step_by(BLOCK_BYTES) {
                // To return one byte, the reader verifies all of its block.
                reader.read(offset, 1)?;
            }
        }
        Ok(())
    }

    fn strays(&mut self) -> Result<()> {
        let claimed = claimed_files(self.records.database, self.records.format)?;
        self.report.unclaimed = unclaimed(self.names, &claimed);
        // A running server may have marked one, or removed it, since the folder was listed.
        self.report.unclaimed.retain(|name| {
            !self.folder.join(format!("{name}{PENDING}")).exists()
                && self.folder.join(name).exists()
        });
        Ok(())
    }
}

/// Whether an input has content, and the spec does not hold it.
fn is_in_file(input: &JobInput) -> bool {
    input.data.is_empty() && input.values.is_empty() && !input.shape.contains(&0)
}

//! `remgpu job fetch`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use remgpu_client::proto::v1::{self, JobState};
use remgpu_client::{Blocking, Client, JobSelector};

use super::show;
use crate::files::raw::{self, RawArray};
use crate::output;

fn is_file(out: &Path) -> bool {
    !out.is_dir() && (out == "-" || out.extension().is_some())
}

/// Each job gets a folder named by its id. Those that have not succeeded are named at the end.
pub fn many(client: &Client, selector: &JobSelector, name: Option<&str>, out: &Path) -> Result<()> {
    ensure!(!is_file(out), "give --out a folder, in which each job gets its own");
    let mut jobs = client.find_jobs(selector, usize::MAX).wait()?;
    jobs.reverse();
    let has_outputs =
        |job: &&v1::Job| job.state() == JobState::Succeeded && !job.outputs.is_empty();
    for job in jobs.iter().filter(has_outputs) {
        let is_plain =
            job.id.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'-');
        ensure!(is_plain, "the server sent a job with the id {:?}", job.id);
        one(client, job, name, &out.join(&job.id))?;
    }
    show::check_all_succeeded(&jobs)
}

pub fn one(client: &Client, job: &v1::Job, name: Option<&str>, out: &Path) -> Result<()> {
    let id = &job.id;
    ensure!(job.state() == JobState::Succeeded, "job {id} has no outputs: {}", show::status(job));
    let wanted: Vec<_> =
        job.outputs.iter().filter(|output| name.is_none_or(|name| output.name == name)).collect();
    if wanted.is_empty() {
        let names: Vec<_> = job.outputs.iter().map(|output| &output.name).collect();
        bail!("job {id} has no such output; it has {names:?}");
    }
    let is_file = is_file(out);
    ensure!(
        !is_file || wanted.len() == 1,
        "job {id} has {} outputs: name one, or give --out a folder",
        wanted.len()
    );
    if !is_file {
        fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
    }
    for output in wanted {
        ensure!(!output.name.contains('/'), "the server sent an output named {:?}", output.name);
        let path = if is_file { out.into() } else { out.join(format!("{}.npy", output.name)) };
        let bytes = client.job_output(id, &output.name).wait()?;
        raw::write(
            &path,
            &RawArray { data_type: output.r#type(), shape: output.shape.clone(), bytes },
        )?;
        if !is_file {
            output::mention(path.display())?;
        }
    }
    Ok(())
}

//! `remgpu job`: submitting jobs from files, and following them.

mod file;
mod show;
mod step;

use std::cmp::Reverse;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use remgpu_client::proto::v1::{self, JobState};
use remgpu_client::{Blocking, Client, JobFilter};

use crate::files::raw::{self, RawArray};
use crate::output::{self, word};
use crate::target::{Target, noting_absences};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Submit a job file, and print the job's id
    Submit {
        file: PathBuf,
        /// Instead of the file's idempotency key
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        /// Then wait for it, as `job wait` does
        #[arg(long)]
        wait: bool,
    },
    /// List jobs, newest first
    List {
        /// queued, running, succeeded, failed or cancelled
        #[arg(long, value_parser = state)]
        state: Option<JobState>,
        /// Only this tenant's [default: all that you may see]
        #[arg(long)]
        tenant: Option<String>,
        /// At most this many
        #[arg(long, default_value_t = 100)]
        limit: usize,
        /// Print ListJobsResponse as JSON
        #[arg(long)]
        json: bool,
    },
    /// Describe a job, with its results
    Show {
        id: String,
        /// Print the Job as JSON
        #[arg(long)]
        json: bool,
    },
    /// Wait until a job has ended, and fail unless it has succeeded
    Wait { id: String },
    /// End a job
    Cancel { id: String },
    /// Save a job's outputs as NAME.npy
    Fetch {
        id: String,
        /// Only this output
        name: Option<String>,
        /// A folder or, for one output, a file: .npy, text, or - for stdout
        #[arg(long, value_name = "PATH", default_value = ".")]
        out: PathBuf,
    },
    /// Forget a job that has ended, with its outputs
    Delete { id: String },
}

fn state(name: &str) -> Result<JobState, &'static str> {
    output::named("JOB_STATE", name, JobState::from_str_name)
        .ok_or("give queued, running, succeeded, failed or cancelled")
}

pub fn run(server: &Target, action: Action) -> Result<()> {
    match action {
        Action::Submit { file, idempotency_key, wait: waits } => {
            let (mut spec, inputs) =
                file::read(&file).with_context(|| file.display().to_string())?;
            spec.idempotency_key = idempotency_key.unwrap_or(spec.idempotency_key);
            let client = server.connect()?;
            let id = submit(&client, spec, &inputs)?;
            output::mention(&id)?;
            if waits { wait(&client, &id) } else { Ok(()) }
        }
        Action::List { state, tenant, limit, json } => {
            let request = JobFilter::default()
                .tenant(tenant.unwrap_or_default())
                .state(state.unwrap_or_default());
            let (listed, has_more) = list_all(&server.connect()?, &request, limit)?;
            if json {
                output::message_as_json("ListJobsResponse", &listed)?;
            } else {
                show::list(&listed)?;
            }
            if has_more {
                eprintln!("there are more; --limit shows them");
            }
            Ok(())
        }
        Action::Show { id, json } => {
            let job = server.connect()?.job(&id).wait()?;
            if json { output::message_as_json("Job", &job) } else { show::one(&job) }
        }
        Action::Wait { id } => wait(&server.connect()?, &id),
        Action::Cancel { id } => Ok(writeln!(
            io::stdout(),
            "{}",
            word(server.connect()?.cancel_job(&id).wait()?.state())
        )?),
        Action::Fetch { id, name, out } => fetch(&server.connect()?, &id, name, out),
        Action::Delete { id } => Ok(server.connect()?.delete_job(&id).wait()?),
    }
}

/// Returns the job's id.
fn submit(client: &Client, spec: v1::JobSpec, inputs: &[Vec<u8>]) -> Result<String> {
    let has_key = !spec.idempotency_key.is_empty();
    let inputs: Vec<_> = inputs.iter().map(Vec::as_slice).collect();
    let (submitted, absent) =
        noting_absences(client, |client| client.submit_job(spec, &inputs).wait());
    for node in &absent {
        eprintln!("warning: {node}");
    }
    let submitted = submitted?;
    if !submitted.created() {
        eprintln!("this job had been submitted before");
    } else if has_key && !absent.is_empty() {
        eprintln!(
            "warning: this job may be a duplicate, as a node that was left out may have its key"
        );
    }
    Ok(submitted.job.unwrap_or_default().id)
}

/// The newest of all nodes' jobs, and whether there are more. A page token is one server's, so a
/// pool's listing has none.
fn list_all(
    client: &Client,
    request: &JobFilter,
    limit: usize,
) -> Result<(v1::ListJobsResponse, bool)> {
    let nodes = client.nodes().wait()?;
    let mut all = v1::ListJobsResponse::default();
    let mut has_more = false;
    for node in &nodes {
        let listed = list(node, request, limit)?;
        has_more |= !listed.next_page_token.is_empty();
        if nodes.len() == 1 {
            return Ok((listed, has_more));
        }
        all.jobs.extend(listed.jobs);
    }
    has_more |= all.jobs.len() > limit;
    all.jobs.sort_by_key(|job| Reverse(job.submitted.map(|time| (time.seconds, time.nanos))));
    all.jobs.truncate(limit);
    Ok((all, has_more))
}

fn list(client: &Client, request: &JobFilter, limit: usize) -> Result<v1::ListJobsResponse> {
    let mut all = v1::ListJobsResponse::default();
    while all.jobs.len() < limit && (all.jobs.is_empty() || !all.next_page_token.is_empty()) {
        let page_size = u32::try_from(limit - all.jobs.len()).unwrap_or(u32::MAX);
        let page =
            client.jobs(request.clone().page_size(page_size).page(all.next_page_token)).wait()?;
        all.next_page_token = page.next_page_token;
        if page.jobs.is_empty() {
            break;
        }
        all.jobs.extend(page.jobs);
    }
    Ok(all)
}

fn wait(client: &Client, id: &str) -> Result<()> {
    let mut last = String::new();
    let report = |job: &v1::Job| {
        if job.ended.is_none()
            && std::mem::replace(&mut last, show::status(job)) != show::status(job)
        {
            eprintln!("{last}");
        }
    };
    let job = client.watch_job(id, report).wait()?;
    ensure!(job.state() == JobState::Succeeded, "job {id}: {}", show::status(&job));
    eprintln!("succeeded");
    Ok(())
}

fn fetch(client: &Client, id: &str, name: Option<String>, out: PathBuf) -> Result<()> {
    let job = client.job(id).wait()?;
    ensure!(job.state() == JobState::Succeeded, "job {id} has no outputs: {}", show::status(&job));
    let wanted: Vec<_> = job
        .outputs
        .iter()
        .filter(|output| name.as_ref().is_none_or(|name| output.name == *name))
        .collect();
    if wanted.is_empty() {
        let names: Vec<_> = job.outputs.iter().map(|output| &output.name).collect();
        bail!("job {id} has no such output; it has {names:?}");
    }
    let is_file = !out.is_dir() && (out == *"-" || out.extension().is_some());
    ensure!(
        !is_file || wanted.len() == 1,
        "job {id} has {} outputs: name one, or give --out a folder",
        wanted.len()
    );
    if !is_file {
        fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;
    }
    for output in wanted {
        ensure!(!output.name.contains('/'), "the server sent an output named {:?}", output.name);
        let path = if is_file { out.clone() } else { out.join(format!("{}.npy", output.name)) };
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

//! `remgpu job`: submitting jobs from files, and following them.

mod fetch;
mod file;
mod list;
mod select;
mod show;
mod step;
mod submit;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use remgpu_client::proto::v1::{self, JobState};
use remgpu_client::{Blocking, Client, JobSelector};

use crate::output::{self, word};
use crate::target::Target;
use select::{Jobs, Selected};

const BETWEEN_REPORTS: Duration = Duration::from_secs(2);

#[derive(clap::Subcommand)]
pub enum Action {
    /// Submit a job file, and print the id of the job or the sweep
    Submit(submit::Submit),
    /// List jobs, newest first
    List {
        #[command(flatten)]
        jobs: Jobs,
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
    /// Print what a job's kernels have printed
    Log {
        id: String,
        /// Go on until the job has ended
        #[arg(long, short)]
        follow: bool,
    },
    /// Wait until jobs have ended, and fail unless all have succeeded
    Wait(Jobs),
    /// End jobs
    Cancel(Jobs),
    /// Save a job's outputs as NAME.npy, or several jobs' as ID/NAME.npy
    Fetch {
        #[command(flatten)]
        jobs: Jobs,
        /// Only this output
        #[arg(value_name = "OUTPUT", conflicts_with = "output")]
        named_output: Option<String>,
        /// Only this output, of jobs that filters pick
        #[arg(long)]
        output: Option<String>,
        /// A folder or, for one output, a file: .npy, text, or - for stdout
        #[arg(long, value_name = "PATH", default_value = ".")]
        out: PathBuf,
    },
    /// Forget jobs that have ended, with their outputs
    Delete(Jobs),
    /// Show the recent use by which the queue orders tenants
    Shares,
}

pub fn run(server: &Target, action: Action) -> Result<()> {
    match action {
        Action::Submit(submit) => submit.run(server),
        Action::List { jobs, limit, json } => {
            list::run(&server.connect()?, jobs.selector()?, limit, json)
        }
        Action::Show { id, json } => {
            let job = one_job(&server.connect()?, id)?;
            if json { output::message_as_json("Job", &job) } else { show::one(&job) }
        }
        Action::Log { id, follow } => {
            let client = server.connect()?;
            log(&client, &one_job(&client, id)?.id, follow)
        }
        Action::Wait(jobs) => wait(&server.connect()?, jobs),
        Action::Cancel(jobs) => cancel(&server.connect()?, jobs),
        Action::Fetch { jobs, named_output, output, out } => {
            let client = server.connect()?;
            let name = named_output.or(output);
            match jobs.select(&client)? {
                Selected::One(job) => fetch::one(&client, &job, name.as_deref(), &out),
                Selected::Many(selector) => fetch::many(&client, &selector, name.as_deref(), &out),
            }
        }
        Action::Delete(jobs) => delete(&server.connect()?, jobs),
        Action::Shares => show::shares(&server.connect()?),
    }
}

fn one_job(client: &Client, id: String) -> Result<v1::Job> {
    match Jobs::named(id).select(client)? {
        Selected::One(job) => Ok(*job),
        Selected::Many(_) => bail!("that is a sweep; `job list ID` shows its jobs"),
    }
}

fn wait(client: &Client, jobs: Jobs) -> Result<()> {
    match jobs.select(client)? {
        Selected::One(job) => wait_for_one(client, &job.id),
        Selected::Many(selector) => wait_for_many(client, &selector),
    }
}

fn wait_for_one(client: &Client, id: &str) -> Result<()> {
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

fn wait_for_many(client: &Client, selector: &JobSelector) -> Result<()> {
    let mut reported: Option<Instant> = None;
    let report = |ended, all| {
        if reported.is_none_or(|last| last.elapsed() > BETWEEN_REPORTS) {
            reported = Some(Instant::now());
            eprintln!("{ended} of {all} have ended");
        }
    };
    let jobs = client.wait_for_jobs(selector, report).wait()?;
    show::check_all_succeeded(&jobs)?;
    eprintln!("{} succeeded", jobs.len());
    Ok(())
}

fn cancel(client: &Client, jobs: Jobs) -> Result<()> {
    let outcome = match jobs.select(client)? {
        Selected::One(job) => word(client.cancel_job(&job.id).wait()?.state()),
        Selected::Many(selector) => format!("{} cancelled", client.cancel_jobs(&selector).wait()?),
    };
    Ok(writeln!(io::stdout(), "{outcome}")?)
}

fn delete(client: &Client, jobs: Jobs) -> Result<()> {
    let answer = match jobs.select(client)? {
        Selected::One(job) => return Ok(client.delete_job(&job.id).wait()?),
        Selected::Many(selector) => client.delete_jobs(&selector).wait()?,
    };
    if answer.kept > 0 {
        eprintln!("{} kept: they have not ended, or a job that has not needs them", answer.kept);
    }
    Ok(writeln!(io::stdout(), "{} deleted", answer.deleted())?)
}

fn log(client: &Client, id: &str, follows: bool) -> Result<()> {
    let print = |printed: &v1::PrintfOutput| {
        if printed.dropped_bytes > 0 {
            eprintln!("warning: {} bytes before this are no longer kept", printed.dropped_bytes);
        }
        io::stdout().write_all(printed.text.as_bytes()).and_then(|()| io::stdout().flush())
    };
    if !follows {
        return Ok(print(&client.job_log(id).wait()?)?);
    }
    let mut outcome = Ok(());
    let print_more = |printed: &v1::PrintfOutput| {
        outcome = print(printed);
        outcome.is_ok()
    };
    client.follow_job_log(id, print_more).wait()?;
    Ok(outcome?)
}

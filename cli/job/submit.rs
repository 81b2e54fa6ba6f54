//! `remgpu job submit`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use remgpu_client::{Blocking, Client};
use toml::{Table, Value};

use super::file::{self, Submission};
use super::select;
use crate::output;
use crate::target::{self, Target, noting_absences};

#[derive(clap::Args)]
pub struct Submit {
    file: PathBuf,
    /// Instead of the file's idempotency key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Besides the file's labels; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = target::label)]
    label: Vec<(String, String)>,
    /// Start only once this job or sweep has succeeded; may be repeated
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// Start only once this job or sweep has ended, in any way; may be repeated
    #[arg(long, value_name = "ID")]
    after_any: Vec<String>,
    /// Take an input from a job's or a sweep's output, by default of the same name; may be repeated
    #[arg(long, value_name = "NAME=ID[:OUTPUT]", value_parser = input)]
    input: Vec<(String, Value)>,
    /// Instead of the file's time limit
    #[arg(long, value_name = "SECONDS", value_parser = target::seconds)]
    max_run_seconds: Option<std::time::Duration>,
    /// Then wait for it, as `job wait` does
    #[arg(long)]
    wait: bool,
}

/// As a job file would have it.
fn input(text: &str) -> Result<(String, Value), &'static str> {
    let (name, from) = text.split_once('=').ok_or("give NAME=ID or NAME=ID:OUTPUT")?;
    let (id, output) = from.split_once(':').unwrap_or((from, name));
    let source = Table::from_iter([("job".into(), id.into()), ("output".into(), output.into())]);
    Ok((name.into(), source.into()))
}

impl Submit {
    pub fn run(self, server: &Target) -> Result<()> {
        let mut submission =
            file::read(&self.file, self.input).with_context(|| self.file.display().to_string())?;
        let Submission { spec, options, .. } = &mut submission;
        spec.labels.extend(self.label);
        if let Some(key) = self.idempotency_key {
            spec.idempotency_key = key;
        }
        options.after.extend(file::dependencies(self.after, self.after_any));
        if let Some(limit) = self.max_run_seconds {
            options.max_run_seconds = Some(limit.as_secs_f64());
        }
        let client = server.connect()?;
        let id = submit(&client, submission)?;
        output::mention(&id)?;
        if self.wait { super::wait(&client, select::Jobs::named(id)) } else { Ok(()) }
    }
}

/// Returns the id of the job, or of the sweep.
fn submit(client: &Client, Submission { spec, options, contents }: Submission) -> Result<String> {
    let has_key = !spec.idempotency_key.is_empty();
    let inputs: Vec<_> = contents.iter().map(Vec::as_slice).collect();
    let (submitted, absent) =
        noting_absences(client, |client| client.submit_jobs(spec, options, &inputs).wait());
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
    let job = submitted.job.unwrap_or_default();
    Ok(job.sweep.map_or(job.id, |sweep| sweep.id))
}

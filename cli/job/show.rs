//! Jobs as text for people.

use anyhow::{Result, ensure};
use remgpu_client::proto::Timestamp;
use remgpu_client::proto::v1::{self, stored_input};
use remgpu_client::{Blocking, Client, JobState};

use crate::output::{self, labels, size, word};

const MOST_FAILURES_NAMED: usize = 10;

/// Its state, and why.
pub(super) fn status(job: &v1::Job) -> String {
    let state = word(job.state());
    match &job.failure {
        Some(failure) => {
            let command = failure.metadata.get("sequence").zip(failure.metadata.get("command"));
            let place = command.map_or_else(String::new, |(sequence, name)| {
                format!(" at command {sequence} ({name})")
            });
            format!("{state}{place}: {} [{}]", failure.message, failure.reason)
        }
        None if job.queue_position > 0 && !job.waiting_for.is_empty() => {
            format!("{state}, number {} in line: {}", job.queue_position, job.waiting_for)
        }
        None if !job.waiting_for.is_empty() => format!("{state}, waiting for {}", job.waiting_for),
        None => match job.progress.filter(|_| job.state() == JobState::Running) {
            Some(v1::JobProgress { commands_done, commands }) => {
                format!("{state}, {commands_done} of {commands} commands done")
            }
            None => state,
        },
    }
}

fn first_line_of_status(job: &v1::Job) -> String {
    status(job).lines().next().unwrap_or("").into()
}

/// With its values, if it is one of a sweep.
fn title(job: &v1::Job) -> String {
    let parameters = job.options.iter().flat_map(|options| &options.parameters);
    let values =
        parameters.filter_map(|each| Some(format!(" {}={}", each.name, each.values.first()?)));
    job.name.clone() + &values.collect::<String>()
}

pub(super) fn check_all_succeeded(jobs: &[v1::Job]) -> Result<()> {
    ensure!(!jobs.is_empty(), "no job matches");
    let others = || jobs.iter().filter(|job| job.state() != JobState::Succeeded);
    for job in others().take(MOST_FAILURES_NAMED) {
        eprintln!("job {} ({}): {}", job.id, title(job), first_line_of_status(job));
    }
    let count = others().count();
    ensure!(count == 0, "{count} of {} jobs have not succeeded", jobs.len());
    Ok(())
}

pub(super) fn shares(client: &Client) -> Result<()> {
    let percent = |part: f64| format!("{:.1}%", 100.0 * part);
    let mut rows = Vec::new();
    for node in client.nodes().wait()? {
        rows.extend(node.fair_shares().wait()?.into_iter().map(|share| {
            [
                node.name(),
                share.device().to_string(),
                share.tenant.clone(),
                share.weight.to_string(),
                percent(share.target_fraction()),
                percent(share.used_fraction()),
                size(Some(share.reserved_bytes)),
            ]
        }));
    }
    output::table(
        ["NODE", "DEVICE", "TENANT", "WEIGHT", "TARGET", "USED", "RESERVED"],
        rows.into_iter(),
    )
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or("-".into(), |time| Timestamp { nanos: 0, ..time }.to_string())
}

pub(super) fn list(listed: &v1::ListJobsResponse) -> Result<()> {
    let row = |job: &v1::Job| {
        [
            job.id.clone(),
            job.tenant.clone(),
            title(job),
            job.priority.to_string(),
            time(job.submitted),
            first_line_of_status(job),
        ]
    };
    output::table(
        ["JOB", "TENANT", "NAME", "PRIORITY", "SUBMITTED", "STATE"],
        listed.jobs.iter().map(row),
    )
}

pub(super) fn one(job: &v1::Job) -> Result<()> {
    let mut rows = vec![
        ("job", job.id.clone()),
        ("name", title(job)),
        ("tenant", job.tenant.clone()),
        ("labels", labels(&job.labels)),
        ("state", status(job)),
        ("priority", job.priority.to_string()),
        ("attempts", job.attempts.to_string()),
        (
            "device",
            job.device
                .map_or("-".into(), |device| format!("{device}, for {:.3} s", job.device_seconds)),
        ),
        ("reserved", size(Some(job.reserved_bytes))),
        ("submitted", time(job.submitted)),
        ("started", time(job.started)),
        ("ended", time(job.ended)),
        ("deadline", time(job.deadline)),
    ];
    let options = job.options.clone().unwrap_or_default();
    rows.extend(options.max_run_seconds.map(|seconds| ("time limit", format!("{seconds} s"))));
    rows.extend(options.after.into_iter().map(|after| ("after", after.id)));
    rows.extend(options.stored_inputs.into_iter().filter_map(|source| match source.from? {
        stored_input::From::Output(output) => {
            Some(("input", format!("{}:{}", output.id, output.name)))
        }
        stored_input::From::Published(name) => Some(("input", format!("published as {name}"))),
    }));
    rows.extend((job.preemptions > 0).then(|| ("pre-emptions", job.preemptions.to_string())));
    rows.extend(job.outputs.iter().map(|output| {
        ("output", format!("{} {} {:?}", output.name, word(output.r#type()), output.shape))
    }));
    for result in &job.results {
        let answer = output::reflect("Reply", &v1::Reply { sequence: 0, ..result.clone() })?;
        rows.push((
            "result",
            format!("command {}: {}", result.sequence, serde_json::to_string(&answer)?),
        ));
    }
    output::columns(rows.into_iter().map(|(name, value)| vec![name.into(), value]).collect())
}

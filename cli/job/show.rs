//! Jobs as text for people.

use anyhow::Result;
use remgpu_client::proto::{Timestamp, v1};

use crate::output::{self, labels, size, word};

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
        None => state,
    }
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or("-".into(), |time| Timestamp { nanos: 0, ..time }.to_string())
}

pub(super) fn list(listed: &v1::ListJobsResponse) -> Result<()> {
    let row = |job: &v1::Job| {
        let status = status(job).lines().next().unwrap_or("").into();
        [
            job.id.clone(),
            job.tenant.clone(),
            job.name.clone(),
            job.priority.to_string(),
            time(job.submitted),
            status,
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
        ("name", job.name.clone()),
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

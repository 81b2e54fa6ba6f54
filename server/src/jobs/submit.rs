//! Takes a job in. It is on disk, whole, before the client hears that it exists.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prost::Message;
use remgpu_proto::v1::{self, ErrorReason, Failure, JobSpec, JobState, SubmitJobRequest};
use sha2::{Digest, Sha256};
use tonic::{Status, Streaming};

use super::plan::Plan;
use super::{Jobs, now, task};
use crate::context::Transfer;
use crate::fault::{
    OrFailure, Result, duration, internal, invalid, missing, off_thread, required, stopping,
};
use crate::limits;
use crate::reservations::{Claim, Rank};
use crate::store::{Part, Submission, Writer};
use crate::tenant::Tenant;

/// What a job's record is counted as, besides its data.
pub(super) const RECORD_BYTES: u64 = 4096;
const LONGEST_DEADLINE: Duration = Duration::from_secs(365 * 24 * 3600);

pub async fn submit(
    jobs: Arc<Jobs>,
    tenant: Arc<Tenant>,
    mut messages: Streaming<SubmitJobRequest>,
) -> std::result::Result<v1::SubmitJobResponse, Status> {
    let first = messages.message().await?.ok_or_else(|| missing("spec"))?;
    let spec = required("spec", first.spec)?;
    let plan = Plan::of(&spec)?;
    let store = jobs.store.clone();

    // A repeat needs no room, and must be answered even where a new job would be refused.
    let name = tenant.name.clone();
    let key = spec.idempotency_key.clone();
    let lookup = store.clone();
    if let Some((earlier, known)) = off_thread(move || Ok(lookup.job_by_key(&name, &key)?)).await? {
        let (digest, _) = receive(&spec, &plan, first.data, &mut messages, None).await?;
        return Ok(repeated(&jobs, earlier, digest == known)?);
    }

    let job = accept(&jobs, &tenant, &spec, &plan).await?;
    let charge = tenant.job_data.charge(job.stored_bytes).or_failure()?;
    let id = job.id.clone();
    let stored_bytes = job.stored_bytes;
    let has_inputs = plan.input_bytes() > 0;
    let files = store.clone();
    let create = move || {
        files
            .check_room(stored_bytes)
            .and_then(|()| has_inputs.then(|| files.writer(&id, Part::Inputs)).transpose())
    };
    let file = off_thread(move || Ok(create()?)).await?;
    let (digest, file) = receive(&spec, &plan, first.data, &mut messages, file).await?;

    // On a task of its own: a job that is stored must run, even if its client has gone.
    let stored = tokio::spawn(async move {
        let job = v1::Job { submitted: now(), ..job };
        let submission = Submission { job, spec, digest, inputs: file };
        let (job, earlier) = off_thread(move || {
            let earlier = store.insert(&submission)?;
            Ok((submission.job, earlier))
        })
        .await?;
        if let Some((earlier, is_same)) = earlier {
            return repeated(&jobs, earlier, is_same);
        }
        tracing::info!(job = job.id, tenant = job.tenant, "job submitted");
        jobs.state.lock().charges.insert(job.id.clone(), charge);
        let active = jobs.enqueue(tenant.clone(), job.clone(), false);
        jobs.state.lock().admit(&tenant);
        tokio::spawn(task::run(jobs.clone(), active));
        Ok(v1::SubmitJobResponse { job: jobs.current(&job.id).or(Some(job)), created: Some(true) })
    });
    Ok(stored.await.unwrap_or_else(|_| Err(internal("a job was not stored")))?)
}

fn repeated(jobs: &Jobs, earlier: v1::Job, is_same: bool) -> Result<v1::SubmitJobResponse> {
    if !is_same {
        let message = format!(
            "the idempotency key belongs to job {}, which differs from this one",
            earlier.id
        );
        return Err(Failure::new(ErrorReason::IdempotencyConflict, message).with("job", earlier.id));
    }
    Ok(v1::SubmitJobResponse {
        job: jobs.current(&earlier.id).or(Some(earlier)),
        created: Some(false),
    })
}

/// Refuses a job that could never run, and describes one that could.
async fn accept(jobs: &Jobs, tenant: &Arc<Tenant>, spec: &JobSpec, plan: &Plan) -> Result<v1::Job> {
    if jobs.stopping.is_cancelled() {
        return Err(stopping());
    }
    let (queued, running) = jobs.counts(tenant);
    limits::check(
        "a tenant's jobs that have not ended",
        usize::try_from(queued + running + 1).unwrap_or(usize::MAX),
        limits::JOBS_PER_TENANT,
    )?;
    let deadline = spec
        .deadline_seconds
        .map(|seconds| {
            duration("deadline_seconds", seconds, Duration::from_millis(1)..=LONGEST_DEADLINE)
        })
        .transpose()?;
    let devices = plan.devices(&jobs.host, tenant, spec)?;
    let rank = Rank::new(SystemTime::now(), spec.priority)?;
    let worker =
        if plan.options.is_isolated { jobs.host.workers.usual_overhead(&devices[0]) } else { 0 };
    Claim {
        tenant: tenant.clone(),
        devices,
        bytes: plan.reserve_bytes.saturating_add(worker),
        rank,
    }
    .check_possible()
    .await?;
    tenant
        .contexts
        .check_possible(1)
        .and(tenant.handles.check_possible(spec.inputs.len() as u64))
        .or_failure()?;
    Ok(v1::Job {
        id: uuid::Uuid::new_v4().simple().to_string(),
        tenant: tenant.name.clone(),
        name: spec.name.clone(),
        labels: spec.labels.clone(),
        state: JobState::Queued.into(),
        priority: spec.priority,
        deadline: deadline.map(|time| (SystemTime::now() + time).into()),
        outputs: plan.outputs.clone(),
        reserved_bytes: plan.reserve_bytes,
        stored_bytes: [
            RECORD_BYTES,
            spec.encoded_len() as u64,
            plan.input_bytes(),
            plan.output_bytes(),
        ]
        .into_iter()
        .fold(0, u64::saturating_add),
        ..Default::default()
    })
}

/// Reads the inputs to their declared end, into `file` if there is one, and returns the digest.
async fn receive(
    spec: &JobSpec,
    plan: &Plan,
    first: bytes::Bytes,
    messages: &mut Streaming<SubmitJobRequest>,
    file: Option<Writer>,
) -> std::result::Result<(Vec<u8>, Option<Writer>), Status> {
    let declared = plan.input_bytes();
    let mut received = 0;
    let mut next = Some(first);
    let mut sink = (Sha256::new_with_prefix(spec.encode_length_delimited_to_vec()), file);
    while let Some(data) = next {
        received += data.len() as u64;
        if received > declared {
            let message =
                format!("the stream has more than the {declared} bytes that the inputs take");
            return Err(Failure::new(ErrorReason::LengthMismatch, message)
                .with("size_bytes", declared)
                .into());
        }
        sink = off_thread(move || {
            sink.0.update(&data);
            sink.1.iter_mut().try_for_each(|file| file.write(&data))?;
            Ok(sink)
        })
        .await?;
        let message = tokio::time::timeout(limits::TRANSFER_STALL, messages.message()).await;
        next = match message.map_err(|_| Transfer::incomplete(received, declared))?? {
            Some(SubmitJobRequest { spec: Some(_), .. }) => {
                return Err(invalid("spec", "belongs in the first message only").into());
            }
            message => message.map(|message| message.data),
        };
    }
    // A cancelled stream can look like one that ended well.
    if received < declared {
        return Err(Transfer::incomplete(received, declared).into());
    }
    Ok((sink.0.finalize().to_vec(), sink.1))
}

//! Takes a job or a sweep in. It is on disk, whole, before the client hears that it exists.

use std::sync::Arc;

use futures_util::{Stream, TryStreamExt};
use prost::Message;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, ErrorReason, Failure, SubmitJobsRequest};
use sha2::{Digest, Sha256};
use tonic::Status;

use super::accept::{Accepted, accept};
use super::buffers::{Buffers, total_bytes};
use super::dependencies::Submitted;
use super::{Jobs, task};
use crate::audit::Actor;
use crate::context::Transfer;
use crate::fault::{OrFailure, Result, internal, invalid, missing, off_thread, required};
use crate::limits;
use crate::store::{Part, Submission, Writer};
use crate::tenant::Tenant;

type StatusOr<T> = std::result::Result<T, Status>;

pub async fn submit(
    jobs: Arc<Jobs>,
    tenant: Arc<Tenant>,
    submitter: Actor,
    mut messages: impl Stream<Item = StatusOr<SubmitJobsRequest>> + Unpin,
) -> StatusOr<v1::SubmitJobsResponse> {
    let first = messages.try_next().await?.ok_or_else(|| missing("spec"))?;
    let mut spec = required("spec", first.spec)?;
    let options = first.options.unwrap_or_default();
    let input_bytes = total_bytes(&Buffers::default().add_inputs(&spec)?);
    let store = jobs.store.clone();
    // No options add nothing, so the digests of earlier releases still match.
    let digest = Sha256::new_with_prefix(spec.encode_length_delimited_to_vec())
        .chain_update(options.encode_to_vec());
    // After the digest, so that a colleague's repeat is the same job.
    submitter.sign(&mut spec.labels);

    // A repeat needs no room, and must be answered even where a new job would be refused.
    let name = tenant.name.clone();
    let key = spec.idempotency_key.clone();
    let lookup = store.clone();
    if let Some((earlier, known)) = off_thread(move || Ok(lookup.job_by_key(&name, &key)?)).await? {
        let (digest, _) = receive(digest, input_bytes, first.data, &mut messages, None).await?;
        return Ok(repeated(&jobs, earlier, digest == known)?);
    }

    let accepted = accept(&jobs, &tenant, &spec, options).await?;
    let stored_bytes = accepted.stored_bytes;
    let charge = tenant.job_data.charge(stored_bytes).or_failure()?;
    let id = accepted.id().to_owned();
    let files = store.clone();
    let create = move || {
        files
            .check_room(stored_bytes)
            .and_then(|()| (input_bytes > 0).then(|| files.writer(&id, Part::Inputs)).transpose())
    };
    let file = off_thread(move || Ok(create()?)).await?;
    let (digest, inputs) = receive(digest, input_bytes, first.data, &mut messages, file).await?;

    // On a task of its own: a job that is stored must run, even if its client has gone.
    let stored = tokio::spawn(async move {
        let (accepted, records, earlier) = off_thread(move || {
            let submission = Submission { jobs: accepted.jobs(), spec, digest, inputs };
            let earlier = store.insert(&submission)?;
            Ok((accepted, submission.jobs, earlier))
        })
        .await?;
        match earlier {
            Some((earlier, is_same)) => repeated(&jobs, earlier, is_same),
            None => Ok(start(&jobs, &tenant, accepted, records, charge)),
        }
    });
    Ok(stored.await.unwrap_or_else(|_| Err(internal("a job was not stored")))?)
}

/// Puts stored jobs in line. `charge` is for them all, and each takes over its own part.
fn start(
    jobs: &Arc<Jobs>,
    tenant: &Arc<Tenant>,
    accepted: Accepted,
    records: Vec<v1::Job>,
    mut charge: Charge,
) -> v1::SubmitJobsResponse {
    tracing::info!(
        job = accepted.id(),
        tenant = tenant.name,
        jobs = records.len(),
        "job submitted"
    );
    let first = records[0].clone();
    let mut left = accepted.stored_bytes;
    let mut actives = Vec::new();
    for job in records {
        left -= job.stored_bytes;
        charge.reduce_to(left);
        jobs.state.lock().charges.insert(job.id.clone(), tenant.job_data.impose(job.stored_bytes));
        actives.push(jobs.enqueue(tenant.clone(), job, false));
    }
    drop(charge);
    let submitted = Submitted::new(jobs, tenant, &first, accepted.pins);
    jobs.state.lock().admit(tenant);
    for active in actives {
        tokio::spawn(task::run(jobs.clone(), active, submitted.clone()));
    }
    v1::SubmitJobsResponse { job: jobs.current(&first.id).or(Some(first)), created: Some(true) }
}

fn repeated(jobs: &Jobs, earlier: v1::Job, is_same: bool) -> Result<v1::SubmitJobsResponse> {
    if !is_same {
        let message = format!(
            "the idempotency key belongs to job {}, which differs from this one",
            earlier.id
        );
        return Err(Failure::new(ErrorReason::IdempotencyConflict, message).with("job", earlier.id));
    }
    Ok(v1::SubmitJobsResponse {
        job: jobs.current(&earlier.id).or(Some(earlier)),
        created: Some(false),
    })
}

/// Reads the inputs to their declared end, into `file` if there is one, and returns the digest.
async fn receive(
    digest: Sha256,
    declared: u64,
    first: bytes::Bytes,
    messages: &mut (impl Stream<Item = StatusOr<SubmitJobsRequest>> + Unpin),
    file: Option<Writer>,
) -> StatusOr<(Vec<u8>, Option<Writer>)> {
    let mut received = 0;
    let mut next = Some(first);
    let mut sink = (digest, file);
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
        let message = tokio::time::timeout(limits::TRANSFER_STALL, messages.try_next()).await;
        next = match message.map_err(|_| Transfer::incomplete(received, declared))?? {
            Some(SubmitJobsRequest { options: Some(_), .. }) => {
                return Err(invalid("options", "belong in the first message only").into());
            }
            Some(SubmitJobsRequest { spec: Some(_), .. }) => {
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

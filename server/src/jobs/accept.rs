//! Refuses a submission that could never run, and describes the jobs of one that could.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prost::Message;
use remgpu_engine::Charge;
use remgpu_proto::v1::{self, JobOptions, JobSpec, JobState};

use super::dependencies::Pin;
use super::plan::Plan;
use super::{Jobs, sweep};
use crate::fault::{OrFailure, Result, duration, stopping};
use crate::limits;
use crate::reservations::{Claim, Rank};
use crate::store::sweep_job_id;
use crate::tenant::Tenant;

/// What a job's record is counted as, besides its data.
pub(super) const RECORD_BYTES: u64 = 4096;
const SHORTEST_TIME: Duration = Duration::from_millis(1);
const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Accepted {
    /// For a sweep, what all of its jobs have in common.
    job: v1::Job,
    options: JobOptions,
    size: usize,
    /// What all of it counts against the job_data quota.
    pub stored_bytes: u64,
    pub pins: Vec<Pin>,
    /// Its places under the limit on a tenant's jobs, until they are in line.
    _arriving: Charge,
}

pub(super) async fn accept(
    jobs: &Jobs,
    tenant: &Arc<Tenant>,
    spec: &JobSpec,
    mut options: JobOptions,
) -> Result<Accepted> {
    let size = sweep::size(&options.parameters)?;
    let pins = jobs.resolve(tenant, &mut options).await?;
    let plan = Plan::of(spec, &options)?;
    if jobs.stopping.is_cancelled() {
        return Err(stopping());
    }
    let arriving = take_places(jobs, tenant, size)?;
    let deadline = |seconds| duration("deadline_seconds", seconds, SHORTEST_TIME..=LONGEST_TIME);
    let deadline = spec.deadline_seconds.map(deadline).transpose()?;
    if let Some(seconds) = options.max_run_seconds {
        let most = tenant.setting(|settings| settings.max_job_time).unwrap_or(LONGEST_TIME);
        duration("max_run_seconds", seconds, SHORTEST_TIME..=most)?;
    }
    check_could_run(jobs, tenant, spec, &plan).await?;

    let id = uuid::Uuid::new_v4().simple().to_string();
    let first = JobOptions { parameters: sweep::point(&options.parameters, 0), ..options.clone() };
    let own_bytes = plan.output_bytes().saturating_add(RECORD_BYTES + first.encoded_len() as u64);
    let shared_bytes = plan.input_bytes().saturating_add(spec.encoded_len() as u64);
    let stored_bytes = own_bytes.saturating_mul(size as u64).saturating_add(shared_bytes);
    let sweep = (!options.parameters.is_empty()).then(|| v1::SweepMember {
        id: id.clone(),
        index: 0,
        size: size.try_into().unwrap_or(u32::MAX),
        shared_bytes,
    });
    let job = v1::Job {
        id,
        tenant: tenant.name.clone(),
        name: spec.name.clone(),
        labels: spec.labels.clone(),
        state: JobState::Queued.into(),
        priority: spec.priority,
        deadline: deadline.map(|time| (SystemTime::now() + time).into()),
        outputs: plan.outputs,
        reserved_bytes: plan.reserve_bytes,
        stored_bytes: if sweep.is_some() { own_bytes } else { stored_bytes },
        options: Some(first).filter(|first| *first != JobOptions::default()),
        sweep,
        ..Default::default()
    };
    Ok(Accepted { job, options, size, stored_bytes, pins, _arriving: arriving })
}

fn take_places(jobs: &Jobs, tenant: &Tenant, count: usize) -> Result<Charge> {
    let mut state = jobs.state.lock();
    let line = state.line(tenant);
    let (queued, running) = line.counts();
    let present = usize::try_from(queued + running + line.arriving.used()).unwrap_or(usize::MAX);
    let what = "a tenant's jobs that have not ended";
    limits::check(what, present.saturating_add(count), limits::JOBS_PER_TENANT)?;
    Ok(line.arriving.impose(count as u64))
}

async fn check_could_run(
    jobs: &Jobs,
    tenant: &Arc<Tenant>,
    spec: &JobSpec,
    plan: &Plan,
) -> Result<()> {
    let devices = plan.devices(&jobs.host, tenant, spec)?;
    let rank = Rank::new(SystemTime::now(), spec.priority)?;
    let worker =
        if plan.options.is_isolated { jobs.host.workers.usual_overhead(&devices[0]) } else { 0 };
    let bytes = plan.reserve_bytes.saturating_add(worker);
    Claim { tenant: tenant.clone(), devices, bytes, rank }.check_possible().await?;
    let handles = spec.inputs.len() + plan.parameters.len() + plan.sources.len();
    tenant
        .contexts
        .check_possible(1)
        .and(tenant.handles.check_possible(handles as u64))
        .or_failure()
}

impl Accepted {
    /// Of the job, or of the sweep.
    pub fn id(&self) -> &str {
        &self.job.id
    }

    /// The records to store, as of now.
    pub fn jobs(&self) -> Vec<v1::Job> {
        let member = |mut job: v1::Job, index| {
            if let (Some(sweep), Some(options)) = (&mut job.sweep, &mut job.options) {
                job.id = sweep_job_id(&sweep.id, index);
                sweep.index = index;
                options.parameters = sweep::point(&self.options.parameters, index as usize);
            }
            job
        };
        let common = v1::Job { submitted: super::now(), ..self.job.clone() };
        (0..).take(self.size).map(|index| member(common.clone(), index)).collect()
    }
}

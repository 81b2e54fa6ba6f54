//! Inputs that are on the server already: other jobs' outputs, and published buffers.

use std::ops::Range;

use remgpu_proto::v1::{self, ErrorReason, Failure, StoredInput, stored_input};

use super::Jobs;
use super::dependencies::{self, Pin};
use crate::device::ServedDevice;
use crate::fault::{Result, invalid, missing, off_thread};
use crate::store::sweep_job_id;
use crate::tenant::{Name, Tenant};
use crate::{describe, limits};

impl Jobs {
    /// Checks what the options name, fills in the sources, and keeps the named jobs from deletion.
    pub(super) async fn resolve(
        &self,
        tenant: &Tenant,
        options: &mut v1::JobOptions,
    ) -> Result<Vec<Pin>> {
        limits::check("a job's dependencies", options.after.len(), limits::DEPENDENCIES_PER_JOB)?;
        limits::check(
            "a job's stored inputs",
            options.stored_inputs.len(),
            limits::DEPENDENCIES_PER_JOB,
        )?;
        let mut pins = Vec::new();
        for id in dependencies::named_in(options).into_keys() {
            limits::check_name("id", &id)?;
            let needed = self.needed.clone();
            let pinned = id.clone();
            pins.push(off_thread(move || Ok(needed.pin(&pinned))).await?);
            self.members(tenant, &id).await?;
        }
        for source in &mut options.stored_inputs {
            let found = match source.from.as_mut().ok_or_else(|| missing("from"))? {
                stored_input::From::Output(output) => self.describe_output(tenant, output).await?,
                stored_input::From::Published(name) => {
                    limits::check_name("published", name)?;
                    let mut devices = self.host.devices.iter();
                    match devices.find_map(|device| published(tenant, device, name)) {
                        Some(found) => found,
                        // A job that this one waits for may yet publish it.
                        None if !pins.is_empty() && !source.shape.is_empty() => continue,
                        None => return Err(unpublished(name)),
                    }
                }
            };
            check_matches(source, &found)?;
            source.r#type = found.r#type;
            source.shape = found.shape;
        }
        Ok(pins)
    }

    /// The ids of the tenant's jobs that an id names, oldest first. There is at least one.
    async fn members(&self, tenant: &Tenant, id: &str) -> Result<Vec<String>> {
        let store = self.store.clone();
        let owner = tenant.name.clone();
        let named = id.to_owned();
        let found = off_thread(move || Ok(store.states(&owner, &named)?)).await?;
        if found.is_empty() {
            let message =
                format!("the tenant has no job or sweep {id:?} on this server to depend on");
            return Err(Failure::new(ErrorReason::UnknownJob, message));
        }
        Ok(found.into_iter().map(|(id, _)| id).collect())
    }

    /// The buffer that an output makes. A sweep's has a first dimension for its jobs.
    async fn describe_output(
        &self,
        tenant: &Tenant,
        wanted: &mut v1::JobOutputReference,
    ) -> Result<v1::Buffer> {
        let members = self.members(tenant, &wanted.id).await?;
        let first = self.get(tenant, &members[0]).await?;
        if first.ended.is_some() && first.state() != v1::JobState::Succeeded {
            let state = describe::job_state(first.state());
            let message = format!("job {} has no outputs: it has ended as {state}", first.id);
            return Err(Failure::new(ErrorReason::DependencyFailed, message).with("job", first.id));
        }
        let (output, _) = find_output(&first, &wanted.name)?;
        let mut shape = output.shape.clone();
        wanted.sweep_size = 0;
        if let Some(sweep) = first.sweep.as_ref().filter(|sweep| sweep.id == wanted.id) {
            if members.len() < sweep.size as usize {
                let message = format!("some jobs of sweep {} have been deleted", sweep.id);
                return Err(Failure::new(ErrorReason::UnknownJob, message));
            }
            if shape.len() == 4 {
                return Err(invalid(
                    "stored_inputs",
                    "cannot stack outputs that have 4 dimensions",
                ));
            }
            wanted.sweep_size = sweep.size;
            shape.insert(0, sweep.size.into());
        }
        Ok(v1::Buffer { r#type: output.r#type, shape, ..Default::default() })
    }
}

/// The command that makes a buffer of a source's type and shape.
pub(super) fn allocation(source: &StoredInput) -> v1::AllocateRequest {
    let StoredInput { handle, r#type, shape, .. } = source.clone();
    v1::AllocateRequest { handle, r#type, shape, ..Default::default() }
}

/// The ids of the jobs whose outputs make up a source, in order.
pub(super) fn producers(output: &v1::JobOutputReference) -> Vec<String> {
    match output.sweep_size {
        0 => vec![output.id.clone()],
        size => (0..size).map(|index| sweep_job_id(&output.id, index)).collect(),
    }
}

/// One of a job's outputs, and where it lies in the job's file.
pub fn find_output<'a>(job: &'a v1::Job, name: &str) -> Result<(&'a v1::JobOutput, Range<u64>)> {
    let index = job.outputs.iter().position(|output| output.name == name).ok_or_else(|| {
        let names = job.outputs.iter().map(|output| &*output.name).collect::<Vec<_>>().join(", ");
        let message = format!("job {} has no output {name:.100}; it has [{names:.500}]", job.id);
        Failure::new(ErrorReason::UnknownName, message)
    })?;
    let start = job.outputs[..index].iter().map(|output| output.size_bytes).sum::<u64>();
    Ok((&job.outputs[index], start..start + job.outputs[index].size_bytes))
}

fn published(tenant: &Tenant, device: &ServedDevice, name: &str) -> Option<v1::Buffer> {
    let name = Name { device: device.description.index(), text: name.into() };
    tenant.published(&name).ok().map(|buffer| describe::memory::buffer(&buffer))
}

/// Whether a device has all of the published buffers among these.
pub(super) fn are_on(device: &ServedDevice, tenant: &Tenant, sources: &[StoredInput]) -> bool {
    sources.iter().all(|source| match &source.from {
        Some(stored_input::From::Published(name)) => published(tenant, device, name).is_some(),
        _ => true,
    })
}

fn unpublished(name: &str) -> Failure {
    let message = format!(
        "nothing is published as {name:?}; if a job that this one waits for will publish it, give its type and shape"
    );
    Failure::new(ErrorReason::UnknownName, message).with("name", name)
}

/// Compares a source's type and shape, where it gives them, with what there is.
pub(super) fn check_matches(source: &StoredInput, found: &v1::Buffer) -> Result<()> {
    let handle = source.handle;
    if ![0, found.r#type].contains(&source.r#type) {
        let message =
            format!("stored input {handle} holds {:?}, not {:?}", found.r#type(), source.r#type());
        return Err(Failure::new(ErrorReason::TypeMismatch, message));
    }
    if !source.shape.is_empty() && source.shape != found.shape {
        let given = format!("{:?}", source.shape);
        let message =
            format!("stored input {handle} has the shape {:?}, not {given:.100}", found.shape);
        return Err(Failure::new(ErrorReason::LengthMismatch, message));
    }
    Ok(())
}

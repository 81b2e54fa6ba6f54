//! The memory manager's commands. Those that only change a table take effect on arrival, even in
//! a halted queue.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::{Location, Op};
use remgpu_proto::v1;
use tokio::runtime::Handle;

use super::{Admission, operands};
use crate::context::BufferEntry;
use crate::fault::{OrFailure, Result, duration, missing};
use crate::limits::{self, DEFAULT_RETENTION, LONGEST_RETENTION};
use crate::schedule::{Gate, Role, Work};
use crate::tenant::Name;

impl Admission<'_> {
    pub(super) fn memory_info(&self, request: v1::GetMemoryInfoRequest) -> Result<Work> {
        let context = self.context.clone();
        let location = operands::location(request.location)?;
        Ok(Work::with_result(None, move |_| context.memory_info(location)))
    }

    pub(super) fn set_step_size(&self, request: v1::SetStepSizeRequest) -> Result<Work> {
        self.context.account.set_step(request.step_size_bytes).or_failure()?;
        Ok(Work::plain(None, v1::SetStepSizeResponse {}).in_role(Role::Unskippable))
    }

    pub(super) fn collect(&self) -> Work {
        let context = self.context.clone();
        Work::with_result(None, move |_| {
            context.account.collect();
            Ok(v1::CollectMemoryResponse {})
        })
    }

    pub(super) fn lock(&mut self, request: v1::LockBufferRequest) -> Result<Work> {
        self.handles.buffers.lock(request.buffer)?;
        let buffer = Some(self.handles.buffers.describe(request.buffer)?);
        let locked = self.buffer(request.buffer)?.clone();
        let has_address = locked.is_in_worker()
            && self.context.device.engine.description().capabilities.workers.have_addresses;
        let locked = has_address.then_some(locked);
        let work = Work::with_result(None, move |_| {
            Ok(v1::LockBufferResponse {
                buffer,
                device_address: locked.and_then(|locked| locked.address_in_worker()),
            })
        });
        Ok(work.always_answered_if(has_address).in_role(Role::Unskippable))
    }

    pub(super) fn unlock(&mut self, request: v1::UnlockBufferRequest) -> Result<Work> {
        let freed = self.handles.buffers.unlock(request.buffer)?;
        Ok(Work::plain(None, v1::UnlockBufferResponse {})
            .dropping(freed)
            .in_role(Role::Unskippable))
    }

    /// Happens in its turn, so the buffer has what earlier commands put there.
    pub(super) fn publish(&self, request: v1::PublishBufferRequest) -> Result<Work> {
        let name = self.name(request.name)?;
        let buffer = self.buffer(request.buffer)?.clone();
        let retention = |seconds| {
            duration("retention_seconds", seconds, Duration::from_millis(100)..=LONGEST_RETENTION)
        };
        let retention = request.retention_seconds.map_or(Ok(DEFAULT_RETENTION), retention)?;
        let context = self.context.clone();
        let timers = Handle::current();
        let device = name.device as usize;
        // What a worker holds ends with its context, and its kernels could still write it.
        let copy =
            buffer.is_in_worker().then(|| Op::duplicate(&context.tenant.accounts[device], &buffer));
        let (copy, op) = copy.transpose().or_failure()?.unzip();
        Ok(Work::with_result(op, move |_| {
            let charged =
                if copy.is_some() { &context.account } else { &context.tenant.accounts[device] };
            let published = copy.unwrap_or(buffer.clone());
            let created = context
                .tenant
                .publish(name, published, retention, &timers, || buffer.freeze(charged))?;
            Ok(v1::PublishBufferResponse { created: Some(created) })
        }))
    }

    pub(super) fn attach(&mut self, request: v1::AttachBufferRequest) -> Result<Work> {
        let buffer = self.context.tenant.published(&self.name(request.name)?)?;
        // A worker cannot reach the server's memory, so it gets a copy.
        if self.context.isolate.is_some() && buffer.location() == Location::Device {
            let (copy, op) = Op::duplicate(&self.context.account, &buffer).or_failure()?;
            let work = self.new_buffer(request.handle, copy, op, |buffer| {
                v1::AttachBufferResponse { buffer }
            })?;
            return Ok(work.always_answered_if(true));
        }
        let allocated = Arc::new(Gate::default());
        allocated.open(Ok(()));
        let buffer = Some(
            self.handles
                .buffers
                .insert(request.handle, BufferEntry::new(buffer, self.queue_id, allocated))?,
        );
        Ok(Work::with_result(None, |_| Ok(v1::AttachBufferResponse { buffer }))
            .in_role(Role::Unskippable))
    }

    pub(super) fn delete_published(
        &self,
        request: v1::DeletePublishedBufferRequest,
    ) -> Result<Work> {
        let context = self.context.clone();
        let name = self.name(request.name)?;
        Ok(Work::with_result(None, move |_| {
            let deleted = context.tenant.delete(&name);
            let target = format!("{} on device {}", name.text, name.device);
            context.registry()?.audit.record(&context.actor(), "buffer.delete", &target, &deleted);
            deleted.map(|()| v1::DeletePublishedBufferResponse {})
        }))
    }

    fn name(&self, text: String) -> Result<Name> {
        if text.is_empty() {
            return Err(missing("name"));
        }
        limits::check_name("name", &text)?;
        Ok(Name { device: self.context.device.description.index(), text })
    }
}

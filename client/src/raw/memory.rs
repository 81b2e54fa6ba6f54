//! Allocating buffers, and moving their bytes.

use std::time::Duration;

use remgpu_proto::v1::{self, DataType};
use remgpu_proto::wire::{BUFFER_DIMENSIONS, MAX_INLINE_BYTES};

use super::buffer::Buffer;
use super::context::Context;
use super::transfer::{self, IfAbandoned};
use crate::{Error, ErrorReason, Location, Result};

/// Over a link with a shorter round trip than this, waiting for an allocation costs too little to
/// give up its certainty for credit.
const FAR: Duration = Duration::from_millis(5);

impl Context {
    /// A new buffer with the request's `type`, `shape`, `location` and `access`. It holds `content`,
    /// of any size, or zeros if that is empty.
    ///
    /// It waits for the server unless the context's cache or its credit covers the memory.
    pub async fn allocate(&self, request: v1::AllocateRequest, content: &[u8]) -> Result<Buffer> {
        let bytes = size_bytes(request.r#type(), &request.shape);
        if let Some(bytes) = bytes.filter(|_| !content.is_empty()) {
            check_length(bytes, content)?;
        }
        let (block, is_cached) = self.session.cache.take(request.location(), bytes)?;
        let buffer = Buffer::new(self, Some(block.clone()));
        let is_inline = content.len() <= MAX_INLINE_BYTES;
        let request = v1::AllocateRequest {
            handle: buffer.handle(),
            data: if is_inline { content.into() } else { Vec::new() },
            ..request
        };
        if self.is_recording() {
            self.send(request).await?;
        } else if is_cached {
            self.allocate_unanswered(request).await?;
        } else {
            self.allocate_new(request, block.rounded_bytes()).await?;
        }
        block.set_returns_to_cache(true);
        if !is_inline {
            let all = v1::Range { buffer: buffer.handle(), offset: 0, count: None };
            // Nobody will see a buffer whose upload was given up, so the queue need not halt.
            transfer::upload(self, all, content, IfAbandoned::CarryOn).await?;
        }
        Ok(buffer)
    }

    /// Zeros on the device, without waiting: a failure is a later call's error. A graph's buffers
    /// are made once, outside it.
    pub(crate) fn allocate_now(&self, data_type: DataType, shape: Vec<u64>) -> Result<Buffer> {
        if let Some(outer) = self.outside_graph() {
            return outer.allocate_now(data_type, shape);
        }
        let (block, is_cached) =
            self.session.cache.take(Location::Unspecified, size_bytes(data_type, &shape))?;
        if !is_cached {
            self.session.credit.count(block.rounded_bytes());
        }
        block.set_returns_to_cache(true);
        let buffer = Buffer::new(self, Some(block));
        let request = v1::AllocateRequest {
            handle: buffer.handle(),
            r#type: data_type.into(),
            shape,
            even_if_halted: !self.is_recording(),
            ..Default::default()
        };
        self.send_ahead(request.into());
        Ok(buffer)
    }

    async fn allocate_new(&self, request: v1::AllocateRequest, bytes: Option<u64>) -> Result<()> {
        let credit = &self.session.credit;
        // On a CPU device the other locations draw on the same memory, so they count too.
        let totals = credit.count(bytes);
        if !matches!(request.location(), Location::Unspecified | Location::Device) {
            return self.call(request).await.map(drop);
        }
        let fastest = self.session.pipeline.fastest_round_trip();
        let wants_credit = credit.is_wanted() && fastest.is_none_or(|fastest| fastest >= FAR);
        if wants_credit && credit.covers(totals) {
            return self.allocate_unanswered(request).await;
        }
        let answer = self.call(v1::AllocateRequest { wants_credit, ..request }).await?;
        credit.renew(answer.credit, totals);
        Ok(())
    }

    /// The caller gets the buffer at once, so an earlier failure that is yet to be heard of must not
    /// make the server skip its allocation.
    async fn allocate_unanswered(&self, request: v1::AllocateRequest) -> Result<()> {
        self.send(v1::AllocateRequest { even_if_halted: true, ..request }).await
    }

    /// From now on, waits for each allocation that the cache does not cover. This is for a caller
    /// that also names its buffers in calls outside this client's stream, which could overtake it.
    pub fn decline_credit(&self) {
        self.session.credit.decline();
    }

    /// Stores `data`, which must be as large as the range. Up to 1 MiB it is pipelined. More is
    /// spread over several connections, and waited for.
    pub async fn write(&self, to: v1::Range, data: &[u8], if_abandoned: IfAbandoned) -> Result<()> {
        if data.len() > MAX_INLINE_BYTES {
            return transfer::upload(self, to, data, if_abandoned).await;
        }
        let v1::Range { buffer, offset, .. } = to;
        self.send(v1::WriteRequest { buffer, offset, data: data.into(), ..Default::default() })
            .await
    }

    /// Fetches a range into `data`, which must be as large.
    pub async fn read(&self, from: v1::Range, data: &mut [u8]) -> Result<()> {
        if data.len() > MAX_INLINE_BYTES {
            return transfer::download(self, from, data).await;
        }
        let v1::Range { buffer, offset, count } = from;
        let request = v1::ReadRequest { buffer, offset, count, raw: true, ..Default::default() };
        let found = self.call(request).await?.data;
        check_length(found.len() as u64, data)?;
        data.copy_from_slice(&found);
        Ok(())
    }

    /// Rounds later allocations up to a multiple of `bytes`.
    pub async fn set_step_size(&self, bytes: u64) -> Result<()> {
        self.call(v1::SetStepSizeRequest { step_size_bytes: bytes, ..Default::default() }).await?;
        self.session.cache.set_step(bytes);
        Ok(())
    }

    /// Gives the context's cache of freed memory back to the driver.
    pub async fn free_cache(&self) -> Result<()> {
        self.forget_cache();
        self.call(v1::CollectMemoryRequest::default()).await.map(drop)
    }

    /// Stops counting on the memory that has been freed so far, as when a graph may still hold it.
    pub fn forget_cache(&self) {
        self.session.cache.clear();
    }
}

fn check_length(bytes: u64, data: &[u8]) -> Result<()> {
    if data.len() as u64 == bytes {
        return Ok(());
    }
    let message = format!("the elements take {bytes} bytes, but the slice has {}", data.len());
    Err(Error::rejected(ErrorReason::LengthMismatch, message))
}

/// `None` unless the type and the shape are plainly good, so that the server gets to judge the rest.
pub(crate) fn size_bytes(data_type: DataType, shape: &[u64]) -> Option<u64> {
    let element: u64 = match data_type {
        DataType::Bool | DataType::Int8 | DataType::Uint8 => 1,
        DataType::Int16 | DataType::Uint16 | DataType::Float16 | DataType::Bfloat16 => 2,
        DataType::Int32 | DataType::Uint32 | DataType::Float32 => 4,
        DataType::Int64 | DataType::Uint64 | DataType::Float64 | DataType::Complex64 => 8,
        DataType::Complex128 => 16,
        _ => return None,
    };
    let bytes = shape.iter().try_fold(element, |bytes, &extent| bytes.checked_mul(extent));
    bytes.filter(|_| BUFFER_DIMENSIONS.contains(&shape.len()))
}

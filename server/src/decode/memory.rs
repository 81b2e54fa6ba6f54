//! The commands that allocate, fill, copy and move buffers.

use std::sync::Arc;

use remgpu_engine::{Buffer, DataType, Element, Op, Range, Region};
use remgpu_proto::v1::{self, Direction, reply};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use super::{Admission, Placement, operands};
use crate::context::{BufferEntry, Transfer};
use crate::fault::{OrFailure, Result, invalid, missing};
use crate::limits;
use crate::schedule::{Gate, Lanes, Role, Timing, Work};

impl Admission<'_> {
    pub(super) fn allocate(&mut self, request: v1::AllocateRequest) -> Result<Work> {
        let data_type = operands::data_type(request.r#type)?;
        let data = inline_data(data_type, request.data, &request.values)?;
        self.context.count_upload(data.len() as u64);
        let account = &self.context.account;
        let location = operands::location(request.location)?;
        let (mut buffer, op) =
            Op::allocate(account, location, data_type, &request.shape, data).or_failure()?;
        buffer.kernel_access = operands::access(request.access)?;
        let creditor = request.wants_credit.then(|| self.context.clone());
        let respond = |buffer| {
            let credit = creditor.and_then(|context| context.credit());
            v1::AllocateResponse { buffer, credit }
        };
        let role = if request.even_if_halted { Role::Unskippable } else { Role::Skippable };
        let work = self.new_buffer(request.handle, buffer, op, respond)?;
        Ok(work.always_answered_if(request.handle == 0).in_role(role))
    }

    pub(super) fn import_memory(&mut self, request: v1::ImportMemoryRequest) -> Result<Work> {
        let context = self.context;
        let data_type = operands::data_type(request.r#type)?;
        if request.shape.is_empty() {
            return Err(missing("shape"));
        }
        let file = context.registry()?.receipts.claim(&request.receipt)?;
        let counted = context.tenant.shared_buffers.charge(1).or_failure()?;
        let (buffer, op) =
            Op::import(&context.account, data_type, &request.shape, &file, counted).or_failure()?;
        let work = self
            .new_buffer(request.handle, buffer, op, |buffer| v1::ImportMemoryResponse { buffer })?;
        Ok(work.always_answered_if(request.handle == 0))
    }

    /// Gives a handle to the buffer that `op` will allocate.
    pub(super) fn new_buffer<R: Into<reply::Kind> + Send + 'static>(
        &mut self,
        handle: u64,
        buffer: Buffer,
        op: Op,
        respond: impl FnOnce(Option<v1::Buffer>) -> R + Send + 'static,
    ) -> Result<Work> {
        let allocated = Arc::new(Gate::default());
        let description = self
            .handles
            .buffers
            .insert(handle, BufferEntry::new(buffer, self.queue_id, allocated.clone()))?;
        let handle = description.handle;
        let context = self.context.clone();
        let work = Work::with_result(Some(op), |_| Ok(respond(Some(description))));
        Ok(work.always_answered_if(false).then(move |outcome| {
            if outcome.is_err() {
                context.handles.lock().buffers.withdraw(handle, &allocated);
            }
            allocated.open(outcome);
        }))
    }

    /// Queued and running work has its own hold on the memory.
    pub(super) fn free(&mut self, request: v1::FreeRequest) -> Result<Work> {
        let work = match self.handles.buffers.free(request.buffer) {
            Ok(freed) => Work::plain(None, v1::FreeResponse {}).dropping(freed),
            Err(failure) => Work::refused(failure),
        };
        Ok(work.in_role(Role::Unskippable))
    }

    pub(super) fn get_buffer(&self, request: v1::GetBufferRequest) -> Result<Work> {
        let buffer = Some(self.handles.buffers.describe(request.buffer)?);
        Ok(Work::with_result(None, |_| Ok(v1::GetBufferResponse { buffer })))
    }

    pub(super) fn create_view(&mut self, request: v1::CreateViewRequest) -> Result<Work> {
        let parent = self.handles.buffers.get(request.buffer)?;
        let data_type = match request.r#type {
            0 => parent.buffer.data_type(),
            given => operands::data_type(given)?,
        };
        let view =
            parent.buffer.view(request.offset_bytes, data_type, &request.shape).or_failure()?;
        let entry = BufferEntry::new(view, parent.allocating_queue, parent.allocated.clone());
        let buffer = Some(self.handles.buffers.insert(request.handle, entry)?);
        let work = Work::plain(None, v1::CreateViewResponse { buffer });
        Ok(work.always_answered_if(request.handle == 0).in_role(Role::Unskippable))
    }

    pub(super) fn write(&self, request: v1::WriteRequest) -> Result<Work> {
        let to = Element { buffer: self.buffer(request.buffer)?, offset: request.offset };
        let data = inline_data(to.buffer.data_type(), request.data, &request.values)?;
        self.context.count_upload(data.len() as u64);
        Ok(Work::plain(Some(Op::write(to, data).or_failure()?), v1::WriteResponse {}))
    }

    pub(super) fn read(&self, request: v1::ReadRequest) -> Result<Work> {
        let v1::ReadRequest { buffer, offset, count, raw, .. } = request;
        let buffer = self.buffer(buffer)?;
        let data_type = buffer.data_type();
        let op = Op::read(Range { buffer, offset, count }).or_failure()?;
        let bytes =
            if raw { op.answer_bytes() } else { op.answer_bytes() / data_type.real().size() * 8 };
        let what = "bytes in one Read (Download takes any size)";
        limits::check(what, usize::try_from(bytes).unwrap_or(usize::MAX), MAX_INLINE_BYTES)?;
        self.context.count_download(op.answer_bytes());
        Ok(Work::with_result(Some(op), move |data| {
            Ok(match raw {
                true => v1::ReadResponse { data, values: Vec::new() },
                false => v1::ReadResponse {
                    data: Vec::new(),
                    values: data_type.decode(&data).or_failure()?,
                },
            })
        }))
    }

    pub(super) fn fill(&self, request: v1::FillRequest) -> Result<Work> {
        let range = self.range("range", request.range)?;
        if !request.pattern.is_empty() {
            if request.value.is_some() || !request.data.is_empty() {
                return Err(invalid("pattern", "and a value cannot both be given"));
            }
            let op = Op::fill_with_pattern(range, request.pattern).or_failure()?;
            return Ok(Work::plain(Some(op), v1::FillResponse {}));
        }
        let pattern = match (request.value, request.data) {
            (value, data) if data.is_empty() => range
                .buffer
                .data_type()
                .encode_number("value", operands::number("value", value)?)
                .or_failure()?,
            (None, data) => data,
            (Some(_), _) => return Err(invalid("value", "and data cannot both be given")),
        };
        Ok(Work::plain(Some(Op::fill(range, pattern).or_failure()?), v1::FillResponse {}))
    }

    pub(super) fn copy_buffer(&mut self, request: v1::CopyBufferRequest) -> Result<Work> {
        let from = match (&self.foreign, request.source) {
            (Some(entry), Some(v1::Range { offset, count, .. })) => Range {
                buffer: self.once_allocated(&entry.as_ref().map_err(Clone::clone)?.1),
                offset,
                count,
            },
            (_, source) => self.range("source", source)?,
        };
        let to = self.element("destination", request.destination)?;
        match self.foreign.as_ref().and_then(|found| found.as_ref().ok()) {
            Some((owner, _)) if from.buffer.is_in_worker() => {
                let regions = Op::copied_regions(from, to).or_failure()?;
                let lanes = owner.lanes().clone();
                Ok(self.copy_aside(regions, lanes))
            }
            _ => Ok(Work::plain(
                Some(Op::copy_range(from, to).or_failure()?),
                v1::CopyBufferResponse {},
            )),
        }
    }

    /// A worker may stall, so no lane but its own waits on it.
    fn copy_aside(&mut self, [from, to]: [Region; 2], source_lanes: Arc<Lanes>) -> Work {
        let copied = Arc::new(Gate::default());
        let runtime = tokio::runtime::Handle::current();
        let gate = copied.clone();
        let begin = Work::nothing().awaited().timed(Timing::Timed).then(move |earlier| {
            runtime.spawn(async move {
                let copy = move || {
                    earlier.and_then(|()| {
                        from.copy_to(|offset, data| to.write(offset, data)).or_failure()
                    })
                };
                gate.open(source_lanes.run_blocking(copy).await.await);
            });
        });
        self.placement = Placement::After(Box::new(begin), copied);
        Work::plain(None, v1::CopyBufferResponse {}).timed(Timing::Continued)
    }

    pub(super) fn begin_transfer(&mut self, request: v1::BeginTransferRequest) -> Result<Work> {
        let direction = request.direction();
        let range = self.range("range", request.range)?;
        let region = match direction {
            Direction::Upload => Region::destination(range).or_failure()?,
            Direction::Download => Region::source(range).or_failure()?,
            Direction::Unspecified => return Err(missing("direction")),
        };
        let transfer = Transfer::new(direction, region.size());
        let ticket = self.handles.transfers.insert(0, transfer.clone())?;
        self.placement = Placement::Holding(transfer.gate.clone());

        let context = self.context.clone();
        let watched = transfer.clone();
        tokio::spawn(async move {
            if watched.stalls(|| context.activity.is_kept_in_silence()).await {
                drop(context.end_transfer(ticket));
            }
        });
        let context = self.context.clone();
        let work = Work::with_result(None, move |_| Ok(v1::BeginTransferResponse { ticket }));
        Ok(work.timed(Timing::Timed).then(move |outcome| match outcome {
            Ok(()) => transfer.begin(region),
            Err(_) => {
                // The command has reported its failure: the step behind the gate adds none.
                transfer.gate.open(Ok(()));
                drop(context.end_transfer(ticket));
            }
        }))
    }
}

pub(super) fn inline_data(data_type: DataType, data: Vec<u8>, values: &[f64]) -> Result<Vec<u8>> {
    let what = "bytes of data in one command (Upload takes any size)";
    limits::check(what, data.len() + size_of_val(values), MAX_INLINE_BYTES)?;
    match (data.is_empty(), values.is_empty()) {
        (_, true) => Ok(data),
        (true, false) => data_type.encode(values).or_failure(),
        (false, false) => Err(invalid("data", "and values cannot both be given")),
    }
}

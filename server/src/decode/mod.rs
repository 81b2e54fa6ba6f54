//! From a command on the wire to checked work in a queue.
//!
//! Handles are resolved here, in the order in which commands arrive. So a buffer that one queue
//! frees stays whole for the commands that another already holds.

mod blas;
mod manager;
mod memory;
mod operands;

use std::cell::RefCell;
use std::sync::Arc;

use remgpu_proto::v1::{self, ErrorReason, Failure, command::Kind};
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};

use crate::context::{Context, Handles, Held};
use crate::fault::{Result, invalid};
use crate::schedule::{Gate, Gates, Item, Origin, Role, Work};

/// What any queued command or kept reply is taken to hold, besides its data.
pub const BASE_COST: usize = 512;

/// A bound on the memory that a command and its reply hold.
pub fn cost(command: Option<&Kind>) -> u32 {
    let data = match command {
        Some(
            Kind::Allocate(v1::AllocateRequest { data, values, .. })
            | Kind::Write(v1::WriteRequest { data, values, .. }),
        ) => data.len() + size_of_val(&values[..]),
        Some(Kind::Read(read)) => {
            let most = read.count.and_then(|count| usize::try_from(count).ok()?.checked_mul(16));
            most.unwrap_or(usize::MAX).min(MAX_INLINE_BYTES)
        }
        _ => 0,
    };
    u32::try_from(BASE_COST + data.min(MAX_MESSAGE_BYTES)).unwrap_or(u32::MAX)
}

/// One command on its way in.
struct Admission<'a> {
    context: &'a Arc<Context>,
    handles: &'a mut Handles,
    queue: u64,
    /// The buffer that a copy takes from another context.
    foreign: Option<Result<Held>>,
    /// What the command waits for.
    gates: RefCell<Gates>,
    /// What the commands after it wait for.
    holds_queue: Option<Arc<Gate>>,
}

pub fn admit(context: &Arc<Context>, command: Result<Kind>, origin: Origin) {
    // Fetched first, since holding two contexts' locks at once could deadlock.
    let foreign = match &command {
        Ok(Kind::CopyBuffer(copy)) if !copy.source_context.is_empty() => {
            let handle = copy.source.map_or(0, |source| source.buffer);
            Some(
                context
                    .sibling(&copy.source_context)
                    .and_then(|other| other.handles.lock().buffers.get(handle).cloned()),
            )
        }
        _ => None,
    };
    // Held until the item is queued: a buffer's first use must not overtake its allocation.
    let mut handles = context.handles.lock();
    let queue = match context.activity.check_open().and_then(|()| handles.queue(origin.queue)) {
        Ok(queue) => queue.clone(),
        Err(failure) => return origin.reply(Err(failure), false),
    };
    let mut admission = Admission {
        context,
        handles: &mut handles,
        queue: origin.queue,
        foreign,
        gates: RefCell::default(),
        holds_queue: None,
    };
    let work = command.and_then(|command| admission.work(command)).unwrap_or_else(Work::refused);

    let sequel = admission.holds_queue.map(|gate| Item {
        work: Work::plain(None, v1::SynchronizeResponse {}),
        origin: origin.sequel(),
        gates: [gate].into(),
    });
    queue.push(Item { work, origin, gates: admission.gates.into_inner() });
    sequel.into_iter().for_each(|item| queue.push(item));
}

impl Admission<'_> {
    fn work(&mut self, command: Kind) -> Result<Work> {
        match command {
            Kind::CreateQueue(request) => {
                let handle =
                    self.handles.queues.insert(request.handle, self.context.new_queue())?;
                let work = Work::plain(None, v1::CreateQueueResponse { handle });
                Ok(work.always_answered_if(request.handle == 0).in_role(Role::Unskippable))
            }
            Kind::ReleaseQueue(_) if self.queue == 0 => {
                Err(invalid("queue", "0 cannot be released"))
            }
            Kind::ReleaseQueue(_) => {
                self.handles.queues.remove(self.queue)?;
                Ok(Work::plain(None, v1::ReleaseQueueResponse {}).in_role(Role::Unskippable))
            }
            Kind::Synchronize(_) => Ok(Work::with_result(None, |_| Ok(v1::SynchronizeResponse {}))),
            Kind::AcknowledgeError(request) => {
                let work = Work::plain(None, v1::AcknowledgeErrorResponse {});
                Ok(work.in_role(Role::Acknowledge(request.failed_sequence)))
            }

            Kind::Allocate(request) => self.allocate(request),
            Kind::Free(request) => self.free(request),
            Kind::GetBuffer(request) => self.get_buffer(request),
            Kind::CreateView(request) => self.create_view(request),
            Kind::Write(request) => self.write(request),
            Kind::Read(request) => self.read(request),
            Kind::Fill(request) => self.fill(request),
            Kind::CopyBuffer(request) => self.copy_buffer(request),
            Kind::BeginTransfer(request) => self.begin_transfer(request),

            Kind::GetMemoryInfo(request) => self.memory_info(request),
            Kind::SetStepSize(request) => self.set_step_size(request),
            Kind::CollectMemory(_) => Ok(self.collect()),
            Kind::LockBuffer(request) => self.lock(request),
            Kind::UnlockBuffer(request) => self.unlock(request),
            Kind::PublishBuffer(request) => self.publish(request),
            Kind::AttachBuffer(request) => self.attach(request),
            Kind::DeletePublishedBuffer(request) => self.delete_published(request),

            Kind::Axpy(request) => self.axpy(request),
            Kind::Copy(request) => self.copy(request),
            Kind::Swap(request) => self.swap(request),
            Kind::Scal(request) => self.scal(request),
            Kind::Dot(request) => self.dot(request),
            Kind::Nrm2(request) => self.nrm2(request),
            Kind::Asum(request) => self.asum(request),
            Kind::Iamax(request) => self.iamax(request),
            Kind::Iamin(request) => self.iamin(request),
            Kind::Rot(request) => self.rot(request),
            Kind::Rotg(request) => self.rotg(request),
            Kind::Rotm(request) => self.rotm(request),
            Kind::Rotmg(request) => self.rotmg(request),
        }
    }
}

/// The request in a stream's command, if this server knows it and it names no other target.
pub fn streamed(kind: Option<Kind>, context: &str, queue: u64) -> Result<Kind> {
    let kind = kind.ok_or_else(|| {
        Failure::new(ErrorReason::UnknownCommand, "the command is empty, or newer than this server")
    })?;
    match kind.target() {
        (named, _) if !named.is_empty() && named != context => {
            Err(invalid("context", "is not the stream's"))
        }
        (_, named) if named != 0 && named != queue => Err(invalid("queue", "is not the command's")),
        _ => Ok(kind),
    }
}

//! From a command on the wire to checked work in a queue.
//!
//! Handles are resolved here, in the order in which commands arrive. So a buffer that one queue
//! frees stays whole for the commands that another already holds.

mod array;
mod blas;
mod demand;
mod event;
mod graph;
mod guest;
mod image;
mod kernel;
mod manager;
mod matrix;
mod memory;
mod operands;
mod program;
mod rows;
mod size;
mod unary;

use std::cell::RefCell;
use std::sync::Arc;

use remgpu_proto::v1::{self, ErrorReason, Failure, command::Kind, reply};

use crate::context::{BufferEntry, Context, Handles};
use crate::fault::{Result, invalid};
use crate::guest::Delivery;
use crate::schedule::{Gate, Gates, Origin, Queue, Recipient, Role, Timing, Work};
use crate::workers::Isolate;

use demand::{check_duration, is_work};
pub use operands::data_type;
pub use size::{backlog_bytes, list_bytes};
pub use unary::call;

/// One command on its way in.
struct Admission<'a> {
    context: &'a Arc<Context>,
    handles: &'a mut Handles,
    queue: u64,
    queue_id: u64,
    /// The buffer that a copy takes from another context, and that context.
    foreign: Option<Result<(Arc<Context>, BufferEntry)>>,
    /// What the command waits for.
    gates: RefCell<Gates>,
    placement: Placement,
}

/// Where a command's work goes.
enum Placement {
    InOrder,
    /// In order, and the commands after it wait for the gate.
    Holding(Arc<Gate>),
    /// In order, after a step of its own that opens the gate.
    After(Box<Work>, Arc<Gate>),
    /// In a queue of its own.
    OwnQueue,
    /// Straight to the worker of the context's guest.
    Guest(Delivery),
    /// Nowhere, as this is its answer.
    Answered(Box<Result<reply::Kind>>),
}

/// Checks a command and queues it. Unary calls, streams and jobs all come through here.
pub fn admit(context: &Arc<Context>, command: Result<Kind>, origin: Origin) {
    context.count_command();
    let (_in_use, absence) =
        command.as_ref().is_ok_and(is_work).then(|| context.begin_work()).unzip();
    // Fetched first, since holding two contexts' locks at once could deadlock.
    let foreign = match &command {
        Ok(Kind::CopyBuffer(copy)) if !copy.source_context.is_empty() => {
            let handle = copy.source.map_or(0, |source| source.buffer);
            Some(context.sibling(&copy.source_context).and_then(|other| {
                let entry = other.handles.lock().buffers.get(handle).cloned()?;
                Ok((other, entry))
            }))
        }
        _ => None,
    };
    let source = foreign.as_ref().and_then(|found| found.as_ref().ok());
    let (source_in_use, source_absence) = source.map(|(other, _)| other.begin_work()).unzip();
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
        queue_id: queue.id,
        foreign,
        gates: RefCell::new([absence, source_absence].into_iter().flatten().flatten().collect()),
        placement: Placement::InOrder,
    };
    let mut work = command
        .and_then(|command| admission.work(command))
        .and_then(|work| check_duration(context, work))
        .unwrap_or_else(Work::refused);
    if let Some(in_use) = source_in_use {
        work = work.then(move |_| drop(in_use));
    }
    let gates = admission.gates.into_inner();
    match admission.placement {
        Placement::InOrder => queue.push(work, origin, gates),
        Placement::Holding(gate) => {
            let continuation = origin.continuation();
            queue.push(work, origin, gates);
            queue.push(
                Work::nothing().timed(Timing::Continued).in_role(Role::Unskippable),
                continuation,
                [gate].into(),
            );
        }
        Placement::After(step, done) => {
            let silent = Origin {
                recipient: Recipient::Nobody,
                halts_on_error: false,
                ..origin.continuation()
            };
            queue.push(*step, silent, gates);
            queue.push(work, origin, [done].into());
        }
        Placement::OwnQueue => {
            context.new_queue(false).push(work, Origin { halts_on_error: false, ..origin }, gates)
        }
        Placement::Guest(delivery) => {
            if let Some(guest) = context.guest.get() {
                guest.deliver(delivery, origin);
            }
        }
        Placement::Answered(outcome) => origin.reply(*outcome, false),
    }
}

impl Admission<'_> {
    fn work(&mut self, command: Kind) -> Result<Work> {
        match command {
            Kind::CreateQueue(request) => {
                let handle = self
                    .handles
                    .queues
                    .insert(request.handle, self.context.new_queue(request.profiling))?;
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

            Kind::Flush(_) => Ok(self.answer_now(v1::FlushResponse {})),
            Kind::RecordEvent(request) => self.record_event(request),
            Kind::Barrier(request) => self.barrier(request),
            Kind::WaitForEvents(request) => self.wait_for_events(request),
            Kind::GetEvent(request) => self.get_event(request),
            Kind::TakeProfile(_) => self.take_profile(),
            Kind::ReleaseEvent(request) => {
                Ok(released(self.handles.events.remove(request.event), v1::ReleaseEventResponse {}))
            }

            Kind::CreateGraph(request) => self.create_graph(request),
            Kind::RunGraph(request) => self.run_graph(request),
            Kind::CancelGraph(request) => self.cancel_graph(request),
            Kind::ReleaseGraph(request) => Ok(self.release_graph(request)),
            Kind::CreateProgram(request) => self.create_program(request),
            Kind::BuildProgram(request) => self.build_program(request),
            Kind::GetProgram(request) => self.get_program(request),
            Kind::ExtendProgram(request) => self.extend_program(request),
            Kind::ReadProgramBinary(request) => self.read_program_binary(request),
            Kind::ReleaseProgram(request) => Ok(released(
                self.handles.programs.remove(request.program),
                v1::ReleaseProgramResponse {},
            )),
            Kind::CreateKernel(request) => self.create_kernel(request),
            Kind::ReleaseKernel(request) => Ok(released(
                self.handles.kernels.remove(request.kernel),
                v1::ReleaseKernelResponse {},
            )),
            Kind::LaunchKernel(request) => self.launch(request),

            Kind::StartCuda(request) => self.start_cuda(&request),
            Kind::RunCuda(request) => self.run_cuda(request),
            Kind::FindCudaModule(request) => self.find_cuda_module(&request),
            Kind::SendCudaModule(request) => self.send_cuda_module(request),

            Kind::ListImageFormats(request) => self.list_image_formats(request),
            Kind::CreateImage(request) => self.create_image(request),
            Kind::GetImage(request) => self.get_image(request),
            Kind::WriteImage(request) => self.write_image(request),
            Kind::ReadImage(request) => self.read_image(request),
            Kind::FillImage(request) => self.fill_image(request),
            Kind::CopyImage(request) => self.copy_image(request),
            Kind::ReleaseImage(request) => {
                Ok(released(self.handles.images.remove(request.image), v1::ReleaseImageResponse {}))
            }

            Kind::Allocate(request) => self.allocate(request),
            Kind::ImportMemory(request) => self.import_memory(request),
            Kind::Free(request) => self.free(request),
            Kind::GetBuffer(request) => self.get_buffer(request),
            Kind::CreateView(request) => self.create_view(request),
            Kind::Write(request) => self.write(request),
            Kind::Read(request) => self.read(request),
            Kind::Fill(request) => self.fill(request),
            Kind::CopyBuffer(request) => self.copy_buffer(request),
            Kind::CopyRectangle(request) => self.copy_rectangle(request),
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
            Kind::Multiply(request) => self.multiply(request),
            Kind::Divide(request) => self.divide(request),

            Kind::Calculate(request) => self.calculate(request),
            Kind::Evaluate(request) => self.evaluate(&request),
            Kind::Sort(request) => self.sort(&request),
            Kind::Factorize(request) => self.factorize(&request),
            Kind::FourierTransform(request) => self.fourier_transform(&request),

            Kind::Gemv(request) => self.gemv(request),
            Kind::Ger(request) => self.ger(request),
            Kind::Symv(request) => self.symv(request),
            Kind::Trmv(request) => self.trmv(request),
            Kind::Trsv(request) => self.trsv(request),
            Kind::Gemm(request) => self.gemm(request),
            Kind::Symm(request) => self.symm(request),
            Kind::Syrk(request) => self.syrk(request),
            Kind::Trmm(request) => self.trmm(request),
            Kind::Trsm(request) => self.trsm(request),
            Kind::SetBlasModes(request) => self.set_blas_modes(request),
            Kind::GetBlasModes(_) => self.get_blas_modes(),
        }
    }

    fn own_queue(&self) -> Result<&Arc<Queue>> {
        self.handles.queue(self.queue)
    }

    fn isolate(&self) -> Result<&Arc<Isolate>> {
        self.context.isolate.as_ref().ok_or_else(|| {
            Failure::new(
                ErrorReason::NotIsolated,
                "programs and images need a context that was opened as isolated",
            )
        })
    }

    /// Makes the command wait for the gate, and fail if that does.
    fn wait_at(&self, gate: &Arc<Gate>) {
        if !matches!(gate.outcome(), Some(Ok(()))) {
            self.gates.borrow_mut().push(gate.clone());
        }
    }

    fn answer_now(&mut self, response: impl Into<reply::Kind>) -> Work {
        self.placement = Placement::Answered(Box::new(Ok(response.into())));
        Work::nothing()
    }
}

/// The end of a handle. Queued and running work has its own hold on what it names.
fn released<T>(removed: Result<T>, response: impl Into<reply::Kind> + Send + 'static) -> Work {
    removed.map_or_else(Work::refused, |_| Work::plain(None, response)).in_role(Role::Unskippable)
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

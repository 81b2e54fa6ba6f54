//! The `Execute` stream. The response stream itself reads the requests, so a command reaches its
//! queue without a hand-off, and a client that stops reading stops being served.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use prost::Message;
use remgpu_proto::v1::{Command, ExecuteRequest, ExecuteResponse, PrintfOutput};
use remgpu_proto::wire::{WINDOW_BYTES, WINDOW_COMMANDS};
use tonic::{Status, Streaming};

use crate::access::ConnectionState;
use crate::backlog::BacklogSlot;
use crate::context::Context;
use crate::fault::{OrFailure, Result, invalid, missing, required};
use crate::node::Node;
use crate::schedule::{Origin, Recipient};
use crate::session::Attachment;
use crate::telemetry::Span;
use crate::tenant::{CallCharge, Tenant};
use crate::{decode, describe, limits};

pub(super) async fn serve(
    node: Arc<Node>,
    tenant: &Tenant,
    connection: Arc<ConnectionState>,
    mut requests: Streaming<ExecuteRequest>,
) -> std::result::Result<BoxStream<'static, std::result::Result<ExecuteResponse, Status>>, Status> {
    let mut first = requests.message().await?.ok_or_else(|| missing("attach"))?;
    let attach = required("attach", first.attach.take())?;
    let context = node.contexts.get(tenant, &attach.context)?;
    let mut stream = Stream {
        attachment: context.session.attach(attach.epoch)?,
        node,
        context,
        context_id: attach.context,
        connection,
        requests,
        is_half_closed: false,
        waiting: VecDeque::new(),
        waiting_bytes: 0,
        waiting_lists: 0,
        charge: None,
        // The first response tells a resuming client where to go on from.
        unreported: (WINDOW_COMMANDS, 0),
        has_announced_deadline: false,
        is_reply_due: false,
        printed_bytes: 0,
        failure: None,
    };
    stream.attachment.if_newest(|| stream.context.activity.client_attached());
    stream.receive(first)?;
    Ok(stream::try_unfold(stream, |mut stream| async {
        Ok(stream.next().await?.map(|response| (response, stream)))
    })
    .boxed())
}

struct Stream {
    node: Arc<Node>,
    context: Arc<Context>,
    context_id: String,
    attachment: Attachment,
    connection: Arc<ConnectionState>,
    requests: Streaming<ExecuteRequest>,
    is_half_closed: bool,
    /// Commands, with their sizes, that the backlog has no room for yet. Reading goes on past
    /// them, up to a client's window, to reach the confirmations that make room.
    waiting: VecDeque<(Command, usize)>,
    waiting_bytes: usize,
    /// What their lists take, which may be far more than their bytes. Past a window, it is charged.
    waiting_lists: u64,
    charge: Option<CallCharge>,
    /// Commands and bytes taken since the client last heard.
    unreported: (usize, usize),
    has_announced_deadline: bool,
    is_reply_due: bool,
    /// The end of what the client has been sent of its kernels' output.
    printed_bytes: u64,
    /// Held back for one last response.
    failure: Option<Status>,
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A connection that was closed for answering no ping does not show that its client has gone.
        if !self.connection.is_silent() {
            self.attachment.if_newest(|| self.context.activity.client_left());
        }
    }
}

impl Stream {
    /// What kernels printed before a fault goes out ahead of the error.
    async fn next(&mut self) -> std::result::Result<Option<ExecuteResponse>, Status> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let outcome = self.serve_until_due().await;
        if let Err(failure) = &outcome
            && let Ok(accepted_sequence) = self.attachment.accepted()
            && let printf_output @ Some(_) = self.unsent_output()
        {
            self.failure = Some(failure.clone());
            return Ok(Some(ExecuteResponse {
                accepted_sequence,
                printf_output,
                ..Default::default()
            }));
        }
        outcome
    }

    fn unsent_output(&mut self) -> Option<PrintfOutput> {
        let printed = self.context.isolate.as_ref()?.worker.printed_since(self.printed_bytes)?;
        self.printed_bytes = printed.end();
        Some(describe::kernel::printed(printed))
    }

    async fn serve_until_due(&mut self) -> std::result::Result<Option<ExecuteResponse>, Status> {
        loop {
            while let Some(slot) =
                self.next_bytes().and_then(|bytes| self.context.try_make_room(bytes))
            {
                self.admit_next(slot)?;
            }
            let is_done =
                self.is_half_closed && self.waiting.is_empty() && self.attachment.is_finished();
            let response = self.response()?;
            if response.is_some() || is_done {
                return Ok(response);
            }

            let may_read = !self.is_half_closed
                && self.waiting.len() <= WINDOW_COMMANDS
                && self.waiting_bytes <= WINDOW_BYTES;
            let bytes = self.next_bytes();
            remgpu_reactor::stay_awake(self.is_reply_due);
            tokio::select! {
                biased;
                () = self.attachment.news() => {}
                slot = self.context.make_room(bytes.unwrap_or(0)), if bytes.is_some() => self.admit_next(slot?)?,
                request = self.requests.message(), if may_read => match request? {
                    Some(request) => self.receive(request)?,
                    None => self.is_half_closed = true,
                },
            }
        }
    }

    fn receive(&mut self, request: ExecuteRequest) -> std::result::Result<(), Status> {
        if request.attach.is_some() {
            return Err(invalid("attach", "belongs in the first message only").into());
        }
        limits::check("commands in one message", request.commands.len(), WINDOW_COMMANDS)?;
        self.context.activity.touch();
        self.attachment.confirm(request.replies_received)?;
        for command in request.commands {
            let bytes = command.encoded_len();
            self.waiting_bytes += bytes;
            self.waiting_lists += decode::list_bytes(&command);
            self.waiting.push_back((command, bytes));
        }
        if self.waiting_lists > WINDOW_BYTES as u64 {
            self.charge = None;
            let quota = &self.context.tenant.call_bytes;
            quota.check_possible(self.waiting_lists).or_failure()?;
            // They are decoded already, so they cannot wait here. The client resumes, and sends them again.
            let charge = quota.charge(self.waiting_lists);
            self.charge = Some(charge.map_err(|refusal| Status::unavailable(refusal.message))?);
        }
        Ok(())
    }

    fn next_bytes(&self) -> Option<u32> {
        self.waiting.front().map(|(command, _)| decode::backlog_bytes(command.kind.as_ref()))
    }

    /// A command that no quota could ever hold fails in its turn.
    fn admit_next(&mut self, slot: BacklogSlot) -> Result<()> {
        let Some((command, bytes)) = self.waiting.pop_front() else { return Ok(()) };
        self.waiting_bytes -= bytes;
        self.waiting_lists -= decode::list_bytes(&command);
        if let Some(charge) = &mut self.charge {
            charge.reduce_to(self.waiting_lists);
        }
        self.unreported = (self.unreported.0 + 1, self.unreported.1 + bytes);
        let Command { sequence, queue, wants_reply, continue_on_error, traceparent, kind } =
            command;
        self.is_reply_due |= wants_reply;
        self.context.activity.check_open()?;
        let refusal = slot.check_granted();
        self.attachment.accept(sequence, |sender| {
            let name = kind.as_ref().map_or("unknown", |kind| kind.name());
            let origin = Origin {
                name,
                span: self.span(name, &traceparent),
                sequence,
                queue,
                wants_reply,
                halts_on_error: !continue_on_error,
                recipient: Recipient::Stream(sender),
                slot: Some(slot),
            };
            decode::admit(
                &self.context,
                refusal.and(decode::streamed(kind, &self.context_id, queue)),
                origin,
            );
        })
    }

    fn span(&self, name: &'static str, traceparent: &str) -> Option<Span> {
        let mut span =
            self.node.traces.as_ref().filter(|_| !traceparent.is_empty())?.span(name, traceparent);
        span.set("remgpu.tenant", self.context.tenant.name.clone());
        span.set("remgpu.device", i64::from(self.context.device.description.index()));
        span.set("remgpu.context", self.context.number.cast_signed());
        Some(span)
    }

    /// A response, if there is anything that the client needs to hear.
    fn response(&mut self) -> Result<Option<ExecuteResponse>> {
        self.context.activity.check_open()?;
        let accepted_sequence = self.attachment.accepted()?;
        let replies = self.attachment.unsent_replies();
        let deadline = self.node.contexts.deadline();
        self.is_reply_due &= replies.is_empty();
        let is_due = !replies.is_empty()
            || self.unreported.0 >= WINDOW_COMMANDS / 4
            || self.unreported.1 >= WINDOW_BYTES / 4
            || deadline.is_some() != self.has_announced_deadline;
        if !is_due {
            return Ok(None);
        }
        self.unreported = (0, 0);
        self.has_announced_deadline = deadline.is_some();
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        Ok(Some(ExecuteResponse {
            accepted_sequence,
            replies,
            draining_seconds: left.map(|left| left.as_secs_f64()),
            // After the replies, so that it has the text of every launch that they wait for.
            printf_output: self.unsent_output(),
        }))
    }
}

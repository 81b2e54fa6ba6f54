//! Runs a job once, by the same door as a client's commands.

use std::collections::VecDeque;
use std::sync::Arc;

use prost::Message;
use remgpu_proto::v1::{self, JobSpec, Reply, command::Kind, reply};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::sync::oneshot;

use super::plan::{Plan, allocation};
use crate::context::Context;
use crate::fault::{Result, internal, off_thread};
use crate::schedule::{Origin, Recipient};
use crate::store::{Part, Reader, Store, Writer};
use crate::{decode, limits};

/// Commands that may be sent ahead of the oldest whose outcome is not yet known.
const WINDOW: usize = 1024;

/// The answers of its commands, and its outputs.
pub(super) type Products = (Vec<Reply>, Option<Writer>);

struct Commands<'a> {
    context: &'a Arc<Context>,
    /// Each with its sequence number. The steps that are not the job's own have 0.
    sent: VecDeque<(u64, oneshot::Receiver<Result<reply::Kind>>)>,
    results: Vec<Reply>,
    result_bytes: usize,
}

pub(super) async fn run(
    store: &Arc<Store>,
    context: &Arc<Context>,
    spec: &JobSpec,
    plan: &Plan,
) -> Result<Products> {
    let id = context.job.clone().unwrap_or_default();
    let mut commands =
        Commands { context, sent: VecDeque::new(), results: Vec::new(), result_bytes: 0 };
    for input in &spec.inputs {
        commands.send(0, allocation(input.clone()).into()).await?;
    }
    if plan.input_bytes() > 0 {
        let store = store.clone();
        let id = id.clone();
        let file = off_thread(move || Ok(store.reader(&id, Part::Inputs)?)).await?;
        commands.write_inputs(Arc::new(file), plan).await?;
    }
    for (sequence, kind) in
        (1..).zip(spec.commands.iter().filter_map(|command| command.kind.clone()))
    {
        // A kernel can be found only once its program has been built.
        let is_build = matches!(kind, Kind::BuildProgram(_));
        commands.send(sequence, kind).await?;
        commands.collect_down_to(if is_build { 0 } else { WINDOW }).await?;
    }
    commands.send(0, v1::SynchronizeRequest::default().into()).await?;
    commands.collect_down_to(0).await?;

    if plan.output_bytes() == 0 {
        return Ok((commands.results, None));
    }
    let store = store.clone();
    let mut file = off_thread(move || Ok(store.writer(&id, Part::Outputs)?)).await?;
    for output in &plan.outputs {
        let element = decode::data_type(output.r#type)?.size();
        for (done, part) in parts(output.size_bytes) {
            let read = v1::ReadRequest {
                buffer: output.buffer,
                offset: done / element,
                count: Some(part as u64 / element),
                raw: true,
                ..Default::default()
            };
            let outcome = commands.start(0, read.into()).await?.await;
            let Some(reply::Kind::Read(read)) = outcome.ok().transpose()? else {
                return Err(internal("a read got another's response"));
            };
            file = off_thread(move || Ok(file.write(&read.data).map(|()| file)?)).await?;
        }
    }
    let file = off_thread(move || Ok(file.sync().map(|()| file)?)).await?;
    Ok((commands.results, Some(file)))
}

/// The offset and size of each part that one command moves.
fn parts(bytes: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..bytes).step_by(MAX_INLINE_BYTES).map(move |done| {
        (done, usize::try_from(bytes - done).unwrap_or(usize::MAX).min(MAX_INLINE_BYTES))
    })
}

impl Commands<'_> {
    /// All of the file has been verified before the job's first command is sent.
    async fn write_inputs(&mut self, file: Arc<Reader>, plan: &Plan) -> Result<()> {
        let mut start = 0;
        for &(buffer, element, bytes) in &plan.streamed {
            for (done, part) in parts(bytes) {
                let file = file.clone();
                let data = off_thread(move || Ok(file.read(start + done, part)?)).await?;
                let offset = done / element;
                let write = v1::WriteRequest { buffer, offset, data, ..Default::default() };
                self.send(0, write.into()).await?;
            }
            start += bytes;
        }
        Ok(())
    }

    async fn send(&mut self, sequence: u64, kind: Kind) -> Result<()> {
        let outcome = self.start(sequence, kind).await?;
        self.sent.push_back((sequence, outcome));
        Ok(())
    }

    async fn start(
        &self,
        sequence: u64,
        kind: Kind,
    ) -> Result<oneshot::Receiver<Result<reply::Kind>>> {
        let slot = self.context.make_room(decode::backlog_bytes(Some(&kind))).await?;
        let slot = Some(slot.check_granted().map(|()| slot)?);
        let (caller, outcome) = oneshot::channel();
        let origin = Origin {
            name: kind.name(),
            sequence,
            queue: 0,
            wants_reply: false,
            halts_on_error: true,
            recipient: Recipient::Unary(caller),
            slot,
            span: None,
        };
        decode::admit(self.context, Ok(kind), origin);
        Ok(outcome)
    }

    async fn collect_down_to(&mut self, left: usize) -> Result<()> {
        while self.sent.len() > left
            && let Some((sequence, outcome)) = self.sent.pop_front()
        {
            match outcome.await {
                Ok(Err(failure)) if sequence > 0 => return Err(failure.with("sequence", sequence)),
                Ok(Err(failure)) => return Err(failure),
                // A command that succeeds without a result is never answered.
                Err(_)
                | Ok(Ok(
                    reply::Kind::Synchronize(_)
                    | reply::Kind::BuildProgram(_)
                    | reply::Kind::CreateKernel(_),
                )) => {}
                Ok(Ok(kind)) => {
                    self.result_bytes += self
                        .results
                        .push_mut(Reply { sequence, kind: Some(kind), ..Default::default() })
                        .encoded_len();
                    limits::check(
                        "bytes in the answers of a job's commands",
                        self.result_bytes,
                        MAX_INLINE_BYTES,
                    )?;
                }
            }
        }
        Ok(())
    }
}

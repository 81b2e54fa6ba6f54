//! Runs a job once, by the same door as a client's commands.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use prost::Message;
use remgpu_proto::v1::{self, JobSpec, Reply, command::Kind, reply, stored_input};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::sync::oneshot;

use super::buffers::allocation;
use super::plan::Plan;
use super::{Jobs, sources, sweep};
use crate::context::Context;
use crate::fault::{Result, internal, missing, off_thread};
use crate::schedule::{Origin, Recipient};
use crate::store::{Part, Reader, Store, Writer, submission_id};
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
    /// The sequence number of the last of the job's own that is done.
    done: &'a AtomicU64,
}

pub(super) async fn run(
    jobs: &Jobs,
    context: &Arc<Context>,
    spec: &JobSpec,
    plan: &Plan,
    done: &AtomicU64,
) -> Result<Products> {
    let store = &jobs.store;
    let id = context.job.clone().unwrap_or_default();
    let mut commands =
        Commands { context, sent: VecDeque::new(), results: Vec::new(), result_bytes: 0, done };
    for buffer in spec.inputs.iter().cloned().map(allocation).chain(plan.parameters.clone()) {
        commands.send(0, buffer.into()).await?;
    }
    // All of these have been verified before the job's first command is sent.
    if plan.input_bytes() > 0 {
        let file = open(store, submission_id(&id), Part::Inputs).await?;
        let mut start = 0;
        for &(buffer, element, bytes) in &plan.streamed {
            commands.fill(buffer, element, 0, &file, start..start + bytes).await?;
            start += bytes;
        }
    }
    for source in &plan.sources {
        commands.take_source(jobs, source).await?;
    }
    for (sequence, mut kind) in
        (1..).zip(spec.commands.iter().filter_map(|command| command.kind.clone()))
    {
        sweep::pass_by_value(&mut kind, &plan.parameters);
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

async fn open(store: &Arc<Store>, id: &str, part: Part) -> Result<Arc<Reader>> {
    let store = store.clone();
    let id = id.to_owned();
    off_thread(move || Ok(Arc::new(store.reader(&id, part)?))).await
}

/// The offset and size of each part that one command moves.
fn parts(bytes: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..bytes).step_by(MAX_INLINE_BYTES).map(move |done| {
        (done, usize::try_from(bytes - done).unwrap_or(usize::MAX).min(MAX_INLINE_BYTES))
    })
}

impl Commands<'_> {
    /// Copies some bytes of a file into a buffer, whose elements have this size, from its byte `to`.
    async fn fill(
        &mut self,
        buffer: u64,
        element: u64,
        to: u64,
        file: &Arc<Reader>,
        from: Range<u64>,
    ) -> Result<()> {
        for (done, part) in parts(from.end - from.start) {
            let file = file.clone();
            let data = off_thread(move || Ok(file.read(from.start + done, part)?)).await?;
            let offset = (to + done) / element;
            let write = v1::WriteRequest { buffer, offset, data, ..Default::default() };
            self.send(0, write.into()).await?;
        }
        Ok(())
    }

    async fn take_source(&mut self, jobs: &Jobs, source: &v1::StoredInput) -> Result<()> {
        let handle = source.handle;
        match &source.from {
            Some(stored_input::From::Output(wanted)) => {
                self.send(0, sources::allocation(source).into()).await?;
                let element = decode::data_type(source.r#type)?.size();
                let producers = sources::producers(wanted);
                // All jobs of a sweep have the same outputs.
                let first = jobs.get(&self.context.tenant, &producers[0]).await?;
                let (output, bytes) = sources::find_output(&first, &wanted.name)?;
                // A job whose outputs are all empty has no file.
                for (index, id) in (0..).zip(&producers).filter(|_| !bytes.is_empty()) {
                    let file = open(&jobs.store, id, Part::Outputs).await?;
                    let to = index * output.size_bytes;
                    self.fill(handle, element, to, &file, bytes.clone()).await?;
                }
                Ok(())
            }
            Some(stored_input::From::Published(name)) => {
                let attach =
                    v1::AttachBufferRequest { handle, name: name.clone(), ..Default::default() };
                let outcome = self.start(0, attach.into()).await?.await;
                let Some(reply::Kind::AttachBuffer(attached)) = outcome.ok().transpose()? else {
                    return Err(internal("an attachment got another's response"));
                };
                sources::check_matches(source, &attached.buffer.unwrap_or_default())
            }
            None => Err(missing("from")),
        }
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
            self.done.fetch_max(sequence, Ordering::Relaxed);
        }
        Ok(())
    }
}

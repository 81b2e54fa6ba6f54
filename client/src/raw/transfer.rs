//! Large uploads and downloads: one ticket, whose bytes move over several connections.
//!
//! The data is cut into pieces, and each connection takes the next piece when it is free. A piece
//! travels as one stripe, which is one call. A stripe that fails is sent again whole, so after a
//! failure the connection goes on in small stripes, which grow while they arrive quickly.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use remgpu_proto::v1::memory_service_client::MemoryServiceClient;
use remgpu_proto::v1::{
    self, Direction, Stripe, download_request::Source, reply, upload_request::Target,
};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::sync::oneshot;

use super::chunks::{self, Joiner};
use super::context::Context;
use super::pipeline::Pending;
use crate::net::link::{Link, unary};
use crate::net::retry::Retry;
use crate::{Error, ErrorReason, Result};

const LARGEST_PIECE: usize = 16 << 20;
/// The first failure cuts stripes down to this, and each further one halves them.
const CAUTIOUS_STRIPE: usize = 256 << 10;
const SMALLEST_STRIPE: usize = 16 << 10;
/// A stripe that takes less than this is followed by one of twice the size.
const QUICK_STRIPE: Duration = Duration::from_millis(400);

/// What becomes of the queue when a large write is dropped with only some of its bytes stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfAbandoned {
    /// It skips what follows, until a later call has returned `UPLOAD_INCOMPLETE`.
    HaltQueue,
    /// It goes on. This is for a caller that has told its user already, as on Ctrl-C.
    CarryOn,
}

pub(super) async fn upload(
    context: &Context,
    range: v1::Range,
    data: &[u8],
    if_abandoned: IfAbandoned,
) -> Result<()> {
    let size = piece_size(context, data.len())?;
    let halts = if_abandoned == IfAbandoned::HaltQueue;
    let ticket = Ticket::begin(context, range, Direction::Upload, halts).await?;
    let outcome = ticket.run(data.chunks(size).map(Piece::Up), size).await;
    if halts && matches!(outcome, Err(Error::Rejected(_) | Error::Connection(_))) {
        // The failure has halted the queue as well. Take that now, so it is reported once.
        let _ = context.call(v1::SynchronizeRequest::default()).await;
    }
    outcome
}

pub(super) async fn download(context: &Context, range: v1::Range, data: &mut [u8]) -> Result<()> {
    let size = piece_size(context, data.len())?;
    let ticket = Ticket::begin(context, range, Direction::Download, false).await?;
    ticket.run(data.chunks_mut(size).map(Piece::Down), size).await
}

fn piece_size(context: &Context, bytes: usize) -> Result<usize> {
    let share = bytes / context.client().bulk_links()?.len();
    Ok(share.next_multiple_of(MAX_INLINE_BYTES).clamp(2 * MAX_INLINE_BYTES, LARGEST_PIECE))
}

enum Piece<'a> {
    Up(&'a [u8]),
    Down(&'a mut [u8]),
}

impl Piece<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Up(data) => data.len(),
            Self::Down(data) => data.len(),
        }
    }
}

/// The right to move a range's bytes. The queue waits until it has ended, so a ticket that is
/// dropped is ended in the background, even one that the server has yet to give.
struct Ticket<'a> {
    context: &'a Context,
    pending: Pending<'a>,
    /// From the server's answer until the end.
    number: Option<u64>,
}

impl<'a> Ticket<'a> {
    async fn begin(
        context: &'a Context,
        range: v1::Range,
        direction: Direction,
        halts_on_error: bool,
    ) -> Result<Self> {
        let request = v1::BeginTransferRequest {
            range: Some(range),
            direction: direction.into(),
            ..Default::default()
        };
        let pending = context.request(request.into(), halts_on_error).await?;
        let mut ticket = Self { context, pending, number: None };
        let reply::Kind::BeginTransfer(begun) = ticket.pending.get().await? else {
            return Err(Error::malformed_reply());
        };
        ticket.number = Some(begun.ticket);
        Ok(ticket)
    }

    async fn run<'p>(
        mut self,
        pieces: impl Iterator<Item = Piece<'p>>,
        piece_size: usize,
    ) -> Result<()> {
        let context = self.context;
        let ticket = self.number.ok_or_else(Error::malformed_reply)?;
        let patience = context.session.patience.of_calls;
        let pieces = Mutex::new(pieces.enumerate());
        let next = || pieces.lock().next();
        let links = context.client().bulk_links()?.iter();
        let moved = try_join_all(links.map(|link| async {
            let retry = Retry::on(link, patience);
            let mut carrier = Carrier { context, link, ticket, retry, stripe_size: piece_size };
            while let Some((index, piece)) = next() {
                carrier.carry(index * piece_size, piece).await?;
            }
            Ok(())
        }))
        .await;

        let ended = end(&context.client().link, context.id(), ticket, patience).await;
        if matches!(ended, Err(Error::NodeLost(_))) {
            return moved.and(ended);
        }
        self.number = None;
        match moved {
            Err(Error::NodeLost(outage)) => Err(Error::connection(format!(
                "the node answers calls, but no data gets through to it: {outage}"
            ))),
            moved => moved.and(ended),
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let number = self.number;
        let reply = self.pending.detach();
        if number.is_none() && reply.is_none() {
            return;
        }
        let link = self.context.client().link.clone();
        let context = self.context.id().to_owned();
        let patience = self.context.session.patience.of_context;
        drop(self.context.client().link.run(async move {
            match number.or(late_ticket(reply).await) {
                Some(number) => end(&link, &context, number, patience).await,
                None => Ok(()),
            }
        }));
    }
}

async fn late_ticket(reply: Option<oneshot::Receiver<reply::Kind>>) -> Option<u64> {
    match reply?.await {
        Ok(reply::Kind::BeginTransfer(begun)) => Some(begun.ticket),
        _ => None,
    }
}

async fn end(link: &Link, context: &str, ticket: u64, patience: Duration) -> Result<()> {
    let mut retry = Retry::new(patience);
    loop {
        let request = v1::EndTransferRequest { context: context.into(), ticket };
        match unary!(link, MemoryServiceClient::end_transfer(request)).await {
            Ok(_) => return Ok(()),
            // An earlier attempt got through. Had bytes been missing, their stripe would have failed.
            Err(error) if error.reason() == Some(ErrorReason::FreedHandle) => return Ok(()),
            Err(error) => retry.after(error).await?,
        }
    }
}

/// One connection's part in a transfer.
struct Carrier<'a> {
    context: &'a Context,
    link: &'a Link,
    ticket: u64,
    retry: Retry,
    stripe_size: usize,
}

impl Carrier<'_> {
    /// Moves a piece that starts `offset` bytes into the ticket's range.
    async fn carry(&mut self, offset: usize, mut piece: Piece<'_>) -> Result<()> {
        let mut done = 0;
        while done < piece.len() {
            let size = self.stripe_size.min(piece.len() - done);
            let stripe = Stripe {
                ticket: self.ticket,
                offset_bytes: (offset + done) as u64,
                size_bytes: size as u64,
            };
            let started = Instant::now();
            let attempt = match &mut piece {
                Piece::Up(data) => self.send(stripe, &data[done..][..size]).await,
                Piece::Down(data) => self.receive(stripe, &mut data[done..][..size]).await,
            };
            if let Err(error) = attempt {
                self.stripe_size = (size / 2).clamp(SMALLEST_STRIPE, CAUTIOUS_STRIPE);
                self.retry.after(error).await?;
                continue;
            }
            done += size;
            self.retry.succeeded();
            if size == self.stripe_size && started.elapsed() < QUICK_STRIPE {
                self.stripe_size = (2 * size).min(LARGEST_PIECE);
            }
            if let Some(report) = &self.context.on_progress {
                report(stripe.size_bytes);
            }
        }
        Ok(())
    }

    async fn send(&self, stripe: Stripe, data: &[u8]) -> Result<()> {
        let mut first = v1::UploadRequest {
            context: self.context.id().into(),
            target: Some(Target::Stripe(stripe)),
            ..Default::default()
        };
        let message = |data| v1::UploadRequest { data, ..std::mem::take(&mut first) };
        let upload =
            |channel, stream| async move { MemoryServiceClient::new(channel).upload(stream).await };
        self.link.send_all(chunks::split(data).map(message), upload).await.map(drop)
    }

    async fn receive(&self, stripe: Stripe, data: &mut [u8]) -> Result<()> {
        let request = v1::DownloadRequest {
            context: self.context.id().into(),
            queue: 0,
            source: Some(Source::Stripe(stripe)),
        };
        let download =
            |channel| async move { MemoryServiceClient::new(channel).download(request).await };
        let mut joiner = Joiner::new(data);
        self.link.receive_all(download, |chunk| joiner.push(chunk.data)).await?;
        if joiner.is_full() { Ok(()) } else { Err(Error::connection("a download ended early")) }
    }
}

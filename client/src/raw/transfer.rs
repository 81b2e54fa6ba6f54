//! Large uploads and downloads: pieces of one ticket, moved over several connections.

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use remgpu_proto::v1::memory_service_client::MemoryServiceClient;
use remgpu_proto::v1::{
    self, Direction, Stripe, download_request::Source, reply, upload_request::Target,
};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::sync::oneshot;

use crate::net::link::Link;
use crate::net::retry::Retry;
use crate::raw::chunks::{self, Joiner};
use crate::raw::pipeline::Pending;
use crate::{Context, Error, ErrorReason, Result};

/// A dropped connection costs at most one piece.
const LARGEST_PIECE: usize = 16 << 20;

pub(crate) async fn upload(context: &Context, range: v1::Range, data: &[u8]) -> Result<()> {
    let size = piece_size(context, data.len())?;
    run(context, range, Direction::Upload, data.chunks(size).map(Piece::Up), size).await
}

pub(crate) async fn download(context: &Context, range: v1::Range, data: &mut [u8]) -> Result<()> {
    let size = piece_size(context, data.len())?;
    run(context, range, Direction::Download, data.chunks_mut(size).map(Piece::Down), size).await
}

fn piece_size(context: &Context, bytes: usize) -> Result<usize> {
    let share = bytes / context.shared.client.bulk_links()?.len();
    Ok(share.next_multiple_of(MAX_INLINE_BYTES).clamp(2 * MAX_INLINE_BYTES, LARGEST_PIECE))
}

enum Piece<'a> {
    Up(&'a [u8]),
    Down(&'a mut [u8]),
}

async fn run<'a>(
    context: &Context,
    range: v1::Range,
    direction: Direction,
    pieces: impl Iterator<Item = Piece<'a>>,
    piece_size: usize,
) -> Result<()> {
    let request = v1::BeginTransferRequest {
        range: Some(range),
        direction: direction.into(),
        ..Default::default()
    };
    let pending = context.request(request.into(), true).await?;
    let mut ticket = Ticket { context, pending, number: None };
    let reply::Kind::BeginTransfer(begun) = ticket.pending.get().await? else {
        return Err(Error::malformed_reply());
    };
    ticket.number = Some(begun.ticket);

    let pieces = Mutex::new(pieces.enumerate());
    let next = || pieces.lock().next();
    let links = context.shared.client.bulk_links()?.iter();
    let moved = try_join_all(links.map(|link| async {
        while let Some((index, piece)) = next() {
            move_piece(context, link, begun.ticket, (index * piece_size) as u64, piece).await?;
        }
        Ok(())
    }))
    .await;

    let ended = Ending::of(context).end(begun.ticket).await;
    ticket.number = None;
    if moved.is_err() && direction == Direction::Upload {
        // The failure has halted the queue as well. Take that now, so it is reported once.
        let _ = context.synchronize().await;
    }
    moved.and(ended)
}

async fn move_piece(
    context: &Context,
    link: &Link,
    ticket: u64,
    offset_bytes: u64,
    mut piece: Piece<'_>,
) -> Result<()> {
    let mut retry = Retry::new(context.shared.lease);
    let stripe = |data: &[u8]| Stripe { ticket, offset_bytes, size_bytes: data.len() as u64 };
    loop {
        let (stripe, attempt) = match &mut piece {
            Piece::Up(data) => (stripe(data), send(context.id(), link, stripe(data), data).await),
            Piece::Down(data) => {
                (stripe(data), receive(context.id(), link, stripe(data), data).await)
            }
        };
        match attempt {
            Ok(()) => {
                context.on_progress.iter().for_each(|report| report(stripe.size_bytes));
                return Ok(());
            }
            Err(error) => retry.after(error, link).await?,
        }
    }
}

async fn send(context: &str, link: &Link, stripe: Stripe, data: &[u8]) -> Result<()> {
    let mut first = v1::UploadRequest {
        context: context.into(),
        target: Some(Target::Stripe(stripe)),
        ..Default::default()
    };
    let message = |data| v1::UploadRequest { data, ..std::mem::take(&mut first) };
    let upload =
        |channel, stream| async move { MemoryServiceClient::new(channel).upload(stream).await };
    link.send_all(chunks::split(data).map(message), upload).await.map(drop)
}

async fn receive(context: &str, link: &Link, stripe: Stripe, data: &mut [u8]) -> Result<()> {
    let request = v1::DownloadRequest {
        context: context.into(),
        queue: 0,
        source: Some(Source::Stripe(stripe)),
    };
    let download =
        |channel| async move { MemoryServiceClient::new(channel).download(request).await };
    let mut joiner = Joiner::new(data);
    link.receive_all(download, |chunk| joiner.push(chunk.data)).await?;
    if joiner.is_full() { Ok(()) } else { Err(Error::connection("a download ended early")) }
}

/// Ends the transfer if its caller is cancelled, since the queue waits until then.
struct Ticket<'a> {
    context: &'a Context,
    pending: Pending<'a>,
    number: Option<u64>,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let (ending, number, reply) =
            (Ending::of(self.context), self.number, self.pending.detach());
        self.context.shared.client.link.thread.spawn(async move {
            if let Some(number) = number.or(late_ticket(reply).await) {
                let _ = ending.end(number).await;
            }
        });
    }
}

async fn late_ticket(reply: Option<oneshot::Receiver<reply::Kind>>) -> Option<u64> {
    match reply?.await {
        Ok(reply::Kind::BeginTransfer(begun)) => Some(begun.ticket),
        _ => None,
    }
}

struct Ending {
    link: Link,
    context: String,
    retry: Retry,
}

impl Ending {
    fn of(context: &Context) -> Self {
        let shared = &context.shared;
        Self {
            link: shared.client.link.clone(),
            context: shared.id.clone(),
            retry: Retry::new(shared.lease),
        }
    }

    async fn end(mut self, ticket: u64) -> Result<()> {
        loop {
            let request = v1::EndTransferRequest { context: self.context.clone(), ticket };
            let call = self.link.call(|channel| async move {
                MemoryServiceClient::new(channel).end_transfer(request).await
            });
            match call.await {
                Ok(_) => return Ok(()),
                // An earlier attempt got through. Had bytes been missing, the queue would say so.
                Err(error) if error.reason() == Some(ErrorReason::FreedHandle) => return Ok(()),
                Err(error) => self.retry.after(error, &self.link).await?,
            }
        }
    }
}

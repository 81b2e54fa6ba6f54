//! The `Upload` and `Download` streams. Each chunk's device copy overlaps the next one's travel.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::{self, BoxStream};
use remgpu_engine::STAGING_BYTES;
use remgpu_proto::Operation;
use remgpu_proto::v1::{
    self, Direction, ErrorReason, Failure, download_request::Source, upload_request::Target,
};
use tonic::{Status, Streaming};

use crate::context::{Context, Registry, Transfer};
use crate::fault::{OrFailure, Result, internal, invalid, missing, required};
use crate::tenant::Tenant;
use crate::{decode, limits};

/// The bytes that one call moves.
struct Part {
    context: Arc<Context>,
    transfer: Arc<Transfer>,
    offset: u64,
    size: u64,
    /// A call that names a range takes a ticket for itself, and ends it however the call ends.
    own_ticket: Option<u64>,
}

impl Part {
    fn of_ticket(context: Arc<Context>, stripe: v1::Stripe, direction: Direction) -> Result<Self> {
        let transfer = context.handles.lock().transfers.get(stripe.ticket)?.clone();
        transfer.check(direction, stripe.offset_bytes, stripe.size_bytes)?;
        Ok(Self {
            context,
            transfer,
            offset: stripe.offset_bytes,
            size: stripe.size_bytes,
            own_ticket: None,
        })
    }

    async fn of_range(
        context: Arc<Context>,
        queue: u64,
        range: v1::Range,
        direction: Direction,
    ) -> Result<Self> {
        let request = v1::BeginTransferRequest {
            queue,
            range: Some(range),
            direction: direction.into(),
            ..Default::default()
        };
        // On a task of its own, so that a cancelled call still ends the ticket when it arrives.
        let begun = tokio::spawn(async move {
            let reply = decode::call(&context, request.into()).await?;
            let begun = v1::BeginTransferRequest::response(reply);
            let ticket = begun.ok_or_else(|| internal("a transfer got no ticket"))?.ticket;
            let transfer = context.handles.lock().transfers.get(ticket)?.clone();
            Ok(Self {
                context,
                size: transfer.size(),
                transfer,
                offset: 0,
                own_ticket: Some(ticket),
            })
        });
        begun.await.unwrap_or_else(|_| Err(internal("a transfer did not begin")))
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.own_ticket.map(|ticket| self.context.end_transfer(ticket));
    }
}

/// Returns how many bytes it stored.
pub(super) async fn upload(
    contexts: &Registry,
    tenant: &Tenant,
    mut messages: Streaming<v1::UploadRequest>,
) -> std::result::Result<u64, Status> {
    let first = messages.message().await?.ok_or_else(|| missing("context"))?;
    let context = contexts.get(tenant, &first.context)?;
    let part = match required("range or stripe", first.target)? {
        Target::Range(range) => {
            Part::of_range(context, first.queue, range, Direction::Upload).await?
        }
        Target::Stripe(stripe) => Part::of_ticket(context, stripe, Direction::Upload)?,
    };

    remgpu_engine::keep_freed_memory();
    let mut received = 0;
    let mut next = Some(first.data);
    let mut storing = None;
    while let Some(data) = next {
        let transfer = part.transfer.clone();
        let offset = part.offset + received;
        received += data.len() as u64;
        if received > part.size {
            let message = format!("the upload has more than its declared {} bytes", part.size);
            return Err(Failure::new(ErrorReason::LengthMismatch, message)
                .with("size_bytes", part.size)
                .into());
        }
        part.context.activity.touch();
        OptionFuture::from(storing.take()).await.transpose()?;
        if !data.is_empty() {
            part.context.queue_config.usage.uploaded_bytes.inc_by(data.len() as u64);
            part.context.count_upload(data.len() as u64);
            let turn = contexts.bandwidth.turn(tenant.number, tenant.weight(), data.len()).await;
            let store = move || {
                let _turn = turn;
                transfer.write(offset, &data)
            };
            storing = Some(part.context.lanes().run_blocking(store).await);
        }
        next = match messages.message().await? {
            Some(v1::UploadRequest { target: Some(_), .. }) => {
                return Err(invalid("range or stripe", "belongs in the first message only").into());
            }
            message => message.map(|message| message.data),
        };
    }
    OptionFuture::from(storing).await.transpose()?;
    // A cancelled stream can look like one that ended well.
    if received < part.size {
        return Err(Transfer::incomplete(received, part.size).into());
    }
    Ok(received)
}

pub(super) async fn download(
    contexts: &Registry,
    tenant: &Tenant,
    request: v1::DownloadRequest,
) -> Result<BoxStream<'static, std::result::Result<v1::DownloadResponse, Status>>> {
    let context = contexts.get(tenant, &request.context)?;
    let part = Arc::new(match required("range or stripe", request.source)? {
        Source::Range(range) => {
            Part::of_range(context, request.queue, range, Direction::Download).await?
        }
        Source::Stripe(stripe) => Part::of_ticket(context, stripe, Direction::Download)?,
    });
    let end = part.offset + part.size;
    let held = tenant.call_bytes.charge(part.size.min(limits::DOWNLOAD_BYTES)).or_failure()?;
    remgpu_engine::keep_freed_memory();
    let bandwidth = contexts.bandwidth.clone();
    let chunks = stream::iter((part.offset..end).step_by(STAGING_BYTES)).map(move |offset| {
        let _held = &held;
        let part = part.clone();
        let bytes = usize::try_from(end - offset).unwrap_or(usize::MAX).min(STAGING_BYTES);
        part.context.activity.touch();
        part.context.queue_config.usage.downloaded_bytes.inc_by(bytes as u64);
        part.context.count_download(bytes as u64);
        let lanes = part.context.lanes().clone();
        let bandwidth = bandwidth.clone();
        async move {
            let tenant = &part.context.tenant;
            let turn = bandwidth.turn(tenant.number, tenant.weight(), bytes).await;
            let fetch = move || {
                let _turn = turn;
                part.transfer.read(offset, bytes)
            };
            lanes.run_blocking(fetch).await.await
        }
    });
    Ok(chunks.buffered(2).map(|data| Ok(v1::DownloadResponse { data: data?.into() })).boxed())
}

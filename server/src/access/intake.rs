//! Looks at each message of a request before it is decoded, which is when it takes its memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures_util::{TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyDataStream, StreamBody};
use parking_lot::Mutex;
use tonic::Status;
use tonic::body::Body;

use crate::fault::OrFailure;
use crate::limits::{self, COMMAND_BYTES};
use crate::schema::Method;
use crate::tenant::{CallBytes, CallCharge};

/// gRPC's flag and length.
const PREFIX_BYTES: usize = 5;
/// A smaller message is charged to no quota, so that renewals and cancellations always get through.
const FREE_BYTES: usize = 16 << 10;
/// How long a stream's message waits for room. It must not be for ever: the call that has the room
/// may be waiting for this one, and unread messages can use up their connection's window.
const PATIENCE: Duration = Duration::from_secs(5);

/// What a call's messages are charged, until it has been answered or its next one is awaited.
pub(super) type Charges = Arc<Mutex<Vec<CallCharge>>>;

struct Intake {
    body: BodyDataStream<Body>,
    largest: usize,
    payer: Option<(&'static Method, Arc<CallBytes>, Charges)>,
    unread: Bytes,
    /// Of the current message, with its prefix.
    left: usize,
    /// How many charges outlast their message, once that is known.
    lasting: Option<usize>,
}

pub(super) fn checked(
    body: Body,
    largest: usize,
    payer: Option<(&'static Method, Arc<CallBytes>, Charges)>,
) -> Body {
    let intake = Intake {
        body: BodyDataStream::new(body),
        largest,
        payer,
        unread: Bytes::new(),
        left: 0,
        lasting: None,
    };
    let frames = stream::try_unfold(intake, |mut intake| async {
        Ok::<_, Status>(intake.next().await?.map(|data| (Frame::data(data), intake)))
    });
    Body::new(StreamBody::new(frames))
}

/// A unary call is refused if the tenant has no room for its message, and a stream waits.
async fn charge_message(
    method: &Method,
    quota: &Arc<CallBytes>,
    bytes: u64,
    is_first: bool,
) -> Result<CallCharge, Status> {
    if !method.takes_stream {
        return Ok(quota.charge(bytes).or_failure()?);
    }
    quota.check_possible(bytes).or_failure()?;
    match quota.charge_within(bytes, PATIENCE).await.or_failure() {
        Ok(charge) => Ok(charge),
        // Refusing an `Execute` would cost the client its context. One that has not attached yet can
        // come again. Those that have are few enough to have a message each beyond the quota.
        Err(refusal) if method.is_execute() && is_first => {
            Err(Status::unavailable(refusal.message))
        }
        Err(_) if method.is_execute() => Ok(quota.impose(bytes)),
        Err(refusal) => Err(refusal.into()),
    }
}

impl Intake {
    async fn next(&mut self) -> Result<Option<Bytes>, Status> {
        if self.left == 0 {
            self.begin_message().await?;
        }
        self.gather(1).await?;
        let part = self.unread.split_to(self.left.min(self.unread.len()));
        self.left -= part.len();
        Ok(Some(part).filter(|part| !part.is_empty()))
    }

    async fn begin_message(&mut self) -> Result<(), Status> {
        if let Some(((Method { takes_stream: true, .. }, _, held), lasting)) =
            self.payer.as_ref().zip(self.lasting)
        {
            held.lock().truncate(lasting);
        }
        self.gather(PREFIX_BYTES).await?;
        let prefix = self.unread.first_chunk::<PREFIX_BYTES>();
        let bytes = prefix.map_or(0, |&[_, length @ ..]| u32::from_be_bytes(length) as usize);
        limits::check("bytes in one message", bytes, self.largest)?;
        self.left = PREFIX_BYTES + bytes;
        let Some((method, quota, held)) = self.payer.clone() else { return Ok(()) };
        let is_first = self.lasting.is_none();
        if bytes > FREE_BYTES {
            let charge = charge_message(method, &quota, bytes as u64, is_first).await?;
            held.lock().push(charge);
        }
        // An entry takes at least two bytes. A stream of commands charges for its own, if they wait.
        let may_be_vast = bytes / 2 > limits::LIST_ENTRIES;
        let is_kept = method.keeps_first_message() && is_first;
        if is_kept || may_be_vast && !method.is_bulk() {
            self.gather(self.left).await?;
            let message = self.unread.get(PREFIX_BYTES..self.left.min(self.unread.len()));
            let entries = method.list_entries(message.unwrap_or_default());
            limits::check("entries in the lists of one message", entries, limits::LIST_ENTRIES)?;
            if is_kept && entries * COMMAND_BYTES > FREE_BYTES {
                held.lock().push(quota.charge((entries * COMMAND_BYTES) as u64).or_failure()?);
            }
        }
        self.lasting.get_or_insert_with(|| if is_kept { held.lock().len() } else { 0 });
        Ok(())
    }

    /// Reads until it has this many bytes in one piece, or the request ends.
    async fn gather(&mut self, bytes: usize) -> Result<(), Status> {
        while self.unread.is_empty()
            && let Some(data) = self.body.try_next().await?
        {
            self.unread = data;
        }
        if (1..bytes).contains(&self.unread.len()) {
            let mut all = BytesMut::from(&self.unread[..]);
            while all.len() < bytes
                && let Some(data) = self.body.try_next().await?
            {
                all.extend_from_slice(&data);
            }
            self.unread = all.freeze();
        }
        Ok(())
    }
}

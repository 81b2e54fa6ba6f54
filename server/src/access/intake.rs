//! Looks at each message of a request before it is decoded, which is when it takes its memory.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};
use futures_util::{TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyDataStream, StreamBody};
use parking_lot::Mutex;
use remgpu_engine::{Charge, Meter};
use tonic::Status;
use tonic::body::Body;

use crate::fault::OrFailure;
use crate::limits::{self, COMMAND_BYTES};
use crate::schema::Method;

/// gRPC's flag and length.
const PREFIX_BYTES: usize = 5;
/// A smaller message is charged to no quota, so that renewals and cancellations always get through.
const FREE_BYTES: usize = 16 << 10;

/// What a call's messages are charged, until it has been answered or its next one is awaited.
pub(super) type Charges = Arc<Mutex<Vec<Charge>>>;

struct Intake {
    body: BodyDataStream<Body>,
    largest: usize,
    payer: Option<(&'static Method, Arc<Meter>, Charges)>,
    unread: Bytes,
    /// Of the current message, with its prefix.
    left: usize,
    /// How many charges outlast their message, once that is known.
    lasting: Option<usize>,
}

pub(super) fn checked(
    body: Body,
    largest: usize,
    payer: Option<(&'static Method, Arc<Meter>, Charges)>,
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
        let charge = |bytes: usize| -> Result<(), Status> {
            if bytes > FREE_BYTES {
                held.lock().push(quota.charge(bytes as u64).or_failure()?);
            }
            Ok(())
        };
        charge(bytes)?;
        // An entry takes at least two bytes. A stream of commands charges for its own, if they wait.
        let is_first = self.lasting.is_none();
        let may_be_vast = bytes / 2 > limits::LIST_ENTRIES;
        let is_kept = method.keeps_first_message() && is_first;
        if is_kept || may_be_vast && !method.is_bulk() {
            self.gather(self.left).await?;
            let message = self.unread.get(PREFIX_BYTES..self.left.min(self.unread.len()));
            let entries = method.list_entries(message.unwrap_or_default());
            limits::check("entries in the lists of one message", entries, limits::LIST_ENTRIES)?;
            charge(if is_kept { entries * COMMAND_BYTES } else { 0 })?;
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

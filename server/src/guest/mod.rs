//! Guests: unmodified CUDA programs. Their commands pass through here to their workers, unread.
//!
//! They do not go by way of a queue. One task for each guest does its input and output on a network
//! thread, so a call crosses no thread between its connection and its worker's socket.

mod images;
mod relay;

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use remgpu_cuda_calls::wire::ENCODING;
use remgpu_proto::v1::{self, ErrorReason, Failure, reply};
use tokio::sync::mpsc;

use crate::fault::{Result, internal, invalid};
use crate::limits;
use crate::schedule::{Activity, Gate, InUse, Origin, QueueConfig, Turns};
use crate::tenant::Tenant;
use crate::workers::Isolate;
use images::Arriving;

/// What a command has for the worker.
pub enum Delivery {
    Batch(v1::RunCudaRequest),
    /// Some or all of an image, and the response once the worker has been sent that.
    Image {
        object: u64,
        bytes: Bytes,
        response: Box<reply::Kind>,
    },
}

/// Counts as work of the guest's context, if that still exists. With a gate, it is parked and on its way back.
pub type BeginWork = Box<dyn Fn() -> Option<(InUse, Option<Arc<Gate>>)> + Send + Sync>;

pub struct Guest {
    deliveries: mpsc::UnboundedSender<(Delivery, Origin)>,
    activity: Arc<Activity>,
    tenant: Arc<Tenant>,
    arriving: Mutex<Option<Arriving>>,
}

impl Guest {
    /// Must be called on a network thread.
    pub fn start(
        isolate: &Arc<Isolate>,
        config: &Arc<QueueConfig>,
        activity: &Arc<Activity>,
        begin_work: BeginWork,
        encoding: u32,
    ) -> Result<Self> {
        if !(1..=ENCODING).contains(&encoding) {
            let message = format!(
                "the client's CUDA library has encoding {encoding}, and this server takes 1 to {ENCODING}; upgrade the server"
            );
            return Err(unsupported(message));
        }
        let taken = isolate.worker.take_guest();
        let (socket, link) =
            taken.ok_or_else(|| invalid("context", "has a CUDA program already"))?;
        let socket =
            socket.set_nonblocking(true).and_then(|()| tokio::net::UnixStream::from_std(socket));
        let socket =
            socket.map_err(|cause| internal(&format!("a worker's socket failed: {cause}")))?;
        let (deliveries, to_deliver) = mpsc::unbounded_channel();
        let turns = Turns::new(config.clone(), activity.clone());
        tokio::spawn(relay::run(
            isolate.clone(),
            activity.clone(),
            socket,
            link,
            turns,
            begin_work,
            to_deliver,
        ));
        Ok(Self {
            deliveries,
            activity: activity.clone(),
            tenant: config.tenant.clone(),
            arriving: Mutex::default(),
        })
    }

    pub fn batch(&self, request: v1::RunCudaRequest) -> Result<Delivery> {
        let answer_bytes = request.answer_bytes as usize;
        limits::check("bytes of a batch's answer", answer_bytes, limits::GUEST_ANSWER_BYTES)?;
        Ok(Delivery::Batch(request))
    }

    /// The backlog bounds what waits here, since each command keeps its slot until it is sent.
    pub fn deliver(&self, delivery: Delivery, origin: Origin) {
        if let Err(mpsc::error::SendError((_, origin))) = self.deliveries.send((delivery, origin)) {
            let ending =
                || Failure::new(ErrorReason::WorkerCrashed, "the context's worker has ended");
            origin.reply(Err(self.activity.check_open().err().unwrap_or_else(ending)), false);
        }
    }
}

pub fn unsupported(message: String) -> Failure {
    Failure::new(ErrorReason::Unsupported, message).with("feature", "cuda.calls")
}

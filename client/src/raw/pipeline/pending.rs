//! Waiting for one reply: first by polling, then asleep.

use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::{Duration, Instant};

use remgpu_proto::v1::{Failure, reply};
use tokio::sync::oneshot;

use super::Pipeline;
use crate::net::fork::PerProcess;
use crate::{Error, Result};

/// How many callers may poll for long. More would take the cores from the network threads.
const MOST_PATIENT_CALLERS: usize = 2;

static PATIENT_CALLERS: PerProcess<AtomicUsize> = PerProcess::new();

/// One caller's right to poll for long.
struct PatientCaller(&'static AtomicUsize);

impl PatientCaller {
    fn try_enter() -> Option<Self> {
        let callers = PATIENT_CALLERS.get();
        let one_more = |count| (count < MOST_PATIENT_CALLERS).then_some(count + 1);
        callers.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).ok()?;
        Some(Self(callers))
    }
}

impl Drop for PatientCaller {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A reply on its way.
pub(in crate::raw) struct Pending<'a> {
    pub(super) pipeline: &'a Pipeline,
    pub(super) queue: u64,
    pub(super) sequence: u64,
    pub(super) reply: oneshot::Receiver<reply::Kind>,
}

impl Pending<'_> {
    /// For a caller that gives up, but must still act on the reply. `None` once it has been taken.
    pub fn detach(&mut self) -> Option<oneshot::Receiver<reply::Kind>> {
        let reply = std::mem::replace(&mut self.reply, oneshot::channel().1);
        Some(reply).filter(|reply| !reply.is_terminated())
    }

    pub async fn get(&mut self) -> Result<reply::Kind> {
        let patient = PatientCaller::try_enter();
        let time = match patient {
            Some(_) => remgpu_reactor::patient_spin_time(),
            None => remgpu_reactor::spin_time(),
        };
        self.spin(time).await;
        let reply = tokio::select! {
            biased;
            Ok(reply) = &mut self.reply => Ok(reply),
            why = self.pipeline.disconnection() => Err(why),
        };
        self.pipeline.printf.show();
        match reply? {
            reply::Kind::Failure(failure) => Err(self.cause(failure)),
            reply => Ok(reply),
        }
    }

    /// Yielding keeps this thread awake without holding up its other tasks.
    async fn spin(&self, time: Duration) {
        let sleep_from = Instant::now() + time;
        poll_fn(|task| {
            if !self.reply.is_empty() || Instant::now() >= sleep_from {
                return Poll::Ready(());
            }
            std::thread::yield_now();
            task.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
    }

    /// A skipped command returns the error that halted its queue.
    fn cause(&self, failure: Failure) -> Error {
        let skipped_for =
            failure.metadata.get("failed_sequence").and_then(|number| number.parse().ok());
        let culprit = skipped_for.unwrap_or(self.sequence);
        if let Ok(mut state) = self.pipeline.lock()
            && state.halts.get(&self.queue).is_some_and(|&(sequence, _)| sequence == culprit)
            && let Some(error) = state.acknowledge(self.queue)
        {
            return error;
        }
        Error::from_failure(failure)
    }
}

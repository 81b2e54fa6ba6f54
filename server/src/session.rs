//! What outlives an `Execute` stream, so that the next one can resume where it stopped.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;
use prost::Message;
use remgpu_proto::v1::{ErrorReason, Failure, Reply};
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use crate::fault::{Result, invalid};
use crate::limits::{self, COMMAND_BYTES};

#[derive(Default)]
pub struct Session {
    inbox: Mutex<Inbox>,
    outbox: Mutex<Outbox>,
    /// Commands from streams that may still reply.
    unfinished: AtomicUsize,
    wake_when_finished: AtomicBool,
    attachments: AtomicUsize,
}

#[derive(Default)]
struct Inbox {
    epoch: u64,
    accepted: u64,
}

#[derive(Default)]
struct Outbox {
    /// Replies that the client has not yet confirmed. Each keeps a share of the backlog.
    kept: VecDeque<(Reply, Option<OwnedSemaphorePermit>)>,
    confirmed: u64,
    listener: Option<Arc<Notify>>,
}

impl Session {
    /// Makes a new stream the only one that counts.
    pub fn attach(self: &Arc<Self>, epoch: u64) -> Result<Attachment> {
        let mut inbox = self.inbox.lock();
        if epoch <= inbox.epoch {
            return Err(stale(epoch, inbox.epoch));
        }
        limits::check(
            "Execute streams of a context",
            self.attachments.load(Ordering::SeqCst) + 1,
            limits::STREAMS_PER_CONTEXT,
        )?;
        self.attachments.fetch_add(1, Ordering::SeqCst);
        inbox.epoch = epoch;
        let news = Arc::new(Notify::new());
        if let Some(fenced) = self.outbox.lock().listener.replace(news.clone()) {
            fenced.notify_one();
        }
        Ok(Attachment { session: self.clone(), epoch, sent: 0, news })
    }

    pub fn is_attached(&self) -> bool {
        self.outbox.lock().listener.is_some()
    }

    /// Makes the attached stream look at its context again.
    pub fn wake(&self) {
        let listener = self.outbox.lock().listener.clone();
        listener.inspect(|listener| listener.notify_one());
    }
}

fn stale(epoch: u64, current: u64) -> Failure {
    let message = format!("this stream's epoch is {epoch}, but must be above {current}");
    Failure::new(ErrorReason::StaleEpoch, message)
        .with("epoch", epoch)
        .with("current_epoch", current)
}

/// One stream's hold on the session.
pub struct Attachment {
    session: Arc<Session>,
    epoch: u64,
    /// How many of the context's replies the client has, or has on their way.
    sent: u64,
    news: Arc<Notify>,
}

impl Attachment {
    /// The last command accepted, unless a later stream has taken over.
    pub fn accepted(&self) -> Result<u64> {
        let inbox = self.session.inbox.lock();
        if inbox.epoch == self.epoch {
            Ok(inbox.accepted)
        } else {
            Err(stale(self.epoch, inbox.epoch))
        }
    }

    /// Calls `act` unless a later stream has taken over, which none can do meanwhile.
    pub fn if_newest(&self, act: impl FnOnce()) {
        let inbox = self.session.inbox.lock();
        if inbox.epoch == self.epoch {
            act();
        }
    }

    /// Calls `admit` if `sequence` is the next command, and not if it is a repeat.
    pub fn accept(&self, sequence: u64, admit: impl FnOnce(ReplySender)) -> Result<()> {
        let mut inbox = self.session.inbox.lock();
        let expected = inbox.accepted + 1;
        if inbox.epoch != self.epoch {
            return Err(stale(self.epoch, inbox.epoch));
        }
        if sequence == 0 || sequence > expected {
            let message = format!("the next command's sequence is {expected}, not {sequence}");
            return Err(Failure::new(ErrorReason::SequenceGap, message)
                .with("expected", expected)
                .with("sequence", sequence));
        }
        if sequence == expected {
            inbox.accepted = sequence;
            admit(ReplySender::new(&self.session));
        }
        Ok(())
    }

    /// Forgets the replies that the client says it has.
    pub fn confirm(&self, received: u64) -> Result<()> {
        let mut outbox = self.session.outbox.lock();
        let newly = received.saturating_sub(outbox.confirmed);
        match usize::try_from(newly) {
            Ok(count) if count <= outbox.kept.len() => drop(outbox.kept.drain(..count)),
            _ => return Err(invalid("replies_received", "is more than the server has sent")),
        }
        outbox.confirmed += newly;
        Ok(())
    }

    /// The next replies to send: as many as one message takes.
    pub fn unsent_replies(&mut self) -> Vec<Reply> {
        let outbox = self.session.outbox.lock();
        self.sent = self.sent.max(outbox.confirmed);
        let already = usize::try_from(self.sent - outbox.confirmed).unwrap_or(usize::MAX);
        let mut bytes = 0;
        let fits = |reply: &&Reply| {
            let has_room = bytes < MAX_INLINE_BYTES;
            bytes += reply.encoded_len();
            has_room
        };
        let replies: Vec<_> = outbox
            .kept
            .iter()
            .skip(already)
            .map(|kept| &kept.0)
            .take_while(fits)
            .cloned()
            .collect();
        self.sent += replies.len() as u64;
        replies
    }

    /// Whether no command can reply any more. If one can, there will be news when that changes.
    pub fn is_finished(&self) -> bool {
        self.session.wake_when_finished.store(true, Ordering::SeqCst);
        self.session.unfinished.load(Ordering::SeqCst) == 0
    }

    pub async fn news(&self) {
        self.news.notified().await;
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.session.attachments.fetch_sub(1, Ordering::SeqCst);
        self.session.outbox.lock().listener.take_if(|listener| Arc::ptr_eq(listener, &self.news));
    }
}

/// A command's means of replying.
pub struct ReplySender(Arc<Session>);

impl ReplySender {
    fn new(session: &Arc<Session>) -> Self {
        session.unfinished.fetch_add(1, Ordering::SeqCst);
        Self(session.clone())
    }

    pub fn is_attached(&self) -> bool {
        self.0.is_attached()
    }

    pub fn send(self, reply: Reply, mut slot: Option<OwnedSemaphorePermit>) {
        // Keep only what the reply costs, which a client can see and so knows when to confirm.
        let bytes = COMMAND_BYTES + reply.encoded_len();
        let slot = slot.as_mut().and_then(|slot| slot.split(bytes.min(slot.num_permits())));
        self.0.outbox.lock().kept.push_back((reply, slot));
        self.0.wake();
    }
}

impl Clone for ReplySender {
    fn clone(&self) -> Self {
        Self::new(&self.0)
    }
}

impl Drop for ReplySender {
    fn drop(&mut self) {
        let was_last = self.0.unfinished.fetch_sub(1, Ordering::SeqCst) == 1;
        if was_last && self.0.wake_when_finished.load(Ordering::SeqCst) {
            self.0.wake();
        }
    }
}

//! A context's lease, its device time and its end, which its queues must see without the context.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use remgpu_proto::v1::Failure;
use tokio::sync::Notify;

use crate::fault::Result;

/// Whether a context is in use, and whether it has ended. Its queues share this with it.
pub struct Activity {
    opened: Instant,
    lease: Duration,
    /// The lease of a client that may only be suspended or offline, if it asked for one.
    silence: OnceLock<Duration>,
    /// From when a stream attaches until its client is known to have left.
    may_be_silent: AtomicBool,
    pub launches_saved: AtomicU64,
    last_use_micros: AtomicU64,
    running_queues: AtomicUsize,
    /// Its queues that have unfinished items, and its [`InUse`]s.
    users: AtomicUsize,
    /// Whether any of the users since there were last none was more than a query.
    has_work: AtomicBool,
    last_work_nanos: AtomicU64,
    device_nanos: AtomicU64,
    ended: OnceLock<Failure>,
    changed: Notify,
}

/// Counts as work of a context, until it is dropped.
pub struct InUse(Arc<Activity>);

impl Drop for InUse {
    fn drop(&mut self) {
        self.0.user_left();
    }
}

impl Activity {
    pub fn new(lease: Duration) -> Self {
        Self {
            lease,
            silence: OnceLock::new(),
            may_be_silent: AtomicBool::new(false),
            launches_saved: AtomicU64::new(0),
            opened: Instant::now(),
            last_use_micros: AtomicU64::new(0),
            running_queues: AtomicUsize::new(0),
            users: AtomicUsize::new(0),
            has_work: AtomicBool::new(false),
            last_work_nanos: AtomicU64::new(0),
            device_nanos: AtomicU64::new(0),
            ended: OnceLock::new(),
            changed: Notify::new(),
        }
    }

    /// How long it may be idle, as things stand.
    pub fn lease(&self) -> Duration {
        let silence = self.silence.get().filter(|_| self.may_be_silent.load(Ordering::Acquire));
        silence.map_or(self.lease, |&silence| silence.max(self.lease))
    }

    pub fn allow_silence(&self, silence: Duration) {
        let _ = self.silence.set(silence);
    }

    pub fn client_attached(&self) {
        self.may_be_silent.store(true, Ordering::Release);
    }

    /// Its stream's client has hung up or ended the stream. The plain lease runs from now.
    pub fn client_left(&self) {
        if self.silence.get().is_some() {
            self.touch();
        }
        self.may_be_silent.store(false, Ordering::Release);
    }

    /// Whether it is kept only because its client may be suspended or offline.
    pub fn is_kept_in_silence(&self) -> bool {
        self.since_last_use() > self.lease && !self.is_overdue()
    }

    /// Renews the lease.
    pub fn touch(&self) {
        let micros = u64::try_from(self.opened.elapsed().as_micros()).unwrap_or(u64::MAX);
        self.last_use_micros.fetch_max(micros, Ordering::Relaxed);
    }

    /// Nanoseconds since the context was opened.
    pub fn clock(&self) -> u64 {
        u64::try_from(self.opened.elapsed().as_nanos()).unwrap_or(u64::MAX)
    }

    /// The device time that the context has had.
    pub fn device_time(&self) -> Duration {
        Duration::from_nanos(self.device_nanos.load(Ordering::Relaxed))
    }

    pub(super) fn charge(&self, seconds: f64) {
        let nanos = Duration::try_from_secs_f64(seconds).unwrap_or_default().as_nanos();
        self.device_nanos.fetch_add(nanos.try_into().unwrap_or(0), Ordering::Relaxed);
    }

    pub fn is_running(&self) -> bool {
        self.running_queues.load(Ordering::Acquire) > 0
    }

    pub fn idle_for(&self) -> Duration {
        if self.is_running() { Duration::ZERO } else { self.since_last_use() }
    }

    /// For device work or a transfer. What is queued meanwhile counts as work until it has finished.
    pub fn begin_work(self: &Arc<Self>) -> InUse {
        self.user_came();
        self.has_work.store(true, Ordering::Release);
        InUse(self.clone())
    }

    /// The time since its last work. Renewals and queries do not count.
    pub fn unused_for(&self) -> Duration {
        if self.has_work.load(Ordering::Acquire) {
            return Duration::ZERO;
        }
        let last_work = self.last_work_nanos.load(Ordering::Relaxed);
        Duration::from_nanos(self.clock().saturating_sub(last_work))
    }

    /// Whether any command, even a query, is queued or running.
    pub fn has_users(&self) -> bool {
        self.users.load(Ordering::SeqCst) > 0
    }

    pub(super) fn user_came(&self) {
        self.users.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) fn user_left(&self) {
        if self.users.fetch_sub(1, Ordering::SeqCst) == 1 && self.has_work.load(Ordering::Acquire) {
            self.last_work_nanos.fetch_max(self.clock(), Ordering::Relaxed);
            self.has_work.store(false, Ordering::SeqCst);
            // Work that has begun meanwhile must not pass for a query.
            if self.users.load(Ordering::SeqCst) > 0 {
                self.has_work.store(true, Ordering::Release);
            }
        }
    }

    /// Whether only running work keeps its lease from lapsing.
    pub(super) fn is_overdue(&self) -> bool {
        self.since_last_use() > self.lease()
    }

    fn since_last_use(&self) -> Duration {
        let last_use = Duration::from_micros(self.last_use_micros.load(Ordering::Relaxed));
        self.opened.elapsed().saturating_sub(last_use)
    }

    pub fn check_open(&self) -> Result<()> {
        self.ended.get().map_or(Ok(()), |why| Err(why.clone()))
    }

    pub fn end(&self, why: Failure) {
        let _ = self.ended.set(why);
        self.changed.notify_waiters();
    }

    pub async fn ended(&self) {
        self.until(|| self.ended.get().is_some()).await;
    }

    pub async fn stopped(&self) {
        self.until(|| !self.is_running()).await;
    }

    pub(super) fn queue_started(&self) {
        self.running_queues.fetch_add(1, Ordering::AcqRel);
    }

    pub(super) fn queue_stopped(&self) {
        self.touch();
        self.stop_counting_as_running();
    }

    /// As `queue_stopped`, but the lease is not renewed.
    pub(super) fn stop_counting_as_running(&self) {
        if self.running_queues.fetch_sub(1, Ordering::SeqCst) == 1 && self.ended.get().is_some() {
            self.changed.notify_waiters();
        }
    }

    async fn until(&self, condition: impl Fn() -> bool) {
        loop {
            let changed = self.changed.notified();
            if condition() {
                return;
            }
            changed.await;
        }
    }
}

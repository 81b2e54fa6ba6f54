//! Bounds on connections. Strangers have a pool of their own, so that they can crowd out no tenant,
//! and so that a tenant that is refused can be told why.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use remgpu_engine::Charge;
use remgpu_proto::v1::Failure;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

use crate::fault::{OrFailure, Result};
use crate::limits;
use crate::tenant::Tenant;

/// For drivers, workers and the store.
const OTHER_DESCRIPTORS: usize = 512;
/// Lets the last refusal out before its connection is closed.
const LAST_WORD: Duration = Duration::from_millis(100);
/// Less than the time in which an unanswered ping closes a connection, and more than the time
/// between a live client's own pings.
const SILENT_AFTER: Duration = Duration::from_secs(15);

pub struct Connections {
    most_known: usize,
    most_strangers: usize,
    known: AtomicUsize,
    opened: AtomicU64,
    /// Oldest first.
    strangers: Mutex<BTreeMap<u64, CancellationToken>>,
}

/// One connection's place among them.
pub struct ConnectionState {
    all: Arc<Connections>,
    number: u64,
    /// Against the first tenant that used it.
    counted: Mutex<Option<Charge>>,
    failed_logins: AtomicU32,
    last_heard: Mutex<Instant>,
    pub must_close: CancellationToken,
}

impl Connections {
    /// Raises the process's limit on descriptors as far as it may go, and keeps within that.
    pub fn new(wanted: usize) -> Arc<Self> {
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
        let descriptors = getrlimit(Resource::Nofile)
            .current
            .and_then(|most| usize::try_from(most).ok())
            .unwrap_or(usize::MAX);
        let room = descriptors - OTHER_DESCRIPTORS.min(descriptors / 2);
        let most_strangers = limits::STRANGERS.min(room / 8);
        let most_known = wanted.min(room - most_strangers);
        if most_known < wanted {
            tracing::warn!(
                descriptors,
                connections = most_known,
                "the limit on open files allows fewer connections than max_connections"
            );
        }
        Arc::new(Self {
            most_known,
            most_strangers,
            known: AtomicUsize::default(),
            opened: AtomicU64::default(),
            strangers: Mutex::default(),
        })
    }

    pub fn admit(self: &Arc<Self>) -> Arc<ConnectionState> {
        let number = self.opened.fetch_add(1, SeqCst);
        let must_close = CancellationToken::new();
        let mut strangers = self.strangers.lock();
        if strangers.len() >= self.most_strangers {
            strangers.pop_first().inspect(|(_, oldest)| oldest.cancel());
        }
        strangers.insert(number, must_close.clone());
        Arc::new(ConnectionState {
            all: self.clone(),
            number,
            counted: Mutex::default(),
            failed_logins: 0.into(),
            last_heard: Mutex::new(Instant::now()),
            must_close,
        })
    }
}

impl ConnectionState {
    /// The peer has sent something, or has hung up.
    pub fn heard(&self) {
        *self.last_heard.lock() = Instant::now();
    }

    /// Whether the peer seems suspended or offline.
    pub fn is_silent(&self) -> bool {
        self.last_heard.lock().elapsed() > SILENT_AFTER
    }

    /// Counts the connection, if that has not been done.
    pub(super) fn used_by(&self, tenant: &Tenant) -> Result<()> {
        let all = &self.all;
        let mut counted = self.counted.lock();
        if counted.is_none() {
            let charge = tenant.connections.charge(1).or_failure()?;
            let taken = all.known.fetch_update(SeqCst, SeqCst, |known| {
                (known < all.most_known).then_some(known + 1)
            });
            limits::check("connections", taken.unwrap_or_else(|known| known) + 1, all.most_known)?;
            *counted = Some(charge);
            all.strangers.lock().remove(&self.number);
        }
        Ok(())
    }

    /// Nothing is held against an address, nor against a connection that a tenant uses: behind a
    /// proxy, that would let anyone lock everyone out.
    pub(super) fn login_failed(&self, refusal: Failure) -> Failure {
        if self.counted.lock().is_some()
            || self.failed_logins.fetch_add(1, SeqCst) + 1 != limits::FAILED_LOGINS
        {
            return refusal;
        }
        let must_close = self.must_close.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LAST_WORD).await;
            must_close.cancel();
        });
        let message = format!(
            "{}; that makes {} failed log-ins, so the connection will be closed",
            refusal.message,
            limits::FAILED_LOGINS
        );
        Failure { message, ..refusal }
    }
}

impl Drop for ConnectionState {
    fn drop(&mut self) {
        self.all.strangers.lock().remove(&self.number);
        self.all.known.fetch_sub(self.counted.get_mut().is_some().into(), SeqCst);
    }
}

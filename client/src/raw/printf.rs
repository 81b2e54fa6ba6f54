//! What a context's kernels print, between its arrival and its reader.
//!
//! The network thread only stores text. A thread that has waited for a reply writes it out, so a slow
//! or locked standard output never holds up a connection.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use remgpu_proto::v1;

use crate::net::fork::ProcessBound;

/// Text that comes while this much is unread is dropped.
const UNREAD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Printf {
    state: ProcessBound<Mutex<State>>,
    /// Set until stored text has been taken or written, so that other calls need no lock.
    has_text: AtomicBool,
}

#[derive(Default)]
struct State {
    unread: String,
    /// Since the end of `unread`.
    dropped_bytes: u64,
    /// The end of what the server has sent.
    received: u64,
    captures: usize,
}

impl State {
    fn note_gap(&mut self) {
        let bytes = std::mem::take(&mut self.dropped_bytes);
        if bytes > 0 {
            self.unread += &format!("[remgpu: {bytes} bytes of kernels' output were dropped]\n");
        }
    }

    fn take(&mut self) -> String {
        self.note_gap();
        std::mem::take(&mut self.unread)
    }
}

impl Printf {
    /// Each new stream starts with all that the server still has, so a part may be a repeat.
    pub fn store(&self, printed: &v1::PrintfOutput) {
        let Some(mut state) = self.lock() else { return };
        let repeated = usize::try_from(state.received.saturating_sub(printed.offset));
        let Some(text) = repeated.ok().and_then(|bytes| printed.text.get(bytes..)) else { return };
        let bytes = text.len() as u64;
        state.dropped_bytes += printed.offset.saturating_sub(state.received);
        state.received = printed.offset.saturating_add(printed.text.len() as u64);
        if state.unread.len() < UNREAD_BYTES {
            state.note_gap();
            state.unread += text;
        } else {
            state.dropped_bytes += bytes;
        }
        self.has_text.store(true, Ordering::Release);
    }

    /// Writes what has come to standard output, unless it is captured.
    pub fn show(&self) {
        if !self.has_text.load(Ordering::Acquire)
            || self.lock().is_none_or(|state| state.captures > 0)
        {
            return;
        }
        // Locked before the text is taken, so that threads write it in order.
        let mut stdout = io::stdout().lock();
        let text = self.lock().map(|mut state| state.take()).unwrap_or_default();
        // As with C's printf, a closed output is not the program's error.
        let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
        if let Some(state) = self.lock() {
            self.has_text.store(!state.unread.is_empty(), Ordering::Release);
        }
    }

    pub fn capture(self: &Arc<Self>) -> PrintfCapture {
        self.show();
        if let Some(mut state) = self.lock() {
            state.captures += 1;
        }
        PrintfCapture(self.clone())
    }

    /// `None` in a forked child.
    fn lock(&self) -> Option<MutexGuard<'_, State>> {
        Some(self.state.get().ok()?.lock())
    }
}

/// While this lives, what a context's kernels print is kept for [`PrintfCapture::take`], and not
/// written to standard output. It keeps about 16 MiB.
#[must_use]
pub struct PrintfCapture(Arc<Printf>);

impl PrintfCapture {
    /// The text that has come since the last call, with that of every launch that has been waited
    /// for. A line in square brackets stands for any that was dropped.
    pub fn take(&self) -> String {
        let Self(printf) = self;
        if printf.has_text.load(Ordering::Acquire)
            && let Some(mut state) = printf.lock()
        {
            printf.has_text.store(false, Ordering::Release);
            return state.take();
        }
        String::new()
    }
}

impl Drop for PrintfCapture {
    fn drop(&mut self) {
        let Some(mut state) = self.0.lock() else { return };
        state.captures -= 1;
        if state.captures == 0 {
            state.take();
        }
    }
}

impl std::fmt::Debug for PrintfCapture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PrintfCapture").finish_non_exhaustive()
    }
}

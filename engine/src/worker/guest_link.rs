//! The server's end of a guest's sockets, and the ways in which a guest's worker is ended.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use super::messages::one_line;
use super::process::Process;
use crate::channel::Channel;
use crate::error::error;
use crate::guest::TurnOrder;

/// Gives a worker its turns, and ends it. No method blocks.
pub struct GuestLink {
    turns: Channel,
    process: Arc<Process>,
}

impl GuestLink {
    pub(super) fn new(turns: UnixStream, process: Arc<Process>) -> io::Result<Self> {
        turns.set_nonblocking(true)?;
        Ok(Self { turns: Channel::new(turns), process })
    }

    /// Fails if the worker has gone, or has left a socketful of these unread.
    pub fn tell(&mut self, order: &TurnOrder) -> io::Result<()> {
        self.turns.send(order)
    }

    /// For a worker that has reported a fault.
    pub fn end_for_fault(&self, cuda_status: i32, name: &str) {
        let name = one_line(name);
        self.process.end(error!(
            KernelFault,
            "a kernel faulted, which has ended its context: {name}", cuda_status
        ));
    }

    /// For one that has reported nothing for too long.
    pub fn end_for_overrun(&self, timeout: Duration) {
        let timeout_seconds = timeout.as_secs_f64();
        self.process.end(error!(
            KernelTimeout,
            "the program's work made no progress for {timeout_seconds} s, which has ended its context",
            timeout_seconds
        ));
    }

    /// For one whose client has sent something that cannot be followed.
    pub fn end_for_bad_calls(&self, cause: &str) {
        let cause = one_line(cause);
        self.process.end(error!(InvalidValue, "bad CUDA calls have ended the context: {cause}"));
    }

    /// For one that does not keep to the protocol.
    pub fn end_for_failure(&self, cause: &io::Error) {
        self.process.end_after_channel_failure(cause);
    }
}

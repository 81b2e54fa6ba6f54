//! The commands that a stream may have to send again, and the count of replies to confirm.

use std::collections::VecDeque;

use prost::Message;
use remgpu_proto::v1::{Command, ExecuteRequest, Reply};
use remgpu_proto::wire::{MAX_INLINE_BYTES, WINDOW_BYTES, WINDOW_COMMANDS};

/// Replies are confirmed along with commands, or alone once the server holds this much for them.
const CONFIRM_BYTES: usize = 1 << 20;
const KEPT_REPLY_BYTES: usize = 512;

/// Commands that the server has not yet accepted, kept so that they can be sent again.
#[derive(Default)]
pub(super) struct Log {
    commands: VecDeque<(Command, usize)>,
    bytes: usize,
    accepted: u64,
    /// How much of the front of `commands` the current stream has carried.
    sent: usize,
    sent_bytes: usize,
    replies_received: u64,
    unconfirmed_bytes: usize,
}

impl Log {
    pub fn has_room(&self) -> bool {
        self.commands.len() < WINDOW_COMMANDS && self.bytes < WINDOW_BYTES
    }

    /// Returns the command's sequence number.
    pub fn push(&mut self, mut command: Command) -> u64 {
        let sequence = self.accepted + self.commands.len() as u64 + 1;
        command.sequence = sequence;
        let bytes = command.encoded_len();
        self.bytes += bytes;
        self.commands.push_back((command, bytes));
        sequence
    }

    /// Starts again from the first command not known to be accepted. The server ignores repeats.
    pub fn rewind(&mut self) {
        self.sent = 0;
        self.sent_bytes = 0;
    }

    pub fn acknowledge(&mut self, accepted: u64, replies: &[Reply]) {
        while let Some((_, bytes)) =
            self.commands.pop_front_if(|(command, _)| command.sequence <= accepted)
        {
            self.accepted += 1;
            self.bytes -= bytes;
            if self.sent > 0 {
                self.sent -= 1;
                self.sent_bytes -= bytes;
            }
        }
        self.replies_received += replies.len() as u64;
        self.unconfirmed_bytes +=
            replies.iter().map(|reply| KEPT_REPLY_BYTES + reply.encoded_len()).sum::<usize>();
    }

    pub fn has_something_to_send(&self) -> bool {
        self.next_in_window().is_some() || self.unconfirmed_bytes >= CONFIRM_BYTES
    }

    pub fn next_request(&mut self) -> ExecuteRequest {
        let mut commands = Vec::new();
        let full_at = self.sent_bytes + MAX_INLINE_BYTES;
        while let Some(&(ref command, bytes)) =
            self.next_in_window().filter(|_| self.sent_bytes < full_at)
        {
            commands.push(command.clone());
            self.sent += 1;
            self.sent_bytes += bytes;
        }
        self.unconfirmed_bytes = 0;
        ExecuteRequest { attach: None, commands, replies_received: self.replies_received }
    }

    fn next_in_window(&self) -> Option<&(Command, usize)> {
        let next = self.commands.get(self.sent)?;
        (self.sent < WINDOW_COMMANDS && self.sent_bytes + next.1 <= WINDOW_BYTES).then_some(next)
    }
}

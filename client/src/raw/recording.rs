//! Commands that are collected for a graph or a job, and not sent.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_proto::v1::{self, command};

use super::buffer::Buffer;
use super::context::Context;

#[derive(Default)]
pub(super) struct Recording {
    commands: Mutex<Vec<command::Kind>>,
    /// For a graph: where commands went before it began.
    outer: Option<Context>,
    /// By handle, the arrays' buffers that a graph uses. They must live until the server has it.
    kept: Mutex<HashMap<u64, Arc<Buffer>>>,
}

impl Context {
    /// The same context, but one that records what is sent through it and refuses calls.
    #[must_use]
    pub fn recorder(&self) -> Self {
        self.deferrals().settle(None);
        let mut recorder = self.clone();
        recorder.recording =
            Some(Arc::new(Recording { outer: Some(self.clone()), ..Default::default() }));
        recorder
    }

    /// Whether it only records.
    pub fn is_recording(&self) -> bool {
        self.recording.is_some()
    }

    /// What it has recorded so far, for a graph or a job.
    pub fn recorded(&self) -> Vec<v1::Command> {
        let Some(recording) = &self.recording else { return Vec::new() };
        self.deferrals().settle(None);
        let command =
            |kind: &command::Kind| v1::Command { kind: Some(kind.clone()), ..Default::default() };
        recording.commands.lock().iter().map(command).collect()
    }

    /// Returns the command, unless it has been recorded.
    pub(super) fn record(&self, kind: command::Kind) -> Option<command::Kind> {
        let Some(recording) = &self.recording else { return Some(kind) };
        recording.commands.lock().push(kind);
        None
    }

    /// If it records a graph: where commands went before that.
    pub(super) fn outside_graph(&self) -> Option<&Self> {
        self.recording.as_ref()?.outer.as_ref()
    }

    /// How many graphs it is within.
    pub(crate) fn recording_depth(&self) -> usize {
        self.outside_graph().map_or(0, |outer| 1 + outer.recording_depth())
    }

    /// Whether commands through the two go to one queue, or into one recording.
    pub(crate) fn is_same_line(&self, other: &Self) -> bool {
        let line = |of: &Self| (of.queue_handle(), of.recording.as_ref().map(Arc::as_ptr));
        line(self) == line(other)
    }

    /// Says that a command that may go into a graph uses the buffer.
    pub(crate) fn keep_for_recording(&self, buffer: &Arc<Buffer>) {
        if let Some(recording) =
            self.recording.as_ref().filter(|recording| recording.outer.is_some())
        {
            buffer.keep_out_of_cache();
            recording.kept.lock().insert(buffer.handle(), buffer.clone());
        }
    }
}

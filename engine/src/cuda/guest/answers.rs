//! The batches whose answers wait for the device.

use std::rc::Rc;

use remgpu_cuda_calls::wire::{self, Answer, Outcome};

use super::Flow;
use super::copies::Download;
use super::events::{Event, unless_fatal};
use crate::sandbox;

/// One record's part of an answer.
pub(super) enum Slot {
    Ready(Outcome),
    Waiting(Vec<Rc<Event>>),
    Downloading(Download),
}

#[derive(Default)]
pub(super) struct Answers {
    /// Oldest first, with the server's numbers.
    batches: Vec<(u64, Vec<Slot>)>,
    late_failure: Option<(String, i32)>,
    /// A failure in a stream that is being captured harms only the graph.
    pub has_spoilt_capture: bool,
}

impl Answers {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub fn add(&mut self, number: u64, slots: Vec<Slot>) {
        self.batches.push((number, slots));
    }

    pub fn note_late_failure(&mut self, function: &str, status: i32, is_captured: bool) {
        if is_captured {
            self.has_spoilt_capture = true;
        } else {
            self.late_failure.get_or_insert_with(|| (function.into(), status));
        }
    }

    /// The answers that can be sent now, oldest first.
    ///
    /// It looks at the newest first. So if a wait is found to be over, so is each download that the
    /// wait covers, and the client has its data before it hears of the wait.
    pub fn take_complete(&mut self) -> Flow<Vec<(u64, Vec<u8>)>> {
        let mut complete = Vec::new();
        for index in (0..self.batches.len()).rev() {
            let mut is_complete = true;
            for slot in &mut self.batches[index].1 {
                is_complete &= slot.advance()?;
            }
            complete.extend(is_complete.then(|| self.batches.remove(index)));
        }
        Ok(complete.into_iter().rev().map(|(number, slots)| (number, self.encode(slots))).collect())
    }

    /// Every answer from a failure on carries it: the client may read them in any order, and must
    /// take none of them for a good result.
    fn encode(&mut self, slots: Vec<Slot>) -> Vec<u8> {
        let ready = |slot| if let Slot::Ready(outcome) = slot { Some(outcome) } else { None };
        let outcomes = slots.into_iter().filter_map(ready).collect();
        let mut bytes = Vec::new();
        wire::encode(&Answer { late_failure: self.late_failure.clone(), outcomes }, &mut bytes);
        bytes
    }
}

impl Slot {
    /// Returns whether it is ready.
    fn advance(&mut self) -> Flow<bool> {
        let outcome = match self {
            Self::Ready(_) => return Ok(true),
            Self::Downloading(download) => download.outcome()?,
            Self::Waiting(events) => wait_for_all(events)?,
        };
        let Some(outcome) = outcome else { return Ok(false) };
        sandbox::flush_c_output();
        *self = Self::Ready(outcome);
        Ok(true)
    }
}

fn wait_for_all(events: &mut Vec<Rc<Event>>) -> Flow<Option<Outcome>> {
    while let Some(event) = events.first() {
        match event.outcome()? {
            None => return Ok(None),
            Some(status) if status.success().is_err() => return Ok(Some(Outcome::of(status.0))),
            Some(_) if events.len() == 1 => {
                return Ok(Some(Outcome::of(unless_fatal(event.synchronize())?.0)));
            }
            Some(_) => drop(events.remove(0)),
        }
    }
    Ok(Some(Outcome::of(0)))
}

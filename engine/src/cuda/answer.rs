//! Where kernels leave what a task returns by value. It is host memory, which saves a copy.
//!
//! A reduction's result is the last thing that its stream does. So the result's arrival tells that
//! the stream is idle, some microseconds before the driver would.

use std::time::{Duration, Instant};

use super::driver::{Context, Pinned};
use crate::error::Result;
use crate::task::{Answer, to_usize};

/// Fills each word of a result that is still to come. A result that has it only seems late.
const NOT_YET: u32 = 0xfff5_a5a5;
/// A small reduction's result comes within this long, and asking the driver would delay seeing it.
const SOON: Duration = Duration::from_micros(10);

pub(super) struct AnswerRoom {
    pub memory: Pinned,
    /// How many unfinished tasks write it.
    writers: usize,
    /// The bytes of the result that will end the stream's work, and when that was launched.
    last_result: Option<(u64, Instant)>,
}

impl AnswerRoom {
    pub fn new(context: Context) -> Result<Self> {
        let memory = Pinned::new(context, size_of::<Answer>())?;
        Ok(Self { memory, writers: 0, last_result: None })
    }

    pub fn address(&self) -> u64 {
        self.memory.address()
    }

    /// Any earlier answer must have been waited for.
    pub fn clear(&mut self) {
        // SAFETY: the memory holds an `Answer`.
        unsafe { self.memory.pointer.write_bytes(0, size_of::<Answer>()) };
    }

    /// Only for an idle stream.
    pub fn read(&self) -> Answer {
        // SAFETY: the memory holds an `Answer`.
        unsafe { self.memory.pointer.cast::<Answer>().read_volatile() }
    }

    /// Comes before any work is added to the stream.
    pub fn note_submitted(&mut self, has_answer: bool) {
        self.writers += usize::from(has_answer);
        self.last_result = None;
    }

    pub fn note_idle(&mut self) {
        self.writers = 0;
        self.last_result = None;
    }

    /// Comes before the launches of a reduction that writes nothing but its result. Returns whether
    /// that can be watched for, which it cannot if an earlier task's answer could be taken for it.
    pub fn prepare_for(&mut self, bytes: u64) -> bool {
        let is_only_writer = self.writers == 1;
        if is_only_writer {
            // SAFETY: every result fits an `Answer`, and no work is writing this one.
            self.words(bytes).for_each(|word| unsafe { word.write_volatile(NOT_YET) });
        }
        is_only_writer
    }

    /// Comes after those launches.
    pub fn watch_for(&mut self, bytes: u64) {
        self.last_result = Some((bytes, Instant::now()));
    }

    /// Whether the stream is idle, if it can tell.
    pub fn shows_idle(&self) -> Option<bool> {
        let (bytes, launched) = self.last_result?;
        // SAFETY: the words are in the memory, and the card stores each at once.
        let has_come = self.words(bytes).all(|word| unsafe { word.read_volatile() } != NOT_YET);
        (has_come || launched.elapsed() < SOON).then_some(has_come)
    }

    fn words(&self, bytes: u64) -> impl Iterator<Item = *mut u32> + use<> {
        let first = self.memory.pointer.cast::<u32>();
        (0..to_usize(bytes) / size_of::<u32>()).map(move |index| first.wrapping_add(index))
    }
}

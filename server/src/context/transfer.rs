//! A ticket: permission to move one range's bytes while its queue waits.

use std::mem;
use std::sync::Arc;

use parking_lot::Mutex;
use rangemap::RangeSet;
use remgpu_engine::Region;
use remgpu_proto::v1::{Direction, ErrorReason, Failure};
use tokio::sync::Notify;

use crate::fault::{OrFailure, Result, invalid};
use crate::limits;
use crate::schedule::Gate;

pub struct Transfer {
    direction: Direction,
    size: u64,
    /// Holds the queue until the transfer has ended and no chunk is still moving.
    pub gate: Arc<Gate>,
    state: Mutex<State>,
    has_ended: Notify,
}

struct State {
    /// Present from the transfer's turn in its queue until its end.
    region: Option<Region>,
    outcome: Option<Result<()>>,
    received: RangeSet<u64>,
    chunks_moving: usize,
    is_stalled: bool,
}

impl Transfer {
    pub fn new(direction: Direction, size: u64) -> Arc<Self> {
        let state = State {
            region: None,
            outcome: None,
            received: RangeSet::new(),
            chunks_moving: 0,
            is_stalled: false,
        };
        Arc::new(Self {
            direction,
            size,
            gate: Arc::default(),
            state: Mutex::new(state),
            has_ended: Notify::new(),
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The queue has reached the transfer, and all earlier work has finished.
    pub fn begin(&self, region: Region) {
        let mut state = self.state.lock();
        state.region = state.outcome.is_none().then_some(region);
    }

    /// Refuses a part that goes the wrong way or past the end.
    pub fn check(&self, direction: Direction, offset: u64, size: u64) -> Result<()> {
        if direction != self.direction {
            return Err(invalid("ticket", "is for a transfer in the other direction"));
        }
        usable(&self.state.lock())?.check(offset, size).or_failure()
    }

    /// Blocks.
    pub fn write(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.moving(|region| region.write(offset, data))?;
        let received = &mut self.state.lock().received;
        limits::check("separate pieces of an upload", received.len(), limits::PIECES_PER_TRANSFER)?;
        if !data.is_empty() {
            received.insert(offset..offset + data.len() as u64);
        }
        Ok(())
    }

    /// Blocks.
    pub fn read(&self, offset: u64, bytes: usize) -> Result<Vec<u8>> {
        self.moving(|region| region.read(offset, bytes))
    }

    /// Ends the transfer. It has succeeded unless it is an upload with bytes missing.
    pub fn end(&self) -> Result<()> {
        let received = self.state.lock().received.iter().map(|run| run.end - run.start).sum();
        let is_cut_short = self.direction == Direction::Upload && received < self.size;
        self.conclude(if is_cut_short {
            Err(Self::incomplete(received, self.size))
        } else {
            Ok(())
        })
    }

    pub fn abort(&self, why: Failure) {
        let _ = self.conclude(Err(why));
    }

    pub fn incomplete(received: u64, declared: u64) -> Failure {
        let message = format!("the upload ended after {received} of its {declared} bytes");
        Failure::new(ErrorReason::UploadIncomplete, message)
            .with("received_bytes", received)
            .with("size_bytes", declared)
    }

    /// Returns true once the transfer has had its turn for a while and moved nothing, or false
    /// once it has ended. Time for which its client `is_excused` does not count.
    pub async fn stalls(&self, is_excused: impl Fn() -> bool) -> bool {
        while tokio::time::timeout(limits::TRANSFER_STALL, self.has_ended.notified()).await.is_err()
        {
            let mut state = self.state.lock();
            if is_excused() {
                state.is_stalled = false;
            } else if state.region.is_some() && mem::replace(&mut state.is_stalled, true) {
                return true;
            }
        }
        false
    }

    fn conclude(&self, outcome: Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        let outcome = state.outcome.get_or_insert(outcome).clone();
        let region = state.region.take();
        let is_still = state.chunks_moving == 0;
        drop((state, region));
        if is_still {
            self.gate.open(outcome.clone());
        }
        self.has_ended.notify_one();
        outcome
    }

    fn moving<T>(&self, chunk: impl FnOnce(&Region) -> remgpu_engine::Result<T>) -> Result<T> {
        let region = {
            let mut state = self.state.lock();
            let region = usable(&state)?.clone();
            state.chunks_moving += 1;
            state.is_stalled = false;
            region
        };
        let moved = chunk(&region);
        drop(region);
        let mut state = self.state.lock();
        state.chunks_moving -= 1;
        if let (0, Some(outcome)) = (state.chunks_moving, state.outcome.clone()) {
            drop(state);
            self.gate.open(outcome);
        }
        moved.or_failure()
    }
}

fn usable(state: &State) -> Result<&Region> {
    state.outcome.clone().transpose()?;
    state
        .region
        .as_ref()
        .ok_or_else(|| Failure::new(ErrorReason::FreedHandle, "the transfer has ended"))
}

//! The threads that serve queues, and the queues that are ready for one.

use std::collections::VecDeque;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use tokio::sync::Semaphore;

use super::Queue;
use super::runner::Runner;
use crate::fault::{Result, off_thread};

/// Threads that may block on one device or worker, besides its lanes.
const BLOCKING_CALLS: usize = 32;

/// The lanes of a device or a worker, each on a thread of its own. The threads end when this is
/// dropped, which is after the last queue that uses them.
pub struct Lanes {
    ready: Arc<ReadyQueues>,
    threads: Mutex<Vec<JoinHandle<()>>>,
    blocking_calls: Arc<Semaphore>,
}

impl Lanes {
    pub fn start(
        device: &remgpu_engine::Device,
        count: usize,
    ) -> std::result::Result<Arc<Self>, Box<dyn Error>> {
        let lanes = Self {
            ready: Arc::default(),
            threads: Mutex::default(),
            blocking_calls: Arc::new(Semaphore::new(BLOCKING_CALLS)),
        };
        let start_one = |_| -> std::result::Result<(), Box<dyn Error>> {
            let runner = Runner::new(device.lane()?, lanes.ready.clone());
            let thread =
                thread::Builder::new().name("remgpu-lane".into()).spawn(|| runner.run())?;
            lanes.threads.lock().push(thread);
            Ok(())
        };
        (0..count).try_for_each(start_one).inspect_err(|_| lanes.stop())?;
        Ok(Arc::new(lanes))
    }

    /// Ends the threads once the line is empty, and waits for them: a thread that is still
    /// destroying its stream when the process exits crashes in the driver.
    pub fn stop(&self) {
        self.ready.close();
        for thread in self.threads.lock().drain(..) {
            drop(thread.join());
        }
    }

    /// Starts a blocking call to the device once there is a thread for it, and returns its future.
    /// So a stalled worker holds up only its own calls.
    pub async fn run_blocking<T, F>(&self, call: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> Result<T> + Send + 'static,
    {
        let turn = self.blocking_calls.clone().acquire_owned().await;
        off_thread(move || {
            let _turn = turn;
            call()
        })
    }

    pub(super) fn enqueue(&self, queue: Arc<Queue>) {
        self.ready.join(queue);
    }
}

impl Drop for Lanes {
    fn drop(&mut self) {
        self.ready.close();
    }
}

/// The queues that wait for a lane.
#[derive(Default)]
pub(super) struct ReadyQueues {
    state: Mutex<State>,
    has_work: Condvar,
    is_crowded: AtomicBool,
}

#[derive(Default)]
struct State {
    queues: VecDeque<Arc<Queue>>,
    idle_lanes: usize,
    is_closed: bool,
}

impl ReadyQueues {
    pub fn join(&self, queue: Arc<Queue>) {
        let mut state = self.state.lock();
        state.queues.push_back(queue);
        self.note_crowding(&state);
        drop(state);
        self.has_work.notify_one();
    }

    /// Whether a queue is waiting and no lane is free for it.
    pub fn is_crowded(&self) -> bool {
        self.is_crowded.load(Ordering::Relaxed)
    }

    pub fn next(&self) -> Option<Arc<Queue>> {
        let mut state = self.state.lock();
        state.idle_lanes += 1;
        while state.queues.is_empty() && !state.is_closed {
            self.has_work.wait(&mut state);
        }
        state.idle_lanes -= 1;
        let queue = state.queues.pop_front();
        self.note_crowding(&state);
        queue
    }

    fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_work.notify_all();
    }

    fn note_crowding(&self, state: &State) {
        self.is_crowded.store(state.queues.len() > state.idle_lanes, Ordering::Relaxed);
    }
}

use std::collections::VecDeque;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};

use super::Queue;
use super::runner::Runner;

/// How many queues a device serves at once. Others take turns with them.
const LANES: usize = 8;

/// A device's lanes, each on a thread of its own, and the queues in line for one.
#[derive(Default)]
pub struct Lanes {
    state: Mutex<State>,
    has_work: Condvar,
    is_crowded: AtomicBool,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

#[derive(Default)]
struct State {
    line: VecDeque<Arc<Queue>>,
    idle_lanes: usize,
    is_stopped: bool,
}

impl Lanes {
    pub fn start(device: &remgpu_engine::Device) -> Result<Arc<Self>, Box<dyn Error>> {
        let lanes = Arc::new(Self::default());
        let start_one = |_| -> Result<(), Box<dyn Error>> {
            let runner = Runner::new(device.lane()?, lanes.clone());
            let thread =
                thread::Builder::new().name("remgpu-lane".into()).spawn(|| runner.run())?;
            lanes.threads.lock().push(thread);
            Ok(())
        };
        (0..LANES).try_for_each(start_one).inspect_err(|_| lanes.stop())?;
        Ok(lanes)
    }

    /// Ends the threads once the line is empty, and waits for them: a thread that is still
    /// destroying its stream when the process exits crashes in the driver.
    pub fn stop(&self) {
        self.state.lock().is_stopped = true;
        self.has_work.notify_all();
        self.threads.lock().drain(..).for_each(|thread| drop(thread.join()));
    }

    pub(super) fn line_up(&self, queue: Arc<Queue>) {
        let mut state = self.state.lock();
        state.line.push_back(queue);
        self.note_crowding(&state);
        drop(state);
        self.has_work.notify_one();
    }

    /// Whether a queue is waiting and no lane is free for it.
    pub(super) fn is_crowded(&self) -> bool {
        self.is_crowded.load(Ordering::Relaxed)
    }

    pub(super) fn next(&self) -> Option<Arc<Queue>> {
        let mut state = self.state.lock();
        state.idle_lanes += 1;
        while state.line.is_empty() && !state.is_stopped {
            self.has_work.wait(&mut state);
        }
        state.idle_lanes -= 1;
        let queue = state.line.pop_front();
        self.note_crowding(&state);
        queue
    }

    fn note_crowding(&self, state: &State) {
        self.is_crowded.store(state.line.len() > state.idle_lanes, Ordering::Relaxed);
    }
}

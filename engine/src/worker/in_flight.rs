//! The kernels that a worker may be running, which a fault is blamed on.

use parking_lot::Mutex;

use super::messages::STREAMS;
use crate::error::{Error, error};
use crate::program::Kernel;

/// An error travels in a header, whose size is limited.
const MOST_NAMES: usize = 8;
const NAME_LETTERS: usize = 100;

#[derive(Default)]
pub(super) struct InFlight(Mutex<State>);

#[derive(Default)]
struct State {
    /// Whether any kernel has run. A stray write can bring the worker down long after.
    has_launched: bool,
    /// By stream: the different kernels launched since it was last seen to be idle, latest last.
    names: [Vec<String>; STREAMS],
}

impl InFlight {
    pub fn add(&self, stream: usize, kernel: &Kernel) {
        let name = &kernel.signature().name;
        let mut state = self.0.lock();
        state.has_launched = true;
        let names = &mut state.names[stream];
        if !names.contains(name) {
            if names.len() == MOST_NAMES {
                names.remove(0);
            }
            names.push(name.clone());
        }
    }

    /// The stream has finished its work without a fault.
    pub fn clear(&self, stream: usize) {
        self.0.lock().names[stream].clear();
    }

    /// The error for a fault with this cause, unless no client's kernel has ever run.
    pub fn blame(&self, cause: &str) -> Option<Error> {
        let state = self.0.lock();
        let mut names: Vec<_> = state.names.iter().flatten().map(|name| shortened(name)).collect();
        names.sort();
        names.dedup();
        names.truncate(MOST_NAMES);
        let kernels = names.join(", ");
        let culprit = match names.len() {
            0 => "a kernel".into(),
            1 => format!("the kernel {kernels}"),
            _ => format!("one of the kernels {kernels}"),
        };
        state.has_launched.then(|| {
            error!(KernelFault, "{culprit} faulted, which has ended its context: {cause}", kernels)
        })
    }
}

fn shortened(name: &str) -> String {
    format!("{name:.NAME_LETTERS$}").replace(char::is_control, " ")
}

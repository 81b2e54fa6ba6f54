//! A bounded cache of kernels for the programs that have taken the interpreter much time.
//!
//! No request waits for one. A thread of its own compiles them one at a time, and pauses after
//! each, because loading a kernel can stall the device and a tenant can think of programs without end.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::array::{Pass, Program};
use crate::error::Result;

const MOST_KERNELS: usize = 256;
const MOST_CANDIDATES: usize = 4096;
/// In additions: what any launch counts for, and what earns a kernel.
const LAUNCH_WORK: f64 = 1e6;
const HOT_WORK: f64 = 2.5e8;
const PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq)]
enum Policy {
    Never,
    WhenHot,
    /// For tests: at its first use, which waits.
    Always,
}

static CHOSEN: LazyLock<Option<Policy>> =
    LazyLock::new(|| match env::var("REMGPU_COMPILE_EXPRESSIONS").as_deref() {
        Ok("never") => Some(Policy::Never),
        Ok("always") => Some(Policy::Always),
        _ => None,
    });

pub(crate) struct HotKernels<K> {
    policy: Policy,
    state: Mutex<State<K>>,
}

struct State<K> {
    /// Each with the time of its last use. Work that is in flight holds its own reference.
    kernels: HashMap<Program, (Arc<K>, Instant)>,
    /// The work that each has done in the interpreter.
    candidates: HashMap<Program, f64>,
    is_compiling: bool,
}

impl<K: Send + Sync + 'static> HotKernels<K> {
    /// Without `is_wanted` it compiles nothing, unless the environment says so.
    pub fn new(is_wanted: bool) -> Arc<Self> {
        let usual = if is_wanted { Policy::WhenHot } else { Policy::Never };
        let state = State {
            kernels: HashMap::default(),
            candidates: HashMap::default(),
            is_compiling: false,
        };
        Arc::new(Self { policy: CHOSEN.unwrap_or(usual), state: Mutex::new(state) })
    }

    /// The kernel for a pass that is about to run this many times, if it has one.
    pub fn get(
        self: &Arc<Self>,
        pass: &Pass,
        runs: u64,
        compile: impl FnOnce(&Program) -> Result<K> + Send + 'static,
    ) -> Result<Option<Arc<K>>> {
        let program = &pass.program;
        let mut state = self.state.lock();
        if let Some((kernel, last_use)) = state.kernels.get_mut(program) {
            *last_use = Instant::now();
            return Ok(Some(kernel.clone()));
        }
        match self.policy {
            Policy::Never => {}
            Policy::Always => {
                drop(state);
                return compile(program).map(|kernel| Some(self.keep(program.clone(), kernel)));
            }
            Policy::WhenHot => {
                let work = runs as f64 * pass.work().max(LAUNCH_WORK);
                if state.heat(program, work) && !state.is_compiling {
                    state.is_compiling = self.start(program.clone(), compile);
                }
            }
        }
        Ok(None)
    }

    /// Returns whether a thread has started.
    fn start(
        self: &Arc<Self>,
        program: Program,
        compile: impl FnOnce(&Program) -> Result<K> + Send + 'static,
    ) -> bool {
        let cache = self.clone();
        let work = move || {
            match compile(&program) {
                Ok(kernel) => drop(cache.keep(program.clone(), kernel)),
                Err(error) => tracing::warn!(%error, "an expression stays in the interpreter"),
            }
            thread::sleep(PAUSE);
            let mut state = cache.state.lock();
            state.candidates.remove(&program);
            state.is_compiling = false;
        };
        thread::Builder::new().name("remgpu-build".into()).spawn(work).is_ok()
    }

    fn keep(&self, program: Program, kernel: K) -> Arc<K> {
        let kernel = Arc::new(kernel);
        let mut state = self.state.lock();
        let oldest = (state.kernels.len() >= MOST_KERNELS)
            .then(|| state.kernels.iter().min_by_key(|(_, (_, last_use))| *last_use))
            .flatten()
            .map(|(program, _)| program.clone());
        let evicted = oldest.and_then(|program| state.kernels.remove(&program));
        state.kernels.insert(program, (kernel.clone(), Instant::now()));
        // Unloading calls the driver, and so must not hold up the lanes.
        drop(state);
        drop(evicted);
        kernel
    }
}

impl<K> State<K> {
    /// Counts work, and returns whether the program is worth a kernel. None is at its first use.
    fn heat(&mut self, program: &Program, work: f64) -> bool {
        if let Some(done) = self.candidates.get_mut(program) {
            *done += work;
            return *done >= HOT_WORK;
        }
        if self.candidates.len() == MOST_CANDIDATES {
            self.candidates.clear();
        }
        self.candidates.insert(program.clone(), work);
        false
    }
}

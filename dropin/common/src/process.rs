//! Being a good guest in a program's process: messages, panics and its exit.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use remgpu_client::raw;

/// How long an exit waits for servers to free the program's memory. After that, leases do.
const TIME_TO_CLOSE: Duration = Duration::from_secs(3);

/// Writes one line to standard error. A server's text cannot add lines or steer the terminal.
pub fn say(message: impl Display) {
    let line = format!("remgpu: {message}").replace(char::is_control, " ") + "\n";
    // A program may have closed its standard error.
    let _ = io::stderr().write_all(line.as_bytes());
}

/// As [`say`], unless it has been said before.
pub fn say_once(message: impl Display) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let message = message.to_string();
    // A forked child may have inherited the lock held, and then only repeats itself.
    if SAID.try_lock().is_none_or(|mut said| said.insert(message.clone())) {
        say(message);
    }
}

/// Runs the body of an exported function. `None` stands for a panic, which has been reported.
pub fn contained<T>(function: &str, body: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    outcome.inspect_err(|_| say_once(format_args!("{function} met a fault in remgpu"))).ok()
}

/// Has the process close its contexts when it exits, so that their memory returns at once.
#[allow(unsafe_code)]
pub fn close_contexts_at_exit() {
    extern "C" fn close() {
        // The exiting thread's own thread-local values are gone by now.
        let closing =
            thread::Builder::new().spawn(|| raw::wait(raw::close_all(), TIME_TO_CLOSE, || Err(())));
        drop(closing.map(thread::JoinHandle::join));
    }
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handler does not unwind, and glibc runs it before it unloads this library.
        unsafe { libc::atexit(close) };
    });
}

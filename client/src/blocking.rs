//! Waiting for calls without an executor.

/// The blocking form of every call: `.wait()` in place of `.await`.
///
/// ```
/// use remgpu_client::{Blocking, Client, Device};
///
/// # let server = remgpu_server::Server::start(Default::default())?;
/// # let url = format!("http://{}", server.address());
/// let gpu = Client::connect(&url).wait()?.context(Device::Best).wait()?;
/// let x = gpu.upload(&[1.0, -7.0, 3.0]).wait()?;
/// assert_eq!(gpu.iamax(&x).wait()?, Some(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Blocking: Future + Sized {
    /// Blocks this thread until the call is done. In async code, use `.await`.
    fn wait(self) -> Self::Output {
        // A Tokio task that has spent its budget must yield before it is woken, and this cannot yield.
        pollster::block_on(tokio::task::coop::unconstrained(self))
    }
}

impl<T, F: Future<Output = crate::Result<T>>> Blocking for F {}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use tokio::sync::Mutex;

    use super::Blocking;

    #[test]
    fn waiting_inside_a_tokio_task_outlasts_its_budget() {
        let (done, outcome) = mpsc::channel();
        thread::spawn(move || {
            let count = Mutex::new(0);
            let increment = || async {
                *count.lock().await += 1;
                crate::Result::Ok(())
            };
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            runtime.block_on(async { (0..1000).for_each(|_| increment().wait().unwrap()) });
            done.send(count.into_inner())
        });
        assert_eq!(outcome.recv_timeout(Duration::from_secs(20)), Ok(1000));
    }
}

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
        pollster::block_on(self)
    }
}

impl<T, F: Future<Output = crate::Result<T>>> Blocking for F {}

//! Workers: processes that run one context's work, so that nothing its kernels do can reach
//! another's.
//!
//! The server keeps the handles, checks and queues. It sees a worker as one more backend
//! (`remote`), and sends it checked tasks, which it runs on a real one (`serve`). Whatever comes
//! back is bounded, and is never used as an address or loaded as code.

mod guest_link;
mod helper;
mod in_flight;
mod launcher;
mod link;
mod messages;
mod parking;
mod printed;
mod process;
mod remote;
mod remote_stream;
mod runner;
mod serve;
mod watchdog;

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use guest_link::GuestLink;
pub use helper::run_worker;
pub use launcher::{Launcher, LauncherSettings};
use link::Link;
use messages::Call;
use parking::Parkable;
pub use parking::ParkedWorker;
use parking_lot::Mutex;
use printed::Output;
pub use printed::Printed;
use watchdog::TimeLimit;

use crate::description::{Description, DeviceKind};
use crate::device::Device;
use crate::error::{Error, Result, error};
use crate::image::ImageFormat;
use crate::program::{Binary, Build, Program, Signature, Source};
use crate::telemetry;

/// The most of a compiler's log that is kept.
const LOG_BYTES: usize = 256 << 10;
/// The most that the names and parameters of one program's kernels may take.
const SIGNATURE_BYTES: usize = 1 << 20;

/// A running worker. Dropping it ends the process.
pub struct Worker {
    link: Arc<Link>,
    output: Arc<Output>,
    device: Device,
    description: Arc<Description>,
    image_formats: Vec<ImageFormat>,
    programs_so_far: AtomicU64,
    parkable: Option<Parkable>,
    guest: Mutex<Option<(UnixStream, GuestLink)>>,
}

impl Worker {
    /// How many lanes its device can make.
    pub const LANES: usize = messages::STREAMS;

    /// The device, as reached through this worker.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.link.process.pid()
    }

    /// The formats in which it can make images.
    pub fn image_formats(&self) -> &[ImageFormat] {
        &self.image_formats
    }

    /// Compiles a program, and loads it if that succeeds. The worker is ended if it overruns.
    pub fn build(
        &self,
        source: &Source,
        timeout: Duration,
    ) -> Result<(Build, Option<Arc<Program>>)> {
        let number = self.programs_so_far.fetch_add(1, Ordering::Relaxed);
        let mut build: Build =
            self.link.call(&Call::Build(number, source.clone()), TimeLimit::Build(timeout))?;
        build.log = build.log[..build.log.floor_char_boundary(LOG_BYTES)].into();
        let checked = build.binary.as_ref().map_or(Ok(()), check_signatures);
        checked.inspect_err(|_| self.link.call_later(Call::Unload(number)))?;
        let program = build.binary.as_ref().map(|binary| self.program(number, binary));
        Ok((build, program))
    }

    /// Loads what this worker or another on the same device has built.
    pub fn load(&self, binary: &Binary, timeout: Duration) -> Result<Arc<Program>> {
        check_signatures(binary)?;
        let number = self.programs_so_far.fetch_add(1, Ordering::Relaxed);
        self.link.call::<()>(&Call::Load(number, binary.clone()), TimeLimit::Build(timeout))?;
        Ok(self.program(number, binary))
    }

    /// The socket of a guest's orders and reports, and its link. There is one of each.
    pub fn take_guest(&self) -> Option<(UnixStream, GuestLink)> {
        self.guest.lock().take()
    }

    /// How much of the device it holds, as the driver or the kernel tells. May block.
    pub fn bytes_held(&self) -> Option<u64> {
        match self.description.kind {
            DeviceKind::Cpu => self.link.process.resident_bytes(),
            _ => telemetry::bytes_held(self.description.uuid?, self.pid()),
        }
    }

    /// What its kernels have printed after the first `offset` bytes. That includes the text of every
    /// launch that is known to have finished. Never blocks.
    pub fn printed_since(&self, offset: u64) -> Option<Printed> {
        self.output.since(offset)
    }

    /// Ends its whole process group. Its calls fail from now on.
    pub fn kill(&self) {
        self.link.process.end(error!(WorkerCrashed, "the worker has been ended"));
    }

    /// Why it has ended, or is ending.
    pub fn fate(&self) -> Option<Error> {
        self.link.process.fate()
    }

    /// Calls `report` with its fate once the process is gone and the device has its memory back.
    pub fn when_gone(&self, report: impl FnOnce(Error) + Send + 'static) {
        self.link.process.when_gone(Box::new(report));
    }

    fn program(&self, number: u64, binary: &Binary) -> Arc<Program> {
        let link = self.link.clone();
        let unload = Box::new(move |number| link.call_later(Call::Unload(number)));
        Arc::new(Program {
            number,
            kernels: binary.kernels.clone(),
            may_print: binary.may_print,
            device: self.description.clone(),
            unload,
        })
    }
}

fn check_signatures(binary: &Binary) -> Result<()> {
    let requested: usize = binary.kernels.iter().map(Signature::size_bytes).sum();
    let limit = SIGNATURE_BYTES;
    if requested <= limit {
        return Ok(());
    }
    Err(error!(
        LimitExceeded,
        "the signatures of a program's kernels may take {limit} bytes, and these take {requested}",
        limit,
        requested
    ))
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

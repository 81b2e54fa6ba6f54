//! Which server and device a command works on.

use std::time::Duration;

use anyhow::Result;
use remgpu_client::{
    Backend, BlasImplementation, Blocking, Client, Context, ContextOptions, Device,
};

const DEFAULT_SERVER: &str = "http://127.0.0.1:50051";

#[derive(clap::Args)]
pub struct DeviceArgs {
    /// INDEX, cuda, opencl or cpu [default: the first GPU, else the CPU]
    #[arg(long, value_parser = parse_device)]
    device: Option<Device>,
    /// Whose code runs BLAS routines [default: auto where the device offers it]
    #[arg(long, value_name = "IMPLEMENTATION")]
    blas: Option<Implementation>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Implementation {
    /// The fastest that honours remgpu's contract for edge cases
    Auto,
    /// cuBLAS for every routine
    Vendor,
}

fn parse_device(text: &str) -> Result<Device, &'static str> {
    match text.to_lowercase().as_str() {
        "cuda" => Ok(Device::First(Backend::Cuda)),
        "opencl" => Ok(Device::First(Backend::Opencl)),
        "cpu" => Ok(Device::First(Backend::Cpu)),
        index => index.parse().map(Device::Index).map_err(|_| "give an index, cuda, opencl or cpu"),
    }
}

impl DeviceArgs {
    pub fn options(&self) -> ContextOptions {
        self.options_on(self.device.unwrap_or_default())
    }

    /// For work that only one backend can do.
    pub fn options_or(&self, backend: Backend) -> ContextOptions {
        self.options_on(self.device.unwrap_or(Device::First(backend)))
    }

    fn options_on(&self, device: Device) -> ContextOptions {
        ContextOptions::new(device).blas(match self.blas {
            None => BlasImplementation::Unspecified,
            Some(Implementation::Auto) => BlasImplementation::Auto,
            Some(Implementation::Vendor) => BlasImplementation::Vendor,
        })
    }

    pub fn with_context<T>(
        &self,
        server: Option<&str>,
        work: impl FnOnce(&Context) -> Result<T>,
    ) -> Result<T> {
        with_context(server, self.options(), work)
    }
}

/// Runs `work` in a new context, and closes that however the work ends.
pub fn with_context<T>(
    server: Option<&str>,
    options: ContextOptions,
    work: impl FnOnce(&Context) -> Result<T>,
) -> Result<T> {
    let gpu = connect(server)?.context(options).wait()?;
    let outcome = work(&gpu);
    // The result stands either way, and the lease frees a context that was not closed.
    let _ = gpu.close().wait();
    outcome
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let parsed = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    parsed.ok_or("give a number of seconds, such as 30 or 0.5")
}

pub fn connect(server: Option<&str>) -> Result<Client> {
    Ok(Client::connect(server.unwrap_or(DEFAULT_SERVER)).wait()?)
}

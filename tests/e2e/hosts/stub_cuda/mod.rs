//! Stand-ins for NVIDIA's libraries, written from their public API documentation. They show which
//! calls the server makes and how it takes the answers. They compute next to nothing.
//!
//! `settings.h` says how a test steers them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;

use remgpu_client::proto::v1;
use remgpu_client::{Backend, Client, ContextOptions, Device};
use tempfile::TempDir;

use super::compile;
use crate::support::{Server, ok, remgpu};

/// Statuses of the driver.
pub const OUT_OF_MEMORY: i64 = 2;

/// A folder of libraries, for `LD_LIBRARY_PATH`.
pub struct StubHost(TempDir);

impl StubHost {
    /// With the NVRTC and cuBLAS of CUDA 13.
    pub fn new() -> Self {
        Self::with_toolkits(&[13])
    }

    /// With the NVRTC and cuBLAS of each major version, as its release x.1. The first is the default.
    pub fn with_toolkits(majors: &[u32]) -> Self {
        let host = Self(tempfile::tempdir().unwrap());
        fs::create_dir(host.path("settings")).unwrap();
        fs::write(host.path("settings.h"), include_str!("settings.h")).unwrap();
        fs::write(host.path("guests.c"), include_str!("guests.c")).unwrap();
        let settings = format!("-DSETTINGS={:?}", host.path("settings"));
        let plain = [settings.clone()];
        compile(include_str!("driver.c"), &host.path("libcuda.so"), &plain);
        compile(include_str!("nvml.c"), &host.path("libnvidia-ml.so.1"), &plain);
        for (stem, source) in
            [("libnvrtc", include_str!("nvrtc.c")), ("libcublas", include_str!("cublas.c"))]
        {
            for major in majors {
                let options = [settings.clone(), format!("-DMAJOR={major}"), "-DMINOR=1".into()];
                compile(source, &host.path(&format!("{stem}.so.{major}")), &options);
            }
            // Every other name leads to the default, which hides any real library on this host.
            for suffix in ["so", "so.13", "so.12", "so.11"] {
                let name = host.path(&format!("{stem}.{suffix}"));
                if !name.exists() {
                    symlink(format!("{stem}.so.{}", majors[0]), name).unwrap();
                }
            }
        }
        host
    }

    /// With cuDNN too, in a folder that only the configuration names.
    pub fn with_cudnn(self) -> Self {
        fs::create_dir(self.path("cudnn")).unwrap();
        let settings = format!("-DSETTINGS={:?}", self.path("settings"));
        let headers = format!("-I{}", self.0.path().display());
        compile(include_str!("cudnn.c"), &self.path("cudnn/libcudnn.so.9"), &[settings, headers]);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A function's name with a status makes the function fail, and with 0 work again.
    pub fn set(&self, setting: &str, value: i64) -> &Self {
        fs::write(self.path("settings").join(setting), value.to_string()).unwrap();
        self
    }

    /// A server of the card and the CPU. Its state is new, so that the stubs' kernels never reach
    /// the cache that other tests share.
    pub fn serve(&self, arguments: &[&str]) -> Server {
        let mut command = remgpu();
        command.env("LD_LIBRARY_PATH", self.0.path()).env("STUB_CUDA_SERVER", "1");
        command.env("REMGPU__WORKERS__READABLE_PATHS", format!("[{:?}]", self.path("settings")));
        if self.path("cudnn").exists() {
            command
                .env("REMGPU__WORKERS__CUDA_LIBRARY_PATHS", format!("[{:?}]", self.path("cudnn")));
        }
        let arguments = [&["--devices", "cuda,cpu"], arguments].concat();
        Server::start_as(command, Arc::new(tempfile::tempdir().unwrap()), &arguments)
    }
}

pub fn client(server: &Server) -> Client {
    ok(Client::connect(&server.url))
}

/// Options for a context on the card.
pub fn on_card() -> ContextOptions {
    ContextOptions::new(Device::First(Backend::Cuda))
}

/// The card as the server lists it.
#[track_caller]
pub fn card(server: &Server) -> v1::Device {
    let devices = ok(client(server).devices()).devices;
    devices.into_iter().find(|device| device.backend() == Backend::Cuda).expect("it is served")
}

pub fn offers(device: &v1::Device, capability: &str) -> bool {
    device.capabilities.iter().any(|offered| offered == capability)
}

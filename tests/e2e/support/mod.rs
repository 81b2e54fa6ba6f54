//! Servers to test against, and the device under test.

mod fake;
mod proxy;
mod raw;
mod server;
mod shell;
mod shims;
mod teams;

use std::env;
use std::fmt::Debug;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use remgpu_client::{
    Backend, BlasImplementation, Blocking, Client, Context, ContextOptions, Device, ErrorReason,
};

pub use fake::FakeServer;
pub use proxy::Proxy;
pub use raw::{Raw, reason_of};
pub use server::{Server, is_running};
pub use shell::Shell;
pub use shims::{compile_library, remgpu_with_failing_opencl};
pub use teams::{Teams, token_of};

/// A file that the build made. A bundle for another host keeps it beside this executable.
pub fn built(name: &str) -> PathBuf {
    let beside = env::current_exe().unwrap().with_file_name(name);
    if beside.exists() {
        beside
    } else {
        PathBuf::from(env!("CARGO_BIN_EXE_remgpu")).with_file_name(name)
    }
}

/// The `remgpu` command, deaf to the caller's own settings.
pub fn remgpu() -> Command {
    let mut command = Command::new(built("remgpu"));
    command.env_remove("REMGPU_SERVER").env_remove("RUST_LOG");
    command
}

/// Its stdout if it succeeds, and its stderr if not.
pub fn output_of(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub fn device_name() -> String {
    env::var("REMGPU_TEST_DEVICE").unwrap_or("cpu".into())
}

pub fn backend() -> Backend {
    Backend::from_str_name(&format!("BACKEND_{}", device_name().to_uppercase()))
        .expect("cpu, cuda or opencl")
}

pub fn blas() -> BlasImplementation {
    let name = env::var("REMGPU_TEST_BLAS").unwrap_or("auto".into()).to_uppercase();
    BlasImplementation::from_str_name(&format!("BLAS_IMPLEMENTATION_{name}"))
        .expect("auto or vendor")
}

/// Opening fails if the server lacks the device, so a missing GPU never passes.
pub fn shared_options() -> ContextOptions {
    ContextOptions::new(Device::First(backend())).blas(blas())
}

pub fn is_isolated() -> bool {
    env::var_os("REMGPU_TEST_ISOLATED").is_some()
}

pub fn options() -> ContextOptions {
    if is_isolated() { shared_options().isolated() } else { shared_options() }
}

/// The server that tests share.
pub fn shared_url() -> &'static str {
    static URL: LazyLock<String> = LazyLock::new(|| {
        env::var("REMGPU_TEST_SERVER").unwrap_or_else(|_| {
            Box::leak(Box::new(Server::start_with(&["--max-workers", "64"]))).url.clone()
        })
    });
    &URL
}

pub fn context_at(url: &str) -> Context {
    Client::connect(url).wait().unwrap().context(options()).wait().unwrap()
}

pub fn gpu() -> Context {
    context_at(shared_url())
}

/// Waits for a client call that must succeed.
#[track_caller]
pub fn ok<T>(call: impl Future<Output = remgpu_client::Result<T>>) -> T {
    call.wait().unwrap()
}

/// Waits for a client call that must be rejected.
#[track_caller]
pub fn rejection<T: Debug>(call: impl Future<Output = remgpu_client::Result<T>>) -> ErrorReason {
    let error = call.wait().unwrap_err();
    error.reason().unwrap_or_else(|| panic!("{error}"))
}

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(90), "still waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn random_bytes(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

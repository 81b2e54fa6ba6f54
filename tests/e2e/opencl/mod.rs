//! Unmodified OpenCL programs, through the client driver. The C programs here check themselves.
//!
//! The driver must have been built beside the command: `cargo build --workspace` does that.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use remgpu_client::{Backend, Client, UsageQuery};
use tempfile::TempDir;

use crate::support::{Proxy, Server, Teams, built, eventually, ok, output_of, remgpu};
use crate::support::{shared_url, token_of};

const DRIVER: &str = "libremgpu_opencl.so";

/// A C program, compiled in a directory of its own.
struct Program(TempDir);

macro_rules! program {
    ($name:literal) => {
        Program::new(include_str!($name))
    };
}

impl Program {
    fn new(source: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("check.h"), include_str!("check.h")).unwrap();
        fs::write(home.path().join("test.c"), source).unwrap();
        let mut compiler = Command::new("cc");
        compiler.args(["-o", "test", "test.c", "-pthread", "-lOpenCL"]).current_dir(home.path());
        output_of(&mut compiler).unwrap();
        Self(home)
    }

    fn command(&self, url: &str) -> Command {
        let mut command = run(url, self.0.path().join("test"));
        command.current_dir(self.0.path());
        command
    }

    /// What it prints.
    #[track_caller]
    fn passes(&self, url: &str, arguments: &[&str]) -> String {
        output_of(self.command(url).args(arguments)).unwrap()
    }
}

fn run(url: &str, program: impl AsRef<Path>) -> Command {
    let mut command = remgpu();
    command.args(["--server", url, "run", "--label", "program=test", "--"]).arg(program.as_ref());
    command
}

/// What it says on standard error, once it has passed.
#[track_caller]
fn complaints(command: &mut Command) -> Vec<String> {
    let output = command.output().unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    text.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn buffers() {
    program!("buffers.c").passes(shared_url(), &[]);
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn images() {
    program!("images.c").passes(shared_url(), &[]);
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn events() {
    program!("events.c").passes(shared_url(), &[]);
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn programs() {
    assert_eq!(program!("programs.c").passes(shared_url(), &[]), "printed 3\n");
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn a_fault_a_fork_and_cut_connections_are_survived() {
    let program = program!("servers.c");
    let said = complaints(program.command(shared_url()).arg("fault"));
    assert!(matches!(&said[..], [line] if line.ends_with("[KERNEL_FAULT]")), "{said:?}");
    let said = complaints(program.command(shared_url()).arg("fork"));
    assert!(
        matches!(&said[..], [line] if line.starts_with("remgpu: clCreateBuffer: ")),
        "{said:?}"
    );

    let proxy = Proxy::start(shared_url(), 12_000..30_000);
    program.passes(&proxy.url, &["2000"]);
    assert!(proxy.cuts() >= 3, "{} cuts", proxy.cuts());
}

#[test]
#[ignore = "needs OpenCL, its headers and a C compiler"]
fn a_program_is_a_tenant_with_quotas_and_usage() {
    let teams = Teams::start("[tenants.ann]\nquota = { device_memory = '1 GiB' }");
    let program = program!("servers.c");
    let as_ann = |case| {
        complaints(
            program.command(&teams.server.url).arg(case).env("REMGPU_TOKEN", token_of("ann")),
        )
    };
    let stranger = output_of(program.command(&teams.server.url).arg("10")).unwrap_err();
    assert!(stranger.contains("[UNAUTHENTICATED]"), "{stranger}");
    assert!(as_ann("quota")[0].ends_with("[QUOTA_EXCEEDED]"));
    assert_eq!(as_ann("10"), [""; 0]);
    assert_eq!(teams.used("ann", "contexts"), 0);
    eventually("the work is booked", || {
        let rows = ok(teams.client("ann").usage(UsageQuery::default().by_label("program"))).rows;
        rows.iter().any(|row| row.labels["program"] == "test" && row.device_seconds() > 0.0)
    });
}

#[test]
#[ignore = "needs PoCL, OpenCL's headers and a C compiler"]
fn memory_follows_commands_between_two_devices() {
    let mut command = remgpu();
    command.env("POCL_DEVICES", "pthread pthread");
    let server = Server::start_as(command, Server::new_home(), &[]);
    program!("servers.c").passes(&server.url, &["two-devices"]);
}

/// A directory for the loader that has this machine's drivers and remgpu's.
fn installed() -> TempDir {
    let vendors = tempfile::tempdir().unwrap();
    for entry in fs::read_dir("/etc/OpenCL/vendors").unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), vendors.path().join(entry.file_name())).unwrap();
    }
    fs::write(vendors.path().join("remgpu.icd"), built(DRIVER).to_str().unwrap()).unwrap();
    vendors
}

#[test]
#[ignore = "needs OpenCL and clinfo"]
fn an_installed_driver_appears_with_a_server_and_is_never_served() {
    let vendors = installed();
    let clinfo = |url: &str| {
        let mut command = Command::new("clinfo");
        command.env("OCL_ICD_VENDORS", vendors.path()).env("REMGPU_SERVER", url);
        output_of(command.arg("--list")).unwrap()
    };
    assert!(clinfo(shared_url()).contains(": remgpu\n"));
    assert!(!clinfo("").contains(": remgpu\n"));

    let mut command = remgpu();
    command.env("OCL_ICD_VENDORS", vendors.path()).env("REMGPU_SERVER", shared_url());
    let server = Server::start_as(command, Server::new_home(), &[]);
    let names = |url| {
        let platforms = ok(ok(Client::connect(url)).platforms()).platforms.into_iter();
        Vec::from_iter(
            platforms.filter(|each| each.backend() == Backend::Opencl).map(|each| each.name),
        )
    };
    assert_eq!(names(&server.url), names(shared_url()));
    let report = output_of(run(&server.url, "clinfo").arg("--raw")).unwrap();
    assert!(report.contains("CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE"), "{report}");
    assert!(!report.contains("error"), "{report}");
}

#[test]
#[ignore = "needs PoCL and piglit"]
fn piglits_tests_of_the_api_pass() {
    let script = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/opencl/piglit.py");
    let mut command = Command::new(script);
    command.arg(built("remgpu")).args(["--only", "^api@"]).env("REMGPU_SERVER", shared_url());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

//! Tests that need other programs. `.ci/run` installs those and runs these.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use remgpu_client::BlasImplementation;
use tempfile::TempDir;

use crate::support::{Server, blas, built, context_at, eventually};

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

/// Debian's libblas-test, unless a bundle brought its own copy.
fn netlib_file(name: &str) -> PathBuf {
    let installed = format!("/usr/lib/{}-linux-gnu/blas/{name}", env::consts::ARCH);
    Some(built(name)).filter(|bundled| bundled.exists()).unwrap_or(installed.into())
}

/// Netlib's programs, linked with a stand-in that sends their calls to a server of their own.
struct Netlib {
    server: Server,
    folder: TempDir,
}

impl Netlib {
    fn start() -> Self {
        let (server, folder) =
            (Server::start_with(&["--grace", "0"]), tempfile::tempdir().unwrap());
        fs::copy(built("libremgpu_netlib.so"), folder.path().join("libblas.so.3")).unwrap();
        Self { server, folder }
    }

    /// They exit with 0 whatever happens, so only what they print tells.
    fn run(&self, name: &str, input: &str) -> String {
        let (folder, url) = (self.folder.path(), &self.server.url);
        fs::write(folder.join("input"), input).unwrap();
        let search =
            env::join_paths([folder.into(), built("remgpu").with_file_name("lib")]).unwrap();
        stdout_of(
            Command::new(netlib_file(name))
                .current_dir(folder)
                .stdin(fs::File::open(folder.join("input")).unwrap())
                .env("LD_LIBRARY_PATH", search)
                .env("REMGPU_SERVER", url)
                .env("REMGPU_DEVICE_INDEX", context_at(url).device().index().to_string())
                .envs((blas() == BlasImplementation::Vendor).then_some(("REMGPU_VENDOR", "1"))),
        )
    }

    fn assert_server_worked(mut self, programs: usize, least_commands: u64) {
        self.server.terminate();
        assert!(self.server.exit_status().success());
        let is_busy = |line: &&serde_json::Value| line["commands"].as_u64() > Some(least_commands);
        eventually("the server has logged each program's work", || {
            self.server.logs().iter().filter(is_busy).count() == programs
        });
    }
}

#[test]
#[ignore = "needs libblas-test, and `cargo build -p remgpu-netlib`"]
fn netlib_level1_programs_pass() {
    let netlib = Netlib::start();
    for (name, passes) in [("xblat1s", 13), ("xblat1d", 13), ("xblat1c", 10), ("xblat1z", 10)] {
        let report = netlib.run(name, "");
        assert!(
            !report.contains("FAIL") && report.matches("PASS").count() == passes,
            "{name}: {report}"
        );
    }
    netlib.assert_server_worked(4, 500);
}

/// Netlib's own settings, less the error exits and the routines that remgpu lacks.
fn netlib_matrix_program_passes(letter: char, level: u8, routines: usize) {
    const OFFERED: &str =
        "GEMV GER GERU GERC SYMV HEMV TRMV TRSV GEMM SYMM HEMM SYRK HERK TRMM TRSM";
    let settings = fs::read_to_string(netlib_file(&format!("{letter}blat{level}.in"))).unwrap();
    let input = settings.lines().map(|line| {
        let is_offered = OFFERED.split(' ').any(|name| line.get(1..6).unwrap_or("").trim() == name);
        match line.contains("TEST ERROR EXITS") {
            true => line.replacen('T', "F", 1) + "\n",
            false if is_offered => format!("{line}\n"),
            false => line.replace("T PUT F", "F PUT F") + "\n",
        }
    });
    let netlib = Netlib::start();
    netlib.run(&format!("xblat{level}{letter}"), &input.collect::<String>());
    let report =
        fs::read_to_string(netlib.folder.path().join(format!("{letter}blat{level}.out"))).unwrap();
    let calls: Vec<u64> = report
        .lines()
        .filter_map(|line| line.split_once("PASSED THE COMPUTATIONAL TESTS ("))
        .map(|(_, rest)| rest.split_whitespace().next().unwrap().parse().unwrap())
        .collect();
    assert!(
        calls.len() == routines && report.contains("END OF TESTS") && !report.contains("**"),
        "{report}"
    );
    // A call is at least two allocations, the routine, a read and two frees.
    netlib.assert_server_worked(1, 5 * calls.iter().sum::<u64>());
}

macro_rules! netlib_matrix_programs {
    ($($name:ident $letter:literal $level:literal $routines:literal,)*) => {$(
        #[test]
        #[ignore = "needs libblas-test, and `cargo build -p remgpu-netlib`"]
        fn $name() {
            netlib_matrix_program_passes($letter, $level, $routines);
        }
    )*};
}

netlib_matrix_programs! {
    xblat2s 's' 2 5, xblat2d 'd' 2 5, xblat2c 'c' 2 6, xblat2z 'z' 2 6,
    xblat3s 's' 3 5, xblat3d 'd' 3 5, xblat3c 'c' 3 7, xblat3z 'z' 3 7,
}

#[test]
#[ignore = "needs grpcurl"]
fn the_readme_walk_through_works() {
    let server = Server::start();
    let section = include_str!("../../README.md").split("## With grpcurl").nth(1).unwrap();
    let script = section.split("```").nth(1).unwrap().trim_start_matches("sh");
    let script = script.replace("127.0.0.1:50051", server.address());
    let printed: String = stdout_of(Command::new("bash").args(["-euo", "pipefail", "-c", &script]))
        .split_whitespace()
        .collect();
    assert!(
        printed.contains("BACKEND_CPU") && printed.contains(r#"{"values":[12,24,36]}"#),
        "{printed}"
    );
    eventually("the context is closed", || {
        server.logs().iter().any(|line| line["reason"] == "CONTEXT_CLOSED")
    });

    let grpcurl = |arguments: &[&str]| {
        Command::new("grpcurl").arg("-plaintext").args(arguments).output().unwrap()
    };
    let services = String::from_utf8(grpcurl(&[server.address(), "list"]).stdout).unwrap();
    assert!(
        services.contains("grpc.health.v1.Health") && services.contains("remgpu.v1.BlasService"),
        "{services}"
    );
    let refusal =
        String::from_utf8(grpcurl(&[server.address(), "remgpu.v1.BlasService/Dot"]).stderr)
            .unwrap();
    assert!(refusal.contains(r#""reason": "MISSING_FIELD""#), "{refusal}");
}

//! Tests that need other programs. `.ci/run` installs those and runs these.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use remgpu_client::BlasImplementation;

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
fn netlib_program(name: &str) -> PathBuf {
    let installed = format!("/usr/lib/{}-linux-gnu/blas/{name}", env::consts::ARCH);
    Some(built(name)).filter(|bundled| bundled.exists()).unwrap_or(installed.into())
}

#[test]
#[ignore = "needs libblas-test, and `cargo build -p remgpu-netlib`"]
fn netlib_level1_programs_pass() {
    let (mut server, libraries) =
        (Server::start_with(&["--grace", "0"]), tempfile::tempdir().unwrap());
    fs::copy(built("libremgpu_netlib.so"), libraries.path().join("libblas.so.3")).unwrap();
    let search =
        env::join_paths([libraries.path().into(), built("remgpu").with_file_name("lib")]).unwrap();
    let index = context_at(&server.url).device().index().to_string();

    for (name, passes) in [("xblat1s", 13), ("xblat1d", 13), ("xblat1c", 10), ("xblat1z", 10)] {
        let mut program = Command::new(netlib_program(name));
        program
            .env("LD_LIBRARY_PATH", &search)
            .env("REMGPU_SERVER", &server.url)
            .env("REMGPU_DEVICE_INDEX", &index);
        program.envs((blas() == BlasImplementation::Vendor).then_some(("REMGPU_VENDOR", "1")));
        // They exit with 0 whatever happens.
        let report = stdout_of(&mut program);
        assert!(
            !report.contains("FAIL") && report.matches("PASS").count() == passes,
            "{name}: {report}"
        );
    }

    server.terminate();
    assert!(server.exit_status().success());
    let busy_contexts =
        || server.logs().iter().filter(|line| line["commands"].as_u64() > Some(500)).count();
    eventually("the server has logged each program's work", || busy_contexts() == 4);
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

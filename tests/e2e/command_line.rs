//! The commands, as a user types them.

use std::collections::HashSet;

use serde_json::Value;

use crate::support::{Server, Shell, backend, device_name, remgpu, shared_url};

#[test]
fn the_demo_starts_its_own_server_and_matches_nist() {
    let output = remgpu().args(["demo", "--device", &device_name()]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    for fitted in ["-3.4822586345", "1.5061872271", "-3.5819179292", "1.8291514646"] {
        assert!(
            printed
                .lines()
                .any(|line| line.split_whitespace().nth(1).is_some_and(|v| v.starts_with(fitted))),
            "{printed}"
        );
    }
}

#[test]
fn devices_are_listed() {
    let shell = Shell::new();
    let listing: Value = serde_json::from_str(&shell.ok("devices --json")).unwrap();
    let device = listing["devices"]
        .as_array()
        .unwrap()
        .iter()
        .find(|d| d["backend"] == backend().as_str_name())
        .unwrap();
    assert!(device["index"].is_u64() && device["supportsDouble"] == true, "{device}");
    assert!(device["totalMemoryBytes"].as_str().unwrap().parse::<u64>().unwrap() > 1 << 20);
    assert!(shell.ok("devices").contains(device["name"].as_str().unwrap()));
}

#[test]
fn every_family_runs() {
    let shell = Shell::new();
    shell.file("x", "3\n-4\n").file("y", "10\n20\n").file("z", "1+2j\n3-1j\n").file("m", "4 1 1 1");
    for (line, expected) in [
        ("dot x y", "-50"),
        ("dot x y --incy -1", "20"),
        ("dot z z", "5-2j"),
        ("dotc z z", "15+0j"),
        ("nrm2 x --dtype float32", "5"),
        ("asum x", "7"),
        ("iamax x", "2"),
        ("iamin x", "1"),
        ("iamax x -n 0", "0"),
        ("axpy x y --alpha -2", "4 28"),
        ("axpy x y --alpha 1 -n 1", "13 20"),
        ("axpy x z --alpha 1j", "1+5j 3-5j"),
        ("scal x --alpha 0.5", "1.5 -2"),
        ("copy x --incx -1", "-4 3"),
        ("swap x y", "10\t3 20\t-4"),
        ("rot x y --cos 0 --sin 1", "10\t-3 20\t4"),
        ("rotm x y --param -1,1,0,1,1", "13\t10 16\t20"),
        ("rotg x", "-5 -1.6666666666666667 -0.6 0.8"),
        ("rotmg m", "3.2 0.8 1.25 0 0 -1 0.25 0"),
    ] {
        assert_eq!(shell.ok(&format!("blas {line}")), expected, "{line}");
    }
}

#[test]
fn mistakes_get_one_clear_message() {
    let shell = Shell::new();
    shell.file("x", "3\n-4\n").file("y", "1\n2\n3\n");
    shell.fails("blas dot x y", "X has 2 elements and Y has 3");
    shell.fails("blas dot x", "dot needs a second file");
    shell.fails("blas scal x", "scal needs --alpha");
    shell.fails("blas nrm2 x --alpha 2", "nrm2 does not take --alpha");
    shell.fails("blas scal x --alpha 1j", "is complex, but the type is float64");
    shell.fails("blas nrm2 x -n 3", "the buffer has 2");
    shell.fails("blas nrm2 absent", "absent: No such file");
    shell.fails("blas nrm2 x --device 99", "there is no device 99");
    shell.fails("blas scal x --alpha 2 --out no/such/dir.npy", "cannot write no/such/dir.npy");
    shell.fails(
        &format!("serve --listen {}", shared_url().trim_start_matches("http://")),
        "cannot listen on",
    );
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    shell.fails(
        &format!("devices --server http://{unused}"),
        &format!("cannot connect to http://{unused}"),
    );
}

#[test]
fn a_wrong_scheme_is_told_the_right_one() {
    let home = Server::new_home();
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    for (name, text) in [
        ("server.pem", made.cert.pem()),
        ("server.key", made.signing_key.serialize_pem()),
        ("remgpu.toml", "tls = { certificate = 'server.pem', key = 'server.key' }".into()),
    ] {
        std::fs::write(home.path().join(name), text).unwrap();
    }
    let with_tls = Server::start_in(home, &["--devices", "cpu", "--config", "remgpu.toml"]);
    let plain = Server::start_with(&["--devices", "cpu"]);
    let shell = Shell::new();
    shell.file("ca.pem", made.cert.pem()).file("x", "1\n");

    for (url, advice) in [
        (format!("http://{}", with_tls.address()), "must start with https://"),
        (with_tls.address().into(), "must start with https://"),
        (format!("https://{}", plain.address()), "must start with http://"),
    ] {
        for line in ["devices", "health --timeout 60", "blas nrm2 x", "job wait some-id"] {
            shell.fails(&format!("{line} --ca-file ca.pem --server {url}"), advice);
        }
        let line = format!("devices --ca-file ca.pem --server {},{url}", plain.url);
        let (_, warnings) = shell.ok_with_warnings(&line);
        assert!(warnings.contains(advice), "{warnings}");
    }

    // The scheme is right here, and must not take the blame.
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    shell.file("ca.pem", stranger.cert.pem());
    let line = format!("devices --ca-file ca.pem --server https://{}", with_tls.address());
    shell.fails(&line, "certificate");
}

#[test]
fn completions_know_the_commands() {
    assert!(Shell::new().ok("completions bash").contains("--incx"));
}

#[test]
fn the_benchmark_checks_and_reports_its_rows() {
    let names = |filter: &str| {
        let line = format!("bench --json --vector-size 1MiB --device {} {filter}", device_name());
        let report: Value = serde_json::from_str(&Shell::new().ok(&line)).unwrap();
        let rows = report["rows"].as_array().unwrap();
        assert!(
            rows.iter()
                .all(|row| row["value"].as_f64().unwrap() > 0.0 && row["baselines"].is_object())
        );
        for row in rows {
            let [lowest, highest] = [0, 1].map(|end| row["spread"][end].as_f64().unwrap());
            assert!((lowest..=highest).contains(&row["value"].as_f64().unwrap()), "{row}");
        }
        rows.iter().map(|row| row["name"].as_str().unwrap().to_owned()).collect::<HashSet<_>>()
    };
    assert_eq!(names("level1/").len(), 48);
    let transfers =
        ["upload", "download", "upload-isolated", "download-isolated", "round-trip-beside-upload"];
    assert_eq!(names("load"), transfers.map(String::from).into());
    assert_eq!(names("sweep/").len(), 3 * 5);
    assert_eq!(names("first-result").len(), 2);
}

#[test]
fn the_benchmark_can_use_a_server_of_its_own() {
    for row in [
        "live-buffers",
        "gemm-bf16",
        "gemm-f64",
        "cg-small",
        "download-shm",
        "upload-tls",
        "unpark/shared",
        "delay/graph/10ms",
        "neighbour-gemm",
    ] {
        let output = remgpu()
            .args(["bench", "--json", "--device", "cpu", "--vector-size", "1MiB", row])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["rows"][0]["name"], row);
    }
}

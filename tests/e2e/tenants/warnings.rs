//! Settings that a server takes, but that are probably not what was meant.

use std::fs;
use std::path::Path;

use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use crate::support::{Server, Teams, eventually, ok, remgpu, token_of};

const ADMIN: &str = "[tenants.ops]\nadmin = true\n";

/// Runs a command that must succeed, and returns its warnings.
fn warnings_of(line: &str, home: &Path, url: &str) -> Vec<String> {
    let mut command = remgpu();
    command.args(line.split(' ')).current_dir(home).env("REMGPU_SERVER", url);
    let output = command.env("REMGPU_TOKEN", token_of("ops")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = String::from_utf8(output.stderr).unwrap();
    lines.lines().filter_map(|line| Some(line.strip_prefix("warning: ")?.into())).collect()
}

fn keys(warnings: &[String]) -> Vec<&str> {
    warnings.iter().map(|warning| warning.split_once(": ").unwrap().0).collect()
}

fn until_logged(server: &Server, warnings: &[String]) {
    for warning in warnings {
        let is_it =
            |line: &serde_json::Value| line["level"] == "WARN" && line["message"] == **warning;
        eventually(warning, || server.logs().iter().any(is_it));
    }
}

fn write_certificate(home: &Path, [from, until]: [i32; 2]) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.not_before = date_time_ymd(from, 1, 1);
    params.not_after = date_time_ymd(until, 1, 1);
    fs::write(home.join("server.pem"), params.self_signed(&key).unwrap().pem()).unwrap();
    fs::write(home.join("server.key"), key.serialize_pem()).unwrap();
}

#[test]
fn doubtful_values_are_named_by_the_check_and_at_the_start() {
    let home = Server::new_home();
    write_certificate(home.path(), [2000, 2001]);
    let teams = Teams::start_in(
        home.clone(),
        "devices = ['cpu', 'cuda:70']\nhost_memory = 64\n\
         [tls]\ncertificate = 'server.pem'\nkey = 'server.key'\n\
         [tenants.ops]\ndevices = ['cpu:1']\nquota = { device_memory = 60, pinned_memory = 0 }",
    );
    let warnings = warnings_of("config check remgpu.toml", home.path(), "");
    assert_eq!(
        keys(&warnings),
        [
            "host_memory",
            "tenants.ops.quota.device_memory",
            "tls.certificate",
            "devices",
            "tenants.ops.devices"
        ]
    );
    for (warning, words) in warnings.iter().zip(["64 bytes", "\"60 GiB\"", "2001", "cuda:70"]) {
        assert!(warning.contains(words), "{warning}");
    }
    until_logged(&teams.server, &warnings);
}

#[test]
fn a_reload_tells_the_admin_what_is_doubtful_and_what_takes_a_restart() {
    let home = Server::new_home();
    let teams = Teams::start_in(home.clone(), &format!("[workers]\nmax = 4\nwarm = 0\n{ADMIN}"));
    let reload = || warnings_of("admin reload", home.path(), &teams.server.url);
    assert_eq!(reload(), [""; 0]);

    teams.rewrite(&format!(
        "max_connections = 9\n[workers]\nwarm = 0\n{ADMIN}devices = ['cuda:70']\nquota.device_memory = 60\n[tenants.zoe]"
    ));
    let warnings = reload();
    assert_eq!(
        keys(&warnings),
        [
            "max_connections",
            "workers.max",
            "tenants.ops.quota.device_memory",
            "tenants.ops.devices"
        ]
    );
    assert!(warnings[0].contains("restart"), "{warnings:?}");
    until_logged(&teams.server, &warnings);
    let quotas = ok(teams.client("ops").tenants()).tenants.remove(0).quotas;
    assert_eq!(quotas[0].limit, Some(60));
    assert_eq!(reload(), warnings, "the restart is still due");
    assert_eq!(ok(teams.client("zoe").server_info()).config_warnings, [""; 0], "she is no admin");
}

#[test]
fn a_reloaded_certificate_that_is_not_valid_today_is_named() {
    let home = Server::new_home();
    write_certificate(home.path(), [2000, 4000]);
    let user = rustix::process::getuid().as_raw();
    let tls = "[tls]\ncertificate = 'server.pem'\nkey = 'server.key'";
    let teams = Teams::start_in(
        home.clone(),
        &format!("unix_socket = 'socket'\n{tls}\n{ADMIN}unix_users = [{user}]"),
    );
    let socket = format!("unix://{}", teams.server.path("socket").display());
    let reload = || warnings_of("admin reload", home.path(), &socket);
    assert_eq!(reload(), [""; 0]);
    for (years, words) in [([2000, 2001], "expired"), ([3999, 4000], "not valid until")] {
        write_certificate(home.path(), years);
        let warnings = reload();
        assert_eq!(keys(&warnings), ["tls.certificate"]);
        assert!(warnings[0].contains(words), "{warnings:?}");
    }
}

#[test]
fn the_check_names_a_tenant_that_could_crowd_out_the_others() {
    let home = tempfile::tempdir().unwrap();
    let check = |config: &str| {
        fs::write(home.path().join("remgpu.toml"), config).unwrap();
        warnings_of("config check remgpu.toml", home.path(), "")
    };
    let ann = "[tenants.ann]\nunix_users = [1]\n";
    let bob = "[tenants.bob]\nunix_users = [2]\nquota = { contexts = 8, connections = 100 }\n";
    assert_eq!(check(ann), [""; 0], "a lone tenant has nobody to crowd out");

    let warnings = check(&format!("{ann}{bob}"));
    assert_eq!(keys(&warnings), ["tenants.ann.quota"]);
    assert!(warnings[0].contains("workers, connections, contexts"), "{warnings:?}");

    let quota = "quota = { contexts = 32, connections = 100, workers = 16 }\n";
    let warnings = check(&format!("{ann}{quota}{bob}"));
    assert!(warnings.len() == 1 && warnings[0].contains("server's workers;"), "{warnings:?}");
    assert_eq!(check(&format!("workers.max = 17\n{ann}{quota}{bob}")), [""; 0]);
}

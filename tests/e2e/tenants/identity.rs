use std::fs;
use std::process::Command;

use remgpu_client::{Blocking, ErrorReason};
use rustix::process::Signal;

use crate::support::{Server, Teams, built, eventually, ok, rejection, remgpu, token_of};

#[test]
fn a_reload_revokes_open_streams_and_disturbs_nobody_else() {
    let teams = Teams::start("[tenants.ann]\nadmin = true\n[tenants.bob]");
    let (ann, [stays, goes]) =
        (teams.client("ann"), ["ann", "bob"].map(|name| teams.context(name)));
    let (kept, lost) = (ok(stays.upload(&[1.0f32])), ok(goes.upload(&[2.0f32])));

    for (bad, cause) in
        [("[tenants.ann]\nweight = 0", "line 3: tenants.ann.weight"), ("", "would let anyone in")]
    {
        teams.rewrite(bad);
        let refusal = ann.reload_config().wait().unwrap_err();
        assert!(
            refusal.reason() == Some(ErrorReason::InvalidConfig)
                && refusal.to_string().contains(cause),
            "{refusal}"
        );
        assert_eq!(ok(goes.asum(&lost)), 2.0);
    }

    teams.rewrite("[tenants.ann]\n[tenants.ann.quota]\nhandles = 1\n[tenants.cat]");
    teams.server.signal(Signal::HUP);
    eventually("the new tenant is in", || teams.client("cat").devices().wait().is_ok());
    assert_eq!(rejection(goes.asum(&lost)), ErrorReason::Unauthenticated);
    assert_eq!(ok(stays.asum(&kept)), 1.0);
    assert_eq!(rejection(stays.zeros::<f32>(1)), ErrorReason::QuotaExceeded);
    assert_eq!(rejection(ann.reload_config()), ErrorReason::PermissionDenied);

    // With no signal at all.
    teams.rewrite("[tenants.dog]");
    eventually("the file is noticed", || teams.client("dog").devices().wait().is_ok());
}

#[test]
fn secrets_stay_out_of_the_most_detailed_logs() {
    let home = Server::new_home();
    fs::write(home.path().join("log-level"), "trace").unwrap();
    let mut teams = Teams::start_in(home, "[tenants.ann]");
    let gpu = teams.context("ann");
    assert_eq!(rejection(gpu.zeros::<f32>(usize::MAX)), ErrorReason::SizeOverflow);
    assert_eq!(rejection(teams.client("intruder").devices()), ErrorReason::Unauthenticated);
    let id = gpu.id().to_owned();
    ok(gpu.close());
    teams.server.terminate();
    teams.server.exit_status();
    let logs = || serde_json::to_string(&teams.server.logs()).unwrap();
    eventually("the logs are whole", || logs().contains("\"stopped\""));
    assert!(logs().contains("TRACE") && !logs().contains(&token_of("")) && !logs().contains(&id));
}

#[test]
fn a_network_address_needs_tenants_and_tls_or_the_operators_word() {
    let home = Server::new_home();
    fs::write(
        home.path().join("c.toml"),
        format!("tenants.a.tokens = ['{}']", remgpu_server::hash_token("t")),
    )
    .unwrap();
    let wide = ["--listen", "0.0.0.0:0", "--devices", "cpu"];
    for (more, flag) in
        [(&[][..], "--allow-anonymous"), (&["--config", "c.toml"], "--allow-plaintext-tokens")]
    {
        let output = remgpu()
            .args(["serve", "--state-dir", "state"])
            .args(wide)
            .args(more)
            .current_dir(home.path())
            .output()
            .unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(flag),
            "{output:?}"
        );
        Server::start_in(home.clone(), &[&wide, more, &[flag]].concat());
    }
}

/// Runs the first shell block of the page as it stands, but on a port of its own.
#[test]
fn the_two_team_example_runs() {
    let (page, home) = (include_str!("../../../docs/tenants.md"), tempfile::tempdir().unwrap());
    let script = page.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let path = format!(
        "{}:{}",
        built("remgpu").parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = Command::new("bash");
    shell
        .args(["-ec", &format!("trap 'kill $!' EXIT\n{script}")])
        .current_dir(&home)
        .env("PATH", path)
        .env("REMGPU__LISTEN", "127.0.0.1:0");
    let output = shell.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let lines: Vec<Vec<_>> =
        printed.lines().map(|line| line.split_whitespace().collect()).collect();
    assert!(
        [&["5"][..], &["7"], &["research", "cats"], &["product"]]
            .iter()
            .all(|start| lines.iter().any(|line| line.starts_with(start))),
        "{printed}"
    );
}

#[test]
fn a_flag_overrides_even_a_broken_variable_and_health_needs_no_token() {
    let teams = Teams::start("[tenants.ann]");
    let (token, by_name) =
        (teams.server.path("token"), teams.server.url.replace("127.0.0.1", "localhost"));
    fs::write(&token, token_of("ann")).unwrap();
    let mut devices = remgpu();
    devices.args(["devices", "--server", &by_name, "--token-file"]).arg(token);
    crate::support::output_of(devices.env("REMGPU_TOKEN_FILE", "/absent")).unwrap();
    crate::support::output_of(remgpu().args(["health", "--server", &by_name])).unwrap();
}

//! The audit log, and the gauges of what an operator must look after.

use std::time::Duration;

use remgpu_client::{AuditQuery, Blocking, Client, Credentials, Device, ErrorReason};
use remgpu_server::hash_token;

use super::{TWO_TEAMS, as_root};
use crate::support::{Teams, ok, rejection};
use crate::telemetry::scrape;

#[test]
fn the_log_says_who_did_what_from_where_and_outlasts_a_crash() {
    let teams = Teams::start(TWO_TEAMS);
    let (root, hog) = (teams.client("root"), teams.client("hog"));
    let stranger = Credentials::default().token("SECRET");
    let stranger = ok(Client::connect_with(&teams.server.url, &stranger));
    (0..3).for_each(|_| assert!(stranger.devices().wait().is_err()));
    assert!(hog.drain_device(0).wait().is_err());
    let mut job = hog.new_job(Device::Best);
    let mut x = job.input(&[1.0f32]);
    ok(job.steps().scal(2.0, &mut x));
    let id = ok(job.output("x", &x).submit()).id;
    ok(hog.wait_for_job(&id));
    ok(hog.cancel_job(&id));
    ok(hog.delete_job(&id));
    let gpu = ok(hog.context(Device::Best));
    ok(gpu.publish(&ok(gpu.upload(&[1.0f32])), "weights", Duration::from_secs(60)));
    ok(gpu.delete_published("weights"));
    ok(root.reload_config());
    ok(root.end_context(ok(gpu.info()).number));

    let teams = teams.restart();
    let mut log = ok(teams.client("root").audit_log(AuditQuery::default()));
    log.reverse();
    let told: Vec<_> = log
        .iter()
        .map(|entry| (&*entry.tenant, &*entry.action, &*entry.target, entry.failure.is_empty()))
        .collect();
    assert_eq!(
        told,
        [
            ("", "credential.refuse", "remgpu.v1.DeviceService/ListDevices", false),
            ("hog", "device.drain", "device 0", false),
            ("hog", "job.cancel", &id, true),
            ("hog", "job.delete", &id, true),
            ("hog", "buffer.delete", "weights on device 0", true),
            ("root", "config.reload", "", true),
            ("root", "context.end", "context 2 of hog", true),
        ]
    );
    assert_eq!(log[0].count, 3);
    assert_eq!(log[0].credential, format!("token {:.15}", hash_token("SECRET")));
    assert!(log.iter().all(|entry| entry.address.starts_with("127.0.0.1:")));

    let hog = teams.client("hog");
    assert_eq!(ok(hog.audit_log(AuditQuery::default())).len(), 4);
    let prying = hog.audit_log(AuditQuery::default().tenant("root"));
    assert_eq!(rejection(prying), ErrorReason::PermissionDenied);
    let newest =
        as_root(&[&teams], "admin audit --action job --limit 1 --since 1h --json").unwrap();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&newest).unwrap()["action"], "job.delete");
}

#[test]
fn a_long_log_comes_in_pages() {
    let teams = Teams::start(TWO_TEAMS);
    let hog = teams.client("hog");
    for number in 0..1100 {
        assert!(hog.end_context(number).wait().is_err());
    }
    let log = ok(hog.audit_log(AuditQuery::default().limit(1050)));
    let expected = (50..1100).rev().map(|number| format!("context {number}"));
    assert!(log.into_iter().map(|entry| entry.target).eq(expected));
}

#[test]
fn gauges_show_a_failed_reload_the_disk_workers_and_a_certificates_expiry() {
    let home = crate::support::Server::new_home();
    let key = rcgen::KeyPair::generate().unwrap();
    let mut wanted = rcgen::CertificateParams::new(["localhost".into()]).unwrap();
    wanted.not_after = rcgen::date_time_ymd(2100, 1, 1);
    let certificate = wanted.self_signed(&key).unwrap().pem();
    std::fs::write(home.path().join("tls.pem"), certificate + &key.serialize_pem()).unwrap();
    let config = "devices = ['cpu']\ntelemetry.metrics_listen = '127.0.0.1:0'\nunix_socket = 's'
        workers.warm = 0\ntls = { certificate = 'tls.pem', key = 'tls.pem' }";
    let teams = Teams::start_in(home, config);
    let client = ok(Client::connect(&format!("unix://{}", teams.server.path("s").display())));
    let _isolated = ok(client.context(remgpu_client::ContextOptions::new(Device::Best).isolated()));
    let found = scrape(&teams.server);
    assert_eq!(found["remgpu_expiry_timestamp_seconds{kind=certificate}"], 4_102_444_800.0);
    assert_eq!((found["remgpu_workers{state=in_use}"], found["remgpu_workers_limit"]), (1.0, 16.0));
    assert!((1.0..found["remgpu_disk_total_bytes"]).contains(&found["remgpu_disk_free_bytes"]));

    for (text, is_sound) in [("a mistake", 0.0), (config, 1.0)] {
        teams.rewrite(text);
        let _ = client.reload_config().wait();
        assert_eq!(scrape(&teams.server)["remgpu_config_last_reload_successful"], is_sound);
    }
    let log = ok(client.audit_log(AuditQuery::default()));
    assert!(
        log[1].failure.starts_with("INVALID_CONFIG") && log[1].address.starts_with("unix:uid=")
    );
}

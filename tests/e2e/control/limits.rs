//! Tenants' defaults, limits on leases and idleness, and the counting of transfers.

use std::time::{Duration, Instant};

use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Client, ContextOptions, Device, ErrorReason, raw};

use super::{TWO_TEAMS, as_root, checked};
use crate::support::{Teams, eventually, ok, random_bytes};

#[test]
fn a_tenant_has_the_defaults_for_what_it_leaves_out() {
    let config = "devices = ['cpu']
        [tenant_defaults]\nweight = 4\nquota = { contexts = 3, handles = 50 }
        [tenants.root]\nadmin = true\nweight = 2\nquota.contexts = 9\n[tenants.plain]";
    let teams = Teams::start(config);
    let settings = |client: &Client| -> Vec<_> {
        let limit = |tenant: &v1::Tenant, name: &str| {
            tenant.quotas.iter().find(|quota| quota.name == name).unwrap().limit()
        };
        let own = |tenant: &v1::Tenant| {
            (tenant.weight, limit(tenant, "contexts"), limit(tenant, "handles"))
        };
        let tenants = ok(client.tenants()).tenants;
        tenants.iter().map(own).collect()
    };
    let root = teams.client("root");
    assert_eq!(settings(&root), [(4, 3, 50), (2, 9, 50)]);
    teams.rewrite(&config.replace("50", "60"));
    ok(root.reload_config());
    assert_eq!(settings(&root), [(4, 3, 60), (2, 9, 60)]);
    assert_eq!(ok(root.server_info()).config_warnings, [""; 0]);

    let anonymous = Teams::start("devices = ['cpu']\ntenant_defaults.quota.contexts = 5");
    assert_eq!(settings(&anonymous.client("anyone")), [(1, 5, 0)]);

    for (mistake, cause) in [
        ("admin = true", "line 2: tenant_defaults.admin: it has no default"),
        ("unix_users = [7]", "line 2: tenant_defaults.unix_users: it has no default"),
        ("weight = 0", "line 2: tenant_defaults.weight: must be"),
        ("max_idle_seconds = '1h'", "line 2: tenant_defaults.max_idle_seconds: give a number"),
    ] {
        let said = checked(&format!("[tenant_defaults]\n{mistake}\n[tenants.a]"), &[]).unwrap_err();
        assert!(said.contains(cause), "{said}");
    }
}

#[test]
fn a_lease_is_cut_to_the_tenants_longest() {
    let teams = Teams::start(&format!("{TWO_TEAMS}max_lease_seconds = 0.5"));
    let request = v1::OpenContextRequest {
        lease_seconds: Some(9000.0),
        silent_lease_seconds: Some(9000.0),
        ..Default::default()
    };
    let hog = teams.client("hog");
    let opened: v1::OpenContextResponse =
        ok(raw::unary(&hog, "ContextService/OpenContext", request));
    assert_eq!((opened.lease_seconds, opened.silent_lease_seconds()), (0.5, 0.5));
    eventually("the lease has lapsed", || teams.used("hog", "contexts") == 0);
}

#[test]
fn work_puts_off_the_limit_on_idleness_and_queries_do_not() {
    let teams = Teams::start(&format!("{TWO_TEAMS}max_idle_seconds = 3"));
    let open = |tenant| ok(teams.client(tenant).context(ContextOptions::new(Device::Best)));
    let started = Instant::now();
    let [working, asking, unlimited] = ["hog", "hog", "root"].map(open);
    let x = ok(working.upload(&[3.0f32, 4.0]));
    let mut end = None;
    eventually("the idle context is ended", || {
        assert_eq!(ok(working.nrm2(&x)), 5.0);
        end = asking.memory_info().wait().err();
        end.is_some()
    });
    assert_eq!(end.unwrap().reason(), Some(ErrorReason::IdleTimeout));
    assert!(started.elapsed() >= Duration::from_secs(3));
    assert_eq!(ok(working.nrm2(&x)), 5.0);
    assert!(ok(unlimited.info()).unused_seconds > 2.0);
}

#[test]
fn two_tenants_transfers_arrive_whole_and_appear_in_usage_after_a_restart() {
    let mut teams = Teams::start(TWO_TEAMS);
    std::thread::scope(|scope| {
        for (tenant, mib) in [("hog", 24), ("root", 9)] {
            let gpu = ok(teams.client(tenant).context(Device::Best));
            scope.spawn(move || {
                let data = random_bytes(mib << 20, 3);
                let (large, small) = (ok(gpu.upload(&data)), ok(gpu.upload(&data[..100])));
                assert!(ok(gpu.download(&large)) == data);
                assert_eq!(ok(gpu.download(small.slice(..10))), data[..10]);
            });
        }
    });
    teams.server.terminate();
    teams.server.exit_status();
    let teams = teams.restart();
    let rows = ok(teams.client("root").usage(Default::default())).rows;
    let moved: Vec<_> =
        rows.iter().map(|row| [row.uploaded_bytes(), row.downloaded_bytes()]).collect();
    assert_eq!(moved, [24 << 20, 9 << 20].map(|bytes| [bytes + 100, bytes + 10]));
    assert!(as_root(&[&teams], "usage").unwrap().contains("24.00 MiB"));
    assert!(as_root(&[&teams], "usage --csv --transfers").unwrap().ends_with(",9437284,9437194\n"));
}

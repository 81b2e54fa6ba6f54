//! A large ledger: reports in pages, beside other work, and how long rows are kept.

use std::path::Path;
use std::thread;
use std::time::SystemTime;

use remgpu_client::proto::v1::{self, admin_service_client::AdminServiceClient};
use remgpu_client::{Client, Device, ErrorReason, UsageQuery};

use super::{database, doubling};
use crate::support::{Server, eventually, ok, reason_of};

/// Gives each of the `hours` before this one a device-second for each of `runs` labels.
fn fill_ledger(home: &Path, hours: u32, runs: u32) {
    let now = remgpu_client::proto::Timestamp::from(SystemTime::now()).seconds;
    let fill = "WITH RECURSIVE
        hours(h) AS (SELECT 1 UNION ALL SELECT h + 1 FROM hours WHERE h < ?1),
        runs(r) AS (SELECT 1 UNION ALL SELECT r + 1 FROM runs WHERE r < ?2)
        INSERT INTO usage (hour, tenant, device, labels, device_seconds, memory_byte_seconds)
        SELECT (?3 / 3600 - h) * 3600, 'old', r % 2, printf('{\"run\":\"%040d\"}', r), 1, 0
        FROM hours, runs";
    database(home).execute(fill, (hours, runs, now)).unwrap();
}

fn server_with_ledger(hours: u32, runs: u32) -> Server {
    let server = Server::start_with(&["--devices", "cpu"]);
    fill_ledger(&server.path(""), hours, runs);
    server
}

#[tokio::test]
async fn pages_of_any_size_add_up_to_the_whole_report() {
    let server = server_with_ledger(6, 7);
    let mut stub = AdminServiceClient::connect(server.url.clone()).await.unwrap();
    for (by_hour, by_device, rows) in [(false, false, 7), (false, true, 7), (true, true, 42)] {
        let by_labels = vec!["run".into()];
        let request = v1::GetUsageRequest { by_labels, by_hour, by_device, ..Default::default() };
        let whole = stub.get_usage(request.clone()).await.unwrap().into_inner();
        assert_eq!((whole.rows.len(), &*whole.next_page_token), (rows, ""));
        for page_size in [1, 3, 7, 100] {
            let mut request = v1::GetUsageRequest { page_size, ..request.clone() };
            let mut pages = Vec::new();
            while pages.is_empty() || !request.page_token.is_empty() {
                let page = stub.get_usage(request.clone()).await.unwrap().into_inner();
                request.page_token = page.next_page_token;
                pages.push(page.rows);
            }
            assert_eq!(pages, whole.rows.chunks(page_size as usize).collect::<Vec<_>>());
        }
    }
    let forged = v1::GetUsageRequest { page_token: "7b".into(), ..Default::default() };
    assert_eq!(reason_of(stub.get_usage(forged).await), ErrorReason::InvalidValue);
}

#[tokio::test]
async fn clients_follow_the_pages_and_a_caller_without_them_gets_no_part_of_a_report() {
    let server = server_with_ledger(336, 100);
    let client = Client::connect(&server.url).await.unwrap();
    let report = client.usage(UsageQuery::default().by_hour().by_label("run")).await.unwrap();
    assert_eq!(report.rows.len(), 33_600);
    assert!(report.rows.iter().all(|row| row.device_seconds() == 1.0));
    assert_eq!(server.command("usage --by-hour --by run --csv").unwrap().lines().count(), 33_601);

    let mut stub = AdminServiceClient::connect(server.url.clone()).await.unwrap();
    let by_labels = vec!["run".into()];
    let unpaged = v1::GetUsageRequest { by_labels, by_hour: true, ..Default::default() };
    assert_eq!(reason_of(stub.get_usage(unpaged).await), ErrorReason::LimitExceeded);
}

#[test]
fn jobs_are_stored_while_a_long_report_is_made() {
    let server = server_with_ledger(1000, 200);
    let client = ok(Client::connect(&server.url));
    eventually("ten are submitted during one report", || {
        thread::scope(|scope| {
            let query = UsageQuery::default().tenant("old").by_label("run");
            let report = scope.spawn(|| ok(client.usage(query)));
            let submit = |_: &usize| {
                ok(doubling(&client, Device::Best.into(), &[], 1, ""));
                !report.is_finished()
            };
            let submitted = (0..10).take_while(submit).count();
            assert_eq!(report.join().unwrap().rows.len(), 200);
            submitted == 10
        })
    });
}

#[test]
fn old_usage_is_deleted_only_if_the_operator_asks() {
    let total = |server: &Server| {
        let client = ok(Client::connect(&server.url));
        ok(client.usage(UsageQuery::default().tenant("old"))).rows[0].device_seconds()
    };
    let keeping = server_with_ledger(100_000, 1);
    let home = Server::new_home();
    let config = "devices = ['cpu']\nusage_retention_seconds = 86400";
    std::fs::write(home.path().join("remgpu.toml"), config).unwrap();
    let expiring = Server::start_in(home.clone(), &["--config", "remgpu.toml"]);
    fill_ledger(home.path(), 100, 50);

    eventually("all but a day is deleted", || total(&expiring) <= 24.0 * 50.0);
    // The hour may have turned meanwhile.
    assert!(total(&expiring) >= 23.0 * 50.0);
    assert_eq!(total(&keeping), 100_000.0);
}

//! Stores that releases have written, and their upgrades. Each folder of `stores/` stays as it is
//! for good.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use remgpu_client::proto::v1::reply;
use remgpu_client::{AuditQuery, Blocking, Client, Device, ErrorReason, JobState, UsageQuery};
use tempfile::TempDir;

use super::{database, store_command};
use crate::support::{Server, Teams, ok, rejection, remgpu};

/// Its jobs scale (3, 4) by 0.5, in a graph, until the norm is at most 1, and then take x.x.
struct Sample {
    database: &'static [u8],
    /// Each job's id, and its file.
    succeeded: (&'static str, &'static [u8]),
    queued: (&'static str, &'static [u8]),
    failed: &'static str,
}

macro_rules! sample {
    ($format:literal, $succeeded:literal, $queued:literal, $failed:literal) => {
        Sample {
            database: include_bytes!(concat!("stores/", $format, "/remgpu.sqlite")),
            succeeded: (
                $succeeded,
                include_bytes!(concat!("stores/", $format, "/", $succeeded, ".out")),
            ),
            queued: ($queued, include_bytes!(concat!("stores/", $format, "/", $queued, ".in"))),
            failed: $failed,
        }
    };
}

const FORMAT_1: Sample = sample!(
    1,
    "605dc95b8da44e829b0f1650dcf168e7",
    "3360e7d3c0744307afa0fa650cde52a9",
    "2acc55f2074c475d84cc9e5e04b0ac98"
);

const FORMAT_2: Sample = sample!(
    2,
    "4462e952343a4c49bf7bd76f6e0a656b",
    "8fa68a0425bc45568d0d386f933481a5",
    "54172277190a431aaad6e2a6b02404b3"
);

/// A new home whose store has this database and these files.
fn home_with(database: &[u8], files: &[(String, &[u8])]) -> Arc<TempDir> {
    let home = Server::new_home();
    let store = home.path().join("state/store");
    fs::create_dir(&store).unwrap();
    fs::write(store.join("remgpu.sqlite"), database).unwrap();
    for (name, content) in files {
        fs::write(store.join(name), content).unwrap();
    }
    home
}

impl Sample {
    fn unpack(&self) -> Arc<TempDir> {
        let outputs = (format!("{}.out", self.succeeded.0), self.succeeded.1);
        let inputs = (format!("{}.in", self.queued.0), self.queued.1);
        let home = home_with(self.database, &[outputs, inputs]);
        // The longest retention there is. The stores were written in December 2026.
        let config = "devices = ['cpu']\njobs.retention_seconds = 3.15e8";
        fs::write(home.path().join("remgpu.toml"), config).unwrap();
        home
    }

    fn assert_opens_whole(&self, home: Arc<TempDir>) {
        store_command(home.path(), "check").unwrap();
        let (server, client) = serve(home);
        for id in [self.succeeded.0, self.queued.0] {
            let job = ok(client.wait_for_job(id));
            assert_eq!(
                (job.state(), &*job.name, &*job.labels["project"]),
                (JobState::Succeeded, "halve", "cats")
            );
            assert_eq!(ok(client.job_output::<f32>(id, "x")), [0.375, 0.5]);
            let results: Vec<_> =
                job.results.into_iter().filter_map(|result| result.kind).collect();
            let [reply::Kind::RunGraph(run), reply::Kind::Dot(dot)] = &results[..] else {
                panic!("{results:?}")
            };
            assert_eq!((run.iterations(), dot.value.unwrap().real()), (3, 0.390_625));
        }
        let failed = ok(client.job(self.failed));
        assert_eq!(failed.failure.unwrap().known_reason(), ErrorReason::OutOfBounds);
        let written = SystemTime::try_from(failed.ended.unwrap()).unwrap();
        let usage = ok(client.usage(UsageQuery::default().until(written).by_label("project"))).rows;
        assert!(
            usage.iter().any(|row| row.labels.get("project").is_some_and(|name| name == "dogs")
                && row.memory_byte_seconds() > 0.0),
            "{usage:?}"
        );
        assert!(store_command(&server.path(""), "check").unwrap().starts_with("format 2"));
    }
}

fn serve(home: Arc<TempDir>) -> (Server, Client) {
    let server = Server::start_in(home, &["--config", "remgpu.toml"]);
    let client = ok(Client::connect(&server.url));
    (server, client)
}

#[test]
fn format_1_opens_whole() {
    FORMAT_1.assert_opens_whole(FORMAT_1.unpack());
}

#[test]
fn format_2_opens_whole() {
    FORMAT_2.assert_opens_whole(FORMAT_2.unpack());
}

/// Its sweep scales (3, 4) by 0.5 and by 2, and another job waits to add up the outputs.
#[test]
fn format_2_keeps_a_suspension_its_audit_log_a_sweep_and_a_dependency() {
    let sweep = "62dc3983afdd4ddcbf67d0a9c1fcd2e6";
    let total = "8fb3918d723c4b2ba171376315cf579b";
    let database = include_bytes!("stores/2-suspended/remgpu.sqlite");
    let inputs = include_bytes!("stores/2-suspended/62dc3983afdd4ddcbf67d0a9c1fcd2e6.in");
    let home = home_with(database, &[(format!("{sweep}.in"), inputs)]);
    store_command(home.path(), "check").unwrap();

    let config = "devices = ['cpu']\n[tenants.root]\nadmin = true\n[tenants.team]";
    let teams = Teams::start_in(home, config);
    let [root, team] = ["root", "team"].map(|tenant| teams.client(tenant));
    let refusal = team.context(Device::Best).wait().unwrap_err().to_string();
    assert!(refusal.contains("over budget [TENANT_SUSPENDED]"), "{refusal}");
    let log = ok(root.audit_log(AuditQuery::default()));
    let actions: Vec<_> = log.iter().map(|entry| &*entry.action).collect();
    assert_eq!(actions, ["tenant.suspend", "device.drain"]);

    assert!(ok(root.resume_tenant("team")));
    assert_eq!(ok(team.wait_for_job(total)).state(), JobState::Succeeded);
    assert_eq!(ok(team.job_output::<f32>(&format!("{sweep}-1"), "x")), [6.0, 8.0]);
    assert_eq!(ok(team.job_output::<f32>(total, "sum")), [17.5]);
}

#[test]
fn format_1_is_backed_up_as_it_is() {
    let home = FORMAT_1.unpack();
    assert!(store_command(home.path(), "backup copy").unwrap().starts_with("format 1"));
    let store = home.path().join("state/store");
    assert!(fs::read(store.join("remgpu.sqlite")).unwrap() == FORMAT_1.database);
    fs::remove_dir_all(&store).unwrap();
    fs::rename(home.path().join("copy/store"), store).unwrap();
    FORMAT_1.assert_opens_whole(home);
}

#[test]
fn an_upgrade_goes_past_what_was_damaged_before_it() {
    let home = FORMAT_1.unpack();
    let damage = "UPDATE jobs SET job = x'ffff' WHERE id = ?";
    database(home.path()).execute(damage, [FORMAT_1.failed]).unwrap();
    let (id, outputs) = FORMAT_1.succeeded;
    fs::write(home.path().join(format!("state/store/{id}.out")), &outputs[..4]).unwrap();
    let report = store_command(home.path(), "check").unwrap_err();
    assert!(report.contains(FORMAT_1.failed) && report.contains(id), "{report}");

    let (_server, client) = serve(home);
    assert_eq!(ok(client.wait_for_job(FORMAT_1.queued.0)).state(), JobState::Succeeded);
    assert!(ok(client.job(FORMAT_1.failed)).failure.unwrap().message.contains("damaged"));
    assert_eq!(rejection(client.job_output::<f32>(id, "x")), ErrorReason::StorageFailure);
}

/// Adds copies of the job that succeeded, with files long enough for the upgrade to commit midway.
fn enlarge(home: &Path) {
    let database = database(home);
    database.execute_batch("BEGIN").unwrap();
    for number in 0..300 {
        let id = format!("{number:032}");
        let copy = "INSERT INTO jobs (id, tenant, digest, state, ended, job)
            SELECT ?1, tenant, digest, state, ended, unhex(replace(hex(job), hex(id), hex(?1)))
            FROM jobs WHERE id = ?2";
        database.execute(copy, [&*id, FORMAT_1.succeeded.0]).unwrap();
        let file = fs::File::create(home.join(format!("state/store/{id}.out"))).unwrap();
        file.set_len(64 << 10).unwrap();
    }
    database.execute_batch("COMMIT").unwrap();
}

#[test]
fn an_upgrade_survives_being_killed_at_any_point() {
    let home = FORMAT_1.unpack();
    enlarge(home.path());
    let is_upgraded = || {
        let format =
            database(home.path()).pragma_query_value(None, "user_version", |row| row.get(0));
        format == Ok(2)
    };
    // Each server gets a little further than the last.
    let mut kills = 0;
    let mut pause = Duration::from_micros(100);
    while !is_upgraded() {
        let line = "serve --config remgpu.toml --state-dir state --listen 127.0.0.1:0";
        let mut command = remgpu();
        command.args(line.split(' ')).current_dir(home.path());
        let mut server = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut logs = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let has_begun =
            logs.any(|line| line.contains("upgrading the store") || line.contains("ready"));
        thread::sleep(pause);
        server.kill().unwrap();
        server.wait().unwrap();
        assert!(has_begun && kills < 100);
        kills += 1;
        pause = pause.mul_f64(1.4);
    }
    assert!(kills > 1, "no kill met the upgrade");
    assert!(store_command(home.path(), "check").unwrap().contains("303 jobs"));
    FORMAT_1.assert_opens_whole(home);
}

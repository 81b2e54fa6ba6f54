//! The store deletes nothing that it cannot account for, and serves nothing damaged as good.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use remgpu_client::proto::v1::{self, job_service_client::JobServiceClient};
use remgpu_client::{Device, ErrorReason, JobFilter, JobState};

use super::{SMALL, database, doubling, hog, refusal, store_command};
use crate::support::{Server, Teams, eventually, ok, rejection, token_of};

/// Every file in the store that has content.
fn contents(home: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(home.join("state/store")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.map(|path| (path.clone(), fs::read(path).unwrap()));
    files.filter(|(_, content)| !content.is_empty()).collect()
}

fn zero_512_bytes(path: &Path, offset: u64) {
    OpenOptions::new().write(true).open(path).unwrap().write_all_at(&[0; 512], offset).unwrap();
}

fn stop(mut teams: Teams) {
    teams.server.terminate();
    assert!(teams.server.exit_status().success());
    database(&teams.server.path("")).execute_batch("PRAGMA wal_checkpoint").unwrap();
}

fn succeeded(teams: &Teams, x: &[f64]) -> String {
    let ann = teams.client("ann");
    let job = ok(ann.wait_for_job(&ok(doubling(&ann, Device::Best.into(), x, 1, "")).id));
    assert_eq!(job.state(), JobState::Succeeded);
    job.id
}

#[test]
fn without_its_database_a_server_refuses_to_start_and_deletes_nothing() {
    let home = Server::new_home();
    let teams = Teams::start_in(home.clone(), SMALL);
    let id = succeeded(&teams, &[1.0]);
    stop(teams);
    let path = home.path().join("state/store/remgpu.sqlite");
    let whole = fs::read(&path).unwrap();

    let losses: [&dyn Fn(); 4] = [
        &|| fs::remove_file(&path).unwrap(),
        &|| fs::write(&path, []).unwrap(),
        &|| database(home.path()).execute_batch("VACUUM").unwrap(),
        &|| fs::write(&path, [7; 8192]).unwrap(),
    ];
    for lose in losses {
        lose();
        let before = contents(home.path());
        let message = refusal(home.path());
        assert!(message.contains("Nothing has been deleted. Put the database back"), "{message}");
        store_command(home.path(), "check").unwrap_err();
        assert!(contents(home.path()) == before);
    }
    fs::write(&path, whole).unwrap();
    assert_eq!(ok(Teams::start_in(home, SMALL).client("ann").job_output::<f64>(&id, "x")), [2.0]);
}

#[test]
fn a_write_ahead_log_without_its_database_is_kept() {
    let home = Server::new_home();
    drop(Teams::start_in(home.clone(), SMALL));
    fs::remove_file(home.path().join("state/store/remgpu.sqlite")).unwrap();
    let before = contents(home.path());
    assert!(refusal(home.path()).contains("write-ahead log"));
    assert!(contents(home.path()) == before);
}

#[test]
fn an_older_database_costs_no_file() {
    let home = Server::new_home();
    let store = home.path().join("state/store");
    let teams = Teams::start_in(home.clone(), SMALL);
    let hog = hog(&teams);
    let early = ok(doubling(&teams.client("ann"), Device::Best.into(), &[1.0], 1, "")).id;
    store_command(home.path(), "backup old").unwrap();
    ok(hog.close());
    ok(teams.client("ann").wait_for_job(&early));
    let late = succeeded(&teams, &[2.0]);
    stop(teams);

    fs::copy(home.path().join("old/store/remgpu.sqlite"), store.join("remgpu.sqlite")).unwrap();
    // The marker shows that the last of these is what a crash left of an upload.
    for name in ["notes.txt", "notes.in", "cut.in", "cut.in.pending"] {
        fs::write(store.join(name), "text").unwrap();
    }
    let teams = Teams::start_in(home.clone(), SMALL);
    let ann = teams.client("ann");
    assert!(ok(ann.wait_for_job(&early)).failure.unwrap().message.contains(".in is missing"));
    ok(ann.delete_job(&early));
    let report = store_command(home.path(), "check").unwrap();
    for name in [format!("{early}.out"), format!("{late}.out"), "notes.in".into()] {
        assert!(store.join(&name).exists() && report.contains(&name), "{name}: {report}");
    }
    assert!(store.join("notes.txt").exists() && !store.join("cut.in").exists());
    eventually("it warns", || teams.server.logs().iter().any(|line| line["files"] == 3));
}

#[test]
fn a_job_does_not_run_on_damaged_inputs() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let x = vec![1.0; 50_000];
    let [zeroed, cut, gone, in_spec, whole] =
        [(); 5].map(|()| ok(doubling(&ann, Device::Best.into(), &x, 1, "")).id);
    let file = |id: &str| teams.server.path(&format!("state/store/{id}.in"));
    zero_512_bytes(&file(&zeroed), 300_000);
    OpenOptions::new().write(true).open(file(&cut)).unwrap().set_len(399_999).unwrap();
    fs::remove_file(file(&gone)).unwrap();
    // The factor becomes 4, and the spec still decodes.
    let change = "UPDATE specs SET spec = unhex(replace(hex(spec), ?, ?)) WHERE id = ?";
    let factors = ["0000000000000040", "0000000000001040", &in_spec];
    database(&teams.server.path("")).execute(change, factors).unwrap();

    let report = store_command(&teams.server.path(""), "check").unwrap_err();
    ok(hog.close());
    for (id, cause) in
        [(zeroed, "fail their checksum"), (cut, "too short"), (gone, "missing"), (in_spec, "spec")]
    {
        let failure = ok(ann.wait_for_job(&id)).failure.unwrap();
        assert_eq!(failure.known_reason(), ErrorReason::StorageFailure);
        assert!(failure.message.contains(cause) && failure.message.contains(&id), "{failure:?}");
        assert!(report.contains(&id), "{report}");
    }
    assert_eq!(ok(ann.wait_for_job(&whole)).state(), JobState::Succeeded);
    assert!(!report.contains(&whole));
}

#[tokio::test]
async fn no_download_returns_a_damaged_byte_wherever_it_starts() {
    const DAMAGED: usize = 1_500_000;
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let x: Vec<f64> = (0..400_001).map(|index| f64::from(index).sqrt()).collect();
    let id = doubling(&ann, Device::Best.into(), &x, 1, "").await.unwrap().id;
    ann.wait_for_job(&id).await.unwrap();
    let whole = ann.job_output::<u8>(&id, "x").await.unwrap();
    zero_512_bytes(&teams.server.path(&format!("state/store/{id}.out")), DAMAGED as u64);

    let error = ann.job_output::<f64>(&id, "x").await.unwrap_err();
    assert_eq!(error.reason(), Some(ErrorReason::StorageFailure));
    assert!(store_command(&teams.server.path(""), "check").unwrap_err().contains(&id));
    let mut stub = JobServiceClient::connect(teams.server.url.clone()).await.unwrap();
    for start in [0, 3, 1 << 20, DAMAGED - 1, DAMAGED + 511, 2_000_001, whole.len() - 1] {
        let mut request = tonic::Request::new(v1::FetchJobOutputRequest {
            id: id.clone(),
            name: "x".into(),
            offset_bytes: start as u64,
        });
        let token = format!("Bearer {}", token_of("ann")).parse().unwrap();
        request.metadata_mut().insert("authorization", token);
        let mut chunks = stub.fetch_job_output(request).await.unwrap().into_inner();
        let mut received = Vec::new();
        let outcome = loop {
            match chunks.message().await {
                Ok(Some(chunk)) => received.extend_from_slice(&chunk.data),
                outcome => break outcome,
            }
        };
        assert!(whole[start..].starts_with(&received), "from {start}");
        assert_eq!(outcome.is_ok(), start + received.len() == whole.len(), "from {start}");
        assert_eq!(outcome.is_ok(), start >= 2_000_000, "from {start}");
    }
}

#[test]
fn a_damaged_record_is_set_aside_by_name_and_the_rest_run() {
    let home = Server::new_home();
    let teams = Teams::start_in(home.clone(), SMALL);
    let _hog = hog(&teams);
    let [undecodable, altered, whole] =
        [(); 3].map(|()| ok(doubling(&teams.client("ann"), Device::Best.into(), &[1.0], 1, "")).id);
    drop(teams);
    // The second gains a field, and still decodes.
    for (id, record) in [(&undecodable, "x'ffff'"), (&altered, "unhex(hex(job) || '4801')")] {
        let change = format!("UPDATE jobs SET job = {record} WHERE id = ?");
        database(home.path()).execute(&change, [id]).unwrap();
    }

    let teams = Teams::start_in(home.clone(), SMALL);
    let ann = teams.client("ann");
    assert_eq!(ok(ann.wait_for_job(&whole)).state(), JobState::Succeeded);
    let report = store_command(home.path(), "check").unwrap_err();
    let failed = ok(ann.jobs(JobFilter::default().state(JobState::Failed))).jobs;
    assert_eq!(failed.iter().map(|job| &job.id).collect::<Vec<_>>(), [&altered, &undecodable]);
    for id in [&undecodable, &altered] {
        assert!(report.contains(id), "{report}");
        eventually("it is logged", || teams.server.logs().iter().any(|line| line["job"] == **id));
        assert!(ok(ann.wait_for_job(id)).failure.unwrap().message.contains("is damaged"));
        let inputs = home.path().join(format!("state/store/{id}.in"));
        assert!(inputs.exists());
        ok(ann.delete_job(id));
        assert_eq!(rejection(ann.job(id)), ErrorReason::UnknownJob);
        assert!(!inputs.exists());
    }
    store_command(home.path(), "check").unwrap();
}

//! A disk that is full or failing costs the caller who meets it an error, and nobody their data.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use remgpu_client::{Device, ErrorReason, JobState, UsageQuery};

use super::{SMALL, database, doubling, endless, hog, store_command};
use crate::support::{Server, Teams, eventually, ok, rejection};

/// A small disk, for as long as this lives.
struct Mounted(PathBuf);

impl Mounted {
    fn at(path: PathBuf) -> Self {
        let mut mount = Command::new("mount");
        mount.args(["-t", "tmpfs", "-o", "size=32m", "tmpfs"]).arg(&path);
        assert!(mount.status().unwrap().success());
        Self(path)
    }

    fn fill(&self) {
        assert!(fs::write(self.0.join("filler"), vec![0; 32 << 20]).is_err());
    }

    fn empty(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(&self.0).status().unwrap();
    }
}

/// Has the server's database refuse every change to a table, until the result is called.
fn break_table(teams: &Teams, table: &str) -> impl FnOnce() + use<> {
    let database = database(&teams.server.path(""));
    let changes = ["INSERT", "UPDATE", "DELETE"];
    for change in changes {
        let trigger = format!(
            "CREATE TRIGGER no_{change} BEFORE {change} ON {table}
             BEGIN SELECT RAISE(ABORT, 'out of order'); END"
        );
        database.execute_batch(&trigger).unwrap();
    }
    move || {
        for change in changes {
            database.execute_batch(&format!("DROP TRIGGER no_{change}")).unwrap();
        }
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_full_disk_refuses_new_jobs_and_damages_none() {
    let home = Server::new_home();
    let disk = Mounted::at(home.path().join("state"));
    let teams = Teams::start_in(home.clone(), SMALL);
    let ann = teams.client("ann");
    let x = vec![1.0; 1 << 17];
    let submit = || doubling(&ann, Device::Best.into(), &x, 1, "");
    let done = ok(ann.wait_for_job(&ok(submit()).id)).id;
    let hog = hog(&teams);
    let waiting = ok(submit()).id;

    disk.fill();
    assert_eq!(rejection(submit()), ErrorReason::StorageFull);
    ok(hog.close());
    eventually("the job waits for the disk", || {
        ok(ann.job(&waiting)).waiting_for.contains("disk is full")
    });
    assert!(ok(ann.job_output::<f64>(&done, "x")) == vec![2.0; x.len()]);

    disk.empty();
    assert_eq!(ok(ann.wait_for_job(&waiting)).attempts, 1);
    assert!(ok(ann.job_output::<f64>(&waiting, "x")) == vec![2.0; x.len()]);
    ok(submit());
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn on_a_full_disk_jobs_can_be_cancelled_and_deleted_and_usage_read() {
    let home = Server::new_home();
    let disk = Mounted::at(home.path().join("state"));
    let teams = Teams::start_in(home.clone(), SMALL);
    let ann = teams.client("ann");
    let submit = |x: &[f64]| ok(doubling(&ann, Device::Best.into(), x, 1, "")).id;
    let done = ok(ann.wait_for_job(&submit(&vec![1.0; 1 << 17]))).id;
    let _hog = hog(&teams);
    let queued = [(); 20].map(|()| submit(&[1.0]));

    disk.fill();
    for id in &queued {
        assert_eq!(ok(ann.cancel_job(id)).state(), JobState::Cancelled);
    }
    assert!(ok(ann.usage(UsageQuery::default())).rows[0].memory_byte_seconds() > 0.0);
    ok(ann.delete_job(&done));

    disk.empty();
    let teams = teams.restart();
    for id in &queued {
        let job = ok(teams.client("ann").wait_for_job(id));
        assert_eq!((job.state(), job.attempts), (JobState::Cancelled, 0));
    }
    store_command(home.path(), "check").unwrap();
}

#[test]
fn a_cancellation_holds_although_the_database_fails_and_the_server_dies() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let running = endless(&ann, Device::Best.into());
    let queued = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")).id;
    eventually("it runs", || ok(ann.job(&running)).state() == JobState::Running);

    let mend = break_table(&teams, "jobs");
    for id in [&queued, &running] {
        assert_eq!(ok(ann.cancel_job(id)).state(), JobState::Cancelled);
    }
    assert_eq!(teams.used("ann", "contexts"), 0);
    store_command(&teams.server.path(""), "backup copy").unwrap();

    let teams = teams.restart();
    mend();
    for (id, attempts) in [(&queued, 0), (&running, 1)] {
        let job = ok(teams.client("ann").wait_for_job(id));
        assert_eq!((job.state(), job.attempts), (JobState::Cancelled, attempts));
    }
}

#[test]
fn a_cancellation_that_cannot_be_recorded_at_all_says_so_and_stops_the_job() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let id = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")).id;
    fs::create_dir(teams.server.path(&format!("state/store/{id}.cancelled"))).unwrap();
    let mend = break_table(&teams, "jobs");
    assert_eq!(rejection(ann.cancel_job(&id)), ErrorReason::StorageFailure);
    ok(hog.close());
    mend();
    let job = ok(ann.wait_for_job(&id));
    assert_eq!((job.state(), job.attempts), (JobState::Cancelled, 0));
}

#[test]
fn a_failing_database_refuses_changes_and_accepted_jobs_wait_for_it() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let submit = || doubling(&ann, Device::Best.into(), &[1.0], 1, "");
    let done = ok(ann.wait_for_job(&ok(submit()).id)).id;
    let hog = hog(&teams);
    let accepted = ok(submit()).id;
    let stored = teams.used("ann", "job_data");

    let mend = break_table(&teams, "jobs");
    assert_eq!(rejection(submit()), ErrorReason::StorageFailure);
    assert_eq!(rejection(ann.delete_job(&done)), ErrorReason::StorageFailure);
    assert_eq!(ok(ann.job_output::<f64>(&done, "x")), [2.0]);
    assert_eq!(teams.used("ann", "job_data"), stored);
    ok(hog.close());
    eventually("it says why", || ok(ann.job(&accepted)).waiting_for.contains("out of order"));

    mend();
    let job = ok(ann.wait_for_job(&accepted));
    assert_eq!((job.state(), job.attempts), (JobState::Succeeded, 1));
    assert_eq!(super::durability::job_files(&teams), 2);
}

#[test]
fn a_job_whose_end_cannot_be_stored_says_why_and_can_be_cancelled() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let id = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")).id;
    let _mend = break_table(&teams, "files");
    ok(hog.close());
    eventually("it says why", || ok(ann.job(&id)).waiting_for.contains("out of order"));
    assert_eq!(ok(ann.cancel_job(&id)).state(), JobState::Cancelled);
    assert_eq!(super::durability::job_files(&teams), 0);
}

#[test]
fn usage_that_cannot_be_stored_is_reported_and_stored_once_later() {
    let teams = Teams::start(SMALL);
    let mend = break_table(&teams, "usage");
    ok(hog(&teams).close());
    let used = |teams: &Teams| ok(teams.client("ops").usage(UsageQuery::default())).rows;
    let before = used(&teams);
    assert!(before[0].memory_byte_seconds() > 0.0);
    mend();
    assert_eq!(used(&teams), before);
    assert_eq!(used(&teams.restart()), before);
}

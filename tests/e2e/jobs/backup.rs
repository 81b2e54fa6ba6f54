//! `remgpu store backup` beside a running server, and what a restored store holds.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use remgpu_client::{Device, JobState, UsageQuery};

use super::durability::job_files;
use super::{SMALL, doubling, hog, refusal, store_command};
use crate::support::{Server, Teams, eventually, ok};

/// A server on a backup that `source` has made under this name.
fn restore(source: &Teams, name: &str) -> Teams {
    let home = Server::new_home();
    let backup = source.server.path(name).join("store");
    fs::rename(backup, home.path().join("state/store")).unwrap();
    Teams::start_in(home, SMALL)
}

#[test]
fn a_restored_backup_has_outputs_queued_jobs_keys_and_usage() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let done = ok(ann.wait_for_job(&ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "a")).id)).id;
    let usage = ok(ann.usage(UsageQuery::default())).rows;
    let _hog = hog(&teams);
    let queued = ok(doubling(&ann, Device::Best.into(), &[3.0], 2, "")).id;
    let home = teams.server.path("");
    assert!(store_command(&home, "backup copy").unwrap().contains("2 jobs"));
    assert!(store_command(&home, "backup copy").unwrap_err().contains("holds a store already"));

    let restored = restore(&teams, "copy");
    let ann = restored.client("ann");
    assert_eq!(ok(ann.job_output::<f64>(&done, "x")), [2.0]);
    assert_eq!(ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "a")).id, done);
    ok(ann.wait_for_job(&queued));
    assert_eq!(ok(ann.job_output::<f64>(&queued, "x")), [12.0]);
    let now = ok(ann.usage(UsageQuery::default())).rows;
    assert!(now[0].memory_byte_seconds() > usage[0].memory_byte_seconds());
}

#[test]
fn backups_are_whole_while_jobs_come_and_go() {
    let teams = Teams::start(SMALL);
    let is_done = AtomicBool::new(false);
    let rounds = AtomicUsize::new(0);
    let x = vec![1.0; 10_000];
    let backups = thread::scope(|scope| {
        let churn = scope.spawn(|| {
            let ann = teams.client("ann");
            let submit = || ok(doubling(&ann, Device::Best.into(), &x, 1, "")).id;
            let mut ids: Vec<_> = (0..5).map(|_| submit()).collect();
            while !is_done.load(Ordering::Relaxed) {
                ids.push(submit());
                ok(ann.delete_job(&ok(ann.wait_for_job(&ids.remove(0))).id));
                rounds.fetch_add(1, Ordering::Relaxed);
            }
        });
        let back_up = |name: &str| {
            let before = rounds.load(Ordering::Relaxed);
            while rounds.load(Ordering::Relaxed) == before && !churn.is_finished() {
                thread::sleep(Duration::from_millis(1));
            }
            store_command(&teams.server.path(""), &format!("backup {name}"))
        };
        let backups = ["a", "b", "c", "d", "e", "f"].map(back_up);
        is_done.store(true, Ordering::Relaxed);
        backups
    });
    assert!(backups.iter().all(Result::is_ok), "{backups:?}");

    let restored = restore(&teams, "f");
    let ann = restored.client("ann");
    let jobs = ok(ann.jobs(Default::default())).jobs;
    assert!(jobs.len() >= 5);
    for job in jobs {
        assert_eq!(ok(ann.wait_for_job(&job.id)).state(), JobState::Succeeded);
        assert!(ok(ann.job_output::<f64>(&job.id, "x")) == vec![2.0; x.len()]);
    }
}

#[test]
fn files_outlive_their_jobs_only_while_the_store_is_being_copied() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let copying = File::open(teams.server.path("state/store")).unwrap();
    copying.lock_shared().unwrap();
    let id = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")).id;
    ok(ann.delete_job(&ok(ann.wait_for_job(&id)).id));
    assert_eq!(job_files(&teams), 2);
    let teams = teams.restart();
    assert_eq!(job_files(&teams), 2);
    copying.unlock().unwrap();
    eventually("they are removed", || job_files(&teams) == 0);
}

#[test]
fn no_server_starts_on_half_a_backup() {
    let home = Server::new_home();
    fs::create_dir(home.path().join("state/store")).unwrap();
    fs::write(home.path().join("state/store/remgpu.sqlite.partial"), []).unwrap();
    assert!(refusal(home.path()).contains("a backup that was not finished"));
}

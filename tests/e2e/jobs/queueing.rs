//! Fair share, backfill and pre-emption on a real server. The policy's own tests have the rules.

use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{Client, ContextOptions, Device, JobState};

use super::{doubling, endless, endless_draft, hog, result};
use crate::support::{Teams, eventually, ok};

const CARD: &str = "devices = ['cpu']\nhost_memory = '100 MiB'";
const TENANTS: &str = "[tenants.ops]\nadmin = true\n[tenants.ann]\n[tenants.bob]";

fn reserving(mib: u64) -> ContextOptions {
    ContextOptions::new(Device::Best).reserve(mib << 20)
}

fn quick(client: &Client, options: ContextOptions) -> String {
    ok(doubling(client, options, &[1.0], 1, "")).id
}

fn wait_until_running(client: &Client, id: &str) {
    eventually("it runs", || ok(client.job(id)).state() == JobState::Running);
}

fn wait_until_in_line(client: &Client, id: &str) {
    eventually("it says why it waits", || !ok(client.job(id)).waiting_for.is_empty());
}

fn start_of(client: &Client, id: &str) -> Option<(i64, i32)> {
    ok(client.wait_for_job(id)).started.map(|time| (time.seconds, time.nanos))
}

#[test]
fn recent_use_outlasts_a_restart_and_priority_passes_it_only_by_leave() {
    let mut teams = Teams::start(&format!("{CARD}\n{TENANTS}"));
    let bob = teams.client("bob");
    let heavy = endless(&bob, reserving(90));
    wait_until_running(&bob, &heavy);
    std::thread::sleep(Duration::from_secs(1));
    ok(bob.cancel_job(&heavy));

    for has_leave in [false, true] {
        teams.rewrite(&format!("{CARD}\n{TENANTS}\npriority_passes_others = {has_leave}"));
        teams = teams.restart();
        let [ann, bob, ops] = ["ann", "bob", "ops"].map(|name| teams.client(name));
        let hog = hog(&teams);
        let bobs = quick(&bob, reserving(60).priority(10));
        let anns = quick(&ann, reserving(60));
        wait_until_in_line(&ops, &bobs);
        wait_until_in_line(&ops, &anns);
        let [own] = &ok(bob.fair_shares())[..] else { panic!("bob sees only his own") };
        assert!(own.used_fraction() > 0.0 && own.target_fraction() == 1.0 / 3.0, "{own:?}");
        let held: Vec<_> = ok(ops.fair_shares()).iter().map(|share| share.reserved_bytes).collect();
        assert_eq!(held, [0, 0, 100 << 20]);
        ok(hog.close());
        assert_eq!(start_of(&ops, &bobs) < start_of(&ops, &anns), has_leave);
    }
}

#[test]
fn a_job_with_a_time_limit_fills_the_gap_before_a_large_one() {
    let teams = Teams::start(&format!("{CARD}\n{TENANTS}"));
    let ann = teams.client("ann");
    let _in_the_way = ok(teams.client("ops").context(reserving(50)));
    let large = quick(&ann, reserving(90));
    let unlimited = quick(&ann, reserving(10));
    wait_until_in_line(&ann, &unlimited);
    let mut limited = ann.new_job(reserving(10));
    limited.max_run_time(Duration::from_secs(60)).command(v1::SynchronizeRequest::default());
    assert_eq!(ok(ann.wait_for_job(&ok(limited.submit()).id)).state(), JobState::Succeeded);
    assert_eq!([large, unlimited].map(|id| ok(ann.job(&id)).state()), [JobState::Queued; 2]);
}

#[test]
fn a_hog_gives_way_without_using_an_attempt_but_only_three_times() {
    let settings = "jobs = { preempt_after_seconds = 0.05, max_attempts = 1 }";
    let teams = Teams::start(&format!("{settings}\n{CARD}\n{TENANTS}"));
    let [ann, bob] = ["ann", "bob"].map(|name| teams.client(name));
    let hog = ok(endless_draft(&ann, reserving(90)).submit()).id;
    for round in 0..3 {
        wait_until_running(&ann, &hog);
        let job = ok(ann.job(&hog));
        assert_eq!((job.attempts, job.preemptions), (1, round));
        assert_eq!(result(&bob, &quick(&bob, reserving(20))), [2.0]);
    }
    wait_until_running(&ann, &hog);
    let last = quick(&bob, reserving(20));
    // Past the next look at the card.
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!((ok(bob.job(&last)).state(), ok(ann.job(&hog)).preemptions), (JobState::Queued, 3));
}

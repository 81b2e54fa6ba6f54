//! Long queues: what they cost other tenants and watchers, and what becomes of a removed tenant's.

use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use remgpu_client::proto::v1;
use remgpu_client::{Client, ContextOptions, Device, JobFilter, JobState, Source, args};

use super::{SMALL, doubling, endless, hog};
use crate::support::{Teams, eventually, ok, output_of, remgpu, token_of};

const TWO: &str = "devices = ['cpu']\nhost_memory = '100 MiB'\n[tenants.ann]\n[tenants.bob]\n[tenants.ops]\nadmin = true";

fn submit(client: &Client, options: ContextOptions) -> String {
    ok(doubling(client, options, &[1.0], 1, "")).id
}

/// How many of ann's jobs started before this one of bob's. All must succeed.
fn ahead_of(teams: &Teams, anns: &[String], bobs: &str) -> usize {
    let ops = teams.client("ops");
    let started = |id: &str| {
        let job = ok(ops.wait_for_job(id));
        assert_eq!(job.state(), JobState::Succeeded, "{job:?}");
        job.started.map(|time| (time.seconds, time.nanos))
    };
    let bob = started(bobs);
    anns.iter().filter(|id| started(id) < bob).count()
}

/// Ann queues a backlog at the highest priority, and then bob one job. Each reserves this much.
fn ahead_in_backlog(count: usize, mib: u64) -> usize {
    let teams = Teams::start(TWO);
    let [ann, bob] = ["ann", "bob"].map(|name| teams.client(name));
    let options = || ContextOptions::new(Device::Best).reserve(mib << 20);
    let hog = hog(&teams);
    let anns: Vec<_> = (0..count).map(|_| submit(&ann, options().priority(10))).collect();
    let bobs = submit(&bob, options());
    eventually("bob's waits", || ok(bob.job(&bobs)).waiting_for.contains("earlier reservations"));
    ok(hog.close());
    ahead_of(&teams, &anns, &bobs)
}

#[test]
fn a_backlog_of_large_jobs_holds_another_tenant_up_by_one() {
    assert_eq!(ahead_in_backlog(40, 60), 1);
}

#[test]
fn a_backlog_of_tiny_jobs_holds_another_tenant_up_by_a_few() {
    // These all fit at once, so those that get their memory just after bob's can start before it.
    let ahead = ahead_in_backlog(200, 0);
    assert!(ahead <= 10, "{ahead}");
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_backlog_does_not_keep_the_only_worker() {
    let teams = Teams::start(
        "workers = { warm = 0, max = 1 }\n[tenants.ann]\nmax_running_jobs = 1\n[tenants.bob]\n[tenants.ops]\nadmin = true",
    );
    let text = crate::kernels::source("KERNEL put(GLOBAL int* x) { x[0] = 7; }");
    let submit = |tenant: &str| {
        let mut job = teams.client(tenant).new_job(Device::Best);
        let x = job.input(&[0]);
        let source =
            if crate::kernels::is_cuda() { Source::cuda(&text) } else { Source::opencl(&text) };
        let put = job.kernel(source, "put");
        ok(job.steps().launch(&put, 1, args![&x]));
        ok(job.submit()).id
    };
    let hog = ok(teams.client("ops").context(ContextOptions::new(Device::Best).isolated()));
    let anns = [(); 4].map(|()| submit("ann"));
    let bobs = submit("bob");
    eventually("bob's waits", || ok(teams.client("bob").job(&bobs)).waiting_for.contains("worker"));
    ok(hog.close());
    assert!(ahead_of(&teams, &anns, &bobs) <= 1);
}

#[test]
fn a_watcher_hears_of_its_place_now_and_then_and_not_of_every_job_ahead() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let ids: Vec<_> = (0..200).map(|_| submit(&ann, Device::Best.into())).collect();
    let places = Mutex::new(Vec::new());
    let note = |job: &v1::Job| places.lock().unwrap().push(job.queue_position);
    let last_place = || places.lock().unwrap().last().copied();
    thread::scope(|scope| {
        // Should an assertion fail, this lets the job end, and the watcher with it.
        let hog = hog;
        let began = Instant::now();
        scope.spawn(|| ok(ann.watch_job(&ids[199], note)));
        eventually("the watch begins", || last_place() == Some(200));
        for id in &ids[1..199] {
            ok(ann.cancel_job(id));
        }
        eventually("it hears of its last place", || last_place() == Some(2));
        let updates = places.lock().unwrap().len() as u64;
        assert!(updates <= 2 + began.elapsed().as_secs(), "{updates}");
        ok(hog.close());
    });
}

#[test]
fn a_removed_tenants_jobs_stop_stay_visible_and_go_on_if_it_returns() {
    const ONLY_OPS: &str =
        "devices = ['cpu']\nhost_memory = '100 MiB'\n[tenants.ops]\nadmin = true";
    let teams = Teams::start(TWO);
    let [ann, ops] = ["ann", "ops"].map(|name| teams.client(name));
    let large = || ContextOptions::new(Device::Best).reserve(60 << 20);
    let running = endless(&ann, large());
    eventually("it runs", || ok(ann.job(&running)).state() == JobState::Running);
    let waiting = submit(&ann, large());

    teams.rewrite(ONLY_OPS);
    ok(ops.reload_config());
    eventually("both say why they wait", || {
        let jobs = ok(ops.jobs(JobFilter::default().state(JobState::Queued))).jobs;
        jobs.iter().filter(|job| job.waiting_for.contains("removed") && job.attempts == 0).count()
            == 2
    });
    assert_eq!(ok(ops.contexts()).contexts, []);
    let tenants = ok(ops.tenants()).tenants;
    let seen: Vec<_> = tenants
        .iter()
        .map(|tenant| (&*tenant.name, tenant.removed, tenant.running_jobs, tenant.queued_jobs))
        .collect();
    assert_eq!(seen, [("ann", true, 0, 2), ("ops", false, 0, 0)]);
    let mut top = remgpu();
    top.arg("top").env("REMGPU_SERVER", &teams.server.url).env("REMGPU_TOKEN", token_of("ops"));
    assert!(output_of(&mut top).unwrap().contains("ann (removed)"));

    ok(ops.cancel_job(&running));
    teams.rewrite(TWO);
    ok(ops.reload_config());
    assert_eq!(ok(ops.wait_for_job(&waiting)).state(), JobState::Succeeded);
}

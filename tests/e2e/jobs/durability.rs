//! What survives a crash, and what is forgotten on purpose.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use futures_util::FutureExt;
use remgpu_client::proto::v1::{self, job_service_client::JobServiceClient};
use remgpu_client::{Blocking, Device, ErrorReason, JobBuilder, JobSelector, JobState};

use super::{
    SMALL, database, doubling, doubling_of, endless, refusal, result, scaling, store_command,
};
use crate::support::{
    Server, Teams, eventually, is_running, ok, rejection, shared_options, token_of,
};

pub(super) fn job_files(teams: &Teams) -> usize {
    let names =
        fs::read_dir(teams.server.path("state/store")).unwrap().map(|entry| entry.unwrap().path());
    names
        .filter(|name| {
            name.extension().is_some_and(|extension| extension == "in" || extension == "out")
        })
        .count()
}

/// Submits until the server answers. Each submission has a key, so a repeat is harmless.
fn persistently(started: Instant, submit: impl Fn() -> remgpu_client::Result<v1::Job>) -> v1::Job {
    const LONGEST: Duration = Duration::from_secs(300);
    loop {
        match submit() {
            Ok(job) => return job,
            // Without a bound, a failure of the main thread would hang the test.
            Err(error) => {
                assert!(error.reason().is_none() && started.elapsed() < LONGEST, "{error}")
            }
        }
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn jobs_sweeps_and_dependencies_survive_kills_at_random_moments() {
    const JOBS: usize = 200;
    /// After every tenth job come a sweep of three that waits for it, a job that takes the sweep's
    /// outputs, and one that takes the job's own.
    const ALL: usize = JOBS + JOBS / 10 * 5;
    let started = Instant::now();
    let mut teams = Teams::start(
        "jobs.max_attempts = 100\nworkers.warm = 0\n[tenants.a]\n[tenants.b]\n[tenants.c]\nweight = 2",
    );
    let clients = ["a", "b", "c"].map(|name| teams.client(name));
    let acknowledged = AtomicUsize::new(0);
    let input =
        |job: usize| (0..1 + job * 997).map(|index| (job + index) as f64).collect::<Vec<_>>();
    // Returns the ids of the jobs to check, each with the multiples of the input that it puts out.
    let submit = |job: usize| {
        let client = &clients[job % 3];
        let x = input(job);
        let times = 1 + job % 40;
        let scale = 2f64.powi(times.try_into().unwrap());
        let key = job.to_string();
        let plain =
            persistently(started, || doubling(client, shared_options(), &x, times, &key).wait());
        let mut expected = vec![(job, plain.id.clone(), vec![scale])];
        if job.is_multiple_of(10) {
            let keyed = |mut draft: JobBuilder, suffix| {
                draft.idempotency_key(format!("{job} {suffix}"));
                persistently(started, || draft.submit().wait())
            };
            let mut sweep = scaling(client, &x, 1..4);
            sweep.after(&plain.id);
            let sweep = keyed(sweep, "sweep");
            let gathered = keyed(doubling_of(client, &sweep), "gathered");
            let chained = keyed(doubling_of(client, &plain), "chained");
            expected.push((job, gathered.id, vec![2.0, 4.0, 6.0]));
            expected.push((job, chained.id, vec![2.0 * scale]));
        }
        acknowledged.fetch_add(1, Ordering::Relaxed);
        expected
    };

    let (teams, expected) = thread::scope(|scope| {
        let submit_share = |tenant: usize| {
            scope.spawn(move || (tenant..JOBS).step_by(3).flat_map(submit).collect::<Vec<_>>())
        };
        let (submitters, mut rng) = ([0, 1, 2].map(submit_share), fastrand::Rng::with_seed(5));
        for kill in 1..=10 {
            let after = kill * JOBS / 10 - rng.usize(..JOBS / 10);
            eventually("more are submitted", || {
                assert!(
                    is_running(teams.server.pid().cast_signed()),
                    "the server has died by itself"
                );
                acknowledged.load(Ordering::Relaxed) >= after
            });
            thread::sleep(Duration::from_micros(rng.u64(..20_000)));
            teams = teams.restart();
        }
        (teams, submitters.map(|submitter| submitter.join().unwrap()).concat())
    });

    for (job, id, scales) in expected {
        let x = input(job);
        let scaled = scales.iter().flat_map(|scale| x.iter().map(move |value| value * scale));
        assert!(result(&clients[job % 3], &id).into_iter().eq(scaled), "job {job}");
    }
    let everything = JobSelector::default();
    let listed: Vec<_> =
        clients.iter().flat_map(|client| ok(client.find_jobs(&everything, ALL))).collect();
    assert_eq!((listed.len(), job_files(&teams)), (ALL, ALL));
    store_command(&teams.server.path(""), "check").unwrap();
    assert!(listed.iter().any(|job| job.attempts > 1), "no kill met a running job");
}

#[test]
fn crashes_use_up_attempts_and_a_clean_stop_does_not() {
    let mut teams = Teams::start("devices = ['cpu']\njobs.max_attempts = 2\n[tenants.ann]");
    let id = endless(&teams.client("ann"), Device::Best.into());
    for (attempts, is_clean) in [(1, true), (1, false), (2, false)] {
        let now = || ok(teams.client("ann").job(&id));
        eventually("it runs", || now().state() == JobState::Running);
        assert_eq!(now().attempts, attempts);
        if is_clean {
            teams.server.terminate();
            assert!(teams.server.exit_status().success());
        }
        teams = teams.restart();
    }
    assert_eq!(
        ok(teams.client("ann").wait_for_job(&id)).failure.unwrap().known_reason(),
        ErrorReason::TooManyAttempts
    );
}

#[test]
fn retention_frees_the_quota_and_the_disk() {
    let teams = Teams::start(&format!("jobs.retention_seconds = 1\n{SMALL}"));
    let ann = teams.client("ann");
    let id = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")).id;
    ok(ann.wait_for_job(&id));
    let teams = teams.restart();
    assert!(teams.used("ann", "job_data") > 0 && job_files(&teams) == 1);
    eventually("it is forgotten", || teams.used("ann", "job_data") == 0);
    assert_eq!(
        (rejection(teams.client("ann").job(&id)), job_files(&teams)),
        (ErrorReason::UnknownJob, 0)
    );
}

#[tokio::test]
async fn a_deletion_that_its_caller_abandons_is_whole_or_not_at_all() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    // The client finishes a call that it has begun, so this takes the generated stub.
    let mut stub = JobServiceClient::connect(teams.server.url.clone()).await.unwrap();
    for micros in (0..60).map(|step| 50 * step) {
        let id = doubling(&ann, Device::Best.into(), &[1.0], 1, "").await.unwrap().id;
        ann.wait_for_job(&id).await.unwrap();
        let deletion = || {
            let mut request = tonic::Request::new(v1::DeleteJobRequest { id: id.clone() });
            let token = format!("Bearer {}", token_of("ann")).parse().unwrap();
            request.metadata_mut().insert("authorization", token);
            request
        };
        let (mut abandoned, started) = (Box::pin(stub.delete_job(deletion())), Instant::now());
        while started.elapsed() < Duration::from_micros(micros)
            && abandoned.as_mut().now_or_never().is_none()
        {
            tokio::task::yield_now().await;
        }
        drop(abandoned);
        if let Err(status) = stub.delete_job(deletion()).await {
            assert_eq!(status.code(), ErrorReason::UnknownJob.code(), "{status}");
        }
    }
    eventually("all is returned", || teams.used("ann", "job_data") == 0 && job_files(&teams) == 0);
}

#[test]
fn a_second_server_and_a_later_format_are_refused() {
    let home = Server::new_home();
    let mut first = Server::start_in(home.clone(), &["--devices", "cpu"]);
    assert!(refusal(home.path()).contains("another server is using it"));
    first.terminate();
    first.exit_status();
    database(home.path()).pragma_update(None, "user_version", 99).unwrap();
    assert!(refusal(home.path()).contains("format 99"));
}

//! Batch jobs.

mod backlog;
mod backup;
mod command_line;
mod damage;
mod dependencies;
mod drafts;
mod durability;
mod failing_disk;
mod formats;
mod many;
mod queueing;
mod running;
mod sweeps;
mod usage;

use std::path::Path;
use std::time::Duration;

use remgpu_client::proto::v1::{self, reply};
use remgpu_client::{
    Client, Context, ContextOptions, Device, ErrorReason, JobBuilder, JobFilter, JobState, Source,
    args,
};

use crate::support::{
    Teams, eventually, ok, options, output_of, rejection, remgpu, shared_options, shared_url,
};
use drafts::{doubling_of, failure, result, scaling, sweep_of};

const SMALL: &str = "devices = ['cpu']\nhost_memory = '100 MiB'\n[tenants.ann]\nmax_running_jobs = 1\nquota.job_data = '8 MiB'\n[tenants.ops]\nadmin = true";

/// Submits a job whose output `x` is `x` doubled this many times.
async fn doubling(
    client: &Client,
    options: ContextOptions,
    x: &[f64],
    times: usize,
    key: &str,
) -> remgpu_client::Result<v1::Job> {
    let mut job = client.new_job(options);
    let mut x = job.input(x);
    for _ in 0..times {
        job.steps().scal(2.0, &mut x).await?;
    }
    job.output("x", &x).idempotency_key(key).submit().await
}

/// Holds all the memory, so that jobs wait.
fn hog(teams: &Teams) -> Context {
    ok(teams.client("ops").context(ContextOptions::new(Device::Best).reserve(100 << 20)))
}

/// Submits a job that runs for longer than any test.
fn endless(client: &Client, options: ContextOptions) -> String {
    ok(endless_draft(client, options).submit()).id
}

fn endless_draft(client: &Client, options: ContextOptions) -> JobBuilder<'static> {
    let job = client.new_job(options);
    let sum = ok(job.steps().zeros::<f32>(2));
    // Each is a million steps that no device can take at once.
    for _ in 0..50_000 {
        ok(job.steps().axpy(
            1.0,
            sum.strided(0, 1 << 20, 0),
            sum.strided(1, 1 << 20, 0).writable(),
        ));
    }
    job
}

/// The database of the server whose home this is.
fn database(home: &Path) -> rusqlite::Connection {
    rusqlite::Connection::open(home.join("state/store/remgpu.sqlite")).unwrap()
}

/// Runs `remgpu store` on the state in this home.
fn store_command(home: &Path, line: &str) -> Result<String, String> {
    let mut command = remgpu();
    command.arg("store").args(line.split(' ')).args(["--state-dir", "state"]);
    output_of(command.current_dir(home))
}

/// Why a server does not start in this home.
fn refusal(home: &Path) -> String {
    // The address is one that it can bind, and the device one that no host has: so a server that
    // wrongly accepts the store exits too, and says something else.
    let line = "serve --listen 127.0.0.1:0 --state-dir state --devices cuda:999";
    output_of(remgpu().args(line.split(' ')).current_dir(home)).unwrap_err()
}

#[test]
fn a_job_has_inputs_outputs_and_results() {
    let client = ok(Client::connect(shared_url()));
    let (large, mut job) = (vec![1.0f32; 700_001], client.new_job(options()));
    let (empty, x, small) =
        (job.input::<u8>(&[]), job.input(&large), job.input_shaped(&[1i16, 2, 3, 4], &[2, 2]));
    let mut y = ok(job.steps().zeros::<f32>(large.len()));
    ok(job.steps().axpy(3.0, &x, &mut y));
    assert_eq!(rejection(job.steps().asum(&y)), ErrorReason::Unsupported);
    job.command(v1::AsumRequest {
        x: Some(v1::Vector { buffer: y.handle(), ..Default::default() }),
        ..Default::default()
    });
    let id = ok(job.output("y", &y).output("none", &empty).output("small", &small).submit()).id;
    drop((job, client));

    let client = ok(Client::connect(shared_url()));
    let ended = ok(client.wait_for_job(&id));
    assert_eq!(
        (ended.state(), ended.attempts, &ended.outputs[2].shape[..]),
        (JobState::Succeeded, 1, &[2, 2][..]),
        "{ended:?}"
    );
    assert_eq!(
        ended
            .results
            .iter()
            .map(|result| (result.sequence, result.kind.clone().unwrap()))
            .collect::<Vec<_>>(),
        [(3, reply::Kind::Asum(v1::AsumResponse { value: Some(2_100_003.0) }))]
    );
    assert!(ok(client.job_output::<f32>(&id, "y")) == vec![3.0; 700_001]);
    assert_eq!(
        (ok(client.job_output::<i16>(&id, "small")), ok(client.job_output::<u8>(&id, "none"))),
        (vec![1, 2, 3, 4], vec![])
    );
    assert_eq!(rejection(client.job_output::<f64>(&id, "y")), ErrorReason::TypeMismatch);
    assert_eq!(rejection(client.job_output::<f32>(&id, "z")), ErrorReason::UnknownName);
    ok(client.delete_job(&id));
    assert_eq!(rejection(client.job(&id)), ErrorReason::UnknownJob);
}

#[test]
fn a_failure_names_its_command() {
    let client = ok(Client::connect(shared_url()));
    let mut job = client.new_job(options());
    let mut x = job.input(&[1.0f32]);
    ok(job.steps().scal(2.0, &mut x));
    ok(job.steps().scal(2.0, x.strided(0, 2, 1).writable()));
    ok(job.steps().scal(2.0, &mut x));
    let ended = ok(client.wait_for_job(&ok(job.output("x", &x).submit()).id));
    let failure = ended.failure.unwrap();
    assert_eq!(
        (failure.known_reason(), &*failure.metadata["sequence"]),
        (ErrorReason::OutOfBounds, "2")
    );
    assert_eq!(rejection(client.job_output::<f32>(&ended.id, "x")), ErrorReason::WrongJobState);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn a_job_runs_kernels_and_a_fault_is_its_end() {
    let client = ok(Client::connect(shared_url()));
    let text = crate::kernels::source("KERNEL put(GLOBAL int* x, long i) { x[i] = 7; }");
    let run = |index: i64| {
        let mut job = client.new_job(Device::Best);
        let (x, put) = (
            job.input(&[0, 0]),
            job.kernel(
                if crate::kernels::is_cuda() { Source::cuda(&text) } else { Source::opencl(&text) },
                "put",
            ),
        );
        ok(job.steps().launch(&put, 1, args![&x, index]));
        ok(client.wait_for_job(&ok(job.output("x", &x).submit()).id))
    };
    assert_eq!(ok(client.job_output::<i32>(&run(1).id, "x")), [0, 7]);
    let faulted = run(1 << 44);
    assert_eq!(
        (faulted.failure.unwrap().known_reason(), faulted.attempts),
        (ErrorReason::KernelFault, 1)
    );
}

#[test]
fn jobs_wait_in_order_say_why_and_can_be_stopped() {
    let teams = Teams::start(SMALL);
    let (ann, hog) = (teams.client("ann"), hog(&teams));
    let submit = |priority| {
        ok(doubling(&ann, ContextOptions::new(Device::Best).priority(priority), &[1.0], 1, "")).id
    };
    let ids = [0, 0, 5, 0].map(submit);
    eventually("the first says why", || {
        ok(ann.job(&ids[0])).waiting_for.contains("too little free memory")
    });
    assert_eq!(ids.each_ref().map(|id| ok(ann.job(id)).queue_position), [1, 3, 2, 4]);
    assert!(ok(ann.job(&ids[1])).waiting_for.contains("1 jobs at a time"));
    assert_eq!(rejection(ann.delete_job(&ids[3])), ErrorReason::WrongJobState);
    assert_eq!(ok(teams.client("ops").cancel_job(&ids[3])).state(), JobState::Cancelled);

    let mut late = ann.new_job(Device::Best);
    let late = ok(late
        .deadline(Duration::from_millis(50))
        .command(v1::SynchronizeRequest::default())
        .submit());
    assert_eq!(
        ok(ann.wait_for_job(&late.id)).failure.unwrap().known_reason(),
        ErrorReason::JobTimeout
    );

    ok(hog.close());
    let starts = [0, 2, 1].map(|index| {
        ok(ann.wait_for_job(&ids[index])).started.map(|time| (time.seconds, time.nanos)).unwrap()
    });
    assert!(starts.is_sorted());
    assert_eq!(ok(ann.cancel_job(&ids[0])).state(), JobState::Succeeded);
    assert_eq!(
        rejection(teams.client("ops").job_output::<f64>(&ids[0], "x")),
        ErrorReason::PermissionDenied
    );

    let page = |token: String, state| {
        ok(ann.jobs(JobFilter::default().page_size(2).page(token).state(state)))
    };
    let first = page(String::new(), JobState::Succeeded);
    let second = page(first.next_page_token, JobState::Succeeded);
    assert_eq!(
        [first.jobs, second.jobs].concat().iter().map(|job| &job.id).collect::<Vec<_>>(),
        [&ids[2], &ids[1], &ids[0]]
    );
    assert_eq!(second.next_page_token, "");
}

#[test]
fn a_running_job_can_be_cancelled() {
    let client = ok(Client::connect(shared_url()));
    let id = endless(&client, shared_options());
    eventually("it runs", || ok(client.job(&id)).state() == JobState::Running);
    assert_eq!(ok(client.cancel_job(&id)).state(), JobState::Cancelled);
    assert!(ok(client.contexts()).contexts.iter().all(|context| context.job != id));
}

#[test]
fn what_can_never_run_is_refused_and_leaves_nothing() {
    use ErrorReason::*;
    let teams = Teams::start(SMALL);
    let (ann, best) = (teams.client("ann"), || ContextOptions::new(Device::Best));
    assert_eq!(rejection(doubling(&ann, best().reserve(101 << 20), &[1.0], 1, "")), OutOfMemory);
    assert_eq!(
        rejection(doubling(&ann, best().require("blas.vendor"), &[1.0], 1, "")),
        Unsupported
    );
    assert_eq!(rejection(doubling(&ann, Device::Index(7).into(), &[1.0], 1, "")), UnknownDevice);
    assert_eq!(rejection(doubling(&ann, best(), &vec![1.0; 1 << 20], 1, "")), QuotaExceeded);
    assert_eq!(rejection(doubling(&ann, best(), &[1.0], 0, "")), MissingField);
    assert_eq!(rejection(doubling(&ann, best().label("a b", ""), &[1.0], 1, "")), InvalidValue);

    let spec = |json| crate::support::Raw::message::<v1::JobSpec>(json);
    let (sync, input) = (
        serde_json::json!([{"synchronize": {}}]),
        serde_json::json!([{"handle": 1, "type": 1, "shape": [4]}]),
    );
    for (json, data, expected) in [
        (
            serde_json::json!({"commands": [{"allocate": {"handle": 1, "type": 1, "shape": [1u64 << 62, 8]}}]}),
            0,
            OutOfMemory,
        ),
        (serde_json::json!({"commands": [{"beginTransfer": {}}]}), 0, InvalidValue),
        (serde_json::json!({"commands": [{}]}), 0, UnknownCommand),
        (
            serde_json::json!({"commands": sync, "outputs": [{"name": "x", "buffer": 1}]}),
            0,
            InvalidValue,
        ),
        (
            serde_json::json!({"commands": sync, "inputs": input, "outputs": [{"name": "../x", "buffer": 1}]}),
            16,
            InvalidValue,
        ),
        (serde_json::json!({"commands": sync, "inputs": input}), 15, UploadIncomplete),
        (serde_json::json!({"commands": sync, "inputs": input}), 17, LengthMismatch),
    ] {
        assert_eq!(
            rejection(ann.submit_job(spec(json.clone()), &[&vec![0; data]])),
            expected,
            "{json}"
        );
    }
    assert_eq!((ok(ann.jobs(Default::default())).jobs, teams.used("ann", "job_data")), (vec![], 0));
    assert_eq!(durability::job_files(&teams), 0);
}

#[test]
fn a_key_makes_a_repeat_harmless() {
    let teams = Teams::start(SMALL);
    // A second copy would not fit the quota.
    let (x, [ann, ops]) = (vec![1.0; 400_000], ["ann", "ops"].map(|name| teams.client(name)));
    let submit = |client, times| doubling(client, Device::Best.into(), &x, times, "nightly");
    let id = ok(submit(&ann, 1)).id;
    assert_eq!(ok(submit(&ann, 1)).id, id);
    assert_eq!(rejection(submit(&ann, 2)), ErrorReason::IdempotencyConflict);
    assert_eq!(
        rejection(doubling(&ann, Device::Best.into(), &vec![2.0; 400_000], 1, "nightly")),
        ErrorReason::IdempotencyConflict
    );
    assert_ne!(ok(submit(&ops, 1)).id, id);
}

#[test]
fn dropping_a_map_records_its_write() {
    let client = ok(Client::connect(shared_url()));
    let mut job = client.new_job(shared_options());
    let mut x = job.input(&[1.0f32, 2.0]);
    ok(job.steps().map(&mut x, remgpu_client::MapMode::WriteInvalidate)).fill(7.0);
    let id = ok(job.output("x", &x).submit()).id;
    ok(client.wait_for_job(&id));
    assert_eq!(ok(client.job_output::<f32>(&id, "x")), [7.0; 2]);
}

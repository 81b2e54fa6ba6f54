//! What can be seen of a job while it runs, and how long it may.

use std::time::Duration;

use remgpu_client::{Client, Device, ErrorReason, JobState, Source, args};

use super::{SMALL, endless, endless_draft, failure, hog, result, scaling, sweep_of};
use crate::kernels;
use crate::support::{Teams, eventually, ok, rejection, shared_url};

#[test]
fn a_watcher_sees_progress() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let id = endless(&ann, Device::Best.into());
    let (report, seen) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| ok(ann.watch_job(&id, move |job| _ = report.send(job.progress))));
        let some_done = seen.iter().flatten().find(|progress| progress.commands_done > 1);
        let last = ok(ann.cancel_job(&id)).progress.unwrap();
        assert!(some_done.unwrap().commands_done <= last.commands_done);
        assert!(last.commands_done < last.commands && last.commands == 50_001, "{last:?}");
    });
    let quick = ok(ann.wait_for_job(&ok(scaling(&ann, &[1.0], [1]).submit()).id));
    assert_eq!(
        quick.progress.map(|progress| [progress.commands_done, progress.commands]),
        Some([1, 1])
    );
}

#[test]
fn a_time_limit_counts_only_running_and_the_operator_sets_the_most() {
    let limited =
        |seconds| SMALL.replace("max_running_jobs = 1", &format!("max_job_seconds = {seconds}"));
    let teams = Teams::start(&limited(600.0));
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let with_limit = |limit| ok(scaling(&ann, &[1.0], [3]).max_run_time(limit).submit()).id;
    let patient = with_limit(Duration::from_secs(2));
    let mut greedy = scaling(&ann, &[1.0], [3]);
    assert_eq!(
        rejection(greedy.max_run_time(Duration::from_secs(601)).submit()),
        ErrorReason::InvalidValue
    );
    let mut overrunning = endless_draft(&ann, Device::Best.into());
    let overrunning = ok(overrunning.max_run_time(Duration::from_millis(50)).submit()).id;
    std::thread::sleep(Duration::from_secs(2));
    ok(hog.close());
    assert_eq!(result(&ann, &patient), [3.0]);
    assert_eq!(failure(&ann, &overrunning), ErrorReason::RunTimeExceeded);

    let unlimited = endless(&ann, Device::Best.into());
    eventually("it runs", || ok(ann.job(&unlimited)).state() == JobState::Running);
    teams.rewrite(&limited(0.01));
    ok(teams.client("ops").reload_config());
    assert_eq!(failure(&ann, &unlimited), ErrorReason::RunTimeExceeded);
}

fn source(text: &str) -> Source {
    let text = kernels::source(text);
    if kernels::is_cuda() { Source::cuda(&text) } else { Source::opencl(&text) }
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn kernels_take_a_sweeps_parameters_by_value() {
    let client = ok(Client::connect(shared_url()));
    let mut sweep = client.new_job(Device::Best);
    let x = sweep.input(&[0.0f64]);
    let seed = sweep.parameter::<i64>("seed", [7, 8]);
    let rate = sweep.parameter::<f32>("rate", [0.5]);
    let put = sweep.kernel(
        source("KERNEL put(GLOBAL double* x, long seed, float rate) { x[0] = seed * rate; }"),
        "put",
    );
    ok(sweep.steps().launch(&put, 1, args![&x, &seed, &rate]));
    let jobs = ok(client.wait_for_jobs(&sweep_of(&ok(sweep.output("x", &x).submit())), |_, _| {}));
    assert_eq!([0, 1].map(|index| result(&client, &jobs[index].id)[0]), [3.5, 4.0]);
}

#[test]
#[ignore = "needs OpenCL or CUDA"]
fn what_kernels_print_is_read_while_they_run_and_kept_afterwards() {
    let teams = Teams::start("workers.warm = 0\n[tenants.ann]\n[tenants.ops]\nadmin = true");
    let ann = teams.client("ann");
    let mut job = ann.new_job(Device::Best);
    let x = job.input(&[0.0f32]);
    let text = r#"KERNEL advance(GLOBAL float* x, long rounds) {
        if (rounds == 0) printf("begun\n");
        for (long round = 0; round < rounds; round++) x[0] = x[0] * 0.999f + 1.0f;
    }"#;
    let advance = job.kernel(source(text), "advance");
    ok(job.steps().launch(&advance, 1, args![&x, 0i64]));
    for _ in 0..10_000 {
        ok(job.steps().launch(&advance, 1, args![&x, 10_000_000i64]));
    }
    let id = ok(job.submit()).id;
    let mut followed = String::new();
    ok(ann.follow_job_log(&id, |printed| {
        followed += &printed.text;
        !followed.ends_with('\n')
    }));
    assert_eq!((&*followed, ok(ann.job(&id)).state()), ("begun\n", JobState::Running));
    ok(ann.cancel_job(&id));

    let teams = teams.restart();
    assert_eq!(ok(teams.client("ann").job_log(&id)).text, "begun\n");
    let ops = teams.client("ops");
    assert_eq!(rejection(ops.job_log(&id)), ErrorReason::PermissionDenied);
    assert_eq!(ok(ops.job(&id)).printf_output, None);
    assert_eq!(ok(ops.jobs(Default::default())).jobs[0].printf_output, None);
}

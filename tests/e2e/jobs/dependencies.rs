//! Jobs that wait for other jobs, and take their outputs or published buffers.

use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Device, ErrorReason, JobState};

use super::{SMALL, doubling, doubling_of, failure, hog, result, scaling, sweep_of};
use crate::support::{Teams, eventually, ok, rejection};

#[test]
fn a_job_takes_a_sweeps_outputs_and_another_takes_its_own() {
    let teams = Teams::start(&SMALL.replace("8 MiB", "80 MiB"));
    let ann = teams.client("ann");
    let hog = hog(&teams);
    // More than one command moves.
    let x: Vec<_> = (0..140_000).map(f64::from).collect();
    let sweep = ok(scaling(&ann, &x, 1..4).submit());
    let gathered = ok(doubling_of(&ann, &sweep).submit());
    let last = ok(doubling_of(&ann, &gathered).submit());
    assert_eq!((&last.outputs[0].shape[..], last.queue_position), (&[3, 140_000][..], 0));
    assert!(last.waiting_for.contains(&gathered.id), "{last:?}");

    ok(hog.close());
    let expected =
        [4.0, 8.0, 12.0].map(|rate| x.iter().map(|value| rate * value).collect::<Vec<_>>());
    assert!(result(&ann, &last.id) == expected.concat());
}

#[test]
fn a_failure_passes_down_unless_it_is_allowed_for() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    let parent = ok(doubling(&ann, Device::Best.into(), &[1.0], 1, ""));
    let child = ok(doubling_of(&ann, &parent).submit());
    let grandchildren = ok(scaling(&ann, &[1.0], 0..3).after(&child.id).submit());
    let tidying = ok(scaling(&ann, &[1.0], [5])
        .after_any(&grandchildren.sweep.as_ref().unwrap().id)
        .submit());
    ok(ann.cancel_job(&parent.id));
    assert_eq!(failure(&ann, &child.id), ErrorReason::DependencyFailed);
    for job in ok(ann.wait_for_jobs(&sweep_of(&grandchildren), |_, _| {})) {
        assert_eq!((job.attempts, &job.failure.unwrap().metadata["job"]), (0, &child.id));
    }
    ok(hog.close());
    assert_eq!(result(&ann, &tidying.id), [5.0]);
    assert_eq!(rejection(doubling_of(&ann, &parent).submit()), ErrorReason::DependencyFailed);
}

#[test]
fn what_a_job_needs_outlives_deletion_retention_and_a_restart() {
    let stalled = SMALL.replace("max_running_jobs = 1", "max_running_jobs = 0");
    let with_retention = |config: &str| format!("jobs.retention_seconds = 0.1\n{config}");
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let [parent, unneeded] =
        [(); 2].map(|()| ok(doubling(&ann, Device::Best.into(), &[1.0], 1, "")));
    ok(ann.wait_for_job(&unneeded.id));
    let _hog = hog(&teams);
    let child = ok(doubling_of(&ann, &parent).submit());
    assert_eq!(rejection(ann.delete_job(&parent.id)), ErrorReason::WrongJobState);

    teams.rewrite(&with_retention(&stalled));
    let teams = teams.restart();
    let ann = teams.client("ann");
    eventually("the other expires", || ann.job(&unneeded.id).wait().is_err());
    teams.rewrite(SMALL);
    let teams = teams.restart();
    let ann = teams.client("ann");
    assert_eq!(result(&ann, &child.id), [4.0]);
    ok(ann.delete_job(&parent.id));
}

#[test]
fn what_cannot_be_depended_on_is_refused() {
    use ErrorReason::*;
    let teams = Teams::start(SMALL);
    let [ann, ops] = ["ann", "ops"].map(|name| teams.client(name));
    let sweep = ok(scaling(&ann, &[1.0], 0..2).submit());
    // Not even an admin reads another tenant's data.
    assert_eq!(rejection(doubling_of(&ops, &sweep).submit()), UnknownJob);
    for id in ["", "none", &sweep.id[..31]] {
        assert_eq!(rejection(scaling(&ann, &[1.0], [1]).after(id).submit()), UnknownJob);
    }
    let mut mistyped = scaling(&ann, &[1.0], [1]);
    let _x = mistyped.output_of::<f32>(&sweep, "x").unwrap();
    assert_eq!(rejection(mistyped.submit()), TypeMismatch);
    let mut renamed = sweep.clone();
    renamed.outputs[0].name = "y".into();
    let mut misnamed = scaling(&ann, &[1.0], [1]);
    let _y = misnamed.output_of::<f64>(&renamed, "y").unwrap();
    assert_eq!(rejection(misnamed.submit()), UnknownName);

    let jobs = ok(ann.wait_for_jobs(&sweep_of(&sweep), |_, _| {}));
    ok(ann.delete_job(&jobs[1].id));
    assert_eq!(rejection(doubling_of(&ann, &sweep).submit()), UnknownJob);
}

#[test]
fn a_published_buffer_is_an_input_that_takes_no_more_memory() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let summing = |name: &str, len| {
        let mut job = ann.new_job(Device::Best);
        let weights = job.published::<f64>(name, &[len]);
        let sum = ok(job.steps().zeros::<f64>(1));
        ok(job.steps().asum_into(&weights, sum.at(0)));
        job.output("x", &sum);
        job
    };
    assert_eq!(rejection(summing("weights", 2).submit()), ErrorReason::UnknownName);
    let gpu = ok(ann.context(Device::Best));
    // A copy would not fit on the device.
    let mut weights = ok(gpu.zeros::<f64>(7 << 20));
    ok(gpu.fill(&mut weights, 1.0));
    ok(gpu.publish(&weights, "weights", Duration::from_secs(600)));
    assert_eq!(rejection(summing("weights", 2).submit()), ErrorReason::LengthMismatch);
    let job = ok(summing("weights", 7 << 20).submit());
    assert_eq!(result(&ann, &job.id), [f64::from(7 << 20)]);

    // One job may publish what the next one takes, and that is checked when it starts.
    let mut publisher = ann.new_job(Device::Best);
    let buffer = publisher.input(&[3.0, 4.0]).handle();
    let publish = v1::PublishBufferRequest { buffer, name: "late".into(), ..Default::default() };
    ok(teams.client("ops").drain_device(0));
    let publisher = ok(publisher.command(publish).submit());
    let [right, wrong, never] = [("late", 2), ("late", 3), ("never", 2)]
        .map(|(name, len)| ok(summing(name, len).after(&publisher.id).submit()).id);
    assert_eq!(ok(ann.job(&right)).state(), JobState::Queued);
    ok(teams.client("ops").undrain_device(0));
    assert_eq!(result(&ann, &right), [7.0]);
    assert_eq!(failure(&ann, &wrong), ErrorReason::LengthMismatch);
    assert_eq!(failure(&ann, &never), ErrorReason::UnknownName);
}

//! One submission, many jobs.

use remgpu_client::proto::v1;
use remgpu_client::{Device, ErrorReason, JobSelector, JobState};

use super::durability::job_files;
use super::{SMALL, hog, result, scaling, store_command, sweep_of};
use crate::support::{Teams, ok, rejection};

#[test]
fn a_sweep_stores_its_inputs_once_and_until_its_last_job_ends() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let hog = hog(&teams);
    // Two copies would not fit the quota.
    let x = vec![1.0; 600_000];
    let mut sweep = ann.new_job(Device::Best);
    let mut x = sweep.input(&x);
    let rate = sweep.parameter::<f64>("rate", [1, 2, 3]);
    let scale = sweep.parameter::<f64>("scale", [0.5, 10.0]);
    let sum = ok(sweep.steps().zeros::<f64>(1));
    ok(sweep.steps().scal(rate.at(0), &mut x));
    ok(sweep.steps().scal(scale.at(0), &mut x));
    ok(sweep.steps().asum_into(&x, sum.at(0)));
    let first = ok(sweep.output("x", &sum).idempotency_key("grid").submit());
    assert_eq!((job_files(&teams), ok(sweep.submit()).id), (1, first.id.clone()));
    let stored = teams.used("ann", "job_data");
    assert!((4_800_000..4_900_000).contains(&stored), "{stored}");

    ok(ann.cancel_job(&first.id));
    ok(ann.delete_job(&first.id));
    let stored = teams.used("ann", "job_data");
    store_command(&teams.server.path(""), "check").unwrap();
    assert!(stored > 4_800_000 && job_files(&teams) == 1);
    ok(hog.close());
    let jobs = ok(ann.wait_for_jobs(&sweep_of(&first), |_, _| {}));
    let sums: Vec<_> = jobs.iter().map(|job| result(&ann, &job.id)[0] / 600_000.0).collect();
    assert_eq!(sums, [10.0, 1.0, 20.0, 1.5, 30.0]);
    let values = jobs[2].options.iter().flat_map(|options| &options.parameters);
    let values: Vec<_> = values.map(|each| (&*each.name, each.values[0])).collect();
    assert_eq!(values, [("rate", 2.0), ("scale", 10.0)]);
    assert!(teams.used("ann", "job_data") < 30_000 && job_files(&teams) == 5);

    assert_eq!(ok(ann.delete_jobs(&sweep_of(&first))).deleted(), 5);
    assert_eq!((teams.used("ann", "job_data"), job_files(&teams)), (0, 0));
}

#[test]
fn a_key_covers_a_sweeps_values() {
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    ok(scaling(&ann, &[1.0], 0..3).idempotency_key("k").submit());
    let other = rejection(scaling(&ann, &[1.0], 1..4).idempotency_key("k").submit());
    assert_eq!(other, ErrorReason::IdempotencyConflict);
}

#[test]
fn a_bad_sweep_is_refused_whole() {
    use ErrorReason::*;
    let teams = Teams::start(SMALL);
    let ann = teams.client("ann");
    let parameter =
        |handle, name: &str, data_type: v1::DataType, values: &[f64]| v1::SweepParameter {
            name: name.into(),
            handle,
            r#type: data_type.into(),
            values: values.into(),
        };
    let float =
        |handle, name, count| parameter(handle, name, v1::DataType::Float32, &vec![1.0; count]);
    for (parameters, expected) in [
        (vec![float(1, "a", 0)], InvalidValue),
        (vec![float(1, "", 1)], InvalidValue),
        (vec![float(1, "a\n", 1)], InvalidValue),
        (vec![float(0, "a", 1)], InvalidValue),
        (vec![float(1, "a", 1), float(2, "a", 1)], InvalidValue),
        (vec![float(1, "a", 1), float(1, "b", 1)], InvalidValue),
        (vec![float(1, "a", 101), float(2, "b", 100)], LimitExceeded),
        (vec![float(1, "a", 1); 17], LimitExceeded),
        (vec![float(1, "a", 3000)], QuotaExceeded),
        (vec![parameter(1, "a", v1::DataType::Int8, &[1.0, 128.0])], InvalidValue),
        (vec![parameter(1, "a", v1::DataType::Int32, &[0.5])], InvalidValue),
        (vec![parameter(1, "a", v1::DataType::Complex64, &[1.0, 2.0])], InvalidValue),
        (vec![parameter(1, "a", v1::DataType::Unspecified, &[1.0])], MissingField),
    ] {
        let command = v1::Command {
            kind: Some(v1::SynchronizeRequest::default().into()),
            ..Default::default()
        };
        let spec = v1::JobSpec { commands: vec![command], ..Default::default() };
        let options = v1::JobOptions { parameters, ..Default::default() };
        assert_eq!(rejection(ann.submit_jobs(spec, options.clone(), &[])), expected, "{options:?}");
    }
    assert_eq!(ok(ann.find_jobs(&JobSelector::default(), 1)), []);
    assert_eq!(teams.used("ann", "job_data"), 0);
}

#[test]
fn the_largest_sweep_fills_a_tenants_queue_and_is_cancelled_and_deleted_at_once() {
    let teams = Teams::start(&SMALL.replace("8 MiB", "80 MiB"));
    let ann = teams.client("ann");
    let _hog = hog(&teams);
    let mut oldest = scaling(&ann, &[1.0], 0..1);
    let oldest = ok(oldest.name("needle").submit());
    let first = ok(scaling(&ann, &[1.0], 1..10_000).submit());
    assert_eq!(rejection(scaling(&ann, &[1.0], 0..1).submit()), ErrorReason::LimitExceeded);
    // It lies beyond the rows that one page looks at.
    assert_eq!(ok(ann.find_jobs(&JobSelector::default().name("needle"), 5))[0].id, oldest.id);
    assert_eq!(ok(ann.cancel_jobs(&sweep_of(&first))), 9999);
    let queued = ok(ann.find_jobs(&JobSelector::default().state(JobState::Queued), 5));
    assert_eq!((queued.len(), job_files(&teams)), (1, 1));
    assert_eq!(ok(ann.delete_jobs(&sweep_of(&first))).deleted(), 9999);
    assert_eq!(ok(ann.find_jobs(&JobSelector::default(), 5)).len(), 1);
}

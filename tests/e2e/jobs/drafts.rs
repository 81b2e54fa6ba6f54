//! Sweeps and dependent jobs that several tests submit, and what becomes of them.

use remgpu_client::proto::v1;
use remgpu_client::{Client, Device, ErrorReason, JobBuilder, JobSelector, JobState};

use crate::support::ok;

/// A sweep whose output `x` is `x` times each of these rates.
pub(super) fn scaling<'a>(
    client: &Client,
    x: &'a [f64],
    rates: impl IntoIterator<Item = i32>,
) -> JobBuilder<'a> {
    let mut sweep = client.new_job(Device::Best);
    let mut x = sweep.input(x);
    let rate = sweep.parameter::<f64>("rate", rates);
    ok(sweep.steps().scal(rate.at(0), &mut x));
    sweep.output("x", &x);
    sweep
}

/// All jobs of the sweep that this is one of.
pub(super) fn sweep_of(job: &v1::Job) -> JobSelector {
    JobSelector::default().id(&job.sweep.as_ref().unwrap().id)
}

/// A job whose output `x` is twice another's, or twice all of a sweep's.
pub(super) fn doubling_of(client: &Client, earlier: &v1::Job) -> JobBuilder<'static> {
    let mut job = client.new_job(Device::Best);
    let mut x = match earlier.sweep {
        Some(_) => job.outputs_of_sweep::<f64>(earlier, "x").unwrap(),
        None => job.output_of::<f64>(earlier, "x").unwrap(),
    };
    ok(job.steps().scal(2.0, &mut x));
    job.output("x", &x);
    job
}

/// Waits for a job, which must succeed, and returns its output `x`.
pub(super) fn result(client: &Client, id: &str) -> Vec<f64> {
    let job = ok(client.wait_for_job(id));
    assert_eq!(job.state(), JobState::Succeeded, "{job:?}");
    ok(client.job_output(id, "x"))
}

/// Waits for a job, which must fail, and returns why.
pub(super) fn failure(client: &Client, id: &str) -> ErrorReason {
    ok(client.wait_for_job(id)).failure.unwrap().known_reason()
}

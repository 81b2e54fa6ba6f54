//! Filters, on a server and on a pool.

use remgpu_client::{Blocking, Client, ContextOptions, Device, ErrorReason, JobSelector, JobState};

use super::{SMALL, doubling, doubling_of, hog, result, scaling, sweep_of};
use crate::support::{Server, Teams, ok, rejection};

#[test]
fn filters_pick_by_label_name_and_state_and_keep_to_the_callers_own() {
    let teams = Teams::start(SMALL);
    let [ann, ops] = ["ann", "ops"].map(|name| teams.client(name));
    let submit = |client: &Client, name: &str, sweep: &str| {
        let mut job = client.new_job(ContextOptions::new(Device::Best).label("sweep", sweep));
        let mut x = job.input(&[1.0]);
        ok(job.steps().scal(2.0, &mut x));
        ok(job.name(name).submit()).id
    };
    let done = ok(ann.wait_for_job(&submit(&ann, "fit", "7"))).id;
    let _hog = hog(&teams);
    let [fit, test, other] =
        [("fit", "7"), ("test", "7"), ("fit", "70")].map(|(name, sweep)| submit(&ann, name, sweep));
    let admins = submit(&ops, "fit", "7");

    let seven = || JobSelector::default().label("sweep", "7");
    let found = |client: &Client, selector| {
        ok(client.find_jobs(&selector, 10)).into_iter().map(|job| job.id).collect::<Vec<_>>()
    };
    assert_eq!(found(&ann, seven().all_tenants()), [&*test, &fit, &done]);
    assert_eq!(found(&ann, seven().name("fit").state(JobState::Queued)), [&*fit]);
    assert_eq!(found(&ops, seven()), [&*admins]);
    assert_eq!(found(&ops, seven().all_tenants()).len(), 4);
    assert!(found(&ann, JobSelector::default().id(&admins)).is_empty());

    assert_eq!(rejection(ann.cancel_jobs(&seven().tenant("ops"))), ErrorReason::PermissionDenied);
    assert_eq!(rejection(ann.cancel_jobs(&JobSelector::default())), ErrorReason::MissingField);
    assert_eq!(rejection(ann.delete_jobs(&JobSelector::default())), ErrorReason::MissingField);
    let unknown = seven().state(JobState::Unspecified);
    assert_eq!(rejection(ann.cancel_jobs(&unknown)), ErrorReason::InvalidValue);
    assert_eq!(ok(ann.cancel_jobs(&JobSelector::default().id(&admins))), 0);
    assert_eq!(ok(ops.cancel_jobs(&seven())), 1);
    assert_eq!(ok(ops.cancel_jobs(&seven().tenant("ann"))), 2);

    let deleted = ok(ann.delete_jobs(&JobSelector::default().name("fit")));
    assert_eq!((deleted.deleted(), deleted.kept), (2, 1));
    assert_eq!(found(&ann, JobSelector::default()), [other, test]);
}

#[test]
fn in_a_pool_a_job_goes_where_its_dependency_is_and_filters_cover_every_node() {
    let servers = [(); 2].map(|()| Server::start_with(&["--devices", "cpu"]));
    let pool = ok(Client::connect(&format!("{},{}", servers[0].url, servers[1].url)));
    for server in &servers {
        let node = ok(Client::connect(&server.url));
        let sweep = ok(scaling(&node, &[1.0], 1..3).submit());
        let single = ok(doubling(&node, Device::Best.into(), &[1.0], 1, ""));
        assert_eq!(result(&node, &ok(doubling_of(&pool, &sweep).submit()).id), [2.0, 4.0]);
        assert_eq!(result(&node, &ok(doubling_of(&pool, &single).submit()).id), [4.0]);
        assert_eq!(ok(pool.wait_for_jobs(&sweep_of(&sweep), |_, _| {})).len(), 2);
    }
    let succeeded = JobSelector::default().state(JobState::Succeeded);
    assert_eq!(ok(pool.delete_jobs(&succeeded)).deleted(), 10);
    let [_alive, gone] = servers;
    drop(gone);
    let error = pool.cancel_jobs(&succeeded).wait().unwrap_err();
    assert_eq!(error.reason(), None, "{error}");
}

//! Suspensions and drains, through restarts and on pools.

use std::time::Duration;

use remgpu_client::ErrorReason::{DeviceDraining, PermissionDenied, TenantSuspended, UnknownName};
use remgpu_client::{Blocking, Device, Drain, JobState, Run, Suspension};

use super::{TWO_TEAMS, as_root};
use crate::support::{Teams, eventually, ok, rejection};
use crate::telemetry::scrape;

#[test]
fn a_suspension_ends_contexts_refuses_work_and_outlasts_a_crash() {
    let teams = Teams::start(TWO_TEAMS);
    let (root, hog) = (teams.client("root"), teams.client("hog"));
    let [gpu, bystander] = [&hog, &root].map(|client| ok(client.context(Device::Best)));
    assert_eq!(rejection(hog.suspend_tenant("root")), PermissionDenied);
    assert_eq!(rejection(root.suspend_tenant("hgo")), UnknownName);

    assert_eq!(ok(root.suspend_tenant(Suspension::from("hog").reason("see ticket 7"))), 1);
    assert_eq!(rejection(gpu.synchronize()), TenantSuspended);
    ok(bystander.synchronize());
    let mut job = hog.new_job(Device::Best);
    let x = job.input(&[1.0f32]);
    assert_eq!(rejection(job.output("x", &x).submit()), TenantSuspended);
    assert_eq!(rejection(hog.resume_tenant("hog")), PermissionDenied);
    ok(root.reload_config());

    let teams = teams.restart();
    let refusal = teams.client("hog").context(Device::Best).wait().unwrap_err();
    assert!(refusal.to_string().contains("see ticket 7 [TENANT_SUSPENDED]"), "{refusal}");
    assert!(as_root(&[&teams], "top").unwrap().contains("hog (suspended)"));
    assert_eq!(scrape(&teams.server)["remgpu_tenant_suspended{tenant=hog}"], 1.0);

    assert!(ok(teams.client("root").resume_tenant("hog")));
    ok(teams.restart().client("hog").context(Device::Best));
}

#[test]
fn a_suspended_tenants_job_goes_back_to_the_queue_and_keeps_its_attempts() {
    let teams = Teams::start(&format!("jobs.max_attempts = 1\n{TWO_TEAMS}"));
    let hog = teams.client("hog");
    let mut job = hog.new_job(Device::Best);
    let mut x = job.input(&[1.0f32]);
    let graph = job.steps().new_graph();
    ok(graph.steps().scal(-1.0, &mut x));
    let graph = ok(graph.build());
    ok(job.steps().start_graph(&graph, Run::times(u64::MAX)));
    let id = ok(job.submit()).id;
    eventually("it runs", || ok(hog.job(&id)).state() == JobState::Running);
    ok(teams.client("root").suspend_tenant("hog"));
    eventually("it is held", || ok(hog.job(&id)).waiting_for.contains("suspended"));
    eventually("its memory is free", || teams.used("hog", "device_memory") == 0);

    let teams = teams.restart();
    let hog = teams.client("hog");
    assert!(ok(hog.job(&id)).waiting_for.contains("suspended"));
    ok(teams.client("root").resume_tenant("hog"));
    eventually("it runs again", || ok(hog.job(&id)).state() == JobState::Running);
}

#[test]
fn a_suspension_can_spare_contexts_and_free_published_buffers() {
    let teams = Teams::start(TWO_TEAMS);
    let gpu = ok(teams.client("hog").context(Device::Best));
    let x = ok(gpu.upload(&[3.0f32, 4.0]));
    ok(gpu.publish(&x, "weights", Duration::from_secs(3600)));
    let gentle = Suspension::from("hog").keep_contexts(true);
    assert_eq!(ok(teams.client("root").suspend_tenant(gentle)), 0);
    assert_eq!(ok(gpu.nrm2(&x)), 5.0);

    ok(teams.client("root").suspend_tenant("hog"));
    assert!(teams.used("hog", "device_memory") > 0);
    as_root(&[&teams], "admin suspend hog --delete-published").unwrap();
    assert_eq!(teams.used("hog", "device_memory"), 0);
}

#[test]
fn a_drain_outlasts_a_restart_only_if_it_is_asked_to() {
    let teams = Teams::start(TWO_TEAMS);
    ok(teams.client("root").drain_device(0));
    let teams = teams.restart();
    ok(teams.client("hog").context(Device::Best));

    ok(teams.client("root").drain(Drain::device(0).persist(true)));
    ok(teams.client("root").drain_device_and_end_contexts(0));
    let teams = teams.restart();
    assert_eq!(rejection(teams.client("hog").context(Device::Best)), DeviceDraining);
    assert_eq!(scrape(&teams.server)["remgpu_device_drained{device=0}"], 1.0);

    ok(teams.client("root").undrain_device(0));
    ok(teams.restart().client("hog").context(Device::Best));
}

#[test]
fn admin_reaches_every_node_of_a_pool_and_names_those_that_it_misses() {
    let [first, second] = [(); 2].map(|()| Teams::start(TWO_TEAMS));
    let pool = [&first, &second];
    for (line, undo, refusal) in [
        ("admin suspend hog", "admin resume hog", TenantSuspended),
        ("admin drain 0", "admin undrain 0", DeviceDraining),
    ] {
        let said = as_root(&pool, line).unwrap();
        for node in pool {
            assert!(said.contains(&node.server.url), "{said}");
            assert_eq!(rejection(node.client("hog").context(Device::Best)), refusal);
        }
        as_root(&pool, undo).unwrap();
        pool.iter().for_each(|node| drop(ok(node.client("hog").context(Device::Best))));
    }
    as_root(&pool, "admin reload").unwrap();
    let log = as_root(&pool, "admin audit --action config").unwrap();
    assert!(log.starts_with("NODE") && log.matches("config.reload").count() == 2, "{log}");

    let mut first = first;
    first.server.terminate();
    first.server.exit_status();
    let complaint = as_root(&[&first, &second], "admin suspend hog").unwrap_err();
    assert!(complaint.contains("1 of 2 nodes") && complaint.contains(&first.server.url));
    assert_eq!(rejection(second.client("hog").context(Device::Best)), TenantSuspended);
}

//! What probes and clients see of a server that is stopping, or that has lost a device.

use std::fs;

use remgpu_client::{Backend, Client, Device, ErrorReason, JobState, Run};

use crate::support::remgpu_with_failing_opencl;
use crate::support::{Server, context_at, eventually, ok, options, rejection};

const FLAGS: [&str; 4] = ["--metrics-listen", "127.0.0.1:0", "--grace", "60"];

#[test]
fn a_stopping_server_is_alive_but_not_ready() {
    let mut server = Server::start_with(&FLAGS);
    let gpu = context_at(&server.url);
    let x = ok(gpu.upload(&[3.0, 4.0]));
    assert_eq!((server.get("/readyz").0, server.command("health")), (200, Ok("serving\n".into())));

    server.terminate();
    eventually("it is not ready", || {
        server.get("/readyz") == (503, "the server is stopping\n".into())
    });
    assert!(
        server.get("/livez").0 == 200 && server.get("/metrics").1.contains("remgpu_draining 1")
    );
    assert!(server.command("health").unwrap_err().contains("not serving"));
    assert_eq!(
        rejection(ok(Client::connect(&server.url)).context(options())),
        ErrorReason::ShuttingDown
    );
    assert_eq!(ok(gpu.nrm2(&x)), 5.0);

    ok(gpu.close());
    assert!(server.exit_status().success() && server.command("health").is_err());
}

#[test]
#[ignore = "needs OpenCL and a C compiler"]
fn a_lost_device_fails_health_keeps_its_jobs_and_ends_the_process() {
    let home = Server::new_home();
    let command = remgpu_with_failing_opencl(home.path());
    let mut server = Server::start_as(command, home.clone(), &FLAGS);
    let client = ok(Client::connect(&server.url));
    let [busy, idle, spared] = [Backend::Opencl, Backend::Opencl, Backend::Cpu]
        .map(|backend| ok(client.context(Device::First(backend))));
    let x = ok(busy.upload(&[3.0, 4.0]));
    assert_eq!(ok(busy.nrm2(&x)), 5.0);
    // A context attaches its stream on first use, and a draining server takes no new streams.
    for context in [&idle, &spared] {
        ok(context.synchronize());
    }

    let mut job = client.new_job(Device::First(Backend::Opencl));
    let mut y = job.input(&[1.0f32]);
    let graph = job.steps().new_graph();
    ok(graph.steps().scal(1.0, &mut y));
    let graph = ok(graph.build());
    ok(job.steps().start_graph(&graph, Run::times(u64::MAX)));
    let id = ok(job.submit()).id;
    eventually("the job runs", || ok(client.job(&id)).state() == JobState::Running);

    fs::write(server.path("broken"), "").unwrap();
    assert_eq!(rejection(busy.nrm2(&x)), ErrorReason::DeviceFailure);
    eventually("it is not alive", || server.get("/livez").0 == 503);
    assert!(
        server.get("/readyz").1.contains("is lost")
            && server.get("/metrics").1.contains(&format!(
                "remgpu_device_healthy{{device=\"{}\"}} 0",
                busy.device().index()
            ))
    );
    eventually("health fails", || server.command("health").is_err());
    eventually("the device's contexts end", || {
        remgpu_client::Blocking::wait(idle.synchronize())
            .is_err_and(|error| error.to_string().contains("is lost"))
    });
    assert_eq!(
        ok(spared.asum(&ok(spared.upload(&[3.0, 4.0])))),
        7.0,
        "other devices get the grace period"
    );
    ok(spared.close());
    assert_eq!(server.exit_status().code(), Some(1));

    let restarted = Server::start_in(home, &[]);
    let client = ok(Client::connect(&restarted.url));
    eventually("the job runs again", || ok(client.job(&id)).state() == JobState::Running);
}

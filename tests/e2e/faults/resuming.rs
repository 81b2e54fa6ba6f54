//! The client over connections that keep breaking: a thousand cuts, at random bytes.

use std::time::Duration;

use remgpu_client::{Blocking, Client, Error, ErrorReason, Run};

use crate::support::{
    Proxy, Server, context_at, eventually, ok, options, random_bytes, rejection, shared_url,
};

#[test]
fn each_command_runs_exactly_once_and_each_failure_is_reported() {
    let proxy = Proxy::start(shared_url(), 1_000..5_000);
    let gpu = context_at(&proxy.url);
    let (one, mut sum, graph) = (ok(gpu.upload(&[1.0])), ok(gpu.zeros::<f64>(1)), gpu.new_graph());
    ok(graph.steps().axpy(0.5, &one, &mut sum));
    let (graph, mut expected) = (ok(graph.build()), 0.0);
    // No two terms are equal, so a repeat cannot make up for a loss.
    for term in (1..).take_while(|_| proxy.cuts() < 900) {
        ok(gpu.axpy(f64::from(term), &one, &mut sum));
        expected += f64::from(term);
        if term % 17 == 0 {
            assert_eq!(ok(gpu.asum(&sum)), expected);
        }
        if term % 41 == 0 {
            expected += ok(gpu.run_graph(&graph, Run::times(3))).iterations as f64 / 2.0;
        }
        if term % 59 == 0 {
            ok(gpu.scal(0.0, sum.strided(0, 2, 1).writable()));
            assert_eq!(rejection(gpu.synchronize()), ErrorReason::OutOfBounds);
        }
    }
    assert_eq!(ok(gpu.download(&sum)), [expected]);
}

#[test]
fn transfers_survive_cuts_and_keep_their_place_among_commands() {
    let proxy = Proxy::start(shared_url(), 100_000..4_000_000);
    let (gpu, data) = (context_at(&proxy.url), random_bytes(4 << 20, 1));
    let mut buffer = ok(gpu.zeros::<u8>(3 << 20));
    for round in (0..).take_while(|_| proxy.cuts() < 100) {
        let sent = &data[round..][..buffer.len()];
        ok(gpu.fill(&mut buffer, 7));
        ok(gpu.write(&mut buffer, sent));
        ok(gpu.fill(buffer.slice_mut(..1), 9));
        let found = ok(gpu.download(&buffer));
        assert!(found[0] == 9 && found[1..] == sent[1..], "round {round}");
    }
}

#[test]
fn a_jobs_output_arrives_whole_across_cuts() {
    let (client, data) = (ok(Client::connect(shared_url())), random_bytes(32 << 20, 2));
    let mut job = client.new_job(options());
    let mut input = job.input(&data);
    ok(job.steps().fill(input.slice_mut(..1), data[0]));
    let id = ok(job.output("x", &input).submit()).id;
    ok(client.wait_for_job(&id));
    let proxy = Proxy::start(shared_url(), 2_000_000..4_000_000);
    assert!(ok(ok(Client::connect(&proxy.url)).job_output::<u8>(&id, "x")) == data);
    assert!(proxy.cuts() >= 8, "{} cuts", proxy.cuts());
}

#[test]
fn a_server_that_stays_away_is_an_error() {
    let proxy = Proxy::whole(shared_url());
    let gpu = ok(ok(Client::connect(&proxy.url)).context(options().lease(Duration::from_secs(1))));
    proxy.set_down(true);
    assert!(matches!(gpu.synchronize().wait(), Err(Error::NodeLost(_))));
}

#[test]
fn a_network_that_falls_silent_hangs_neither_end() {
    let server = Server::start_with(&["--devices", "cpu"]);
    let (before, proxy) = (server.descriptors(), Proxy::whole(&server.url));
    let lease = remgpu_client::ContextOptions::new(remgpu_client::Device::Best)
        .lease(Duration::from_secs(2));
    let gpu = ok(ok(Client::connect(&proxy.url)).context(lease));
    ok(gpu.synchronize());
    proxy.fall_silent();
    assert!(matches!(gpu.synchronize().wait(), Err(Error::NodeLost(_))));
    eventually("the server lets the connection go", || server.descriptors() == before);
    assert!(ok(ok(Client::connect(&server.url)).contexts()).contexts.is_empty());
}

//! Which allocations wait for the server, and that the others hide no error.

use std::pin::pin;
use std::task::{self, Poll, Waker};
use std::thread;
use std::time::Duration;

use remgpu_client::proto::v1::{self, context_service_client::ContextServiceClient};
use remgpu_client::{Blocking, Buffer, Client, Context, Credentials, Device, ErrorReason};
use serde_json::json;
use tonic::transport::Channel;

use super::network::Network;
use crate::support::{
    Raw, Server, Teams, context_at, ok, rejection, shared_options, shared_url, token_of,
};

const ROUND_TRIP: Duration = Duration::from_millis(20);
const MIB: usize = 1 << 20;

/// Allocates until it is refused. Returns the buffers, and why there are no more.
fn fill(gpu: &Context, bytes_each: usize) -> (Vec<Buffer<u8>>, ErrorReason) {
    let mut buffers = Vec::new();
    loop {
        match gpu.zeros::<u8>(bytes_each).wait() {
            Ok(buffer) => buffers.push(buffer),
            Err(refusal) => {
                // Nothing that was accepted fails later.
                ok(gpu.synchronize());
                return (buffers, refusal.reason().unwrap());
            }
        }
    }
}

fn small_server() -> Server {
    Server::start_with(&["--devices", "cpu", "--host-memory", "64MiB"])
}

fn far_url(server: &Server) -> String {
    Network::with_round_trip(&server.url, ROUND_TRIP).url
}

fn far_context(server: &Server) -> Context {
    ok(ok(Client::connect(&far_url(server))).context(Device::Best))
}

#[test]
fn twenty_new_arrays_cost_about_one_round_trip() {
    let server = Server::start();
    let gpu = context_at(&far_url(&server));
    let mut round_trips = 0;
    let mut arrays = Vec::new();
    for number in 1..=20u8 {
        let data = vec![number; 1000 * usize::from(number)];
        let mut upload = pin!(gpu.upload(&data));
        match upload.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(array) => arrays.push(array.unwrap()),
            Poll::Pending => {
                round_trips += 1;
                arrays.push(ok(upload));
            }
        }
    }
    let expected = match ok(gpu.memory_info()).free_bytes {
        // Credit lapses if a busy host holds this thread up.
        Some(_) => 1..=3,
        // A GPU under OpenCL cannot tell what is free, and so gives no credit.
        None => 20..=20,
    };
    assert!(expected.contains(&round_trips), "{round_trips} round trips");
    for (number, array) in (1..).zip(&arrays) {
        assert_eq!(ok(gpu.download(array)), vec![number; 1000 * usize::from(number)]);
    }
}

#[test]
fn the_allocation_that_passes_a_limit_is_the_one_that_fails() {
    let server = small_server();
    let (buffers, reason) = fill(&far_context(&server), MIB);
    assert_eq!(buffers.len(), 64);
    assert_eq!(reason, ErrorReason::OutOfMemory);

    let teams = Teams::start(
        "[tenants.a]\nquota.device_memory = '40MiB'\n[tenants.b]\nquota.handles = 100",
    );
    for (tenant, bytes_each, fit) in [("a", MIB - 5, 40), ("b", 1, 100)] {
        let credentials = Credentials::default().token(token_of(tenant));
        let client = ok(Client::connect_with(&far_url(&teams.server), &credentials));
        let gpu = ok(client.context(shared_options()));
        let (buffers, reason) = fill(&gpu, bytes_each);
        assert_eq!(buffers.len(), fit);
        assert_eq!(reason, ErrorReason::QuotaExceeded);
    }
}

#[test]
fn credit_keeps_no_memory_from_another_context_of_the_process() {
    let server = small_server();
    let first = far_context(&server);
    let second = far_context(&server);
    let _with_credit = ok(first.zeros::<u8>(MIB));
    let _rest = ok(second.zeros::<u8>(63 * MIB));
    assert_eq!(rejection(first.zeros::<u8>(1)), ErrorReason::OutOfMemory);
}

#[tokio::test]
async fn credit_lapses_and_keeps_no_memory_from_a_stranger() {
    let server = small_server();
    let gpu = far_context(&server);
    let _with_credit = ok(gpu.zeros::<u8>(MIB));

    let mut contexts = ContextServiceClient::connect(server.url.clone()).await.unwrap();
    let opened = contexts.open_context(v1::OpenContextRequest::default()).await.unwrap();
    let channel = Channel::from_shared(server.url.clone()).unwrap().connect_lazy();
    let stranger = Raw { id: opened.into_inner().context, channel };
    stranger.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [63 * MIB]})).await;
    thread::sleep(Duration::from_millis(300));
    assert_eq!(rejection(gpu.zeros::<u8>(1)), ErrorReason::OutOfMemory);
}

#[test]
fn an_array_from_the_cache_or_on_credit_outlives_an_earlier_failure() {
    let gpu = context_at(&Network::with_round_trip(shared_url(), 25 * ROUND_TRIP).url);
    let x = ok(gpu.upload(&[1.0, 2.0]));
    drop(ok(gpu.zeros::<f64>(2)));
    ok(gpu.scal(0.0, x.strided(0, 3, 1).writable()));

    // The failure is still on its way back.
    let cached = ok(gpu.upload(&[3.0, 4.0]));
    let on_credit = gpu.upload(&[5.0, 12.0]).wait();
    if on_credit.is_ok() {
        assert_eq!(rejection(gpu.synchronize()), ErrorReason::OutOfBounds);
    }
    assert_eq!(ok(gpu.nrm2(&cached)), 5.0);
    match on_credit {
        Ok(array) => assert_eq!(ok(gpu.nrm2(&array)), 13.0),
        Err(error) => assert_eq!(error.reason(), Some(ErrorReason::OutOfBounds)),
    }
}

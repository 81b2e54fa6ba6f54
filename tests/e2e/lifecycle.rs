//! How contexts and servers end.

use std::time::Duration;

use remgpu_client::proto::v1;
use remgpu_client::{Client, Context, ErrorReason};
use serde_json::json;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use crate::support::{
    Raw, Server, context_at, eventually, ok, options, reason_of, rejection, shared_url,
};

fn held_bytes(observer: &Context) -> u64 {
    ok(observer.memory_info()).device.unwrap().alloc_bytes()
}

#[test]
fn closing_or_dropping_a_context_gives_back_every_byte() {
    let server = Server::start();
    let observer = context_at(&server.url);
    let gpu = context_at(&server.url);
    let mut x = ok(gpu.zeros::<f32>(1 << 22));
    drop(ok(gpu.zeros::<u8>(5000)));
    (0..500).for_each(|_| ok(gpu.scal(0.5, &mut x)));
    assert_eq!(held_bytes(&observer), (16 << 20) + 5120);
    ok(gpu.clone().close());
    assert_eq!(held_bytes(&observer), 0);
    assert_eq!(rejection(gpu.nrm2(&x)), ErrorReason::ContextClosed);

    let outliving = ok(context_at(&server.url).zeros::<f32>(256));
    assert_eq!(held_bytes(&observer), 1024);
    drop(outliving);
    eventually("the memory is back", || held_bytes(&observer) == 0);
}

#[tokio::test]
async fn a_vanished_client_loses_its_lease_even_in_mid_transfer() {
    let server = Server::start();
    let raw = Raw::open_at(&server.url, Some(2.0)).await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [1 << 20]})).await;
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": buffer}, "direction": "DIRECTION_UPLOAD"}));
    raw.memory().begin_transfer(begin).await.unwrap();

    let url = server.url.clone();
    let watch = move || {
        let observer = context_at(&url);
        eventually("the memory is back", || held_bytes(&observer) == 0);
    };
    tokio::task::spawn_blocking(watch).await.unwrap();
    assert_eq!(reason_of(raw.read(buffer).await), ErrorReason::LeaseExpired);
}

#[test]
fn the_client_renews_its_lease() {
    let gpu =
        ok(ok(Client::connect(shared_url())).context(options().lease(Duration::from_secs(2))));
    std::thread::sleep(Duration::from_secs(5));
    ok(gpu.synchronize());
}

#[tokio::test]
async fn a_dead_id_says_why() {
    let (mut raw, elsewhere) = (Raw::open().await, Server::start());
    raw.contexts().close_context(raw.request::<v1::CloseContextRequest>(json!({}))).await.unwrap();
    let foreign = Raw::open_at(&elsewhere.url, None).await.id;
    for (id, reason) in [
        (raw.id.clone(), ErrorReason::ContextClosed),
        (format!("{}0", raw.id), ErrorReason::UnknownContext),
        ("no-such-thing".into(), ErrorReason::UnknownContext),
        (String::new(), ErrorReason::MissingField),
        (foreign, ErrorReason::WrongNode),
    ] {
        raw.id = id;
        assert_eq!(reason_of(raw.read(1).await), reason);
    }
}

#[test]
fn a_restart_is_a_typed_error() {
    let server = Server::start();
    let (gpu, address) = (context_at(&server.url), server.address().to_owned());
    ok(gpu.synchronize());
    drop(server);
    // Opening a busy card can take longer than the client waits.
    let _server = Server::start_with(&["--listen", &address, "--devices", "cpu"]);
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::ServerRestarted);
}

#[tokio::test]
async fn sigterm_drains_and_exits_cleanly() {
    let mut server = Server::start_with(&["--grace", "600"]);
    let raw = Raw::open_at(&server.url, None).await;
    let health = async |service: &str| {
        let request = HealthCheckRequest { service: service.into() };
        HealthClient::new(raw.channel.clone()).check(request).await.unwrap().into_inner().status()
    };
    assert_eq!(
        [health("").await, health("remgpu.v1.BlasService").await],
        [ServingStatus::Serving; 2]
    );
    let client = Client::connect(&server.url).await.unwrap();
    let gpu = client.context(options()).await.unwrap();
    let x = gpu.upload(&[3.0, 4.0]).await.unwrap();

    server.terminate();
    eventually("the client hears of it", || gpu.draining_deadline().is_some());
    assert_eq!(health("").await, ServingStatus::NotServing);
    assert_eq!(
        client.context(options()).await.unwrap_err().reason(),
        Some(ErrorReason::ShuttingDown)
    );
    assert_eq!(gpu.nrm2(&x).await.unwrap(), 5.0);
    gpu.close().await.unwrap();
    assert!(server.exit_status().success());
    assert!(
        server.logs().iter().all(|line| line.is_object() && !line.to_string().contains(&raw.id))
    );
}

#[test]
fn the_grace_period_ends() {
    let mut server = Server::start_with(&["--grace", "0"]);
    let gpu = context_at(&server.url);
    ok(gpu.synchronize());
    server.terminate();
    assert!(server.exit_status().success());
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::ShuttingDown);
}

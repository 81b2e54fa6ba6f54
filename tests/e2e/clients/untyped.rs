//! `remgpu_client::raw`, used as a binding uses it.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{self, Wake, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use remgpu_client::proto::v1::{self, reply};
use remgpu_client::raw::{self, IfAbandoned};
use remgpu_client::{Client, ContextOptions, Device, ErrorReason};

use super::network::Network;
use super::program::{self, Program};
use crate::support::{Server, context_at, eventually, gpu, ok, rejection, shared_url};

const PERIOD: Duration = Duration::from_millis(5);

fn floats(len: u64) -> v1::AllocateRequest {
    let r#type = v1::DataType::Float32.into();
    v1::AllocateRequest { r#type, shape: vec![len], ..Default::default() }
}

fn all_of(buffer: &raw::Buffer) -> v1::Range {
    v1::Range { buffer: buffer.handle(), ..Default::default() }
}

#[test]
fn it_submits_any_command_and_frees_what_it_owns() {
    let typed = gpu();
    let gpu = typed.raw();
    let buffer = ok(gpu.allocate(floats(2), bytemuck::cast_slice(&[3f32, 4.0])));
    let x = Some(v1::Vector { buffer: buffer.handle(), ..Default::default() });
    let norm = ok(gpu.call_any(v1::Nrm2Request { x, ..Default::default() }.into()));
    assert!(matches!(norm, reply::Kind::Nrm2(norm) if norm.value == Some(5.0)));

    assert_eq!(rejection(gpu.allocate(floats(2), &[0; 7])), ErrorReason::LengthMismatch);
    assert_eq!(rejection(gpu.read(all_of(&buffer), &mut [0; 7])), ErrorReason::LengthMismatch);
    let get = v1::GetBufferRequest { buffer: buffer.handle(), ..Default::default() };
    drop(buffer);
    assert_eq!(rejection(gpu.call(get)), ErrorReason::FreedHandle);
}

#[test]
fn a_transfer_that_is_smaller_than_its_range_is_refused() {
    let typed = gpu();
    let gpu = typed.raw();
    let buffer = ok(gpu.allocate(floats(1 << 20), &[]));
    let half = vec![1; 2 << 20];
    let write = gpu.write(all_of(&buffer), &half, IfAbandoned::HaltQueue);
    assert_eq!(rejection(write), ErrorReason::UploadIncomplete);
    ok(typed.synchronize());
}

#[test]
fn it_makes_any_unary_call() {
    let client = ok(Client::connect(shared_url()));
    let call = |method| raw::unary::<_, v1::GetServerInfoResponse>(&client, method, ());
    assert_eq!(ok(call("DeviceService/GetServerInfo")).version, ok(client.server_info()).version);
    assert_eq!(rejection(call("DeviceService/Dance")), ErrorReason::Unsupported);
    assert_eq!(rejection(call("no such method")), ErrorReason::InvalidValue);
}

#[test]
fn a_full_pipeline_gives_the_command_back() {
    let network = Network::plain(shared_url());
    let typed = context_at(&network.url);
    let gpu = typed.raw();
    network.go_away();
    let is_taken = |_: &usize| gpu.try_send(v1::BarrierRequest::default()).unwrap().is_none();
    assert_eq!((0..10_000).take_while(is_taken).count(), 4096);
    network.come_back();
    ok(typed.synchronize());
}

#[test]
fn leaving_a_wait_for_a_write_halts_the_queue_only_if_asked_to() {
    let typed = context_at(&Network::with_rate(shared_url(), 4e6).url);
    let gpu = typed.raw();
    let data = vec![1; 64 << 20];
    let buffer = ok(gpu.allocate(floats(16 << 20), &[]));
    let interrupt = |if_abandoned| {
        let write = gpu.write(all_of(&buffer), &data, if_abandoned);
        assert!(matches!(raw::wait(write, PERIOD, || Err("Ctrl-C")), Err("Ctrl-C")));
    };
    interrupt(IfAbandoned::CarryOn);
    ok(typed.synchronize());
    interrupt(IfAbandoned::HaltQueue);
    assert_eq!(rejection(typed.synchronize()), ErrorReason::UploadIncomplete);
    ok(typed.synchronize());
}

#[test]
fn leaving_a_wait_for_a_reservation_gives_up_its_place() {
    let server = Server::start_with(&["--devices", "cpu", "--host-memory", "64MiB"]);
    let client = ok(Client::connect(&server.url));
    let reserving = || client.context(ContextOptions::new(Device::Best).reserve(40 << 20));
    let counted = || {
        let quotas = ok(client.tenants()).tenants.remove(0).quotas;
        quotas.iter().find(|quota| quota.name == "contexts").unwrap().used
    };
    let _holder = ok(reserving());
    let until_in_line = || if counted() == 2 { Err(()) } else { Ok(()) };
    assert!(raw::wait(reserving(), PERIOD, until_in_line).is_err());
    eventually("it has left the line", || counted() == 1);
}

#[test]
fn closing_all_waits_for_open_and_dropped_contexts() {
    if let Some(url) = program::argument() {
        let client = ok(Client::connect(&url));
        let far = ok(Client::connect(&Network::with_round_trip(&url, 40 * PERIOD).url));
        let kept = ok(client.context(Device::Best));
        drop(ok(far.context(Device::Best)));
        raw::wait(raw::close_all(), PERIOD, || Ok::<_, Infallible>(())).unwrap();
        assert!(ok(client.contexts()).contexts.is_empty());
        return assert_eq!(rejection(kept.synchronize()), ErrorReason::ContextClosed);
    }
    let server = Server::start_with(&["--devices", "cpu"]);
    let test = "untyped::closing_all_waits_for_open_and_dropped_contexts";
    Program::start(test, &server.url, &[]).assert_passes();
}

/// Notes whether a future has asked, from its caller's own thread, to be polled again.
struct SelfWake {
    caller: ThreadId,
    has_happened: AtomicBool,
}

impl Wake for SelfWake {
    fn wake(self: Arc<Self>) {
        self.has_happened.fetch_or(thread::current().id() == self.caller, Ordering::Relaxed);
    }
}

#[test]
fn polling_can_be_forced_on_or_off_on_any_host() {
    let Some(setting) = program::argument() else {
        for setting in ["on", "off"] {
            let test = "untyped::polling_can_be_forced_on_or_off_on_any_host";
            Program::start(test, setting, &[("REMGPU_POLL", setting)]).assert_passes();
        }
        return;
    };
    let server = Server::start();
    let gpu = context_at(&Network::with_round_trip(&server.url, 4 * PERIOD).url);
    let x = ok(gpu.upload(&[3.0, 4.0]));
    let woken = Arc::new(SelfWake { caller: thread::current().id(), has_happened: false.into() });
    let waker = Waker::from(woken.clone());
    for _ in 0..10 {
        let _ = pin!(gpu.nrm2(&x)).poll(&mut task::Context::from_waker(&waker));
        assert_eq!(ok(gpu.nrm2(&x)), 5.0);
    }
    assert_eq!(woken.has_happened.load(Ordering::Relaxed), setting == "on");
}

//! Events, barriers, profiling and maps.

use remgpu_client::proto::v1;
use remgpu_client::{ErrorReason, EventStatus, MapMode, QueueOptions};
use serde_json::json;

use crate::support::{Raw, gpu, ok, rejection};

#[test]
fn barriers_order_two_queues() {
    let gpu = gpu();
    let queues = [gpu.clone(), ok(gpu.queue_with(QueueOptions::default().out_of_order()))];
    let (ones, mut x) = (ok(gpu.upload(&vec![1.0f64; 1 << 16])), ok(gpu.zeros::<f64>(1 << 16)));
    for _ in 0..40 {
        ok(queues[0].axpy(1.0, &ones, &mut x));
        ok(queues[1].barrier(&[&ok(queues[0].event())]));
        ok(queues[1].scal(2.0, &mut x));
        ok(queues[0].barrier(&[&ok(queues[1].event())]));
    }
    assert!(ok(gpu.download(&x)).iter().all(|&value| value == 2f64.powi(41) - 2.0));
}

#[tokio::test]
async fn asking_about_an_event_does_not_wait_for_its_queue() {
    let gpu = gpu();
    let (x, done) = (ok(gpu.zeros::<u8>(4)), ok(gpu.event()));
    // A ticket holds the default queue for as long as this test likes.
    let raw = Raw { id: gpu.id().into(), ..Raw::open().await };
    ok(gpu.flush());
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": x.handle()}, "direction": "DIRECTION_DOWNLOAD"}));
    let ticket = raw.memory().begin_transfer(begin).await.unwrap().into_inner().ticket;
    let held = ok(gpu.event());
    ok(gpu.flush());
    assert_eq!(
        [ok(done.completed()).status(), ok(held.info()).status()],
        [EventStatus::Complete, EventStatus::Pending]
    );
    raw.memory()
        .end_transfer(raw.request::<v1::EndTransferRequest>(json!({"ticket": ticket})))
        .await
        .unwrap();
    assert_eq!(
        ok(held.completed()),
        v1::Event {
            handle: held.handle(),
            status: EventStatus::Complete.into(),
            ..Default::default()
        }
    );
}

#[tokio::test]
async fn a_skipped_event_fails_those_who_wait_for_it() {
    let gpu = gpu();
    let (first, second, mut x) = (ok(gpu.queue()), ok(gpu.queue()), ok(gpu.upload(&[1.0f32])));
    // Held back, so that the client cannot hear of the failure before it has sent the rest.
    let raw = Raw { id: gpu.id().into(), ..Raw::open().await };
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": x.handle()}, "direction": "DIRECTION_DOWNLOAD"}));
    let ticket = raw.memory().begin_transfer(begin).await.unwrap().into_inner().ticket;
    ok(first.barrier(&[&ok(gpu.event())]));
    ok(first.scal(2.0, x.strided(0, 9, 1).writable()));
    let skipped = ok(first.event());
    ok(second.barrier(&[&skipped]));
    ok(second.scal(5.0, &mut x));
    raw.memory()
        .end_transfer(raw.request::<v1::EndTransferRequest>(json!({"ticket": ticket})))
        .await
        .unwrap();

    assert_eq!(rejection(skipped.completed()), ErrorReason::EventFailed);
    assert_eq!(ok(skipped.info()).failure.unwrap().known_reason(), ErrorReason::Skipped);
    assert_eq!(
        [rejection(first.synchronize()), rejection(second.synchronize())],
        [ErrorReason::OutOfBounds, ErrorReason::EventFailed]
    );
    assert_eq!(ok(second.download(&x)), [1.0]);
}

#[test]
fn a_profiling_queue_times_routines_and_transfers() {
    let gpu = ok(gpu().queue_with(QueueOptions::default().profiling()));
    let mut x = ok(gpu.upload(&vec![1.0f32; 1 << 20]));
    let uploaded = ok(gpu.event());
    ok(gpu.scal(2.0, &mut x));
    let stages = [uploaded, ok(gpu.event())].map(|event| {
        let v1::Profile { queued_ns, submitted_ns, started_ns, ended_ns } =
            ok(event.completed()).profile.unwrap();
        assert!(started_ns < ended_ns);
        [queued_ns, submitted_ns, started_ns, ended_ns]
    });
    assert!(
        stages[0].is_sorted() && stages[1].is_sorted() && stages[0][3] <= stages[1][1],
        "{stages:?}"
    );
}

#[test]
fn a_map_writes_back_as_its_mode_says() {
    let gpu = gpu();
    let mut x = ok(gpu.upload(&vec![1u32; 1 << 20]));
    ok(gpu.map(&mut x, MapMode::Read)).fill(9);
    ok(gpu.map(x.slice_mut(1..), MapMode::ReadWrite)).iter_mut().for_each(|value| *value += 1);
    let mut middle = ok(gpu.map(x.slice_mut(2..4), MapMode::WriteInvalidate));
    middle[0] = 7;
    ok(middle.unmap());
    let found = ok(gpu.download(&x));
    assert!(found[..4] == [1, 2, 7, 0] && found[4..].iter().all(|&value| value == 2));
    assert_eq!(
        rejection(gpu.map(x.view_mut().step_by(2), MapMode::Read)),
        ErrorReason::InvalidValue
    );
}

//! Buffers, and moving data in and out of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{FutureExt, StreamExt, stream};
use remgpu_client::proto::v1;
use remgpu_client::{Complex64, Context, Element, ErrorReason, f16};
use serde_json::json;

use crate::support::{Raw, eventually, gpu, ok, random_bytes, reason_of, rejection};

const MIB: usize = 1 << 20;

#[test]
fn any_size_and_range_round_trips() {
    let gpu = gpu();
    for len in [0, 1, MIB - 1, MIB, MIB + 1, 5 * MIB + 3, 37 * MIB + 11] {
        let mut data = random_bytes(len, 1);
        let mut buffer = ok(gpu.upload(&data));
        let (middle, patch) = (len / 3..len / 3 * 2, random_bytes(len / 3, 2));
        ok(gpu.write(buffer.slice_mut(middle.clone()), &patch));
        data[middle].copy_from_slice(&patch);
        assert!(ok(gpu.download(&buffer)) == data, "{len}");
        assert!(ok(gpu.download(buffer.slice(len / 7..))) == data[len / 7..], "{len}");
    }
}

#[test]
fn transfers_keep_their_place_in_the_queue_and_report_progress() {
    let moved = Arc::new(AtomicU64::new(0));
    let counter = moved.clone();
    let gpu = gpu().with_progress(move |bytes| _ = counter.fetch_add(bytes, Ordering::Relaxed));
    let mut x = ok(gpu.zeros::<f32>(2 * MIB));
    (0..20).for_each(|_| ok(gpu.fill(&mut x, 5.0)));
    ok(gpu.write(&mut x, &vec![1.0; 2 * MIB]));
    (0..10).for_each(|_| ok(gpu.scal(2.0, &mut x)));
    assert!(ok(gpu.download(&x)).iter().all(|&x| x == 1024.0));
    assert_eq!(moved.load(Ordering::Relaxed), 16 << 20);
}

#[test]
fn fill_and_copy_touch_only_their_range() {
    fn check<T: Element + Default + PartialEq>(gpu: &Context, value: T) {
        for len in [3, 100_003] {
            let (mut x, mut y) = (ok(gpu.zeros::<T>(len)), ok(gpu.zeros::<T>(len + 1)));
            ok(gpu.fill(x.slice_mut(1..len - 1), value));
            ok(gpu.copy_buffer(&x, y.slice_mut(1..)));
            let mut expected = vec![T::default(); len + 1];
            expected[2..len].fill(value);
            assert!(ok(gpu.download(&y)) == expected, "{value:?} x {len}");
        }
    }
    let gpu = gpu();
    check(&gpu, 7u8);
    check(&gpu, f16::from_f32(1.5));
    check(&gpu, -2.5f32);
    check(&gpu, i64::MIN + 5);
    check(&gpu, Complex64::new(0.1, -0.2));
}

#[test]
fn a_buffer_freed_early_outlives_its_work() {
    let gpu = gpu();
    let (side, mut total) = (ok(gpu.queue()), ok(gpu.zeros::<f32>(MIB)));
    for _ in 0..20 {
        let x = ok(gpu.upload(&vec![1.0f32; MIB]));
        (0..10).for_each(|_| ok(side.axpy(1.0, &x, &mut total)));
    }
    assert!(ok(side.download(&total)).iter().all(|&sum| sum == 200.0));
}

#[test]
fn many_queues_share_few_lanes() {
    let gpu = gpu();
    let mut queues: Vec<_> = (0..40u8)
        .map(|start| (ok(gpu.queue()), ok(gpu.upload(&[f64::from(start); 999]))))
        .collect();
    let ones = ok(gpu.upload(&[1.0; 999]));
    for _ in 0..200 {
        queues.iter_mut().for_each(|(queue, x)| ok(queue.axpy(1.0, &ones, x)));
    }
    for (start, (queue, x)) in (0..40u8).zip(&queues) {
        assert_eq!(ok(queue.download(x)), [f64::from(start) + 200.0; 999]);
    }
}

#[test]
fn a_cancelled_upload_is_reported_and_frees_the_queue() {
    let (gpu, data) = (gpu(), vec![1u8; 8 * MIB]);
    let mut buffer = ok(gpu.zeros::<u8>(data.len()));
    assert!(gpu.write(&mut buffer, &data).now_or_never().is_none());
    assert_eq!(rejection(gpu.synchronize()), ErrorReason::UploadIncomplete);
    assert!(gpu.read(&buffer, &mut data.clone()).now_or_never().is_none());
    ok(gpu.synchronize());
    drop(buffer);
    eventually("it is freed", || ok(gpu.memory_info()).context.unwrap().lock_bytes() == 0);
}

#[tokio::test]
async fn uploads_must_have_their_declared_length() {
    let raw = Raw::open().await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [6]})).await;
    let first: v1::UploadRequest =
        raw.request(json!({"range": {"buffer": buffer, "offset": 1, "count": 4}}));
    let messages = |chunks: &[&'static [u8]]| {
        let rest = chunks
            .iter()
            .map(|&data| v1::UploadRequest { data: data.into(), ..Default::default() });
        stream::iter([first.clone()].into_iter().chain(rest).collect::<Vec<_>>())
    };
    assert_eq!(
        reason_of(raw.memory().upload(messages(&[&[9, 9]])).await),
        ErrorReason::UploadIncomplete
    );
    assert_eq!(
        reason_of(raw.memory().upload(messages(&[&[9; 5]])).await),
        ErrorReason::LengthMismatch
    );
    let (mut memory, stalled) = (raw.memory(), messages(&[&[9]]).chain(stream::pending()));
    assert!(
        tokio::time::timeout(std::time::Duration::from_millis(200), memory.upload(stalled))
            .await
            .is_err()
    );

    raw.memory().upload(messages(&[&[1], &[], &[2, 3, 4]])).await.unwrap();
    let request: v1::DownloadRequest = raw.request(json!({"range": {"buffer": buffer}}));
    let chunks = raw.memory().download(request).await.unwrap().into_inner();
    assert_eq!(chunks.map(|chunk| chunk.unwrap().data.to_vec()).concat().await, [0, 1, 2, 3, 4, 0]);
    assert_eq!(raw.read(buffer).await.unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0, 0.0]);
}

#[tokio::test]
async fn a_repeated_stripe_does_not_hide_a_missing_one() {
    let raw = Raw::open().await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [6]})).await;
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": buffer}, "direction": "DIRECTION_UPLOAD"}));
    let ticket = raw.memory().begin_transfer(begin).await.unwrap().into_inner().ticket;
    let send = async |offset: u64| {
        let stripe = json!({"ticket": ticket, "offset_bytes": offset, "size_bytes": 3});
        raw.memory()
            .upload(stream::iter([
                raw.request::<v1::UploadRequest>(json!({"stripe": stripe, "data": "AQID"}))
            ]))
            .await
    };
    send(3).await.unwrap();
    send(3).await.unwrap();
    assert_eq!(reason_of(send(4).await), ErrorReason::OutOfBounds);
    let end: v1::EndTransferRequest = raw.request(json!({"ticket": ticket}));
    assert_eq!(reason_of(raw.memory().end_transfer(end).await), ErrorReason::UploadIncomplete);
}

#[test]
fn a_buffer_and_its_view_describe_themselves() {
    use remgpu_client::proto::v1::DataType;
    use remgpu_client::{KernelAccess, Location};
    let gpu = gpu();
    let whole = ok(gpu.zeros_for_kernels::<f32>(KernelAccess::ReadOnly, &[3, 5]));
    let facts = |found: remgpu_client::proto::v1::Buffer| {
        (
            found.r#type(),
            found.size_bytes(),
            found.offset_bytes,
            found.access(),
            found.location(),
            found.shape,
        )
    };
    assert_eq!(
        facts(ok(gpu.describe(&whole))),
        (DataType::Float32, 60, 0, KernelAccess::ReadOnly, Location::Device, vec![3, 5])
    );
    assert_eq!(
        facts(ok(gpu.describe(&ok(gpu.alias::<u16>(&whole, 8, &[4]))))),
        (DataType::Uint16, 8, 8, KernelAccess::ReadOnly, Location::Device, vec![4])
    );
    assert_eq!(
        ok(gpu.describe(&ok(gpu.zeros_in::<u8>(Location::Pinned, &[1])))).location(),
        Location::Pinned
    );
}

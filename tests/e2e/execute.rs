//! The rules of the `Execute` stream, seen through the generated stubs.

use remgpu_client::ErrorReason;
use remgpu_client::proto::v1::{self, reply};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming};

use crate::support::{Raw, gpu, ok, reason_of, rejection};

struct Stream {
    requests: mpsc::UnboundedSender<v1::ExecuteRequest>,
    responses: Streaming<v1::ExecuteResponse>,
}

impl Stream {
    async fn attach(raw: &Raw, epoch: u64, replies_received: u64) -> Result<Self, Status> {
        let (requests, stream) = mpsc::unbounded_channel();
        let first = json!({"attach": {"context": raw.id, "epoch": epoch}, "replies_received": replies_received});
        requests.send(Raw::message(first)).unwrap();
        let responses =
            raw.contexts().execute(UnboundedReceiverStream::new(stream)).await?.into_inner();
        Ok(Self { requests, responses })
    }

    /// Numbers the commands from `first`.
    fn send(&self, first: u64, mut commands: Value) {
        (first..)
            .zip(commands.as_array_mut().unwrap())
            .for_each(|(number, command)| command["sequence"] = number.into());
        self.requests.send(Raw::message(json!({"commands": commands}))).unwrap();
    }

    async fn replies(&mut self, count: usize) -> Result<Vec<String>, Status> {
        let mut replies = Vec::new();
        while replies.len() < count {
            replies
                .extend(self.responses.message().await?.unwrap().replies.into_iter().map(summary));
        }
        Ok(replies)
    }
}

fn summary(v1::Reply { sequence, halted, kind, .. }: v1::Reply) -> String {
    match kind.unwrap() {
        reply::Kind::Failure(failure) => {
            format!("{sequence} {}{}", failure.reason, if halted { " halts" } else { "" })
        }
        reply::Kind::Read(read) => format!("{sequence} {:?}", read.values),
        _ => format!("{sequence} ok"),
    }
}

fn allocate(handle: u64) -> Value {
    json!({"allocate": {"handle": handle, "type": "DATA_TYPE_FLOAT64", "values": [1]}})
}

fn double(handle: u64) -> Value {
    json!({"scal": {"alpha": {"real": 2}, "x": {"buffer": handle}}})
}

fn read(handle: u64) -> Value {
    json!({"read": {"buffer": handle}})
}

#[tokio::test]
async fn a_failure_halts_its_queue_until_acknowledged() {
    let raw = Raw::open().await;
    let mut stream = Stream::attach(&raw, 1, 0).await.unwrap();
    stream.send(1, json!([allocate(1), allocate(2), {"create_queue": {"handle": 5}}, double(9), double(1), read(1),
        {"wants_reply": true, "free": {"buffer": 2}}, {"acknowledge_error": {"failed_sequence": 3}}, read(1)]));
    assert_eq!(
        stream.replies(4).await.unwrap(),
        ["4 UNKNOWN_HANDLE halts", "6 SKIPPED", "7 ok", "9 SKIPPED"]
    );

    stream.send(10, json!([{"queue": 5, "read": {"buffer": 1}}]));
    assert_eq!(stream.replies(1).await.unwrap(), ["10 [1.0]"]);
    assert_eq!(reason_of(raw.read(1).await), ErrorReason::Skipped);

    stream.send(
        11,
        json!([{"acknowledge_error": {"failed_sequence": 4}}, {"continue_on_error": true},
        {"continue_on_error": true, "read": {"buffer": 1, "queue": 5}}, double(1), read(1)]),
    );
    assert_eq!(
        stream.replies(3).await.unwrap(),
        ["12 UNKNOWN_COMMAND", "13 INVALID_VALUE", "15 [2.0]"]
    );
}

#[tokio::test]
async fn a_new_stream_resumes_and_fences_the_old() {
    let raw = Raw::open().await;
    let (mut old, commands) = (
        Stream::attach(&raw, 1, 0).await.unwrap(),
        json!([allocate(1), read(1), double(1), read(1)]),
    );
    old.send(1, commands.clone());
    assert_eq!(old.replies(2).await.unwrap(), ["2 [1.0]", "4 [2.0]"]);

    let mut new = Stream::attach(&raw, 2, 1).await.unwrap();
    new.send(1, commands);
    new.send(5, json!([read(1)]));
    assert_eq!(new.replies(2).await.unwrap(), ["4 [2.0]", "5 [2.0]"]);
    assert_eq!(reason_of(old.replies(1).await), ErrorReason::StaleEpoch);
    assert_eq!(reason_of(Stream::attach(&raw, 2, 0).await.map(drop)), ErrorReason::StaleEpoch);

    new.send(7, json!([double(1)]));
    assert_eq!(reason_of(new.replies(1).await), ErrorReason::SequenceGap);
    assert_eq!(raw.read(1).await.unwrap(), [2.0]);
}

#[tokio::test]
async fn another_queue_waits_for_an_allocation() {
    let raw = Raw::open().await;
    let mut stream = Stream::attach(&raw, 1, 0).await.unwrap();
    stream.send(1, json!([{"create_queue": {"handle": 5}},
        {"allocate": {"handle": 9, "type": "DATA_TYPE_FLOAT32", "shape": [4_000_000]}},
        {"fill": {"range": {"buffer": 9}, "value": {"real": 1}}}, allocate(1), {"queue": 5, "read": {"buffer": 1}}]));
    assert_eq!(stream.replies(1).await.unwrap(), ["5 [1.0]"]);
}

#[tokio::test]
async fn a_half_closed_stream_gets_its_replies_and_ends() {
    let raw = Raw::open().await;
    let stream = Stream::attach(&raw, 1, 0).await.unwrap();
    stream.send(1, json!([allocate(1), double(1), read(1), double(9)]));
    let (Stream { requests, mut responses }, mut replies) = (stream, Vec::new());
    drop(requests);
    while let Some(response) = responses.message().await.unwrap() {
        replies.extend(response.replies.into_iter().map(summary));
    }
    assert_eq!(replies, ["3 [2.0]", "4 UNKNOWN_HANDLE halts"]);
}

#[test]
fn the_client_reports_a_pipelined_failure_once() {
    let gpu = gpu();
    let x = ok(gpu.upload(&[1.0f32, 2.0]));
    ok(gpu.scal(2.0, x.strided(0, 3, 1).writable()));
    let error = remgpu_client::Blocking::wait(gpu.asum(&x)).unwrap_err();
    let remgpu_client::Error::Rejected(rejected) = &error else { panic!("{error}") };
    assert_eq!(rejected.reason(), ErrorReason::OutOfBounds);
    assert_eq!(
        ["command", "needed", "length"].map(|name| rejected.detail(name).unwrap()),
        ["Scal", "3", "2"]
    );
    assert_eq!(ok(gpu.asum(&x)), 3.0);

    assert_eq!(rejection(gpu.asum(x.strided(0, 3, 1))), ErrorReason::OutOfBounds);
    ok(gpu.synchronize());
}

#[test]
fn more_than_a_window_of_commands_and_replies_gets_through() {
    let (gpu, block) = (gpu(), vec![1.0f32; 1 << 18]);
    let (one, mut sum, mut large) =
        (ok(gpu.upload(&[1.0f32])), ok(gpu.zeros::<f32>(1)), ok(gpu.upload(&block)));
    (0..20_000).for_each(|_| ok(gpu.axpy(1.0, &one, &mut sum)));
    (0..50).for_each(|_| ok(gpu.write(&mut large, &block)));
    let reads = ok(futures_util::future::try_join_all((0..100).map(|_| gpu.download(&large))));
    assert!(reads.iter().all(|read| *read == block));
    assert_eq!(ok(gpu.download(&sum)), [20_000.0]);
}

#[tokio::test]
async fn a_queue_that_takes_over_a_handle_waits_for_its_predecessors_allocations() {
    let raw = Raw::open().await;
    let mut stream = Stream::attach(&raw, 1, 0).await.unwrap();
    let in_queue = |mut command: Value| {
        command["queue"] = 5.into();
        command
    };
    let create = json!({"createQueue": {"handle": 5}});
    let (mut contexts, mut memory) = (raw.contexts(), raw.memory());
    raw.allocate(allocate(1)["allocate"].clone()).await;
    contexts
        .create_queue(raw.request::<v1::CreateQueueRequest>(json!({"handle": 5})))
        .await
        .unwrap();
    // The ticket holds the first queue up.
    let hold = in_queue(json!({"range": {"buffer": 1}, "direction": "DIRECTION_DOWNLOAD"}));
    let begun = memory.begin_transfer(raw.request::<v1::BeginTransferRequest>(hold)).await;
    let end: v1::EndTransferRequest =
        raw.request(json!({"ticket": begun.unwrap().into_inner().ticket.to_string()}));
    stream.send(
        1,
        json!([
            in_queue(allocate(2)),
            in_queue(json!({"releaseQueue": {}})),
            create,
            in_queue(double(2)),
            in_queue(json!({"read": {"buffer": 2}})),
            {"read": {"buffer": 1}},
        ]),
    );
    assert_eq!(stream.replies(1).await.unwrap(), ["6 [1.0]"]);
    memory.end_transfer(end).await.unwrap();
    assert_eq!(stream.replies(1).await.unwrap(), ["5 [2.0]"]);
}

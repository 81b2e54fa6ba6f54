//! Clients that go without closing, and calls that are given up.

use std::fs;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Client, Context, Run};
use serde_json::json;
use tonic::transport::Channel;

use super::{assert_served, two_tenants, until_nothing_is_held};
use crate::support::{Raw, Server, eventually, is_running, ok, options};

/// Leaves a context with memory, queued work, an attached stream and a transfer that has not ended.
async fn vanish(url: &str, number: usize) {
    let channel = Channel::from_shared(url.to_owned()).unwrap().connect().await.unwrap();
    let raw = Raw::open_on(channel, Some(3.0), number.is_multiple_of(100)).await;
    let commands = json!([
        {"sequence": 1, "allocate": {"handle": 1, "type": "DATA_TYPE_FLOAT32", "shape": [1 << 16]}},
        {"sequence": 2, "createQueue": {"handle": 1}},
        {"sequence": 3, "createGraph": {"handle": 1, "commands": [{"scal": {"alpha": {"real": 2}, "x": {"buffer": 1}}}]}},
        {"sequence": 4, "beginTransfer": {"range": {"buffer": 1}, "direction": "DIRECTION_UPLOAD"}},
        {"sequence": 5, "runGraph": {"graph": 1}},
    ]);
    let first: v1::ExecuteRequest =
        Raw::message(json!({"attach": {"context": raw.id, "epoch": 1}, "commands": commands}));
    let mut responses = raw
        .contexts()
        .execute(stream::iter([first]).chain(stream::pending()))
        .await
        .unwrap()
        .into_inner();
    while responses.message().await.unwrap().unwrap().replies.is_empty() {}
}

/// The runtime ends with its connections open.
fn vanish_all(url: &str, count: usize) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(stream::iter(0..count).for_each_concurrent(20, |number| vanish(url, number)));
}

/// How many threads the server has for good, and how many for blocking calls, which end when idle.
fn threads(server: &Server) -> [usize; 2] {
    let tasks = fs::read_dir(format!("/proc/{}/task", server.pid())).unwrap().flatten();
    let names: Vec<_> =
        tasks.filter_map(|task| fs::read_to_string(task.path().join("comm")).ok()).collect();
    [false, true]
        .map(|is_spare| names.iter().filter(|name| name.contains("-wait") == is_spare).count())
}

#[test]
fn a_thousand_leave_no_memory_threads_descriptors_or_workers() {
    let server = Server::start_with(&["--warm-workers", "0"]);
    let observer = ok(Client::connect(&server.url));
    // Drivers and thread pools start at their first use, and stay.
    vanish_all(&server.url, 20);
    until_nothing_is_held(&observer);
    let before = (threads(&server)[0], server.descriptors(), server.resident_mib());

    vanish_all(&server.url, 1000);
    until_nothing_is_held(&observer);
    let mut last = None;
    eventually("threads, descriptors and memory are back", || {
        // Its upkeep and its watch on each device keep a few spare threads in use. It also remembers
        // why each context ended, and each network thread's arena may keep 4 MiB.
        let cores = std::thread::available_parallelism().unwrap().get();
        let [lasting, waiting] = threads(&server);
        // Each further network thread keeps one for good, in case no more can be started.
        let spare = waiting.saturating_sub(cores.min(16) - 1);
        let now = (lasting, server.descriptors(), server.resident_mib());
        if last.replace((now, spare)) != Some((now, spare)) {
            println!("threads, descriptors and MiB: {before:?} before, {now:?} now; {spare} spare");
        }
        now.0 <= before.0 && spare <= 10 && now.1 <= before.1 && now.2 <= before.2 + 16 + 4 * cores
    });
    assert!(server.workers().len() == 11 && !server.workers().into_iter().any(is_running));
    assert_served(&ok(observer.context(options())));
}

async fn some_of_everything(
    client: &Client,
    gpu: &Context,
    stage: u64,
    data: &[f32],
) -> remgpu_client::Result<()> {
    match stage {
        0 => client.context(options().lease(Duration::from_secs(1))).await.map(drop),
        1 => {
            client.context(options().lease(Duration::from_secs(1)).reserve(1 << 20)).await.map(drop)
        }
        2 => gpu.upload(data).await.map(drop),
        3 => gpu.download(&gpu.zeros::<f32>(data.len()).await?).await.map(drop),
        4 => gpu.queue().await?.nrm2(&gpu.upload(&data[..99]).await?).await.map(drop),
        5 => {
            let (mut x, graph) = (gpu.zeros::<f32>(9).await?, gpu.new_graph());
            graph.steps().scal(2.0, &mut x).await?;
            gpu.run_graph(&graph.build().await?, Run::times(100)).await.map(drop)
        }
        _ => {
            let mut job = client.new_job(options());
            let mut x = job.input(data);
            job.steps().scal(2.0, &mut x).await?;
            client.wait_for_job(&job.submit().await?.id).await.map(drop)
        }
    }
}

#[test]
fn a_call_can_be_given_up_at_any_stage() {
    let (teams, data) = (two_tenants(""), vec![1.0f32; 3 << 18]);
    let (client, gpu, neighbour) =
        (teams.client("raw"), teams.context("raw"), teams.context("other"));
    let mut given_up = 0;
    for stage in 0..7 {
        // Each attempt is dropped after one more wake-up than the last, until one finishes.
        for polls in (1..).map(|step: u32| step + step.pow(3) / 16) {
            let (mut call, mut left) =
                (std::pin::pin!(some_of_everything(&client, &gpu, stage, &data)), polls);
            let attempt = std::future::poll_fn(|task| match call.as_mut().poll(task) {
                std::task::Poll::Pending if left > 1 => {
                    left -= 1;
                    std::task::Poll::Pending
                }
                outcome => std::task::Poll::Ready(Ok(outcome)),
            });
            match attempt.wait().unwrap() {
                std::task::Poll::Ready(Ok(())) => break,
                _ => given_up += 1,
            }
        }
        // An upload that was cut short has halted the queue, which says so once.
        let _ = gpu.synchronize().wait();
        [&gpu, &neighbour].into_iter().for_each(assert_served);
    }
    assert!(given_up >= 14, "{given_up}");
    eventually("no handle is left", || teams.used("raw", "handles") == 0);
    ok(gpu.close());
    until_nothing_is_held(&client);
}

#[tokio::test]
async fn a_deadline_that_passes_in_a_queue_harms_nothing() {
    let raw = Raw::open().await;
    let x = raw.allocate(json!({"type": "DATA_TYPE_FLOAT32", "values": [1]})).await;
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": x}, "direction": "DIRECTION_DOWNLOAD"}));
    let ticket = raw.memory().begin_transfer(begin).await.unwrap().into_inner().ticket;
    for millis in [0, 1, 20] {
        let mut read = tonic::Request::new(raw.request::<v1::ReadRequest>(json!({"buffer": x})));
        let mut download = tonic::Request::new(
            raw.request::<v1::DownloadRequest>(json!({"range": {"buffer": x}})),
        );
        read.set_timeout(Duration::from_millis(millis));
        download.set_timeout(Duration::from_millis(millis));
        assert!(
            raw.memory().read(read).await.is_err()
                && raw.memory().download(download).await.is_err()
        );
    }
    raw.memory()
        .end_transfer(v1::EndTransferRequest { context: raw.id.clone(), ticket })
        .await
        .unwrap();
    assert_eq!(raw.read(x).await.unwrap(), [1.0]);
}

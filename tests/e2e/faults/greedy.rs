//! Clients that never read, or never stop sending.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use remgpu_client::ErrorReason;
use remgpu_client::proto::v1::{self, command::Kind};
use remgpu_client::proto::v1::{
    graph_service_client::GraphServiceClient, job_service_client::JobServiceClient,
};
use serde_json::json;

use super::{assert_served, socket, two_tenants};
use crate::support::{Raw, Teams, reason_of};

/// Sends one command over and over until the server has stopped taking them, and reads nothing.
/// Returns the stream, and how many were sent.
async fn send_until_stalled(raw: &Raw, kind: Kind, per_message: u64) -> (impl Sized + use<>, u64) {
    let (sent, attach) =
        (Arc::new(AtomicU64::new(0)), Some(v1::Attach { context: raw.id.clone(), epoch: 1 }));
    let counter = sent.clone();
    let command = move |_| v1::Command {
        sequence: counter.fetch_add(1, Ordering::Relaxed) + 1,
        kind: Some(kind.clone()),
        ..Default::default()
    };
    let requests = stream::repeat_with(move || v1::ExecuteRequest {
        commands: (0..per_message).map(&command).collect(),
        ..Default::default()
    });
    let unread = raw
        .contexts()
        .execute(
            stream::iter([v1::ExecuteRequest { attach, ..Default::default() }]).chain(requests),
        )
        .await
        .unwrap();
    let mut before = 0;
    while std::mem::replace(&mut before, sent.load(Ordering::Relaxed)) != before || before == 0 {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    (unread, before)
}

async fn with_buffer(teams: &Teams) -> (Raw, u64) {
    let raw = Raw::open_on(socket(&teams.server).await, None, false).await;
    let buffer = raw.allocate(json!({"type": "DATA_TYPE_UINT8", "shape": [32 << 20]})).await;
    (raw, buffer)
}

/// The most that the server has had resident beyond `before`, in MiB, once it has served a neighbour.
fn growth(teams: &Teams, before: usize) -> usize {
    assert_served(&teams.context("other"));
    (teams.server.status("VmHWM") - before) >> 10
}

#[tokio::test]
async fn replies_that_nobody_reads_stop_their_stream() {
    let teams = two_tenants("");
    let ((raw, buffer), before) = (with_buffer(&teams).await, teams.server.status("VmHWM"));
    let read = v1::ReadRequest { buffer, count: Some(1 << 20), raw: true, ..Default::default() };
    let (_unread, sent) = send_until_stalled(&raw, read.into(), 1000).await;
    assert!(
        sent > 4096 && growth(&teams, before) < 150,
        "{sent} reads took {} MiB",
        growth(&teams, before)
    );
}

#[tokio::test]
async fn a_flood_behind_a_held_queue_is_held_back() {
    let teams = two_tenants("");
    let (before, mut floods) = (teams.server.status("VmHWM"), Vec::new());
    for (bytes, per_message) in [(1, 4096), (1 << 20, 1)] {
        let (raw, buffer) = with_buffer(&teams).await;
        let begin: v1::BeginTransferRequest =
            raw.request(json!({"range": {"buffer": buffer}, "direction": "DIRECTION_DOWNLOAD"}));
        raw.memory().begin_transfer(begin).await.unwrap();
        let write = v1::WriteRequest { buffer, data: vec![1; bytes], ..Default::default() };
        floods.push(send_until_stalled(&raw, write.into(), per_message).await);
        raw.contexts()
            .renew_context(raw.request::<v1::RenewContextRequest>(json!({})))
            .await
            .unwrap();
    }
    assert!(growth(&teams, before) < 250, "{} MiB", growth(&teams, before));
}

#[tokio::test]
async fn downloads_that_nobody_reads_stop_at_the_tenants_quota() {
    let teams = two_tenants("quota.call_bytes = '64 MiB'");
    let ((raw, buffer), before) = (with_buffer(&teams).await, teams.server.status("VmHWM"));
    let begin: v1::BeginTransferRequest =
        raw.request(json!({"range": {"buffer": buffer}, "direction": "DIRECTION_DOWNLOAD"}));
    let ticket = raw.memory().begin_transfer(begin).await.unwrap().into_inner().ticket;
    let (mut unread, stripe) =
        (Vec::new(), json!({"stripe": {"ticket": ticket.to_string(), "sizeBytes": 32 << 20}}));
    for _ in 0..100 {
        let own = Raw { id: raw.id.clone(), channel: socket(&teams.server).await };
        unread
            .push(own.memory().download(raw.request::<v1::DownloadRequest>(stripe.clone())).await);
    }
    assert!(
        unread.drain(16..).all(|refused| reason_of(refused) == ErrorReason::QuotaExceeded)
            && unread.iter().all(Result::is_ok)
    );
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(growth(&teams, before) < 150, "{} MiB", growth(&teams, before));
    drop(unread);
    while teams.used("raw", "call_bytes") > 0 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_small_message_cannot_become_a_vast_one() {
    let teams = two_tenants("");
    let ((raw, _), before) = (with_buffer(&teams).await, teams.server.status("VmHWM"));
    // Two bytes each on the wire, and hundreds once decoded.
    let commands = vec![v1::Command::default(); 1 << 20];
    let graph = v1::Command {
        sequence: 1,
        kind: Some(v1::CreateGraphRequest { commands, ..Default::default() }.into()),
        ..Default::default()
    };
    let request = v1::ExecuteRequest {
        attach: Some(v1::Attach { context: raw.id.clone(), epoch: 1 }),
        commands: vec![graph],
        replies_received: 0,
    };
    assert_eq!(
        reason_of(raw.contexts().execute(stream::iter([request])).await),
        ErrorReason::LimitExceeded
    );
    assert!(growth(&teams, before) < 60, "{} MiB", growth(&teams, before));
}

#[tokio::test]
async fn long_lists_count_against_the_quota_for_as_long_as_they_are_held() {
    let teams = two_tenants("quota.call_bytes = '16 MiB'");
    let (raw, _) = with_buffer(&teams).await;
    let synchronize =
        v1::Command { kind: Some(v1::SynchronizeRequest::default().into()), ..Default::default() };
    let job = |count| {
        let mut spec: v1::JobSpec = Raw::message(
            json!({"inputs": [{"handle": 1, "type": "DATA_TYPE_UINT8", "shape": [9]}]}),
        );
        spec.commands = vec![synchronize.clone(); count];
        let first = v1::SubmitJobRequest { spec: Some(spec), ..Default::default() };
        let (mut jobs, stalled) = (
            JobServiceClient::new(raw.channel.clone()),
            stream::iter([first]).chain(stream::pending()),
        );
        async move { jobs.submit_job(stalled).await }
    };
    let (held, _) = futures_util::future::select(Box::pin(job(20_000)), Box::pin(job(20_000)))
        .await
        .factor_first();
    assert_eq!(reason_of(held), ErrorReason::QuotaExceeded);

    let graph = v1::CreateGraphRequest {
        context: raw.id.clone(),
        commands: vec![synchronize; 100_000],
        ..Default::default()
    };
    let unary = GraphServiceClient::new(raw.channel.clone()).create_graph(graph.clone()).await;
    assert_eq!(reason_of(unary), ErrorReason::QuotaExceeded);
    let request = v1::ExecuteRequest {
        attach: Some(v1::Attach { context: raw.id.clone(), epoch: 1 }),
        commands: vec![v1::Command { sequence: 1, kind: Some(graph.into()), ..Default::default() }],
        replies_received: 0,
    };
    assert_eq!(
        reason_of(raw.contexts().execute(stream::iter([request])).await),
        ErrorReason::QuotaExceeded
    );
}

#[tokio::test]
async fn refusals_that_are_never_confirmed_fill_the_backlog() {
    let teams = two_tenants("quota.queued_bytes = '512 KiB'");
    let (raw, _) = with_buffer(&teams).await;
    let too_large = |sequence| v1::Command {
        sequence,
        continue_on_error: true,
        kind: Some(v1::GetProgramRequest::default().into()),
        ..Default::default()
    };
    let attach = Some(v1::Attach { context: raw.id.clone(), epoch: 1 });
    let requests = (0..100).map(move |message| v1::ExecuteRequest {
        attach: attach.clone().filter(|_| message == 0),
        commands: (1..=1000).map(|number| too_large(1000 * message + number)).collect(),
        replies_received: 0,
    });
    let mut responses = raw.contexts().execute(stream::iter(requests)).await.unwrap().into_inner();
    let mut replies = 0;
    while let Ok(response) = tokio::time::timeout(Duration::from_secs(2), responses.message()).await
    {
        replies += response.unwrap().expect("the stream is held back").replies.len();
    }
    assert!((1..=(32 << 20) / 512).contains(&replies), "{replies} replies are kept");
}

//! Runs one input in a context of its own, and judges what comes back.

use std::collections::BTreeSet;
use std::time::Duration;

use remgpu_client::proto::v1::context_service_client::ContextServiceClient;
use remgpu_client::proto::v1::memory_service_client::MemoryServiceClient;
use remgpu_client::proto::v1::{self, command::Kind, reply};
use remgpu_server::{Config, Server};
use tokio::runtime::{self, Runtime};
use tokio::time::{sleep, timeout};
use tonic::Code;
use tonic::transport::Channel;

use crate::buffers;

/// Far more than the slowest input needs, unoptimised and under AddressSanitizer.
const PATIENCE: Duration = Duration::from_secs(60);
const MOST_ITERATIONS: u64 = 5;

pub struct Harness {
    runtime: Runtime,
    channel: Channel,
    _server: Server,
}

impl Harness {
    pub fn start() -> Self {
        let mut config = Config::default();
        config.devices = vec!["cpu".parse().unwrap()];
        config.host_memory = Some(2 << 20);
        config.max_shared_time = Duration::from_millis(1);
        let server = Server::start(config).unwrap();
        // A thread of its own answers the server's pings while libFuzzer is busy between inputs.
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let endpoint = Channel::from_shared(format!("http://{}", server.address())).unwrap();
        Self { channel: runtime.block_on(endpoint.connect()).unwrap(), runtime, _server: server }
    }

    /// The request's epoch chooses the buffers' types, and whether commands may be fused.
    pub fn run(&self, request: v1::ExecuteRequest) {
        let variant = request.attach.map_or(0, |attach| attach.epoch);
        self.runtime.block_on(async {
            let mut session = Session::open(&self.channel, variant & 24 == 24).await;
            let replies = session.execute(buffers::commands(variant), request.commands);
            timeout(PATIENCE, replies).await.expect("the stream hangs");
            timeout(PATIENCE, session.close()).await.expect("the context's memory is never freed");
        });
    }
}

struct Session {
    context: String,
    contexts: ContextServiceClient<Channel>,
    memory: MemoryServiceClient<Channel>,
}

impl Session {
    async fn open(channel: &Channel, disable_fusion: bool) -> Self {
        let mut contexts = ContextServiceClient::new(channel.clone());
        let request = v1::OpenContextRequest { disable_fusion, ..Default::default() };
        let context = contexts.open_context(request).await.unwrap().into_inner().context;
        let memory = MemoryServiceClient::new(channel.clone());
        Self { context, contexts, memory }
    }

    async fn execute(&mut self, setup: Vec<Kind>, input: Vec<v1::Command>) {
        let setup_length = setup.len() as u64;
        let mut commands: Vec<_> = setup
            .into_iter()
            .map(|kind| v1::Command { kind: Some(kind), ..Default::default() })
            .chain(input)
            .collect();
        let (mut due, mut answered) = (BTreeSet::new(), BTreeSet::new());
        for (sequence, command) in (1..).zip(&mut commands) {
            command.sequence = sequence;
            due.extend(command.wants_reply.then_some(sequence));
            if let Some(Kind::RunGraph(run)) = &mut command.kind {
                run.max_iterations = run.max_iterations.map(|most| most.min(MOST_ITERATIONS));
            }
        }
        let count = commands.len() as u64;
        let attach = Some(v1::Attach { context: self.context.clone(), epoch: 1 });
        let request = v1::ExecuteRequest { attach, commands, replies_received: 0 };
        let stream = self.contexts.execute(tokio_stream::once(request)).await;
        let mut responses = stream.unwrap().into_inner();

        let mut transfers = BTreeSet::new();
        while let Some(response) = responses.message().await.unwrap() {
            for v1::Reply { sequence, kind, .. } in response.replies {
                assert!((1..=count).contains(&sequence), "there is no command {sequence}");
                // An upload that ends short fails in a second reply.
                let is_expected = answered.insert(sequence) || transfers.remove(&sequence);
                assert!(is_expected, "command {sequence} is answered twice");
                match kind.expect("a reply has a kind") {
                    reply::Kind::Failure(failure) => assert!(
                        sequence > setup_length && failure.code != Code::Internal as i32,
                        "command {sequence}: {failure:?}"
                    ),
                    reply::Kind::BeginTransfer(begun) => {
                        transfers.insert(sequence);
                        self.end_transfer(begun.ticket).await;
                    }
                    _ => {}
                }
            }
        }
        assert!(due.is_subset(&answered), "no reply to {:?}", due.difference(&answered));
    }

    /// A ticket holds its queue until it is ended.
    async fn end_transfer(&mut self, ticket: u64) {
        let request = v1::EndTransferRequest { context: self.context.clone(), ticket };
        if let Err(status) = self.memory.end_transfer(request).await {
            assert_eq!(status.code(), Code::DataLoss, "{status}");
        }
    }

    async fn report(&mut self) -> v1::DeviceMemory {
        let request = v1::GetMemoryReportRequest::default();
        self.memory.get_memory_report(request).await.unwrap().into_inner().devices.remove(0)
    }

    /// Returns once the server holds no memory, so that no input affects the next.
    async fn close(mut self) {
        let request = v1::CloseContextRequest { context: self.context.clone() };
        self.contexts.close_context(request).await.unwrap();
        loop {
            let v1::DeviceMemory { locations, published, .. } = self.report().await;
            if !published.is_empty() {
                self.withdraw(published).await;
            } else if locations.iter().all(|held| held.free_bytes == Some(held.total_bytes)) {
                return;
            }
            sleep(Duration::from_millis(1)).await;
        }
    }

    /// Through a new context, since the input may have halted the queue of its own.
    async fn withdraw(&mut self, published: Vec<v1::PublishedBuffer>) {
        let opened = self.contexts.open_context(v1::OpenContextRequest::default()).await;
        let context = opened.unwrap().into_inner().context;
        for v1::PublishedBuffer { name, .. } in published {
            let request =
                v1::DeletePublishedBufferRequest { context: context.clone(), queue: 0, name };
            // Its retention may have run out meanwhile.
            if let Err(status) = self.memory.delete_published_buffer(request).await {
                assert_eq!(status.code(), Code::NotFound, "{status}");
            }
        }
        self.contexts.close_context(v1::CloseContextRequest { context }).await.unwrap();
    }
}

//! The network's part of the `floor` baseline: a tonic stream that does nothing but echo.
//!
//! Each end has a network thread, which polls as remgpu's do. The caller is on its end's thread, so
//! unlike a client of remgpu it hands nothing to another.

use std::convert::Infallible;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use futures_util::StreamExt;
use remgpu_reactor::{Reactor, stay_awake};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::body::Body;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Endpoint, Server};
use tonic::{Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use tower::service_fn;

use crate::figure::Figure;

/// The time from sending a message to having it back, over loopback TCP.
pub(crate) fn seconds(runs: usize) -> Result<Figure> {
    let server = Reactor::start("echo-server")?;
    let client = Reactor::start("echo-client")?;
    let incoming = {
        let _on_its_thread = server.handle().enter();
        TcpIncoming::bind(([127, 0, 0, 1], 0).into())?.with_nodelay(Some(true))
    };
    let url = format!("http://{}", incoming.local_addr()?);
    server.handle().spawn(Server::builder().serve_with_incoming(service_fn(route), incoming));
    let calling = client.handle().spawn(call(url, runs));
    let times = client.handle().block_on(calling)??;
    Figure::of(times).context("there were no runs")
}

async fn route(request: http::Request<Body>) -> Result<http::Response<Body>, Infallible> {
    let echo = service_fn(async |request: Request<Streaming<u64>>| {
        let echoes = request.into_inner().inspect(|_| stay_awake(false));
        Ok::<_, Status>(Response::new(echoes))
    });
    let mut grpc = tonic::server::Grpc::new(ProstCodec::<u64, u64>::default());
    Ok(grpc.streaming(echo, request).await)
}

async fn call(url: String, runs: usize) -> Result<Vec<f64>> {
    let mut grpc = tonic::client::Grpc::new(Endpoint::from_shared(url)?.connect().await?);
    grpc.ready().await?;
    let (sender, outgoing) = mpsc::channel(1);
    let request = Request::new(ReceiverStream::new(outgoing));
    let codec = ProstCodec::<u64, u64>::default();
    let mut echoes = grpc.streaming(request, "/Echo/Echo".parse()?, codec).await?.into_inner();

    let mut times = Vec::new();
    for number in 1..=runs as u64 {
        let started = Instant::now();
        sender.send(number).await?;
        stay_awake(true);
        let echoed = echoes.message().await?;
        times.push(started.elapsed().as_secs_f64());
        ensure!(echoed == Some(number), "the echo of {number} is {echoed:?}");
    }
    Ok(times)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_message_comes_back() {
        assert!(super::seconds(20).unwrap().median > 0.0);
    }
}

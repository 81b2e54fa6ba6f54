//! Calls outside a context's stream.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use prost::Message;
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::codegen::http::uri::PathAndQuery;
use tonic::{Request, Status};

use crate::client::pool::PoolSurvey;
use crate::net::retry::Retry;
use crate::{Client, Error, ErrorReason, Result};

/// Makes any unary call, such as `"DeviceService/GetDevice"`, with the client's credentials. A pool
/// of several servers refuses: make the call on one of [`survey`]'s nodes.
pub async fn unary<Req: Message, Res: Message + Default>(
    client: &Client,
    method: &str,
    request: Req,
) -> Result<Res> {
    let response = unary_encoded(client, method, request.encode_to_vec()).await?;
    Res::decode(response).map_err(|_| Error::malformed_reply())
}

/// As [`unary`], for a caller that encodes and decodes the messages itself.
pub async fn unary_encoded(client: &Client, method: &str, request: Vec<u8>) -> Result<Bytes> {
    let path = PathAndQuery::try_from(format!("/remgpu.v1.{method}")).map_err(|_| {
        let message = format!("{method:?} is not a method like \"DeviceService/GetDevice\"");
        Error::rejected(ErrorReason::InvalidValue, message)
    })?;
    let request = Bytes::from(request);
    let call = move |channel| {
        let path = path.clone();
        let request = Request::new(request.clone());
        async move {
            let mut grpc = tonic::client::Grpc::new(channel);
            grpc.ready().await.map_err(|error| Status::from_error(Box::new(error)))?;
            grpc.unary(request, path, Verbatim).await
        }
    };
    client.only_node().await?.link.call(call).await
}

/// Repeats an attempt for as long as its connection fails, with random pauses. After `patience` it
/// gives [`Error::NodeLost`]. The attempt must be safe to make twice.
pub async fn retrying<T, F: Future<Output = Result<T>>>(
    patience: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    let mut retry = Retry::new(patience);
    loop {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(error) => retry.after(error).await?,
        }
    }
}

/// Asks every server of a client for its devices. Fails if none answers.
pub async fn survey(client: &Client) -> Result<PoolSurvey> {
    client.survey(Default::default()).await
}

/// A client of the one server that has a job.
pub async fn node_of_job(client: &Client, id: &str) -> Result<Client> {
    client.node_of_job(id).await
}

/// Fetches an output of a job that has succeeded into `data`, which must be as large.
pub async fn read_job_output(client: &Client, id: &str, name: &str, data: &mut [u8]) -> Result<()> {
    client.node_of_job(id).await?.read_output_here(id, name, data).await
}

/// Passes encoded messages through.
struct Verbatim;

impl Codec for Verbatim {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, item: Bytes, to: &mut EncodeBuf<'_>) -> std::result::Result<(), Status> {
        to.put(item);
        Ok(())
    }
}

impl Decoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, from: &mut DecodeBuf<'_>) -> std::result::Result<Option<Bytes>, Status> {
        Ok(Some(from.copy_to_bytes(from.remaining())))
    }
}

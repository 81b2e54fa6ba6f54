//! Serves any command as a unary call. A new command needs nothing here.

use std::sync::Arc;

use remgpu_proto::v1::{command, reply};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::{Request, Response, Status};

use super::{Answer, caller};
use crate::decode;
use crate::node::Node;

pub(super) async fn call(node: Arc<Node>, request: Request<command::Kind>) -> Answer<reply::Kind> {
    let (tenant, command) = caller(request)?;
    let context = node.contexts.get(&tenant, command.target().0)?;
    Ok(Response::new(decode::call(&context, command).await?))
}

/// Reads one method's request as a command, and writes a reply as its response.
#[derive(Clone, Copy)]
pub(super) struct CommandCodec {
    pub name: &'static str,
}

impl Codec for CommandCodec {
    type Encode = reply::Kind;
    type Decode = command::Kind;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        *self
    }

    fn decoder(&mut self) -> Self {
        *self
    }
}

impl Decoder for CommandCodec {
    type Item = command::Kind;
    type Error = Status;

    fn decode(&mut self, bytes: &mut DecodeBuf<'_>) -> Result<Option<command::Kind>, Status> {
        // gRPC prescribes this code for a message that cannot be parsed.
        command::Kind::decode_request(self.name, bytes)
            .map_err(|error| Status::internal(error.to_string()))
    }
}

impl Encoder for CommandCodec {
    type Item = reply::Kind;
    type Error = Status;

    fn encode(&mut self, reply: reply::Kind, bytes: &mut EncodeBuf<'_>) -> Result<(), Status> {
        reply.encode_response(bytes);
        Ok(())
    }
}

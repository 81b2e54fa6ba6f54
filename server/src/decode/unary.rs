//! Runs one request as a call of its own, outside any `Execute` stream.

use std::sync::Arc;

use remgpu_proto::v1::{command, reply};
use tokio::sync::oneshot;

use super::{admit, backlog_bytes};
use crate::context::Context;
use crate::fault::{Result, internal};
use crate::schedule::{Origin, Recipient};

/// Runs a request to its end. If it fails, that has no effect on later ones.
pub async fn call(context: &Arc<Context>, command: command::Kind) -> Result<reply::Kind> {
    let slot = context.make_room_or_refuse(backlog_bytes(Some(&command))).await?;
    let (caller, outcome) = oneshot::channel();
    let name = command.name();
    let origin = Origin {
        name,
        sequence: 0,
        queue: command.target().1,
        wants_reply: true,
        halts_on_error: false,
        recipient: Recipient::Unary(caller),
        slot: Some(slot),
        span: None,
    };
    admit(context, Ok(command), origin);
    remgpu_reactor::stay_awake(false);
    let reply = outcome.await.map_err(|_| internal("a command was dropped"))??;
    if reply.name() != Some(name) {
        return Err(internal("a command got another's response"));
    }
    Ok(reply)
}

//! The memory that commands hold while they wait.

use prost::Message;
use remgpu_proto::v1::{self, command::Kind};
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};

use crate::limits::COMMAND_BYTES;

/// A bound on the memory that a command and its reply hold.
pub fn backlog_bytes(command: Option<&Kind>) -> u32 {
    let data = match command {
        Some(
            Kind::Allocate(v1::AllocateRequest { data, values, .. })
            | Kind::Write(v1::WriteRequest { data, values, .. }),
        ) => data.len() + size_of_val(&values[..]),
        Some(Kind::Read(read)) => {
            let most = read.count.and_then(|count| usize::try_from(count).ok()?.checked_mul(16));
            most.unwrap_or(usize::MAX).min(MAX_INLINE_BYTES)
        }
        Some(Kind::WriteImage(write)) => write.data.len(),
        Some(
            Kind::ReadImage(_)
            | Kind::BuildProgram(_)
            | Kind::GetProgram(_)
            | Kind::CreateKernel(_),
        ) => MAX_INLINE_BYTES,
        Some(Kind::RunGraph(run)) => COMMAND_BYTES * run.parameters.len(),
        Some(Kind::LaunchKernel(launch)) => 4 * launch.encoded_len(),
        Some(
            Kind::Barrier(v1::BarrierRequest { wait_for: events, .. })
            | Kind::WaitForEvents(v1::WaitForEventsRequest { events, .. }),
        ) => size_of_val(&events[..]),
        _ => 0,
    };
    u32::try_from(COMMAND_BYTES + data.min(MAX_MESSAGE_BYTES)).unwrap_or(u32::MAX)
}

/// What a command's lists of messages and strings take, now that they have been decoded.
pub fn list_bytes(command: &v1::Command) -> u64 {
    match &command.kind {
        Some(Kind::CreateGraph(graph)) => {
            let own = size_of_val(&graph.commands[..]) + size_of_val(&graph.parameters[..]);
            own as u64 + graph.commands.iter().map(list_bytes).sum::<u64>()
        }
        Some(Kind::RunGraph(run)) => size_of_val(&run.parameters[..]) as u64,
        Some(Kind::LaunchKernel(launch)) => size_of_val(&launch.arguments[..]) as u64,
        Some(Kind::BuildProgram(build)) => {
            (size_of_val(&build.options[..]) + size_of_val(&build.instantiations[..])) as u64
        }
        _ => 0,
    }
}

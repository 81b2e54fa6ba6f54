//! The memory that commands hold while they wait.

#![deny(clippy::wildcard_enum_match_arm)]

use prost::Message;
use remgpu_proto::v1::{self, command::Kind};
use remgpu_proto::wire::{MAX_INLINE_BYTES, MAX_MESSAGE_BYTES};

use crate::limits::COMMAND_BYTES;

/// About what one pass over arrays holds. A sort has one for each doubling of its length.
const PASS_BYTES: usize = 1024;

/// A fill with a long pattern is planned as a write, and a copy for each doubling of that.
const PATTERN_BYTES: usize = 16 << 10;

/// A pattern for the commands that hold no data and no list of messages.
macro_rules! of_fixed_size {
    () => {
        Kind::CreateQueue(_)
            | Kind::ReleaseQueue(_)
            | Kind::Synchronize(_)
            | Kind::AcknowledgeError(_)
            | Kind::Flush(_)
            | Kind::RecordEvent(_)
            | Kind::GetEvent(_)
            | Kind::ReleaseEvent(_)
            | Kind::Free(_)
            | Kind::GetBuffer(_)
            | Kind::GetMemoryInfo(_)
            | Kind::TakeProfile(_)
            | Kind::CopyRectangle(_)
            | Kind::CopyBuffer(_)
            | Kind::BeginTransfer(_)
            | Kind::SetStepSize(_)
            | Kind::CollectMemory(_)
            | Kind::CreateView(_)
            | Kind::LockBuffer(_)
            | Kind::UnlockBuffer(_)
            | Kind::PublishBuffer(_)
            | Kind::AttachBuffer(_)
            | Kind::DeletePublishedBuffer(_)
            | Kind::ImportMemory(_)
            | Kind::Axpy(_)
            | Kind::Copy(_)
            | Kind::Swap(_)
            | Kind::Scal(_)
            | Kind::Dot(_)
            | Kind::Nrm2(_)
            | Kind::Asum(_)
            | Kind::Iamax(_)
            | Kind::Iamin(_)
            | Kind::Rot(_)
            | Kind::Rotg(_)
            | Kind::Rotm(_)
            | Kind::Rotmg(_)
            | Kind::Multiply(_)
            | Kind::Divide(_)
            | Kind::Calculate(_)
            | Kind::Gemv(_)
            | Kind::Ger(_)
            | Kind::Symv(_)
            | Kind::Trmv(_)
            | Kind::Trsv(_)
            | Kind::Gemm(_)
            | Kind::Symm(_)
            | Kind::Syrk(_)
            | Kind::Trmm(_)
            | Kind::Trsm(_)
            | Kind::SetBlasModes(_)
            | Kind::GetBlasModes(_)
            | Kind::CreateProgram(_)
            | Kind::ReleaseProgram(_)
            | Kind::ReleaseKernel(_)
            | Kind::ListImageFormats(_)
            | Kind::CreateImage(_)
            | Kind::GetImage(_)
            | Kind::ReleaseImage(_)
            | Kind::FillImage(_)
            | Kind::CopyImage(_)
            | Kind::ExtendProgram(_)
            | Kind::CancelGraph(_)
            | Kind::ReleaseGraph(_)
            | Kind::StartCuda(_)
    };
}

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
        Some(Kind::RunCuda(run)) => run.calls.len() + run.answer_bytes as usize,
        Some(Kind::FindCudaModule(find)) => find.sha256.len(),
        Some(Kind::SendCudaModule(send)) => send.data.len(),
        Some(Kind::Evaluate(evaluate)) => 2 * PASS_BYTES + 32 * evaluate.encoded_len(),
        Some(Kind::Sort(_)) => 32 * PASS_BYTES,
        Some(Kind::Factorize(_) | Kind::FourierTransform(_)) => 8 * PASS_BYTES,
        Some(Kind::Fill(fill)) if fill.pattern.len() > 1 => PATTERN_BYTES,
        Some(Kind::WriteImage(write)) => write.data.len(),
        Some(
            Kind::ReadImage(_)
            | Kind::BuildProgram(_)
            | Kind::GetProgram(_)
            | Kind::ReadProgramBinary(_)
            | Kind::CreateKernel(_),
        ) => MAX_INLINE_BYTES,
        Some(Kind::RunGraph(run)) => COMMAND_BYTES * run.parameters.len(),
        Some(Kind::LaunchKernel(launch)) => 4 * launch.encoded_len(),
        Some(
            Kind::Barrier(v1::BarrierRequest { wait_for: events, .. })
            | Kind::WaitForEvents(v1::WaitForEventsRequest { events, .. }),
        ) => size_of_val(&events[..]),
        // The commands in a graph are counted by `list_bytes`.
        Some(Kind::CreateGraph(_) | Kind::Fill(_) | of_fixed_size!()) | None => 0,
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
        Some(Kind::Evaluate(evaluate)) => {
            (size_of_val(&evaluate.steps[..]) + size_of_val(&evaluate.outputs[..])) as u64
        }
        Some(Kind::Factorize(factorize)) => size_of_val(&factorize.results[..]) as u64,
        Some(Kind::LaunchKernel(launch)) => size_of_val(&launch.arguments[..]) as u64,
        Some(Kind::BuildProgram(build)) => {
            (size_of_val(&build.options[..]) + size_of_val(&build.instantiations[..])) as u64
        }
        Some(
            Kind::Barrier(_)
            | Kind::WaitForEvents(_)
            | Kind::Allocate(_)
            | Kind::Write(_)
            | Kind::Read(_)
            | Kind::GetProgram(_)
            | Kind::CreateKernel(_)
            | Kind::WriteImage(_)
            | Kind::Fill(_)
            | Kind::ReadProgramBinary(_)
            | Kind::ReadImage(_)
            | Kind::RunCuda(_)
            | Kind::FindCudaModule(_)
            | Kind::SendCudaModule(_)
            | Kind::Sort(_)
            | Kind::FourierTransform(_)
            | of_fixed_size!(),
        )
        | None => 0,
    }
}

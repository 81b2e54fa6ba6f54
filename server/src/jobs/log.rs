//! What a job's kernels print: from its worker while it runs, and from its record afterwards.

use remgpu_proto::v1;

use super::Jobs;
use crate::context::Context;
use crate::describe;
use crate::fault::Result;
use crate::tenant::{Tenant, denied};

/// How much of the end of it a job's record keeps.
const KEPT_BYTES: u64 = 64 << 10;

fn printed_by(context: &Context, offset: u64) -> Option<v1::PrintfOutput> {
    context.isolate.as_ref()?.worker.printed_since(offset).map(describe::kernel::printed)
}

/// The part of `printed` after its kernels' first `offset` bytes.
fn since(printed: &v1::PrintfOutput, offset: u64) -> Option<v1::PrintfOutput> {
    let skipped = usize::try_from(offset.saturating_sub(printed.offset)).ok()?;
    let skipped = printed.text.ceil_char_boundary(skipped.min(printed.text.len()));
    Some(v1::PrintfOutput {
        offset: printed.offset + skipped as u64,
        text: Some(&printed.text[skipped..]).filter(|text| !text.is_empty())?.into(),
        dropped_bytes: printed.offset.saturating_sub(offset),
    })
}

/// What is kept once an attempt is over.
pub(super) fn tail(context: &Context) -> Option<v1::PrintfOutput> {
    let all = printed_by(context, 0)?;
    let tail = since(&all, (all.offset + all.text.len() as u64).saturating_sub(KEPT_BYTES))?;
    Some(v1::PrintfOutput { dropped_bytes: tail.offset, ..tail })
}

impl Jobs {
    pub async fn read_log(
        &self,
        caller: &Tenant,
        request: v1::ReadJobLogRequest,
    ) -> Result<v1::ReadJobLogResponse> {
        let job = self.get(caller, &request.id).await?;
        if job.tenant != caller.name {
            return Err(denied("only its own tenant can read a job's log"));
        }
        let is_other_attempt = request.started.is_some() && request.started != job.started;
        let offset = if is_other_attempt { 0 } else { request.offset };
        let active = self.state.lock().active.get(&job.id).cloned();
        let context = active.and_then(|active| active.context.lock().upgrade());
        let output = match context {
            Some(context) if job.state() == v1::JobState::Running => printed_by(&context, offset),
            _ => job.printf_output.as_ref().and_then(|kept| since(kept, offset)),
        };
        Ok(v1::ReadJobLogResponse { output, started: job.started, complete: job.ended.is_some() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_log_is_read_from_any_offset_in_whole_characters() {
        let kept = v1::PrintfOutput { offset: 10, text: "né!".into(), dropped_bytes: 10 };
        let read =
            |offset| since(&kept, offset).map(|part| (part.offset, part.text, part.dropped_bytes));
        assert_eq!(read(4), Some((10, "né!".into(), 6)));
        assert_eq!(read(11), Some((11, "é!".into(), 0)));
        assert_eq!(read(12), Some((13, "!".into(), 0)));
        assert_eq!([read(14), read(u64::MAX)], [None, None]);
    }
}

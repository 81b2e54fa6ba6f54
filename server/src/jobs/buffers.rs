//! The buffers that a job's spec makes, and the memory that they take.

use std::collections::HashMap;

use remgpu_proto::v1::{self, ErrorReason, Failure, JobOutput, JobSpec};
use remgpu_proto::wire::{BUFFER_DIMENSIONS, FIRST_SERVER_HANDLE, MAX_INLINE_BYTES};

use crate::fault::{Result, invalid};
use crate::{decode, limits};

/// The inputs whose content follows the spec: handle, bytes in an element, and bytes in all.
pub(super) type Streamed = Vec<(u64, u64, u64)>;

/// The buffers that a job has at one point, and the most that they have taken.
#[derive(Default)]
pub(super) struct Buffers {
    /// Each as the output that it would be, with what it takes of the device.
    pub active: HashMap<u64, (JobOutput, u64)>,
    bytes: u64,
    pub peak: u64,
    /// A graph may hold a buffer that has been freed.
    pub has_graphs: bool,
}

impl Buffers {
    /// Returns the size of an element, and of the whole.
    pub fn add(&mut self, request: &v1::AllocateRequest) -> Result<(u64, u64)> {
        let v1::AllocateRequest { handle, r#type, shape, data, values, .. } = request;
        if !(1..FIRST_SERVER_HANDLE).contains(handle) || self.active.contains_key(handle) {
            return Err(invalid(
                "handle",
                format!(
                    "of each buffer in a job must be its own, from 1 and below 2^48; {handle} is not"
                ),
            ));
        }
        let data_type = decode::data_type(*r#type)?;
        let element = data_type.size();
        let given = data.len() as u64 + values.len() as u64 * data_type.real().size();
        let shape =
            if shape.is_empty() && given > 0 { vec![given / element] } else { shape.clone() };
        if !BUFFER_DIMENSIONS.contains(&shape.len()) {
            return Err(invalid(
                "shape",
                format!("of buffer {handle} must have 1 to 4 dimensions"),
            ));
        }
        let size_bytes = shape.iter().fold(element, |bytes, &extent| bytes.saturating_mul(extent));
        if given > 0 && given != size_bytes {
            return Err(Failure::new(
                ErrorReason::LengthMismatch,
                format!("buffer {handle} takes {size_bytes} bytes, but its content has {given}"),
            ));
        }
        let is_on_device =
            matches!(request.location(), v1::Location::Unspecified | v1::Location::Device);
        let taken = size_bytes
            .checked_next_multiple_of(remgpu_engine::Account::DEFAULT_STEP_BYTES)
            .unwrap_or(u64::MAX)
            * u64::from(is_on_device);
        self.active.insert(
            *handle,
            (
                JobOutput {
                    name: String::new(),
                    buffer: *handle,
                    r#type: *r#type,
                    shape,
                    size_bytes,
                },
                taken,
            ),
        );
        self.bytes = self.bytes.saturating_add(taken);
        self.peak = self.peak.max(self.bytes);
        Ok((element, size_bytes))
    }

    /// Returns those whose content follows the spec.
    pub fn add_inputs(&mut self, spec: &JobSpec) -> Result<Streamed> {
        let mut streamed = Vec::new();
        for input in &spec.inputs {
            let inline = input.data.len() + size_of_val(&input.values[..]);
            limits::check("bytes of an input inside the spec", inline, MAX_INLINE_BYTES)?;
            let (element, bytes) = self.add(&allocation(input.clone()))?;
            streamed.extend((inline == 0).then_some((input.handle, element, bytes)));
        }
        Ok(streamed)
    }

    pub fn remove(&mut self, handle: u64) {
        let freed = self.active.remove(&handle).filter(|_| !self.has_graphs);
        self.bytes = self.bytes.saturating_sub(freed.map_or(0, |(_, taken)| taken));
    }
}

/// The command that makes an input's buffer.
pub(super) fn allocation(
    v1::JobInput { handle, r#type, shape, data, values }: v1::JobInput,
) -> v1::AllocateRequest {
    v1::AllocateRequest { handle, r#type, shape, data, values, ..Default::default() }
}

pub(super) fn total_bytes(streamed: &Streamed) -> u64 {
    streamed.iter().map(|&(.., bytes)| bytes).fold(0, u64::saturating_add)
}

//! Programs and binaries that are larger than one command.

use remgpu_proto::v1::{self, extend_program_request::Part};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use super::context::Context;
use crate::{Error, Result};

/// At least one, each of which fits a command.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (piece, after) = rest?.split_at(rest?.floor_char_boundary(MAX_INLINE_BYTES));
        rest = Some(after).filter(|after| !after.is_empty());
        Some(piece.into())
    })
}

/// The commands that add source, headers and a binary to a program. They must be sent in order.
pub fn program_parts(
    program: u64,
    source: &str,
    headers: &[v1::ProgramHeader],
    binary: &[u8],
) -> Vec<v1::ExtendProgramRequest> {
    let source = pieces(source).filter(|piece| !piece.is_empty()).map(Part::Source);
    let headers = headers.iter().flat_map(|v1::ProgramHeader { name, text }| {
        pieces(text).map(|text| Part::Header(v1::ProgramHeader { name: name.clone(), text }))
    });
    let binary = binary.chunks(MAX_INLINE_BYTES).map(|piece| Part::Binary(piece.into()));
    let request =
        |part| v1::ExtendProgramRequest { program, part: Some(part), ..Default::default() };
    source.chain(headers).chain(binary).map(request).collect()
}

impl Context {
    /// Sends [`program_parts`], and waits once for all of them.
    pub async fn extend_program(&self, parts: Vec<v1::ExtendProgramRequest>) -> Result<()> {
        let mut replies = Vec::new();
        for part in parts {
            replies.push(self.request(part.into(), false).await?);
        }
        for mut reply in replies {
            reply.get().await?;
        }
        Ok(())
    }

    /// What the program's last build has made.
    pub async fn program_binary(&self, program: u64) -> Result<Vec<u8>> {
        let mut binary = Vec::new();
        loop {
            let offset = binary.len() as u64;
            let request = v1::ReadProgramBinaryRequest { program, offset, ..Default::default() };
            let part = self.call(request).await?;
            if part.data.is_empty() {
                return Err(Error::malformed_reply());
            }
            binary.extend(part.data);
            if binary.len() as u64 >= part.size_bytes {
                return Ok(binary);
            }
        }
    }
}

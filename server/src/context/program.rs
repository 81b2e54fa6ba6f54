//! A client's program, as its handle holds it.

use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_engine::{Charge, Header, Language, Meter, Product};
use remgpu_proto::v1::{self, BuildStatus, extend_program_request::Part};

use crate::fault::{OrFailure, Result, invalid};
use crate::tenant::Built;
use crate::{describe, limits};

/// A client's source or binary, and its last build.
pub struct Program {
    pub language: Language,
    /// What the compiler's messages call it.
    pub name: String,
    pub content: Mutex<Content>,
    pub built: Mutex<Option<Built>>,
}

/// What its client has sent.
#[derive(Default)]
pub struct Content {
    pub text: String,
    pub headers: Vec<Header>,
    pub binary: Vec<u8>,
    bytes: usize,
    counted: Option<Charge>,
}

/// Adds to source. Editors may start that with a mark, which not every compiler skips.
fn append(text: &mut String, more: &str) {
    *text += more.strip_prefix('\u{feff}').filter(|_| text.is_empty()).unwrap_or(more);
}

/// A worker makes a file of this name.
fn check_header_name(name: &str) -> Result<()> {
    limits::check_name("a header's name", name)?;
    if name.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        let problem =
            format!("must be a relative path with no \".\" or \"..\" in it, not {name:?}");
        return Err(invalid("a header's name", problem));
    }
    Ok(())
}

impl Content {
    /// Changes nothing if it refuses the part.
    pub fn extend(&mut self, part: Part, meter: &Arc<Meter>) -> Result<()> {
        let (text, more_bytes) = match &part {
            Part::Source(text) => (&text[..], 0),
            Part::Binary(bytes) => ("", bytes.len()),
            Part::Header(v1::ProgramHeader { name, text }) => {
                check_header_name(name)?;
                let others = self.headers.iter().filter(|header| header.name != *name).count();
                limits::check("a program's headers", others + 1, limits::HEADERS_PER_PROGRAM)?;
                (&text[..], name.len())
            }
        };
        if text.contains('\0') {
            return Err(invalid("source", "holds a NUL byte"));
        }
        let bytes = self.bytes + text.len() + more_bytes;
        limits::check("bytes in a program", bytes, limits::PROGRAM_BYTES)?;
        self.counted = Some(meter.charge(bytes as u64).or_failure()?);
        self.bytes = bytes;
        match part {
            Part::Source(text) => append(&mut self.text, &text),
            Part::Binary(bytes) => self.binary.extend(bytes),
            Part::Header(v1::ProgramHeader { name, text }) => {
                let header = match self.headers.iter().position(|header| header.name == name) {
                    Some(index) => &mut self.headers[index],
                    None => self.headers.push_mut(Header { name, text: String::new() }),
                };
                append(&mut header.text, &text);
            }
        }
        Ok(())
    }
}

impl Program {
    pub fn describe(&self, handle: u64) -> v1::Program {
        let language = describe::language(self.language).0.into();
        let unbuilt = v1::Program {
            handle,
            language,
            status: BuildStatus::NotBuilt.into(),
            ..Default::default()
        };
        let Some(Built { options, log, output, is_cached, .. }) = &*self.built.lock() else {
            return unbuilt;
        };
        let product = match output.as_ref().map(|output| output.binary.product) {
            None => v1::BuildProduct::Unspecified,
            Some(Product::Executable) => v1::BuildProduct::Executable,
            Some(Product::Object) => v1::BuildProduct::Object,
            Some(Product::Library) => v1::BuildProduct::Library,
        };
        v1::Program {
            status: if output.is_some() { BuildStatus::Succeeded } else { BuildStatus::Failed }
                .into(),
            options: options.clone(),
            log: log.clone(),
            kernels: output
                .iter()
                .flat_map(|output| output.program.signatures())
                .map(|kernel| kernel.name.clone())
                .collect(),
            cached: *is_cached,
            product: product.into(),
            ..unbuilt
        }
    }
}

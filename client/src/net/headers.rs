//! What each call carries: a token, which its file may replace, and a trace's parent.
//!
//! A token is kept until a server refuses it, and only then is its file read again. So it does not
//! matter whether the file or the server learns of the new token first.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::{Request, Status};

use crate::{Error, ErrorReason, Result};

#[derive(Clone, Default)]
pub(crate) struct Headers {
    /// Shared by all connections to one server.
    token: Option<Arc<Token>>,
    pub traceparent: Option<Arc<str>>,
}

struct Token {
    header: Mutex<AsciiMetadataValue>,
    file: Option<PathBuf>,
}

impl Token {
    /// Nothing while the file is missing or half written.
    fn in_file(&self) -> Option<AsciiMetadataValue> {
        authorization(&fs::read_to_string(self.file.as_ref()?).ok()?).ok()
    }
}

fn authorization(token: &str) -> Result<AsciiMetadataValue> {
    let token = token.trim_start_matches('\u{feff}').trim();
    let is_word = !token.is_empty() && token.bytes().all(|letter| letter.is_ascii_graphic());
    let parsed = AsciiMetadataValue::try_from(format!("Bearer {token}")).ok().filter(|_| is_word);
    let mut header = parsed.ok_or_else(|| {
        let message = "the token must be one word of ASCII, as `remgpu token` prints it";
        Error::rejected(ErrorReason::InvalidValue, message)
    })?;
    header.set_sensitive(true);
    Ok(header)
}

impl Headers {
    pub fn with_token(token: &str, file: Option<PathBuf>) -> Result<Self> {
        let token = Token { header: Mutex::new(authorization(token)?), file };
        Ok(Self { token: Some(Arc::new(token)), traceparent: None })
    }

    /// Whether the token came from a file, and so may yet be replaced.
    pub fn has_token_file(&self) -> bool {
        self.token.as_ref().is_some_and(|token| token.file.is_some())
    }

    /// Whether the token's file holds another than the one in use.
    pub fn has_newer_token(&self) -> bool {
        let Some(token) = &self.token else { return false };
        token.in_file().is_some_and(|newer| newer != *token.header.lock())
    }

    /// Notes which token the next attempt will carry.
    pub fn watch_token(&self) -> TokenWatch {
        let replaceable = self.token.clone().filter(|token| token.file.is_some());
        TokenWatch(replaceable.map(|token| {
            let used = token.header.lock().clone();
            (token, used)
        }))
    }
}

/// A token from a file, with the value that it had when an attempt began.
#[derive(Default)]
pub(crate) struct TokenWatch(Option<(Arc<Token>, AsciiMetadataValue)>);

impl TokenWatch {
    /// Whether the error is a refusal of the token, and another attempt would carry a different one.
    pub fn is_replaced_after(&mut self, error: &Error) -> bool {
        if error.reason() != Some(ErrorReason::Unauthenticated) {
            return false;
        }
        let Some((token, used)) = &mut self.0 else { return false };
        let in_file = token.in_file();
        let mut header = token.header.lock();
        if let Some(newer) = in_file {
            *header = newer;
        }
        std::mem::replace(used, header.clone()) != *header
    }
}

impl Interceptor for Headers {
    fn call(&mut self, mut request: Request<()>) -> std::result::Result<Request<()>, Status> {
        if let Some(token) = &self.token {
            request.metadata_mut().insert("authorization", token.header.lock().clone());
        }
        if let Some(traceparent) = self.traceparent.as_deref().and_then(|text| text.parse().ok()) {
            request.metadata_mut().insert("traceparent", traceparent);
        }
        Ok(request)
    }
}

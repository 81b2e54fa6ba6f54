//! Tokens are 256 random bits, so a plain hash of one cannot be searched backwards.

use std::io;

use sha2::{Digest, Sha256};

const SCHEME: &str = "sha256:";

pub(crate) type Hash = [u8; 32];

/// A new bearer token.
pub fn new_token() -> io::Result<String> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(io::Error::other)?;
    Ok(format!("remgpu_{}", hex::encode(secret)))
}

/// What a configuration holds for a token.
pub fn hash_token(token: &str) -> String {
    format!("{SCHEME}{}", hex::encode(hash(token.as_bytes())))
}

pub(crate) fn hash(token: &[u8]) -> Hash {
    Sha256::digest(token).into()
}

pub(crate) fn parse_hash(text: &str) -> Option<Hash> {
    hex::decode(text.trim().strip_prefix(SCHEME)?).ok()?.try_into().ok()
}

pub(crate) fn bearer(header: &[u8]) -> Option<&[u8]> {
    let (scheme, token) = header.split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

//! Reaching one server: its address, the caller's credentials, connections and retries.

pub(crate) mod address;
pub(crate) mod credentials;
pub(crate) mod fork;
mod headers;
pub(crate) mod link;
pub(crate) mod retry;
mod scheme;
pub(crate) mod threads;

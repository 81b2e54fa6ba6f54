//! The protocol's client side, which knows nothing of element types.

pub(crate) mod cache;
mod chunks;
pub(crate) mod handle;
pub(crate) mod pipeline;
pub(crate) mod transfer;

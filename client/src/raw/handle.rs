//! Ownership of something on the server.

use std::sync::Arc;

use remgpu_proto::v1::command;

use super::context::Context;
use super::session::Session;

/// A number that names something in a context, and releases it on drop.
///
/// Make it before the command that uses the number, so that a call that is given up leaves nothing
/// behind.
pub struct Handle {
    number: u64,
    session: Arc<Session>,
    release: fn(u64) -> command::Kind,
}

impl Handle {
    /// A new number. `release` makes the command that ends it.
    pub fn new(context: &Context, release: fn(u64) -> command::Kind) -> Self {
        Self { number: context.new_handle(), session: context.session.clone(), release }
    }

    /// What requests take.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its context's default queue.
    pub fn context(&self) -> Context {
        Context::of(self.session.clone())
    }

    /// Whether it is of this context, in whatever queue.
    pub fn belongs_to(&self, context: &Context) -> bool {
        Arc::ptr_eq(&self.session, &context.session)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.session.pipeline.post(0, (self.release)(self.number));
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "handle {}", self.number)
    }
}

//! Tells a client's owner which nodes of its pool a call had to leave out.

use std::fmt;
use std::sync::Arc;

use crate::{Client, Error};

pub(crate) type AbsenceReporter = Arc<dyn Fn(&AbsentNode) + Send + Sync>;

/// A node of a pool that did not answer, or that refused the caller.
#[derive(Debug, Clone)]
pub struct AbsentNode {
    pub(super) url: String,
    pub(super) error: Error,
}

impl AbsentNode {
    /// The node, as [`Client::url`] would give it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Why it was left out.
    pub fn error(&self) -> &Error {
        &self.error
    }
}

impl fmt::Display for AbsentNode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is left out: {}", self.url, self.error)
    }
}

impl Client {
    /// The same connections, but `report` is told of each node that a call leaves out.
    ///
    /// [`Client::devices`], [`Client::nodes`] and the placing of contexts and jobs make do with the
    /// nodes that answer. They call `report` for each of the others before they return, perhaps
    /// more than once. A job with an idempotency key that is created meanwhile may be a duplicate
    /// of one on such a node.
    #[must_use]
    pub fn on_absent_node(&self, report: impl Fn(&AbsentNode) + Send + Sync + 'static) -> Self {
        Self { report_absence: Some(Arc::new(report)), ..self.clone() }
    }
}

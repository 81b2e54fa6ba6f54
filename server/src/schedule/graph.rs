//! A recorded graph, and the means to cancel its runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use remgpu_engine::Charge;

use super::Gate;

/// A graph, as its handle and its runs share it.
pub struct Graph {
    pub checked: Arc<remgpu_engine::Graph>,
    /// Opens once its buffers have been allocated.
    pub created: Arc<Gate>,
    cancellations: AtomicU64,
    _counted: Charge,
}

impl Graph {
    pub fn new(checked: remgpu_engine::Graph, counted: Charge) -> Arc<Self> {
        Arc::new(Self {
            checked: Arc::new(checked),
            created: Arc::default(),
            cancellations: 0.into(),
            _counted: counted,
        })
    }

    /// A run is cancelled once this has changed.
    pub fn cancellations(&self) -> u64 {
        self.cancellations.load(Ordering::SeqCst)
    }

    pub fn cancel_runs(&self) {
        self.cancellations.fetch_add(1, Ordering::SeqCst);
    }
}

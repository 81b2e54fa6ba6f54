use std::sync::Arc;

use parking_lot::Mutex;
use remgpu_engine::Language;

/// A client's source, and its last build.
pub struct Program {
    pub language: Language,
    pub text: String,
    pub built: Mutex<Option<Built>>,
}

pub struct Built {
    pub options: Vec<String>,
    pub log: String,
    /// `None` if the compiler refused it.
    pub program: Option<Arc<remgpu_engine::Program>>,
    pub is_cached: bool,
}

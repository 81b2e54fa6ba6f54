//! A client's program, as its handle holds it.

use parking_lot::Mutex;
use remgpu_engine::Language;
use remgpu_proto::v1::{self, BuildStatus};

use crate::describe;
use crate::tenant::Built;

/// A client's source, and its last build.
pub struct Program {
    pub language: Language,
    /// What the compiler's messages call it.
    pub name: String,
    pub text: String,
    pub built: Mutex<Option<Built>>,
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
        let Some(Built { options, log, program, is_cached, .. }) = &*self.built.lock() else {
            return unbuilt;
        };
        v1::Program {
            status: if program.is_some() { BuildStatus::Succeeded } else { BuildStatus::Failed }
                .into(),
            options: options.clone(),
            log: log.clone(),
            kernels: program
                .iter()
                .flat_map(|program| program.signatures())
                .map(|kernel| kernel.name.clone())
                .collect(),
            cached: *is_cached,
            ..unbuilt
        }
    }
}

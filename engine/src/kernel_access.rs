//! What clients' kernels may do with the memory that they are given.

/// What clients' kernels may do with a buffer or an image. It binds no other operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs)]
pub enum KernelAccess {
    #[default]
    ReadWrite,
    ReadOnly,
    WriteOnly,
}

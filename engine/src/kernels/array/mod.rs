//! The kernels for array expressions: an interpreter that runs any pass, and for those that take
//! much time a kernel of their own. Both come from one text, and give the same bits.

mod hot;
mod plan;
mod source;

pub(crate) use hot::HotKernels;
pub(crate) use plan::{launch, words};
pub(crate) use source::source;

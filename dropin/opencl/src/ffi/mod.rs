//! The boundary with C.
//!
//! The pointer types here have private fields, so only a C caller can make one. That caller has
//! promised what OpenCL's specification asks of the argument, and their methods rely on it.

mod callback;
mod entry;
mod host;
mod info;
mod pointers;
mod table;

pub use callback::{ErrorCallback, EventCallback, ObjectCallback, UserData};
pub use host::{HostPointer, HostRows};
pub use info::{Answer, Info};
pub use pointers::{Handle, In, Out, Text};
pub use table::dispatch_table;

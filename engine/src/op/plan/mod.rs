//! Planning: makes operations out of others that have been checked, without changing a result.

mod fusion;
mod graph;
mod replay;
mod whole_loop;

pub(crate) use fusion::Fusion;
pub use graph::{Graph, GraphOptions};
pub use replay::{Outcome, Replay, Stop, Until};

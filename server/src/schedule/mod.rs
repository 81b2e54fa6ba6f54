//! Ordering and running checked work. Queues are logical: one with work borrows a lane.

mod activity;
mod arbiter;
mod batch;
mod gate;
mod graph;
mod halt;
mod item;
mod lanes;
mod policy;
mod queue;
mod run;
mod runner;
mod turns;

pub use activity::{Activity, InUse};
pub use arbiter::Arbiter;
pub use gate::Gate;
pub use graph::Graph;
pub use item::{Gates, Item, Origin, Recipient, Role, Timing, Work};
pub use lanes::Lanes;
pub use queue::{Queue, QueueConfig};
pub use run::Run;
pub use turns::Turns;

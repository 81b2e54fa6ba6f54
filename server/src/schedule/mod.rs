//! Ordering and running checked work. Queues are logical: one with work borrows a lane.

mod activity;
mod gate;
mod item;
mod lanes;
mod queue;
mod runner;

pub use activity::Activity;
pub use gate::Gate;
pub use item::{Gates, Item, Origin, Recipient, Role, Timing, Work};
pub use lanes::Lanes;
pub use queue::Queue;

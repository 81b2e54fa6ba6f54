//! The client's core in real life: forks, sleep, new tokens, slow links and full devices.

mod allocating;
mod forking;
mod network;
mod program;
mod retrying;
mod sleeping;
mod tokens;
mod untyped;

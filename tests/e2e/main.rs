//! End-to-end tests: the real binary, on a real socket. docs/testing.md says how to aim them at
//! a GPU.

mod arrays;
mod bad_input;
mod clients;
mod command_line;
mod conformance;
mod control;
mod devices;
mod discovery;
mod draining;
mod events;
mod execute;
mod faults;
mod files;
mod fuzz_findings;
mod graphs;
mod hosts;
mod isolation;
mod jobs;
mod kernels;
mod layout;
mod lifecycle;
mod manager;
mod matrices;
mod memory;
mod outside;
mod parking;
mod pools;
mod published;
mod random_commands;
mod rectangles;
mod shared_memory;
mod side_by_side;
mod support;
mod telemetry;
mod tenants;

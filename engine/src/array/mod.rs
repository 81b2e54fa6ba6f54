//! Array expressions as plain programs: the table of functions, and what backends run.
//!
//! A backend computes in only four [`Class`]es of 64-bit words. Narrower types are rounded after each
//! step, and a complex number is two words, so neither needs code of its own there.

mod builder;
mod complex;
mod division;
mod formulas;
mod pass;
mod table;
mod word;

pub(crate) use builder::{Builder, Value};
pub(crate) use complex::Complex;
pub(crate) use division::{Division, block_threads};
pub(crate) use pass::{
    Code, FAULT_WORDS, Instruction, Pass, Place, Program, Reducer, Sink, SinkKind, bad_index,
};
pub use table::Function;
pub(crate) use table::Gives;
pub(crate) use word::{Class, Word, convert, load, store};

//! Validation: the constructors of [`Op`], each of which checks types, bounds and overlap first.

mod array;
mod calculate;
mod dense;
mod givens;
mod graph;
mod grid;
mod image;
mod launch;
mod level1;
mod memory;
mod operands;
mod pattern;
mod pixels;
mod region;
mod rows;

use super::{Action, Op};

pub use array::{Array, ArrayRoutines, Expression, Output, Reduction, Step};
pub use dense::{GemmOptions, Matrix, MatrixRoutines};
pub(super) use graph::{hold_parameter, hold_watched};
pub use grid::Grid;
pub use image::Rectangle;
pub use launch::Argument;
pub use level1::{MAX_ZERO_STRIDE_LENGTH, Reduce};
pub use operands::{Element, Range, Scalar, Vector};
pub use pixels::PixelPlace;
pub use rows::Rows;

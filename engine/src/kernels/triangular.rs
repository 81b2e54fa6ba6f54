//! The launches of trsv, trsm, trmv and trmm, for `c/triangular.h`.
//!
//! Every case is restated as a lower triangle L on the left of B. A transpose swaps a matrix's
//! steps, and an upper triangle is a lower one that is walked from its far corner.

use enum_iterator::Sequence;

use super::launch::{GeneratedArgument, GeneratedLaunch};
use super::{Entry, GeneratedProgram, Geometry};
use crate::data_type::DataType;
use crate::task::dense::{Dense, Family, Fill, Operand, Side, Transform};

/// A solve finishes this many rows at a time, and then takes them out of the rows below.
const BLOCK_ROWS: u64 = 32;
/// In a product with a wide B, each thread computes this many rows and columns.
const WIDE_PATCH: u64 = 4;
/// Threads take several shares each beyond this.
const MOST_BLOCKS: u32 = 1 << 16;

/// One of the kernels in `c/triangular.h`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence)]
pub(crate) enum TriangularKernel {
    /// Solves some rows of B by forward substitution.
    Substitute,
    /// Subtracts L times some solved rows from all the rows below them.
    Subtract { is_wide: bool },
    /// Copies B, so that it can be overwritten.
    Copy,
    /// Stores L times that copy in B.
    Multiply { is_wide: bool },
}

impl TriangularKernel {
    /// The macros that `c/triangular.h` needs.
    pub(super) fn definitions(self) -> [(&'static str, u64); 5] {
        [
            ("SUBSTITUTES", (self == Self::Substitute).into()),
            ("COPIES", (self == Self::Copy).into()),
            ("MULTIPLIES", matches!(self, Self::Multiply { .. }).into()),
            ("BLOCK_ROWS", BLOCK_ROWS),
            ("PATCH", self.patch()),
        ]
    }

    fn patch(self) -> u64 {
        match self {
            Self::Subtract { is_wide: true } | Self::Multiply { is_wide: true } => WIDE_PATCH,
            Self::Subtract { .. } | Self::Multiply { .. } | Self::Substitute | Self::Copy => 1,
        }
    }
}

/// A matrix whose steps may be negative.
#[derive(Clone, Copy)]
struct View {
    memory: u64,
    /// Of its first row and column, in elements.
    offset: i64,
    row_step: i64,
    column_step: i64,
}

impl View {
    fn column_major(operand: Operand, data_type: DataType, memory: &[u64]) -> Self {
        Self {
            memory: memory[operand.at.allocation],
            offset: (operand.at.offset / data_type.size()).cast_signed(),
            row_step: 1,
            column_step: operand.step,
        }
    }

    fn transposed(self) -> Self {
        Self { row_step: self.column_step, column_step: self.row_step, ..self }
    }

    fn with_rows_reversed(self, rows: u64) -> Self {
        let offset = self.offset + (rows.cast_signed() - 1) * self.row_step;
        Self { offset, row_step: -self.row_step, ..self }
    }

    fn arguments(self) -> [GeneratedArgument; 4] {
        let word = |value: i64| GeneratedArgument::Word(value.cast_unsigned());
        [
            GeneratedArgument::Memory(self.memory),
            word(self.offset),
            word(self.row_step),
            word(self.column_step),
        ]
    }
}

/// L and B of one routine. Its alpha is not applied here.
pub(crate) struct TriangularSystem {
    /// Whether the routine solves, as opposed to multiplying.
    pub solves: bool,
    data_type: DataType,
    l: View,
    is_conjugated: bool,
    is_unit: bool,
    b: View,
    rows: u64,
    columns: u64,
    threads: u32,
}

impl TriangularSystem {
    /// `None` for a routine that is not triangular. A vector's stride must be positive.
    pub fn of(task: &Dense, memory: &[u64], geometry: &Geometry) -> Option<Self> {
        // A vector lies as one row does, but has A on its left.
        let (solves, side, triangle) = match task.family {
            Family::TriangularVector { solves, triangle } => (solves, None, triangle),
            Family::Triangular { solves, side, triangle } => (solves, Some(side), triangle),
            _ => return None,
        };
        let mut l = View::column_major(task.inputs[0], task.data_type, memory);
        let mut b = View::column_major(task.output, task.data_type, memory);
        let [mut rows, mut columns] = task.output_shape();
        if side != Some(Side::Left) {
            b = b.transposed();
            std::mem::swap(&mut rows, &mut columns);
        }
        // B A is the transpose of A' B'.
        let is_transposed = (triangle.transform != Transform::None) != (side == Some(Side::Right));
        if is_transposed {
            l = l.transposed();
        }
        if (triangle.fill == Fill::Upper) != is_transposed {
            l = l.with_rows_reversed(rows).transposed().with_rows_reversed(rows).transposed();
            b = b.with_rows_reversed(rows);
        }
        Some(Self {
            solves,
            data_type: task.data_type,
            l,
            is_conjugated: triangle.transform == Transform::Adjoint,
            is_unit: triangle.is_unit,
            b,
            rows,
            columns,
            threads: geometry.element_wise.threads,
        })
    }

    /// The launches that replace B by the solution of L X = B.
    pub fn solve(&self) -> Vec<(GeneratedProgram, GeneratedLaunch)> {
        let subtract = TriangularKernel::Subtract { is_wide: self.is_wide() };
        let mut launches = Vec::new();
        let mut first = 0;
        while first < self.rows {
            let end = self.rows.min(first + BLOCK_ROWS);
            launches.push(self.launch(TriangularKernel::Substitute, self.b, [first, end]));
            if end < self.rows {
                launches.push(self.launch(subtract, self.b, [first, end]));
            }
            first = end;
        }
        launches
    }

    /// The size of the memory that `multiply` needs.
    pub fn copy_bytes(&self) -> u64 {
        self.rows * self.columns * self.data_type.size()
    }

    /// The launches that replace B by L B. `copy` is the handle of `copy_bytes` of memory.
    pub fn multiply(&self, copy: u64) -> Vec<(GeneratedProgram, GeneratedLaunch)> {
        // The copy lies as B does, so that neighbouring threads read neighbouring elements of both.
        let [row_step, column_step] = if self.b.row_step.abs() <= self.b.column_step.abs() {
            [1, self.rows.cast_signed()]
        } else {
            [self.columns.cast_signed(), 1]
        };
        let copy = View { memory: copy, offset: 0, row_step, column_step };
        let kernels =
            [TriangularKernel::Copy, TriangularKernel::Multiply { is_wide: self.is_wide() }];
        kernels.map(|kernel| self.launch(kernel, copy, [0, self.rows])).into()
    }

    fn is_wide(&self) -> bool {
        self.columns >= WIDE_PATCH
    }

    /// The kernel reads or makes the rows of `x` from `first` to just before `end`.
    fn launch(
        &self,
        kernel: TriangularKernel,
        x: View,
        [first, end]: [u64; 2],
    ) -> (GeneratedProgram, GeneratedLaunch) {
        let rows = match kernel {
            TriangularKernel::Substitute => 1,
            TriangularKernel::Subtract { .. } => self.rows - end,
            TriangularKernel::Copy | TriangularKernel::Multiply { .. } => self.rows,
        };
        let shares = rows.div_ceil(kernel.patch()) * self.columns.div_ceil(kernel.patch());
        let blocks = u32::try_from(shares.div_ceil(self.threads.into())).unwrap_or(u32::MAX);
        let words =
            [self.rows, self.columns, first, end, self.is_conjugated.into(), self.is_unit.into()];
        let views = [self.l, self.b, x].into_iter().flat_map(View::arguments);
        let launch = GeneratedLaunch {
            entry: Entry::Main,
            blocks: blocks.min(MOST_BLOCKS),
            threads: self.threads,
            arguments: views.chain(words.map(GeneratedArgument::Word)).collect(),
        };
        (GeneratedProgram::Triangular(kernel, self.data_type), launch)
    }
}

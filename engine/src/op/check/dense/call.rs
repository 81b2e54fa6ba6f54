//! One call in the making: its operands, and the steps before and after it.

use super::MatrixRoutines;
use super::matrix::{LARGEST_EXTENT, ResolvedMatrix};
use crate::backend::lacks;
use crate::capabilities::MatrixLibrary;
use crate::data_type::{DataType, Number};
use crate::error::{Result, error};
use crate::memory::{Buffer, Location};
use crate::op::check::operands::{Access, Operands};
use crate::op::{Action, Op, Scalar, Vector};
use crate::task::dense::{Dense, Family, Operand, Transform};
use crate::task::{Coefficient, MemoryRef, Task};

pub(super) const ONE: Scalar<'_> = Scalar::Literal(Number { real: 1.0, imag: None });
pub(super) const ZERO: Scalar<'_> = Scalar::Literal(Number { real: 0.0, imag: None });

/// `C = beta C`, which is all that is left of a product that adds nothing.
pub(super) const SCALING: Family =
    Family::Gemm { transforms: [Transform::None; 2], batches: 1, mixed: None };

pub(super) fn is_literal(scalar: Scalar<'_>, value: f64) -> bool {
    matches!(scalar, Scalar::Literal(Number { real, imag }) if real == value && imag.unwrap_or(0.0) == 0.0)
}

/// Which vectors a routine can take as they lie. Any other is copied to adjacent elements.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strides {
    Any,
    Forwards,
}

pub(super) struct CallBuilder<'a> {
    routines: MatrixRoutines<'a>,
    pub data_type: DataType,
    operands: Operands,
    before: Vec<Op>,
    after: Vec<Op>,
}

impl<'a> CallBuilder<'a> {
    /// `data_type` is the output's.
    pub fn new(routines: MatrixRoutines<'a>, data_type: DataType) -> Result<Self> {
        if !routines.device.has_matrix_routines {
            let feature = "blas.matrix";
            let library = routines.device.capabilities.matrices.name;
            return Err(error!(
                Unsupported,
                "matrix routines on this device need {library}, which is not installed", feature
            ));
        }
        if data_type.real() == DataType::Float64 && !routines.device.supports_double {
            return Err(lacks("float64"));
        }
        Ok(Self {
            routines,
            data_type,
            operands: Operands::on_device(),
            before: Vec::new(),
            after: Vec::new(),
        })
    }

    pub fn library(&self) -> MatrixLibrary {
        self.routines.device.capabilities.matrices
    }

    pub fn matrix(&mut self, matrix: &ResolvedMatrix<'_>, access: Access) -> Result<Operand> {
        self.batch(matrix, 1, self.data_type, access)
    }

    pub fn batch(
        &mut self,
        matrix: &ResolvedMatrix<'_>,
        batches: u64,
        data_type: DataType,
        access: Access,
    ) -> Result<Operand> {
        let footprint = matrix.footprint(batches)?;
        let at = self.operands.claim_footprint(
            matrix.name,
            matrix.buffer,
            footprint,
            data_type,
            access,
        )?;
        self.check_reach(matrix.name, footprint.end() / data_type.size())?;
        // An unused stride may be anything, and a library might multiply by it.
        let batch_stride = if batches > 1 && footprint.count > 0 { matrix.batch_stride } else { 0 };
        Ok(Operand { at, step: matrix.leading_dimension.cast_signed(), batch_stride })
    }

    pub fn vector(
        &mut self,
        name: &'static str,
        vector: Vector<'_>,
        n: u64,
        access: Access,
        strides: Strides,
    ) -> Result<Operand> {
        if vector.stride == 0 {
            let operand = name;
            return Err(error!(
                InvalidValue,
                "{operand} cannot have stride 0 in a matrix routine", operand
            ));
        }
        let at = self.operands.claim(name, vector, n, self.data_type, access)?;
        let step = if n > 1 { vector.stride } else { 1 };
        let last = at.offset / self.data_type.size() + n.saturating_sub(1) * step.unsigned_abs();
        let may_go_backwards = strides == Strides::Any && self.library().takes_negative_strides;
        let fits =
            step.unsigned_abs() <= LARGEST_EXTENT && self.check_reach(name, last + 1).is_ok();
        if n == 0 || fits && (step > 0 || may_go_backwards) {
            return Ok(Operand { at, step, batch_stride: 0 });
        }
        let (buffer, at) = self.temporary(self.data_type, n, Vec::new())?;
        let copy = Vector { buffer: &buffer, offset: 0, stride: 1 };
        self.before.push(Op::copy(Some(n), vector, copy)?);
        self.after.extend(
            (access == Access::Write).then(|| Op::copy(Some(n), copy, vector)).transpose()?,
        );
        Ok(Operand { at, step: 1, batch_stride: 0 })
    }

    /// cuBLAS has one pointer mode for a call, so a literal beside an element goes to the device.
    pub fn scalars(
        &mut self,
        [alpha, beta]: [Scalar<'_>; 2],
        scale_type: DataType,
    ) -> Result<[Coefficient; 2]> {
        let mut both = [
            self.operands.coefficient("alpha", alpha, scale_type)?,
            self.operands.coefficient("beta", beta, scale_type)?,
        ];
        if both.iter().any(|scalar| matches!(scalar, Coefficient::Device(_))) {
            for scalar in &mut both {
                if let Coefficient::Literal(value) = scalar {
                    let bytes = value.0[..crate::task::to_usize(scale_type.size())].into();
                    *scalar = Coefficient::Device(self.temporary(scale_type, 1, bytes)?.1);
                }
            }
        }
        Ok(both)
    }

    /// For a call that, once checked, has nothing to do.
    pub fn skip(self) -> Op {
        Op::in_turn(
            self.before.into_iter().chain([self.operands.into_op(Action::Nothing)]).collect(),
        )
    }

    pub fn finish(
        self,
        family: Family,
        sizes: [u64; 3],
        scalars: [Coefficient; 2],
        inputs: [Operand; 2],
        output: Operand,
    ) -> Op {
        let task = Dense {
            family,
            data_type: self.data_type,
            sizes,
            scalars,
            inputs,
            output,
            modes: self.routines.modes,
        };
        let main = self.operands.into_op(Action::Run(Task::Dense(Box::new(task))));
        Op::in_turn(self.before.into_iter().chain([main]).chain(self.after).collect())
    }

    /// Scales an output of this shape by beta, as `SCALING` does. A vector is one row.
    pub fn finish_scaling(
        self,
        family: Family,
        [m, n]: [u64; 2],
        scalars: [Coefficient; 2],
        output: Operand,
    ) -> Op {
        let output = Operand { step: output.step.abs(), ..output };
        // Nothing is read from the inputs, but a library still wants them to look right.
        let input = Operand {
            step: m.max(n).next_multiple_of(4).cast_signed(),
            batch_stride: 0,
            at: MemoryRef { offset: 0, ..output.at },
        };
        self.finish(family, [m, n, 0], scalars, [input; 2], output)
    }

    fn temporary(
        &mut self,
        data_type: DataType,
        n: u64,
        data: Vec<u8>,
    ) -> Result<(Buffer, MemoryRef)> {
        let (buffer, allocate) =
            Op::allocate(self.routines.account, Location::Device, data_type, &[n], data)?;
        self.before.push(allocate);
        let allocation = self.operands.hold("a temporary", &buffer.allocation, Access::Write)?;
        Ok((buffer, MemoryRef { allocation, offset: 0 }))
    }

    fn check_reach(&self, operand: &str, requested: u64) -> Result<()> {
        let limit = LARGEST_EXTENT;
        if self.library().has_32_bit_offsets && requested > limit {
            let library = self.library().name;
            return Err(error!(
                LimitExceeded,
                "{operand} ends {requested} elements into its allocation, and {library} reaches {limit}",
                operand,
                requested,
                limit
            ));
        }
        Ok(())
    }
}

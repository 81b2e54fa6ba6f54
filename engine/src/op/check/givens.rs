//! rotg and rotmg, which work on a handful of scalars.

use smallvec::SmallVec;

use super::level1::require_blas_type;
use super::operands::{Access, Operands};
use super::{Action, Element, Op};
use crate::data_type::{DataType, Number};
use crate::error::{Result, error};
use crate::task::{Givens, GivensOperands, Packed, Task};

impl Op {
    /// Returns r, z, c and s by value, each as an element of `data_type`.
    pub fn rotg(data_type: DataType, a: Number, b: Number) -> Result<Self> {
        require_blas_type(data_type, false)?;
        let state = [data_type.encode_number("a", a)?, data_type.encode_number("b", b)?].concat();
        Ok(by_value(Givens::Rotg, data_type, &state, 4))
    }

    /// rotg on the device elements a, b, c and s.
    pub fn rotg_in_place([a, b, c, s]: [Element<'_>; 4]) -> Result<Self> {
        let data_type = a.buffer.data_type();
        require_blas_type(data_type, false)?;
        let mut operands = Operands::on_device();
        let references = [
            ("a", a, data_type),
            ("b", b, data_type),
            ("c", c, data_type.real()),
            ("s", s, data_type),
        ]
        .into_iter()
        .map(|(name, at, data_type)| {
            operands.claim(name, at.onwards(), 1, data_type, Access::Write)
        })
        .collect::<Result<SmallVec<_>>>()?;
        Ok(run(operands, Givens::Rotg, data_type, GivensOperands::Device(references)))
    }

    /// Takes d1, d2, x1 and y1. Returns them by value, updated, and then the five of `param`.
    pub fn rotmg(data_type: DataType, inputs: [f64; 4]) -> Result<Self> {
        require_blas_type(data_type, true)?;
        let mut named = ["d1", "d2", "x1", "y1"].into_iter().zip(inputs);
        if let Some((operand, value)) = named.find(|(_, value)| !value.is_finite()) {
            return Err(error!(
                InvalidValue,
                "rotmg takes finite numbers, but {operand} is {value}", operand, value
            ));
        }
        Ok(by_value(Givens::Rotmg, data_type, &data_type.encode(&inputs)?, 9))
    }

    /// rotmg on the device elements d1, d2, x1, y1 and the first of `param`.
    pub fn rotmg_in_place([d1, d2, x1, y1, param]: [Element<'_>; 5]) -> Result<Self> {
        use Access::{Read, Write};
        let data_type = d1.buffer.data_type();
        require_blas_type(data_type, true)?;
        let mut operands = Operands::on_device();
        let references = [
            ("d1", d1, 1, Write),
            ("d2", d2, 1, Write),
            ("x1", x1, 1, Write),
            ("y1", y1, 1, Read),
            ("param", param, 5, Write),
        ]
        .into_iter()
        .map(|(name, at, n, access)| operands.claim(name, at.onwards(), n, data_type, access))
        .collect::<Result<SmallVec<_>>>()?;
        Ok(run(operands, Givens::Rotmg, data_type, GivensOperands::Device(references)))
    }
}

fn by_value(routine: Givens, data_type: DataType, state: &[u8], results: u64) -> Op {
    run(Operands::on_device(), routine, data_type, GivensOperands::Literal(Packed::new(state)))
        .answering(data_type, results)
}

fn run(checked: Operands, routine: Givens, data_type: DataType, operands: GivensOperands) -> Op {
    checked.into_op(Action::Run(Task::Givens { routine, data_type, operands }))
}

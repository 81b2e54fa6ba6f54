//! The elements that a graph's runs set and watch.

use super::Element;
use super::operands::{Access, Operands};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::memory::{Buffer, Use};

pub(in crate::op) fn hold_parameter(at: Element<'_>) -> Result<(Buffer, u64, Use)> {
    Operands::on_device().claim(
        "parameter",
        at.onwards(),
        1,
        at.buffer.data_type(),
        Access::Write,
    )?;
    Ok((at.buffer.clone(), at.offset, Use::new("parameter", &at.buffer.allocation, Access::Write)?))
}

pub(in crate::op) fn hold_watched(at: Element<'_>) -> Result<(Use, u64, DataType)> {
    let found = at.buffer.data_type();
    let expected = "float32 or float64";
    if !matches!(found, DataType::Float32 | DataType::Float64) {
        return Err(error!(
            TypeMismatch,
            "watch is {found}, but must be {expected}", expected, found
        ));
    }
    let reference = Operands::on_device().claim("watch", at.onwards(), 1, found, Access::Read)?;
    Ok((Use::new("watch", &at.buffer.allocation, Access::Read)?, reference.offset, found))
}

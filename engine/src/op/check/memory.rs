//! Allocating, writing, reading, filling and copying buffers.

use std::os::fd::OwnedFd;

use super::operands::{Access, Operands, are_identical};
use super::{Action, Element, Op, Range};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::memory::{Account, Buffer, Location, Region};
use crate::meter::Charge;
use crate::shared_memory::SharedMemory;
use crate::task::{Task, to_usize};

impl Op {
    /// Plans a buffer, which gets its memory when the operation runs. An empty `shape` takes
    /// its length from `data`; empty `data` means zeros.
    pub fn allocate(
        account: &Account,
        location: Location,
        data_type: DataType,
        shape: &[u64],
        data: Vec<u8>,
    ) -> Result<(Buffer, Self)> {
        let found = whole_elements(data_type, &data)?;
        let buffer = match shape {
            [] if found == 0 => {
                let field = "shape";
                return Err(error!(MissingField, "give a shape, or data to take it from", field));
            }
            [] => Buffer::new(account, location, data_type, &[found])?,
            shape => Buffer::new(account, location, data_type, shape)?,
        };
        let expected = buffer.element_count();
        if found != 0 && found != expected {
            return Err(error!(
                LengthMismatch,
                "the shape has {expected} elements, but the data has {found}", expected, found
            ));
        }
        let mut operands = Operands::default();
        operands.hold("buffer", &buffer.allocation, Access::Write)?;
        let action = Action::Allocate { data, bytes: buffer.size_bytes() };
        Ok((buffer, operands.into_op(unless_empty(expected, action))))
    }

    /// Plans a pinned buffer whose memory is the start of a client's memfd. It holds `counted`.
    pub fn import(
        account: &Account,
        data_type: DataType,
        shape: &[u64],
        file: &OwnedFd,
        counted: Charge,
    ) -> Result<(Buffer, Self)> {
        let (buffer, op) = Self::allocate(account, Location::Pinned, data_type, shape, Vec::new())?;
        let mapping = SharedMemory::open(file, to_usize(buffer.size_bytes()))
            .map_err(|cause| error!(InvalidValue, "the descriptor cannot be shared: {cause}"))?;
        buffer.allocation.imported.get_or_init(|| (mapping, counted));
        Ok((buffer, op))
    }

    /// Plans a read-only copy of `source` in `account`, which may be in another process.
    pub fn duplicate(account: &Account, source: &Buffer) -> Result<(Buffer, Self)> {
        let region = Region::source(Range { buffer: source, offset: 0, count: None })?;
        let copy = Buffer::new(account, source.location(), source.data_type(), source.shape())?;
        let mut operands = Operands::default();
        operands.hold("buffer", &copy.allocation, Access::Write)?;
        copy.allocation.seal();
        Ok((copy, operands.into_op(unless_empty(region.size(), Action::Duplicate(region)))))
    }

    /// Stores whole elements, starting at `to`.
    pub fn write(to: Element<'_>, data: Vec<u8>) -> Result<Self> {
        let data_type = to.buffer.data_type();
        let count = whole_elements(data_type, &data)?;
        let mut operands = Operands::default();
        let to = operands.claim("range", to.onwards(), count, data_type, Access::Write)?;
        Ok(operands.into_op(unless_empty(count, Action::Run(Task::Write { to, data }))))
    }

    /// Returns a range by value.
    pub fn read(range: Range<'_>) -> Result<Self> {
        let action = Action::Read(Region::source(range)?);
        Ok(Operands::default().into_op(action).answering(range.buffer.data_type(), range.split().1))
    }

    /// Sets each element of a range to the bytes of `pattern`.
    pub fn fill(range: Range<'_>, pattern: Vec<u8>) -> Result<Self> {
        let (vector, count) = range.split();
        let data_type = range.buffer.data_type();
        let expected = data_type.size();
        let found = pattern.len() as u64;
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "a {data_type} value has {expected} bytes, not {found}", expected, found
            ));
        }
        let mut operands = Operands::default();
        let to = operands.claim("range", vector, count, data_type, Access::Write)?;
        let task = Task::Fill { to, bytes: count * expected, pattern };
        Ok(operands.into_op(unless_empty(count, Action::Run(task))))
    }

    /// For a copy of a range: where it reads, and where it writes.
    pub fn copied_regions(source: Range<'_>, destination: Element<'_>) -> Result<[Region; 2]> {
        Self::copy_range(source, destination)?;
        let Element { buffer, offset } = destination;
        let count = Some(source.split().1);
        Ok([Region::source(source)?, Region::destination(Range { buffer, offset, count })?])
    }

    /// Copies a range of any type.
    pub fn copy_range(source: Range<'_>, destination: Element<'_>) -> Result<Self> {
        let (source, count) = source.split();
        let destination = destination.onwards();
        let data_type = source.buffer.data_type();
        let mut operands = Operands::default();
        let from = operands.claim("source", source, count, data_type, Access::Read)?;
        if are_identical(source, destination, count) {
            operands.claim_again("destination", destination, count, data_type)?;
            return Ok(operands.into_op(Action::Nothing));
        }
        let to = operands.claim("destination", destination, count, data_type, Access::Write)?;
        let task = Task::Copy { from, to, bytes: count * data_type.size() };
        Ok(operands.into_op(unless_empty(count, Action::Run(task))))
    }
}

fn unless_empty(count: u64, action: Action) -> Action {
    if count == 0 { Action::Nothing } else { action }
}

fn whole_elements(data_type: DataType, data: &[u8]) -> Result<u64> {
    let size_bytes = data.len() as u64;
    if !size_bytes.is_multiple_of(data_type.size()) {
        return Err(error!(
            LengthMismatch,
            "{size_bytes} bytes are not a whole number of {data_type} elements",
            size_bytes,
            data_type,
        ));
    }
    Ok(size_bytes / data_type.size())
}

//! Operands on the wire, as the engine takes them.

use remgpu_engine::{
    Buffer, DataType, Element, KernelAccess, Location, Number, Range, Scalar, Vector,
};
use remgpu_proto::v1;

use super::Admission;
use crate::context::BufferEntry;
use crate::describe::DATA_TYPES;
use crate::fault::{Result, invalid, missing, required};

impl Admission<'_> {
    pub(super) fn buffer(&self, handle: u64) -> Result<&Buffer> {
        let entry = self.handles.buffers.get(handle)?;
        // Work in the allocating queue is behind the allocation already.
        Ok(if entry.allocating_queue == self.queue_id {
            &entry.buffer
        } else {
            self.once_allocated(entry)
        })
    }

    /// Makes the command wait until the buffer's allocation has finished.
    pub(super) fn once_allocated<'a>(&self, entry: &'a BufferEntry) -> &'a Buffer {
        if entry.allocated.outcome().is_none() {
            self.gates.borrow_mut().push(entry.allocated.clone());
        }
        &entry.buffer
    }

    pub(super) fn operand(&self, name: &str, handle: u64) -> Result<&Buffer> {
        if handle == 0 {
            return Err(missing(&format!("{name}.buffer")));
        }
        self.buffer(handle).map_err(|failure| failure.with("operand", name))
    }

    pub(super) fn vector(&self, name: &str, vector: Option<v1::Vector>) -> Result<Vector<'_>> {
        let v1::Vector { buffer, offset, stride } = required(name, vector)?;
        Ok(Vector { buffer: self.operand(name, buffer)?, offset, stride: stride.unwrap_or(1) })
    }

    pub(super) fn pair(
        &self,
        x: Option<v1::Vector>,
        y: Option<v1::Vector>,
    ) -> Result<[Vector<'_>; 2]> {
        Ok([self.vector("x", x)?, self.vector("y", y)?])
    }

    pub(super) fn range(&self, name: &str, range: Option<v1::Range>) -> Result<Range<'_>> {
        let v1::Range { buffer, offset, count } = required(name, range)?;
        Ok(Range { buffer: self.operand(name, buffer)?, offset, count })
    }

    pub(super) fn element(&self, name: &str, element: Option<v1::Element>) -> Result<Element<'_>> {
        let v1::Element { buffer, offset } = required(name, element)?;
        Ok(Element { buffer: self.operand(name, buffer)?, offset })
    }

    pub(super) fn result(&self, result: Option<v1::Element>) -> Result<Option<Element<'_>>> {
        result.map(|element| self.element("result", Some(element))).transpose()
    }

    pub(super) fn scalar(&self, name: &str, scalar: Option<v1::Scalar>) -> Result<Scalar<'_>> {
        match required(name, scalar)? {
            v1::Scalar { real, imag, device: None } => {
                number(name, Some(v1::Number { real, imag })).map(Scalar::Literal)
            }
            v1::Scalar { real: None, imag: None, device } => {
                self.element(name, device).map(Scalar::Device)
            }
            _ => Err(invalid(name, "must be a literal or a device element, not both")),
        }
    }
}

pub(super) fn number(name: &str, number: Option<v1::Number>) -> Result<Number> {
    match required(name, number)? {
        v1::Number { real: None, imag: None } => Err(missing(name)),
        v1::Number { real, imag } => Ok(Number { real: real.unwrap_or(0.0), imag }),
    }
}

pub fn data_type(wire: i32) -> Result<DataType> {
    match DATA_TYPES.iter().find(|&&(known, _)| i32::from(known) == wire) {
        Some(&(_, data_type)) => Ok(data_type),
        None if wire == 0 => Err(missing("type")),
        None => Err(invalid("type", format!("{wire} is not a data type that this server knows"))),
    }
}

pub(super) fn location(wire: i32) -> Result<Location> {
    match v1::Location::try_from(wire) {
        Ok(v1::Location::Unspecified | v1::Location::Device) => Ok(Location::Device),
        Ok(v1::Location::Pinned) => Ok(Location::Pinned),
        Ok(v1::Location::Host) => Ok(Location::Host),
        _ => Err(invalid("location", format!("{wire} is not one that this server knows"))),
    }
}

pub(super) fn access(wire: i32) -> Result<KernelAccess> {
    match v1::KernelAccess::try_from(wire) {
        Ok(v1::KernelAccess::Unspecified | v1::KernelAccess::ReadWrite) => {
            Ok(KernelAccess::ReadWrite)
        }
        Ok(v1::KernelAccess::ReadOnly) => Ok(KernelAccess::ReadOnly),
        Ok(v1::KernelAccess::WriteOnly) => Ok(KernelAccess::WriteOnly),
        _ => Err(invalid("access", format!("{wire} is not one that this server knows"))),
    }
}

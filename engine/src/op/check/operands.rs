//! Operands as requests name them, and the bookkeeping that turns them into references.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Action, Op};
use crate::data_type::{DataType, Number};
use crate::error::{Result, error};
pub(super) use crate::memory::Access;
use crate::memory::{Allocation, Buffer, Location, Use};
use crate::op::footprint::Footprint;
use crate::task::{Coefficient, MemoryRef, Packed};

/// One element of a buffer.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Element<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
}

/// Evenly spaced elements. `offset` names the lowest, whatever the stride's sign.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Vector<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
    pub stride: i64,
}

/// Adjacent elements. Without a count, those up to the buffer's end.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Range<'a> {
    pub buffer: &'a Buffer,
    pub offset: u64,
    pub count: Option<u64>,
}

/// A coefficient in either pointer mode.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Scalar<'a> {
    Literal(Number),
    Device(Element<'a>),
}

impl<'a> Element<'a> {
    pub(super) fn onwards(self) -> Vector<'a> {
        Vector { buffer: self.buffer, offset: self.offset, stride: 1 }
    }
}

impl Vector<'_> {
    /// How many elements fit before the buffer's end. Stride 0 has no such bound.
    pub(super) fn reach(self) -> Option<u64> {
        let room = self.buffer.element_count().saturating_sub(self.offset);
        (self.stride != 0).then(|| room.div_ceil(self.stride.unsigned_abs()))
    }

    fn lowest_byte(self) -> u128 {
        u128::from(self.buffer.start)
            + u128::from(self.offset) * u128::from(self.buffer.data_type().size())
    }

    fn footprint(self, operand: &str, n: u64) -> Result<Footprint> {
        let Self { offset, stride, .. } = self;
        let length = self.buffer.element_count();
        let needed = match n {
            0 => u128::from(offset),
            _ => u128::from(offset) + u128::from(n - 1) * u128::from(stride.unsigned_abs()) + 1,
        };
        if i64::try_from(needed).is_err() || i64::try_from(n).is_err() {
            return Err(error!(
                SizeOverflow,
                "{operand}: offset {offset}, n {n} and stride {stride} overflow 63 bits",
                operand,
                offset,
                n,
                stride,
            ));
        }
        if needed > length.into() {
            return Err(error!(
                OutOfBounds,
                "{operand}: offset {offset}, n {n} and stride {stride} need {needed} elements, \
                 but the buffer has {length}",
                operand,
                offset,
                n,
                stride,
                needed,
                length,
            ));
        }
        let size = self.buffer.data_type().size();
        let step = if n > 1 { stride.unsigned_abs() * size } else { 0 };
        Ok(Footprint { start: self.buffer.start + offset * size, step, count: n, size })
    }
}

impl<'a> Range<'a> {
    pub(super) fn split(self) -> (Vector<'a>, u64) {
        let rest = self.buffer.element_count().saturating_sub(self.offset);
        (Element { buffer: self.buffer, offset: self.offset }.onwards(), self.count.unwrap_or(rest))
    }
}

impl Scalar<'_> {
    pub(super) fn is_complex(self) -> bool {
        match self {
            Self::Literal(number) => number.imag.is_some(),
            Self::Device(element) => element.buffer.data_type().is_complex(),
        }
    }
}

struct Claim {
    name: &'static str,
    allocation: usize,
    footprint: Footprint,
    access: Access,
}

impl Claim {
    fn reference(&self) -> MemoryRef {
        MemoryRef { allocation: self.allocation, offset: self.footprint.start }
    }
}

/// The operands of one operation, checked against their buffers and each other as they are added.
#[derive(Default)]
pub(super) struct Operands {
    uses: SmallVec<[Use; 3]>,
    needs_device_memory: bool,
    claims: SmallVec<[Claim; 5]>,
}

impl Operands {
    /// For a routine, as opposed to moving data.
    pub fn on_device() -> Self {
        Self { needs_device_memory: true, ..Self::default() }
    }

    /// Adds `n` elements of `vector`, which must be of `data_type`.
    pub fn claim(
        &mut self,
        name: &'static str,
        vector: Vector<'_>,
        n: u64,
        data_type: DataType,
        access: Access,
    ) -> Result<MemoryRef> {
        let new =
            self.admit(name, vector.buffer, || vector.footprint(name, n), data_type, access)?;
        self.keep_apart(new)
    }

    /// As `claim`, for bytes that have been found to be inside the buffer.
    pub fn claim_footprint(
        &mut self,
        name: &'static str,
        buffer: &Buffer,
        footprint: Footprint,
        data_type: DataType,
        access: Access,
    ) -> Result<MemoryRef> {
        let new = self.admit(name, buffer, || Ok(footprint), data_type, access)?;
        self.keep_apart(new)
    }

    fn keep_apart(&mut self, new: Claim) -> Result<MemoryRef> {
        let Claim { name, access, .. } = new;
        let clash = self.claims.iter().find(|claim| {
            claim.allocation == new.allocation
                && (access == Access::Write || claim.access == Access::Write)
                && claim.footprint.overlaps(new.footprint)
        });
        if let Some(Claim { name: other, .. }) = clash {
            let operand = name;
            return Err(error!(
                Overlap,
                "{other} and {operand} share elements, and one of them is written", operand, other
            ));
        }
        let reference = new.reference();
        self.claims.push(new);
        Ok(reference)
    }

    /// Adds a written vector that [`are_identical`] with an earlier one, and so may overlap it. Its
    /// own buffer may be a shorter view, so the other checks still apply.
    pub fn claim_again(
        &mut self,
        name: &'static str,
        vector: Vector<'_>,
        n: u64,
        data_type: DataType,
    ) -> Result<MemoryRef> {
        Ok(self
            .admit(name, vector.buffer, || vector.footprint(name, n), data_type, Access::Write)?
            .reference())
    }

    /// Every check but overlap.
    fn admit(
        &mut self,
        name: &'static str,
        buffer: &Buffer,
        footprint: impl FnOnce() -> Result<Footprint>,
        data_type: DataType,
        access: Access,
    ) -> Result<Claim> {
        let operand = name;
        let expected = data_type;
        let found = buffer.data_type();
        if found != expected {
            return Err(error!(
                TypeMismatch,
                "{operand} is {found}, but must be {expected}", operand, expected, found
            ));
        }
        if self.needs_device_memory && buffer.location() != Location::Device {
            return Err(error!(
                WrongLocation,
                "{operand} is in host memory; copy it to a device buffer first", operand
            ));
        }
        let footprint = footprint()?;
        let allocation = self.hold(name, &buffer.allocation, access)?;
        Ok(Claim { name, allocation, footprint, access })
    }

    pub fn coefficient(
        &mut self,
        name: &'static str,
        scalar: Scalar<'_>,
        data_type: DataType,
    ) -> Result<Coefficient> {
        Ok(match scalar {
            Scalar::Literal(number) => {
                Coefficient::Literal(Packed::new(&data_type.encode_number(name, number)?))
            }
            Scalar::Device(element) => Coefficient::Device(self.claim(
                name,
                element.onwards(),
                1,
                data_type,
                Access::Read,
            )?),
        })
    }

    pub fn into_op(self, action: Action) -> Op {
        Op { action, uses: self.uses, answer: None }
    }

    /// Returns the allocation's index among the operation's.
    pub fn hold(
        &mut self,
        name: &str,
        allocation: &Arc<Allocation>,
        access: Access,
    ) -> Result<usize> {
        let known = self.uses.iter().position(|held| Arc::ptr_eq(&held.allocation, allocation));
        match known {
            Some(index) if access == Access::Write => {
                self.uses[index] = Use::new(name, allocation, access)?
            }
            Some(_) => {}
            None => self.uses.push(Use::new(name, allocation, access)?),
        }
        Ok(known.unwrap_or(self.uses.len() - 1))
    }
}

/// Whether the first `n` steps of both visit the same elements in the same order.
pub(super) fn are_identical(x: Vector<'_>, y: Vector<'_>, n: u64) -> bool {
    Arc::ptr_eq(&x.buffer.allocation, &y.buffer.allocation)
        && x.buffer.data_type() == y.buffer.data_type()
        && x.lowest_byte() == y.lowest_byte()
        && (n <= 1 || x.stride == y.stride)
}

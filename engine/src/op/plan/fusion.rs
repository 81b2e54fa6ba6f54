//! Joins neighbouring operations into one, where that changes no result.
//!
//! A fused kernel takes each element through all its steps, while other threads are at other
//! steps of other elements. So what one step writes, another may touch only as the very same vector.

use std::mem;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::data_type::DataType;
use crate::memory::{Access, Use};
use crate::op::footprint::Footprint;
use crate::op::{Action, Op};
use crate::task::{Calculation, Coefficient, Fused, Level1, MemoryRef, Strided, Task};

/// Operations that will run as one.
#[derive(Default)]
pub(crate) struct Fusion {
    uses: SmallVec<[Use; 3]>,
    routines: Vec<Level1>,
    accesses: Vec<MemoryAccess>,
    coefficients: usize,
    calculations: Option<(DataType, Vec<Calculation>)>,
}

/// Memory that the routines read or write.
#[derive(Clone, Copy)]
struct MemoryAccess {
    allocation: usize,
    footprint: Footprint,
    role: OperandRole,
    is_written: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum OperandRole {
    Vector(Strided),
    Coefficient(MemoryRef, DataType),
    Result,
}

impl MemoryAccess {
    fn element(at: MemoryRef, data_type: DataType, role: OperandRole) -> Self {
        let footprint = Footprint { start: at.offset, step: 0, count: 1, size: data_type.size() };
        Self { allocation: at.allocation, footprint, role, is_written: role == OperandRole::Result }
    }

    fn all_of(task: &Level1) -> impl Iterator<Item = Self> {
        let size = task.data_type.size();
        let vectors =
            task.vectors.iter().zip(task.routine.writes()).map(move |(&vector, &is_written)| {
                let start = vector.lowest.offset;
                let step = vector.stride.unsigned_abs() * size;
                let footprint = Footprint { start, step, count: task.n, size };
                Self {
                    allocation: vector.lowest.allocation,
                    footprint,
                    role: OperandRole::Vector(vector),
                    is_written,
                }
            });
        let typed = task.coefficients.iter().zip(task.routine.coefficients(task.data_type));
        let coefficients = typed.filter_map(|(coefficient, data_type)| match *coefficient {
            Coefficient::Device(at) => {
                Some(Self::element(at, data_type, OperandRole::Coefficient(at, data_type)))
            }
            Coefficient::Literal(_) => None,
        });
        let result = task.result.zip(task.routine.result(task.data_type));
        vectors
            .chain(coefficients)
            .chain(result.map(|(at, data_type)| Self::element(at, data_type, OperandRole::Result)))
    }

    fn clashes(&self, other: &Self) -> bool {
        self.allocation == other.allocation
            && self.role != other.role
            && (self.is_written || other.is_written)
            && self.footprint.overlaps(other.footprint)
    }
}

/// The distinct vectors, and the distinct allocations that hold coefficients.
fn operands<'a>(
    accesses: impl Iterator<Item = &'a MemoryAccess>,
) -> (SmallVec<[Strided; Fused::VECTORS]>, SmallVec<[usize; Fused::SOURCES]>) {
    let mut vectors = SmallVec::new();
    let mut sources = SmallVec::new();
    for access in accesses {
        match access.role {
            OperandRole::Vector(vector) if !vectors.contains(&vector) => vectors.push(vector),
            OperandRole::Coefficient(..) if !sources.contains(&access.allocation) => {
                sources.push(access.allocation)
            }
            _ => {}
        }
    }
    (vectors, sources)
}

impl Fusion {
    pub fn is_empty(&self) -> bool {
        self.routines.is_empty() && self.calculations.is_none()
    }

    /// Whether nothing more can join.
    pub fn is_complete(&self) -> bool {
        self.routines.len() == Fused::STEPS || self.routines.last().is_some_and(Level1::reduces)
    }

    /// Takes on an operation that comes after all that it has, or returns false and stays as it is.
    pub fn absorb(&mut self, op: &Op) -> bool {
        let is_absorbed = match &op.action {
            Action::Run(Task::Level1(task)) => self.absorb_routine(task, &self.renumbering(op)),
            Action::Run(Task::Calculate { data_type, steps }) => {
                self.absorb_calculations(*data_type, steps, &self.renumbering(op))
            }
            _ => false,
        };
        if is_absorbed {
            for held in &op.uses {
                match self.position(held) {
                    None => self.uses.push(held.clone()),
                    Some(index)
                        if held.access == Access::Write
                            && self.uses[index].access == Access::Read =>
                    {
                        self.uses[index] = held.clone()
                    }
                    Some(_) => {}
                }
            }
        }
        is_absorbed
    }

    /// Empties it. Returns what it had as one operation, and how many launches that saves.
    pub fn take(&mut self) -> Option<(Op, usize)> {
        let (task, count) = match (self.calculations.take(), self.routines.len()) {
            (Some((data_type, steps)), _) => {
                let count = steps.len();
                (Task::Calculate { data_type, steps }, count)
            }
            (None, 0 | 1) => (Task::Level1(self.routines.pop()?), 1),
            (None, count) => {
                let (vectors, sources) = operands(self.accesses.iter());
                (
                    Task::Fused(Box::new(Fused {
                        steps: mem::take(&mut self.routines),
                        vectors,
                        sources,
                    })),
                    count,
                )
            }
        };
        self.accesses.clear();
        self.coefficients = 0;
        Some((
            Op { action: Action::Run(task), uses: mem::take(&mut self.uses), answer: None },
            count - 1,
        ))
    }

    fn position(&self, held: &Use) -> Option<usize> {
        self.uses.iter().position(|own| Arc::ptr_eq(&own.allocation, &held.allocation))
    }

    /// Where each of the operation's allocations is, or will be, among its own.
    fn renumbering(&self, op: &Op) -> Renumbering {
        let mut fresh = self.uses.len()..;
        Renumbering(
            op.uses
                .iter()
                .filter_map(|held| self.position(held).or_else(|| fresh.next()))
                .collect(),
        )
    }

    fn absorb_routine(&mut self, task: &Level1, renumbering: &Renumbering) -> bool {
        let is_alike = |first: &Level1| (first.n, first.data_type) == (task.n, task.data_type);
        if self.calculations.is_some()
            || self.is_complete()
            || (self.routines.is_empty() && task.reduces())
            || !self.routines.first().is_none_or(is_alike)
            || self.coefficients + task.coefficients.len() > Fused::COEFFICIENTS
            || task.vectors.iter().any(|vector| vector.stride == 0)
        {
            return false;
        }
        let task = renumbering.routine(task);
        let new: SmallVec<[MemoryAccess; 4]> = MemoryAccess::all_of(&task).collect();
        let (vectors, sources) = operands(self.accesses.iter().chain(&new));
        if vectors.len() > Fused::VECTORS
            || sources.len() > Fused::SOURCES
            || new.iter().any(|access| self.accesses.iter().any(|old| old.clashes(access)))
        {
            return false;
        }
        for access in new {
            match self.accesses.iter_mut().find(|old| old.role == access.role) {
                Some(old) => old.is_written |= access.is_written,
                None => self.accesses.push(access),
            }
        }
        self.coefficients += task.coefficients.len();
        self.routines.push(task);
        true
    }

    /// One thread does them in order, so they may overlap as they like.
    fn absorb_calculations(
        &mut self,
        data_type: DataType,
        steps: &[Calculation],
        renumbering: &Renumbering,
    ) -> bool {
        let fits = |(own_type, own): &(DataType, Vec<_>)| {
            *own_type == data_type && own.len() + steps.len() <= Calculation::AT_ONCE
        };
        if !self.routines.is_empty() || !self.calculations.as_ref().is_none_or(fits) {
            return false;
        }
        let (_, own) = self.calculations.get_or_insert((data_type, Vec::new()));
        own.extend(steps.iter().map(|step| Calculation {
            operator: step.operator,
            operands: step.operands.map(|operand| renumbering.coefficient(operand)),
            result: renumbering.reference(step.result),
        }));
        true
    }
}

struct Renumbering(SmallVec<[usize; 4]>);

impl Renumbering {
    fn reference(&self, reference: MemoryRef) -> MemoryRef {
        MemoryRef { allocation: self.0[reference.allocation], ..reference }
    }

    fn coefficient(&self, coefficient: Coefficient) -> Coefficient {
        match coefficient {
            Coefficient::Device(at) => Coefficient::Device(self.reference(at)),
            literal => literal,
        }
    }

    fn routine(&self, task: &Level1) -> Level1 {
        Level1 {
            vectors: task
                .vectors
                .iter()
                .map(|&vector| Strided { lowest: self.reference(vector.lowest), ..vector })
                .collect(),
            coefficients: task.coefficients.iter().map(|&given| self.coefficient(given)).collect(),
            result: task.result.map(|to| self.reference(to)),
            ..*task
        }
    }
}

//! Decides whether one kernel can repeat a graph's iteration, and lists the operands for it.

use std::slice;

use smallvec::SmallVec;

use crate::data_type::DataType;
use crate::op::footprint::Footprint;
use crate::task::{
    Calculation, Coefficient, Level1, LoopScalar, LoopStep, MemoryRef, Strided, Task, WholeLoop,
};

/// Each routine in that kernel is a pass of its own, which takes about a third as long as a launch.
/// So a body of long fused chains is better left to its launches.
const MOST_ROUTINES_PER_LAUNCH: usize = 3;

/// `tasks` and `watch` are as in a [`crate::task::Body`].
pub(super) fn plan(
    tasks: &[(Task, SmallVec<[usize; 3]>)],
    watch: Option<(MemoryRef, DataType)>,
) -> Option<WholeLoop> {
    let data_type = tasks.first()?.0.generated_type()?;
    let whole = WholeLoop {
        data_type,
        n: 0,
        vectors: Vec::new(),
        scalars: Vec::new(),
        steps: Vec::new(),
        watch: None,
    };
    let mut planner = Planner { whole, written_vectors: Vec::new() };
    for (task, allocations) in tasks {
        planner.add_task(task, allocations)?;
    }
    if let Some((at, data_type)) = watch {
        planner.whole.watch = Some(planner.on_device(at, data_type, false)?);
    }
    let is_routine = |step: &&LoopStep| matches!(step, LoopStep::Routine { .. });
    let routines = planner.whole.steps.iter().filter(is_routine).count();
    let is_worthwhile = routines <= MOST_ROUTINES_PER_LAUNCH * tasks.len();
    (is_worthwhile && !planner.has_clash()).then_some(planner.whole)
}

/// Each method gives `None` for what the kernel cannot do, or has no room for.
struct Planner {
    whole: WholeLoop,
    written_vectors: Vec<u8>,
}

/// A reference of one task, as one of the loop's.
fn in_loop(at: MemoryRef, allocations: &[usize]) -> MemoryRef {
    MemoryRef { allocation: allocations[at.allocation], ..at }
}

/// Appends an item unless there are `most` already, and returns its place.
fn append<T>(all: &mut Vec<T>, item: T, most: usize) -> Option<u8> {
    let place = u8::try_from(all.len()).ok().filter(|_| all.len() < most)?;
    all.push(item);
    Some(place)
}

impl Planner {
    fn add_task(&mut self, task: &Task, allocations: &[usize]) -> Option<()> {
        task.generated_type().filter(|&own| own == self.whole.data_type)?;
        let routines = match task {
            Task::Level1(routine) => slice::from_ref(routine),
            Task::Fused(fused) => &fused.steps,
            Task::Calculate { steps, .. } => {
                return steps.iter().try_for_each(|step| self.add_calculation(step, allocations));
            }
            _ => return None,
        };
        routines.iter().try_for_each(|routine| self.add_routine(routine, allocations))
    }

    fn add_routine(&mut self, task: &Level1, allocations: &[usize]) -> Option<()> {
        let Level1 { routine, data_type, n, .. } = *task;
        if ![0, n].contains(&self.whole.n) {
            return None;
        }
        self.whole.n = n;

        let mut vectors = Vec::new();
        for (vector, &is_written) in task.vectors.iter().zip(routine.writes()) {
            let lowest = in_loop(vector.lowest, allocations);
            vectors.push(self.vector(Strided { lowest, ..*vector }, is_written)?);
        }
        let mut coefficients = SmallVec::new();
        for (&given, own_type) in task.coefficients.iter().zip(routine.coefficients(data_type)) {
            coefficients.push(self.coefficient(given, own_type, allocations)?);
        }
        let result = match routine.result(data_type) {
            Some(own_type) => {
                Some(self.on_device(in_loop(task.result?, allocations), own_type, true)?)
            }
            None => None,
        };
        let vectors = [*vectors.first()?, *vectors.last()?];
        self.add_step(LoopStep::Routine { routine, vectors, coefficients, result })
    }

    fn add_calculation(&mut self, step: &Calculation, allocations: &[usize]) -> Option<()> {
        let data_type = self.whole.data_type;
        let [left, right] =
            step.operands.map(|operand| self.coefficient(operand, data_type, allocations));
        let result = self.on_device(in_loop(step.result, allocations), data_type, true)?;
        let operands = [left?, right?];
        self.add_step(LoopStep::Calculation { operator: step.operator, operands, result })
    }

    fn add_step(&mut self, step: LoopStep) -> Option<()> {
        append(&mut self.whole.steps, step, WholeLoop::STEPS).map(drop)
    }

    fn vector(&mut self, vector: Strided, is_written: bool) -> Option<u8> {
        let Strided { lowest: vector, stride } = vector;
        if stride != 1 || !vector.offset.is_multiple_of(WholeLoop::ALIGNMENT) {
            return None;
        }
        let vectors = &mut self.whole.vectors;
        let known = (0..).zip(&*vectors).find(|(_, known)| **known == vector).map(|found| found.0);
        let place = known.or_else(|| append(vectors, vector, WholeLoop::VECTORS))?;
        self.written_vectors.extend(is_written.then_some(place));
        Some(place)
    }

    fn coefficient(
        &mut self,
        given: Coefficient,
        data_type: DataType,
        allocations: &[usize],
    ) -> Option<u8> {
        match given {
            Coefficient::Device(at) => self.on_device(in_loop(at, allocations), data_type, false),
            Coefficient::Literal(value) => {
                append(&mut self.whole.scalars, LoopScalar::Literal(value), WholeLoop::SCALARS)
            }
        }
    }

    fn on_device(&mut self, at: MemoryRef, data_type: DataType, is_written: bool) -> Option<u8> {
        let bytes = data_type.size();
        for (place, scalar) in (0..).zip(&mut self.whole.scalars) {
            if let LoopScalar::Device { at: own, bytes: size, is_written: was_written } = scalar
                && (*own, *size) == (at, bytes)
            {
                *was_written |= is_written;
                return Some(place);
            }
        }
        let scalar = LoopScalar::Device { at, bytes, is_written };
        append(&mut self.whole.scalars, scalar, WholeLoop::SCALARS)
    }

    /// Whether something written overlaps another operand.
    fn has_clash(&self) -> bool {
        let size = self.whole.data_type.size();
        let operand = |at: MemoryRef, size, is_written| {
            (at.allocation, Footprint { start: at.offset, step: 0, count: 1, size }, is_written)
        };
        let mut operands = Vec::new();
        for (place, &at) in (0..).zip(&self.whole.vectors) {
            operands.push(operand(at, self.whole.n * size, self.written_vectors.contains(&place)));
        }
        for scalar in &self.whole.scalars {
            if let &LoopScalar::Device { at, bytes, is_written } = scalar {
                operands.push(operand(at, bytes, is_written));
            }
        }
        operands.iter().enumerate().any(|(index, &(allocation, footprint, is_written))| {
            operands[..index].iter().any(|&(other, others_footprint, is_other_written)| {
                allocation == other
                    && (is_written || is_other_written)
                    && footprint.overlaps(others_footprint)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use smallvec::smallvec;

    use super::*;
    use crate::task::Routine;

    type Step = (Task, SmallVec<[usize; 3]>);

    /// An element of the one allocation, which holds floats.
    fn at(element: u64) -> MemoryRef {
        MemoryRef { allocation: 0, offset: 4 * element }
    }

    fn routine(routine: Routine, n: u64, vectors: [(u64, i64); 2], scalar: u64) -> Step {
        let vectors = vectors.map(|(first, stride)| Strided { lowest: at(first), stride });
        let mut task = Level1 {
            routine,
            data_type: DataType::Float32,
            n,
            vectors: SmallVec::from_buf(vectors),
            coefficients: SmallVec::new(),
            result: None,
        };
        match routine {
            Routine::Axpy => task.coefficients.push(Coefficient::Device(at(scalar))),
            _ => task.result = Some(at(scalar)),
        }
        (Task::Level1(task), smallvec![0])
    }

    fn after_a_dot(second: Step, watch: u64) -> Option<WholeLoop> {
        let dot = routine(Routine::Dot { conjugate: false }, 10, [(0, 1), (20, 1)], 100);
        plan(&[dot, second], Some((at(watch), DataType::Float32)))
    }

    #[test]
    fn an_operand_is_listed_once_however_often_it_is_used() {
        let whole = after_a_dot(routine(Routine::Axpy, 10, [(0, 1), (20, 1)], 100), 100).unwrap();
        assert_eq!((whole.vectors.len(), whole.steps.len(), whole.watch), (2, 2, Some(0)));
        assert!(matches!(whole.scalars[..], [LoopScalar::Device { is_written: true, .. }]));
    }

    #[test]
    fn only_what_is_written_must_keep_clear_of_the_rest() {
        for (what, n, vectors, alpha, watch, is_planned) in [
            ("a shifted view that is read", 10, [(4, 1), (48, 1)], 100, 100, true),
            ("a coefficient in a vector that is read", 10, [(0, 1), (48, 1)], 3, 100, true),
            ("a coefficient just past a written vector", 10, [(0, 1), (48, 1)], 58, 100, true),
            ("a coefficient in a written vector", 10, [(0, 1), (48, 1)], 57, 100, false),
            ("a shifted view that is written", 10, [(48, 1), (4, 1)], 100, 100, false),
            ("a result in a vector", 10, [(96, 1), (48, 1)], 70, 70, false),
            ("a watched element in a written vector", 10, [(0, 1), (48, 1)], 100, 48, false),
            ("another length", 9, [(60, 1), (72, 1)], 100, 100, false),
            ("a stride", 10, [(60, -1), (72, 1)], 100, 100, false),
            ("a start within a pack", 10, [(61, 1), (72, 1)], 100, 100, false),
        ] {
            let planned = after_a_dot(routine(Routine::Axpy, n, vectors, alpha), watch);
            assert_eq!(planned.is_some(), is_planned, "{what}");
        }
    }

    #[test]
    fn a_body_past_the_kernels_room_is_left_to_its_launches() {
        let axpy = || routine(Routine::Axpy, 10, [(0, 1), (20, 1)], 100);
        for (steps, fits) in [(WholeLoop::STEPS, true), (WholeLoop::STEPS + 1, false)] {
            let tasks: Vec<_> = (0..steps).map(|_| axpy()).collect();
            assert_eq!(plan(&tasks, None).is_some(), fits);
        }
    }
}

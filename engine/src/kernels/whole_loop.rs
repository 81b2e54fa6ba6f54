//! The launch of `c/whole_loop.h`, which runs all iterations of a small graph.

use smallvec::smallvec;

use super::launch::index_in;
use super::{Entry, GeneratedArgument, GeneratedLaunch, GeneratedProgram, Geometry, Scratch};
use crate::data_type::DataType;
use crate::task::{Loop, LoopScalar, LoopStep, Routine, WholeLoop};

/// Longer vectors hide the time between launches, and this leaves a large card room for others.
pub(super) const MOST_BLOCKS: u32 = 64;
/// A step's code is a routine's index among those of its type, or this plus an operator.
pub(super) const FIRST_CALCULATION: u8 = 128;

// The size of an entry in two arrays of the kernel's `program`.
const SCALAR_BYTES: usize = 32;
const STEP_BYTES: usize = 16;

/// `None` if the loop needs a launch for each task. The launch must be cooperative. Its blocks meet
/// in the room for partial results, whose first word must be 0.
pub(crate) fn plan_whole_loop(
    task: &Loop,
    memory: &[u64],
    geometry: &Geometry,
    scratch: &Scratch,
) -> Option<(GeneratedProgram, GeneratedLaunch)> {
    use GeneratedArgument::{Bytes, Memory, Word};
    let whole = task.body.whole.as_ref()?;
    let program = GeneratedProgram::WholeLoop(whole.data_type);
    let blocks = geometry.blocks(whole.n.max(1), &program);
    if blocks > MOST_BLOCKS {
        return None;
    }

    let scalars = whole.scalars.iter().map(|scalar| scalar_entry(scalar, memory));
    let vectors = whole.vectors.iter().map(|vector| vector.address(memory).to_le_bytes());
    let steps = whole.steps.iter().map(|step| step_entry(step, whole.data_type));
    let arrays = [
        array(scalars, WholeLoop::SCALARS),
        array(vectors, WholeLoop::VECTORS),
        array(steps, WholeLoop::STEPS),
    ];
    let is_double = task.body.watch.is_some_and(|(_, data_type)| data_type == DataType::Float64);
    let [low, high] = task.between.unwrap_or_default();
    let arguments = smallvec![
        Word(whole.n),
        Word(whole.steps.len() as u64),
        Bytes(arrays.concat().into()),
        Word(task.iterations),
        Word(whole.watch.map_or(WholeLoop::SCALARS as u64, u64::from)),
        Word(is_double.into()),
        Word(task.between.is_some().into()),
        Word(low.to_bits()),
        Word(high.to_bits()),
        Memory(scratch.partials),
        Memory(scratch.answer),
    ];
    let threads = geometry.tile(&program).threads;
    Some((program, GeneratedLaunch { entry: Entry::Main, blocks, threads, arguments }))
}

/// The entries, and zeros up to `length` of them.
fn array<const BYTES: usize>(entries: impl Iterator<Item = [u8; BYTES]>, length: usize) -> Vec<u8> {
    let mut bytes: Vec<_> = entries.flatten().collect();
    bytes.resize(length * BYTES, 0);
    bytes
}

fn scalar_entry(scalar: &LoopScalar, memory: &[u64]) -> [u8; SCALAR_BYTES] {
    let (value, home, words, is_written) = match *scalar {
        LoopScalar::Literal(value) => (value.0, 0, 0, false),
        LoopScalar::Device { at, bytes, is_written } => {
            ([0; 16], at.address(memory), bytes / 4, is_written)
        }
    };
    let rest = [home, words | u64::from(is_written) << 32];
    bytemuck::cast([value, bytemuck::cast(rest)])
}

fn step_entry(step: &LoopStep, data_type: DataType) -> [u8; STEP_BYTES] {
    let (code, written, vectors, scalars, result) = match step {
        LoopStep::Routine { routine, vectors, coefficients, result } => {
            let code = index_in(Routine::for_type(data_type), *routine);
            let bits = (0..).zip(routine.writes());
            let written = bits.map(|(vector, &is_written)| u8::from(is_written) << vector).sum();
            (code, written, *vectors, &coefficients[..], result.unwrap_or(0))
        }
        LoopStep::Calculation { operator, operands, result } => {
            (FIRST_CALCULATION + *operator as u8, 0, [0; 2], &operands[..], *result)
        }
    };
    let mut entry = [0; STEP_BYTES];
    entry[..4].copy_from_slice(&[code, written, vectors[0], vectors[1]]);
    entry[4..][..scalars.len()].copy_from_slice(scalars);
    entry[9] = result;
    entry
}

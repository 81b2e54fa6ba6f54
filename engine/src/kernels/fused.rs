//! The arguments that tell `c/fused.h` what to do.

use super::launch::{Arguments, GeneratedArgument, index_in, push_vector};
use crate::data_type::DataType;
use crate::task::{Coefficient, Fused, Routine};

/// The routines that can be steps. A step names its routine by its index here.
pub(super) fn element_wise(data_type: DataType) -> impl Iterator<Item = Routine> {
    Routine::for_type(data_type).filter(move |routine| routine.result(data_type).is_none())
}

/// All that come between `n` and the last parameters.
pub(super) fn push_arguments(arguments: &mut Arguments, fused: &Fused, memory: &[u64]) {
    use GeneratedArgument::{Memory, Word};
    for vector in &fused.vectors {
        push_vector(arguments, vector, memory);
    }
    for _unused in fused.vectors.len()..Fused::VECTORS {
        arguments.extend([Memory(0), Word(0), Word(1)]);
    }
    for index in 0..Fused::SOURCES {
        arguments.push(Memory(fused.sources.get(index).map_or(0, |&source| memory[source])));
    }

    let routines: Vec<_> = element_wise(fused.last().data_type).collect();
    // The three arrays of the kernel's `recipe`.
    let mut values = Vec::new();
    let mut sources = Vec::new();
    let mut steps = Vec::new();
    // A bit for each vector.
    let mut loaded = 0;
    let mut stored = 0;
    for step in &fused.steps {
        let x = index_in(&fused.vectors, &step.vectors[0]);
        let y = index_in(&fused.vectors, &step.vectors[step.vectors.len() - 1]);
        // A vector that is replaced before it is read need not be fetched.
        loaded |= (1 << x | u64::from(step.routine != Routine::Copy) << y) & !stored;
        for (vector, &is_written) in [x, y].into_iter().zip(step.routine.writes()) {
            stored |= u64::from(is_written) << vector;
        }
        // A reduction is compiled into the kernel, which reads only its vectors from here.
        let routine = if step.reduces() { 0 } else { index_in(&routines, &step.routine) };
        let first_coefficient = u8::try_from(sources.len()).expect("a fusion has few coefficients");
        steps.extend([routine, x, y, first_coefficient]);
        for coefficient in &step.coefficients {
            let (value, source) = match coefficient {
                Coefficient::Literal(value) => (value.0, 0),
                Coefficient::Device(at) => {
                    (bytemuck::cast([at.offset, 0]), index_in(&fused.sources, &at.allocation) + 1)
                }
            };
            values.extend(value);
            sources.push(source);
        }
    }
    values.resize(16 * Fused::COEFFICIENTS, 0);
    sources.resize(Fused::COEFFICIENTS, 0);
    steps.resize(4 * Fused::STEPS, 0);
    let count = fused.steps.len() - usize::from(fused.last().reduces());
    arguments.extend([
        Word(loaded),
        Word(stored),
        Word(count as u64),
        GeneratedArgument::Bytes([values, sources, steps].concat().into()),
    ]);
}

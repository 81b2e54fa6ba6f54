//! Turns a task into launches. The order of arguments here matches the parameters in `source`.

use smallvec::{SmallVec, smallvec};

use super::{Entry, GeneratedProgram, fused};
use crate::task::dense::{Dense, Family, Fill};
use crate::task::{
    Calculation, Coefficient, GivensOperands, Level1, MemoryRef, Packed, Strided, Task,
    data_movement,
};

/// Threads move this many bytes at a time.
pub(super) const PACK_BYTES: u64 = 16;
/// The largest accumulator: nrm2's three doubles.
const PARTIAL_BYTES: u64 = 24;

/// What a block takes at a time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tile {
    /// A power of two.
    pub threads: u32,
    /// Packs of each vector that a thread has in flight.
    pub packs: u32,
}

/// How a device's kernels divide their work. It fixes the order of sums.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Geometry {
    pub element_wise: Tile,
    /// For several element-wise routines in one kernel, which has more to set up.
    pub fused: Tile,
    pub reducing: Tile,
    /// The most blocks in a reduction. More keeps each short-lived, but slows the final merge.
    pub max_partials: u32,
    /// Threads in the one block of the final merge. A power of two.
    pub merge_threads: u32,
}

impl Geometry {
    pub fn partials_bytes(&self) -> u64 {
        u64::from(self.max_partials) * PARTIAL_BYTES
    }

    pub(super) fn tile(&self, program: &GeneratedProgram) -> Tile {
        match program {
            _ if program.reduction().is_some() => self.reducing,
            GeneratedProgram::WholeLoop(_) => self.reducing,
            GeneratedProgram::Fused(..) => self.fused,
            _ => self.element_wise,
        }
    }

    pub(super) fn blocks(&self, n: u64, program: &GeneratedProgram) -> u32 {
        let Tile { threads, packs } = self.tile(program);
        let reduces = program.reduction().is_some();
        let tile = u64::from(threads * packs) * PACK_BYTES / program.data_type().size();
        let most = if reduces { self.max_partials } else { i32::MAX.cast_unsigned() };
        let tiles = n.div_ceil(tile);
        // Equal shares: a few blocks with one tile more would finish alone.
        let tiles_per_block = tiles.div_ceil(most.into());
        u32::try_from(tiles.div_ceil(tiles_per_block)).unwrap_or(most)
    }
}

/// What a stream keeps for its launches.
pub(crate) struct Scratch {
    pub partials: u64,
    pub answer: u64,
    /// Element-wise kernels start at the end where the last kernel stopped, since that part of a
    /// large vector is still in the cache.
    went_backwards: bool,
}

impl Scratch {
    /// Takes the handles of `Geometry::partials_bytes` of memory, and of room for an answer.
    pub fn new(partials: u64, answer: u64) -> Self {
        Self { partials, answer, went_backwards: false }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum GeneratedArgument {
    /// A memory handle, or 0 for a null pointer.
    Memory(u64),
    Word(u64),
    /// A structure.
    Bytes(Box<[u8]>),
}

impl GeneratedArgument {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Memory(word) | Self::Word(word) => bytemuck::bytes_of(word),
            Self::Bytes(bytes) => bytes,
        }
    }
}

pub(super) type Arguments = SmallVec<[GeneratedArgument; 16]>;

pub(crate) struct GeneratedLaunch {
    pub entry: Entry,
    pub blocks: u32,
    pub threads: u32,
    pub arguments: Arguments,
}

impl GeneratedLaunch {
    pub fn on_one_thread(arguments: impl IntoIterator<Item = GeneratedArgument>) -> Self {
        Self {
            entry: Entry::Main,
            blocks: 1,
            threads: 1,
            arguments: arguments.into_iter().collect(),
        }
    }
}

/// The program and its launches, in order, for a task that needs a generated kernel.
pub(crate) fn plan(
    task: &Task,
    memory: &[u64],
    geometry: &Geometry,
    scratch: &mut Scratch,
) -> Option<(GeneratedProgram, SmallVec<[GeneratedLaunch; 2]>)> {
    match task {
        Task::Level1(task) => {
            let program = GeneratedProgram::Routine(task.routine, task.data_type);
            let mut arguments = smallvec![GeneratedArgument::Word(task.n)];
            for vector in &task.vectors {
                push_vector(&mut arguments, vector, memory);
            }
            arguments
                .extend(task.coefficients.iter().flat_map(|&given| coefficient(given, memory)));
            Some((program, over_vectors(&program, task, arguments, memory, geometry, scratch)))
        }
        Task::Fused(task) => {
            let program = GeneratedProgram::for_fused(task);
            let mut arguments = smallvec![GeneratedArgument::Word(task.last().n)];
            fused::push_arguments(&mut arguments, task, memory);
            Some((
                program,
                over_vectors(&program, task.last(), arguments, memory, geometry, scratch),
            ))
        }
        Task::Calculate { data_type, steps } => {
            let launch = GeneratedLaunch::on_one_thread(calculation_arguments(steps, memory));
            Some((GeneratedProgram::Calculate(*data_type), smallvec![launch]))
        }
        Task::Givens { routine, data_type, operands: GivensOperands::Device(references) } => {
            let launch = GeneratedLaunch::on_one_thread(
                references.iter().flat_map(|&at| reference(at, memory)),
            );
            Some((GeneratedProgram::Givens(*routine, *data_type), smallvec![launch]))
        }
        Task::Givens { operands: GivensOperands::Literal(_), .. }
        | Task::Loop(_)
        | Task::Dense(_)
        | Task::Array(_)
        | Task::Launch(_)
        | data_movement!() => None,
    }
}

pub(crate) fn calculation_arguments(
    steps: &[Calculation],
    memory: &[u64],
) -> Vec<GeneratedArgument> {
    let mut arguments = vec![GeneratedArgument::Word(steps.len() as u64)];
    // The kernel ignores those past the count.
    for step in steps.iter().cycle().take(Calculation::AT_ONCE) {
        arguments.push(GeneratedArgument::Word(step.operator as u64));
        arguments.extend(step.operands.iter().flat_map(|&given| coefficient(given, memory)));
        arguments.extend(reference(step.result, memory));
    }
    arguments
}

/// Scales the output of a matrix routine by `beta`, an element of its type.
pub(crate) fn scale_output(
    task: &Dense,
    beta: Packed<16>,
    memory: &[u64],
    geometry: &Geometry,
) -> (GeneratedProgram, GeneratedLaunch) {
    let (batches, part, is_hermitian) = match task.family {
        Family::Gemm { batches, .. } => (batches, 0, false),
        Family::Syrk { fill, hermitian, .. } => {
            (1, if fill == Fill::Lower { 1 } else { 2 }, hermitian)
        }
        _ => (1, 0, false),
    };
    let [rows, columns] = task.output_shape();
    let [low, high] = bytemuck::cast(beta.0);
    let threads = geometry.element_wise.threads;
    let words = [
        rows,
        columns,
        task.output.step.unsigned_abs(),
        batches,
        task.output.batch_stride,
        part,
        is_hermitian.into(),
        low,
        high,
    ];
    let arguments = reference(task.output.at, memory)
        .into_iter()
        .chain(words.map(GeneratedArgument::Word))
        .collect();
    let blocks = u32::try_from((rows * columns * batches).div_ceil(threads.into()))
        .unwrap_or(u32::MAX)
        .min(geometry.max_partials);
    (
        GeneratedProgram::ScaleMatrix(task.data_type),
        GeneratedLaunch { entry: Entry::Main, blocks, threads, arguments },
    )
}

fn reference(reference: MemoryRef, memory: &[u64]) -> [GeneratedArgument; 2] {
    [
        GeneratedArgument::Memory(memory[reference.allocation]),
        GeneratedArgument::Word(reference.offset),
    ]
}

/// How a step names one of the few things that its kernel is given.
pub(super) fn index_in<T: PartialEq>(all: impl IntoIterator<Item = T>, wanted: T) -> u8 {
    let index = all.into_iter().position(|found| found == wanted);
    index.and_then(|index| u8::try_from(index).ok()).expect("all that steps use is listed")
}

pub(super) fn push_vector(arguments: &mut Arguments, vector: &Strided, memory: &[u64]) {
    arguments.extend(reference(vector.lowest, memory));
    arguments.push(GeneratedArgument::Word(vector.stride.cast_unsigned()));
}

fn coefficient(given: Coefficient, memory: &[u64]) -> [GeneratedArgument; 3] {
    use GeneratedArgument::{Memory, Word};
    match given {
        Coefficient::Literal(value) => {
            let [low, high] = bytemuck::cast(value.0);
            [Memory(0), Word(low), Word(high)]
        }
        Coefficient::Device(at) => [Memory(memory[at.allocation]), Word(at.offset), Word(0)],
    }
}

/// Adds the last parameters, and any merge. `task` is the program's last routine.
fn over_vectors(
    program: &GeneratedProgram,
    task: &Level1,
    mut arguments: Arguments,
    memory: &[u64],
    geometry: &Geometry,
    scratch: &mut Scratch,
) -> SmallVec<[GeneratedLaunch; 2]> {
    use GeneratedArgument::{Memory, Word};
    let reduces = task.reduces();
    let blocks = if task.is_sequential() { 1 } else { geometry.blocks(task.n, program) };
    let [to, offset] =
        task.result.map_or([Memory(scratch.answer), Word(0)], |to| reference(to, memory));
    let outputs = [Memory(scratch.partials), to, offset];
    scratch.went_backwards = !reduces && !scratch.went_backwards;
    if reduces {
        arguments.extend(outputs.clone());
    } else {
        arguments.push(Word(scratch.went_backwards.into()));
    }
    let mut launches = smallvec![GeneratedLaunch {
        entry: Entry::Main,
        blocks,
        threads: geometry.tile(program).threads,
        arguments
    }];
    if reduces && blocks > 1 {
        let arguments = [Word(blocks.into())].into_iter().chain(outputs).collect();
        let merge = GeneratedLaunch {
            entry: Entry::Merge,
            blocks: 1,
            threads: geometry.merge_threads,
            arguments,
        };
        SmallVec::push(&mut launches, merge);
    }
    launches
}

//! A pass as the words and arguments that `c/array.h` reads.

use crate::array::{Code, Instruction, Pass, Program, Reducer, Sink, SinkKind};
use crate::kernels::{Entry, GeneratedArgument, GeneratedLaunch};

/// The names of the numbers that [`instruction_code`] gives.
pub(super) const CODES: [&str; 9] =
    ["CONSTANT", "POSITION", "LOAD", "LOAD_AT", "APPLY", "SELECT", "CONVERT", "BOUND", "SEARCH"];
/// The same for a sink's kind. Those from REDUCE on combine values.
pub(super) const KINDS: [&str; 5] = ["STORE", "STORE_AT", "REDUCE", "SCAN", "SEEDED_SCAN"];
pub(super) const NO_PLACE: usize = 255;
/// A reducer that folds has its function's number.
pub(super) const BEST: usize = 254;
pub(super) const COMPLEX_PRODUCT: usize = 255;

/// Its number, and its detail.
pub(super) fn instruction_code(code: Code) -> (usize, u64) {
    match code {
        Code::Constant(number) => (0, number),
        Code::Position(place) => (1, place as u64),
        Code::Load(place) => (2, place as u64),
        Code::LoadAt(place) => (3, place as u64),
        Code::Apply(function) => (4, function as u64),
        Code::Select => (5, 0),
        Code::Convert(to) => (6, to as u64),
        Code::Bound(pair) => (7, pair as u64),
        Code::Search(place) => (8, place as u64),
        Code::RowProduct(places) => (9, packed(4, places)),
    }
}

/// The first number is in the lowest bits.
pub(super) fn packed(bits: u32, numbers: impl IntoIterator<Item = usize>) -> u64 {
    numbers.into_iter().zip(0..).fold(0, |all, (number, at)| all | (number as u64) << (bits * at))
}

pub(super) fn types_word(program: &Program) -> u64 {
    packed(4, program.types.iter().map(|&data_type| data_type as usize))
}

fn instruction_word(&Instruction { code, class, to, arguments: [a, b, c] }: &Instruction) -> u64 {
    let (code, detail) = instruction_code(code);
    packed(8, [code, class as usize, to, a, b, c]) | detail << 48
}

/// The word that describes a sink, and its first total.
pub(super) fn sink_words(sink: &Sink) -> [u64; 3] {
    let (kind, reducer, seeds) = match sink.kind {
        SinkKind::Store => (0, None, 0),
        SinkKind::StoreAt => (1, None, 0),
        SinkKind::Reduce(reducer) => (2, Some(reducer), 0),
        SinkKind::Scan(reducer, None) => (3, Some(reducer), 0),
        SinkKind::Scan(reducer, Some([first, second])) => (4, Some(reducer), first | second << 4),
    };
    let number = reducer.map_or(0, |reducer| match reducer {
        Reducer::Fold(function) => function as usize,
        Reducer::Best => BEST,
        Reducer::ComplexProduct => COMPLEX_PRODUCT,
    });
    let [a, b] = sink.values;
    let [to_a, to_b] = sink.targets.map(|target| target.unwrap_or(NO_PLACE));
    let [first, second] = reducer.map_or([0; 2], |reducer| reducer.identity(sink.class));
    [packed(8, [kind, number, sink.class as usize, a, b, to_a, to_b, seeds]), first, second]
}

/// The plan, for the interpreter or for the pass's own kernel.
pub(crate) fn words(pass: &Pass, is_interpreted: bool) -> Vec<u64> {
    let Pass { program, division, .. } = pass;
    let header: [u64; Program::HEADER_WORDS] = [
        pass.rows(),
        pass.length(),
        division.chunk,
        division.lanes.ilog2().into(),
        division.lane_step.ilog2().into(),
        program.kept_rank as u64,
        program.rank as u64,
        program.types.len() as u64,
        program.sinks.len() as u64,
        program.instructions.len() as u64,
        program.constants as u64,
        types_word(program),
    ];
    let mut words = [&header[..], &pass.extents].concat();
    for place in &pass.places {
        let numbers = [place.offset, place.step].into_iter().chain(place.strides.iter().copied());
        words.extend(numbers.map(i64::cast_unsigned));
    }
    words.extend(program.sinks.iter().flat_map(sink_words));
    words.extend(&pass.constants);
    if is_interpreted {
        words.extend(program.instructions.iter().map(instruction_word));
        words.resize(Program::WORDS, 0);
    }
    words
}

/// `plan` holds the [`words`], and `answer` is the handle of the memory for bad indices.
pub(crate) fn launch(
    pass: &Pass,
    plan: GeneratedArgument,
    answer: u64,
    memory: &[u64],
    is_interpreted: bool,
) -> GeneratedLaunch {
    let count = if is_interpreted { Program::PLACES } else { pass.places.len() };
    let handle = |place: usize| Some(memory[pass.places.get(place)?.allocation?]);
    let handles = (0..count).map(|place| GeneratedArgument::Memory(handle(place).unwrap_or(0)));
    let small = |number| u32::try_from(number).expect("the checks have bounded the grid");
    GeneratedLaunch {
        entry: Entry::Main,
        blocks: small(pass.division.blocks(pass.rows())),
        threads: small(pass.division.threads),
        arguments: [plan, GeneratedArgument::Memory(answer)].into_iter().chain(handles).collect(),
    }
}

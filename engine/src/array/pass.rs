//! One pass over a shape: what a backend is given to run.
//!
//! The shape is seen as rows. A row is one position of the kept axes, and one chunk of the positions
//! of the others. Each element of a row goes through the instructions and then to the sinks.

use serde::{Deserialize, Serialize};

use super::division::Division;
use super::table::Function;
use super::word::Class;
use crate::data_type::DataType;
use crate::error::{Result, error};

/// The words of an answer that tell of bad indices: pairs of an index and one more than its limit.
/// A loop has the words before them.
pub(crate) const FAULT_WORDS: std::ops::Range<usize> = 2..10;

/// What an instruction does. A `usize` is the number of a [`Place`] unless it says otherwise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Code {
    /// A word while a program is built. In a [`Program`], a place among the pass's constants.
    Constant(u64),
    /// Where the place is, in elements.
    Position(usize),
    Load(usize),
    /// From this many of its steps further on.
    LoadAt(usize),
    Apply(Function),
    /// The second argument if the first is true, and otherwise the third.
    Select,
    Convert(DataType),
    /// The first argument if it is below the second. Otherwise 0, and the third is told as a bad
    /// index in this pair of [`FAULT_WORDS`].
    Bound(usize),
    /// The first step, from the first argument up to the second, whose sort key is at least the third.
    Search(usize),
    /// A sparse row's product, from the places of its columns, its values and the dense array. The
    /// arguments are its start, its end and the limit of its columns.
    RowProduct([usize; 3]),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Instruction {
    pub code: Code,
    /// That of the arguments of `Apply` and `Convert`, and of the elements of the others.
    pub class: Class,
    pub to: usize,
    pub arguments: [usize; 3],
}

impl Instruction {
    /// The registers that it reads.
    pub fn arguments(&self) -> &[usize] {
        let count = match self.code {
            Code::Constant(_) | Code::Position(_) | Code::Load(_) => 0,
            Code::LoadAt(_) | Code::Convert(_) => 1,
            Code::Apply(_) => 2,
            Code::Select | Code::Bound(_) | Code::Search(_) | Code::RowProduct(_) => 3,
        };
        &self.arguments[..count]
    }

    pub fn places(&mut self) -> &mut [usize] {
        match &mut self.code {
            Code::Position(place)
            | Code::Load(place)
            | Code::LoadAt(place)
            | Code::Search(place) => std::slice::from_mut(place),
            Code::RowProduct(places) => places,
            Code::Constant(_)
            | Code::Apply(_)
            | Code::Select
            | Code::Convert(_)
            | Code::Bound(_) => &mut [],
        }
    }
}

/// How a sink combines pairs of words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Reducer {
    /// Add, Multiply, Minimum or Maximum, of the first words.
    Fold(Function),
    /// The largest unsigned key, with the smallest index that has it.
    Best,
    ComplexProduct,
}

impl Reducer {
    /// What changes nothing that is combined with it.
    pub fn identity(self, class: Class) -> [u64; 2] {
        let number = match self {
            Self::Best => return [0, u64::MAX],
            Self::Fold(Function::Minimum) => f64::INFINITY,
            Self::Fold(Function::Maximum) => f64::NEG_INFINITY,
            Self::Fold(Function::Multiply) | Self::ComplexProduct => 1.0,
            Self::Fold(_) => 0.0,
        };
        [class.word(number), 0]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum SinkKind {
    Store,
    /// As many elements further on as its second value says.
    StoreAt,
    /// Stores one result for each row.
    Reduce(Reducer),
    /// Stores the result so far. Rows after the first chunk start from what these places hold.
    Scan(Reducer, Option<[usize; 2]>),
}

/// Where one or two registers go.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Sink {
    pub kind: SinkKind,
    pub class: Class,
    pub values: [usize; 2],
    /// The place for each word of the pair.
    pub targets: [Option<usize>; 2],
}

/// All of a pass that a compiled kernel depends on.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Program {
    pub instructions: Vec<Instruction>,
    pub sinks: Vec<Sink>,
    /// The real type of each place.
    pub types: Vec<DataType>,
    /// Each place's stride along the last axis, and its step, where that is 0 or 1. A kernel that
    /// knows those needs far fewer registers.
    pub plain_strides: Vec<[Option<u8>; 2]>,
    /// How many of the axes choose a row. The first counts the chunks.
    pub kept_rank: usize,
    /// At least one more.
    pub rank: usize,
    pub constants: usize,
    pub registers: usize,
}

/// What a kernel's 1 KiB frame and its 4 KiB of arguments have room for.
impl Program {
    pub const PLACES: usize = 16;
    pub const SINKS: usize = 8;
    pub const REGISTERS: usize = 48;
    pub const WORDS: usize = 480;
    pub const HEADER_WORDS: usize = 12;

    /// The size of a kernel's plan, without the instructions.
    pub fn plan_words(&self) -> usize {
        let places = self.types.len() * (2 + self.rank);
        Self::HEADER_WORDS + self.rank + places + 3 * self.sinks.len() + self.constants
    }
}

/// An element for each position. Offsets and strides count elements from the allocation's start.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// `None` for one that only counts positions.
    pub allocation: Option<usize>,
    pub offset: i64,
    /// The stride of the axis that instructions index.
    pub step: i64,
    pub strides: Vec<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pass {
    pub program: Program,
    pub constants: Vec<u64>,
    pub extents: Vec<u64>,
    pub places: Vec<Place>,
    pub division: Division,
    /// About how many additions an element is worth.
    pub cost: f64,
    /// About how much it reads and writes.
    pub bytes: f64,
}

impl Pass {
    pub fn rows(&self) -> u64 {
        self.extents[..self.program.kept_rank].iter().product()
    }

    /// Of all the chunks of one kept position.
    pub fn length(&self) -> u64 {
        self.extents[self.program.kept_rank..].iter().product()
    }

    /// About how many additions all of it is worth.
    pub fn work(&self) -> f64 {
        self.rows() as f64 * self.division.chunk.min(self.length()).max(1) as f64 * self.cost
    }

    /// How many of an allocation's first bytes it stores, if it has no other use for that.
    pub fn overwritten_bytes(&self, allocation: usize) -> u64 {
        let mut own =
            (0..self.places.len()).filter(|&at| self.places[at].allocation == Some(allocation));
        let (Some(number), None) = (own.next(), own.next()) else { return 0 };
        let stores = |sink: &Sink| sink.kind == SinkKind::Store && sink.targets[0] == Some(number);
        let is_read =
            self.program.instructions.iter().any(|&(mut step)| step.places().contains(&number));
        let place = &self.places[number];
        if is_read
            || !self.program.sinks.iter().any(stores)
            || place.offset != 0
            || place.strides[0] != 0
        {
            return 0;
        }
        let mut count = 1;
        for (&extent, &stride) in self.extents.iter().zip(&place.strides).skip(1).rev() {
            if extent > 1 && stride.cast_unsigned() != count {
                return 0;
            }
            count *= extent;
        }
        count * self.program.types[number].size()
    }

    /// Whether it may find a bad index.
    pub fn checks_indices(&self) -> bool {
        let checks = |step: &Instruction| matches!(step.code, Code::Bound(_) | Code::RowProduct(_));
        self.program.instructions.iter().any(checks)
    }
}

/// The error for a bad index that an answer tells of.
pub(crate) fn bad_index(answer: &[u64]) -> Result<()> {
    let Some(pair) = answer[FAULT_WORDS].chunks(2).find(|pair| pair[1] != 0) else { return Ok(()) };
    let index = pair[0].cast_signed();
    let size = pair[1] - 1;
    Err(error!(OutOfBounds, "index {index} is out of bounds for size {size}", index, size))
}

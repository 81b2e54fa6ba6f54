//! Runs a pass of an array expression. Elements go through each instruction a block at a time, so
//! that choosing the instruction costs little. `kernels/c/array.h` does the same on other devices.

use std::ops::Range;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::pointer;
use super::threads::in_own_pool;
use crate::array::{
    Class, Code, FAULT_WORDS, Function, Instruction, Pass, Reducer, Sink, SinkKind, convert, load,
    store,
};
use crate::task::{Answer, to_usize};

const BLOCK: usize = 256;
/// In additions: about what one thread takes at a time.
const SHARE: f64 = 3e5;

type Pair = [u64; 2];

/// A pass with its memory.
struct Job<'a> {
    pass: &'a Pass,
    addresses: Vec<u64>,
    answer: Mutex<[u64; FAULT_WORDS.end]>,
}

/// Some of one row's elements, side by side in a block.
struct Piece {
    row: u64,
    elements: Range<usize>,
    starts_row: bool,
    ends_row: bool,
}

/// One thread's elements on their way through the pass.
struct Block<'a> {
    job: &'a Job<'a>,
    /// By place, where each element is.
    at: Vec<Vec<i64>>,
    registers: Vec<Vec<u64>>,
    pieces: Vec<Piece>,
    length: usize,
    /// By sink, for the row that is under way.
    totals: Vec<Pair>,
}

/// Returns the answer, which tells of any bad index.
///
/// # Safety
/// The pass has been checked, and its allocations are live in `memory`.
pub(super) unsafe fn run(pass: &Pass, memory: &[u64]) -> Answer {
    let addresses =
        pass.places.iter().map(|place| place.allocation.map_or(0, |at| memory[at])).collect();
    let job = Job { pass, addresses, answer: Mutex::default() };
    let rows = pass.rows();
    let shares = Class::Unsigned.word(pass.work() / SHARE).clamp(1, rows);
    let each = rows.div_ceil(shares);
    let run_share = |share: u64| Block::new(&job).run(share * each..rows.min((share + 1) * each));
    if shares == 1 {
        run_share(0);
    } else {
        in_own_pool(|| (0..shares).into_par_iter().for_each(run_share));
    }
    Answer::new(bytemuck::bytes_of(&job.answer.into_inner()))
}

/// A function of the table for single words.
fn scalar(function: Function, class: Class) -> impl Fn(u64, u64) -> u64 {
    let run =
        function.row().kernels[class as usize].expect("only such functions are asked for").run;
    move |a, b| {
        let mut result = [0];
        run(&[a], &[b], &mut result);
        result[0]
    }
}

impl Job<'_> {
    fn load(&self, place: usize, at: i64) -> u64 {
        let data_type = self.pass.program.types[place];
        let address =
            self.addresses[place].wrapping_add_signed(at * data_type.size().cast_signed());
        // SAFETY: `run`'s caller promised a checked pass, whose elements are aligned and in bounds.
        let bits = unsafe {
            match data_type.size() {
                1 => (*pointer::<u8>(address)).into(),
                2 => (*pointer::<u16>(address)).into(),
                4 => (*pointer::<u32>(address)).into(),
                _ => *pointer::<u64>(address),
            }
        };
        load(data_type, bits)
    }

    fn load_step(&self, place: usize, at: i64, steps: u64) -> u64 {
        self.load(place, at + steps.cast_signed() * self.pass.places[place].step)
    }

    #[allow(clippy::cast_possible_truncation, reason = "the element is in the low bytes")]
    fn store(&self, class: Class, place: usize, at: i64, word: u64) {
        let data_type = self.pass.program.types[place];
        let address =
            self.addresses[place].wrapping_add_signed(at * data_type.size().cast_signed());
        let bits = store(class, data_type, word);
        // SAFETY: as for `load`. Threads that scatter to one element garble only that number.
        unsafe {
            match data_type.size() {
                1 => *pointer::<u8>(address) = bits as u8,
                2 => *pointer::<u16>(address) = bits as u16,
                4 => *pointer::<u32>(address) = bits as u32,
                _ => *pointer::<u64>(address) = bits,
            }
        }
    }

    /// Tells of an index that is not below its limit, and returns 0.
    fn fault(&self, pair: usize, index: u64, limit: u64) -> u64 {
        let words = &mut self.answer.lock()[FAULT_WORDS.start + 2 * pair..][..2];
        if words[1] == 0 {
            words.copy_from_slice(&[index, limit + 1]);
        }
        0
    }

    /// How far a place moves for the position `number` of some axes.
    fn reach(&self, place: usize, axes: Range<usize>, mut number: u64) -> i64 {
        let strides = &self.pass.places[place].strides;
        let mut reach = 0;
        for axis in (axes.start + 1..axes.end).rev() {
            reach += (number % self.pass.extents[axis]).cast_signed() * strides[axis];
            number /= self.pass.extents[axis];
        }
        reach + number.cast_signed() * strides[axes.start]
    }

    fn row_start(&self, place: usize, row: u64) -> i64 {
        self.pass.places[place].offset + self.reach(place, 0..self.pass.program.kept_rank, row)
    }
}

impl<'a> Block<'a> {
    fn new(job: &'a Job<'a>) -> Self {
        let program = &job.pass.program;
        Self {
            job,
            at: vec![Vec::new(); program.types.len()],
            registers: vec![Vec::new(); program.registers],
            pieces: Vec::new(),
            length: 0,
            totals: vec![[0; 2]; program.sinks.len()],
        }
    }

    fn run(&mut self, rows: Range<u64>) {
        let pass = self.job.pass;
        let axes = pass.program.kept_rank..pass.program.rank;
        let last = axes.end - 1;
        let kept = pass.rows() / pass.extents[0];
        let length = pass.length();
        for row in rows {
            let start = row / kept * pass.division.chunk;
            let end = length.min(start + pass.division.chunk);
            let mut next = start;
            loop {
                let line = pass.extents[last].max(1);
                let count = to_usize((end - next).min(line - next % line)).min(BLOCK - self.length);
                for (place, at) in self.at.iter_mut().enumerate().filter(|_| count > 0) {
                    let first =
                        self.job.row_start(place, row) + self.job.reach(place, axes.clone(), next);
                    let stride = pass.places[place].strides[last];
                    at.extend((0..count).map(|step| first + step.cast_signed() as i64 * stride));
                }
                let starts_row = next == start;
                next += count as u64;
                let elements = self.length..self.length + count;
                self.pieces.push(Piece { row, elements, starts_row, ends_row: next == end });
                self.length += count;
                if self.length == BLOCK || self.pieces.len() == BLOCK {
                    self.flush();
                }
                if next == end {
                    break;
                }
            }
        }
        self.flush();
    }

    fn flush(&mut self) {
        let program = &self.job.pass.program;
        for instruction in &program.instructions {
            let mut to = std::mem::take(&mut self.registers[instruction.to]);
            to.resize(self.length, 0);
            self.execute(instruction, &mut to);
            self.registers[instruction.to] = to;
        }
        for (number, sink) in program.sinks.iter().enumerate() {
            self.totals[number] = self.deliver(sink, self.totals[number]);
        }
        self.at.iter_mut().for_each(Vec::clear);
        self.pieces.clear();
        self.length = 0;
    }

    fn execute(&self, &Instruction { code, class, arguments, .. }: &Instruction, to: &mut [u64]) {
        fn each(to: &mut [u64], word: impl Fn(usize) -> u64) {
            to.iter_mut().enumerate().for_each(|(element, to)| *to = word(element));
        }
        let job = self.job;
        let at = &self.at;
        let [a, b, c] = arguments.map(|register| &self.registers[register][..]);
        match code {
            Code::Constant(number) => to.fill(job.pass.constants[to_usize(number)]),
            Code::Position(place) => each(to, |i| at[place][i].cast_unsigned()),
            Code::Load(place) => each(to, |i| job.load(place, at[place][i])),
            Code::LoadAt(place) => each(to, |i| job.load_step(place, at[place][i], a[i])),
            Code::Apply(function) => {
                let kernel = function.row().kernels[class as usize];
                (kernel.expect("the builder applies only what has a kernel").run)(a, b, to);
            }
            Code::Select => each(to, |i| if a[i] != 0 { b[i] } else { c[i] }),
            Code::Convert(data_type) => each(to, |i| convert(class, data_type, a[i])),
            Code::Bound(pair) => {
                each(to, |i| if a[i] < b[i] { a[i] } else { job.fault(pair, c[i], b[i]) })
            }
            Code::Search(place) => {
                let key = scalar(Function::SortKey, class);
                each(to, |i| {
                    let mut range = a[i]..b[i];
                    while !range.is_empty() {
                        let middle = range.start.midpoint(range.end);
                        match key(job.load_step(place, at[place][i], middle), 0) < c[i] {
                            true => range.start = middle + 1,
                            false => range.end = middle,
                        }
                    }
                    range.start
                });
            }
            Code::RowProduct([columns, values, dense]) => {
                let add = scalar(Function::Add, class);
                let multiply = scalar(Function::Multiply, class);
                each(to, |i| {
                    let element = |place, steps| job.load_step(place, at[place][i], steps);
                    (a[i]..b[i]).fold(0, |sum, entry| match element(columns, entry) {
                        column if column >= c[i] => job.fault(3, column, c[i]),
                        column => {
                            add(sum, multiply(element(values, entry), element(dense, column)))
                        }
                    })
                });
            }
        }
    }

    /// Takes and returns the total of the row that is under way.
    fn deliver(&self, sink: &Sink, mut total: Pair) -> Pair {
        let job = self.job;
        let class = sink.class;
        let [first, second] = sink.values.map(|register| &self.registers[register][..]);
        let put = |pair: Pair, at: &dyn Fn(usize) -> i64| {
            for (word, place) in pair.into_iter().zip(sink.targets) {
                place.into_iter().for_each(|place| job.store(class, place, at(place), word));
            }
        };
        let (reducer, seeds) = match sink.kind {
            SinkKind::Store | SinkKind::StoreAt => {
                let place = sink.targets[0].expect("a store has a target");
                for (i, &at) in self.at[place].iter().enumerate() {
                    let further =
                        if sink.kind == SinkKind::StoreAt { second[i].cast_signed() } else { 0 };
                    job.store(class, place, at + further, first[i]);
                }
                return total;
            }
            SinkKind::Reduce(reducer) => (reducer, None),
            SinkKind::Scan(reducer, seeds) => (reducer, Some(seeds)),
        };
        assert!(seeds.flatten().is_none(), "a device without blocks scans whole rows");
        let combine = combiner(reducer, class);
        for piece in &self.pieces {
            if piece.starts_row {
                total = reducer.identity(class);
            }
            for i in piece.elements.clone() {
                total = combine(total, [first[i], second[i]]);
                if seeds.is_some() {
                    put(total, &|place| self.at[place][i]);
                }
            }
            if piece.ends_row && seeds.is_none() {
                put(total, &|place| job.row_start(place, piece.row));
            }
        }
        total
    }
}

fn combiner(reducer: Reducer, class: Class) -> impl Fn(Pair, Pair) -> Pair {
    let fold =
        scalar(if let Reducer::Fold(function) = reducer { function } else { Function::Add }, class);
    let subtract = scalar(Function::Subtract, class);
    let multiply = scalar(Function::Multiply, class);
    move |[a, b], [c, d]| match reducer {
        Reducer::Fold(_) => [fold(a, c), 0],
        Reducer::Best if c > a || c == a && d < b => [c, d],
        Reducer::Best => [a, b],
        Reducer::ComplexProduct => {
            [subtract(multiply(a, c), multiply(b, d)), fold(multiply(a, d), multiply(b, c))]
        }
    }
}

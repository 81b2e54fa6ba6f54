//! Random operands for matrix routines, and plain loops to compare with.

use std::cell::RefCell;

use fastrand::Rng;
use remgpu_client::{Buffer, Complex64, Context, FillMode, Float, Layout, Matrix};
use remgpu_client::{Operation, Scalar, Side, View};

use super::{Checks, epsilon, widen};
use crate::support::ok;

const CASES: usize = 40;

/// Values by row and column.
#[derive(Clone)]
pub struct Values {
    pub shape: [usize; 2],
    cells: Vec<Complex64>,
}

impl Values {
    pub fn new(shape: [usize; 2], mut cell: impl FnMut(usize, usize) -> Complex64) -> Self {
        Self {
            shape,
            cells: (0..shape[0] * shape[1]).map(|i| cell(i / shape[1], i % shape[1])).collect(),
        }
    }

    pub fn at(&self, row: usize, column: usize) -> Complex64 {
        self.cells[row * self.shape[1] + column]
    }

    pub fn map(&self, cell: impl Fn(usize, usize, Complex64) -> Complex64) -> Self {
        Self::new(self.shape, |i, j| cell(i, j, self.at(i, j)))
    }

    pub fn op(&self, operation: Operation) -> Self {
        match operation {
            Operation::Transpose => Self::new([self.shape[1], self.shape[0]], |i, j| self.at(j, i)),
            Operation::ConjugateTranspose => {
                self.op(Operation::Transpose).map(|_, _, value| value.conj())
            }
            _ => self.clone(),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::new([self.shape[0], other.shape[1]], |i, j| {
            (0..self.shape[1]).map(|k| self.at(i, k) * other.at(k, j)).sum()
        })
    }

    pub fn on(&self, side: Side, other: &Self) -> Self {
        if side == Side::Left { self.times(other) } else { other.times(self) }
    }

    /// alpha self + beta old, where a zero beta hides what was there.
    pub fn update(&self, [alpha, beta]: [Complex64; 2], old: &Self) -> Self {
        self.map(|i, j, value| {
            alpha * value + if beta == 0.0.into() { beta } else { beta * old.at(i, j) }
        })
    }

    /// NaN wherever a routine must not look.
    pub fn only(&self, fill: FillMode) -> Self {
        self.map(|i, j, value| if holds(fill, i, j) { value } else { f64::NAN.into() })
    }

    pub fn mirrored(&self, fill: FillMode, is_hermitian: bool) -> Self {
        self.map(|i, j, value| match (holds(fill, i, j), is_hermitian) {
            (true, true) if i == j => value.re.into(),
            (true, _) => value,
            (false, true) => self.at(j, i).conj(),
            (false, false) => self.at(j, i),
        })
    }
}

pub fn holds(fill: FillMode, row: usize, column: usize) -> bool {
    if fill == FillMode::Lower { row >= column } else { row <= column }
}

/// Values on the device, with a marker in every gap.
pub struct Placed<T> {
    buffer: Buffer<T>,
    values: Values,
    layout: Layout,
    offset: usize,
    step: usize,
    is_reversed: bool,
}

impl<T: Float> Placed<T> {
    fn image(&self, values: &Values) -> Vec<Complex64> {
        let mut image = vec![Complex64::from(-77.0); self.buffer.len()];
        for (index, &value) in values.cells.iter().enumerate() {
            let (row, column) = (index / values.shape[1], index % values.shape[1]);
            let row = if self.is_reversed { values.shape[0] - 1 - row } else { row };
            let (line, within) =
                if self.layout == Layout::RowMajor { (row, column) } else { (column, row) };
            image[self.offset + line * self.step + within] = value;
        }
        image
    }

    pub fn matrix(&self) -> Matrix<'_, T> {
        let [rows, columns] = self.values.shape;
        self.buffer
            .matrix_of(self.layout, rows, columns)
            .offset(self.offset)
            .leading_dimension(self.step)
    }

    /// Its rows as a batch of `count` matrices.
    pub fn blocks(&self, count: usize, rows: usize) -> Matrix<'_, T> {
        let stride = rows * if self.layout == Layout::RowMajor { self.step } else { 1 };
        self.buffer
            .matrix_of(self.layout, rows, self.values.shape[1])
            .offset(self.offset)
            .leading_dimension(if count == 0 { self.step.max(rows) } else { self.step })
            .batch(count, stride)
    }

    pub fn vector(&self) -> View<'_, T> {
        let column = self.matrix().column(0);
        if self.is_reversed { column.rev() } else { column }
    }
}

pub struct Case<'a, T> {
    gpu: &'a Context,
    checks: &'a Checks,
    rng: RefCell<Rng>,
    seed: usize,
    pub layout: Layout,
    /// alpha and beta.
    pub scalars: [Complex64; 2],
    slots: Buffer<T>,
}

impl<'a, T: Float> Case<'a, T> {
    pub fn all(gpu: &'a Context, checks: &'a Checks) -> impl Iterator<Item = Self> {
        (0..CASES).map(move |seed| {
            let mut rng = Rng::with_seed(seed as u64);
            let mut scalar =
                || rng.choice([(0.0, 0.0), (1.0, 0.0), (0.75, -0.5), (-1.5, 0.25)]).unwrap();
            let scalars = [scalar(), scalar()].map(|(real, imag)| T::from_parts(real, imag));
            let layout = [Layout::RowMajor, Layout::ColumnMajor][seed % 2];
            Self {
                gpu,
                checks,
                rng: rng.into(),
                seed,
                layout,
                scalars: scalars.map(widen),
                slots: ok(gpu.upload(&scalars)),
            }
        })
    }

    pub fn pick<V, const N: usize>(&self, from: [V; N]) -> V {
        self.rng.borrow_mut().choice(from).unwrap()
    }

    pub fn extent(&self) -> usize {
        // One case is large enough to cross the panels and blocks that libraries work in.
        if self.seed == 1 { self.pick([70, 261]) } else { self.pick([0, 1, 2, 3, 5, 8, 17, 33]) }
    }

    pub fn fill(&self) -> FillMode {
        self.pick([FillMode::Lower, FillMode::Upper])
    }

    pub fn operation(&self) -> Operation {
        self.pick([Operation::None, Operation::Transpose, Operation::ConjugateTranspose])
    }

    pub fn random(&self, shape: [usize; 2]) -> Values {
        let mut rng = self.rng.borrow_mut();
        Values::new(shape, |_, _| widen(T::from_parts(rng.f64() - 0.5, rng.f64() - 0.5)))
    }

    /// What beta scales: NaN if beta is 0.
    pub fn old(&self, shape: [usize; 2]) -> Values {
        self.random(shape)
            .map(|_, _, value| if self.scalars[1] == 0.0.into() { f64::NAN.into() } else { value })
    }

    /// alpha or beta, as a literal or on the device.
    pub fn scalar(&self, index: usize) -> Scalar<'_, T> {
        self.pick([narrow::<T>(self.scalars[index]).into(), self.slots.at(index).into()])
    }

    pub fn matrix(&self, values: &Values) -> Placed<T> {
        self.place(values, self.layout, false)
    }

    pub fn vector(&self, values: &Values) -> Placed<T> {
        self.place(values, Layout::RowMajor, self.pick([false, true]))
    }

    pub fn place(&self, values: &Values, layout: Layout, is_reversed: bool) -> Placed<T> {
        let [rows, columns] = values.shape;
        let (length, lines) =
            if layout == Layout::RowMajor { (columns, rows) } else { (rows, columns) };
        let (offset, step) = (self.pick([0, 1, 6]), length.max(1) + self.pick([0, 1, 3]));
        let buffer = ok(self.gpu.zeros(offset + lines * step + 2));
        let mut placed =
            Placed { buffer, values: values.clone(), layout, offset, step, is_reversed };
        let image: Vec<T> = placed.image(values).into_iter().map(narrow).collect();
        ok(self.gpu.write(&mut placed.buffer, &image));
        placed
    }

    /// The whole buffer, gaps included.
    pub fn expect(&self, label: &str, placed: &Placed<T>, expected: &Values) {
        let (found, expected) = (ok(self.gpu.download(&placed.buffer)), placed.image(expected));
        let wrong = found.iter().zip(&expected).position(|(&found, expected)| {
            let is_close = (widen(found) - expected).norm()
                <= 200.0 * epsilon::<T>() * expected.norm().max(1.0);
            !(is_close || widen(found).is_nan() && expected.is_nan())
        });
        self.checks.that(label, wrong.is_none(), || {
            let (index, shape) = (wrong.unwrap(), placed.values.shape);
            format!(
                "case {}, {shape:?} with {:?}: element {index} is {:?}, not {}",
                self.seed, self.scalars, found[index], expected[index]
            )
        });
    }
}

fn narrow<T: Float>(value: Complex64) -> T {
    T::from_parts(value.re, value.im)
}

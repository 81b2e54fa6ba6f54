//! Random commands on arrays that are nearly right. The fuzz target starts from these too.

use fastrand::Rng;
use remgpu_client::proto::v1::{self, array_step as step, command::Kind};

/// Most operands lie within this many elements.
pub const ELEMENTS: u64 = 64;
pub const TYPES: std::ops::RangeInclusive<i32> = 1..=15;
pub const COPIES: usize = 3;

pub struct Dice {
    rng: Rng,
    views: Vec<[u64; COPIES]>,
    shape: Vec<u64>,
    data_type: i32,
}

impl Dice {
    /// `views` has, for each of `TYPES`, the handles for an input, an output and a second output.
    pub fn new(seed: u64, views: Vec<[u64; COPIES]>) -> Self {
        Self { rng: Rng::with_seed(seed), views, shape: Vec::new(), data_type: 0 }
    }

    fn is_rare(&mut self) -> bool {
        self.rng.u8(..25) == 0
    }

    fn below(&mut self, limit: u64) -> u64 {
        let wild = [limit, 1 << 31, 1 << 55, 1 << 63, u64::MAX];
        if self.is_rare() { self.rng.choice(wild).unwrap() } else { self.rng.u64(..limit.max(1)) }
    }

    fn array(
        &mut self,
        data_type: i32,
        copy: usize,
        mut shape: Vec<u64>,
    ) -> Option<v1::ArrayOperand> {
        let data_type = if self.is_rare() { self.rng.i32(TYPES) } else { data_type };
        if shape.is_empty() || self.is_rare() {
            shape.push(1 + self.below(2).min(1 << 60));
        }
        let count = if self.rng.bool() { shape.len() } else { 0 };
        let strides = (0..count).map(|_| self.below(9).cast_signed().wrapping_sub(4)).collect();
        let buffer = self.views[usize::try_from(data_type - 1).unwrap()][copy];
        Some(v1::ArrayOperand { buffer, offset: self.below(ELEMENTS / 2), shape, strides })
    }

    fn input(&mut self, indexed_axes: usize) -> Option<v1::ArrayOperand> {
        let first: Vec<_> = (0..indexed_axes).map(|_| self.below(4)).collect();
        let rest = &self.shape[self.rng.usize(..=self.shape.len())..];
        let shape = [&first, rest].concat();
        let copy = usize::from(self.is_rare());
        self.array(self.data_type, copy, shape)
    }

    /// The first two are integers, and the others are mostly of one type.
    fn step(&mut self, number: u64) -> step::Kind {
        let [a, b] = [(); 2].map(|()| self.below(number.saturating_sub(2)).saturating_add(2));
        let integers = self.rng.i32(7..=14);
        match (number, self.rng.u8(..10)) {
            (0, _) => step::Kind::Position(self.below(self.shape.len() as u64)),
            (1, _) => step::Kind::Load(self.array(integers, 0, self.shape.clone()).unwrap()),
            (2, _) | (_, 0) => step::Kind::Load(self.input(0).unwrap()),
            (_, 1) => step::Kind::Convert(step::Convert {
                value: self.below(number),
                r#type: self.data_type,
            }),
            (_, 2) => step::Kind::Gather(step::Gather {
                array: self.input(1),
                indices: vec![self.below(2)],
            }),
            (_, 3) => step::Kind::Search(step::Search {
                sorted: self.input(1),
                value: a,
                right: self.rng.bool(),
            }),
            (_, 4) => step::Kind::SparseProduct(step::SparseProduct {
                start: self.below(2),
                end: self.below(2),
                columns: self.array(integers, 0, vec![5]),
                values: self.array(self.data_type, 0, vec![5]),
                dense: self.input(1),
                longest_row: self.below(9),
            }),
            _ => {
                let function = self.rng.i32(0..70);
                let arguments =
                    if function < v1::ArrayFunction::Where.into() { vec![a, b] } else { vec![a] };
                step::Kind::Apply(step::Apply { function, arguments })
            }
        }
    }

    fn evaluate(&mut self) -> v1::EvaluateRequest {
        let steps = (0..self.rng.u64(3..6))
            .map(|number| v1::ArrayStep { kind: Some(self.step(number)) })
            .collect();
        let axis = self.rng.usize(..self.shape.len());
        let mut output = v1::ArrayOutput::default();
        let mut shape = self.shape.clone();
        match self.rng.u8(..4) {
            0 => {}
            1 => {
                output.indices.push(self.below(2));
                shape = vec![self.below(5)];
            }
            choice => {
                output.reduction = self.rng.i32(1..=6);
                output.cumulative = choice == 2;
                if !output.cumulative {
                    shape.remove(axis);
                }
            }
        }
        output.array = self.array(self.data_type, 1, shape);
        let (shape, axes) = (self.shape.clone(), vec![axis as u64]);
        v1::EvaluateRequest { steps, outputs: vec![output], shape, axes, ..Default::default() }
    }

    pub fn command(&mut self) -> Kind {
        self.data_type = self.rng.i32(TYPES);
        self.shape = (0..self.rng.u8(1..4)).map(|_| self.below(4)).collect();
        let mut whole = |copy, data_type: Option<i32>| {
            self.array(data_type.unwrap_or(self.data_type), copy, self.shape.clone())
        };
        let (x, values, indices, result) =
            (whole(0, None), whole(1, None), whole(2, Some(10)), whole(1, Some(4)));
        match self.rng.u8(..10) {
            0 => v1::SortRequest {
                x,
                values,
                indices,
                descending: self.rng.bool(),
                ..Default::default()
            }
            .into(),
            1 => v1::FourierTransformRequest { x, result, ..Default::default() }.into(),
            2 | 3 => {
                let data_type = self.rng.i32(1..=4);
                let [m, n] = [self.below(3), self.below(3)];
                let n = if self.rng.bool() { m } else { n };
                let (matrix, square) = (vec![m, n], vec![n, n]);
                let factorization = self.rng.i32(1..=8);
                let shapes = match factorization {
                    2 => vec![matrix.clone(), vec![m]],
                    4 => vec![vec![m, m], matrix.clone()],
                    5 => vec![vec![m.min(n)], vec![m, m], square],
                    6 | 7 => vec![vec![n], square],
                    8 => vec![vec![1]; 2],
                    _ => vec![square],
                };
                let results =
                    shapes.into_iter().filter_map(|shape| self.array(4, 1, shape)).collect();
                let a = self.array(data_type, 0, matrix);
                let b = a.clone().filter(|_| factorization == 3);
                v1::FactorizeRequest { factorization, a, b, results, ..Default::default() }.into()
            }
            _ => self.evaluate().into(),
        }
    }
}

//! Cuts a vector routine into blocks and shares them among threads.
//!
//! Strided blocks are gathered first, so one contiguous loop serves every stride, and the order
//! of a sum depends on n alone.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use bytemuck::cast_slice_mut;
use num_traits::{One, Zero};

use super::element::{Element, Real};
use super::reductions::{self, Squares};
use super::threads::in_own_pool;
use super::{loops, pointer};
use crate::task::{Coefficient, Level1, Routine, Strided, to_usize};

const BLOCK: usize = 8192;
/// Below this many elements, handing half to another thread costs more than it saves.
const PARALLEL_FROM: usize = 16 * BLOCK;

/// A checked vector, from its first element in loop order.
#[derive(Clone, Copy)]
struct VectorView<T> {
    first: u64,
    stride: i64,
    element: PhantomData<T>,
}

impl<T: Element> VectorView<T> {
    /// # Safety
    /// The vector's `n` elements must stay allocated while this value is used, with indices below `n`.
    unsafe fn new(vector: Strided, n: u64, memory: &[u64]) -> Self {
        let span = (n - 1) * vector.stride.unsigned_abs() * size_of::<T>() as u64;
        let first = vector.lowest.address(memory) + if vector.stride < 0 { span } else { 0 };
        Self { first, stride: vector.stride, element: PhantomData }
    }

    fn at(self, index: usize) -> *mut T {
        let bytes = (index * size_of::<T>()).cast_signed() as i64 * self.stride;
        pointer(self.first.wrapping_add_signed(bytes))
    }

    fn read(&self, block: Range<usize>) -> Cow<'_, [T]> {
        // SAFETY: `new` was promised these elements.
        unsafe {
            if self.stride == 1 {
                Cow::Borrowed(slice::from_raw_parts(self.at(block.start), block.len()))
            } else {
                block.map(|index| *self.at(index)).collect()
            }
        }
    }

    fn update(self, block: Range<usize>, change: impl FnOnce(&mut [T])) {
        // SAFETY: `new` was promised these elements. Threads get different blocks, and no other
        // operand shares elements with a written one.
        unsafe {
            if self.stride == 1 {
                return change(slice::from_raw_parts_mut(self.at(block.start), block.len()));
            }
            let mut gathered = self.read(block.clone()).into_owned();
            change(&mut gathered);
            for (index, value) in block.zip(gathered) {
                *self.at(index) = value;
            }
        }
    }
}

/// Applies `leaf` to each block, and merges the results pairwise.
fn fold<A: Send>(
    range: Range<usize>,
    leaf: &(dyn Fn(Range<usize>) -> A + Sync),
    merge: fn(A, A) -> A,
) -> A {
    if range.len() <= BLOCK {
        return leaf(range);
    }
    let middle = range.start + (range.len() / 2).next_multiple_of(BLOCK);
    let left = || fold(range.start..middle, leaf, merge);
    let right = || fold(middle..range.end, leaf, merge);
    let (left, right) = if range.len() >= PARALLEL_FROM {
        in_own_pool(|| rayon::join(left, right))
    } else {
        (left(), right())
    };
    merge(left, right)
}

fn each_block(task: &Level1, step: &(dyn Fn(Range<usize>) + Sync)) {
    let n = to_usize(task.n);
    if task.is_sequential() {
        for index in 0..n {
            step(index..index + 1);
        }
    } else {
        fold(0..n, step, |(), ()| ());
    }
}

/// Takes each block through all the steps while it is in the cache.
///
/// # Safety
/// The steps are one checked routine or a fusion of several, of type `T` and live in `memory`.
/// `result` has room for the last one's result.
pub(super) unsafe fn run<T: Element>(steps: &[Level1], memory: &[u64], result: u64) {
    let apply = |steps: &[Level1], block: Range<usize>| {
        for step in steps {
            // SAFETY: the caller's promise. Only the last step can have a result.
            unsafe { run_one::<T>(&part(step, &block), memory, 0, &drop) };
        }
    };
    match steps {
        [] => {}
        [earlier @ .., last] if earlier.is_empty() || last.reduces() => {
            // SAFETY: the caller's promise.
            unsafe { run_one::<T>(last, memory, result, &|block| apply(earlier, block)) }
        }
        [first, ..] => each_block(first, &|block| apply(steps, block)),
    }
}

/// The same routine on some of its elements.
fn part(task: &Level1, block: &Range<usize>) -> Level1 {
    let narrow = |&Strided { lowest, stride }: &Strided| {
        let below = if stride < 0 { task.n - block.end as u64 } else { block.start as u64 };
        Strided {
            lowest: lowest.plus(below * stride.unsigned_abs() * task.data_type.size()),
            stride,
        }
    };
    Level1 {
        n: block.len() as u64,
        vectors: task.vectors.iter().map(narrow).collect(),
        coefficients: task.coefficients.clone(),
        ..*task
    }
}

/// A reduction calls `prepare` on each block before it reads it.
///
/// # Safety
/// As for [`run`].
unsafe fn run_one<T: Element>(
    task: &Level1,
    memory: &[u64],
    result: u64,
    prepare: &(dyn Fn(Range<usize>) + Sync),
) {
    // SAFETY: the caller's promise covers the vectors, the coefficients and the result.
    unsafe {
        let view = |vector: &Strided| VectorView::<T>::new(*vector, task.n, memory);
        let x = view(&task.vectors[0]);
        let y = view(&task.vectors[task.vectors.len() - 1]);
        let at = |index: usize| match &task.coefficients[index] {
            Coefficient::Literal(value) => value.0.as_ptr(),
            Coefficient::Device(reference) => pointer(reference.address(memory)),
        };
        let element = |index| *at(index).cast::<T>();
        let real = |index| *at(index).cast::<T::Real>();
        let all = 0..to_usize(task.n);
        let prepared = |block: Range<usize>| {
            prepare(block.clone());
            x.read(block)
        };

        match task.routine {
            Routine::Axpy => axpy(task, element(0), x, y),
            Routine::Copy => second(task, x, y, |x, _| x),
            Routine::Multiply => second(task, x, y, |x, y| y * x),
            Routine::Divide { reversed: false } => second(task, x, y, |x, y| y.over(x)),
            Routine::Divide { reversed: true } => second(task, x, y, |x, y| x.over(y)),
            Routine::Swap => each_pair(task, x, y, |x, y| {
                loops::update_both::<T::Real, _>(cast_slice_mut(x), cast_slice_mut(y), |x, y| {
                    (y, x)
                });
            }),
            Routine::Scal { real: false } => {
                let alpha = element(0);
                first(task, x, move |x| alpha * x);
            }
            Routine::Scal { real: true } => {
                let alpha = real(0);
                first(task, x, move |x| x.scaled(alpha));
            }
            Routine::Rot { real: false } => {
                let c = real(0);
                let s = element(1);
                both(task, x, y, move |x, y| {
                    (x.scaled(c) + s * y, y.scaled(c) - s.conjugate() * x)
                });
            }
            Routine::Rot { real: true } => {
                transform(task, x, y, [real(0), -real(1), real(1), real(0)])
            }
            Routine::Rotm => {
                if let Some(matrix) = rotm_matrix([0, 1, 2, 3, 4].map(real)) {
                    transform(task, x, y, matrix);
                }
            }
            Routine::Dot { conjugate } => {
                let leaf = |block: Range<usize>| {
                    reductions::dot(&prepared(block.clone()), &y.read(block), conjugate)
                };
                *pointer(result) = fold(all, &leaf, |a, b| a + b);
            }
            Routine::Asum => {
                *pointer(result) =
                    fold(all, &|block| reductions::asum(&prepared(block)), |a, b| a + b);
            }
            Routine::Nrm2 => {
                let leaf = |block| Squares::<T::Real>::of(bytemuck::cast_slice(&prepared(block)));
                *pointer(result) = fold(all, &leaf, Squares::merge).norm();
            }
            Routine::Iamax => *pointer(result) = extreme(all, x, T::Real::one(), prepare),
            Routine::Iamin => *pointer(result) = extreme(all, x, -T::Real::one(), prepare),
        }
    }
}

fn first<T: Element>(task: &Level1, x: VectorView<T>, step: impl Fn(T) -> T + Sync + Copy) {
    each_block(task, &|block| x.update(block, |x| loops::update(x, step)));
}

fn second<T: Element>(
    task: &Level1,
    x: VectorView<T>,
    y: VectorView<T>,
    step: impl Fn(T, T) -> T + Sync + Copy,
) {
    // One vector must not be borrowed both to read and to write.
    if x.first == y.first {
        return first(task, y, move |y| step(y, y));
    }
    each_block(task, &|block| {
        let x = x.read(block.clone());
        y.update(block, |y| loops::update_second(&x, y, step));
    });
}

fn both<T: Element>(
    task: &Level1,
    x: VectorView<T>,
    y: VectorView<T>,
    step: impl Fn(T, T) -> (T, T) + Sync + Copy,
) {
    each_pair(task, x, y, |x, y| loops::update_both(x, y, step));
}

fn each_pair<T: Element>(
    task: &Level1,
    x: VectorView<T>,
    y: VectorView<T>,
    change: impl Fn(&mut [T], &mut [T]) + Sync,
) {
    each_block(task, &|block| x.update(block.clone(), |x| y.update(block, |y| change(x, y))));
}

fn axpy<T: Element>(task: &Level1, alpha: T, x: VectorView<T>, y: VectorView<T>) {
    if !alpha.is_zero() {
        second(task, x, y, move |x, y| alpha * x + y);
    }
}

fn transform<T: Element>(
    task: &Level1,
    x: VectorView<T>,
    y: VectorView<T>,
    [h11, h21, h12, h22]: [T::Real; 4],
) {
    both(task, x, y, move |x, y| (x.scaled(h11) + y.scaled(h12), x.scaled(h21) + y.scaled(h22)));
}

/// Fills in the entries that the flag implies. `None` is the identity.
fn rotm_matrix<R: Real>([flag, h11, h21, h12, h22]: [R; 5]) -> Option<[R; 4]> {
    let one = R::one();
    if flag == -(one + one) {
        None
    } else if flag < R::zero() {
        Some([h11, h21, h12, h22])
    } else if Zero::is_zero(&flag) {
        Some([one, h21, h12, one])
    } else {
        Some([h11, -one, one, h22])
    }
}

/// Finds the first block that holds the extreme, and only then the element in it. Counts from 1.
fn extreme<T: Element>(
    all: Range<usize>,
    x: VectorView<T>,
    sign: T::Real,
    prepare: &(dyn Fn(Range<usize>) + Sync),
) -> u64 {
    let leaf = |block: Range<usize>| {
        prepare(block.clone());
        reductions::largest_key(&x.read(block.clone()), sign).map(|key| (key, block))
    };
    let best = fold(all, &leaf, |left, right| match (&left, &right) {
        (Some((earlier, _)), Some((later, _))) if later <= earlier => left,
        _ => right.or(left),
    });
    let index = best.and_then(|(key, block)| {
        let within = x.read(block.clone()).iter().position(|x| sign * x.size() == key)?;
        Some(block.start + within)
    });
    index.unwrap_or(0) as u64 + 1
}

//! Element-wise loops over contiguous blocks, compiled once more for AVX2.

use multiversion::multiversion;

#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn update<T: Copy, F: Fn(T) -> T>(x: &mut [T], step: F) {
    for x in x {
        *x = step(*x);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn update_second<T: Copy, F: Fn(T, T) -> T>(x: &[T], y: &mut [T], step: F) {
    for (x, y) in x.iter().zip(y) {
        *y = step(*x, *y);
    }
}

#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn update_both<T: Copy, F: Fn(T, T) -> (T, T)>(x: &mut [T], y: &mut [T], step: F) {
    for (x, y) in x.iter_mut().zip(y) {
        (*x, *y) = step(*x, *y);
    }
}

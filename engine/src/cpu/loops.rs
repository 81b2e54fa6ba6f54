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
    // A run of each vector at a time: stores that alternate between them run at half the rate.
    const RUN: usize = 32;
    let (x_runs, x_rest) = x.as_chunks_mut::<RUN>();
    let (y_runs, y_rest) = y.as_chunks_mut::<RUN>();
    for (x, y) in x_runs.iter_mut().zip(y_runs) {
        let old_x = *x;
        let old_y = *y;
        for index in 0..RUN {
            x[index] = step(old_x[index], old_y[index]).0;
        }
        for index in 0..RUN {
            y[index] = step(old_x[index], old_y[index]).1;
        }
    }
    for (x, y) in x_rest.iter_mut().zip(y_rest) {
        (*x, *y) = step(*x, *y);
    }
}

//! Array expressions. The Python client's tests compare each function with NumPy.

mod dice;
mod hostile;
mod large;
mod laziness;
mod libraries;
mod wire;

use remgpu_client::array::DataType;
use remgpu_client::{Array, Context};

use crate::support::ok;

/// Small whole numbers in no order, so that sums are exact.
fn numbers(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| rng.i32(-50..50).into()).collect()
}

fn upload(gpu: &Context, data: &[f64], shape: &[usize]) -> Array {
    ok(gpu.array(data, shape))
}

fn values(array: &Array) -> Vec<f64> {
    ok(array.convert(DataType::Float64).unwrap().to_vec())
}

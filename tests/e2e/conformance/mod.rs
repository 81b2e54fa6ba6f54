//! The contract of docs/blas.md, checked on the device under test for all four types.

mod dense;
mod edges;
mod fusion;
mod givens;
mod matrix_cases;
mod properties;
mod scalars;
mod triangles;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::Debug;

use remgpu_client::{Backend, BlasImplementation, Complex64, Float};

/// Where cuBLAS departs from the contract, by the labels of the checks. docs/blas.md lists these.
const VENDOR_EXCEPTIONS: &[&str] = &[
    "axpy writes stride 0",
    "iamax skips NaN beside zero or infinity",
    "nrm2 of NaN",
    "nrm2 of subnormals",
    "nrm2 without a positive stride",
    "rotg range",
    "rotg with complex a = 0",
    "rotmg gives up at the edge",
    "scal by a real",
];

/// What docs/matrices.md does not promise of cuBLAS, which runs every matrix routine on CUDA.
const CUBLAS_MATRIX_EXCEPTIONS: &[&str] = &["an infinity stays in its rows"];

/// Runs a generic test once for each type.
macro_rules! for_types {
    ($test:ident: $($name:ident $element:ty),*) => {
        mod $test {$(
            #[test]
            fn $name() {
                let checks = crate::conformance::Checks::default();
                super::$test::<$element>(&crate::support::gpu(), &checks);
                checks.finish();
            }
        )*}
    };
    (real $($test:ident),*) => {$(
        crate::conformance::for_types!($test: s f32, d f64);
    )*};
    (complex $($test:ident),*) => {$(
        crate::conformance::for_types!($test: c remgpu_client::Complex32, z remgpu_client::Complex64);
    )*};
    (all $($test:ident),*) => {$(
        crate::conformance::for_types!($test: s f32, d f64, c remgpu_client::Complex32, z remgpu_client::Complex64);
    )*};
}
use for_types;

/// Collects failures, so that one run on a GPU shows them all.
#[derive(Default)]
struct Checks {
    /// The first failure of each label.
    failures: RefCell<BTreeMap<String, String>>,
    count: RefCell<usize>,
}

impl Checks {
    fn that(&self, label: &str, holds: bool, detail: impl FnOnce() -> String) {
        *self.count.borrow_mut() += 1;
        let is_excused = crate::support::blas() == BlasImplementation::Vendor
            && VENDOR_EXCEPTIONS.contains(&label);
        let is_unpromised =
            crate::support::backend() == Backend::Cuda && CUBLAS_MATRIX_EXCEPTIONS.contains(&label);
        if !holds && !is_excused && !is_unpromised {
            self.failures.borrow_mut().entry(label.into()).or_insert_with(detail);
        }
    }

    /// The same values, where NaN equals NaN and the sign of zero counts.
    fn same<V: Debug>(&self, label: &str, found: V, expected: V) {
        let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
        self.that(label, found == expected, || {
            format!("found {found:.200}, expected {expected:.200}")
        });
    }

    /// Within a few roundings, part by part of the larger.
    fn close<T: Float>(&self, label: &str, found: &[T], expected: &[Complex64]) {
        let is_close = |(&found, expected): (&T, &Complex64)| {
            let allowed = 8.0 * epsilon::<T>() * expected.re.abs().max(expected.im.abs())
                + 2.0 * tiniest::<T>();
            (widen(found) - expected).l1_norm() <= allowed
        };
        let holds = found.len() == expected.len() && found.iter().zip(expected).all(is_close);
        self.that(label, holds, || format!("found {found:?}, expected {expected:?}"));
    }

    fn finish(self) {
        assert!(self.count.into_inner() > 0);
        let failures: Vec<_> = self
            .failures
            .take()
            .into_iter()
            .map(|(label, why)| format!("BROKEN {label}: {why}"))
            .collect();
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }
}

fn is_single<T: Float>() -> bool {
    size_of::<T::Real>() == 4
}

fn is_complex<T: Float>() -> bool {
    size_of::<T>() != size_of::<T::Real>()
}

fn epsilon<T: Float>() -> f64 {
    if is_single::<T>() { f32::EPSILON.into() } else { f64::EPSILON }
}

fn tiniest<T: Float>() -> f64 {
    if is_single::<T>() { f32::from_bits(1).into() } else { f64::from_bits(1) }
}

fn largest<T: Float>() -> f64 {
    if is_single::<T>() { f32::MAX.into() } else { f64::MAX }
}

fn widen<T: Float>(value: T) -> Complex64 {
    let (real, imag) = value.to_parts();
    Complex64::new(real, imag.unwrap_or(0.0))
}

fn of<T: Float>(real: f64) -> T {
    T::from_parts(real, 0.0)
}

fn all<T: Float>(reals: &[f64]) -> Vec<T> {
    reals.iter().map(|&real| of(real)).collect()
}

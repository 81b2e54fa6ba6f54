//! Factorisations and Fourier transforms, whose shapes are checked here.

use super::library::Packed;
use super::view::{Array, View};
use super::{ArrayRoutines, Op};
use crate::array::Class;
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::task::dense::Fill;
use crate::task::library::{Factorization, LibraryRoutine};

/// The type that holds real and complex numbers of the precision of `like`.
fn of_precision(like: DataType, is_complex: bool) -> DataType {
    match (Class::of(like), is_complex) {
        (Class::Single, false) => DataType::Float32,
        (Class::Single, true) => DataType::Complex64,
        (_, false) => DataType::Float64,
        (_, true) => DataType::Complex128,
    }
}

/// The extent of its last axis, or of one before that.
fn from_end(view: &View, back: usize) -> u64 {
    view.shape.iter().rev().nth(back).copied().unwrap_or(1)
}

impl ArrayRoutines<'_> {
    /// `results` are as the schema's `Factorization` lists them.
    pub fn factorize(
        self,
        kind: Factorization,
        a: &Array<'_>,
        b: Option<&Array<'_>>,
        results: &[Array<'_>],
    ) -> Result<Op> {
        use Factorization::*;
        let a = View::of("a", a)?;
        let own = a.data_type;
        if !DataType::BLAS.contains(&own) {
            let found = own;
            return Err(error!(
                TypeMismatch,
                "a is {found}, but must be float32, float64 or complex", found
            ));
        }
        let found = format!("{:?}", a.shape);
        let &[ref batch @ .., m, n] = &a.shape[..] else {
            return Err(error!(
                LengthMismatch,
                "a has the shape {found}, which is no matrix's", found
            ));
        };
        if m != n && !matches!(kind, Lu | Qr | Svd) {
            return Err(error!(
                LengthMismatch,
                "a has the shape {found}, but must be square", found
            ));
        }
        let b = b.map(|b| View::of("b", b)).transpose()?;
        if b.is_some() != (kind == Solve) {
            return Err(error!(InvalidValue, "b is given for Solve, and for nothing else"));
        }
        let results =
            results.iter().map(|array| View::of("a result", array)).collect::<Result<Vec<_>>>()?;
        let k = m.min(n);
        let extent =
            |result: usize, back| results.get(result).map_or(0, |view| from_end(view, back));
        let is_full = match kind {
            Qr => extent(0, 0) > k,
            Svd => extent(1, 0) > k || extent(2, 1) > k,
            _ => false,
        };
        let [left, right] = if is_full { [m, n] } else { [k, k] };
        let columns = b.as_ref().map_or(0, |b| from_end(b, 0));
        let real = own.real();
        let complex = of_precision(own, true);
        let mut wanted = match kind {
            Cholesky => vec![(own, vec![n, n])],
            Lu => vec![(own, vec![m, n]), (DataType::Int64, vec![m])],
            Solve => vec![(own, vec![n, columns])],
            Qr => vec![(own, vec![m, left]), (own, vec![left, n])],
            Svd => vec![(real, vec![k]), (own, vec![m, left]), (own, vec![right, n])],
            Eigh => vec![(real, vec![n]), (own, vec![n, n])],
            Eig => vec![(complex, vec![n]), (complex, vec![n, n])],
            LogDeterminant => vec![(own, vec![]), (real, vec![])],
        };
        if results.len() == 1 && matches!(kind, Svd | Eigh | Eig) {
            wanted.truncate(1);
        }
        let expected = wanted.len();
        let found = results.len();
        if found != expected {
            return Err(error!(
                LengthMismatch,
                "{kind:?} has {expected} results, not {found}", expected, found
            ));
        }
        let packed = |view: View, data_type, shape: &[u64]| Packed {
            view,
            data_type,
            shape: [batch, shape].concat(),
            is_matrix: shape.len() == 2,
            triangle: None,
        };
        let mut inputs = vec![packed(a.clone(), own, &[m, n])];
        inputs.extend(b.map(|b| packed(b, own, &[n, columns])));
        let mut outputs = Vec::new();
        for (view, (data_type, shape)) in results.into_iter().zip(wanted) {
            let output = packed(view, data_type, &shape);
            output.view.require_written_as(&output.shape)?;
            outputs.push(output);
        }
        let mut shape = [m, n];
        match kind {
            Cholesky => outputs[0].triangle = Some(Fill::Lower),
            Qr => outputs[1].triangle = Some(Fill::Upper),
            // cuSOLVER takes only tall matrices, and the transpose has the transposed factors.
            Svd if m < n => {
                shape.reverse();
                outputs[1..].reverse();
                inputs.iter_mut().chain(&mut outputs[1..]).try_for_each(Packed::transpose)?;
            }
            _ => {}
        }
        let routine =
            LibraryRoutine::Factorize { kind, rows: shape[0], columns: shape[1], is_full };
        self.by_library(routine, batch.iter().product(), &inputs, &outputs)
    }

    /// Along the last axis, and unscaled.
    pub fn fourier_transform(
        self,
        x: &Array<'_>,
        result: &Array<'_>,
        is_inverse: bool,
    ) -> Result<Op> {
        let x = View::of("x", x)?;
        let result = View::of("result", result)?;
        let found = result.data_type;
        if !found.is_complex() {
            return Err(error!(TypeMismatch, "result is {found}, but must be complex", found));
        }
        let routine = LibraryRoutine::Fourier { length: from_end(&x, 0), is_inverse };
        let batches = x.shape.iter().rev().skip(1).product();
        let shape = x.shape.clone();
        result.require_written_as(&shape)?;
        let packed = |view| {
            [Packed {
                view,
                data_type: found,
                shape: shape.clone(),
                is_matrix: false,
                triangle: None,
            }]
        };
        self.by_library(routine, batches, &packed(x), &packed(result))
    }
}

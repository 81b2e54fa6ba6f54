//! The factorisations. Matrices come and go as the column-major parts of their elements.

use bytemuck::{Pod, cast_slice};
use faer::linalg::solvers::{Eigen, Solve};
use faer::traits::ComplexField;
use faer::{Mat, MatRef, Side};
use num_complex::Complex64;

use crate::error::{Error, Result, error};
use crate::task::library::Factorization;

trait Number: ComplexField<Real = f64> + Pod + Into<Complex64> {}

impl Number for f64 {}
impl Number for Complex64 {}

pub(super) struct Problem {
    pub kind: Factorization,
    pub shape: [usize; 2],
    pub is_full: bool,
    pub is_complex: bool,
    /// How many are wanted.
    pub results: usize,
}

fn bad_matrix(problem: &str) -> Error {
    error!(BadMatrix, "the matrix {problem}")
}

fn unconverged<E>(_: E) -> Error {
    bad_matrix("has an iteration that does not converge")
}

fn parts_of<T: Pod>(rows: usize, columns: usize, element: impl Fn(usize, usize) -> T) -> Vec<f64> {
    let elements: Vec<T> = (0..rows * columns).map(|at| element(at % rows, at / rows)).collect();
    cast_slice(&elements).to_vec()
}

fn packed<T: Pod>(matrix: MatRef<'_, T>) -> Vec<f64> {
    parts_of(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)])
}

impl Problem {
    /// Each result, for the whole batch.
    pub fn solve_each(&self, batches: usize, inputs: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
        let mut results = vec![Vec::new(); self.results];
        for matrix in 0..batches {
            let [a, b] = [0, inputs.len() - 1].map(|input| {
                let length = inputs[input].len() / batches;
                &inputs[input][matrix * length..][..length]
            });
            let solved = match self.is_complex {
                true => self.solve::<Complex64>(cast_slice(a), cast_slice(b)),
                false => self.solve::<f64>(a, b),
            };
            let solved = solved.map_err(|error| match batches {
                1 => error,
                _ => Error { message: format!("at {matrix} in the batch, {error}"), ..error }
                    .with("matrix", matrix),
            })?;
            for (all, own) in results.iter_mut().zip(solved) {
                all.extend(own);
            }
        }
        Ok(results)
    }

    fn solve<T: Number>(&self, a: &[T], b: &[T]) -> Result<Vec<Vec<f64>>> {
        let [m, n] = self.shape;
        let k = m.min(n);
        let a = Mat::from_fn(m, n, |row, column| a[column * m + row]);
        let real = |value: &T| Into::<Complex64>::into(*value).re;
        let is_used = |row, column| self.kind != Factorization::Eigh || row >= column;
        let is_finite =
            (0..m * n).all(|at| !is_used(at / n, at % n) || a[(at / n, at % n)].into().is_finite());
        if !is_finite
            && matches!(self.kind, Factorization::Svd | Factorization::Eigh | Factorization::Eig)
        {
            return Err(bad_matrix("has an element that is NaN or infinite"));
        }
        Ok(match self.kind {
            Factorization::Cholesky => {
                let factors =
                    a.llt(Side::Lower).map_err(|_| bad_matrix("is not positive definite"))?;
                vec![packed(factors.L())]
            }
            Factorization::Lu | Factorization::Solve | Factorization::LogDeterminant => {
                self.by_lu(&a, b)?
            }
            Factorization::Qr => {
                let factors = a.qr();
                match self.is_full {
                    true => {
                        let upper = factors.thin_R();
                        let r =
                            |row, column| if row < k { upper[(row, column)] } else { T::zeroed() };
                        vec![packed(factors.compute_Q().as_ref()), parts_of(m, n, r)]
                    }
                    false => {
                        vec![packed(factors.compute_thin_Q().as_ref()), packed(factors.thin_R())]
                    }
                }
            }
            Factorization::Svd if k == 0 => {
                let identity = |size| packed(Mat::<T>::identity(size, size).as_ref());
                vec![Vec::new(), identity(m), identity(n)]
            }
            Factorization::Svd if self.results == 1 => {
                vec![a.singular_values().map_err(unconverged)?]
            }
            Factorization::Svd => {
                let factors =
                    if self.is_full { a.svd() } else { a.thin_svd() }.map_err(unconverged)?;
                let values = factors.S().column_vector().iter().map(real).collect();
                let v = factors.V();
                let adjoint = parts_of(v.ncols(), n, |row, column| T::conj_impl(&v[(column, row)]));
                vec![values, packed(factors.U()), adjoint]
            }
            Factorization::Eigh if self.results == 1 => {
                vec![a.self_adjoint_eigenvalues(Side::Lower).map_err(unconverged)?]
            }
            Factorization::Eigh => {
                let factors = a.self_adjoint_eigen(Side::Lower).map_err(unconverged)?;
                vec![factors.S().column_vector().iter().map(real).collect(), packed(factors.U())]
            }
            Factorization::Eig => eigen(Mat::from_fn(n, n, |row, column| a[(row, column)].into()))?,
        })
    }

    fn by_lu<T: Number>(&self, a: &Mat<T>, b: &[T]) -> Result<Vec<Vec<f64>>> {
        let [m, n] = self.shape;
        let factors = a.partial_piv_lu();
        let (lower, upper) = (factors.L(), factors.U());
        let order = factors.P().arrays().0;
        let pivots = (0..m.min(n)).map(|at| Into::<Complex64>::into(upper[(at, at)]));
        let is_singular = pivots.clone().any(|pivot| pivot == Complex64::ZERO);
        Ok(match self.kind {
            Factorization::LogDeterminant => {
                let start = Complex64::from(if is_odd(order) { -1.0 } else { 1.0 });
                let (sign, size) = match is_singular {
                    true => (Complex64::ZERO, f64::NEG_INFINITY),
                    false => pivots.fold((start, 0.0), |(sign, size), pivot| {
                        (sign * pivot.unscale(pivot.norm()), size + pivot.norm().ln())
                    }),
                };
                vec![[sign.re, sign.im][..1 + usize::from(self.is_complex)].into(), vec![size]]
            }
            _ if is_singular => return Err(bad_matrix("is singular")),
            Factorization::Solve => {
                let columns = b.len() / n;
                let mut x = Mat::from_fn(n, columns, |row, column| b[column * n + row]);
                factors.solve_in_place(x.as_mut());
                vec![packed(x.as_ref())]
            }
            _ => {
                let both = |row, column| {
                    if row > column { lower[(row, column)] } else { upper[(row, column)] }
                };
                vec![parts_of(m, n, both), order.iter().map(|&row| row as f64).collect()]
            }
        })
    }
}

/// Whether a permutation takes an odd number of exchanges.
fn is_odd(permutation: &[usize]) -> bool {
    let mut order = permutation.to_vec();
    let mut is_odd = false;
    for place in 0..order.len() {
        while order[place] != place {
            let other = order[place];
            order.swap(place, other);
            is_odd = !is_odd;
        }
    }
    is_odd
}

/// The eigenvalues, and eigenvectors of length 1.
fn eigen(a: Mat<Complex64>) -> Result<Vec<Vec<f64>>> {
    let n = a.nrows();
    let factors = Eigen::new(a.as_ref()).map_err(unconverged)?;
    let values = factors.S().column_vector();
    let vectors = factors.U();
    let lengths: Vec<f64> = (0..n).map(|column| vectors.col(column).norm_l2()).collect();
    let scaled = parts_of(n, n, |row, column| vectors[(row, column)].unscale(lengths[column]));
    Ok(vec![parts_of(1, n, |_, at| values[at]), scaled])
}

//! Factorisations and Fourier transforms. Axes before a matrix's last two are a batch. A singular
//! matrix, or one that is otherwise unfit, is `BAD_MATRIX` at a later call that waits.

use remgpu_proto::v1::{self, Factorization};

use super::elements::broadcast;
use super::request::Request;
use super::types::{inexact, real};
use super::{Array, DataType, context_of, misshapen, promote};
use crate::Result;

/// How large the orthogonal factors of an m by n matrix are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Factors {
    /// They have min(m, n) vectors each.
    Reduced,
    /// They are square.
    Full,
}

/// Which way a Fourier transform goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FourierDirection {
    /// With a negative exponent.
    Forward,
    /// With a positive exponent.
    Inverse,
}

/// The type that the libraries take for this one.
fn computed_type(given: DataType) -> DataType {
    promote(inexact(given), DataType::Float32)
}

/// Matrices of a type that the libraries take.
struct Matrices {
    array: Array,
    own: DataType,
    rows: usize,
    columns: usize,
}

impl Matrices {
    fn of(array: &Array) -> Result<Self> {
        let &[.., rows, columns] = array.shape() else {
            return Err(misshapen(format!(
                "a matrix has at least two dimensions, not the shape {:?}",
                array.shape()
            )));
        };
        let own = computed_type(array.data_type());
        Ok(Self { array: array.in_type(own)?, own, rows, columns })
    }

    fn square(array: &Array) -> Result<Self> {
        let matrices = Self::of(array)?;
        if matrices.rows != matrices.columns {
            return Err(misshapen(format!(
                "the matrix must be square, not of the shape {:?}",
                array.shape()
            )));
        }
        Ok(matrices)
    }

    fn batch(&self) -> &[usize] {
        &self.array.shape()[..self.array.shape().len() - 2]
    }

    /// The extents of the orthogonal factors that face each other.
    fn inner(&self, factors: Factors) -> [usize; 2] {
        match factors {
            Factors::Reduced => [self.rows.min(self.columns); 2],
            Factors::Full => [self.rows, self.columns],
        }
    }

    /// Each result is given as its type, and its shape for one matrix.
    fn factorize<const N: usize>(
        &self,
        kind: Factorization,
        b: Option<&Array>,
        wanted: [(DataType, &[usize]); N],
    ) -> Result<[Array; N]> {
        let fresh = |(data_type, shape): (_, &[usize])| {
            self.array.fresh(data_type, &[self.batch(), shape].concat())
        };
        let results = wanted.into_iter().map(fresh).collect::<Result<Vec<_>>>()?;
        let request = Request(&self.array.context);
        let operand = |array: &Array| array.elements().map(|elements| request.operand(&elements));
        let factorize = v1::FactorizeRequest {
            factorization: kind.into(),
            a: Some(operand(&self.array)?),
            b: b.map(operand).transpose()?,
            results: results.iter().map(operand).collect::<Result<_>>()?,
            ..Default::default()
        };
        request.send(factorize);
        Ok(results.try_into().expect("there is one for each that was wanted"))
    }
}

impl Array {
    /// The lower factor of a positive definite matrix, from its lower triangle.
    pub fn cholesky(&self) -> Result<Self> {
        let a = Matrices::square(self)?;
        let [lower] = a.factorize(Factorization::Cholesky, None, [(a.own, &[a.rows; 2])])?;
        Ok(lower)
    }

    /// L and U in one matrix, without L's diagonal of ones; and the order of rows that gives L U.
    pub fn lu(&self) -> Result<[Self; 2]> {
        let a = Matrices::of(self)?;
        a.factorize(
            Factorization::Lu,
            None,
            [(a.own, &[a.rows, a.columns]), (DataType::Int64, &[a.rows])],
        )
    }

    /// The x with `self @ x == b`, for a vector or for matrices. Batches are broadcast.
    pub fn solve(&self, b: &Self) -> Result<Self> {
        if b.shape().len() == 1 {
            let x = self.solve(&b.insert_axis(1)?)?;
            return x.index_axis(x.shape().len() - 1, 0);
        }
        let queue = context_of([self, b])?.clone().into();
        let common = promote(self.data_type(), b.data_type());
        let a = Matrices::square(&self.on(&queue).in_type(common)?)?;
        let right = Matrices::of(&b.on(&queue).in_type(common)?)?;
        if right.rows != a.rows {
            return Err(misshapen(format!(
                "cannot solve shape {:?} for shape {:?}",
                self.shape(),
                b.shape()
            )));
        }
        let shape = [broadcast([a.batch(), right.batch()])?, vec![a.rows; 2]].concat();
        let a = Matrices { array: a.array.broadcast_to(&shape)?, ..a };
        let [x] = a.factorize(
            Factorization::Solve,
            Some(&right.array),
            [(a.own, &[a.rows, right.columns])],
        )?;
        Ok(x)
    }

    /// Q and R.
    pub fn qr(&self, factors: Factors) -> Result<[Self; 2]> {
        let a = Matrices::of(self)?;
        let [inner, _] = a.inner(factors);
        a.factorize(
            Factorization::Qr,
            None,
            [(a.own, &[a.rows, inner]), (a.own, &[inner, a.columns])],
        )
    }

    /// U, the singular values from the largest down, and V^H.
    pub fn svd(&self, factors: Factors) -> Result<[Self; 3]> {
        let a = Matrices::of(self)?;
        let [left, right] = a.inner(factors);
        let wanted = [
            (real(a.own), &[left.min(right)][..]),
            (a.own, &[a.rows, left]),
            (a.own, &[right, a.columns]),
        ];
        let [values, u, adjoint] = a.factorize(Factorization::Svd, None, wanted)?;
        Ok([u, values, adjoint])
    }

    /// From the largest down.
    pub fn singular_values(&self) -> Result<Self> {
        let a = Matrices::of(self)?;
        let [values] =
            a.factorize(Factorization::Svd, None, [(real(a.own), &[a.rows.min(a.columns)])])?;
        Ok(values)
    }

    /// From a Hermitian matrix's lower triangle: its eigenvalues from the smallest up, and its
    /// eigenvectors as columns.
    pub fn eigh(&self) -> Result<[Self; 2]> {
        let a = Matrices::square(self)?;
        a.factorize(Factorization::Eigh, None, [(real(a.own), &[a.rows]), (a.own, &[a.rows; 2])])
    }

    /// The eigenvalues that [`Array::eigh`] gives.
    pub fn eigvalsh(&self) -> Result<Self> {
        let a = Matrices::square(self)?;
        let [values] = a.factorize(Factorization::Eigh, None, [(real(a.own), &[a.rows])])?;
        Ok(values)
    }

    /// As [`Array::eigh`], for any square matrix. Both are complex, and in no order.
    pub fn eig(&self) -> Result<[Self; 2]> {
        let a = Matrices::square(self)?;
        let complex = promote(a.own, DataType::Complex64);
        a.factorize(Factorization::Eig, None, [(complex, &[a.rows]), (complex, &[a.rows; 2])])
    }

    /// The determinant's sign, and the logarithm of its magnitude.
    pub fn log_determinant(&self) -> Result<[Self; 2]> {
        let a = Matrices::square(self)?;
        a.factorize(Factorization::LogDeterminant, None, [(a.own, &[]), (real(a.own), &[])])
    }

    /// The discrete Fourier transform along an axis. Neither direction is scaled.
    pub fn fourier_transform(&self, axis: usize, direction: FourierDirection) -> Result<Self> {
        let last = self.shape().len().saturating_sub(1);
        let lines = self.move_axis(axis, last)?;
        let result = self
            .fresh(promote(computed_type(self.data_type()), DataType::Complex64), lines.shape())?;
        let request = Request(&self.context);
        let [x, to] = [lines.elements()?, result.elements()?]
            .map(|elements| Some(request.operand(&elements)));
        request.send(v1::FourierTransformRequest {
            x,
            result: to,
            inverse: direction == FourierDirection::Inverse,
            ..Default::default()
        });
        result.move_axis(last, axis)
    }
}

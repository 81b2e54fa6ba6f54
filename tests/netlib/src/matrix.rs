//! Level 2 and Level 3. Fortran also passes the length of each letter, which nothing here reads.

#![allow(clippy::too_many_arguments)]

use remgpu_client::{
    Blocking, Complex32, Complex64, Diagonal, FillMode, Float, Layout, Matrix, Operation, Side,
};

use crate::{GPU, Vector};

/// A Fortran matrix and its copy on the server, gaps and all.
struct Dense<T> {
    whole: Vector<T>,
    shape: [usize; 2],
    leading_dimension: usize,
}

impl<T: Float> Dense<T> {
    unsafe fn new(shape: [&i32; 2], host: *mut T, leading_dimension: &i32) -> Self {
        let size = |extent: &i32| usize::try_from(*extent).unwrap();
        let whole = unsafe { Vector::new(&(shape[1] * leading_dimension), host, &1) };
        Self { whole, shape: shape.map(size), leading_dimension: size(leading_dimension) }
    }

    fn view(&self) -> Matrix<'_, T> {
        let [rows, columns] = self.shape;
        self.whole
            .remote
            .matrix_of(Layout::ColumnMajor, rows, columns)
            .leading_dimension(self.leading_dimension)
    }
}

fn operation(letter: &u8) -> Operation {
    match letter {
        b'N' => Operation::None,
        b'T' => Operation::Transpose,
        _ => Operation::ConjugateTranspose,
    }
}

fn fill(letter: &u8) -> FillMode {
    if *letter == b'U' { FillMode::Upper } else { FillMode::Lower }
}

fn diagonal(letter: &u8) -> Diagonal {
    if *letter == b'U' { Diagonal::Unit } else { Diagonal::NonUnit }
}

fn side(letter: &u8) -> Side {
    if *letter == b'L' { Side::Left } else { Side::Right }
}

/// The pair as it is for `N` and `L`, and else swapped.
fn ordered<'a>(letter: &u8, first: &'a i32, second: &'a i32) -> [&'a i32; 2] {
    if b"NL".contains(letter) { [first, second] } else { [second, first] }
}

macro_rules! export {
    ($name:ident($($argument:ident: $kind:ty),*) $body:block) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $kind),*) {
            unsafe { $body }
        }
    };
    (gemv $t:ty: $name:ident) => {
        export!($name(trans: &u8, m: &i32, n: &i32, alpha: &$t, a: *mut $t, lda: &i32, x: *mut $t, incx: &i32, beta: &$t, y: *mut $t, incy: &i32) {
            let (a, [rows, columns]) = (Dense::new([m, n], a, lda), ordered(trans, m, n));
            let (x, y) = (Vector::new(columns, x, incx), Vector::new(rows, y, incy));
            GPU.gemv(*alpha, a.view().op(operation(trans)), x.view(), *beta, y.writable()).wait().unwrap();
            y.write_back();
        });
    };
    (ger $t:ty: $name:ident $call:ident) => {
        export!($name(m: &i32, n: &i32, alpha: &$t, x: *mut $t, incx: &i32, y: *mut $t, incy: &i32, a: *mut $t, lda: &i32) {
            let (x, y, a) = (Vector::new(m, x, incx), Vector::new(n, y, incy), Dense::new([m, n], a, lda));
            GPU.$call(*alpha, x.view(), y.view(), a.view().writable()).wait().unwrap();
            a.whole.write_back();
        });
    };
    (symv $t:ty: $name:ident $call:ident) => {
        export!($name(uplo: &u8, n: &i32, alpha: &$t, a: *mut $t, lda: &i32, x: *mut $t, incx: &i32, beta: &$t, y: *mut $t, incy: &i32) {
            let (a, x, y) = (Dense::new([n, n], a, lda), Vector::new(n, x, incx), Vector::new(n, y, incy));
            GPU.$call(fill(uplo), *alpha, a.view(), x.view(), *beta, y.writable()).wait().unwrap();
            y.write_back();
        });
    };
    (trmv $t:ty: $name:ident $call:ident) => {
        export!($name(uplo: &u8, trans: &u8, diag: &u8, n: &i32, a: *mut $t, lda: &i32, x: *mut $t, incx: &i32) {
            let (a, x) = (Dense::new([n, n], a, lda), Vector::new(n, x, incx));
            GPU.$call(fill(uplo), diagonal(diag), a.view().op(operation(trans)), x.writable()).wait().unwrap();
            x.write_back();
        });
    };
    (gemm $t:ty: $name:ident) => {
        export!($name(on_a: &u8, on_b: &u8, m: &i32, n: &i32, k: &i32, alpha: &$t, a: *mut $t, lda: &i32, b: *mut $t, ldb: &i32, beta: &$t, c: *mut $t, ldc: &i32) {
            let (a, b) = (Dense::new(ordered(on_a, m, k), a, lda), Dense::new(ordered(on_b, k, n), b, ldb));
            let (a, b, c) = (a.view().op(operation(on_a)), b.view().op(operation(on_b)), Dense::new([m, n], c, ldc));
            GPU.gemm(*alpha, a, b, *beta, c.view().writable()).wait().unwrap();
            c.whole.write_back();
        });
    };
    (symm $t:ty: $name:ident $call:ident) => {
        export!($name(at: &u8, uplo: &u8, m: &i32, n: &i32, alpha: &$t, a: *mut $t, lda: &i32, b: *mut $t, ldb: &i32, beta: &$t, c: *mut $t, ldc: &i32) {
            let a = Dense::new([ordered(at, m, n)[0]; 2], a, lda);
            let (b, c) = (Dense::new([m, n], b, ldb), Dense::new([m, n], c, ldc));
            GPU.$call(side(at), fill(uplo), *alpha, a.view(), b.view(), *beta, c.view().writable()).wait().unwrap();
            c.whole.write_back();
        });
    };
    (syrk $t:ty, $scalar:ty: $name:ident $call:ident) => {
        export!($name(uplo: &u8, trans: &u8, n: &i32, k: &i32, alpha: &$scalar, a: *mut $t, lda: &i32, beta: &$scalar, c: *mut $t, ldc: &i32) {
            let (a, c) = (Dense::new(ordered(trans, n, k), a, lda), Dense::new([n, n], c, ldc));
            GPU.$call(fill(uplo), *alpha, a.view().op(operation(trans)), *beta, c.view().writable()).wait().unwrap();
            c.whole.write_back();
        });
    };
    (trmm $t:ty: $name:ident $call:ident) => {
        export!($name(at: &u8, uplo: &u8, trans: &u8, diag: &u8, m: &i32, n: &i32, alpha: &$t, a: *mut $t, lda: &i32, b: *mut $t, ldb: &i32) {
            let (a, b) = (Dense::new([ordered(at, m, n)[0]; 2], a, lda), Dense::new([m, n], b, ldb));
            let a = a.view().op(operation(trans));
            GPU.$call(side(at), fill(uplo), diagonal(diag), *alpha, a, b.view().writable()).wait().unwrap();
            b.whole.write_back();
        });
    };
}

macro_rules! every_type {
    ($t:ty: $gemv:ident $ger:ident $hemv:ident $trmv:ident $trsv:ident $gemm:ident $symm:ident $syrk:ident $trmm:ident $trsm:ident) => {
        export!(gemv $t: $gemv);
        export!(ger $t: $ger ger);
        export!(symv $t: $hemv hemv);
        export!(trmv $t: $trmv trmv);
        export!(trmv $t: $trsv trsv);
        export!(gemm $t: $gemm);
        export!(symm $t: $symm symm);
        export!(syrk $t, $t: $syrk syrk);
        export!(trmm $t: $trmm trmm);
        export!(trmm $t: $trsm trsm);
    };
}

macro_rules! complex_type {
    ($t:ty, $real:ty: $gerc:ident $hemm:ident $herk:ident) => {
        export!(ger $t: $gerc gerc);
        export!(symm $t: $hemm hemm);
        export!(syrk $t, $real: $herk herk);
    };
}

/// The programs do not start without these, though they are told not to call them.
macro_rules! absent {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() {
            panic!("remgpu has no {}", stringify!($name));
        }
    )*};
}

every_type!(f32: sgemv_ sger_ ssymv_ strmv_ strsv_ sgemm_ ssymm_ ssyrk_ strmm_ strsm_);
every_type!(f64: dgemv_ dger_ dsymv_ dtrmv_ dtrsv_ dgemm_ dsymm_ dsyrk_ dtrmm_ dtrsm_);
every_type!(Complex32: cgemv_ cgeru_ chemv_ ctrmv_ ctrsv_ cgemm_ csymm_ csyrk_ ctrmm_ ctrsm_);
every_type!(Complex64: zgemv_ zgeru_ zhemv_ ztrmv_ ztrsv_ zgemm_ zsymm_ zsyrk_ ztrmm_ ztrsm_);
complex_type!(Complex32, f32: cgerc_ chemm_ cherk_);
complex_type!(Complex64, f64: zgerc_ zhemm_ zherk_);
absent!(sgbmv_ ssbmv_ sspmv_ sspr_ sspr2_ ssyr_ ssyr2_ stbmv_ stbsv_ stpmv_ stpsv_ ssyr2k_);
absent!(dgbmv_ dsbmv_ dspmv_ dspr_ dspr2_ dsyr_ dsyr2_ dtbmv_ dtbsv_ dtpmv_ dtpsv_ dsyr2k_);
absent!(cgbmv_ chbmv_ chpmv_ chpr_ chpr2_ cher_ cher2_ ctbmv_ ctbsv_ ctpmv_ ctpsv_ csyr2k_ cher2k_);
absent!(zgbmv_ zhbmv_ zhpmv_ zhpr_ zhpr2_ zher_ zher2_ ztbmv_ ztbsv_ ztpmv_ ztpsv_ zsyr2k_ zher2k_);

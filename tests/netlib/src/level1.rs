use remgpu_client::{Blocking, Complex32, Complex64, Float, View};

use crate::{GPU, Vector};

/// Exports `name(n, leading..., x, incx, [y, incy,] trailing...)`.
macro_rules! export {
    ($name:ident: $t:ty, ($($a:ident: $at:ty),*), [$($v:ident $inc:ident),*], ($($z:ident: $zt:ty),*) -> $out:ty, $call:expr $(, $written:ident)*) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(n: &i32, $($a: &$at,)* $($v: *mut $t, $inc: &i32,)* $($z: &$zt),*) -> $out {
            $(let $v = unsafe { Vector::new(n, $v, $inc) };)*
            let result = $call.wait().unwrap();
            $(unsafe { $written.write_back() };)*
            result
        }
    };
}

macro_rules! every_type {
    ($t:ty, $real:ty: $axpy:ident $copy:ident $swap:ident $scal:ident $dot:ident $nrm2:ident $asum:ident $iamax:ident) => {
        export!($axpy: $t, (a: $t), [x incx, y incy], () -> (), GPU.axpy(*a, x.view(), y.writable()), y);
        export!($copy: $t, (), [x incx, y incy], () -> (), GPU.copy(x.view(), y.writable()), y);
        export!($swap: $t, (), [x incx, y incy], () -> (), GPU.swap(x.writable(), y.writable()), x, y);
        export!($scal: $t, (a: $t), [x incx], () -> (), GPU.scal(*a, x.writable()), x);
        export!($dot: $t, (), [x incx, y incy], () -> $t, GPU.dot(x.view(), y.view()));
        export!($nrm2: $t, (), [x incx], () -> $real, GPU.nrm2(x.view()));
        export!($asum: $t, (), [x incx], () -> $real, GPU.asum(x.view()));
        export!($iamax: $t, (), [x incx], () -> i32, from_one(x.view()));
    };
}

macro_rules! real_type {
    ($t:ty: $rot:ident $rotm:ident $rotg:ident $rotmg:ident) => {
        export!($rot: $t, (), [x incx, y incy], (c: $t, s: $t) -> (), GPU.rot(x.writable(), y.writable(), *c, *s), x, y);
        export!($rotm: $t, (), [x incx, y incy], (param: [$t; 5]) -> (), GPU.rotm(x.writable(), y.writable(), *param), x, y);

        #[unsafe(no_mangle)]
        pub extern "C" fn $rotg(a: &mut $t, b: &mut $t, c: &mut $t, s: &mut $t) {
            let found = GPU.rotg(*a, *b).wait().unwrap();
            (*a, *b, *c, *s) = (found.r, found.z.unwrap(), found.c, found.s);
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $rotmg(d1: &mut $t, d2: &mut $t, x1: &mut $t, y1: &$t, param: &mut [$t; 5]) {
            let found = GPU.rotmg(*d1, *d2, *x1, *y1).wait().unwrap();
            (*d1, *d2, *x1, *param) = (found.d1, found.d2, found.x1, found.param);
        }
    };
}

macro_rules! complex_type {
    ($t:ty, $real:ty: $dotc:ident $scal_real:ident) => {
        export!($dotc: $t, (), [x incx, y incy], () -> $t, GPU.dotc(x.view(), y.view()));
        export!($scal_real: $t, (a: $real), [x incx], () -> (), GPU.scal_real(*a, x.writable()), x);
    };
}

every_type!(f32, f32: saxpy_ scopy_ sswap_ sscal_ sdot_ snrm2_ sasum_ isamax_);
every_type!(f64, f64: daxpy_ dcopy_ dswap_ dscal_ ddot_ dnrm2_ dasum_ idamax_);
every_type!(Complex32, f32: caxpy_ ccopy_ cswap_ cscal_ cdotu_ scnrm2_ scasum_ icamax_);
every_type!(Complex64, f64: zaxpy_ zcopy_ zswap_ zscal_ zdotu_ dznrm2_ dzasum_ izamax_);
real_type!(f32: srot_ srotm_ srotg_ srotmg_);
real_type!(f64: drot_ drotm_ drotg_ drotmg_);
complex_type!(Complex32, f32: cdotc_ csscal_);
complex_type!(Complex64, f64: zdotc_ zdscal_);
export!(dsdot_: f32, (), [x incx, y incy], () -> f64, widened_dot(0.0, &x, &y));
export!(sdsdot_: f32, (b: f32), [x incx, y incy], () -> f32, widened_dot(*b, &x, &y));

async fn from_one<T: Float>(x: View<'_, T>) -> remgpu_client::Result<i32> {
    Ok(GPU.iamax(x).await?.map_or(0, |index| i32::try_from(index + 1).unwrap()))
}

/// cuBLAS has no mixed-precision dot, but the programs call two: these are ddot on wider copies.
async fn widened_dot<T: Float>(
    start: f32,
    x: &Vector<f32>,
    y: &Vector<f32>,
) -> remgpu_client::Result<T> {
    let widen = async |vector: &Vector<f32>| {
        let wide: Vec<f64> =
            GPU.download(&vector.remote).await?.into_iter().map(f64::from).collect();
        GPU.upload(&wide).await
    };
    let (wide_x, wide_y) = (widen(x).await?, widen(y).await?);
    let sum = GPU.dot(wide_x.strided(0, x.n, x.stride), wide_y.strided(0, y.n, y.stride)).await?;
    Ok(T::from_parts(f64::from(start) + sum, 0.0))
}

//! `remgpu blas`: runs the routine and writes its result.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use remgpu_client::{Blocking, Buffer, Context, Float, Real, View};

use super::{Args, Family, Literal};
use crate::files::{self, Array, Stored};
use crate::progress;

/// The routines that only real types have, and then the rest.
pub(super) fn real<T: Stored + Real>(
    gpu: &Context,
    args: &Args,
    x: Array,
    y: Option<Array>,
) -> Result<()> {
    match args.family {
        Family::Rotm => {
            let param = args
                .param
                .iter()
                .map(|&value| T::from_number(value.into()))
                .collect::<Result<Vec<_>>>()?;
            let param = param
                .try_into()
                .map_err(|_| anyhow!("--param has five numbers: flag,h11,h21,h12,h22"))?;
            let on = Operands::<T>::upload(gpu, args, x, y)?;
            gpu.rotm(on.x().writable(), on.y().writable(), param).wait()?;
            on.write_both()
        }
        Family::Rotmg => {
            let [d1, d2, x1, y1] = exactly::<T, 4>(x, "d1, d2, x1 and y1")?;
            let found = gpu.rotmg(d1, d2, x1, y1).wait()?;
            write_list(args, &[&[found.d1, found.d2, found.x1][..], &found.param].concat())
        }
        _ => any::<T>(gpu, args, x, y),
    }
}

pub(super) fn any<T: Stored<Real: Stored>>(
    gpu: &Context,
    args: &Args,
    x: Array,
    y: Option<Array>,
) -> Result<()> {
    if args.family == Family::Rotg {
        let [a, b] = exactly::<T, 2>(x, "a and b")?;
        let found = gpu.rotg(a, b).wait()?;
        let widen = |real: T::Real| T::from_parts(real.into(), 0.0);
        let list = [found.r].into_iter().chain(found.z.map(widen)).chain([widen(found.c), found.s]);
        return write_list(args, &list.collect::<Vec<_>>());
    }
    if args.family.is_product() {
        return super::product::run::<T>(gpu, args, x, y.context("a second file is missing")?);
    }
    let on = Operands::<T>::upload(gpu, args, x, y)?;
    let (x, y) = (on.x(), on.y());
    let index =
        |index: Option<usize>| write_number(args, index.map_or(0.0, |index| (index + 1) as f64));
    match args.family {
        Family::Dot => return write_number(args, gpu.dot(x, y).wait()?),
        Family::Dotc => return write_number(args, gpu.dotc(x, y).wait()?),
        Family::Nrm2 => return write_number(args, gpu.nrm2(x).wait()?),
        Family::Asum => return write_number(args, gpu.asum(x).wait()?),
        Family::Iamax => return index(gpu.iamax(x).wait()?),
        Family::Iamin => return index(gpu.iamin(x).wait()?),
        Family::Axpy => gpu.axpy(value::<T>(args.alpha)?, x, y.writable()).wait()?,
        Family::Multiply => {
            return gpu.multiply_in_place(x.writable(), y).wait().map(|()| on.write_first())?;
        }
        Family::Divide => {
            return gpu.divide_in_place(x.writable(), y).wait().map(|()| on.write_first())?;
        }
        Family::Copy => gpu.copy(x, y.writable()).wait()?,
        Family::Swap => gpu.swap(x.writable(), y.writable()).wait()?,
        Family::Scal if is_complex(args.alpha) => {
            gpu.scal(value::<T>(args.alpha)?, x.writable()).wait()?
        }
        Family::Scal => gpu.scal_real(value::<T::Real>(args.alpha)?, x.writable()).wait()?,
        Family::Rot => {
            let (x, y, c) = (
                x.writable(),
                y.writable(),
                value::<T::Real>(args.cos.map(|c| (c.into(), false)))?,
            );
            match is_complex(args.sin) {
                true => gpu.rot(x, y, c, value::<T>(args.sin)?).wait()?,
                false => gpu.rot_real(x, y, c, value::<T::Real>(args.sin)?).wait()?,
            }
        }
        _ => bail!("this routine takes real numbers only"),
    }
    if matches!(args.family, Family::Swap | Family::Rot) {
        on.write_both()
    } else {
        on.write_last()
    }
}

fn is_complex(literal: Option<Literal>) -> bool {
    literal.is_some_and(|(_, is_complex)| is_complex)
}

fn value<T: Stored>(literal: Option<Literal>) -> Result<T> {
    T::from_number(literal.context("a coefficient is missing")?.0)
}

fn exactly<T: Stored, const N: usize>(array: Array, names: &str) -> Result<[T; N]> {
    let found = |values: Vec<T>| anyhow!("X must hold {names}, but has {} numbers", values.len());
    array.into_vec()?.try_into().map_err(found)
}

fn write_number<T: Stored>(args: &Args, number: T) -> Result<()> {
    files::write(args.out.as_deref(), &[number], &[], 1)
}

fn write_list<T: Stored>(args: &Args, numbers: &[T]) -> Result<()> {
    files::write(args.out.as_deref(), numbers, &[numbers.len() as u64], 1)
}

struct Operands<'a, T: Float> {
    gpu: &'a Context,
    args: &'a Args,
    n: usize,
    x: Buffer<T>,
    y: Option<Buffer<T>>,
    first_shape: Vec<u64>,
    /// Of Y, or of X where there is no Y.
    last_shape: Vec<u64>,
}

impl<'a, T: Stored> Operands<'a, T> {
    fn upload(gpu: &'a Context, args: &'a Args, x: Array, y: Option<Array>) -> Result<Self> {
        let upload = |name: &str, array: Array| -> Result<Buffer<T>> {
            let values = array.into_vec::<T>().with_context(|| name.to_owned())?;
            Ok(progress::upload(gpu, name, &values, &[values.len()])?)
        };
        let first_shape = x.shape.clone();
        let mut last_shape = y.as_ref().unwrap_or(&x).shape.clone();
        let (x, mut y) = (upload("X", x)?, y.map(|y| upload("Y", y)).transpose()?);

        let reach = |buffer: &Buffer<T>, stride: isize| {
            (stride != 0).then(|| buffer.len().div_ceil(stride.unsigned_abs()))
        };
        let n = match (args.n, reach(&x, args.incx), y.as_ref().and_then(|y| reach(y, args.incy))) {
            (None, Some(x), Some(y)) if x != y => {
                bail!("X has {x} elements and Y has {y}; give -n to use part of one")
            }
            (n, x, y) => n.or(x).or(y).context("give -n, since a stride of 0 has no end")?,
        };
        if args.family == Family::Copy && y.is_none() {
            let len = n
                .checked_sub(1)
                .map_or(0, |last| last.saturating_mul(args.incy.unsigned_abs()).saturating_add(1));
            y = Some(gpu.zeros(len).wait()?);
            if len != x.len() {
                last_shape = vec![len as u64];
            }
        }
        Ok(Self { gpu, args, n, x, y, first_shape, last_shape })
    }

    fn last(&self) -> &Buffer<T> {
        self.y.as_ref().unwrap_or(&self.x)
    }

    fn x(&self) -> View<'_, T> {
        self.x.strided(0, self.n, self.args.incx)
    }

    fn y(&self) -> View<'_, T> {
        self.last().strided(0, self.n, self.args.incy)
    }

    fn download(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        Ok(progress::showing(self.gpu, "downloading", buffer.len() * size_of::<T>())
            .download(buffer)
            .wait()?)
    }

    fn write_first(&self) -> Result<()> {
        files::write(self.args.out.as_deref(), &self.download(&self.x)?, &self.first_shape, 1)
    }

    fn write_last(&self) -> Result<()> {
        files::write(self.args.out.as_deref(), &self.download(self.last())?, &self.last_shape, 1)
    }

    /// Two columns: x and y.
    fn write_both(&self) -> Result<()> {
        let (x, y) = (self.download(&self.x)?, self.download(self.last())?);
        ensure!(
            x.len() == y.len(),
            "X and Y are written side by side, so they must be of one length"
        );
        let rows: Vec<_> = x.iter().zip(&y).flat_map(|(&x, &y)| [x, y]).collect();
        files::write(self.args.out.as_deref(), &rows, &[x.len() as u64, 2], 2)
    }
}

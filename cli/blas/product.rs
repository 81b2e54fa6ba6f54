//! `remgpu blas gemm` and `gemv`.

use anyhow::{Context as _, Result, bail, ensure};
use remgpu_client::{Blocking, Context, Operation};

use super::{Args, Family, Literal};
use crate::files::{self, Array, Stored};
use crate::progress;

/// BLAS's letters.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Letter {
    /// As it is
    N,
    /// Transposed
    T,
    /// Transposed and conjugated
    #[value(alias = "h")]
    C,
}

#[derive(clap::Args)]
#[group(id = "product")]
pub(super) struct Options {
    /// For gemm and gemv: how to use the first matrix
    #[arg(long, value_name = "OP", ignore_case = true)]
    op_a: Option<Letter>,
    /// For gemm: how to use the second matrix
    #[arg(long, value_name = "OP", ignore_case = true)]
    op_b: Option<Letter>,
    /// For gemm and gemv: an array to add to the product
    #[arg(long, value_name = "FILE")]
    add: Option<std::path::PathBuf>,
    /// What to multiply that array by [default: 1]
    #[arg(long, value_name = "B", requires = "add", allow_hyphen_values = true, value_parser = super::literal)]
    beta: Option<Literal>,
}

impl Options {
    pub fn check(&self, family: Family, name: &str) -> Result<()> {
        for (option, is_given, is_taken) in [
            ("--op-a", self.op_a.is_some(), family.is_product()),
            ("--op-b", self.op_b.is_some(), family == Family::Gemm),
            ("--add", self.add.is_some(), family.is_product()),
        ] {
            ensure!(is_taken || !is_given, "{name} does not take {option}");
        }
        Ok(())
    }
}

fn operation(letter: Option<Letter>) -> Operation {
    match letter {
        None | Some(Letter::N) => Operation::None,
        Some(Letter::T) => Operation::Transpose,
        Some(Letter::C) => Operation::ConjugateTranspose,
    }
}

pub(super) fn run<T: Stored>(gpu: &Context, args: &Args, a: Array, b: Array) -> Result<()> {
    let (options, is_gemm) = (&args.product, args.family == Family::Gemm);
    let upload = |name: &str, array: Array, shape: Vec<usize>| {
        let values = array.into_vec::<T>().with_context(|| name.to_owned())?;
        anyhow::Ok(progress::upload(gpu, name, &values, &shape)?)
    };
    let (a_shape, b_shape) = (extents("A", &a, true)?, extents("B", &b, is_gemm)?);
    let (a, b) = (upload("A", a, a_shape)?, upload("B", b, b_shape)?);
    let (left, right) =
        (a.matrix().op(operation(options.op_a)), b.matrix().op(operation(options.op_b)));

    let mut shape = [&a, &b]
        .into_iter()
        .map(|of| &of.shape()[..of.shape().len().max(2) - 2])
        .max_by_key(|batch| (!batch.is_empty(), *batch != [1]))
        .unwrap_or(&[])
        .to_vec();
    shape.push(left.shape()[0]);
    shape.extend(is_gemm.then_some(right.shape()[1]));
    let mut c = match &options.add {
        None => gpu.zeros_shaped(&shape).wait()?,
        Some(path) => {
            let added = if is_gemm {
                files::read_matrix(path, &args.text)
            } else {
                files::read(path, None, &args.text)
            }?;
            let found = extents("the array to add", &added, is_gemm)?;
            ensure!(
                found == shape,
                "the product's shape is {shape:?}, and the array to add has {found:?}"
            );
            upload("the array to add", added, found)?
        }
    };

    let value =
        |literal: Option<Literal>| T::from_number(literal.map_or(1.0.into(), |literal| literal.0));
    let beta = if options.add.is_some() { value(options.beta)? } else { T::from_parts(0.0, 0.0) };
    match is_gemm {
        true => gpu.gemm(value(args.alpha)?, left, right, beta, &mut c).wait()?,
        false => gpu.gemv(value(args.alpha)?, left, &b, beta, &mut c).wait()?,
    }
    let values =
        progress::showing(gpu, "downloading", c.len() * size_of::<T>()).download(&c).wait()?;
    let per_line = if is_gemm { right.shape()[1].max(1) } else { 1 };
    let shape: Vec<_> = shape.into_iter().map(|extent| extent as u64).collect();
    files::write(args.out.as_deref(), &values, &shape, per_line)
}

/// The shape of a matrix or a batch of them, or the length of a vector.
fn extents(name: &str, array: &Array, is_matrix: bool) -> Result<Vec<usize>> {
    let shape =
        array.shape.iter().map(|&extent| extent.try_into()).collect::<Result<Vec<usize>, _>>()?;
    match (is_matrix, &shape[..]) {
        (true, [_, _] | [_, _, _]) => Ok(shape),
        (false, &[len] | &[len, 1] | &[1, len]) => Ok(vec![len]),
        (true, _) => {
            bail!("{name} must be a matrix or a batch of them, but its shape is {shape:?}")
        }
        (false, _) => bail!("{name} must be a vector, but its shape is {shape:?}"),
    }
}

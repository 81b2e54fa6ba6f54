//! `remgpu blas`: reads the operands, and checks that the options fit the routine.

mod compute;
mod product;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use remgpu_client::{Complex32, Complex64};

use crate::files::{self, Array, Column, Decimal, Dtype, TextOptions, number};
use crate::output::word;
use crate::target::{DeviceArgs, Target};

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
enum Family {
    Axpy,
    Copy,
    Swap,
    Scal,
    #[value(alias = "dotu")]
    Dot,
    Dotc,
    Nrm2,
    Asum,
    Iamax,
    Iamin,
    Rot,
    Rotg,
    Rotm,
    Rotmg,
    Multiply,
    Divide,
    Gemv,
    Gemm,
}

impl Family {
    fn is_product(self) -> bool {
        matches!(self, Self::Gemv | Self::Gemm)
    }
}

/// A literal, and whether it was written with an imaginary part.
type Literal = (Complex64, bool);

#[derive(clap::Args)]
pub struct Args {
    family: Family,
    /// A .npy or text file, or - for stdin. For rotg it holds a and b; for rotmg d1, d2, x1 and y1;
    /// for gemm and gemv the matrix A
    x: PathBuf,
    y: Option<PathBuf>,
    /// For axpy, scal, gemm and gemv: a number such as 2.5 or 1+2j
    #[arg(long, value_name = "A", allow_hyphen_values = true, value_parser = literal)]
    alpha: Option<Literal>,
    /// For rot: the cosine
    #[arg(long, value_name = "C", allow_hyphen_values = true)]
    cos: Option<f64>,
    /// For rot: the sine
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = literal)]
    sin: Option<Literal>,
    /// For rotm: flag,h11,h21,h12,h22
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_delimiter = ',')]
    param: Vec<f64>,
    /// How many elements to use [default: all that the strides reach]
    #[arg(short)]
    n: Option<usize>,
    /// The stride of X
    #[arg(long, value_name = "I", default_value_t = 1, allow_negative_numbers = true)]
    incx: isize,
    /// The stride of Y
    #[arg(long, value_name = "I", default_value_t = 1, allow_negative_numbers = true)]
    incy: isize,
    /// The type to compute in [default: a .npy file's own, else float64]
    #[arg(long, value_name = "T")]
    dtype: Option<Dtype>,
    /// A table's column, by name or by number from 1. Give it twice for X and then Y
    #[arg(long, value_name = "C")]
    column: Vec<String>,
    /// Write the result here: as .npy if the name ends so, else as text
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    product: product::Options,
    #[command(flatten)]
    text: TextOptions,
    #[command(flatten)]
    device: DeviceArgs,
}

fn literal(text: &str) -> Result<Literal, &'static str> {
    let parsed = number::parse(text, Decimal::Point).filter(|_| !text.contains(','));
    parsed.ok_or("give a number such as 2.5, -1e-3 or 1+2j")
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    args.check()?;
    let column = |index: usize| {
        let is_shared = args.column.len() == 1 && args.y.is_some();
        args.column.get(index).or(args.column.first()).map(|label| Column { label, is_shared })
    };
    let read = |path, index, is_matrix| match is_matrix {
        true => files::read_matrix(path, &args.text),
        false => files::read(path, column(index), &args.text),
    };
    let x = read(&args.x, 0, args.family.is_product())?;
    let y = args.y.as_ref().map(|path| read(path, 1, args.family == Family::Gemm)).transpose()?;
    let compute = match args.dtype.map_or_else(|| common_type(&x, y.as_ref()), Ok)? {
        Dtype::Float32 => compute::real::<f32>,
        Dtype::Float64 => compute::real::<f64>,
        Dtype::Complex64 => compute::any::<Complex32>,
        Dtype::Complex128 => compute::any::<Complex64>,
    };
    args.device.with_context(server, |gpu| compute(gpu, &args, x, y))
}

impl Args {
    /// An option that would be ignored is more likely a mistake than a wish.
    fn check(&self) -> Result<()> {
        use Family::*;
        let (family, name) = (self.family, word(self.family));
        let takes_y = matches!(
            family,
            Axpy | Swap | Dot | Dotc | Rot | Rotm | Multiply | Divide | Gemv | Gemm
        ) || family == Copy && self.y.is_some();
        for (option, is_given, is_needed) in [
            ("a second file, Y", self.y.is_some(), takes_y),
            (
                "--alpha",
                self.alpha.is_some(),
                matches!(family, Axpy | Scal) || family.is_product() && self.alpha.is_some(),
            ),
            ("--cos", self.cos.is_some(), family == Rot),
            ("--sin", self.sin.is_some(), family == Rot),
            ("--param", !self.param.is_empty(), family == Rotm),
        ] {
            ensure!(is_given || !is_needed, "{name} needs {option}");
            ensure!(is_needed || !is_given, "{name} does not take {option}");
        }
        self.product.check(family, &name)?;
        ensure!(self.column.is_empty() || family != Gemm, "gemm does not take --column");
        ensure!(
            self.incy == 1 || takes_y && !family.is_product() || family == Copy,
            "{name} does not take --incy"
        );
        let is_strided = self.n.is_some() || self.incx != 1;
        ensure!(
            !is_strided || !matches!(family, Rotg | Rotmg | Gemv | Gemm),
            "{name} does not take -n or --incx"
        );
        ensure!(
            self.column.len() <= 1 + usize::from(takes_y),
            "give --column at most once for each file"
        );
        Ok(())
    }
}

fn common_type(x: &Array, y: Option<&Array>) -> Result<Dtype> {
    let y = y.unwrap_or(x);
    match (x.is_typed, y.is_typed) {
        (true, true) if x.dtype != y.dtype => {
            bail!(
                "X is {} and Y is {}; choose the type to compute in with --dtype",
                x.dtype.name(),
                y.dtype.name()
            )
        }
        (true, _) => Ok(x.dtype),
        (_, true) => Ok(y.dtype),
        _ => Ok(if x.dtype.is_complex() { x.dtype } else { y.dtype }),
    }
}

//! gemm, with its batches and its mixed precisions.

use super::call::{CallBuilder, is_literal};
use super::matrix::{LARGEST_EXTENT, ResolvedMatrix};
use super::{Matrix, MatrixRoutines, needs_one_layout, require_shape, shape_text};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::op::check::operands::Access::{Read, Write};
use crate::op::{Op, Scalar};
use crate::task::dense::{Compute, Family, Mixed, Operand, Transform};

const DEFAULT_ALGORITHM: i32 = -1;

/// What a gemm is besides its operands. Each `None` is the default.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct GemmOptions {
    pub transforms: [Transform; 2],
    pub batch_count: Option<u64>,
    pub compute: Option<Compute>,
    pub algorithm: Option<i32>,
}

/// What cuBLAS can compute in for these types. The first keeps full precision.
fn compute_types(input: DataType, output: DataType) -> &'static [Compute] {
    use DataType::*;
    match (input, output) {
        (Float32, Float32) | (Complex64, Complex64) => {
            &[Compute::Float32, Compute::FastTf32, Compute::FastFloat16, Compute::FastBfloat16]
        }
        (Float64, Float64) | (Complex128, Complex128) => &[Compute::Float64],
        (Float16, Float16) => &[Compute::Float32, Compute::Float16],
        (Bfloat16, Bfloat16) | (Float16 | Bfloat16 | Int8, Float32) => &[Compute::Float32],
        (Int8, Int32) => &[Compute::Int32],
        _ => &[],
    }
}

impl MatrixRoutines<'_> {
    #[allow(missing_docs)]
    pub fn gemm(
        self,
        options: GemmOptions,
        [alpha, beta]: [Scalar<'_>; 2],
        [a, b, c]: [Matrix<'_>; 3],
    ) -> Result<Op> {
        let input = a.buffer.data_type();
        let output = c.buffer.data_type();
        let mut call = CallBuilder::new(self, output)?;
        let mixed = self.mixed(input, output, options)?;
        let whole_batch =
            if let (None, &[count, _, _]) = (c.shape, c.buffer.shape()) { count } else { 1 };
        let batches = options.batch_count.unwrap_or(whole_batch);
        let limit = LARGEST_EXTENT;
        if batches > limit {
            let requested = batches;
            return Err(error!(
                LimitExceeded,
                "a batch has at most {limit} matrices, not {requested}", limit, requested
            ));
        }

        let a = a.resolve("a")?;
        let b = b.resolve("b")?;
        let c = c.resolve("c")?;
        let [rows, k] = options.transforms[0].apply(a.shape);
        let right = options.transforms[1].apply(b.shape);
        require_shape("op(b)", right, [k, right[1]], || {
            format!("op(a) is {}", shape_text([rows, k]))
        })?;
        require_shape("c", c.shape, [rows, right[1]], || {
            format!("op(a) is {} and op(b) is {}", shape_text([rows, k]), shape_text(right))
        })?;
        c.check_apart(batches)?;

        let mut stored = |matrix: &ResolvedMatrix<'_>, transform: Transform| -> Result<_> {
            let transform =
                transform.for_type(input).flipped_if(matrix.is_row_major != c.is_row_major);
            Ok((
                transform.ok_or_else(|| needs_one_layout(matrix.name, "c"))?,
                call.batch(matrix, batches, input, Read)?,
            ))
        };
        let mut both: [(Transform, Operand); 2] =
            [stored(&a, options.transforms[0])?, stored(&b, options.transforms[1])?];
        let inputs_in_order = both.map(|(_, operand)| operand);
        let [m, n] = c.stored_shape();
        if c.is_row_major {
            both.reverse();
        }
        let c = call.batch(&c, batches, output, Write)?;
        let scalars = call.scalars([alpha, beta], mixed.map_or(output, |mixed| mixed.scale))?;
        let family =
            Family::Gemm { transforms: both.map(|(transform, _)| transform), batches, mixed };
        let adds_nothing = k == 0 || is_literal(alpha, 0.0);
        if [m, n, batches].contains(&0) || adds_nothing && is_literal(beta, 1.0) {
            return Ok(call.skip());
        }
        if adds_nothing {
            return Ok(call.finish_scaling(family, [m, n], scalars, c));
        }
        if input == DataType::Int8 && call.library().needs_aligned_int8 {
            ["a", "b"].into_iter().zip(inputs_in_order).try_for_each(check_int8_alignment)?;
        }
        Ok(call.finish(family, [m, n, k], scalars, both.map(|(_, operand)| operand), c))
    }

    /// `None` for what plain gemm does.
    fn mixed(
        self,
        input: DataType,
        output: DataType,
        options: GemmOptions,
    ) -> Result<Option<Mixed>> {
        let offered = compute_types(input, output);
        let Some(compute) = options
            .compute
            .or(offered.first().copied())
            .filter(|compute| offered.contains(compute))
        else {
            return Err(match options.compute.filter(|_| !offered.is_empty()) {
                Some(asked) => error!(
                    TypeMismatch,
                    "{input} times {input} into {output} computes in one of {offered:?}, not {asked:?}",
                    input,
                    output
                ),
                None => error!(
                    TypeMismatch,
                    "gemm does not take {input} into {output}: a, b and c have one floating type, or float16, bfloat16 or int8 goes into float32, or int8 into int32",
                    input,
                    output,
                ),
            });
        };
        let algorithm = options.algorithm.unwrap_or(DEFAULT_ALGORITHM);
        if !matches!(algorithm, -1..=23 | 99..=115) {
            return Err(error!(
                InvalidValue,
                "the algorithm is from -1 to 23 or from 99 to 115, not {algorithm}", algorithm
            ));
        }
        // Full precision satisfies any wish for less, so most libraries ignore the options.
        let has_options = options.compute.is_some() || options.algorithm.is_some();
        if DataType::BLAS.contains(&input)
            && !(has_options && self.device.capabilities.matrices.has_gemm_options)
        {
            return Ok(None);
        }
        if !self.device.has_mixed_precision {
            let feature = "blas.gemm_ex";
            return Err(error!(Unsupported, "this device has no gemm for {input}", feature));
        }
        let scale = match compute {
            Compute::Float16 => DataType::Float16,
            Compute::Int32 => DataType::Int32,
            _ if DataType::BLAS.contains(&output) => output,
            _ => DataType::Float32,
        };
        Ok(Some(Mixed { input, scale, compute, algorithm }))
    }
}

fn check_int8_alignment(
    (operand, Operand { at, step, batch_stride }): (&str, Operand),
) -> Result<()> {
    if [at.offset, step.unsigned_abs(), batch_stride]
        .iter()
        .all(|elements| elements.is_multiple_of(4))
    {
        return Ok(());
    }
    let offset = at.offset;
    Err(error!(
        InvalidValue,
        "for int8, cuBLAS needs multiples of 4, and {operand} has offset {offset}, leading dimension {step} and batch stride {batch_stride}",
        operand,
    ))
}

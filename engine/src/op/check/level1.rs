//! The vector routines of Level 1.

use smallvec::SmallVec;

use super::operands::{Access, Operands, are_identical};
use super::{Action, Element, Op, Scalar, Vector};
use crate::data_type::{DataType, Number};
use crate::error::{Result, error};
use crate::task::{Coefficient, Level1, MemoryRef, Routine, Strided, Task, to_usize};

/// The largest n where stride 0 makes the loop sequential, or leaves no buffer to bound it.
pub const MAX_ZERO_STRIDE_LENGTH: u64 = 1 << 20;

/// The reductions of one vector.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Reduce {
    Nrm2,
    Asum,
    Iamax,
    Iamin,
}

/// In all of these, a missing `n` is as many elements as the vectors reach, and a reduction
/// without a `result` returns it by value.
#[allow(missing_docs)]
impl Op {
    pub fn axpy(n: Option<u64>, alpha: Scalar<'_>, x: Vector<'_>, y: Vector<'_>) -> Result<Self> {
        check(Routine::Axpy, n, &[x, y], &[("alpha", alpha)], None)
    }

    pub fn copy(n: Option<u64>, x: Vector<'_>, y: Vector<'_>) -> Result<Self> {
        check(Routine::Copy, n, &[x, y], &[], None)
    }

    pub fn swap(n: Option<u64>, x: Vector<'_>, y: Vector<'_>) -> Result<Self> {
        check(Routine::Swap, n, &[x, y], &[], None)
    }

    pub fn scal(n: Option<u64>, alpha: Scalar<'_>, x: Vector<'_>) -> Result<Self> {
        let real = x.buffer.data_type().is_complex() && !alpha.is_complex();
        check(Routine::Scal { real }, n, &[x], &[("alpha", alpha)], None)
    }

    /// `result` may be the very same vector as x or y.
    pub fn multiply(n: Option<u64>, vectors: [Vector<'_>; 2], result: Vector<'_>) -> Result<Self> {
        combine([Routine::Multiply; 2], n, vectors, result)
    }

    /// As [`Op::multiply`].
    pub fn divide(n: Option<u64>, vectors: [Vector<'_>; 2], result: Vector<'_>) -> Result<Self> {
        combine(
            [Routine::Divide { reversed: false }, Routine::Divide { reversed: true }],
            n,
            vectors,
            result,
        )
    }

    pub fn rot(n: Option<u64>, [x, y]: [Vector<'_>; 2], [c, s]: [Scalar<'_>; 2]) -> Result<Self> {
        if matches!(c, Scalar::Device(_)) != matches!(s, Scalar::Device(_)) {
            return Err(error!(InvalidValue, "c and s must both be literals or both be elements"));
        }
        let real = x.buffer.data_type().is_complex() && !s.is_complex();
        check(Routine::Rot { real }, n, &[x, y], &[("c", c), ("s", s)], None)
    }

    /// `param` is flag, h11, h21, h12, h22.
    pub fn rotm(n: Option<u64>, vectors: [Vector<'_>; 2], param: [f64; 5]) -> Result<Self> {
        let flag = param[0];
        if ![-2.0, -1.0, 0.0, 1.0].contains(&flag) {
            return Err(error!(InvalidValue, "rotm's flag is -2, -1, 0 or 1, not {flag}", flag));
        }
        let param = param.map(|real| ("param", Scalar::Literal(Number { real, imag: None })));
        check(Routine::Rotm, n, &vectors, &param, None)
    }

    /// `param` is the first of five adjacent elements.
    pub fn rotm_from(n: Option<u64>, vectors: [Vector<'_>; 2], param: Element<'_>) -> Result<Self> {
        let param = [0, 1, 2, 3, 4].map(|index| {
            let offset = param.offset.saturating_add(index);
            ("param", Scalar::Device(Element { offset, ..param }))
        });
        check(Routine::Rotm, n, &vectors, &param, None)
    }

    pub fn dot(
        n: Option<u64>,
        [x, y]: [Vector<'_>; 2],
        conjugate: bool,
        result: Option<Element<'_>>,
    ) -> Result<Self> {
        let conjugate = conjugate && x.buffer.data_type().is_complex();
        check(Routine::Dot { conjugate }, n, &[x, y], &[], result)
    }

    pub fn reduce(
        reduce: Reduce,
        n: Option<u64>,
        x: Vector<'_>,
        result: Option<Element<'_>>,
    ) -> Result<Self> {
        let routine = match reduce {
            Reduce::Nrm2 => Routine::Nrm2,
            Reduce::Asum => Routine::Asum,
            Reduce::Iamax => Routine::Iamax,
            Reduce::Iamin => Routine::Iamin,
        };
        check(routine, n, &[x], &[], result)
    }
}

/// The routines work in place: the first on a result that starts as x, the second as y.
fn combine(
    [from_x, from_y]: [Routine; 2],
    n: Option<u64>,
    [x, y]: [Vector<'_>; 2],
    result: Vector<'_>,
) -> Result<Op> {
    let n = match n {
        Some(n) => n,
        None => common_reach(&[x, y]).and_then(|_| common_reach(&[x, result]))?,
    };
    let mut operands = Operands::on_device();
    for (name, input) in [("x", x), ("y", y)] {
        if !are_identical(input, result, n) {
            operands.claim(name, input, n, result.buffer.data_type(), Access::Read)?;
        }
    }
    operands.claim("result", result, n, result.buffer.data_type(), Access::Write)?;
    if result.stride == 0 && n > 1 {
        return Err(error!(InvalidValue, "the result cannot have stride 0"));
    }
    let starts_as_y = are_identical(y, result, n);
    let (start, other, routine) = if starts_as_y { (y, x, from_y) } else { (x, y, from_x) };
    // Even where it has nothing to do, the copy checks that operand against its own buffer.
    let copy = Op::copy(Some(n), start, result)?;
    let in_place = check(routine, Some(n), &[other, result], &[], None)?;
    if are_identical(start, result, n) {
        Ok(in_place)
    } else {
        Ok(Op::in_turn(vec![copy, in_place]))
    }
}

fn check(
    routine: Routine,
    n: Option<u64>,
    vectors: &[Vector<'_>],
    scalars: &[(&'static str, Scalar<'_>)],
    result: Option<Element<'_>>,
) -> Result<Op> {
    let data_type = vectors[0].buffer.data_type();
    require_blas_type(data_type, routine == Routine::Rotm)?;
    let n = n.map_or_else(|| common_reach(vectors), Ok)?;

    let mut operands = Operands::on_device();
    let is_one_vector = routine.may_alias() && are_identical(vectors[0], vectors[1], n);
    let mut strided = SmallVec::<[Strided; 2]>::new();
    for ((name, &vector), &written) in ["x", "y"].into_iter().zip(vectors).zip(routine.writes()) {
        let access = if written || is_one_vector { Access::Write } else { Access::Read };
        let lowest = if is_one_vector && !strided.is_empty() {
            operands.claim_again(name, vector, n, data_type)?
        } else {
            operands.claim(name, vector, n, data_type, access)?
        };
        // No buffer bounds the stride of a single element, and a backend might multiply by it.
        strided.push(Strided { lowest, stride: if n == 1 { 1 } else { vector.stride } });
    }
    let coefficients = scalars
        .iter()
        .zip(routine.coefficients(data_type))
        .map(|(&(name, scalar), data_type)| operands.coefficient(name, scalar, data_type))
        .collect::<Result<SmallVec<[Coefficient; 2]>>>()?;
    let result_type = routine.result(data_type);
    let result = result.zip(result_type).map(|(to, kind)| claim_result(&mut operands, to, kind));
    let result = result.transpose()?;

    let does_nothing = n == 0
        || (routine.needs_positive_stride() && vectors[0].stride <= 0)
        || (is_one_vector && matches!(routine, Routine::Copy | Routine::Swap));
    let action = match (does_nothing, result.zip(result_type)) {
        (true, None) => Action::Nothing,
        (true, Some((to, kind))) => {
            Action::Run(Task::Write { to, data: vec![0; to_usize(kind.size())] })
        }
        (false, _) => {
            let task = Level1 { routine, data_type, n, vectors: strided, coefficients, result };
            limit_zero_strides(&task)?;
            Action::Run(Task::Level1(task))
        }
    };
    let op = operands.into_op(action);
    Ok(match result_type {
        Some(result_type) if result.is_none() => op.answering(result_type, 1),
        _ => op,
    })
}

pub(super) fn require_blas_type(found: DataType, real_only: bool) -> Result<()> {
    if DataType::BLAS.contains(&found) && !(real_only && found.is_complex()) {
        return Ok(());
    }
    let expected =
        if real_only { "float32 or float64" } else { "float32, float64, complex64 or complex128" };
    Err(error!(TypeMismatch, "this routine takes {expected}, not {found}", expected, found))
}

fn common_reach(vectors: &[Vector<'_>]) -> Result<u64> {
    let mut reaches = vectors.iter().filter_map(|vector| vector.reach());
    match (reaches.next(), reaches.next()) {
        (Some(x_length), Some(y_length)) if x_length != y_length => Err(error!(
            LengthMismatch,
            "x has {x_length} elements and y has {y_length}: give n to use part of one",
            x_length,
            y_length,
        )),
        (Some(n), _) => Ok(n),
        (None, _) => {
            let field = "n";
            Err(error!(MissingField, "n is required where every stride is 0", field))
        }
    }
}

fn claim_result(
    operands: &mut Operands,
    to: Element<'_>,
    data_type: DataType,
) -> Result<MemoryRef> {
    let data_type = match (data_type, to.buffer.data_type()) {
        (DataType::Uint64, DataType::Int64) => DataType::Int64,
        _ => data_type,
    };
    operands.claim("result", to.onwards(), 1, data_type, Access::Write)
}

fn limit_zero_strides(task: &Level1) -> Result<()> {
    let n = task.n;
    let limit = MAX_ZERO_STRIDE_LENGTH;
    if n > limit && (task.is_sequential() || task.vectors.iter().all(|v| v.stride == 0)) {
        return Err(error!(
            LimitExceeded,
            "with stride 0, n is at most {limit}, not {n}", n, limit
        ));
    }
    Ok(())
}

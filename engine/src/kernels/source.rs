//! Assembles a program: definitions that describe it, then the fixed C text in `c/`.

#![deny(clippy::wildcard_enum_match_arm)]

use std::ffi::CStr;

use enum_iterator::Sequence;

use super::fused::element_wise;
use super::launch::PACK_BYTES;
use super::triangular::TriangularKernel;
use super::whole_loop::{FIRST_CALCULATION, MOST_BLOCKS};
use super::{Geometry, NORM_EXPONENTS_F32, NORM_EXPONENTS_F64};
use crate::data_type::DataType;
use crate::task::{Calculation, Fused, Givens, Operator, Routine, WholeLoop};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    Cuda,
    OpenCl,
}

/// A kernel within a program.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Entry {
    Main,
    /// Merges the partial results of a reduction's blocks.
    Merge,
}

impl Entry {
    pub fn name(self) -> &'static CStr {
        match self {
            Self::Main => c"run",
            Self::Merge => c"merge_partials",
        }
    }
}

/// What is compiled as one unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Sequence)]
pub(crate) enum GeneratedProgram {
    Routine(Routine, DataType),
    /// Any element-wise steps, and then this reduction.
    Fused(Option<Routine>, DataType),
    Calculate(DataType),
    /// For CUDA: a loop's test, after any calculations of this type.
    Repeat(Option<DataType>),
    /// For CUDA: all iterations of a small graph.
    WholeLoop(DataType),
    Givens(Givens, DataType),
    /// For OpenCL, whose library cannot be left to handle a scalar of 0.
    ScaleMatrix(DataType),
    /// For OpenCL, whose library's triangular routines do not behave as BLAS's.
    Triangular(TriangularKernel, DataType),
}

impl GeneratedProgram {
    /// Those that every backend needs.
    pub fn all() -> Vec<Self> {
        enum_iterator::all::<Self>().filter(Self::is_common).collect()
    }

    /// Whether some checked task needs it, on any backend.
    fn is_common(&self) -> bool {
        let data_type = self.data_type();
        let exists = match *self {
            Self::Routine(routine, _) => routine.takes(data_type),
            Self::Fused(Some(last), _) => last.takes(data_type) && last.result(data_type).is_some(),
            Self::Fused(None, _) | Self::Calculate(_) | Self::Givens(Givens::Rotg, _) => true,
            Self::Givens(Givens::Rotmg, _) => !data_type.is_complex(),
            Self::Repeat(_) | Self::WholeLoop(_) | Self::ScaleMatrix(_) | Self::Triangular(..) => {
                false
            }
        };
        exists && DataType::BLAS.contains(&data_type)
    }

    /// Those that CUDA's loops need.
    pub fn for_loops() -> Vec<Self> {
        let tests = DataType::BLAS.into_iter().map(Some).chain([None]).map(Self::Repeat);
        tests.chain(DataType::BLAS.map(Self::WholeLoop)).collect()
    }

    pub fn for_fused(task: &Fused) -> Self {
        let last = task.last();
        Self::Fused(last.reduces().then_some(last.routine), last.data_type)
    }

    pub fn entries(&self) -> &'static [Entry] {
        if self.reduction().is_some() { &[Entry::Main, Entry::Merge] } else { &[Entry::Main] }
    }

    pub fn data_type(&self) -> DataType {
        match *self {
            Self::Routine(_, data_type)
            | Self::Fused(_, data_type)
            | Self::Calculate(data_type)
            | Self::WholeLoop(data_type)
            | Self::Givens(_, data_type)
            | Self::ScaleMatrix(data_type)
            | Self::Triangular(_, data_type) => data_type,
            Self::Repeat(calculated) => calculated.unwrap_or(DataType::Float64),
        }
    }

    pub fn reduction(&self) -> Option<Routine> {
        match *self {
            Self::Routine(routine, data_type) => routine.result(data_type).map(|_| routine),
            Self::Fused(reduction, _) => reduction,
            Self::Calculate(_)
            | Self::Repeat(_)
            | Self::WholeLoop(_)
            | Self::Givens(..)
            | Self::ScaleMatrix(_)
            | Self::Triangular(..) => None,
        }
    }

    pub fn source(&self, dialect: Dialect, geometry: &Geometry) -> String {
        let data_type = self.data_type();
        let mut parts = vec![
            define("IS_DOUBLE", u8::from(data_type.real() == DataType::Float64)),
            define("IS_COMPLEX", u8::from(data_type.is_complex())),
            match dialect {
                Dialect::Cuda => include_str!("c/cuda.h").into(),
                Dialect::OpenCl => include_str!("c/opencl.h").into(),
            },
            include_str!("c/element.h").into(),
            include_str!("c/operands.h").into(),
        ];
        match self {
            Self::Routine(routine, _) => {
                parts.extend(self.tiles(geometry));
                parts.extend(routine_parts(*routine, data_type));
            }
            Self::Fused(reduction, _) => {
                parts.extend(self.tiles(geometry));
                parts.extend(fused_parts(*reduction, data_type));
            }
            Self::Calculate(_) => parts.extend(calculation_parts(false)),
            Self::Repeat(calculated) => {
                parts.extend(calculation_parts(true));
                parts.push(define("CALCULATES", u8::from(calculated.is_some())));
                parts.push(include_str!("c/repeat.h").into());
            }
            Self::WholeLoop(_) => {
                parts.extend(self.tiles(geometry));
                parts.extend(calculation_parts(true));
                parts.extend(whole_loop_parts(data_type));
            }
            Self::ScaleMatrix(_) => parts.push(include_str!("c/scale_matrix.h").into()),
            Self::Triangular(kernel, _) => {
                parts.extend(kernel.definitions().map(|(name, value)| define(name, value)));
                parts.push(include_str!("c/triangular.h").into());
            }
            Self::Givens(routine, _) => {
                parts.push(define("IS_MODIFIED", u8::from(*routine == Givens::Rotmg)));
                parts.push(include_str!("c/givens.h").into());
            }
        }
        parts.join("\n")
    }

    /// What a kernel over vectors starts with.
    fn tiles(&self, geometry: &Geometry) -> [String; 8] {
        [
            define("THREADS", geometry.tile(self).threads),
            define("MERGE_THREADS", geometry.merge_threads),
            define("PACKS", geometry.tile(self).packs),
            define("WIDTH", PACK_BYTES / self.data_type().size()),
            define("REDUCES", u8::from(self.reduction().is_some())),
            include_str!("c/steps.h").into(),
            self.reduction()
                .map(|routine| accumulator(routine, self.data_type()))
                .unwrap_or_default(),
            include_str!("c/tiles.h").into(),
        ]
    }
}

pub(super) fn define(name: &str, value: impl std::fmt::Display) -> String {
    format!("#define {name} {value}")
}

pub(super) fn each(numbers: impl Iterator<Item = usize>) -> String {
    numbers.map(|number| format!("DO({number}) ")).collect()
}

/// Which of its vectors a routine writes.
fn written(routine: Routine) -> impl Iterator<Item = usize> {
    (0..routine.writes().len()).filter(move |&vector| routine.writes()[vector])
}

/// The number and C type of each of its coefficients.
fn coefficients(
    routine: Routine,
    data_type: DataType,
) -> impl Iterator<Item = (usize, &'static str)> {
    routine
        .coefficients(data_type)
        .into_iter()
        .map(|given| if given.is_complex() { "elem" } else { "real" })
        .enumerate()
}

fn routine_parts(routine: Routine, data_type: DataType) -> [String; 6] {
    let typed =
        coefficients(routine, data_type).map(|(number, kind)| format!("DO({number}, {kind}) "));
    [
        define("SWAPS", u8::from(routine == Routine::Swap)),
        define("EACH_VECTOR(DO)", each(0..routine.writes().len())),
        define("EACH_WRITTEN(DO)", each(written(routine))),
        define("EACH_COEFFICIENT(DO)", typed.collect::<String>()),
        define("STEP", statement(routine, data_type)),
        include_str!("c/routine.h").into(),
    ]
}

fn calculation_parts(repeats: bool) -> [String; 4] {
    let case =
        |operator: Operator| format!("case {}: return {}; ", operator as u8, expression(operator));
    [
        define("CASES", enum_iterator::all::<Operator>().map(case).collect::<String>()),
        define("REPEATS", u8::from(repeats)),
        define("EACH_STEP(DO)", each(0..Calculation::AT_ONCE)),
        include_str!("c/calculate.h").into(),
    ]
}

/// An operator on the elements `a` and `b`.
fn expression(operator: Operator) -> &'static str {
    match operator {
        Operator::Add => "make(real_part(a) + real_part(b), imag_part(a) + imag_part(b))",
        Operator::Subtract => "make(real_part(a) - real_part(b), imag_part(a) - imag_part(b))",
        Operator::Multiply => "times(a, b)",
        Operator::Divide => "over(a, b)",
        Operator::Negate => "make(-real_part(a), -imag_part(a))",
        Operator::SquareRoot => "make(sqrt(real_part(a)), ZERO)",
        Operator::Copy => "a",
        Operator::Less => "truth(real_part(a) < real_part(b))",
        Operator::LessOrEqual => "truth(real_part(a) <= real_part(b))",
        Operator::Equal => "truth(real_part(a) == real_part(b) && imag_part(a) == imag_part(b))",
    }
}

fn fused_parts(reduction: Option<Routine>, data_type: DataType) -> [String; 8] {
    let case = |(number, routine)| {
        let fetches: String = coefficients(routine, data_type)
            .map(|(number, kind)| format!("COEFFICIENT(k{number}, {kind}) "))
            .collect();
        let keeps: String = written(routine).map(|vector| format!("KEEP({vector}) ")).collect();
        format!(
            "case {number}: {{ {fetches}APPLY({}) {keeps}}} break; ",
            statement(routine, data_type)
        )
    };
    [
        define("MOST_STEPS", Fused::STEPS),
        define("MOST_COEFFICIENTS", Fused::COEFFICIENTS),
        define("MOST_VECTORS", Fused::VECTORS),
        define("EACH_VECTOR(DO)", each(0..Fused::VECTORS)),
        define("EACH_SOURCE(DO)", each(0..Fused::SOURCES)),
        define("CASES", element_wise(data_type).enumerate().map(case).collect::<String>()),
        define("STEP", reduction.map(|routine| statement(routine, data_type)).unwrap_or_default()),
        include_str!("c/fused.h").into(),
    ]
}

fn whole_loop_parts(data_type: DataType) -> [String; 8] {
    // Every reduction has the same names for its parts.
    let mut namespaces = String::new();
    let mut cases = String::new();
    for (code, routine) in Routine::for_type(data_type).enumerate() {
        let statement = statement(routine, data_type);
        let body = if routine.result(data_type).is_some() {
            let parts = accumulator(routine, data_type);
            namespaces += &format!("namespace reduction{code} {{\n{parts}}}\n");
            format!("using namespace reduction{code}; REDUCE({statement})")
        } else {
            let fetch = |(number, kind)| format!("COEFFICIENT({number}, {kind}) ");
            let fetches: String = coefficients(routine, data_type).map(fetch).collect();
            format!("{fetches}APPLY({statement})")
        };
        cases += &format!("case {code}: {{ {body} }} break; ");
    }
    [
        define("MOST_SCALARS", WholeLoop::SCALARS),
        define("MOST_VECTORS", WholeLoop::VECTORS),
        define("MOST_STEPS", WholeLoop::STEPS),
        define("MOST_BLOCKS", MOST_BLOCKS),
        define("FIRST_CALCULATION", FIRST_CALCULATION),
        define("ROUTINE_CASES", cases),
        namespaces,
        include_str!("c/whole_loop.h").into(),
    ]
}

/// A routine on the registers `x0` and `x1` of element `i`, with the coefficients `k0`, `k1`, ...
fn statement(routine: Routine, data_type: DataType) -> String {
    // A routine of one vector gets it as both x and y.
    let x = 0;
    let y = routine.writes().len() - 1;
    let coefficients: String =
        coefficients(routine, data_type).map(|(number, _)| format!(", k{number}")).collect();
    let function = match routine {
        Routine::Axpy => "axpy",
        Routine::Copy => "copy",
        Routine::Swap => "swap",
        Routine::Scal { real: false } if data_type.is_complex() => "scal",
        Routine::Scal { .. } => "scal_by_real",
        Routine::Rot { real: false } if data_type.is_complex() => "rot",
        Routine::Rot { .. } => "rot_by_real",
        Routine::Rotm => "rotm",
        Routine::Multiply => "multiply",
        Routine::Divide { reversed: false } => "divide",
        Routine::Divide { reversed: true } => "divide_reversed",
        Routine::Dot { conjugate: true } => return format!("add(&sum, conjugate(x{x}), x{y}); "),
        Routine::Dot { conjugate: false } => return format!("add(&sum, x{x}, x{y}); "),
        Routine::Nrm2 | Routine::Asum => return format!("add(&sum, x{x}); "),
        Routine::Iamax => return format!("add(&sum, size_of(x{x}), i); "),
        Routine::Iamin => return format!("add(&sum, -size_of(x{x}), i); "),
    };
    format!("step_{function}(&x{x}, &x{y}{coefficients}); ")
}

/// A reduction's partial result, and the functions on it.
fn accumulator(routine: Routine, data_type: DataType) -> String {
    let own: String = match routine {
        Routine::Nrm2 => {
            let (exponents, suffix) = if data_type.real() == DataType::Float32 {
                (NORM_EXPONENTS_F32, "f")
            } else {
                (NORM_EXPONENTS_F64, "")
            };
            let names = ["SMALL_BELOW", "SMALL_SCALE", "BIG_ABOVE", "BIG_SCALE"].into_iter();
            let scales =
                names.zip(exponents).map(|(name, e)| define(name, format!("0x1p{e}{suffix}\n")));
            scales.chain([include_str!("c/nrm2.h").into()]).collect()
        }
        Routine::Asum => include_str!("c/asum.h").into(),
        Routine::Iamax | Routine::Iamin => include_str!("c/extreme.h").into(),
        Routine::Dot { .. } => include_str!("c/dot.h").into(),
        Routine::Axpy
        | Routine::Copy
        | Routine::Swap
        | Routine::Scal { .. }
        | Routine::Rot { .. }
        | Routine::Rotm
        | Routine::Multiply
        | Routine::Divide { .. } => unreachable!("{routine:?} is no reduction"),
    };
    own + include_str!("c/merge.h")
}

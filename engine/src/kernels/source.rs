//! Assembles a program: definitions that describe it, then the fixed C text in `c/`.

use std::ffi::CStr;

use super::chain::Step;
use super::launch::PACK_BYTES;
use super::{Chain, Geometry, NORM_EXPONENTS_F32, NORM_EXPONENTS_F64};
use crate::DataType;
use crate::task::{Givens, Routine};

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
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Program {
    Chain(Chain),
    Givens(Givens, DataType),
    /// For OpenCL, whose library cannot be left to handle a scalar of 0.
    ScaleMatrix(DataType),
}

impl Program {
    /// The programs of all vector routines.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for data_type in DataType::BLAS {
            let routines = Routine::all(data_type).into_iter().chain(Routine::OWN);
            all.extend(routines.map(|routine| Self::Chain(Chain::single(routine, data_type))));
            all.push(Self::Givens(Givens::Rotg, data_type));
            all.extend((!data_type.is_complex()).then_some(Self::Givens(Givens::Rotmg, data_type)));
        }
        all
    }

    pub fn entries(&self) -> &'static [Entry] {
        match self {
            Self::Chain(chain) if chain.reduction().is_some() => &[Entry::Main, Entry::Merge],
            _ => &[Entry::Main],
        }
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Chain(chain) => chain.data_type,
            Self::Givens(_, data_type) | Self::ScaleMatrix(data_type) => *data_type,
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
        ];
        match self {
            Self::Chain(chain) => parts.extend(chain_parts(chain, geometry)),
            Self::ScaleMatrix(_) => parts.push(include_str!("c/scale_matrix.h").into()),
            Self::Givens(routine, _) => {
                parts.push(define("IS_MODIFIED", u8::from(*routine == Givens::Rotmg)));
                parts.push(include_str!("c/givens.h").into());
            }
        }
        parts.join("\n")
    }
}

fn define(name: &str, value: impl std::fmt::Display) -> String {
    format!("#define {name} {value}")
}

fn chain_parts(chain: &Chain, geometry: &Geometry) -> Vec<String> {
    let vectors = 0..chain.vector_count();
    let each = |all: &mut dyn Iterator<Item = usize>| -> String {
        all.map(|vector| format!("DO({vector}) ")).collect()
    };
    let (mut coefficients, mut steps, mut count) = (String::new(), String::new(), 0);
    for step in &chain.steps {
        let mut names = String::new();
        for data_type in step.routine.coefficients(chain.data_type) {
            let kind = if data_type.is_complex() { "elem" } else { "real" };
            coefficients += &format!("DO({count}, {kind}) ");
            names += &format!(", k{count}");
            count += 1;
        }
        steps += &statement(*step, &names, chain.data_type);
    }

    let reduction = chain.reduction();
    let mut parts = vec![
        define("THREADS", geometry.tile(reduction.is_some()).threads),
        define("MERGE_THREADS", geometry.merge_threads),
        define("PACKS", geometry.tile(reduction.is_some()).packs),
        define("WIDTH", PACK_BYTES / chain.data_type.size()),
        define("REDUCES", u8::from(reduction.is_some())),
        define("SWAPS", u8::from(chain.steps.iter().any(|step| step.routine == Routine::Swap))),
        define("EACH_VECTOR(DO)", each(&mut vectors.clone())),
        define("EACH_WRITTEN(DO)", each(&mut vectors.filter(|&vector| chain.writes(vector)))),
        define("EACH_COEFFICIENT(DO)", coefficients),
        define("STEPS", steps),
        include_str!("c/steps.h").into(),
    ];
    parts.extend(reduction.map(|routine| accumulator(routine, chain.data_type)));
    parts.push(include_str!("c/chain.h").into());
    parts
}

/// One step on the registers `x0`, `x1`, ... of element `i`.
fn statement(
    Step { routine, vectors: [x, y] }: Step,
    coefficients: &str,
    data_type: DataType,
) -> String {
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

fn accumulator(routine: Routine, data_type: DataType) -> String {
    match routine {
        Routine::Nrm2 => {
            let (exponents, suffix) = match data_type.real() {
                DataType::Float32 => (NORM_EXPONENTS_F32, "f"),
                _ => (NORM_EXPONENTS_F64, ""),
            };
            let names = ["SMALL_BELOW", "SMALL_SCALE", "BIG_ABOVE", "BIG_SCALE"].into_iter();
            let scales =
                names.zip(exponents).map(|(name, e)| define(name, format!("0x1p{e}{suffix}\n")));
            scales.chain([include_str!("c/nrm2.h").into()]).collect()
        }
        Routine::Asum => include_str!("c/asum.h").into(),
        Routine::Iamax | Routine::Iamin => include_str!("c/extreme.h").into(),
        _ => include_str!("c/dot.h").into(),
    }
}

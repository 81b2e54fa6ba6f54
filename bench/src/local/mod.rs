//! The baselines: BLAS libraries called directly, with none of remgpu in the way.

mod cublas;
mod openblas;
mod polled_dot;
mod solver;

use std::mem::transmute;

use anyhow::Result;
use remgpu_client::DeviceType;
use remgpu_client::proto::v1::Device;

use crate::routines::Family;
use cublas::Cublas;
pub(crate) use cublas::open as cublas;

/// A routine on the first `n` elements of the loaded vectors.
pub(crate) struct Call<'a> {
    pub family: Family,
    pub name: &'a str,
    pub n: usize,
    pub coefficients: Vec<Vec<u8>>,
}

pub(crate) trait Local {
    /// Replaces x and y, which have one size.
    fn load(&mut self, x: &[u8], y: &[u8]) -> Result<()>;
    fn has(&self, name: &str) -> bool;
    /// Makes the call `count` times, and then waits once.
    fn repeat(&mut self, call: &Call<'_>, count: usize) -> Result<()>;
    fn sdot(&mut self, n: usize) -> Result<f32>;
    /// The baselines that only a CUDA card has.
    fn cuda(&mut self) -> Option<&mut Cublas> {
        None
    }

    /// Copies x to y `count` times with the driver's own copy, or says that there is none.
    fn copy_memory(&mut self, count: usize) -> Result<bool>;
}

pub(crate) fn open(device: &Device) -> Result<Option<Box<dyn Local>>> {
    match device.r#type() {
        DeviceType::Cpu => Ok(openblas::open()),
        _ => cublas(&device.uuid),
    }
}

type Symbol = unsafe extern "C" fn();

/// A coefficient where any type may be read from.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Aligned([u8; 48]);

impl Call<'_> {
    fn aligned_coefficients(&self) -> Vec<Aligned> {
        let aligned =
            |bytes: &Vec<u8>| Aligned(std::array::from_fn(|i| bytes.get(i).copied().unwrap_or(0)));
        self.coefficients.iter().map(aligned).collect()
    }

    /// BLAS's arguments in order. `n` and `one` are values or addresses, as the library wants.
    fn arguments(
        &self,
        n: usize,
        one: usize,
        [x, y]: [usize; 2],
        coefficients: &[Aligned],
    ) -> Vec<usize> {
        let scalars = coefficients.iter().map(|value| value.0.as_ptr().expose_provenance());
        let vectors = match self.family {
            Family::Nrm2
            | Family::Asum
            | Family::Iamax
            | Family::Iamin
            | Family::Scal
            | Family::ScalReal => vec![x, one],
            _ => vec![x, one, y, one],
        };
        match self.family {
            Family::Rot | Family::RotReal | Family::Rotm => {
                [n].into_iter().chain(vectors).chain(scalars).collect()
            }
            _ => [n].into_iter().chain(scalars).chain(vectors).collect(),
        }
    }
}

/// # Safety
/// `symbol` takes exactly these arguments, each a pointer or an integer, and returns an `R`.
unsafe fn call<R>(symbol: Symbol, arguments: &[usize]) -> R {
    macro_rules! with {
        (@word $name:ident) => { usize };
        ($([$($name:ident)*])*) => {
            match *arguments {
                $([$($name),*] => {
                    transmute::<Symbol, unsafe extern "C" fn($(with!(@word $name)),*) -> R>(symbol)($($name),*)
                })*
                _ => unreachable!("no Level-1 routine takes {} arguments", arguments.len()),
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe { with!([a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h]) }
}

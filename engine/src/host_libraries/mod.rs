//! What the host's libraries compute for any device: factorisations by faer, and Fourier transforms
//! by RustFFT. They work in double precision, on copies.

mod factorize;
mod task;

pub(crate) use task::HostTask;

use num_complex::Complex64;
use rayon::prelude::*;
use rustfft::{FftDirection, FftPlannerScalar};

use crate::array::{Class, Word, store};
use crate::backend::STAGING_BYTES;
use crate::cpu::in_own_pool;
use crate::data_type::DataType;
use crate::error::Result;
use crate::memory::Region;
use crate::task::library::LibraryRoutine;
use crate::task::to_usize;

impl HostTask {
    /// Fetches the inputs, computes, and stores the results. No other work may be using them.
    pub fn run(&self) -> Result<()> {
        if self.outputs.iter().all(|(region, _)| region.size() == 0) {
            return Ok(());
        }
        let mut inputs = self.inputs.iter().map(fetch).collect::<Result<Vec<_>>>()?;
        let results = match self.routine {
            LibraryRoutine::Fourier { length, is_inverse } => {
                in_own_pool(|| fourier_transform(&mut inputs[0], to_usize(length), is_inverse));
                inputs
            }
            LibraryRoutine::Factorize { kind, rows, columns, is_full } => {
                let problem = factorize::Problem {
                    kind,
                    shape: [rows, columns].map(to_usize),
                    is_full,
                    is_complex: self.inputs[0].1.is_complex(),
                    results: self.outputs.len(),
                };
                in_own_pool(|| problem.solve_each(to_usize(self.batches), &inputs))?
            }
        };
        self.outputs.iter().zip(results).try_for_each(|(output, parts)| put(output, &parts))
    }
}

/// Its elements or, of complex ones, their parts.
fn fetch((region, data_type): &(Region, DataType)) -> Result<Vec<f64>> {
    let mut parts = Vec::with_capacity(to_usize(region.size() / data_type.real().size()));
    region.copy_to(|_, bytes| data_type.decode(bytes).map(|more| parts.extend(more)))?;
    Ok(parts)
}

fn put((region, data_type): &(Region, DataType), parts: &[f64]) -> Result<()> {
    let part_type = data_type.real();
    let size = to_usize(part_type.size());
    let element = |part: &f64| {
        store(Class::Double, part_type, part.word()).to_le_bytes().into_iter().take(size)
    };
    (0..).step_by(STAGING_BYTES).zip(parts.chunks(STAGING_BYTES / size)).try_for_each(
        |(offset, some)| region.write(offset, &some.iter().flat_map(element).collect::<Vec<_>>()),
    )
}

fn fourier_transform(parts: &mut [f64], length: usize, is_inverse: bool) {
    /// About how many numbers a thread takes at a time.
    const SHARE: usize = 1 << 14;
    let direction = if is_inverse { FftDirection::Inverse } else { FftDirection::Forward };
    let plan = FftPlannerScalar::new().plan_fft(length, direction);
    let numbers: &mut [Complex64] = bytemuck::cast_slice_mut(parts);
    numbers.par_chunks_mut(SHARE.next_multiple_of(length)).for_each(|rows| plan.process(rows));
}

//! Launches of a guest's kernels, and where each kernel's parameters lie.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;

use cudarc::driver::sys::{self, CUresult};
use remgpu_cuda_calls::wire::{Launch, Outcome};
use smallvec::SmallVec;

use super::Guest;
use crate::address::pointer;
use crate::cuda::status::{Status, cu_status};

const INVALID_VALUE: Status = Status(CUresult::CUDA_ERROR_INVALID_VALUE as i32);
/// A kernel's parameters take less than 32 KiB, so it has fewer than this.
const MOST_PARAMETERS: usize = 1 << 15;

/// By a function's object: the offset and the size of each parameter.
#[derive(Default)]
pub(super) struct Layouts(HashMap<u64, Vec<(usize, usize)>>);

impl Layouts {
    fn of(&mut self, object: u64, function: u64) -> Result<&[(usize, usize)], Status> {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.0.entry(object) {
            entry.insert(ask_driver(function)?);
        }
        Ok(&self.0[&object])
    }

    pub fn forget(&mut self, object: u64) {
        self.0.remove(&object);
    }
}

fn ask_driver(function: u64) -> Result<Vec<(usize, usize)>, Status> {
    let mut layout = Vec::new();
    for index in 0..MOST_PARAMETERS {
        let mut offset = 0;
        let mut size = 0;
        // SAFETY: the last two pointers are to locals.
        let status = unsafe {
            cu_status!(cuFuncGetParamInfo(pointer(function), index, &mut offset, &mut size))
        };
        // The driver has no other way to say how many there are.
        if status.is(CUresult::CUDA_ERROR_INVALID_VALUE) {
            break;
        }
        status.success()?;
        layout.push((offset, size));
    }
    Ok(layout)
}

impl Guest<'_> {
    pub(super) fn describe(&mut self, object: u64) -> Outcome {
        let layout =
            self.objects.get(object).and_then(|function| self.layouts.of(object, function));
        let bytes = |number: usize| u32::try_from(number).unwrap_or(u32::MAX).to_le_bytes();
        match layout {
            Ok(layout) => {
                let pairs = layout.iter().flat_map(|&(offset, size)| [bytes(offset), bytes(size)]);
                Outcome::with(0, pairs.flatten().collect())
            }
            Err(status) => Outcome::of(status.0),
        }
    }

    pub(super) fn launch(&mut self, launch: &Launch<'_>, stream: u64) -> Status {
        self.try_launch(launch, stream).err().unwrap_or(Status(0))
    }

    fn try_launch(&mut self, launch: &Launch<'_>, stream: u64) -> Result<(), Status> {
        let function = self.objects.get(launch.function)?;
        let mut parameters = SmallVec::<[*mut c_void; 32]>::new();
        for &(offset, size) in self.layouts.of(launch.function, function)? {
            let bytes = launch.parameters.get(offset..offset + size).ok_or(INVALID_VALUE)?;
            parameters.push(bytes.as_ptr().cast_mut().cast());
        }
        // As words, since the batch's bytes have no alignment.
        let mut attributes: Vec<u64> = bytemuck::pod_collect_to_vec(launch.attributes);
        let count = launch.attributes.len() / size_of::<sys::CUlaunchAttribute>();
        let config = sys::CUlaunchConfig {
            gridDimX: launch.grid[0],
            gridDimY: launch.grid[1],
            gridDimZ: launch.grid[2],
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.shared_bytes,
            hStream: pointer(stream),
            attrs: if count == 0 { ptr::null_mut() } else { attributes.as_mut_ptr().cast() },
            numAttrs: u32::try_from(count).map_err(|_| INVALID_VALUE)?,
        };
        // SAFETY: there is a pointer to enough bytes for each parameter, and the driver copies them
        // and the attributes before it returns.
        unsafe {
            cu_status!(cuLaunchKernelEx(
                &config,
                pointer(function),
                parameters.as_mut_ptr(),
                ptr::null_mut()
            ))
        }
        .success()
    }
}

//! A card's attributes, under OpenCL's names where they mean the same.

use std::collections::HashMap;

use cudarc::driver::sys::CUdevice_attribute::*;
use opencl3::device::{CL_EXEC_KERNEL, CL_LOCAL, CL_READ_WRITE_CACHE};

use super::driver::Context;
use crate::capabilities::{Capabilities, LaunchRules, MatrixLibrary, WorkerTraits};
use crate::description::Property;
use crate::error::Result;

const NVIDIA_PCI_ID: u64 = 0x10de;

pub(super) const CAPABILITIES: Capabilities = Capabilities {
    matrices: MatrixLibrary {
        name: "cuBLAS",
        takes_negative_strides: true,
        has_32_bit_offsets: false,
        has_gemm_options: true,
        needs_aligned_int8: true,
    },
    launches: LaunchRules::Blocks,
    workers: WorkerTraits {
        start_ahead: true,
        have_addresses: true,
        build_at_launch: false,
        keep_buffers_on_host: false,
        run_kernels_natively: false,
        move_files: false,
        take_compiled_kernels: true,
        report_on_stderr: true,
    },
    runs_loops: true,
    records_host_speed: false,
    has_solvers: true,
};

pub(super) fn read(
    context: Context,
    has_compiler: bool,
) -> Result<HashMap<&'static str, Property>> {
    let get =
        |attribute| context.attribute(attribute).ok().and_then(|value| u64::try_from(value).ok());
    let triple = |attributes: [_; 3]| {
        attributes.into_iter().map(get).collect::<Option<_>>().map(Property::Numbers)
    };
    let total = context.memory()?.1;
    let numbers = [
        ("address_bits", Some(64)),
        ("available", Some(1)),
        ("compiler_available", Some(has_compiler.into())),
        ("endian_little", Some(1)),
        ("error_correction_support", get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)),
        ("execution_capabilities", Some(CL_EXEC_KERNEL)),
        ("global_mem_cache_size", get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
        ("global_mem_cache_type", Some(CL_READ_WRITE_CACHE.into())),
        ("global_mem_size", Some(total)),
        ("local_mem_size", get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)),
        ("local_mem_type", Some(CL_LOCAL.into())),
        (
            "max_clock_frequency",
            get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE).map(|kilohertz| kilohertz / 1000),
        ),
        ("max_compute_units", get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
        ("max_constant_buffer_size", get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)),
        ("max_mem_alloc_size", Some(total)),
        ("max_work_group_size", get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
        ("max_work_item_dimensions", Some(3)),
        ("vendor_id", Some(NVIDIA_PCI_ID)),
        ("warp_size", get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)),
        ("max_threads_per_multiprocessor", get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)),
        ("max_registers_per_block", get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)),
        (
            "max_opt_in_shared_memory_bytes",
            get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        ),
        (
            "memory_clock_megahertz",
            get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE).map(|kilohertz| kilohertz / 1000),
        ),
        ("memory_bus_bits", get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)),
        ("copy_engines", get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)),
    ];
    let others = [
        ("name", Some(Property::Text(context.name()?))),
        ("vendor", Some(Property::Text(super::VENDOR.into()))),
        ("version", Some(Property::Text(format!("CUDA {}", super::driver::version()?)))),
        (
            "max_work_item_sizes",
            triple([
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
            ]),
        ),
        (
            "max_grid_sizes",
            triple([
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
            ]),
        ),
    ];
    let all = numbers
        .into_iter()
        .map(|(name, number)| (name, number.map(Property::Number)))
        .chain(others);
    Ok(all.filter_map(|(name, value)| Some((name, value?))).collect())
}

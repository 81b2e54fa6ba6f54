//! Launches, and functions' attributes and occupancy.

use std::cell::RefCell;
use std::ffi::c_char;
use std::sync::Arc;

use remgpu_cuda_calls::wire::{Argument, Link};

use super::export;
use crate::device::int;
use crate::host::{Out, Pointer, low_half, to_usize};
use crate::kernels::Symbol;
use crate::kernels::function::{self, Function};
use crate::kernels::launch::{Attributes, Config, Parameters, launch};
use crate::status::{Result, Status};
use crate::streams::StreamHandle;
use crate::{objects, process};

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([u32; 3]);

/// `cudaLaunchConfig_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct RuntimeConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u64,
    stream: StreamHandle,
    attributes: Pointer,
    attribute_count: u32,
}

/// `CUlaunchConfig`.
#[derive(Clone, Copy)]
#[repr(C)]
struct DriverConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: StreamHandle,
    attributes: Pointer,
    attribute_count: u32,
}

thread_local! {
    /// What `<<<...>>>` has said, until the kernel's stub takes it. Its arguments may launch too.
    static CONFIGS: RefCell<Vec<Config>> = const { RefCell::new(Vec::new()) };
}

fn runtime_config(given: Pointer) -> Result<(Config, Attributes)> {
    let RuntimeConfig { grid, block, shared_bytes, stream, attributes, attribute_count } =
        given.read()?;
    Ok((
        Config { grid, block, shared_bytes, stream },
        Attributes::read(attributes, attribute_count)?,
    ))
}

fn driver_config(given: Pointer) -> Result<(Config, Attributes)> {
    let DriverConfig { grid, block, shared_bytes, stream, attributes, attribute_count } =
        given.read()?;
    let config = Config { grid, block, shared_bytes: shared_bytes.into(), stream };
    Ok((config, Attributes::read(attributes, attribute_count)?))
}

fn either(listed: Pointer, extra: Pointer) -> Parameters {
    if extra.is_null() { Parameters::Listed(listed) } else { Parameters::Extra(extra) }
}

fn on_current(kernel: u64) -> Result<Arc<Function>> {
    function::find(kernel, process::current()?)
}

fn active_blocks(kernel: u64, block: i32, shared_bytes: u64, flags: i32) -> Result<u32> {
    let rest = vec![int(block), Argument::Value(shared_bytes), int(flags)];
    let function = "cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags";
    Ok(low_half(on_current(kernel)?.occupancy(function, &[4], rest)?[0]))
}

/// Asks one of the two questions that take a launch's configuration.
fn about_clusters(
    function: &str,
    kernel: u64,
    (config, attributes): (Config, Attributes),
) -> Result<u32> {
    const ATTRIBUTES_OFFSET: u32 = 40;
    let sizes = config.grid.into_iter().chain(config.block).chain([low_half(config.shared_bytes)]);
    let mut bytes: Vec<_> = sizes.flat_map(u32::to_ne_bytes).collect();
    bytes.resize(ATTRIBUTES_OFFSET as usize + size_of::<Pointer>(), 0);
    bytes.extend((attributes.count() as u64).to_ne_bytes());
    let config = Argument::Input(bytes, vec![(ATTRIBUTES_OFFSET, Link::Bytes(attributes.bytes))]);
    Ok(low_half(on_current(kernel)?.occupancy(function, &[4], vec![config])?[0]))
}

export! {
    fn __cudaPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: u64, stream: StreamHandle) {
        CONFIGS.with_borrow_mut(|stack| stack.push(Config { grid: grid.0, block: block.0, shared_bytes, stream }));
        Ok(())
    }

    fn __cudaPopCallConfiguration(grid: Out<Dim3>, block: Out<Dim3>, shared_bytes: Out<u64>, stream: Out<StreamHandle>) {
        const MISSING_CONFIGURATION: Status = Status(52);
        let config = CONFIGS.with_borrow_mut(Vec::pop).ok_or(MISSING_CONFIGURATION)?;
        grid.set(Dim3(config.grid))?;
        block.set(Dim3(config.block))?;
        shared_bytes.set(config.shared_bytes)?;
        stream.set(config.stream)
    }

    fn __cudaGetKernel | cudaGetKernel | cudaGetFuncBySymbol | cuKernelGetFunction(handle: Out<u64>, kernel: u64) {
        objects::get::<Symbol>(kernel)?;
        handle.set(kernel)
    }

    fn __cudaLaunchKernel | cudaLaunchKernel(
        kernel: u64, grid: Dim3, block: Dim3, parameters: Pointer, shared_bytes: u64, stream: StreamHandle,
    ) {
        let config = Config { grid: grid.0, block: block.0, shared_bytes, stream };
        launch(kernel, config, &Attributes::default(), Parameters::Listed(parameters))
    }

    fn cudaLaunchCooperativeKernel(
        kernel: u64, grid: Dim3, block: Dim3, parameters: Pointer, shared_bytes: u64, stream: StreamHandle,
    ) {
        let config = Config { grid: grid.0, block: block.0, shared_bytes, stream };
        launch(kernel, config, &Attributes::cooperative()?, Parameters::Listed(parameters))
    }

    fn cudaLaunchKernelExC(given: Pointer, kernel: u64, parameters: Pointer) {
        let (config, attributes) = runtime_config(given)?;
        launch(kernel, config, &attributes, Parameters::Listed(parameters))
    }

    fn cuLaunchKernel(
        kernel: u64, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: StreamHandle, listed: Pointer, extra: Pointer,
    ) {
        let grid = [grid_x, grid_y, grid_z];
        let config = Config { grid, block: [block_x, block_y, block_z], shared_bytes: shared_bytes.into(), stream };
        launch(kernel, config, &Attributes::default(), either(listed, extra))
    }

    fn cuLaunchCooperativeKernel(
        kernel: u64, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: StreamHandle, listed: Pointer,
    ) {
        let grid = [grid_x, grid_y, grid_z];
        let config = Config { grid, block: [block_x, block_y, block_z], shared_bytes: shared_bytes.into(), stream };
        launch(kernel, config, &Attributes::cooperative()?, Parameters::Listed(listed))
    }

    fn cuLaunchKernelEx(given: Pointer, kernel: u64, listed: Pointer, extra: Pointer) {
        let (config, attributes) = driver_config(given)?;
        launch(kernel, config, &attributes, either(listed, extra))
    }

    fn cudaFuncGetAttributes(place: Pointer, kernel: u64) {
        // `cudaFuncAttributes` has three sizes, and then the other attributes in their order.
        let [threads, shared, constant, local, rest @ ..] = on_current(kernel)?.attributes();
        let [before @ .., allows_large_clusters, scheduling] = rest;
        let sizes = [shared, constant, local].into_iter().flat_map(|size| i64::from(size).to_ne_bytes());
        let ints = [threads].into_iter().chain(before).chain([scheduling, allows_large_clusters]);
        place.store(&sizes.chain(ints.flat_map(i32::to_ne_bytes)).collect::<Vec<_>>())
    }

    fn cuFuncGetAttribute(value: Out<i32>, attribute: i32, kernel: u64) {
        value.set(on_current(kernel)?.attribute(attribute)?)
    }

    fn cuKernelGetAttribute(value: Out<i32>, attribute: i32, kernel: u64, ordinal: i32) {
        value.set(function::find(kernel, process::device(ordinal)?)?.attribute(attribute)?)
    }

    fn cudaFuncSetAttribute | cuFuncSetAttribute(kernel: u64, attribute: i32, value: i32) {
        on_current(kernel)?.set_attribute(attribute, value)
    }

    fn cudaKernelSetAttributeForDevice(kernel: u64, attribute: i32, value: i32, ordinal: i32) {
        function::find(kernel, process::device(ordinal)?)?.set_attribute(attribute, value)
    }

    fn cuKernelSetAttribute(attribute: i32, value: i32, kernel: u64, ordinal: i32) {
        function::find(kernel, process::device(ordinal)?)?.set_attribute(attribute, value)
    }

    fn cudaFuncSetCacheConfig | cuFuncSetCacheConfig(kernel: u64, config: i32) {
        on_current(kernel)?.set_cache_config(config)
    }

    fn cuKernelSetCacheConfig(kernel: u64, config: i32, ordinal: i32) {
        function::find(kernel, process::device(ordinal)?)?.set_cache_config(config)
    }

    fn cudaFuncGetName | cuFuncGetName | cuKernelGetName(name: Out<*const c_char>, kernel: u64) {
        name.set(objects::get::<Symbol>(kernel)?.name()?.as_ptr())
    }

    fn cudaFuncGetParamInfo | cuFuncGetParamInfo | cuKernelGetParamInfo(kernel: u64, index: u64, offset: Out<usize>, size: Out<usize>) {
        let found = *on_current(kernel)?.parameters.get(to_usize(index)).ok_or(Status::INVALID_VALUE)?;
        size.offer(found.1);
        offset.set(found.0)
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor | cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: Out<u32>, kernel: u64, block: i32, shared_bytes: u64,
    ) {
        blocks.set(active_blocks(kernel, block, shared_bytes, 0)?)
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags | cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>, kernel: u64, block: i32, shared_bytes: u64, flags: i32,
    ) {
        blocks.set(active_blocks(kernel, block, shared_bytes, flags)?)
    }

    fn cudaOccupancyAvailableDynamicSMemPerBlock | cuOccupancyAvailableDynamicSMemPerBlock(
        bytes: Out<u64>, kernel: u64, blocks: i32, block: i32,
    ) {
        let function = "cuOccupancyAvailableDynamicSMemPerBlock";
        bytes.set(on_current(kernel)?.occupancy(function, &[8], vec![int(blocks), int(block)])?[0])
    }

    fn cuOccupancyMaxPotentialBlockSize(
        grid: Out<u32>, block: Out<u32>, kernel: u64, shared_for_block: Pointer, shared_bytes: u64, limit: i32,
    ) {
        if !shared_for_block.is_null() {
            return Err(Status::NOT_SUPPORTED.because("cuOccupancyMaxPotentialBlockSize cannot call back from the server"));
        }
        let rest = vec![Argument::Value(0), Argument::Value(shared_bytes), int(limit), int(0)];
        let found = on_current(kernel)?.occupancy("cuOccupancyMaxPotentialBlockSizeWithFlags", &[4, 4], rest)?;
        grid.set(low_half(found[0]))?;
        block.set(low_half(found[1]))
    }

    fn cudaOccupancyMaxActiveClusters(count: Out<u32>, kernel: u64, config: Pointer) {
        count.set(about_clusters("cuOccupancyMaxActiveClusters", kernel, runtime_config(config)?)?)
    }

    fn cuOccupancyMaxActiveClusters(count: Out<u32>, kernel: u64, config: Pointer) {
        count.set(about_clusters("cuOccupancyMaxActiveClusters", kernel, driver_config(config)?)?)
    }

    fn cudaOccupancyMaxPotentialClusterSize(size: Out<u32>, kernel: u64, config: Pointer) {
        size.set(about_clusters("cuOccupancyMaxPotentialClusterSize", kernel, runtime_config(config)?)?)
    }

    fn cuOccupancyMaxPotentialClusterSize(size: Out<u32>, kernel: u64, config: Pointer) {
        size.set(about_clusters("cuOccupancyMaxPotentialClusterSize", kernel, driver_config(config)?)?)
    }
}

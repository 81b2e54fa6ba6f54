//! What a backend can do and what it needs, as it states them itself.
//!
//! Checks, plans and workers ask these, and never which backend they serve.

/// The ways in which backends differ.
#[derive(Debug, Clone, Copy)]
pub struct Capabilities {
    pub(crate) matrices: MatrixLibrary,
    pub(crate) launches: LaunchRules,
    /// How its workers behave.
    pub workers: WorkerTraits,
    /// Whether it can run and test a graph's iterations by itself.
    pub(crate) runs_loops: bool,
    /// Whether it records the speed of its matrix products in `speed::HOST_SPEED`.
    pub(crate) records_host_speed: bool,
    /// Whether it may have libraries of its own for factorisations and Fourier transforms.
    pub(crate) has_solvers: bool,
}

/// The library behind the matrix routines.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MatrixLibrary {
    /// For the message that says it is missing.
    pub name: &'static str,
    pub takes_negative_strides: bool,
    /// Whether an operand must end within 2^31 - 1 elements of its allocation's start.
    pub has_32_bit_offsets: bool,
    /// Whether gemm's compute type and algorithm make a difference for BLAS's own types.
    pub has_gemm_options: bool,
    /// Whether int8 operands must lie at multiples of 4 elements.
    pub needs_aligned_int8: bool,
}

/// How a client's kernel is launched.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum LaunchRules {
    /// As in OpenCL: the driver may choose the local size and applies the offset, and local memory
    /// goes to parameters.
    WorkGroups,
    /// As in CUDA: each launch names a block size, the offset is a last argument, and local memory
    /// is one amount that takes no parameter.
    Blocks,
}

/// What the server must know of a worker on this device.
#[derive(Debug, Clone, Copy)]
pub struct WorkerTraits {
    /// Whether some are started before any context asks.
    pub start_ahead: bool,
    /// Whether a buffer's handle is an address that kernels can use.
    pub have_addresses: bool,
    /// Whether the driver may still compile when a kernel is first launched.
    pub(crate) build_at_launch: bool,
    /// Whether buffers may take the worker's host memory.
    pub(crate) keep_buffers_on_host: bool,
    /// Whether kernels are machine code on the worker's own threads, made with the system's linker.
    pub(crate) run_kernels_natively: bool,
    /// Whether the driver moves files between directories, which an old Landlock forbids.
    pub(crate) move_files: bool,
    /// Whether they load the kernels that the server has compiled.
    pub(crate) take_compiled_kernels: bool,
    /// Whether standard error has what a client should see, such as a failed assert. Other drivers
    /// only repeat parts of their build logs there.
    pub(crate) report_on_stderr: bool,
}

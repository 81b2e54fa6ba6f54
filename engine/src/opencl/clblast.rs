//! The matrix routines, by CLBlast, where it is installed.

use std::ptr;
use std::sync::LazyLock;

use bytemuck::Pod;
use libloading::Library;
use num_complex::{Complex32, Complex64};
use opencl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY};

use super::raw::Handle;
use crate::address::pointer;
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::foreign::{Symbol, call_symbol, letter};
use crate::task::dense::{Dense, Family, Fill, Operand, Side, Transform};
use crate::task::{Packed, to_usize};

const COLUMN_MAJOR: u32 = 102;

// SAFETY: loading it runs only its C++ constructors, and it is never unloaded.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libclblast.so.1") }.ok());

pub(super) fn is_installed() -> bool {
    LIBRARY.is_some()
}

fn operation(transform: Transform) -> u32 {
    match transform {
        Transform::None => 111,
        Transform::Transpose => 112,
        Transform::Adjoint => 113,
    }
}

fn fill_mode(fill: Fill) -> u32 {
    if fill == Fill::Upper { 121 } else { 122 }
}

fn side_mode(side: Side) -> u32 {
    if side == Side::Left { 141 } else { 142 }
}

/// Queues the routine. CLBlast builds its kernels at their first use.
///
/// # Safety
/// The task's references are live in `memory`, its k is not 0, and its strides are positive.
pub(super) unsafe fn enqueue(
    task: &Dense,
    scalars: [Packed<16>; 2],
    memory: &[u64],
    queue: Handle,
) -> Result<()> {
    let name = format!("CLBlast{}{}", letter(task.data_type).to_uppercase(), task.name());
    // SAFETY: the symbol is only a function's address so far.
    let found = LIBRARY
        .as_ref()
        .and_then(|library| Some(*unsafe { library.get::<Symbol>(name.as_bytes()) }.ok()?));
    let routine = found.ok_or_else(|| error!(Unsupported, "CLBlast lacks {name}"))?;
    let call = match task.scale_type() {
        DataType::Float32 => call::<f32>,
        DataType::Float64 => call::<f64>,
        DataType::Complex64 => call::<Complex32>,
        _ => call::<Complex64>,
    };
    // SAFETY: the caller's promise, and the routine takes scalars of that type.
    match unsafe { call(routine, task, scalars, memory, queue) } {
        0 => Ok(()),
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
            Err(error!(OutOfMemory, "{name} has no room for its working copies"))
        }
        status => Err(error!(DeviceFailure, "{name} failed with status {status}", status)),
    }
}

/// # Safety
/// As for `enqueue`. `routine` is the task's, and takes scalars of type `S` by value.
unsafe fn call<S: Pod>(
    routine: Symbol,
    task: &Dense,
    scalars: [Packed<16>; 2],
    memory: &[u64],
    mut queue: Handle,
) -> i32 {
    let [alpha, beta] =
        scalars.map(|value| bytemuck::pod_read_unaligned::<S>(&value.0[..size_of::<S>()]));
    let [m, n, k] = task.sizes.map(to_usize);
    let queue = &raw mut queue;
    let no_event = ptr::null_mut::<Handle>();
    let parts = |Operand { at, step, batch_stride }| -> (Handle, _) {
        (
            pointer(memory[at.allocation]),
            [at.offset / task.data_type.size(), step.unsigned_abs(), batch_stride].map(to_usize),
        )
    };
    let [(a, [at_a, lda, next_a]), (b, [at_b, ldb, next_b]), (c, [at_c, ldc, next_c])] =
        [task.inputs[0], task.inputs[1], task.output].map(parts);
    macro_rules! with {
        ($($argument:expr),*) => { call_symbol!(routine, COLUMN_MAJOR, $($argument,)* queue, no_event) };
    }
    // SAFETY: the caller's promise. Each family has the signature given here in clblast_c.h.
    unsafe {
        match task.family {
            Family::Gemv(transform) => with!(
                operation(transform),
                m,
                n,
                alpha,
                a,
                at_a,
                lda,
                b,
                at_b,
                ldb,
                beta,
                c,
                at_c,
                ldc
            ),
            Family::Ger { .. } => with!(m, n, alpha, a, at_a, lda, b, at_b, ldb, c, at_c, ldc),
            Family::Hemv(fill) => {
                with!(fill_mode(fill), n, alpha, a, at_a, lda, b, at_b, ldb, beta, c, at_c, ldc)
            }
            Family::Gemm { transforms, batches, .. } => {
                match (transforms.map(operation), to_usize(batches)) {
                    ([op_a, op_b], 1) => with!(
                        op_a, op_b, m, n, k, alpha, a, at_a, lda, b, at_b, ldb, beta, c, at_c, ldc
                    ),
                    ([op_a, op_b], count) => with!(
                        op_a, op_b, m, n, k, alpha, a, at_a, lda, next_a, b, at_b, ldb, next_b,
                        beta, c, at_c, ldc, next_c, count
                    ),
                }
            }
            Family::Symm { side, fill, .. } => with!(
                side_mode(side),
                fill_mode(fill),
                m,
                n,
                alpha,
                a,
                at_a,
                lda,
                b,
                at_b,
                ldb,
                beta,
                c,
                at_c,
                ldc
            ),
            Family::Syrk { fill, transform, .. } => with!(
                fill_mode(fill),
                operation(transform),
                n,
                k,
                alpha,
                a,
                at_a,
                lda,
                beta,
                c,
                at_c,
                ldc
            ),
            Family::TriangularVector { .. } | Family::Triangular { .. } => {
                unreachable!("remgpu's own kernels do those")
            }
        }
    }
}

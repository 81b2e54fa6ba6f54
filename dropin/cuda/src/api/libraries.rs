//! The functions of cuBLAS, cuBLASLt and cuDNN that a row of the table cannot describe.

use std::sync::OnceLock;

use super::{copies, entry, export};
use crate::cudnn::{self, Access};
use crate::forward::object::Object;
use crate::forward::{self, sizes};
use crate::host::{Out, Pointer, low_half};
use crate::memory::copy::{Claim, End, Extent};
use crate::status::{Result, Status};
use crate::streams::StreamHandle;
use crate::{objects, process};

/// A matrix in columns, or with one row a vector, and how many elements its columns are apart.
#[derive(Clone, Copy)]
struct Columns(Pointer, i64, Claim);

fn copy_columns(
    rows: i64,
    columns: i64,
    element_bytes: i64,
    ends: [Columns; 2],
    stream: Option<StreamHandle>,
) -> Result {
    let bytes = |count: i64, least| {
        let is_valid = count >= least && element_bytes > 0;
        count
            .checked_mul(element_bytes)
            .filter(|_| is_valid)
            .map(i64::cast_unsigned)
            .ok_or(Status::INVALID_VALUE)
    };
    let end =
        |Columns(start, step, claim)| Ok::<_, Status>(End { start, pitch: bytes(step, 1)?, claim });
    let height = u64::try_from(columns).map_err(|_| Status::INVALID_VALUE)?;
    copies::between(end(ends[1])?, end(ends[0])?, Extent { width: bytes(rows, 0)?, height }, stream)
}

/// Exports the copies of vectors and matrices for one width of integer and one direction.
macro_rules! host_copies {
    ($int:ty, $source:ident to $target:ident:
        fn $vector:ident | $vector_async:ident, fn $matrix:ident | $matrix_async:ident) => {
        export! {
            fn $vector(count: $int, size: $int, from: Pointer, from_step: $int, to: Pointer, to_step: $int) {
                let ends = [Columns(from, from_step.into(), Claim::$source), Columns(to, to_step.into(), Claim::$target)];
                copy_columns(1, count.into(), size.into(), ends, None)
            }

            fn $vector_async(count: $int, size: $int, from: Pointer, from_step: $int, to: Pointer, to_step: $int, stream: StreamHandle) {
                let ends = [Columns(from, from_step.into(), Claim::$source), Columns(to, to_step.into(), Claim::$target)];
                copy_columns(1, count.into(), size.into(), ends, Some(stream))
            }

            fn $matrix(rows: $int, columns: $int, size: $int, from: Pointer, from_step: $int, to: Pointer, to_step: $int) {
                let ends = [Columns(from, from_step.into(), Claim::$source), Columns(to, to_step.into(), Claim::$target)];
                copy_columns(rows.into(), columns.into(), size.into(), ends, None)
            }

            fn $matrix_async(
                rows: $int, columns: $int, size: $int, from: Pointer, from_step: $int, to: Pointer, to_step: $int, stream: StreamHandle,
            ) {
                let ends = [Columns(from, from_step.into(), Claim::$source), Columns(to, to_step.into(), Claim::$target)];
                copy_columns(rows.into(), columns.into(), size.into(), ends, Some(stream))
            }
        }
    };
}

host_copies!(i32, Host to Device: fn cublasSetVector | cublasSetVectorAsync, fn cublasSetMatrix | cublasSetMatrixAsync);
host_copies!(i32, Device to Host: fn cublasGetVector | cublasGetVectorAsync, fn cublasGetMatrix | cublasGetMatrixAsync);
host_copies!(i64, Host to Device: fn cublasSetVector_64 | cublasSetVectorAsync_64, fn cublasSetMatrix_64 | cublasSetMatrixAsync_64);
host_copies!(i64, Device to Host: fn cublasGetVector_64 | cublasGetVectorAsync_64, fn cublasGetMatrix_64 | cublasGetMatrixAsync_64);

/// The server's version of a library, as in 91900 for 9.19.0. It is 0 if that cannot be had.
fn version(
    exported: &'static str,
    get_property: &str,
    known: impl FnOnce() -> Result<&'static OnceLock<u64>>,
) -> u64 {
    let mut number = 0;
    entry::enter(exported, || {
        let known = known()?;
        if known.get().is_none() {
            let mut whole = 0;
            for property in 0..3 {
                let mut part = 0u32;
                let place = (&raw mut part).expose_provenance() as u64;
                Status::check(forward::by_name(get_property, &[property, place])?)?;
                whole = whole * 100 + u64::from(part);
            }
            known.get_or_init(|| whole);
        }
        number = known.get().copied().unwrap_or(0);
        Ok(())
    });
    number
}

#[derive(Default)]
struct Versions {
    cudnn: OnceLock<u64>,
    cublas_lt: OnceLock<u64>,
}

#[unsafe(no_mangle)]
extern "C" fn cudnnGetVersion() -> u64 {
    version("cudnnGetVersion", "cudnnGetProperty", || {
        Ok(&process::current()?.state::<Versions>().cudnn)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetVersion() -> u64 {
    version("cublasLtGetVersion", "cublasLtGetProperty", || {
        Ok(&process::current()?.state::<Versions>().cublas_lt)
    })
}

/// Two attributes say how to read the scalars of the calls that use a descriptor.
fn set_lt_attribute(
    function: &str,
    [scale_type, pointer_mode]: [u32; 2],
    words: [u64; 4],
) -> Result<i32> {
    let status = forward::by_name(function, &words)?;
    let [descriptor, attribute, value, _] = words;
    if status == 0 && [scale_type, pointer_mode].contains(&low_half(attribute)) {
        let object = objects::get::<Object>(descriptor)?;
        let code = Pointer(value).read()?;
        if low_half(attribute) == scale_type {
            object.state().scalar_bytes = sizes::of_type(code);
        } else {
            // In the later modes, beta is on the host or is not read.
            object.state().has_device_scalars = matches!(code, 1 | 2);
        }
    }
    Ok(status)
}

/// For a descriptor that lies in the program's own memory. That memory's address becomes its handle.
fn init_lt_descriptor(stem: &str, place: u64, arguments: &[u64]) -> Result<i32> {
    crate::status::ensure(place != 0, Status::INVALID_VALUE)?;
    if objects::get::<Object>(place).is_ok() {
        forward::by_name(&format!("{stem}Destroy"), &[place])?;
    }
    let mut handle = 0u64;
    let words = [&[(&raw mut handle).expose_provenance() as u64], arguments].concat();
    let status = forward::by_name(&format!("{stem}Create"), &words)?;
    if status == 0 {
        objects::insert(place, objects::remove::<Object>(handle)?);
    }
    Ok(status)
}

export! {
    fn cublasLtMatmulDescSetAttribute(descriptor: u64, attribute: u64, value: u64, bytes: u64) {
        set_lt_attribute("cublasLtMatmulDescSetAttribute", [1, 2], [descriptor, attribute, value, bytes])
    }

    fn cublasLtMatrixTransformDescSetAttribute(descriptor: u64, attribute: u64, value: u64, bytes: u64) {
        set_lt_attribute("cublasLtMatrixTransformDescSetAttribute", [0, 1], [descriptor, attribute, value, bytes])
    }

    fn cublasLtMatrixLayoutInit_internal(place: u64, _bytes: u64, kind: u64, rows: u64, columns: u64, step: u64) {
        init_lt_descriptor("cublasLtMatrixLayout", place, &[kind, rows, columns, step])
    }

    fn cublasLtMatmulDescInit_internal(place: u64, _bytes: u64, compute_type: u64, scale_type: u64) {
        init_lt_descriptor("cublasLtMatmulDesc", place, &[compute_type, scale_type])
    }

    fn cublasLtMatrixTransformDescInit_internal(place: u64, _bytes: u64, scale_type: u64) {
        init_lt_descriptor("cublasLtMatrixTransformDesc", place, &[scale_type])
    }

    fn cublasLtMatmulPreferenceInit_internal(place: u64, _bytes: u64) {
        init_lt_descriptor("cublasLtMatmulPreference", place, &[])
    }

    fn cudnnGetLastErrorString(message: Pointer, room: u64) {
        message.store_text(&cudnn::LAST_MESSAGE.take(), room)
    }

    fn cudnnBackendCreateDescriptor(kind: u32, handle: Out<u64>) {
        handle.set(0)?;
        handle.set(cudnn::create(kind))
    }

    fn cudnnBackendDestroyDescriptor(handle: u64) {
        if handle == 0 { Ok(()) } else { cudnn::destroy(handle) }
    }

    fn cudnnBackendSetAttribute(handle: u64, name: u32, element_type: u32, count: i64, elements: Pointer) {
        cudnn::set_attribute(handle, Access { name, element_type, count, elements })
    }

    fn cudnnBackendFinalize(handle: u64) {
        cudnn::finalize(handle)
    }

    fn cudnnBackendGetAttribute(handle: u64, name: u32, element_type: u32, count: i64, found: Out<u64>, elements: Pointer) {
        let (status, count) = cudnn::get_attribute(handle, Access { name, element_type, count, elements })?;
        if status == 0 {
            found.offer(count);
        }
        Ok(status)
    }

    fn cudnnBackendExecute(handle: u64, plan: u64, pack: u64) {
        cudnn::execute(handle, plan, pack)
    }
}

//! Factorisations by cuSOLVER, which is loaded at its first use.
//!
//! Each matrix is copied into the workspace and factorised there. So after any trouble, a singular
//! matrix included, the host's libraries can start again, and give their own result or error.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::cublas::cuda_type;
use super::driver::RawStream;
use super::library::{Declined, Library, call_or_decline, is_done, optional};
use super::status::cu;
use crate::data_type::DataType;
use crate::foreign::letter;
use crate::task::library::{Factorization, LibraryCall, LibraryRoutine};
use crate::task::to_usize;

static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| optional("cusolver"));

/// cuBLAS's values for the lower triangle, and for no transposition.
const LOWER: c_int = 0;
const AS_IT_IS: c_int = 0;
const ALIGNMENT: u64 = 256;

type Outcome = Result<(), Declined>;

struct Handle {
    library: Library,
    raw: *mut c_void,
    parameters: *mut c_void,
}

// SAFETY: any one thread at a time may use it.
unsafe impl Send for Handle {}

impl Handle {
    fn new(library: Library) -> Result<Self, Declined> {
        let mut raw = ptr::null_mut::<c_void>();
        // SAFETY: the arguments are those of cusolverDn.h, and the pointers are to locals.
        unsafe {
            call_or_decline!(library, "cusolverDnCreate", &raw mut raw)?;
            let mut handle = Self { library, raw, parameters: ptr::null_mut() };
            call_or_decline!(library, "cusolverDnCreateParams", &raw mut handle.parameters)?;
            Ok(handle)
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: each was created if it is not null, and the stream is idle between calls.
        unsafe {
            if !self.parameters.is_null() {
                let _ = call_or_decline!(self.library, "cusolverDnDestroyParams", self.parameters);
            }
            let _ = call_or_decline!(self.library, "cusolverDnDestroy", self.raw);
        }
    }
}

/// One stream's handle, once it has needed one.
#[derive(Default)]
pub(super) struct Cusolver(Option<Handle>);

impl Cusolver {
    /// As [`crate::backend::Stream::run_library`].
    ///
    /// # Safety
    /// `memory` is the call's, and outlives the work. The card's context is current.
    pub unsafe fn run(&mut self, call: &LibraryCall, memory: &[u64], stream: &RawStream) -> bool {
        let (
            Some(library),
            LibraryRoutine::Factorize { kind, rows, columns, is_full },
            Some(&workspace),
        ) = (*LIBRARY, call.routine, memory.last())
        else {
            return false;
        };
        let mut factorize = || {
            let kept = self.0.take();
            let handle = &*self.0.insert(kept.map_or_else(|| Handle::new(library), Ok)?);
            let vector = workspace + ALIGNMENT;
            let a = vector + (16 * rows.max(columns)).next_multiple_of(ALIGNMENT);
            let room = a + call.array_bytes[0].next_multiple_of(ALIGNMENT);
            let room_bytes = call.workspace_bytes.checked_sub(room - workspace);
            let matrix = Matrix {
                handle,
                stream,
                data_type: call.data_type,
                shape: [rows, columns],
                info: workspace,
                vector,
                a,
                room,
                room_bytes: room_bytes
                    .ok_or_else(|| Declined("the workspace is too small".into()))?,
            };
            // SAFETY: the caller's promise, and the parts of the workspace are inside it.
            unsafe {
                call_or_decline!(library, "cusolverDnSetStream", handle.raw, stream.raw)?;
                (0..call.batches).try_for_each(|number| {
                    let own = |(&start, &bytes): (&u64, &u64)| (start + number * bytes, bytes);
                    let arrays: Vec<_> = memory.iter().zip(&call.array_bytes).map(own).collect();
                    matrix.factorize(kind, is_full, &arrays)
                })
            }
        };
        is_done(factorize())
    }
}

/// One matrix in the workspace, and the addresses of that's parts.
struct Matrix<'a> {
    handle: &'a Handle,
    stream: &'a RawStream,
    data_type: DataType,
    shape: [u64; 2],
    info: u64,
    /// For pivots or reflectors' factors.
    vector: u64,
    a: u64,
    /// What is left for cuSOLVER itself.
    room: u64,
    room_bytes: u64,
}

/// Asks one of the 64-bit routines what room it needs, and runs it. Needs an `unsafe` block around it.
macro_rules! routine {
    (@asking [$($asked:expr),*] $matrix:expr, $name:literal, $($argument:expr),*) => {{
        let Handle { library, raw, parameters } = *$matrix.handle;
        let (mut on_device, mut on_host) = (0usize, 0usize);
        let query = concat!("cusolverDnX", $name, "_bufferSize");
        call_or_decline!(library, query, raw, parameters, $($asked,)* &raw mut on_device, &raw mut on_host)?;
        $matrix.require_room(on_device as u64)?;
        let mut host_room = vec![0u8; on_host];
        let started = call_or_decline!(
            library, concat!("cusolverDnX", $name), raw, parameters, $($argument,)*
            $matrix.room, on_device, host_room.as_mut_ptr(), on_host, $matrix.info,
        );
        // This waits, and so the host's room outlives the work.
        $matrix.check_info().and(started)
    }};
    ($matrix:expr, $name:literal, $($argument:expr),*) => {
        routine!(@asking [$($argument),*] $matrix, $name, $($argument),*)
    };
}

impl Matrix<'_> {
    fn require_room(&self, bytes: u64) -> Outcome {
        if bytes > self.room_bytes {
            return Err(Declined(format!(
                "cuSOLVER needs {bytes} bytes, and has {}",
                self.room_bytes
            )));
        }
        Ok(())
    }

    /// # Safety
    /// Both ranges are inside the call's memory.
    unsafe fn copy(&self, from: u64, (to, bytes): (u64, u64)) -> Outcome {
        // SAFETY: the caller's promise.
        Ok(unsafe { cu!(cuMemcpyDtoDAsync_v2(to, from, to_usize(bytes), self.stream.raw)) }?)
    }

    /// Waits for the work so far, and reads the start of the workspace's part at `from`.
    fn fetch<T: bytemuck::Pod>(&self, from: u64, count: u64) -> Result<Vec<T>, Declined> {
        let mut values = vec![T::zeroed(); to_usize(count)];
        let (to, bytes) = (values.as_mut_ptr().cast(), size_of_val(&values[..]));
        // SAFETY: callers name no more than the part holds, and the copy is waited for.
        unsafe { cu!(cuMemcpyDtoHAsync_v2(to, from, bytes, self.stream.raw))? };
        self.stream.finish()?;
        Ok(values)
    }

    fn check_info(&self) -> Outcome {
        match self.fetch::<c_int>(self.info, 1)?[0] {
            0 => Ok(()),
            info => Err(Declined(format!("cuSOLVER's info is {info}"))),
        }
    }

    /// # Safety
    /// `arrays` has the address and size of each input and output, as `LibraryCall` describes them.
    #[rustfmt::skip]
    unsafe fn factorize(&self, kind: Factorization, is_full: bool, arrays: &[(u64, u64)]) -> Outcome {
        let Self { a, vector, .. } = *self;
        let [m, n] = self.shape.map(u64::cast_signed);
        let own = cuda_type(self.data_type) as c_int;
        let real = cuda_type(self.data_type.real()) as c_int;
        // SAFETY: the caller's promise, and the arguments are those of cusolverDn.h.
        unsafe {
            self.copy(arrays[0].0, (a, arrays[0].1))?;
            // Its query alone leaves an argument out.
            let getrf = || routine!(@asking [m, n, own, a, m, own] self, "getrf", m, n, own, a, m, vector, own);
            match (kind, &arrays[1..]) {
                (Factorization::Cholesky, &[lower]) => {
                    routine!(self, "potrf", LOWER, n, own, a, n, own)?;
                    self.copy(a, lower)
                }
                (Factorization::Lu, &[both, (order, _)]) => {
                    getrf()?;
                    self.copy(a, both)?;
                    self.store_order(order)
                }
                (Factorization::Solve, &[(b, _), x]) => {
                    getrf()?;
                    self.copy(b, x)?;
                    let Handle { library, raw, parameters } = *self.handle;
                    let columns = (x.1 / self.data_type.size()).cast_signed() / n;
                    call_or_decline!(
                        library, "cusolverDnXgetrs", raw, parameters, AS_IT_IS, n, columns,
                        own, a, n, vector, own, x.0, n, self.info,
                    )?;
                    self.check_info()
                }
                (Factorization::Qr, &[q, r]) => {
                    routine!(self, "geqrf", m, n, own, a, m, own, vector, own)?;
                    self.expand_qr(q, r)
                }
                (Factorization::Svd, &[(values, _), ref vectors @ ..]) if m >= n => {
                    let job = match vectors { [] => b'N', _ if is_full => b'A', _ => b'S' }.cast_signed();
                    let [u, adjoint] = [0, 1].map(|at| vectors.get(at).map_or(0, |vectors| vectors.0));
                    routine!(self, "gesvd", job, job, m, n, own, a, m, real, values, own, u, m, own, adjoint, n, own)
                }
                (Factorization::Eigh, &[(values, _), ref vectors @ ..]) => {
                    let job = c_int::from(!vectors.is_empty());
                    routine!(self, "syevd", job, LOWER, n, own, a, n, real, values, own)?;
                    vectors.iter().try_for_each(|&to| self.copy(a, to))
                }
                _ => Err(Declined(format!("cuSOLVER is not used for {kind:?}"))),
            }
        }
    }

    /// Turns getrf's exchanges of rows, which count from 1, into the order that they leave.
    ///
    /// # Safety
    /// `to` has an int64 for each row.
    unsafe fn store_order(&self, to: u64) -> Outcome {
        let [rows, columns] = self.shape;
        let mut order: Vec<u64> = (0..rows).collect();
        for (row, other) in
            self.fetch::<u64>(self.vector, rows.min(columns))?.into_iter().enumerate()
        {
            order.swap(row, to_usize(other.clamp(1, rows) - 1));
        }
        // SAFETY: the caller's promise. The driver has copied pageable data by the time it returns.
        Ok(unsafe {
            cu!(cuMemcpyHtoDAsync_v2(to, order.as_ptr().cast(), 8 * order.len(), self.stream.raw))
        }?)
    }

    /// Makes Q and R of what geqrf has left.
    ///
    /// # Safety
    /// They are the call's outputs.
    unsafe fn expand_qr(&self, (q, q_bytes): (u64, u64), (r, _): (u64, u64)) -> Outcome {
        let [rows, columns] = self.shape;
        let size = self.data_type.size();
        let inner = q_bytes / size / rows;
        let [m, n, k] =
            [rows, inner, rows.min(columns)].map(|extent| c_int::try_from(extent).unwrap_or(-1));
        let family = if self.data_type.is_complex() { "ungqr" } else { "orgqr" };
        let name = format!("cusolverDn{}{family}", letter(self.data_type).to_uppercase());
        let Handle { library, raw, .. } = *self.handle;
        let mut needed: c_int = 0;
        // SAFETY: the caller's promise. R has `inner` of the rows, and Q at least k columns.
        unsafe {
            for column in 0..columns {
                self.copy(
                    self.a + column * rows * size,
                    (r + column * inner * size, inner * size),
                )?;
            }
            self.copy(self.a, (q, rows * rows.min(columns) * size))?;
            let query = format!("{name}_bufferSize");
            call_or_decline!(library, &query, raw, m, n, k, q, m, self.vector, &raw mut needed)?;
            self.require_room(u64::from(needed.cast_unsigned()) * size)?;
            call_or_decline!(
                library,
                &name,
                raw,
                m,
                n,
                k,
                q,
                m,
                self.vector,
                self.room,
                needed,
                self.info
            )?;
        }
        self.check_info()
    }
}

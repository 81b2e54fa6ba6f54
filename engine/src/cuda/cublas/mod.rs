//! cuBLAS: the matrix routines, and Level 1 under the `vendor` implementation.

mod dense;

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::cublas::sys::{self, cublasHandle_t, cublasPointerMode_t, cublasStatus_t};
use cudarc::driver::sys::CUstream;

use crate::cuda::driver::{Context, RawStream, Workspace};
use crate::cuda::library::{Library, call_as};
use crate::data_type::DataType;
use crate::error::{Result, error};
use crate::foreign::{Symbol, call_symbol, letter};
use crate::task::dense::{Math, Modes};
use crate::task::{Answer, Coefficient, Givens, Level1, Routine, to_usize};
pub(super) use dense::cuda_type;

type Pointer = *mut c_void;

/// The size of cuBLAS's own workspace on the cards that have the largest.
const WORKSPACE_BYTES: u64 = 32 << 20;

/// One installed version of cuBLAS.
pub(super) struct Cublas {
    library: Library,
    pub version: String,
    /// Nearly every call needs it, so it is looked up once.
    set_pointer_mode: Symbol,
    vector_routines: HashMap<(Routine, DataType), Symbol>,
    givens: HashMap<(Givens, DataType), Symbol>,
}

/// The routine's name without `cublas` and the suffixes.
fn name(routine: Routine, data_type: DataType) -> String {
    let own = letter(data_type);
    let real = letter(data_type.real());
    let is_complex = data_type.is_complex();
    let to_real = if is_complex { format!("{real}{own}") } else { own.into() };
    let name = match routine {
        Routine::Axpy => format!("{own}axpy"),
        Routine::Copy => format!("{own}copy"),
        Routine::Swap => format!("{own}swap"),
        Routine::Scal { real: false } => format!("{own}scal"),
        Routine::Scal { real: true } => format!("{own}{real}scal"),
        Routine::Rot { real: false } => format!("{own}rot"),
        Routine::Rot { real: true } => format!("{own}{real}rot"),
        Routine::Rotm => format!("{own}rotm"),
        Routine::Dot { conjugate: true } => format!("{own}dotc"),
        Routine::Dot { conjugate: false } => {
            format!("{own}dot{}", if is_complex { "u" } else { "" })
        }
        Routine::Nrm2 => format!("{to_real}nrm2"),
        Routine::Asum => format!("{to_real}asum"),
        Routine::Iamax => format!("i{own}amax"),
        Routine::Iamin => format!("i{own}amin"),
        Routine::Multiply | Routine::Divide { .. } => unreachable!("BLAS has no {routine:?}"),
    };
    name[..1].to_uppercase() + &name[1..]
}

fn checked(status: i32) -> Result<()> {
    use cublasStatus_t::*;
    let is = |known: cublasStatus_t| status == known as i32;
    match () {
        () if is(CUBLAS_STATUS_SUCCESS) => Ok(()),
        () if is(CUBLAS_STATUS_ALLOC_FAILED) => {
            Err(error!(OutOfMemory, "cuBLAS could not allocate its workspace"))
        }
        () if is(CUBLAS_STATUS_NOT_SUPPORTED) || is(CUBLAS_STATUS_ARCH_MISMATCH) => Err(error!(
            Unsupported,
            "cuBLAS has nothing for these types, shapes and algorithm on this card"
        )),
        () if is(CUBLAS_STATUS_INVALID_VALUE) => {
            Err(error!(InvalidValue, "cuBLAS refused the call's arguments"))
        }
        () => {
            let named = [
                CUBLAS_STATUS_NOT_INITIALIZED,
                CUBLAS_STATUS_MAPPING_ERROR,
                CUBLAS_STATUS_EXECUTION_FAILED,
                CUBLAS_STATUS_INTERNAL_ERROR,
            ];
            let known = named.into_iter().find(|&known| is(known));
            let name = known.map_or(String::new(), |known| format!(" ({known:?})"));
            Err(error!(DeviceFailure, "cuBLAS failed with status {status}{name}", status))
        }
    }
}

fn symbol(library: Library, name: &str) -> Result<Symbol> {
    let missing = || error!(Unsupported, "cuBLAS lacks {name}: 12 or later is needed");
    library.symbol(name).ok_or_else(missing)
}

/// Calls a function that cudarc declares. Needs an `unsafe` block around it.
macro_rules! call_declared {
    ($library:expr, $function:ident($($argument:expr),*)) => {
        symbol($library, stringify!($function))
            .and_then(|found| checked(call_as!(sys::$function, found $(, $argument)*)))
    };
}

impl Cublas {
    /// Each installed version, or why it cannot be used.
    pub fn installed() -> impl Iterator<Item = Result<Self>> {
        Library::installed("cublas").map(|library| Self::inspect(library?))
    }

    fn inspect(library: Library) -> Result<Self> {
        use sys::libraryPropertyType::{MAJOR_VERSION, MINOR_VERSION};
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: the pointers are to locals.
        unsafe {
            call_declared!(library, cublasGetProperty(MAJOR_VERSION, &mut major))?;
            call_declared!(library, cublasGetProperty(MINOR_VERSION, &mut minor))?;
        }
        let symbol = |name: &str| symbol(library, name);
        let mut vector_routines = HashMap::new();
        let mut givens = HashMap::new();
        for data_type in DataType::BLAS {
            for routine in Routine::of_blas(data_type) {
                let found = symbol(&format!("cublas{}_v2_64", name(routine, data_type)))?;
                vector_routines.insert((routine, data_type), found);
            }
            let prefix = format!("cublas{}", letter(data_type).to_uppercase());
            givens.insert((Givens::Rotg, data_type), symbol(&format!("{prefix}rotg_v2"))?);
            if !data_type.is_complex() {
                givens.insert((Givens::Rotmg, data_type), symbol(&format!("{prefix}rotmg_v2"))?);
            }
        }
        Ok(Self {
            library,
            version: format!("{major}.{minor}"),
            set_pointer_mode: symbol("cublasSetPointerMode_v2")?,
            vector_routines,
            givens,
        })
    }
}

macro_rules! call {
    ($($argument:expr),*) => { checked(call_symbol!($($argument),*)) };
}
use call;

fn pointer(address: u64) -> Pointer {
    crate::address::pointer(address)
}

/// A cuBLAS handle, which serves one lane.
pub(super) struct Handle {
    cublas: Arc<Cublas>,
    raw: cublasHandle_t,
    /// Where its work goes. `None` after a failure to set that.
    stream: Option<CUstream>,
    /// Without ours, cuBLAS allocates as it runs, which a loop's body may not.
    workspace: Workspace,
    /// The math and atomics modes, as cuBLAS numbers them. `None` after a failure to set them.
    modes: Option<[u32; 2]>,
    matrix_routines: HashMap<(&'static str, Option<DataType>), Symbol>,
}

// SAFETY: a handle may move between threads; `&mut self` keeps it to one at a time.
unsafe impl Send for Handle {}

impl Handle {
    /// The stream must outlive the handle.
    pub fn new(cublas: Arc<Cublas>, context: Context, stream: &RawStream) -> Result<Self> {
        let workspace = Workspace::new(context, WORKSPACE_BYTES)?;
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call_declared!(cublas.library, cublasCreate_v2(&mut raw)) }
            .map_err(|failure| context.blame_full_card(failure))?;
        let mut handle = Self {
            cublas,
            raw,
            stream: None,
            workspace,
            modes: Some([0, 0]),
            matrix_routines: HashMap::new(),
        };
        handle.set_stream(stream).map(|()| handle)
    }

    /// The stream must outlive the handle, and its work come after that of any other before it.
    pub fn set_stream(&mut self, stream: &RawStream) -> Result<()> {
        if self.stream.take() != Some(stream.raw) {
            let library = self.cublas.library;
            let workspace = pointer(self.workspace.address);
            let bytes = to_usize(WORKSPACE_BYTES);
            // SAFETY: all three are alive. Setting a stream makes cuBLAS forget the workspace.
            unsafe {
                call_declared!(library, cublasSetStream_v2(self.raw, stream.raw.cast()))?;
                call_declared!(library, cublasSetWorkspace_v2(self.raw, workspace, bytes))?;
            }
        }
        self.stream = Some(stream.raw);
        Ok(())
    }

    /// Every call sets its own, so that no context inherits another's.
    fn set_modes(
        &mut self,
        Modes { math, allows_atomics }: Modes,
        keeps_sums_wide: bool,
    ) -> Result<()> {
        use sys::cublasMath_t::*;
        let math = match math {
            Math::Default => CUBLAS_DEFAULT_MATH,
            Math::Pedantic => CUBLAS_PEDANTIC_MATH,
            Math::Tf32 => CUBLAS_TF32_TENSOR_OP_MATH,
        };
        let wide = if keeps_sums_wide {
            CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION as u32
        } else {
            0
        };
        let wanted = [math as u32 | wide, allows_atomics.into()];
        if self.modes.take() != Some(wanted) {
            // SAFETY: each takes a handle and an enum. A mode with a flag is no value of the bindings' own.
            unsafe {
                call!(symbol(self.cublas.library, "cublasSetMathMode")?, self.raw, wanted[0])?;
                call!(symbol(self.cublas.library, "cublasSetAtomicsMode")?, self.raw, wanted[1])?;
            }
        }
        self.modes = Some(wanted);
        Ok(())
    }

    fn set_pointer_mode(&mut self, on_device: bool) -> Result<()> {
        use cublasPointerMode_t::{CUBLAS_POINTER_MODE_DEVICE, CUBLAS_POINTER_MODE_HOST};
        let mode = if on_device { CUBLAS_POINTER_MODE_DEVICE } else { CUBLAS_POINTER_MODE_HOST };
        // SAFETY: the handle is alive.
        checked(unsafe {
            call_as!(sys::cublasSetPointerMode_v2, self.cublas.set_pointer_mode, self.raw, mode)
        })
    }

    /// # Safety
    /// The task's references are live in `memory`, and `answer` is host memory for an [`Answer`].
    pub unsafe fn level1(&mut self, task: &Level1, memory: &[u64], answer: u64) -> Result<()> {
        let symbol = self.cublas.vector_routines[&(task.routine, task.data_type)];
        let vector = |index: usize| {
            let vector = task.vectors[index.min(task.vectors.len() - 1)];
            (pointer(vector.lowest.address(memory)), vector.stride)
        };
        let handle = self.raw;
        let n = task.n.cast_signed();
        let (x, incx) = vector(0);
        let (y, incy) = vector(1);
        let result = pointer(task.result.map_or(answer, |to| to.address(memory)));

        // Literals go side by side, as rotm wants them.
        let mut literals = Answer::new(&[]);
        let spacing = to_usize(task.data_type.size());
        for (slot, coefficient) in literals.0.chunks_exact_mut(spacing).zip(&task.coefficients) {
            if let Coefficient::Literal(value) = coefficient {
                slot.copy_from_slice(&value.0[..spacing]);
            }
        }
        let coefficient = |index: usize| -> Pointer {
            match task.coefficients[index] {
                Coefficient::Literal(_) => literals.0[index * spacing..].as_ptr().cast_mut().cast(),
                Coefficient::Device(place) => pointer(place.address(memory)),
            }
        };
        let reads_device_scalars =
            matches!(task.coefficients.first(), Some(Coefficient::Device(_)));
        self.set_modes(Modes::default(), false)?;
        self.set_pointer_mode(reads_device_scalars || task.result.is_some())?;

        // SAFETY: each family has the signature given here in cublas_api.h, for every type.
        // cuBLAS has read host scalars, and written a host result, by the time it returns.
        unsafe {
            match task.routine {
                Routine::Axpy => call!(symbol, handle, n, coefficient(0), x, incx, y, incy),
                Routine::Copy | Routine::Swap => call!(symbol, handle, n, x, incx, y, incy),
                Routine::Scal { .. } => call!(symbol, handle, n, coefficient(0), x, incx),
                Routine::Rot { .. } => {
                    call!(symbol, handle, n, x, incx, y, incy, coefficient(0), coefficient(1))
                }
                Routine::Multiply | Routine::Divide { .. } => unreachable!("they have no symbol"),
                Routine::Rotm => call!(symbol, handle, n, x, incx, y, incy, coefficient(0)),
                Routine::Dot { .. } => call!(symbol, handle, n, x, incx, y, incy, result),
                Routine::Nrm2 | Routine::Asum | Routine::Iamax | Routine::Iamin => {
                    call!(symbol, handle, n, x, incx, result)
                }
            }
        }
    }

    /// # Safety
    /// `at` holds the addresses of the routine's operands, all on the device or all on the host.
    pub unsafe fn givens(
        &mut self,
        routine: Givens,
        data_type: DataType,
        at: &[u64],
        on_device: bool,
    ) -> Result<()> {
        self.set_pointer_mode(on_device)?;
        let symbol = self.cublas.givens[&(routine, data_type)];
        let handle = self.raw;
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| pointer(at[index]));
        // SAFETY: these are the signatures in cublas_api.h, and the caller vouches for `at`.
        unsafe {
            match routine {
                Givens::Rotg => call!(symbol, handle, a, b, c, d),
                Givens::Rotmg => call!(symbol, handle, a, b, c, d, pointer(at[4])),
            }
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: `new` created it, and it is destroyed once.
        let _ = unsafe { call_declared!(self.cublas.library, cublasDestroy_v2(self.raw)) };
    }
}

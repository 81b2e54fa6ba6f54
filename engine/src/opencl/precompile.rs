//! Has another process compile CLBlast's kernels for PoCL.
//!
//! While PoCL makes a kernel's machine code it starts no other kernel, on any queue, and a routine
//! of CLBlast's takes it many seconds. It keeps the code on disk. So a helper runs a like routine
//! on scratch memory first, and this process only loads what that left.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::{array, env};

use parking_lot::Mutex;

use super::properties::POCL;
use crate::data_type::DataType;
use crate::description::{Description, Implementation};
use crate::environment::ENVIRONMENT;
use crate::error::{Result, error};
use crate::memory::Budget;
use crate::task::dense::{Dense, Family, Operand};
use crate::task::{Coefficient, MemoryRef, Packed, Task};

/// Set in the helper's environment.
const HELPER_VARIABLE: &str = "REMGPU_PRECOMPILE";
/// CLBlast has other kernels for products of about this many terms or more.
const LARGE_FROM: u64 = 1 << 27;
/// The helper's matrices are no larger than it takes to choose the same kernels.
const LONGEST_SIDE: u64 = 1000;

/// Like CLBlast's own cache of programs, it belongs to the process. A worker has none, as its
/// compiles hold up only its own context.
static HELPER_COMMAND: OnceLock<Vec<OsString>> = OnceLock::new();

pub(crate) fn set_helper_command(command: &[OsString]) {
    HELPER_COMMAND.get_or_init(|| command.into());
}

/// Routines that take the same kernels: a family with its options, a type, and whether it is large.
type Variant = (String, DataType, bool);

pub(super) struct Precompiler {
    /// The device's place among OpenCL's. `None` for a driver that needs no helper.
    ordinal: Option<usize>,
    /// Each is set once its helper has ended.
    variants: Mutex<HashMap<Variant, Arc<OnceLock<()>>>>,
}

impl Precompiler {
    pub fn new(device: &Description) -> Self {
        let ordinal = (device.platform.name == POCL).then_some(device.backend_ordinal);
        Self { ordinal, variants: Mutex::default() }
    }

    /// Returns once the task's kernels are on disk. If the helper fails, the driver compiles them
    /// here, and any real fault reaches the caller from there.
    pub fn prepare(&self, task: &Dense) {
        let Some(ordinal) = self.ordinal else { return };
        let Some([program, arguments @ ..]) = HELPER_COMMAND.get().map(Vec::as_slice) else {
            return;
        };
        let mut family = task.family;
        if let Family::Gemm { batches, .. } = &mut family {
            *batches = (*batches).min(2);
        }
        let is_large = task.sizes.into_iter().fold(1, u64::saturating_mul) >= LARGE_FROM;
        let variant = (format!("{family:?}"), task.data_type, is_large);
        let done = self.variants.lock().entry(variant).or_default().clone();
        done.get_or_init(|| {
            let sizes = task.sizes.map(|size| size.min(LONGEST_SIDE));
            let sample = Dense { family, sizes, ..task.clone() };
            if let Err(error) = run_helper(Command::new(program).args(arguments), ordinal, sample) {
                tracing::warn!(%error, "no helper compiled a matrix routine, so other work waits for it");
            }
        });
    }
}

fn run_helper(command: &mut Command, ordinal: usize, sample: Dense) -> io::Result<()> {
    let request = postcard::to_stdvec(&(ordinal, sample)).map_err(io::Error::other)?;
    // The request is far smaller than a pipe's buffer.
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&request)?;
    drop(writer);
    let status = command
        .envs(ENVIRONMENT.iter().cloned())
        .env(HELPER_VARIABLE, "1")
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("it ended with {status}"))) }
}

pub(crate) fn is_precompiling_helper() -> bool {
    env::var_os(HELPER_VARIABLE).is_some()
}

/// The helper's side: runs the routine that standard input describes.
pub(crate) fn precompile() -> io::Result<()> {
    let mut request = Vec::new();
    io::stdin().read_to_end(&mut request)?;
    let (ordinal, sample) = postcard::from_bytes(&request).map_err(io::Error::other)?;
    run_on_scratch(ordinal, sample).map_err(io::Error::other)
}

fn run_on_scratch(ordinal: usize, sample: Dense) -> Result<()> {
    // With this step, a square has room for any of its operands, matrix or vector.
    let side = sample.sizes.into_iter().fold(1, u64::max);
    let bytes = side * side * sample.data_type.size();
    let [a, b, output] = array::from_fn(|allocation| Operand {
        at: MemoryRef { allocation, offset: 0 },
        step: side.cast_signed(),
        batch_stride: 0,
    });
    let one = Coefficient::Literal(Packed::new(&sample.data_type.real().encode(&[1.0])?));
    let task = Dense { scalars: [one; 2], inputs: [a, b], output, ..sample };

    let budget = Arc::new(Budget::new(3 * bytes));
    let found = super::discover(&budget, &|found| found == ordinal).pop();
    let backend = found.ok_or_else(|| error!(DeviceFailure, "the helper finds no such device"))?;
    let mut memory = [0; 3];
    for handle in &mut memory {
        let reserved = backend.memory().allocate(bytes)?;
        *handle = reserved.ok_or_else(|| error!(OutOfMemory, "the helper has no memory"))?.memory;
    }
    let mut stream = backend.clone().stream()?;
    stream.submit(&Task::Dense(Box::new(task)), &memory, Implementation::Auto)?;
    stream.wait()
}

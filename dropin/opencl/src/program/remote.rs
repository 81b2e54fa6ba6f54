//! Programs and kernels on the server.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use opencl_sys::*;
use parking_lot::Mutex;
use remgpu_client::proto::v1::{self, BuildProduct};
use remgpu_client::{Blocking, Error, ErrorReason, raw};

use crate::failure::{Failure, Result, require};
use crate::server::Link;

/// A program whose build has succeeded.
pub struct Built {
    handle: raw::Handle,
    pub info: v1::Program,
    binary: OnceLock<Vec<u8>>,
    /// Libraries make a kernel anew for each launch, which must not cost a round trip.
    kernels: Mutex<HashMap<String, Arc<RemoteKernel>>>,
}

/// It holds no arguments, so any number of OpenCL's kernels can share it.
pub struct RemoteKernel {
    _handle: raw::Handle,
    pub info: v1::Kernel,
}

/// What to build, of which only one part is ever given.
#[derive(Default)]
pub(super) struct Input<'a> {
    pub source: &'a str,
    pub headers: &'a [v1::ProgramHeader],
    pub binary: &'a [u8],
    pub link: &'a [Arc<Built>],
}

pub(super) enum Refusal {
    /// With the compiler's log.
    Failed(String),
    /// The options or the binary are not valid.
    Invalid(Error),
    Other(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Built {
    pub(super) fn new(
        link: &Link,
        input: Input<'_>,
        options: Vec<String>,
        product: BuildProduct,
    ) -> Result<Self, Refusal> {
        let gpu = &link.gpu;
        let release = |program| v1::ReleaseProgramRequest { program, ..Default::default() }.into();
        let handle = raw::Handle::new(gpu, release);
        let program = handle.number();
        let create =
            v1::CreateProgramRequest { handle: program, in_parts: true, ..Default::default() };
        let created = gpu.start(create).wait()?;
        let parts = raw::program_parts(program, input.source, input.headers, input.binary);
        let extended = gpu.extend_program(parts).wait();
        created.response().wait().and(extended)?;
        let build = v1::BuildProgramRequest {
            program,
            options,
            product: product.into(),
            link: input.link.iter().map(|built| built.handle.number()).collect(),
            skip_typedefs: true,
            ..Default::default()
        };
        match gpu.call(build).wait() {
            Ok(response) => {
                let info = response.program.unwrap_or_default();
                Ok(Self { handle, info, binary: OnceLock::new(), kernels: Mutex::default() })
            }
            Err(error) => Err(match error.reason() {
                Some(ErrorReason::BuildFailed) => {
                    let found =
                        gpu.call(v1::GetProgramRequest { program, ..Default::default() }).wait()?;
                    Refusal::Failed(found.program.unwrap_or_default().log)
                }
                Some(ErrorReason::InvalidValue | ErrorReason::ArgumentMismatch) => {
                    Refusal::Invalid(error)
                }
                _ => Refusal::Other(error),
            }),
        }
    }

    pub(super) fn load(link: &Link, binary: Vec<u8>) -> Result<Arc<Self>> {
        let input = Input { binary: &binary, ..Default::default() };
        match Self::new(link, input, Vec::new(), BuildProduct::Unspecified) {
            Ok(built) => Ok(Arc::new(Self { binary: binary.into(), ..built })),
            Err(Refusal::Failed(log)) => Err(Failure::because(CL_INVALID_BINARY, log)),
            Err(Refusal::Invalid(error)) => Err(Failure::because(CL_INVALID_BINARY, error)),
            Err(Refusal::Other(error)) => Err(Failure::because(CL_OUT_OF_RESOURCES, error)),
        }
    }

    pub fn is_executable(&self) -> bool {
        self.info.product() == BuildProduct::Executable
    }

    pub(super) fn binary(&self) -> Result<&[u8]> {
        if let Some(binary) = self.binary.get() {
            return Ok(binary);
        }
        let binary = self.handle.context().program_binary(self.handle.number()).wait()?;
        Ok(self.binary.get_or_init(|| binary))
    }

    pub fn kernel(&self, name: &str) -> Result<Arc<RemoteKernel>> {
        require(self.info.kernels.iter().any(|own| own == name), CL_INVALID_KERNEL_NAME)?;
        let mut kernels = self.kernels.lock();
        if let Some(kernel) = kernels.get(name) {
            return Ok(kernel.clone());
        }
        let gpu = self.handle.context();
        let release = |kernel| v1::ReleaseKernelRequest { kernel, ..Default::default() }.into();
        let handle = raw::Handle::new(&gpu, release);
        let request = v1::CreateKernelRequest {
            handle: handle.number(),
            program: self.handle.number(),
            name: name.into(),
            ..Default::default()
        };
        let info = gpu.call(request).wait()?.kernel.unwrap_or_default();
        let kernel = Arc::new(RemoteKernel { _handle: handle, info });
        Ok(kernels.entry(name.into()).or_insert(kernel).clone())
    }
}

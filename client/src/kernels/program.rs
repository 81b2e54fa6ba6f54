//! Building the client's own kernels.

use std::time::Duration;

use remgpu_proto::v1::{self, Language};

use crate::raw::Handle;
use crate::{Context, Error, ErrorReason, Result};

/// A program's text, and how to build it. A `&str` alone is in the device's own language.
#[derive(Debug, Clone)]
#[must_use]
pub struct Source {
    language: Language,
    text: String,
    options: Vec<String>,
    timeout: Option<Duration>,
}

impl Source {
    /// OpenCL C.
    pub fn opencl(text: impl Into<String>) -> Self {
        Self::new(Language::OpenclC, text.into())
    }

    /// CUDA C++, as NVRTC takes it.
    pub fn cuda(text: impl Into<String>) -> Self {
        Self::new(Language::Cuda, text.into())
    }

    /// PTX.
    pub fn ptx(text: impl Into<String>) -> Self {
        Self::new(Language::Ptx, text.into())
    }

    /// Adds one of the compiler's options, such as `-DN=4`.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// A build that takes longer ends the context. By default, the server's limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Records the commands that build it and find a kernel in it.
    pub(crate) fn record(self, recording: &Context, name: &str) -> Kernel {
        let program = recording.raw.new_handle();
        let kernel = Kernel::planned(recording);
        let (create, build) = self.requests(program);
        recording.raw.send_now(create);
        recording.raw.send_now(build);
        recording.raw.send_now(kernel.request(program, name));
        kernel
    }

    fn requests(self, program: u64) -> (v1::CreateProgramRequest, v1::BuildProgramRequest) {
        let Self { language, text, options, timeout } = self;
        let timeout_seconds = timeout.map(|timeout| timeout.as_secs_f64());
        let create = v1::CreateProgramRequest {
            handle: program,
            language: language.into(),
            source: text,
            ..Default::default()
        };
        (
            create,
            v1::BuildProgramRequest { program, options, timeout_seconds, ..Default::default() },
        )
    }

    fn new(language: Language, text: String) -> Self {
        Self { language, text, options: Vec::new(), timeout: None }
    }
}

impl From<&str> for Source {
    fn from(text: &str) -> Self {
        Self::new(Language::Unspecified, text.into())
    }
}

/// A built program.
#[derive(Debug)]
pub struct Program {
    owned: Handle,
    /// The queue that built it. Any other could be handed an error that is not its own.
    context: Context,
    info: v1::Program,
}

impl Program {
    /// Its handle, its kernels' names and the compiler's log.
    pub fn info(&self) -> &v1::Program {
        &self.info
    }

    /// One of its kernels, by its name in the source. It may outlive the program. The call goes
    /// through the queue that built the program.
    pub async fn kernel(&self, name: &str) -> Result<Kernel> {
        let kernel = Kernel::planned(&self.context);
        let found = self.context.call(kernel.request(self.owned.number(), name)).await?.kernel;
        Ok(Kernel { info: found.ok_or_else(Error::malformed_reply)?, ..kernel })
    }
}

/// What [`Context::launch`] runs.
#[derive(Debug)]
pub struct Kernel {
    _owned: Handle,
    info: v1::Kernel,
}

impl Kernel {
    fn planned(context: &Context) -> Self {
        let owned = Handle::new(&context.raw, |kernel| {
            v1::ReleaseKernelRequest { kernel, ..Default::default() }.into()
        });
        Self { info: v1::Kernel { handle: owned.number(), ..Default::default() }, _owned: owned }
    }

    fn request(&self, program: u64, name: &str) -> v1::CreateKernelRequest {
        v1::CreateKernelRequest {
            handle: self.info.handle,
            program,
            name: name.into(),
            ..Default::default()
        }
    }

    /// Its handle, parameters and limits.
    pub fn info(&self) -> &v1::Kernel {
        &self.info
    }
}

impl Context {
    /// Compiles a program, in a context that is [isolated](crate::ContextOptions::isolated). If the
    /// compiler refuses it, the error's `log` detail has all its messages.
    pub async fn build(&self, source: impl Into<Source>) -> Result<Program> {
        let owned = Handle::new(&self.raw, |program| {
            v1::ReleaseProgramRequest { program, ..Default::default() }.into()
        });
        let program = owned.number();
        let (create, build) = source.into().requests(program);
        self.call(create).await?;
        match self.call(build).await {
            Ok(built) => Ok(Program {
                owned,
                context: self.clone(),
                info: built.program.ok_or_else(Error::malformed_reply)?,
            }),
            Err(Error::Rejected(refusal)) if refusal.reason() == ErrorReason::BuildFailed => {
                let found =
                    self.call(v1::GetProgramRequest { program, ..Default::default() }).await?;
                Err(Error::from_failure(
                    refusal.0.with("log", found.program.unwrap_or_default().log),
                ))
            }
            Err(error) => Err(error),
        }
    }
}

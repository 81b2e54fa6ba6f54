//! Building the client's own kernels.

use std::time::Duration;

use remgpu_proto::v1::{self, BuildProduct, Language};

use crate::raw::{self, Handle};
use crate::{Context, Error, ErrorReason, Result};

/// A program's text, and how to build it. A `&str` alone is in the device's own language.
#[derive(Debug, Clone)]
#[must_use]
pub struct Source {
    language: Language,
    name: String,
    text: String,
    options: Vec<String>,
    instantiations: Vec<String>,
    timeout: Option<Duration>,
    headers: Vec<v1::ProgramHeader>,
    binary: Vec<u8>,
    product: BuildProduct,
    link: Vec<u64>,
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

    /// What [`Program::binary`] gave. Its build fails with `INVALID_VALUE` on another model of device,
    /// or with another driver or version of the server.
    pub fn binary(binary: impl Into<Vec<u8>>) -> Self {
        Self { binary: binary.into(), ..Self::new(Language::Unspecified, String::new()) }
    }

    /// Objects and libraries of OpenCL C, to link. They must still exist when it is built.
    pub fn link(programs: &[&Program]) -> Self {
        let link = programs.iter().map(|program| program.info.handle).collect();
        Self { link, ..Self::opencl("") }
    }

    /// Has the build make an object of OpenCL C, or a library of what it links, for a later link.
    pub fn product(self, product: BuildProduct) -> Self {
        Self { product, ..self }
    }

    /// Text that `#include` finds under this name, which is a relative path without `..`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|earlier| earlier.name != name);
        self.headers.push(v1::ProgramHeader { name, text: text.into() });
        self
    }

    /// Reads the headers that it includes from this machine: those in the directories of its `-I`
    /// options so far, or in the current one. Without this, `-I` names a directory of the server's.
    pub fn with_local_headers(self) -> Self {
        let raw::GatheredHeaders { source, options, headers } =
            raw::gather_headers(&self.text, &self.options, &self.headers);
        Self { text: source, options, headers, ..self }
    }

    /// What the compiler's messages call it, such as its file's name.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Has the build make this kernel from a CUDA C++ template, as in `scale<float, 3>`. A name
    /// without template arguments changes nothing.
    pub fn instantiate(mut self, name: impl Into<String>) -> Self {
        self.instantiations.extend(Some(name.into()).filter(|name| name.contains('<')));
        self
    }

    /// Adds one of the compiler's options, such as `-DN=4` or `-DT=unsigned int`.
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
        let parts = self.parts(program);
        let (create, build) = self.instantiate(name).requests(program);
        recording.raw.send_now(create);
        parts.into_iter().for_each(|part| recording.raw.send_now(part));
        recording.raw.send_now(build);
        recording.raw.send_now(kernel.request(program, name));
        kernel
    }

    fn parts(&self, program: u64) -> Vec<v1::ExtendProgramRequest> {
        raw::program_parts(program, "", &self.headers, &self.binary)
    }

    fn requests(self, program: u64) -> (v1::CreateProgramRequest, v1::BuildProgramRequest) {
        let Self { language, name, text, options, instantiations, timeout, link, .. } = self;
        let timeout_seconds = timeout.map(|timeout| timeout.as_secs_f64());
        let create = v1::CreateProgramRequest {
            handle: program,
            language: language.into(),
            source: text,
            in_parts: !self.binary.is_empty() || !link.is_empty(),
            name,
            ..Default::default()
        };
        let build = v1::BuildProgramRequest {
            program,
            options,
            instantiations,
            timeout_seconds,
            product: self.product.into(),
            link,
            ..Default::default()
        };
        (create, build)
    }

    fn new(language: Language, text: String) -> Self {
        Self {
            language,
            name: String::new(),
            text,
            options: Vec::new(),
            instantiations: Vec::new(),
            timeout: None,
            headers: Vec::new(),
            binary: Vec::new(),
            product: BuildProduct::Unspecified,
            link: Vec::new(),
        }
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
    /// Kept for CUDA C++, which is built again for a template's kernel that it lacks.
    source: Option<Source>,
}

impl Program {
    /// Its handle, its kernels' names and the compiler's log.
    pub fn info(&self) -> &v1::Program {
        &self.info
    }

    /// What its build has made, to keep for [`Source::binary`].
    pub async fn binary(&self) -> Result<Vec<u8>> {
        self.context.raw.program_binary(self.owned.number()).await
    }

    /// One of its kernels, by its name in the source. It may outlive the program. The call goes
    /// through the queue that built the program.
    ///
    /// A template's kernel that the program lacks, such as `scale<float, 3>`, gets a build of its
    /// own, with its own copies of any `__device__` variables. [`Source::instantiate`] avoids both.
    pub async fn kernel(&self, name: &str) -> Result<Kernel> {
        let found = self.find(name).await;
        let is_unknown =
            matches!(&found, Err(error) if error.reason() == Some(ErrorReason::UnknownName));
        match &self.source {
            Some(source) if is_unknown && name.contains('<') => {
                let source = Source { instantiations: vec![name.into()], ..source.clone() };
                self.context.build(source).await?.find(name).await
            }
            _ => found,
        }
    }

    async fn find(&self, name: &str) -> Result<Kernel> {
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
        let source: Source = source.into();
        let (create, build) = source.clone().requests(program);
        self.call(create).await?;
        self.raw.extend_program(source.parts(program)).await?;
        match self.call(build).await {
            Ok(built) => {
                let info = built.program.ok_or_else(Error::malformed_reply)?;
                let can_rebuild = info.language() == Language::Cuda && source.binary.is_empty();
                let source = can_rebuild.then_some(source);
                Ok(Program { owned, context: self.clone(), info, source })
            }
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

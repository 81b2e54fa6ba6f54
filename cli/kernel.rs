//! `remgpu kernel`: builds a program and runs one of its kernels on files.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use remgpu_client::proto::v1::{DataType, Language};
use remgpu_client::{Argument, Backend, Blocking, Buffer, Context, Error, Launch, Source};

use crate::files::raw::{self, RawArray, with_element};
use crate::files::text_of;
use crate::progress;
use crate::target::{self, DeviceArgs, Target};

const FORMS: &str = "in:X.npy, inout:X.npy:OUT.npy, out:TYPE:SHAPE:OUT.npy, local:BYTES, null, true, false or a scalar such as float32:2.5";

#[derive(clap::Args)]
pub struct Args {
    /// OpenCL C (.cl), CUDA C++ (.cu) or PTX (.ptx)
    file: PathBuf,
    /// The kernel's name, which for a CUDA template is like 'scale<float, 3>'
    name: String,
    /// in:X.npy, inout:X.npy:OUT.npy, out:TYPE:SHAPE:OUT.npy, local:BYTES, null, true, false, or a typed scalar such as float32:2.5 or int32:3,4
    #[arg(value_name = "ARG")]
    arguments: Vec<String>,
    /// Work-items, or threads, in all: N, or up to three as in 640,480
    #[arg(long, value_name = "N", required = true, value_parser = sizes)]
    global: Sizes,
    /// The size of a work-group, or block, which must divide --global
    #[arg(long, value_name = "N", value_parser = sizes)]
    local: Option<Sizes>,
    /// What is added to each global id
    #[arg(long, value_name = "N", value_parser = sizes)]
    offset: Option<Sizes>,
    /// End the kernel after this many seconds [default: 60]
    #[arg(long, value_name = "S", value_parser = target::seconds)]
    timeout: Option<Duration>,
    /// End the build after this many seconds [default: the server's limit]
    #[arg(long, value_name = "S", value_parser = target::seconds)]
    build_timeout: Option<Duration>,
    /// An option for the compiler, such as -DN=4; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    option: Vec<String>,
    #[command(flatten)]
    device: DeviceArgs,
}

type Sizes = Vec<usize>;

fn sizes(text: &str) -> Result<Sizes, &'static str> {
    text.split([',', 'x'])
        .map(|size| size.trim().parse())
        .collect::<Result<_, _>>()
        .map_err(|_| "give whole numbers, as in 1024 or 640,480")
}

enum Given {
    Array { content: RawArray, output: Option<PathBuf> },
    Value(Argument<'static>),
}

fn parse(text: &str) -> Result<Given> {
    let output = |path: &str| {
        let folder = std::path::absolute(path)?.parent().map(PathBuf::from).unwrap_or_default();
        ensure!(folder.is_dir(), "there is no folder {} to write it in", folder.display());
        Ok(Some(PathBuf::from(path)))
    };
    if text == "null" {
        return Ok(Given::Value(Argument::null()));
    }
    if let Ok(value) = text.parse::<bool>() {
        return Ok(Given::Value(value.into()));
    }
    let Some((form, rest)) = text.split_once(':') else { bail!("give {FORMS}") };
    Ok(match (form, &rest.split(':').collect::<Vec<_>>()[..]) {
        ("in", _) => Given::Array { content: raw::read(rest.as_ref())?, output: None },
        ("inout", [from, to]) => {
            Given::Array { content: raw::read(from.as_ref())?, output: output(to)? }
        }
        ("out", [data_type, shape, to]) => {
            let shape = sizes(shape).map_err(anyhow::Error::msg)?;
            Given::Array {
                content: RawArray::zeros(raw::data_type(data_type)?, &shape)?,
                output: output(to)?,
            }
        }
        ("local", _) => {
            Given::Value(Argument::local::<u8>(rest.parse().context("give a number of bytes")?))
        }
        ("inout" | "out", _) => bail!("give {FORMS}"),
        _ => Given::Value(scalar(
            raw::data_type(form).with_context(|| format!("give {FORMS}"))?,
            rest,
        )?),
    })
}

fn scalar(data_type: DataType, parts: &str) -> Result<Argument<'static>> {
    with_element!(data_type, T => Ok(Argument::vector(&raw::parse_all::<T>(parts)?)))
}

pub fn read_source(path: &Path) -> Result<(Language, String)> {
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or("");
    let language = match &*extension.to_lowercase() {
        "cl" | "ocl" => Language::OpenclC,
        "cu" => Language::Cuda,
        "ptx" => Language::Ptx,
        _ => {
            bail!("{}: the name must end in .cl, .cu or .ptx, to tell its language", path.display())
        }
    };
    let text = fs::read(path).map_err(Into::into).and_then(|bytes| text_of(&bytes));
    Ok((language, text.with_context(|| path.display().to_string())?))
}

/// What the compiler's messages are to call a file. A long path loses its start.
pub fn source_name(path: &Path) -> String {
    const MOST_BYTES: usize = 256;
    let name = path.display().to_string().replace(char::is_control, " ");
    name[name.ceil_char_boundary(name.len().saturating_sub(MOST_BYTES))..].into()
}

pub fn run(server: &Target, args: Args) -> Result<()> {
    let (source, backend) = match read_source(&args.file)? {
        (Language::OpenclC, text) => (Source::opencl(text), Backend::Opencl),
        (Language::Ptx, text) => (Source::ptx(text), Backend::Cuda),
        (_, text) => (Source::cuda(text), Backend::Cuda),
    };
    let source = source.name(source_name(&args.file)).instantiate(&args.name);
    let mut source = args.option.iter().fold(source, Source::option);
    if let Some(timeout) = args.build_timeout {
        source = source.timeout(timeout);
    }
    let given =
        args.arguments.iter().map(|text| parse(text).with_context(|| format!("argument {text:?}")));
    let given = given.collect::<Result<Vec<_>>>()?;
    target::with_context(&server.connect()?, args.device.options_or(backend).isolated(), |gpu| {
        launch(gpu, &args, source, given)
    })
}

fn launch(gpu: &Context, args: &Args, source: Source, given: Vec<Given>) -> Result<()> {
    let program = gpu.build(source).wait().map_err(|error| match &error {
        Error::Rejected(refusal) if let Some(log) = refusal.detail("log") => {
            anyhow::anyhow!("{} did not build:\n{}", args.file.display(), log.trim())
        }
        _ => error.into(),
    })?;
    if !program.info().log.trim().is_empty() {
        eprintln!("{}", program.info().log.trim());
    }
    let kernel = program.kernel(&args.name).wait()?;

    // Each array is bytes, to move it, and has a view of its own type, for the signature's sake.
    let mut arrays = Vec::new();
    let mut typed = Vec::<Box<dyn AsArgument>>::new();
    for argument in given {
        match argument {
            Given::Value(value) => typed.push(Box::new(value)),
            Given::Array { content, output } => {
                let bytes = progress::showing(gpu, "uploading", content.bytes.len())
                    .upload(&content.bytes)
                    .wait()?;
                with_element!(content.data_type, T => typed.push(Box::new(gpu.alias::<T>(&bytes, 0, &[]).wait()?)));
                arrays.extend(output.map(|path| (bytes, content, path)));
            }
        }
    }
    let launch = Launch::global(&args.global)
        .local(args.local.as_deref().unwrap_or(&[]))
        .offset(args.offset.as_deref().unwrap_or(&[]));
    let launch = args.timeout.into_iter().fold(launch, Launch::timeout);
    gpu.launch(&kernel, launch, typed.iter().map(|argument| argument.argument())).wait()?;
    gpu.synchronize().wait()?;
    for (bytes, mut content, path) in arrays {
        progress::showing(gpu, "downloading", bytes.len())
            .read(&bytes, &mut content.bytes)
            .wait()?;
        raw::write(&path, &content)?;
    }
    Ok(())
}

trait AsArgument {
    fn argument(&self) -> Argument<'_>;
}

impl AsArgument for Argument<'_> {
    fn argument(&self) -> Argument<'_> {
        self.clone()
    }
}

impl<T: remgpu_client::Element> AsArgument for Buffer<T> {
    fn argument(&self) -> Argument<'_> {
        self.into()
    }
}

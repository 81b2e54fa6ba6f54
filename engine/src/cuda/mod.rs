//! NVIDIA GPUs through the driver API, cuBLAS and NVRTC, all loaded at run time.
//!
//! Of cudarc it uses only the raw layer's types (see `library`). The safe layer tracks events on
//! every access, and reports an error from one caller's `Drop` to the next, who may be another tenant.

mod allocator;
mod answer;
mod array;
mod checkpoint;
mod cublas;
mod cufft;
mod cusolver;
mod driver;
mod guest;
mod headers;
mod library;
mod loops;
mod memory;
mod modules;
mod narrow;
mod nvrtc;
mod nvrtc_library;
mod programs;
mod properties;
mod ptx;
mod search;
mod source;
mod staging;
mod status;
mod stream;
mod timing;
mod window;

use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute as Attribute;

use crate::backend::{Backend, Checkpointer, Compiler, Memory, Pinner, Stream};
use crate::description::{
    BackendKind, Description, DeviceKind, Implementation, Language, Platform,
};
use crate::error::{Reason, Result, error};
use crate::guest::{GuestHost, GuestSetup};
use crate::kernels::DiskCache;
use cublas::Cublas;
use driver::Context;
pub(crate) use library::{prefer_libraries_in, preferred_directories};
use memory::CudaMemory;
use modules::Modules;
use narrow::MostOfCard;
use nvrtc_library::Nvrtc;
use programs::Programs;
pub use search::find_guest_libraries;
pub(crate) use source::header_directories;
use stream::CudaStream;

const VENDOR: &str = "NVIDIA Corporation";

struct Cuda {
    description: Description,
    context: Context,
    memory: Arc<CudaMemory>,
    cublas: Option<Arc<Cublas>>,
    modules: Option<Arc<Modules>>,
    programs: Arc<Programs>,
    most_of_card: Option<MostOfCard>,
}

/// Opens each wanted card that `CUDA_VISIBLE_DEVICES` leaves visible.
pub(crate) fn discover(cache: &DiskCache, wants: &dyn Fn(usize) -> bool) -> Vec<Arc<dyn Backend>> {
    let count = match driver::start() {
        Ok(Some(count)) => count,
        Ok(None) => {
            tracing::info!("no CUDA devices: the NVIDIA driver is not installed, or shows no card");
            return Vec::new();
        }
        Err(error) => {
            tracing::warn!(%error, "no CUDA devices: the NVIDIA driver is unusable");
            return Vec::new();
        }
    };
    (0..count)
        .filter(|&ordinal| usize::try_from(ordinal).is_ok_and(wants))
        .filter_map(|ordinal| match Cuda::open(ordinal, cache, None) {
            Ok(cuda) => Some(Arc::new(cuda) as Arc<dyn Backend>),
            Err(error) => {
                tracing::warn!(ordinal, %error, "a CUDA device is not served");
                None
            }
        })
        .collect()
}

/// Opens one card for a worker, with just the implementations that the server offers on it.
pub(crate) fn open(ordinal: usize, offered: &[Implementation]) -> Result<Arc<dyn Backend>> {
    driver::start()?.ok_or_else(|| error!(DeviceFailure, "the NVIDIA driver shows no card"))?;
    let ordinal = i32::try_from(ordinal).unwrap_or(-1);
    Ok(Arc::new(Cuda::open(ordinal, &DiskCache::new(None), Some(offered))?))
}

/// remgpu's own kernels, and the NVRTC that compiled them.
fn build_kernels(
    context: Context,
    capability: (i32, i32),
    cache: &DiskCache,
) -> Result<(Arc<Nvrtc>, Arc<Modules>)> {
    let nvrtc = Arc::new(Nvrtc::choose(capability, driver::version_number()?)?);
    match Modules::build(context, capability, &nvrtc, cache) {
        Ok(modules) => Ok((nvrtc, Arc::new(modules))),
        Err(mut error) => {
            let (major, minor) = capability;
            error.message = format!(
                "with NVRTC {} and a driver for CUDA {}, on compute capability {major}.{minor}: {error}",
                nvrtc.version,
                driver::version()?
            );
            Err(error)
        }
    }
}

/// The first installed cuBLAS that works on the card. One that loads may still be too new for the
/// card or for its driver.
fn start_cublas(context: Context) -> Result<Arc<Cublas>> {
    let try_out = |cublas: &Arc<Cublas>| {
        let no_programs = Arc::new(Programs::new(context, None));
        CudaStream::new(context, Some(cublas.clone()), None, no_programs, None)?.warm_up_vendor()
    };
    let mut causes = Vec::new();
    for found in Cublas::installed() {
        match found.map(Arc::new) {
            Err(cause) => causes.push(cause.message),
            Ok(cublas) => match try_out(&cublas) {
                Ok(()) => return Ok(cublas),
                Err(cause) if cause.reason == Reason::OutOfMemory => return Err(cause),
                Err(cause) => {
                    causes.push(format!("cuBLAS {} does not start: {cause}", cublas.version))
                }
            },
        }
    }
    if causes.is_empty() {
        return Err(error!(Unsupported, "cuBLAS (libcublas) is not installed"));
    }
    let causes = causes.join("; ");
    Err(error!(Unsupported, "{causes}"))
}

/// Starts what one implementation needs. The server, which has no `required` list, does without
/// one that fails. A worker must have exactly the server's.
fn start_part<T>(
    ordinal: i32,
    implementation: Implementation,
    required: Option<&[Implementation]>,
    start: impl FnOnce() -> Result<T>,
) -> Result<Option<T>> {
    if let Some(required) = required {
        return required.contains(&implementation).then(start).transpose();
    }
    let lost = match implementation {
        Implementation::Auto => "remgpu's own kernels and CUDA C++",
        Implementation::Vendor => "matrix routines and the vendor BLAS implementation",
    };
    Ok(start().inspect_err(|error| tracing::warn!(ordinal, %error, "{lost} are not offered")).ok())
}

impl Cuda {
    fn open(ordinal: i32, cache: &DiskCache, required: Option<&[Implementation]>) -> Result<Self> {
        let context = Context::open(ordinal)?;
        let capability = (
            context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        let generated = start_part(ordinal, Implementation::Auto, required, || {
            build_kernels(context, capability, cache)
        })?;
        let (nvrtc, modules) = generated.unzip();
        let cublas =
            start_part(ordinal, Implementation::Vendor, required, || start_cublas(context))?;

        let mut toolkit = vec![format!("CUDA driver {}", driver::version()?)];
        let mut implementations = Vec::new();
        if let Some(nvrtc) = &nvrtc {
            let route = if nvrtc.stops_at_ptx() { " through PTX" } else { "" };
            toolkit.push(format!("NVRTC {}{route}", nvrtc.version));
            implementations.push(Implementation::Auto);
        }
        if let Some(cublas) = &cublas {
            toolkit.push(format!("cuBLAS {}", cublas.version));
            implementations.push(Implementation::Vendor);
        }
        if implementations.is_empty() {
            return Err(error!(Unsupported, "it has neither a usable NVRTC nor a usable cuBLAS"));
        }

        let description = Description {
            backend: BackendKind::Cuda,
            name: context.name()?,
            kind: DeviceKind::Gpu,
            ordinal: ordinal.cast_unsigned() as usize,
            backend_ordinal: ordinal.cast_unsigned() as usize,
            platform: Platform {
                name: "CUDA".into(),
                vendor: VENDOR.into(),
                version: driver::version()?,
                ..Platform::default()
            },
            toolkit: toolkit.join(", "),
            compute_capability: Some(capability),
            uuid: Some(context.uuid()?),
            total_memory: context.memory()?.1,
            supports_double: true,
            has_matrix_routines: cublas.is_some(),
            has_mixed_precision: cublas.is_some(),
            capabilities: properties::CAPABILITIES,
            implementations,
            languages: modules.iter().map(|_| Language::CudaCpp).chain([Language::Ptx]).collect(),
            properties: properties::read(context, modules.is_some())?,
        };
        let memory = Arc::new(CudaMemory::new(context)?);
        let programs = Arc::new(Programs::new(context, nvrtc));
        // Another process cannot run beside a worker, whatever room that leaves.
        let tell =
            |error: &_| tracing::info!(ordinal, %error, "matrix products will fill the card");
        let most_of_card =
            required.is_none().then(|| MostOfCard::new(context).inspect_err(tell).ok()).flatten();
        Ok(Self { description, context, memory, cublas, modules, programs, most_of_card })
    }
}

impl Backend for Cuda {
    fn description(&self) -> &Description {
        &self.description
    }

    fn is_exclusive(&self) -> bool {
        driver::is_exclusive(self.description.ordinal)
    }

    fn memory(&self) -> Arc<dyn Memory> {
        self.memory.clone()
    }

    fn checkpointer(&self) -> Option<&'static dyn Checkpointer> {
        checkpoint::checkpointer()
    }

    fn pinner(&self) -> Option<Arc<dyn Pinner>> {
        Some(Arc::new(self.context))
    }

    fn stream(self: Arc<Self>) -> Result<Box<dyn Stream>> {
        let stream = CudaStream::new(
            self.context,
            self.cublas.clone(),
            self.modules.clone(),
            self.programs.clone(),
            self.most_of_card,
        )?;
        Ok(Box::new(stream))
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(&*self.programs)
    }

    fn guest_host(&self) -> Option<&dyn GuestHost> {
        Some(self)
    }
}

impl GuestHost for Cuda {
    fn serve(&self, setup: GuestSetup) -> std::io::Result<()> {
        guest::serve(self.context, &self.memory, setup)
    }
}

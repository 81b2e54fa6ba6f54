//! Programs. Each build for each device is a program of its own on the server.

pub mod build;
pub mod queries;
mod remote;

use std::collections::BTreeMap;
use std::sync::Arc;

use opencl_sys::*;
use parking_lot::Mutex;

pub use remote::{Built, RemoteKernel};

use crate::context::Context;
use crate::failure::{Result, require};
use crate::ffi::{Handle, In, Out, Text};
use crate::object::{Kind, Object, Shared};

enum Origin {
    Source(String),
    Binary,
    Link,
}

pub struct Program {
    pub context: Shared<Context>,
    origin: Origin,
    /// Its devices' places in the context, in the order in which they were listed.
    places: Vec<usize>,
    builds: Mutex<BTreeMap<usize, Build>>,
    /// Each of its kernels holds a clone.
    pub attached: Arc<()>,
}

/// How a device's last build went.
#[derive(Clone)]
struct Build {
    status: i32,
    options: String,
    log: String,
    /// A binary that has been loaded has one before any build.
    built: Option<Arc<Built>>,
}

impl Default for Build {
    fn default() -> Self {
        Self { status: CL_BUILD_NONE, options: String::new(), log: String::new(), built: None }
    }
}

impl Kind for Program {
    const INVALID: i32 = CL_INVALID_PROGRAM;
}

impl Program {
    fn new(context: Shared<Context>, origin: Origin, places: Vec<usize>) -> Shared<Self> {
        Object::new(Self {
            context,
            origin,
            places,
            builds: Mutex::default(),
            attached: Arc::default(),
        })
    }

    fn source(&self) -> Result<&str> {
        match &self.origin {
            Origin::Source(source) => Ok(source),
            Origin::Binary | Origin::Link => Err(CL_INVALID_OPERATION.into()),
        }
    }

    fn build_on(&self, place: usize) -> Build {
        self.builds.lock().get(&place).cloned().unwrap_or_default()
    }

    /// The server always knows its kernels' arguments, but source must ask for that.
    pub fn describes_arguments(&self) -> bool {
        let asks = |build: &Build| build.options.contains("-cl-kernel-arg-info");
        self.source().is_err() || self.builds.lock().values().any(asks)
    }

    /// By place. There is at least one.
    pub fn executables(&self) -> Result<Vec<(usize, Arc<Built>)>> {
        let executable = |(&place, build): (&usize, &Build)| {
            let built = build.built.clone().filter(|built| built.is_executable())?;
            (build.status != CL_BUILD_IN_PROGRESS).then_some((place, built))
        };
        let executables: Vec<_> = self.builds.lock().iter().filter_map(executable).collect();
        require(!executables.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE)?;
        Ok(executables)
    }
}

/// The places of the listed devices, which must be among `all`. No list means all.
fn listed(
    context: &Object<Context>,
    all: &[usize],
    count: u32,
    devices: In<Handle>,
) -> Result<Vec<usize>> {
    let devices = devices.list(count, CL_INVALID_VALUE)?;
    let places =
        devices.into_iter().map(|device| context.place_of(device)).collect::<Result<Vec<_>>>()?;
    require(places.iter().all(|place| all.contains(place)), CL_INVALID_DEVICE)?;
    Ok(if places.is_empty() { all.into() } else { places })
}

fn all_places(context: &Context) -> Vec<usize> {
    (0..context.devices.len()).collect()
}

pub fn create_with_source(
    context: Handle,
    count: u32,
    texts: In<Text>,
    lengths: In<usize>,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    require(count > 0, CL_INVALID_VALUE)?;
    let lengths = lengths.values(count as usize).into_iter().chain(std::iter::repeat(0));
    let texts = texts.list(count, CL_INVALID_VALUE)?.into_iter().zip(lengths);
    let source = texts.map(|(text, length)| text.of_length(length)).collect::<Option<_>>();
    let places = all_places(&context);
    Ok(Program::new(context, Origin::Source(source.ok_or(CL_INVALID_VALUE)?), places).hand_out())
}

/// Loads each binary at once, as only the server can tell whether it is good.
pub fn create_with_binary(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<i32>,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    require(count > 0, CL_INVALID_VALUE)?;
    let places = listed(&context, &all_places(&context), count, devices)?;
    let lengths = lengths.list(count, CL_INVALID_VALUE)?;
    let binaries = binaries.list(count, CL_INVALID_VALUE)?;
    let load = |index: usize| {
        let binary = binaries[index].values(lengths[index]);
        require(!binary.is_empty(), CL_INVALID_VALUE)?;
        Built::load(&context.links[places[index]], binary)
    };
    let loaded: Vec<_> = (0..places.len()).map(load).collect();
    let status =
        |outcome: &Result<_>| outcome.as_ref().map_or_else(|failure| failure.code, |_| CL_SUCCESS);
    statuses.set_all(&Vec::from_iter(loaded.iter().map(status)));
    let program = Program::new(context, Origin::Binary, places);
    for (&place, built) in program.places.iter().zip(loaded) {
        program.builds.lock().insert(place, Build { built: Some(built?), ..Default::default() });
    }
    Ok(program.hand_out())
}

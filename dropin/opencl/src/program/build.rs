//! Building, compiling and linking. Each has ended when its call returns, even with a callback.

use std::sync::Arc;

use opencl_sys::*;
use remgpu_client::proto::v1::{self, BuildProduct};
use remgpu_client::raw;

use super::remote::{Built, Input, Refusal};
use super::{Build, Origin, Program, all_places, listed};
use crate::context::Context;
use crate::failure::{Failure, Result, require};
use crate::ffi::{Handle, In, ObjectCallback, Text, UserData};

const MAKE_LIBRARY: &str = "-create-library";

/// A call's codes for options that the driver refuses, and for a program that it does.
type Codes = [i32; 2];
const BUILDING: Codes = [CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE];
const COMPILING: Codes = [CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE];
const LINKING: Codes = [CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE];

impl Program {
    /// Runs `make` for each device, and keeps how that went. It is given any earlier binary.
    fn run(
        &self,
        places: &[usize],
        options: &str,
        [invalid, failed]: Codes,
        make: impl Fn(usize, Option<Arc<Built>>) -> Result<Arc<Built>, Refusal>,
    ) -> Result<()> {
        let mut builds = self.builds.lock();
        let is_busy = builds.values().any(|build| build.status == CL_BUILD_IN_PROGRESS);
        require(!is_busy && Arc::strong_count(&self.attached) == 1, CL_INVALID_OPERATION)?;
        for &place in places {
            builds.entry(place).or_default().status = CL_BUILD_IN_PROGRESS;
        }
        drop(builds);
        let mut outcome = Ok(());
        for &place in places {
            let (log, made) = match make(place, self.build_on(place).built) {
                Ok(built) => (built.info.log.clone(), Ok(built)),
                Err(Refusal::Failed(log)) => (log, Err(failed.into())),
                Err(Refusal::Invalid(error)) => (error.to_string(), Err(invalid.into())),
                Err(Refusal::Other(error)) => {
                    (error.to_string(), Err(Failure::because(CL_OUT_OF_RESOURCES, error)))
                }
            };
            let status = if made.is_ok() { CL_BUILD_SUCCESS } else { CL_BUILD_ERROR };
            let built = made.as_ref().ok().cloned();
            self.builds.lock().insert(place, Build { status, options: options.into(), log, built });
            outcome = outcome.and(made.map(drop));
        }
        outcome
    }

    fn compile_source(
        &self,
        source: &str,
        places: &[usize],
        options: &str,
        given: &[v1::ProgramHeader],
        product: BuildProduct,
    ) -> Result<()> {
        let gathered = raw::gather_headers(source, &[options.into()], given);
        let codes = if product == BuildProduct::Object { COMPILING } else { BUILDING };
        self.run(places, options, codes, |place, _| {
            let input = Input {
                source: &gathered.source,
                headers: &gathered.headers,
                ..Default::default()
            };
            Built::new(&self.context.links[place], input, gathered.options.clone(), product)
                .map(Arc::new)
        })
    }

    /// An executable is ready as it is, and anything else is linked by itself.
    fn build_binaries(&self, places: &[usize], options: &str) -> Result<()> {
        self.run(places, options, BUILDING, |place, loaded| match loaded {
            Some(built) if built.is_executable() => Ok(built),
            Some(built) => {
                let input = Input { link: &[built], ..Default::default() };
                Built::new(&self.context.links[place], input, Vec::new(), BuildProduct::Executable)
                    .map(Arc::new)
            }
            None => Err(Refusal::Failed("an earlier build of this binary has failed".into())),
        })
    }
}

/// Calls back once a build has been tried, however it went.
fn notify(callback: Option<impl Fn(Handle)>, program: Handle, outcome: Result<()>) -> Result<()> {
    let was_refused = outcome.as_ref().is_err_and(|failure| failure.code == CL_INVALID_OPERATION);
    if let Some(callback) = callback.filter(|_| !was_refused) {
        callback(program);
    }
    outcome
}

pub fn build(
    handle: Handle,
    count: u32,
    devices: In<Handle>,
    options: Text,
    callback: ObjectCallback,
    data: UserData,
) -> Result<()> {
    let program = handle.get::<Program>()?;
    let places = listed(&program.context, &program.places, count, devices)?;
    let callback = callback.with(data)?;
    let options = options.get().unwrap_or_default();
    let outcome = match &program.origin {
        Origin::Source(source) => {
            program.compile_source(source, &places, &options, &[], BuildProduct::Executable)
        }
        Origin::Binary => program.build_binaries(&places, &options),
        Origin::Link => Err(CL_INVALID_OPERATION.into()),
    };
    notify(callback, handle, outcome)
}

pub fn compile(
    handle: Handle,
    count: u32,
    devices: In<Handle>,
    options: Text,
    header_count: u32,
    headers: In<Handle>,
    names: In<Text>,
    callback: ObjectCallback,
    data: UserData,
) -> Result<()> {
    let program = handle.get::<Program>()?;
    let places = listed(&program.context, &program.places, count, devices)?;
    let callback = callback.with(data)?;
    let names = names.list(header_count, CL_INVALID_VALUE)?;
    let mut given = Vec::new();
    for (header, name) in headers.list(header_count, CL_INVALID_VALUE)?.into_iter().zip(names) {
        let text = header.get::<Program>()?.source()?.into();
        given.push(v1::ProgramHeader { name: name.get().ok_or(CL_INVALID_VALUE)?, text });
    }
    let options = options.get().unwrap_or_default();
    let outcome =
        program.compile_source(program.source()?, &places, &options, &given, BuildProduct::Object);
    notify(callback, handle, outcome)
}

/// A link that fails still makes a program, which has the log. Only the callback is given that.
pub fn link(
    context: Handle,
    count: u32,
    devices: In<Handle>,
    options: Text,
    input_count: u32,
    inputs: In<Handle>,
    callback: ObjectCallback,
    data: UserData,
) -> Result<Handle> {
    let context = context.get::<Context>()?;
    let places = listed(&context, &all_places(&context), count, devices)?;
    let callback = callback.with(data)?;
    require(input_count > 0, CL_INVALID_VALUE)?;
    let inputs =
        inputs.list(input_count, CL_INVALID_VALUE)?.into_iter().map(Handle::get::<Program>);
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    require(
        inputs.iter().all(|input| context.require_same(&input.context).is_ok()),
        CL_INVALID_PROGRAM,
    )?;

    let parts = |place| -> Vec<_> {
        inputs
            .iter()
            .filter_map(|input| input.build_on(place).built)
            .filter(|built| !built.is_executable())
            .collect()
    };
    let linked = Vec::from_iter(places.iter().copied().filter(|&place| !parts(place).is_empty()));
    let is_whole = linked.iter().all(|&place| parts(place).len() == inputs.len());
    require(is_whole && !linked.is_empty(), CL_INVALID_OPERATION)?;

    let options = options.get().unwrap_or_default();
    let (library, rest): (Vec<_>, Vec<_>) =
        options.split_whitespace().map(String::from).partition(|word| word == MAKE_LIBRARY);
    let product = if library.is_empty() { BuildProduct::Executable } else { BuildProduct::Library };
    let program = Program::new(context, Origin::Link, places);
    let outcome = program.run(&linked, &options, LINKING, |place, _| {
        let input = Input { link: &parts(place), ..Default::default() };
        Built::new(&program.context.links[place], input, rest.clone(), product).map(Arc::new)
    });
    let handle = if outcome.is_ok() { program.hand_out() } else { program.handle() };
    notify(callback, handle, outcome).map(|()| handle)
}

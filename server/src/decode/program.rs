//! Programs and their builds.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::{Binary, Goal, Language, Product, Source};
use remgpu_proto::v1::{self, ErrorReason, Failure, extend_program_request::Part};
use remgpu_proto::wire::MAX_INLINE_BYTES;

use super::Admission;
use crate::context::Program;
use crate::fault::{Result, duration, invalid, missing, required};
use crate::schedule::{Role, Work};
use crate::{describe, limits};

/// An error travels in a header, whose size is limited.
const LOG_BYTES_IN_ERROR: usize = 1500;

pub(super) fn timeout(
    seconds: Option<f64>,
    default: Duration,
    longest: Duration,
) -> Result<Duration> {
    let given = |seconds| duration("timeout_seconds", seconds, Duration::from_millis(1)..=longest);
    seconds.map_or(Ok(default.min(longest)), given)
}

pub(super) fn start_of(log: &str) -> &str {
    log[..log.floor_char_boundary(LOG_BYTES_IN_ERROR)].trim()
}

pub(super) fn not_built(program: u64, lacking: &str) -> Failure {
    let message = format!("program {program} has no {lacking} until a build of it has succeeded");
    Failure::new(ErrorReason::NotBuilt, message).with("program", program)
}

fn default_name(language: Language) -> &'static str {
    match language {
        Language::OpenClC => "program.cl",
        Language::CudaCpp => "program.cu",
        Language::Ptx => "program.ptx",
    }
}

impl Admission<'_> {
    pub(super) fn create_program(&mut self, request: v1::CreateProgramRequest) -> Result<Work> {
        self.context.tenant.check_may_run_kernels()?;
        let language = self.language(request.language)?;
        let text = request.source.strip_prefix('\u{feff}').unwrap_or(&request.source);
        limits::check("bytes of source", text.len(), limits::SOURCE_BYTES)?;
        if text.trim().is_empty() && !request.in_parts {
            return Err(missing("source"));
        }
        limits::check_name("name", &request.name)?;
        let name = if request.name.is_empty() { default_name(language) } else { &request.name };
        let program = Arc::new(Program {
            language,
            name: name.into(),
            content: Default::default(),
            built: Default::default(),
        });
        let meter = &self.context.tenant.builds.program_bytes;
        program.content.lock().extend(Part::Source(request.source), meter)?;
        let handle = self.handles.programs.insert(request.handle, program)?;
        let work = Work::plain(None, v1::CreateProgramResponse { handle });
        Ok(work.always_answered_if(request.handle == 0).in_role(Role::Unskippable))
    }

    pub(super) fn extend_program(&self, request: v1::ExtendProgramRequest) -> Result<Work> {
        let meter = &self.context.tenant.builds.program_bytes;
        let mut content = self.handles.programs.get(request.program)?.content.lock();
        content.extend(required("part", request.part)?, meter)?;
        Ok(Work::plain(None, v1::ExtendProgramResponse {}).in_role(Role::Unskippable))
    }

    fn language(&self, wire: i32) -> Result<Language> {
        let device = self.isolate()?.worker.device().description();
        let is_wanted =
            |offered: Language| wire == 0 || wire == describe::language(offered).0 as i32;
        let wanted = |offered: &[Language]| offered.iter().copied().find(|&each| is_wanted(each));
        if let Some(language) = wanted(&device.languages) {
            return Ok(language);
        }
        let offered: Vec<_> =
            device.languages.iter().map(|&offered| describe::language(offered).1).collect();
        let offered =
            if offered.is_empty() { "no kernels at all".into() } else { offered.join(" and ") };
        let registry = self.context.registry()?;
        let suitable = registry.devices.iter().find(|other| {
            self.context.tenant.may_use(&other.engine)
                && wanted(&other.engine.description().languages).is_some()
        });
        let advice = suitable.map_or("No other device here does either".into(), |other| {
            let other = &other.description;
            let backend =
                other.backend().as_str_name().trim_start_matches("BACKEND_").to_lowercase();
            format!("Open the context on device {} ({backend}: {})", other.index(), other.name)
        });
        let message =
            format!("{} does not build that language; it has {offered}. {advice}", device.name);
        Err(Failure::new(ErrorReason::Unsupported, message).with("feature", "kernels"))
    }

    /// What a build is to make, and the objects and libraries that it links.
    fn product(&self, request: &v1::BuildProgramRequest) -> Result<(Product, Vec<Arc<Binary>>)> {
        let product = match (v1::BuildProduct::try_from(request.product), request.link.len()) {
            (Ok(v1::BuildProduct::Unspecified | v1::BuildProduct::Executable), _) => {
                Product::Executable
            }
            (Ok(v1::BuildProduct::Object), 0) => Product::Object,
            (Ok(v1::BuildProduct::Library), 1..) => Product::Library,
            _ => {
                let rule =
                    "is an object of source, a library of programs to link, or an executable";
                return Err(invalid("product", rule));
            }
        };
        let language = self.handles.programs.get(request.program)?.language;
        let is_plain = product == Product::Executable && request.link.is_empty();
        if !is_plain && language != Language::OpenClC {
            let message = "only OpenCL C is compiled and linked in separate steps";
            return Err(Failure::new(ErrorReason::Unsupported, message).with("feature", "linking"));
        }
        limits::check("programs to link", request.link.len(), limits::LINKED_PROGRAMS)?;
        let linked = request.link.iter().map(|&handle| self.linkable(handle));
        let linked = linked.collect::<Result<Vec<_>>>()?;
        let bytes = linked.iter().map(|binary| binary.size_bytes()).sum();
        limits::check("bytes to link", bytes, limits::PROGRAM_BYTES)?;
        Ok((product, linked))
    }

    fn linkable(&self, handle: u64) -> Result<Arc<Binary>> {
        let built = self.handles.programs.get(handle)?.built.lock();
        match built.as_ref().and_then(|built| built.output.as_ref()) {
            None => Err(not_built(handle, "object")),
            Some(output) if output.binary.product == Product::Executable => Err(invalid(
                "link",
                format!("takes objects and libraries, not executable {handle}"),
            )),
            Some(output) => Ok(output.binary.clone()),
        }
    }

    pub(super) fn build_program(&self, request: v1::BuildProgramRequest) -> Result<Work> {
        let (product, linked) = self.product(&request)?;
        let v1::BuildProgramRequest {
            program: handle,
            options,
            timeout_seconds,
            mut instantiations,
            skip_typedefs,
            ..
        } = request;
        let isolate = self.isolate()?.clone();
        let program = self.handles.programs.get(handle)?.clone();
        let timeout = timeout(timeout_seconds, Duration::MAX, isolate.config.max_build_time)?;
        instantiations.retain(|name| program.language == Language::CudaCpp && name.contains('<'));
        if instantiations.iter().any(|name| name.contains(char::is_control)) {
            return Err(invalid("instantiations", "cannot hold control characters"));
        }
        limits::check(
            "bytes of build options",
            options.iter().chain(&instantiations).map(|option| option.len() + 1).sum(),
            limits::OPTION_BYTES,
        )?;
        let context = self.context.clone();
        Ok(Work::with_result(None, move |_| {
            let content = program.content.lock();
            let kept = content.binary.clone();
            let source = Source {
                language: program.language,
                name: program.name.clone(),
                text: content.text.clone(),
                options,
                instantiations,
                headers: content.headers.clone(),
                goal: Goal::new(product, &linked, skip_typedefs),
            };
            drop(content);
            let builds = &context.tenant.builds;
            let built = if kept.is_empty() || !linked.is_empty() {
                builds.build(
                    &isolate.worker,
                    context.device.description.index(),
                    source,
                    timeout,
                )?
            } else {
                builds.load(&isolate.worker, &kept, timeout)?
            };
            if let Err(over_quota) = context.measure_worker() {
                // Unloading gives the memory back, before the next measurement ends the context.
                drop(built);
                return Err(over_quota);
            }
            *program.built.lock() = Some(built);
            let described = program.describe(handle);
            if described.status() == v1::BuildStatus::Failed {
                let log = start_of(&described.log);
                return Err(Failure::new(
                    ErrorReason::BuildFailed,
                    format!("the program did not build:\n{log}"),
                )
                .with("program", handle));
            }
            Ok(v1::BuildProgramResponse { program: Some(described) })
        })
        .slow())
    }

    pub(super) fn get_program(&self, request: v1::GetProgramRequest) -> Result<Work> {
        let handle = request.program;
        let program = self.handles.programs.get(request.program)?.clone();
        Ok(Work::with_result(None, move |_| {
            Ok(v1::GetProgramResponse { program: Some(program.describe(handle)) })
        }))
    }

    pub(super) fn read_program_binary(
        &self,
        request: v1::ReadProgramBinaryRequest,
    ) -> Result<Work> {
        let isolate = self.isolate()?.clone();
        let program = self.handles.programs.get(request.program)?.clone();
        let read = move |_| {
            let built = program.built.lock();
            let output = built.as_ref().and_then(|built| built.output.as_ref());
            let output = output.ok_or_else(|| not_built(request.program, "binary"))?;
            let device = isolate.worker.device().description();
            let exported = output.exported.get_or_init(|| output.binary.export(device));
            let rest = usize::try_from(request.offset).ok().and_then(|from| exported.get(from..));
            let size_bytes = exported.len() as u64;
            let rest = rest.ok_or_else(|| {
                invalid("offset", format!("is past the end of the binary's {size_bytes} bytes"))
            })?;
            let data = rest[..rest.len().min(MAX_INLINE_BYTES)].into();
            Ok(v1::ReadProgramBinaryResponse { data, size_bytes })
        };
        Ok(Work::with_result(None, read).slow())
    }
}

//! Programs, kernels and launches.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::{Argument, Grid, Kernel, Language, Op, Source};
use remgpu_proto::v1::{self, ErrorReason, Failure, argument::Kind};

use super::{Admission, operands};
use crate::context::Program;
use crate::fault::{OrFailure, Result, duration, invalid, missing, required};
use crate::schedule::{Role, Work};
use crate::tenant::Built;
use crate::{describe, limits};

/// An error travels in a header, whose size is limited.
const LOG_BYTES_IN_ERROR: usize = 1500;

fn timeout(seconds: Option<f64>, default: Duration, longest: Duration) -> Result<Duration> {
    let given = |seconds| duration("timeout_seconds", seconds, Duration::from_millis(1)..=longest);
    seconds.map_or(Ok(default.min(longest)), given)
}

fn start_of(log: &str) -> &str {
    log[..log.floor_char_boundary(LOG_BYTES_IN_ERROR)].trim()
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
        // Editors add this mark, and not every compiler skips it.
        let text = request.source.strip_prefix('\u{feff}').unwrap_or(&request.source);
        limits::check("bytes of source", text.len(), limits::SOURCE_BYTES)?;
        if text.trim().is_empty() {
            return Err(missing("source"));
        }
        if text.contains('\0') {
            return Err(invalid("source", "holds a NUL byte"));
        }
        limits::check_name("name", &request.name)?;
        let name = if request.name.is_empty() { default_name(language) } else { &request.name };
        let program = Arc::new(Program {
            language,
            name: name.into(),
            text: text.into(),
            built: Default::default(),
        });
        let handle = self.handles.programs.insert(request.handle, program)?;
        let work = Work::plain(None, v1::CreateProgramResponse { handle });
        Ok(work.always_answered_if(request.handle == 0).in_role(Role::Unskippable))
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

    pub(super) fn build_program(&self, request: v1::BuildProgramRequest) -> Result<Work> {
        let v1::BuildProgramRequest {
            program: handle,
            options,
            timeout_seconds,
            mut instantiations,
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
            let source = Source {
                language: program.language,
                name: program.name.clone(),
                text: program.text.clone(),
                options,
                instantiations,
            };
            let built = context.tenant.builds.build(
                &isolate.worker,
                context.device.description.index(),
                source,
                timeout,
            )?;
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

    pub(super) fn create_kernel(&mut self, request: v1::CreateKernelRequest) -> Result<Work> {
        let kernel = self.find_kernel(request.program, &request.name)?;
        let description = describe::kernel::kernel(kernel.signature());
        let kernel = Some(v1::Kernel {
            handle: self.handles.kernels.insert(request.handle, kernel)?,
            ..description
        });
        Ok(Work::with_result(None, |_| Ok(v1::CreateKernelResponse { kernel }))
            .in_role(Role::Unskippable))
    }

    fn find_kernel(&self, handle: u64, name: &str) -> Result<Kernel> {
        let built = self.handles.programs.get(handle)?.built.lock();
        let Some(Built { program: Some(program), instantiations, log, .. }) = &*built else {
            let message =
                format!("program {handle} has no kernels until a build of it has succeeded");
            return Err(Failure::new(ErrorReason::NotBuilt, message).with("program", handle));
        };
        program.kernel(name).or_failure().map_err(|mut failure| {
            if instantiations.iter().any(|asked| asked == name) {
                failure.message += &format!("; instantiating it gave:\n{}", start_of(log));
            } else if name.contains('<') {
                failure.message += "; a template's kernel must be among the build's instantiations";
            }
            failure
        })
    }

    pub(super) fn launch(&self, request: v1::LaunchKernelRequest) -> Result<Work> {
        let timeout = timeout(
            request.timeout_seconds,
            limits::DEFAULT_KERNEL_TIME,
            self.isolate()?.config.max_kernel_time,
        )?;
        self.context.tenant.check_may_run_kernels()?;
        let kernel = self.handles.kernels.get(request.kernel)?;
        let resolve = |(index, given)| {
            self.argument(given).map_err(|failure| failure.with("argument", index))
        };
        let arguments =
            request.arguments.into_iter().enumerate().map(resolve).collect::<Result<_>>()?;
        let grid = Grid { global: &request.global, local: &request.local, offset: &request.offset };
        let op = Op::launch(kernel, grid, arguments, timeout).or_failure()?;
        self.wait_for(&request.wait_for)?;
        Ok(Work::plain(Some(op), v1::LaunchKernelResponse {}))
    }

    fn argument(&self, given: v1::Argument) -> Result<Argument<'_>> {
        Ok(match required("an argument's kind", given.kind)? {
            Kind::Buffer(from) => Argument::Buffer(self.element("argument", Some(from))?),
            Kind::Image(handle) => Argument::Image(self.image(handle)?),
            Kind::NullPointer(_) => Argument::Null,
            Kind::Boolean(value) => Argument::Boolean(value),
            Kind::LocalBytes(bytes) => Argument::Local { bytes },
            Kind::Scalar(v1::ScalarArgument { r#type: 0, values, data }) if values.is_empty() => {
                Argument::Scalar { data_type: None, data }
            }
            Kind::Scalar(v1::ScalarArgument { r#type: 0, values, data }) if data.is_empty() => {
                Argument::Numbers(values)
            }
            Kind::Scalar(v1::ScalarArgument { r#type, values, data }) => {
                let data_type = operands::data_type(r#type)?;
                Argument::Scalar {
                    data_type: Some(data_type),
                    data: super::memory::inline_data(data_type, data, &values)?,
                }
            }
        })
    }
}

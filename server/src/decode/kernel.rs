//! Programs, kernels and launches.

use std::sync::Arc;
use std::time::Duration;

use remgpu_engine::{Argument, Grid, Language, Op, Source};
use remgpu_proto::v1::{self, ErrorReason, Failure, argument::Kind};

use super::{Admission, operands};
use crate::context::Program;
use crate::fault::{OrFailure, Result, duration, invalid, missing, required};
use crate::schedule::{Role, Work};
use crate::{describe, limits};

/// An error travels in a header, whose size is limited.
const LOG_BYTES_IN_ERROR: usize = 1500;

fn timeout(seconds: Option<f64>, default: Duration, longest: Duration) -> Result<Duration> {
    let given = |seconds| duration("timeout_seconds", seconds, Duration::from_millis(1)..=longest);
    seconds.map_or(Ok(default.min(longest)), given)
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
        let program = Arc::new(Program { language, text: text.into(), built: Default::default() });
        let handle = self.handles.programs.insert(request.handle, program)?;
        let work = Work::plain(None, v1::CreateProgramResponse { handle });
        Ok(work.always_answered_if(request.handle == 0).in_role(Role::Unskippable))
    }

    fn language(&self, wire: i32) -> Result<Language> {
        let device = self.isolate()?.worker.device().description();
        let is_wanted =
            |&&offered: &&Language| wire == 0 || wire == describe::language(offered).0 as i32;
        device.languages.iter().find(is_wanted).copied().ok_or_else(|| {
            let offered: Vec<_> =
                device.languages.iter().map(|&offered| describe::language(offered).1).collect();
            let offered =
                if offered.is_empty() { "no kernels at all".into() } else { offered.join(" and ") };
            let message = format!("{} does not build that language; it has {offered}", device.name);
            Failure::new(ErrorReason::Unsupported, message).with("feature", "kernels")
        })
    }

    pub(super) fn build_program(&self, request: v1::BuildProgramRequest) -> Result<Work> {
        let v1::BuildProgramRequest { program: handle, options, timeout_seconds, .. } = request;
        let isolate = self.isolate()?.clone();
        let program = self.handles.programs.get(handle)?.clone();
        let timeout = timeout(timeout_seconds, Duration::MAX, isolate.config.max_build_time)?;
        limits::check(
            "bytes of build options",
            options.iter().map(|option| option.len() + 1).sum(),
            limits::OPTION_BYTES,
        )?;
        let context = self.context.clone();
        Ok(Work::with_result(None, move |_| {
            let source = Source { language: program.language, text: program.text.clone(), options };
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
                let log =
                    described.log[..described.log.floor_char_boundary(LOG_BYTES_IN_ERROR)].trim();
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
        let built = self
            .handles
            .programs
            .get(request.program)?
            .built
            .lock()
            .as_ref()
            .and_then(|built| built.program.clone());
        let built = built.ok_or_else(|| {
            let message = format!(
                "program {} has no kernels until a build of it has succeeded",
                request.program
            );
            Failure::new(ErrorReason::NotBuilt, message).with("program", request.program)
        })?;
        let kernel = built.kernel(&request.name).or_failure()?;
        let description = describe::kernel::kernel(kernel.signature());
        let kernel = Some(v1::Kernel {
            handle: self.handles.kernels.insert(request.handle, kernel)?,
            ..description
        });
        Ok(Work::with_result(None, |_| Ok(v1::CreateKernelResponse { kernel }))
            .in_role(Role::Unskippable))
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
            Kind::LocalBytes(bytes) => Argument::Local { bytes },
            Kind::Scalar(v1::ScalarArgument { r#type: 0, values, data }) if values.is_empty() => {
                Argument::Scalar { data_type: None, data }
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

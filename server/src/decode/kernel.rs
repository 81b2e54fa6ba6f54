//! Kernels and launches.

use remgpu_engine::{Argument, Grid, Kernel, Op, Sampler};
use remgpu_proto::v1::{self, AddressingMode, argument::Kind};

use super::program::{not_built, start_of, timeout};
use super::{Admission, operands};
use crate::fault::{OrFailure, Result, invalid, required};
use crate::schedule::{Role, Timing, Work};
use crate::tenant::Built;
use crate::{describe, limits};

fn sampler(
    v1::Sampler { normalized_coordinates, addressing, linear_filter }: v1::Sampler,
) -> Result<Sampler> {
    let addressing = match AddressingMode::try_from(addressing) {
        Ok(AddressingMode::Unspecified) => AddressingMode::Clamp,
        Ok(known) => known,
        Err(_) => return Err(invalid("addressing", format!("has no value {addressing}"))),
    };
    Ok(Sampler {
        is_normalized: normalized_coordinates,
        addressing: addressing as u32,
        is_linear: linear_filter,
    })
}

impl Admission<'_> {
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
        let Some(Built { output: Some(output), instantiations, log, .. }) = &*built else {
            return Err(not_built(handle, "kernels"));
        };
        output.program.kernel(name).or_failure().map_err(|mut failure| {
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
        let timing = if request.untimed { Timing::Untimed } else { Timing::Timed };
        Ok(Work::plain(Some(op), v1::LaunchKernelResponse {}).timed(timing))
    }

    fn argument(&self, given: v1::Argument) -> Result<Argument<'_>> {
        Ok(match required("an argument's kind", given.kind)? {
            Kind::Buffer(from) => Argument::Buffer(self.element("argument", Some(from))?),
            Kind::UntypedBuffer(from) => {
                Argument::UntypedBuffer(self.element("argument", Some(from))?)
            }
            Kind::Sampler(given) => Argument::Sampler(sampler(given)?),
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

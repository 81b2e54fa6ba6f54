//! What a job's spec asks for, and whether this server could ever give it.

use std::collections::HashSet;
use std::sync::Arc;

use remgpu_proto::v1::{self, DeviceType, JobOutput, JobSpec, Language, command::Kind};

use super::buffers::{Buffers, Streamed, total_bytes};
use super::{Host, sources, sweep};
use crate::context::ContextOptions;
use crate::decode;
use crate::device::ServedDevice;
use crate::fault::{Result, invalid, missing};
use crate::labels::check_labels;
use crate::limits;
use crate::tenant::Tenant;

pub(super) struct Plan {
    pub options: ContextOptions,
    pub streamed: Streamed,
    pub parameters: Vec<v1::AllocateRequest>,
    pub sources: Vec<v1::StoredInput>,
    pub outputs: Vec<JobOutput>,
    pub reserve_bytes: u64,
    has_programs: bool,
}

pub(super) const PLAIN_NAMES: &str = "need names of their own, of up to 100 letters, digits, '-', '_' and '.', not starting with a '.'";

/// Clients make file names of these.
pub(super) fn is_plain_name(name: &str) -> bool {
    let is_plain = |letter: u8| letter.is_ascii_alphanumeric() || b"-_.".contains(&letter);
    name.bytes().all(is_plain) && (1..=100).contains(&name.len()) && !name.starts_with('.')
}

impl Plan {
    /// Each parameter has its first value. The sources must have their types and shapes.
    pub fn of(spec: &JobSpec, given: &v1::JobOptions) -> Result<Self> {
        check_labels(&spec.labels)?;
        limits::check_name("name", &spec.name)
            .and(limits::check_name("idempotency_key", &spec.idempotency_key))?;
        limits::check("a job's outputs", spec.outputs.len(), limits::OUTPUTS_PER_JOB)?;
        if spec.commands.is_empty() {
            return Err(missing("commands"));
        }
        let options = ContextOptions {
            worker_environment: Vec::new(),
            required_features: spec.required_features.clone(),
            blas: spec.blas,
            disable_fusion: spec.disable_fusion,
            is_isolated: false,
            labels: spec.labels.clone(),
            job: None,
        };
        let mut plan = Self {
            options,
            streamed: Vec::new(),
            parameters: given.parameters.iter().map(sweep::allocation).collect(),
            sources: given.stored_inputs.clone(),
            outputs: Vec::new(),
            reserve_bytes: 0,
            has_programs: false,
        };
        let mut buffers = Buffers::default();
        plan.streamed = buffers.add_inputs(spec)?;
        for parameter in &plan.parameters {
            buffers.add(parameter)?;
        }
        let mut published_bytes = 0u64;
        for source in &plan.sources {
            let mut request = sources::allocation(source);
            let is_published = matches!(source.from, Some(v1::stored_input::From::Published(_)));
            if is_published {
                // It is on the device already.
                request.set_location(v1::Location::Host);
            }
            let (_, bytes) = buffers.add(&request)?;
            published_bytes = published_bytes.saturating_add(bytes * u64::from(is_published));
        }
        for (sequence, command) in (1u64..).zip(&spec.commands) {
            plan.note(command, &mut buffers)
                .map_err(|failure| failure.with("sequence", sequence))?;
        }

        let mut names = HashSet::new();
        for JobOutput { name, buffer, .. } in &spec.outputs {
            if !is_plain_name(name) || !names.insert(name) {
                return Err(invalid("outputs", PLAIN_NAMES));
            }
            let (found, _) = buffers.active.get(buffer).ok_or_else(|| {
                invalid(
                    "outputs",
                    format!("name buffer {buffer}, which the job does not have at its end"),
                )
            })?;
            plan.outputs.push(JobOutput { name: name.clone(), ..found.clone() });
        }
        // A worker gets copies of published buffers.
        let needed =
            buffers.peak.saturating_add(published_bytes * u64::from(plan.options.is_isolated));
        Ok(Self { reserve_bytes: spec.reserve_bytes.max(needed), ..plan })
    }

    /// Every command is named here, so that a new one does not compile until a job knows its needs.
    fn note(&mut self, command: &v1::Command, buffers: &mut Buffers) -> Result<()> {
        let kind = decode::streamed(command.kind.clone(), "", 0)?;
        let mut need = |feature: &str| {
            self.options.is_isolated = true;
            if !self.options.required_features.iter().any(|known| known == feature) {
                self.options.required_features.push(feature.into());
            }
        };
        match &kind {
            _ if command.queue != 0 => return Err(invalid("queue", "must be 0 in a job")),
            Kind::CreateQueue(_)
            | Kind::ReleaseQueue(_)
            | Kind::AcknowledgeError(_)
            | Kind::BeginTransfer(_)
            | Kind::ImportMemory(_)
            | Kind::StartCuda(_)
            | Kind::RunCuda(_)
            | Kind::FindCudaModule(_)
            | Kind::SendCudaModule(_)
            | Kind::Read(_)
            | Kind::ReadProgramBinary(_)
            | Kind::ReadImage(_) => {
                return Err(invalid(
                    "commands",
                    format!("of a job cannot include {}", kind.name()),
                ));
            }
            Kind::CopyBuffer(copy) if !copy.source_context.is_empty() => {
                return Err(invalid("source_context", "cannot be given in a job"));
            }
            Kind::Allocate(request) => drop(buffers.add(request)?),
            Kind::Free(request) => buffers.remove(request.buffer),
            Kind::CreateGraph(_) => buffers.has_graphs = true,
            Kind::CreateImage(_) => need("images"),
            Kind::CreateProgram(request) => {
                need(match request.language() {
                    Language::OpenclC => "kernels.opencl",
                    Language::Cuda => "kernels.cuda",
                    Language::Ptx => "kernels.ptx",
                    _ => return Err(missing("language")),
                });
                self.has_programs = true;
            }
            // These take no memory of their own, and need nothing that the commands above do not.
            Kind::Synchronize(_)
            | Kind::GetBuffer(_)
            | Kind::GetMemoryInfo(_)
            | Kind::Write(_)
            | Kind::Fill(_)
            | Kind::CopyBuffer(_)
            | Kind::SetStepSize(_)
            | Kind::CollectMemory(_)
            | Kind::CreateView(_)
            | Kind::LockBuffer(_)
            | Kind::UnlockBuffer(_)
            | Kind::PublishBuffer(_)
            | Kind::AttachBuffer(_)
            | Kind::DeletePublishedBuffer(_)
            | Kind::Axpy(_)
            | Kind::Copy(_)
            | Kind::Swap(_)
            | Kind::Scal(_)
            | Kind::Dot(_)
            | Kind::Nrm2(_)
            | Kind::Asum(_)
            | Kind::Iamax(_)
            | Kind::Iamin(_)
            | Kind::Rot(_)
            | Kind::Rotg(_)
            | Kind::Rotm(_)
            | Kind::Rotmg(_)
            | Kind::Flush(_)
            | Kind::RecordEvent(_)
            | Kind::Barrier(_)
            | Kind::WaitForEvents(_)
            | Kind::GetEvent(_)
            | Kind::ReleaseEvent(_)
            | Kind::BuildProgram(_)
            | Kind::GetProgram(_)
            | Kind::ReleaseProgram(_)
            | Kind::CreateKernel(_)
            | Kind::ReleaseKernel(_)
            | Kind::LaunchKernel(_)
            | Kind::ListImageFormats(_)
            | Kind::GetImage(_)
            | Kind::WriteImage(_)
            | Kind::FillImage(_)
            | Kind::CopyImage(_)
            | Kind::CopyRectangle(_)
            | Kind::ExtendProgram(_)
            | Kind::TakeProfile(_)
            | Kind::ReleaseImage(_)
            | Kind::Multiply(_)
            | Kind::Divide(_)
            | Kind::Gemv(_)
            | Kind::Ger(_)
            | Kind::Symv(_)
            | Kind::Trmv(_)
            | Kind::Trsv(_)
            | Kind::Gemm(_)
            | Kind::Symm(_)
            | Kind::Syrk(_)
            | Kind::Trmm(_)
            | Kind::Trsm(_)
            | Kind::SetBlasModes(_)
            | Kind::GetBlasModes(_)
            | Kind::Calculate(_)
            | Kind::Evaluate(_)
            | Kind::Sort(_)
            | Kind::Factorize(_)
            | Kind::FourierTransform(_)
            | Kind::RunGraph(_)
            | Kind::CancelGraph(_)
            | Kind::ReleaseGraph(_) => {}
        }
        Ok(())
    }

    pub fn input_bytes(&self) -> u64 {
        total_bytes(&self.streamed)
    }

    pub fn output_bytes(&self) -> u64 {
        self.outputs.iter().map(|output| output.size_bytes).fold(0, u64::saturating_add)
    }

    /// Where it may run, draining or not, best first. It takes a CPU only if no GPU suits, so that
    /// a busy hour cannot make it a hundred times slower.
    pub fn devices(
        &self,
        host: &Host,
        tenant: &Tenant,
        spec: &JobSpec,
    ) -> Result<Vec<Arc<ServedDevice>>> {
        if self.options.is_isolated {
            host.workers.check_offered()?;
        }
        if self.has_programs {
            tenant.check_may_run_kernels()?;
        }
        let mut devices = host.devices.permitted(tenant, spec.device)?;
        // Published buffers are on one device.
        let mut near = devices.clone();
        near.retain(|device| sources::are_on(device, tenant, &self.sources));
        if !near.is_empty() {
            devices = near;
        }
        let refusal = self.options.choose_blas(&devices[0]).err();
        devices.retain(|device| self.options.choose_blas(device).is_ok());
        let best = devices.first().map(|device| {
            (device.description.r#type() == DeviceType::Gpu, device.description.backend)
        });
        devices.retain(|device| {
            Some((device.description.r#type() == DeviceType::Gpu, device.description.backend))
                == best
        });
        if let Some(refusal) = refusal.filter(|_| devices.is_empty()) {
            return Err(refusal);
        }
        if devices.len() > 1 {
            let open = host.contexts.all();
            devices.sort_by_cached_key(|device| {
                open.iter().filter(|context| context.device.is_same_hardware(device)).count()
            });
        }
        Ok(devices)
    }
}

//! What a job's spec asks for, and whether this server could ever give it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use remgpu_proto::v1::{
    self, DeviceType, ErrorReason, Failure, JobOutput, JobSpec, Language, command::Kind,
};
use remgpu_proto::wire::{FIRST_SERVER_HANDLE, MAX_INLINE_BYTES};

use super::Host;
use crate::context::ContextOptions;
use crate::decode;
use crate::device::ServedDevice;
use crate::fault::{Result, invalid, missing};
use crate::labels::check_labels;
use crate::limits;
use crate::tenant::Tenant;

pub(super) struct Plan {
    pub options: ContextOptions,
    /// The inputs whose content follows the spec: handle, bytes in an element, and bytes in all.
    pub streamed: Vec<(u64, u64, u64)>,
    pub outputs: Vec<JobOutput>,
    pub reserve_bytes: u64,
    has_programs: bool,
}

/// The buffers that a job has at one point, and the most that they have taken.
#[derive(Default)]
struct Buffers {
    /// Each as the output that it would be, with what it takes of the device.
    active: HashMap<u64, (JobOutput, u64)>,
    bytes: u64,
    peak: u64,
    /// A graph may hold a buffer that has been freed.
    has_graphs: bool,
}

impl Buffers {
    /// Returns the size of an element, and of the whole.
    fn add(&mut self, request: &v1::AllocateRequest) -> Result<(u64, u64)> {
        let v1::AllocateRequest { handle, r#type, shape, data, values, .. } = request;
        if !(1..FIRST_SERVER_HANDLE).contains(handle) || self.active.contains_key(handle) {
            return Err(invalid(
                "handle",
                format!(
                    "of each buffer in a job must be its own, from 1 and below 2^48; {handle} is not"
                ),
            ));
        }
        let data_type = decode::data_type(*r#type)?;
        let element = data_type.size();
        let given = data.len() as u64 + values.len() as u64 * data_type.real().size();
        let shape =
            if shape.is_empty() && given > 0 { vec![given / element] } else { shape.clone() };
        if !(1..=4).contains(&shape.len()) {
            return Err(invalid(
                "shape",
                format!("of buffer {handle} must have 1 to 4 dimensions"),
            ));
        }
        let size_bytes = shape.iter().fold(element, |bytes, &extent| bytes.saturating_mul(extent));
        if given > 0 && given != size_bytes {
            return Err(Failure::new(
                ErrorReason::LengthMismatch,
                format!("buffer {handle} takes {size_bytes} bytes, but its content has {given}"),
            ));
        }
        let is_on_device =
            matches!(request.location(), v1::Location::Unspecified | v1::Location::Device);
        let taken = size_bytes
            .checked_next_multiple_of(remgpu_engine::Account::DEFAULT_STEP_BYTES)
            .unwrap_or(u64::MAX)
            * u64::from(is_on_device);
        self.active.insert(
            *handle,
            (
                JobOutput {
                    name: String::new(),
                    buffer: *handle,
                    r#type: *r#type,
                    shape,
                    size_bytes,
                },
                taken,
            ),
        );
        self.bytes = self.bytes.saturating_add(taken);
        self.peak = self.peak.max(self.bytes);
        Ok((element, size_bytes))
    }

    fn remove(&mut self, handle: u64) {
        let freed = self.active.remove(&handle).filter(|_| !self.has_graphs);
        self.bytes = self.bytes.saturating_sub(freed.map_or(0, |(_, taken)| taken));
    }
}

/// The command that makes an input's buffer.
pub(super) fn allocation(
    v1::JobInput { handle, r#type, shape, data, values }: v1::JobInput,
) -> v1::AllocateRequest {
    v1::AllocateRequest { handle, r#type, shape, data, values, ..Default::default() }
}

impl Plan {
    pub fn of(spec: &JobSpec) -> Result<Self> {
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
            outputs: Vec::new(),
            reserve_bytes: 0,
            has_programs: false,
        };
        let mut buffers = Buffers::default();
        for input in &spec.inputs {
            let inline = input.data.len() + size_of_val(&input.values[..]);
            limits::check("bytes of an input inside the spec", inline, MAX_INLINE_BYTES)?;
            let (element, bytes) = buffers.add(&allocation(input.clone()))?;
            plan.streamed.extend((inline == 0).then_some((input.handle, element, bytes)));
        }
        for (sequence, command) in (1u64..).zip(&spec.commands) {
            plan.note(command, &mut buffers)
                .map_err(|failure| failure.with("sequence", sequence))?;
        }

        let mut names = HashSet::new();
        for JobOutput { name, buffer, .. } in &spec.outputs {
            // Clients make file names of these.
            let is_plain = name
                .bytes()
                .all(|letter| letter.is_ascii_alphanumeric() || b"-_.".contains(&letter));
            if !is_plain
                || !(1..=100).contains(&name.len())
                || name.starts_with('.')
                || !names.insert(name)
            {
                return Err(invalid(
                    "outputs",
                    "need names of their own, of up to 100 letters, digits, '-', '_' and '.', not starting with a '.'",
                ));
            }
            let (found, _) = buffers.active.get(buffer).ok_or_else(|| {
                invalid(
                    "outputs",
                    format!("name buffer {buffer}, which the job does not have at its end"),
                )
            })?;
            plan.outputs.push(JobOutput { name: name.clone(), ..found.clone() });
        }
        Ok(Self { reserve_bytes: spec.reserve_bytes.max(buffers.peak), ..plan })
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
            | Kind::FindCudaImage(_)
            | Kind::SendCudaImage(_)
            | Kind::Read(_)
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
        self.streamed.iter().map(|&(.., bytes)| bytes).fold(0, u64::saturating_add)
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
